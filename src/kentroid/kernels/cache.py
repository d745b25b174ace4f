"""Numba's cache of compiled code, with one file for each signature, named by what it holds.

Numba's own numbers its files and lists them in an index. Two processes that compile at once can
then take the same number, and leave one signature pointing at another's code. It also notices
edits to a function's own file only.
"""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class _Files(IndexDataCacheFile):
    def __init__(self, folder: str, stem: str, variant: Any) -> None:
        super().__init__(folder, stem, None)
        self._stem, self._variant = stem, variant

    def _name(self, key: Any) -> str:
        content = repr((key, self._variant, _SOURCES, numba.__version__)).encode()
        return f"{self._stem}.{hashlib.sha256(content).hexdigest()[:20]}.nbc"

    def load(self, key: Any) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # as after a power cut
            return self._load_data(self._name(key))

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next process some seconds
            self._save_data(self._name(key), data)


class KernelCache(FunctionCache):
    def __init__(self, function: Any, variant: Any) -> None:
        """`variant` is whatever else the compiled code depends on."""
        super().__init__(function)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, variant)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first loading all of Numba's compiler, which takes a third of a second."""
        return self._load_overload(signature, context)
