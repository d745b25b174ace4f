"""How kernels are compiled."""

import gc
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite import binding

from .cache import KernelCache
from .numba_internals import OPTIONS, event, set_cache, uncompiled_callback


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
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")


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


def _attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    set_cache(compiled, KernelCache(function, (VECTOR_BITS, CONVERTS_FLOAT16)))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile, on first use, a function that Python calls. It runs without the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    _attach_cache(dispatcher, function)
    dispatcher.compile = _without_collection()(dispatcher.compile)
    return dispatcher


def callback(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function that kernels call through its `.address`."""
    compiled = uncompiled_callback(function, signature)
    _attach_cache(compiled, function)
    with _without_collection():
        compiled.compile()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function into each kernel that calls it."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **OPTIONS)(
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
