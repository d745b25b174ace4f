"""Checks on the rows, centres and weights that users pass, with messages that name the cause."""

__lazy_modules__ = ["kentroid.backends.cpu.kernels.ordering", "scipy.sparse", "sklearn.utils"]

import os
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_array

from kentroid._utils import threads
from kentroid.backends.cpu.kernels.ordering import sort_rows
from kentroid.core.arrays import (
    BadValueError,
    as_dense,
    from_tensor,
    is_cuda,
    is_sparse,
    read_only,
    require_finite,
)
from kentroid.core.stacked import Stacked

MAX_SPARSE_COLUMNS = 1 << 26  # half a gigabyte for each copy of one centre

_FEW_ENTRIES = 5000  # of a sparse matrix, which are not worth loading a kernel for
_READABLE = "?eEfd" + np.typecodes["AllInteger"]  # E is bfloat16; wider floats have no reader


def require_gpu_extra() -> None:
    missing = [name for name in ("torch", "triton") if not find_spec(name)]
    if missing:
        raise ValueError(
            f"The GPU needs {' and '.join(missing)}. Install kentroid with its 'gpu' extra."
        )


def is_readable(dtype: np.dtype) -> bool:
    return dtype.char in _READABLE


def as_matrix(X: Any, name: str = "X", gpu: bool = False) -> Any:
    """A 2-D array of real numbers, `X` itself where it already is one, or a CSR matrix.

    Rows on a GPU become a `DeviceArray`, for callers that say they can work there.

    NaN and infinity are left for the first pass over the rows to find.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.char in _READABLE:
        return X
    if isinstance(X, Stacked):
        return X
    if is_sparse(X):
        return _as_csr(X, name)
    if is_cuda(X):
        return _as_device_matrix(X, name, gpu)
    if isinstance(X, str | os.PathLike):
        raise ValueError(f"{name} is a path, and this takes rows. Open a .npy file with np.load.")
    X = from_tensor(X)
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2 and np.ma.is_masked(X):
        row, column = np.argwhere(X.mask)[0]
        raise BadValueError("a masked value", int(row), int(column), name)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and is_readable(X.dtype):
        return np.asarray(X)
    matrix = _convert(X, name)
    if matrix.dtype.kind not in "biufO":
        raise ValueError(f"{name} holds {matrix.dtype} values. Convert them to numbers first.")
    return matrix if matrix.dtype.char in _READABLE else _to_float64(matrix, name)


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
    if not matrix.has_canonical_format:
        matrix = _canonical_copy(matrix)
    if np.count_nonzero(matrix.data == 0):
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    matrix.data, matrix.indices, matrix.indptr = (
        read_only(np.ascontiguousarray(part))
        for part in (matrix.data, matrix.indices, matrix.indptr)
    )
    return matrix


def _canonical_copy(matrix: Any) -> Any:
    """SciPy's sorting takes longer than a prediction, so it gets only what is unusual."""
    if matrix.nnz > _FEW_ENTRIES:
        parts = [
            read_only(np.ascontiguousarray(each))
            for each in (matrix.indptr, matrix.indices, matrix.data)
        ]
        columns, values = np.empty_like(parts[1]), np.empty_like(parts[2])
        idle = [None] * threads.count_threads(None)
        if all(threads.run(sort_rows, idle, 4 * matrix.nnz, *parts, columns, values)):
            return csr_array((values, columns, parts[0]), matrix.shape)
    matrix = matrix.copy()
    matrix.sum_duplicates()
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
