"""How kernels are compiled and cached."""

import gc
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import event


def _features() -> str:
    if numba.config.CPU_FEATURES is not None:
        return str(numba.config.CPU_FEATURES)
    try:
        return str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list them on every platform
        return ""


def _vector_bits() -> int:
    if "KENTROID_VECTOR_BITS" in os.environ:
        bits = os.environ["KENTROID_VECTOR_BITS"]
        if bits not in ("128", "256", "512"):
            raise ValueError(f"KENTROID_VECTOR_BITS must be 128, 256 or 512, not {bits!r}.")
        return int(bits)
    return 512 if "+avx512bw" in _FEATURES else 256 if "+avx2" in _FEATURES else 128


_FEATURES = _features()
CONVERTS_FLOAT16 = "+f16c" in _FEATURES and bool(numba.config.ENABLE_AVX)
VECTOR_BITS = _vector_bits()

# Numba's cache notices edits to a function's own file only. It names its files after the
# function, so a fingerprint of this whole folder in that name covers the rest.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_FINGERPRINT = f"{zlib.crc32(_SOURCES):08x}_{VECTOR_BITS}"

# Kernels own no memory, so they need no reference counts (_nrt).
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes so many objects that collecting garbage takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _cached(compile_with: Callable[..., Any], function: Any, *args: Any, **options: Any) -> Any:
    function.__qualname__ = f"{function.__name__}_{_FINGERPRINT}"
    try:
        return compile_with(*args, cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # no writable folder for the cache
        return compile_with(*args, **_OPTIONS, **options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile, on first use, a function that Python calls. It runs without the GIL."""
    dispatcher = _cached(numba.njit, function, nogil=True, no_cfunc_wrapper=True)
    dispatcher.compile = _without_collection()(dispatcher.compile)
    return dispatcher


def callback(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function that kernels call through its `.address`."""
    with _without_collection():
        return _cached(numba.cfunc, function, signature)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function into each kernel that calls it."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(
        function
    )


def on_first_compilation(notify: Callable[[], None]) -> None:
    """Call `notify` if and when a kernel has to be compiled, and not loaded from the cache."""
    pending = [notify]

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:run_pass", Listener())
