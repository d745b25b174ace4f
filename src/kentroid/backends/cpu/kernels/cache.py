"""A cache of compiled code, with one file for each signature, named by what it holds.

Numba's own numbers its files and lists them in an index. Two processes that compile at once can
then take the same number, and leave one signature pointing at another's code. It also notices
edits to a function's own file only, and does not look in a folder that it cannot write to.
"""

import hashlib
import pickle
import secrets
import sys
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from .numba_internals import caching, dump_compiled, load_compiled, serialize

_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class KernelCache(caching.NullCache):
    def __init__(self, function: Any, variant: Any) -> None:
        """`variant` is whatever else the compiled code depends on."""
        self._function, self._variant = function, variant

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        for place in self._places():
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # as after a power cut
                payload = pickle.loads(Path(place.get_cache_path(), name).read_bytes())
                return load_compiled(context, payload)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold for this process only
            return
        name, content = self._file_name(signature, compiled.codegen), dump_compiled(compiled)
        for place in self._places():
            partial = Path(place.get_cache_path(), f"{name}.{secrets.token_hex(8)}")
            with suppress(OSError):
                try:
                    place.ensure_cache_path()
                    partial.write_bytes(content)
                    partial.replace(partial.with_name(name))
                    return
                finally:
                    partial.unlink(missing_ok=True)
        _warn_once()

    def _places(self) -> list[Any]:
        """NUMBA_CACHE_DIR if it is set. Otherwise beside the package, then the user's cache."""
        kinds = caching.InTreeCacheLocator, caching.UserWideCacheLocator
        chosen = [caching.UserProvidedCacheLocator] if numba.config.CACHE_DIR else kinds
        return [kind(self._function, self._function.__code__.co_filename) for kind in chosen]

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        closure = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        versions = _SOURCES, numba.__version__, sys.implementation.cache_tag
        key = function.__module__, function.__code__.co_firstlineno, closure, signature
        digest = hashlib.sha256(
            repr((key, codegen.magic_tuple(), self._variant, versions)).encode()
        )
        return f"{function.__name__}.{digest.hexdigest()[:20]}.nbc"


@cache
def _warn_once() -> None:
    warnings.warn(
        "kentroid cannot keep its compiled code, so each process compiles it again, which takes "
        "some seconds. Set NUMBA_CACHE_DIR to a writable folder, or run a fit while building "
        "the image.",
        stacklevel=1,
    )
