"""Everything that the kernels take from Numba's private modules.

These can change in any release, so pyproject.toml gives Numba an upper bound. Check this file when
raising it.
"""

from collections.abc import Callable
from typing import Any

from numba.core import caching, cgutils, event, serialize
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AbstractTemplate, infer_global

__all__ = [
    "AbstractTemplate", "RefType", "caching", "cgutils", "event", "infer_global", "iternext_impl",
    "serialize",
]  # fmt: skip

# Kernels own no memory, so they need no reference counts (_nrt).
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}


def uncompiled_callback(function: Callable[..., Any], signature: Any) -> Any:
    """`numba.cfunc` would compile it before a cache could be set."""
    return CFunc(function, (signature.args, signature.return_type), {}, dict(OPTIONS))


def set_cache(function: Any, cache: Any) -> None:
    function._cache = cache


def dump_compiled(compiled: Any) -> bytes:
    return bytes(serialize.dumps(compiled._reduce()))


def load_compiled(context: Any, payload: Any) -> Any:
    return CompileResult._rebuild(context, *payload)
