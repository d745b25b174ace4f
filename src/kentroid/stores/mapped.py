"""Matrices that lie in a file, and are paged in as they are read."""

import io
import mmap
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

_SMALLEST_FILE = 1 << 20  # bytes; below this a matrix just stays in memory


def mapping_of(X: Any) -> np.memmap | None:
    """The memory map that this array is a view of."""
    while isinstance(X, np.ndarray) and not isinstance(X.base, mmap.mmap):
        X = X.base
    return X if isinstance(X, np.memmap) else None


def open_npy(content: Path | bytes) -> np.ndarray:
    try:
        if isinstance(content, bytes):
            return np.load(io.BytesIO(content))
        return np.load(content, mmap_mode="r")
    except Exception as error:  # its header is Python source, which fails in many ways
        raise ValueError(
            f"The .npy file is damaged or cut short, or holds more than numbers: {error}"
        ) from None


class Watch:
    """Notices a file that changes. Reading a map past its file's end would kill the process."""

    def __init__(self, X: np.ndarray) -> None:
        self._mapping: Any = mapping_of(X)
        self._name = getattr(self._mapping, "filename", None)
        self._first = self._state()

    def _state(self) -> tuple[int, int, int] | None:
        try:
            now = os.stat(self._name or "")
        except OSError:  # a file without a name is ours, and a deleted one stays whole
            return None
        return now.st_ino, now.st_size, now.st_mtime_ns

    def check(self) -> None:
        now = self._state()
        if now and self._first and now[0] == self._first[0] and now != self._first:
            raise ValueError(f"{self._name} has changed while it was being read.")

    def read_ahead(self, block: np.ndarray, most: int) -> None:
        """Ask the system to load the start of this block, without waiting for it."""
        if (
            self._mapping is not None
            and block.flags.c_contiguous
            and hasattr(mmap, "MADV_WILLNEED")
        ):
            whole = self._mapping.base
            start = block.ctypes.data - np.frombuffer(whole, np.uint8).ctypes.data
            whole.madvise(
                mmap.MADV_WILLNEED, start - start % mmap.PAGESIZE, min(block.nbytes, most)
            )


class Spill:
    """An array that grows at its end: in memory up to any budget, and then in a nameless file."""

    def __init__(self, budget: int | None) -> None:
        self._budget, self._parts, self._size = budget, list[np.ndarray](), 0
        self._file: Any = None
        self.n_rows = 0

    def append(self, part: np.ndarray) -> None:
        self._parts.append(part)
        self._like, self._size, self.n_rows = (
            part[:0].copy(),
            self._size + part.nbytes,
            self.n_rows + len(part),
        )
        if self._budget is not None and self._size > max(self._budget, _SMALLEST_FILE):
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                while self._parts:
                    self._file.write(np.ascontiguousarray(self._parts.pop(0)).data)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    error.errno,
                    f"Cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with more room",
                ) from None

    def finish(self) -> np.ndarray:
        if self._file is None:
            return self._parts[0] if len(self._parts) == 1 else np.concatenate(self._parts)
        with self._file:
            shape = self.n_rows, *self._like.shape[1:]
            return np.asarray(np.memmap(self._file, self._like.dtype, "r", shape=shape))
