"""A tensor that the host's algorithms can treat as a NumPy array."""

import sys
from typing import Any

import numpy as np
import torch
from numpy.lib.mixins import NDArrayOperatorsMixin

from kentroid.core.arrays import OnDevice

from .transfer import download, upload

_ON_DEVICE = {
    np.add: torch.add,
    np.subtract: torch.subtract,
    np.multiply: torch.multiply,
    np.divide: torch.divide,
    np.negative: torch.negative,
    np.sqrt: torch.sqrt,
    np.arcsin: torch.arcsin,
    np.minimum: torch.minimum,
    np.greater: torch.greater,
    np.isfinite: torch.isfinite,
}


def torch_dtype(dtype: Any) -> torch.dtype:
    return getattr(torch, np.dtype(dtype).name)


def as_tensor(values: Any, device: torch.device) -> torch.Tensor:
    if isinstance(values, DeviceArray):
        return values.tensor.to(device)
    return upload(np.asarray(values), device)


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_on_host, value))
    return np.asarray(value) if isinstance(value, DeviceArray) else value


class DeviceArray(NDArrayOperatorsMixin, OnDevice):
    """Arithmetic, indexing and joining stay on the device. NumPy's other functions get a copy.

    This is how centres stay on the device through a loop that is written for arrays.
    """

    def __init__(self, tensor: torch.Tensor, is_cupy: bool = False) -> None:
        self.tensor, self.is_cupy = tensor, is_cupy

    @classmethod
    def of(cls, X: Any) -> "DeviceArray":
        """A user's tensor or CuPy array, in place."""
        if isinstance(X, torch.Tensor):
            if X.layout != torch.strided:
                raise ValueError("The GPU takes dense rows. Call to_dense() on this tensor.")
            return cls(X.detach().resolve_neg())
        if min(getattr(X, "strides", None) or [0]) < 0:  # Torch has no such strides
            X = X.copy()
        return cls(torch.from_dlpack(X), is_cupy=type(X).__module__.startswith("cupy"))

    def native(self) -> Any:
        """A tensor, or a CuPy array for those who gave one."""
        return sys.modules["cupy"].from_dlpack(self.tensor) if self.is_cupy else self.tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    @property
    def size(self) -> int:
        return int(self.tensor.numel())

    @property
    def dtype(self) -> np.dtype:
        """Of its copy on the host."""
        return download(torch.empty(0, dtype=self.tensor.dtype)).dtype

    def __len__(self) -> int:
        return len(self.tensor)

    def __getitem__(self, key: Any) -> "DeviceArray":
        return DeviceArray(self.tensor[self._operand(key)])

    def __setitem__(self, key: Any, values: Any) -> None:
        self.tensor[self._operand(key)] = self._operand(values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(download(self.tensor), dtype, copy=copy or None)

    def toarray(self) -> np.ndarray:
        return np.asarray(self)

    def astype(self, dtype: Any, copy: bool = True) -> "DeviceArray":
        return DeviceArray(self.tensor.to(torch_dtype(dtype), copy=copy))

    def copy(self) -> "DeviceArray":
        return DeviceArray(self.tensor.clone())

    def all(self, axis: int | None = None) -> np.ndarray:
        return download(self.tensor.all() if axis is None else self.tensor.all(axis))

    def sum(self, axis: int) -> np.ndarray:
        return download(self.tensor.sum(axis))

    def max(self) -> float:
        return float(self._comparable().max())

    def min(self) -> float:
        return float(self._comparable().min())

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc not in _ON_DEVICE:
            return getattr(ufunc, method)(*map(_on_host, inputs), **options)
        operands = [
            torch.tensor(x, dtype=torch.float64) if np.isscalar(x) else self._operand(x)
            for x in inputs
        ]
        if "dtype" in options:
            operands = [x.to(torch_dtype(options["dtype"])) for x in operands]
        result = DeviceArray(_ON_DEVICE[ufunc](*operands), self.is_cupy)
        for out in options.get("out", ()):
            out[...] = result
            return out
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.concatenate and len(args) == 1 and not options:
            return DeviceArray(torch.cat([self._operand(each) for each in args[0]]))
        return function(*map(_on_host, args), **options)

    def _operand(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | DeviceArray):
            return as_tensor(value, self.tensor.device)
        return value.item() if isinstance(value, np.generic) else value

    def _comparable(self) -> torch.Tensor:
        """Torch does not order its wider unsigned integers."""
        return self.tensor if self.tensor.dtype.is_signed else self.tensor.float()
