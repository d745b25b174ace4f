"""The kinds of array that rows come in, and the check that their values are finite."""

import sys
from functools import cache
from typing import Any, NoReturn

import numpy as np

from .stacked import Stacked

_BLOCK_VALUES = 1 << 20  # keeps the temporary flags to a megabyte


class BadValueError(ValueError):
    """A cell that is not a finite number. Callers that know the columns' names add them."""

    def __init__(self, what: str, row: int, column: int | str, matrix: str = "X") -> None:
        super().__init__(what, row, column, matrix)
        self.what, self.row, self.column, self.matrix = what, row, column, matrix
        self.place = ""  # of the row among several files

    def __str__(self) -> str:
        return (
            f"{self.matrix} contains {self.what} at row {self.row}, column {self.column!r} "
            f"(counting from 0){self.place}. k-means needs a finite number in every cell: "
            "fill it in, or drop that row or column."
        )


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # not worth importing to learn that X is not one
    return bool(sparse and sparse.issparse(X))


def is_dense(X: Any) -> bool:
    """Whether it is a matrix on the host that holds every value."""
    return isinstance(X, np.ndarray | Stacked)


def is_bfloat16(dtype: np.dtype) -> bool:
    """ml_dtypes' type, which NumPy takes for raw bytes."""
    return dtype.char == "E"


class OnDevice:
    """The base of the GPU's `DeviceArray`, by which it is recognised without loading Torch."""


def is_on_device(X: Any) -> bool:
    return isinstance(X, OnDevice)


def is_dask(X: Any) -> bool:
    """Whether it is a Dask collection."""
    return hasattr(type(X), "__dask_graph__")


def as_dense(X: Any) -> np.ndarray:
    return X if isinstance(X, np.ndarray) else X.compute() if is_dask(X) else X.toarray()


def as_users_array(values: Any) -> Any:
    """In the user's own kind of array."""
    return values.native() if is_on_device(values) else values


def require_finite(X: Any, first_row: int = 0, name: str = "X") -> None:
    if is_sparse(X):
        for entry in np.flatnonzero(~np.isfinite(X.data))[:1]:
            row = int(np.searchsorted(X.indptr, entry, side="right")) - 1
            require_finite(X[[row]].toarray(), first_row + row, name)
        return
    step = max(_BLOCK_VALUES * (64 if is_on_device(X) else 1) // X.shape[1], 1)
    for start in range(0, len(X), step):
        finite = np.isfinite(X[start : start + step])
        if not finite.all():
            row = start + int(finite.all(axis=1).argmin())
            values = np.asarray(X[row])
            column = int(np.isfinite(values).argmin())
            what = "NaN" if np.isnan(values[column]) else "infinity"
            raise BadValueError(what, first_row + row, column, name)


def from_tensor(X: Any) -> Any:
    """The values of a Torch tensor, a CuPy array or whatever else has DLPack, on the host."""
    torch = sys.modules.get("torch")
    if torch and isinstance(X, torch.Tensor):
        if X.dtype == torch.bfloat16:
            import ml_dtypes  # which the GPU's tests do without

            return X.detach().view(torch.int16).numpy(force=True).view(ml_dtypes.bfloat16)
        return X.numpy(force=True)
    if is_cuda(X):
        return X.get()
    return np.from_dlpack(X) if hasattr(X, "__dlpack__") and not hasattr(X, "__array__") else X


def as_weights(sample_weight: Any, n_rows: int, first_row: int = 0) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if np.ma.is_masked(sample_weight):
        sample_weight = sample_weight.astype(np.float64).filled(np.nan)
    try:
        weights = np.asarray(from_tensor(sample_weight), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    largest = weights.max()
    if not (weights.min() >= 0 and largest < np.inf):
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise ValueError(
            f"sample_weight is {weights[row]} at row {first_row + row}. "
            "It must be finite and not negative."
        )
    if largest == 0:
        raise ValueError("Every sample_weight is zero. At least one weight must be non-zero.")
    return read_only(np.ascontiguousarray(weights))


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def is_cuda(X: Any) -> bool:
    return getattr(X, "is_cuda", hasattr(type(X), "__cuda_array_interface__")) is True


def is_very_sparse(X: Any) -> bool:
    """Other sparse matrices are spread out a tile at a time, and give the dense result's bits."""
    return is_sparse(X) and X.shape[0] * X.shape[1] > max(2**16, 16 * X.nnz + 32 * X.shape[0])


def center_dtype(dtype: np.dtype) -> np.dtype:
    is_short = (dtype.kind == "f" and dtype.itemsize <= 4) or is_bfloat16(dtype)
    return np.dtype(np.float32 if is_short else np.float64)


@cache
def reading_dtype(dtype: np.dtype) -> type[np.floating]:
    """The float type that the reader works in: float32 where that holds every value."""
    return np.float32 if np.can_cast(dtype, np.float32) else np.float64


class FarRowsError(ValueError):
    """Rows that are finite, but whose squares overflow in this space."""


def reject(X: Any, first_row: int) -> NoReturn:
    """Say why some row has no finite distance."""
    require_finite(X, first_row)
    raise FarRowsError(
        "Some rows are over 1e150 times as far from the centres as the others, so their "
        "squared distances overflow float64. Look for a placeholder such as 1e308."
    )
