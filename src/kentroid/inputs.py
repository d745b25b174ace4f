"""Checks on the rows, centres and weights that users pass, with messages that name the cause."""

__lazy_modules__ = ["scipy.sparse", "sklearn.utils"]

import os
import sys
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_array

MAX_SPARSE_COLUMNS = 1 << 26  # half a gigabyte for each copy of one centre
_BLOCK_VALUES = 1 << 20
_READABLE = "?efd" + np.typecodes["AllInteger"]  # wider floats have no reader


class BadValueError(ValueError):
    """A cell that is not a finite number. Callers that know the columns' names add them."""

    def __init__(self, what: str, row: int, column: int | str, matrix: str = "X") -> None:
        super().__init__(what, row, column, matrix)
        self.what, self.row, self.column, self.matrix = what, row, column, matrix

    def __str__(self) -> str:
        return (
            f"{self.matrix} contains {self.what} at row {self.row}, column {self.column!r} "
            "(counting from 0). k-means needs a finite number in every cell: "
            "fill it in, or drop that row or column."
        )


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # not worth importing to learn that X is not one
    return bool(sparse and sparse.issparse(X))


def is_on_device(X: Any) -> bool:
    """Whether it is a `DeviceArray`, which is what `as_matrix` makes of rows on a GPU."""
    module = sys.modules.get("kentroid.gpu.array")
    return isinstance(X, getattr(module, "DeviceArray", ()))


def is_lazy(X: Any) -> bool:
    """Whether it is a Dask collection."""
    return hasattr(type(X), "__dask_graph__")


def require_gpu_extra() -> None:
    missing = [name for name in ("torch", "triton") if not find_spec(name)]
    if missing:
        raise ValueError(
            f"The GPU needs {' and '.join(missing)}. Install kentroid with its 'gpu' extra."
        )


def as_dense(X: Any) -> np.ndarray:
    return X if isinstance(X, np.ndarray) else X.compute() if is_lazy(X) else X.toarray()


def as_answer(values: Any) -> Any:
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


def as_matrix(X: Any, name: str = "X", gpu: bool = False) -> Any:
    """A 2-D array of real numbers, `X` itself where it already is one, or a CSR matrix.

    Rows on a GPU become a `DeviceArray`, for callers that say they can work there.

    NaN and infinity are left for the first pass over the rows to find.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.char in _READABLE:
        return X
    if is_sparse(X):
        return _as_csr(X, name)
    if _is_cuda(X):
        return _as_device_matrix(X, name, gpu)
    if isinstance(X, str | os.PathLike):
        raise ValueError(f"{name} is a path, and this takes rows. Open a .npy file with np.load.")
    X = _from_tensor(X)
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2 and np.ma.is_masked(X):
        row, column = np.argwhere(X.mask)[0]
        raise BadValueError("a masked value", int(row), int(column), name)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        matrix = np.asarray(X)
    else:
        matrix = _convert(X, name)
    if matrix.dtype.kind not in "biufO":
        raise ValueError(f"{name} holds {matrix.dtype} values. Convert them to numbers first.")
    return matrix if matrix.dtype.char in _READABLE else _to_float64(matrix, name)


def _is_cuda(X: Any) -> bool:
    return getattr(X, "is_cuda", hasattr(type(X), "__cuda_array_interface__")) is True


def _from_tensor(X: Any) -> Any:
    """A Torch tensor's or a CuPy array's values, on the host. NumPy has no bfloat16."""
    torch = sys.modules.get("torch")
    if torch and isinstance(X, torch.Tensor):
        return (X.float() if X.dtype == torch.bfloat16 else X).numpy(force=True)
    return X.get() if _is_cuda(X) else X


def _as_device_matrix(X: Any, name: str, is_welcome: bool) -> Any:
    if not is_welcome:
        raise ValueError(
            f"{name} is on a GPU, but this runs on the CPU. Copy it to the host first."
        )
    require_gpu_extra()
    from .gpu.array import DeviceArray

    matrix = DeviceArray.of(X)
    if len(matrix.shape) != 2 or not matrix.size or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a matrix of real numbers with rows and columns. "
            f"It has shape {matrix.shape} and dtype {X.dtype}."
        )
    return matrix


def _as_csr(X: Any, name: str) -> Any:
    """Float values without zeros or repeats, in rising columns."""

    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a matrix of real numbers with rows and columns. "
            f"It has shape {X.shape} and dtype {X.dtype}."
        )
    if X.shape[1] > MAX_SPARSE_COLUMNS:
        raise ValueError(
            f"{name} has {X.shape[1]:,} columns, and the limit is {MAX_SPARSE_COLUMNS:,}, because "
            "centres are dense. Drop the empty columns, or hash to fewer."
        )
    matrix = csr_array(X if X.dtype in (np.float32, np.float64) else X.astype(np.float64))
    matrix.check_format(full_check=True)  # the kernels trust its indices
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        if not matrix.data.all():
            matrix.eliminate_zeros()
    matrix.data, matrix.indices, matrix.indptr = (
        read_only(np.ascontiguousarray(part))
        for part in (matrix.data, matrix.indices, matrix.indptr)
    )
    return matrix


def _has_plain_numbers(X: Any) -> bool:
    """Whether it is a pandas or Polars frame that needs none of scikit-learn's slow checks."""
    library = type(X).__module__.partition(".")[0]
    if library not in ("pandas", "polars") or type(X).__name__ != "DataFrame":
        return False
    if library == "polars":
        return all(each.is_float() or each.is_integer() for each in X.dtypes)
    return all(isinstance(each, np.dtype) and each.kind in "iuf" for each in X.dtypes.to_numpy())


def _convert(X: Any, name: str) -> np.ndarray:
    if _has_plain_numbers(X) and (matrix := X.to_numpy()).size:
        return matrix

    try:
        return check_array(X, dtype=None, ensure_all_finite=False, input_name=name)
    except (TypeError, ValueError):
        if hasattr(X, "columns"):  # a frame with text or dates: find the cell
            _to_float64(np.asarray(X, dtype=object), name)
        raise


def _to_float64(matrix: np.ndarray, name: str) -> np.ndarray:
    try:
        return matrix.astype(np.float64)
    except (TypeError, ValueError) as error:
        for (row, column), cell in np.ndenumerate(matrix):
            try:
                float(cell)
            except (TypeError, ValueError):
                if isinstance(cell, dict | list | set | tuple):
                    raise TypeError(f"{name}, row {row}, column {column}: {error}") from None
                raise BadValueError(f"{cell!r:.40}", row, column, name) from None
        raise


def as_centers(centers: Any, name: str, shape: tuple[int, int] | None = None) -> np.ndarray:
    """An array, or a `DeviceArray` for centres on a GPU."""
    matrix = as_matrix(centers, name, gpu=True)
    matrix = as_dense(matrix) if is_sparse(matrix) else matrix
    if shape and matrix.shape != shape:
        axis = int(len(matrix) == shape[0])
        raise ValueError(
            f"The shape of the initial centers {matrix.shape} does not match the number of "
            f"{('clusters', 'features of the data')[axis]} {shape[axis]}."
        )
    require_finite(matrix, name=name)
    return matrix


def as_weights(sample_weight: Any, n_rows: int, first_row: int = 0) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if np.ma.is_masked(sample_weight):
        sample_weight = sample_weight.astype(np.float64).filled(np.nan)
    try:
        weights = np.asarray(_from_tensor(sample_weight), dtype=np.float64)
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
