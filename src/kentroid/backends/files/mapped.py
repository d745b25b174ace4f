"""Matrices that lie in a file, and are paged in as they are read."""

import io
import mmap
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from kentroid.core.stacked import Stacked, can_stack, stack

_SMALLEST_FILE = 1 << 20  # bytes; below this a matrix just stays in memory


def mapping_of(X: Any) -> np.memmap | None:
    """The memory map that this array, or its first part, is a view of."""
    X = X.parts[0] if isinstance(X, Stacked) else X
    while isinstance(X, np.ndarray) and not isinstance(X.base, mmap.mmap):
        X = X.base
    return X if isinstance(X, np.memmap) else None


def mapped_files(X: Any) -> tuple[Path, ...]:
    """The files that this array is mapped from, if they have names."""
    if isinstance(X, Stacked):
        return tuple(path for part in X.parts for path in mapped_files(part))
    name = getattr(mapping_of(X), "filename", None)
    return (Path(name),) if name else ()


def open_npy(content: Path | bytes, budget: int) -> np.ndarray:
    """Loaded if it fits the budget: reading a map of a file that was cut short kills a process."""
    with _reporting(content):
        if isinstance(content, bytes):
            return np.load(io.BytesIO(content))
        mapped = np.load(content, mmap_mode="r")  # which checks the file's length
        return mapped if mapped.nbytes > budget else np.load(content)


def open_npy_shards(paths: Sequence[Path], budget: int) -> tuple[Any, list[int]]:
    """Their rows one after another, and how many each has. Loaded if they all fit the budget."""
    _allow_open_files(len(paths))
    shards = [open_npy(path, -1) for path in paths]
    for path, shard in zip(paths, shards, strict=True):
        if shard.ndim != 2 or shard.dtype.kind not in "biuf" or shard.dtype.itemsize > 8:
            raise ValueError(
                f"{path} holds {shard.dtype} of shape {shard.shape}, and no matrix of numbers."
            )
        if shard.shape[1] != shards[0].shape[1]:
            raise ValueError(
                f"{path} has {shard.shape[1]} columns, and {paths[0]} has {shards[0].shape[1]}."
            )
    parts, counts = [np.asarray(each) for each in shards if each.size], list(map(len, shards))
    if parts and can_stack(parts):
        fits = sum(each.nbytes for each in parts) <= budget
        return np.concatenate(parts) if fits else stack(parts), counts
    dtype, step = (
        np.result_type(*{each.dtype for each in shards}),
        budget // (128 * shards[0].shape[1] + 1) + 1,
    )
    blocks = (
        each[at : at + step].astype(dtype) for each in parts for at in range(0, len(each), step)
    )
    return concatenate_within(blocks, budget), counts


def _allow_open_files(count: int) -> None:
    """Each map keeps its file open, and the usual limit of 256 or 1,024 is only a soft one."""
    if sys.platform != "win32" and count > 100:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * count + 1024 if hard < 0 else min(2 * count + 1024, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@contextmanager
def _reporting(content: Path | bytes) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # its header is Python source, which fails in many ways
        if isinstance(error, OSError) and error.errno:
            raise
        name = f" {content}" if isinstance(content, Path) else ""
        raise ValueError(
            f"The .npy file{name} is damaged or cut short, or holds more than numbers: {error}"
        ) from None


def read_ahead(block: np.ndarray, most: int) -> None:
    """Ask the system to load the first `most` bytes of a mapped block, without waiting for it."""
    mapping: Any = mapping_of(block)
    block = block.parts[0] if isinstance(block, Stacked) else block
    if mapping is not None and block.flags.c_contiguous and hasattr(mmap, "MADV_WILLNEED"):
        start = block.ctypes.data - np.frombuffer(mapping.base, np.uint8).ctypes.data
        first_page = start - start % mmap.PAGESIZE
        mapping.base.madvise(mmap.MADV_WILLNEED, first_page, min(block.nbytes, most))


def concatenate_within(blocks: Iterable[np.ndarray], budget: int) -> np.ndarray:
    spill = Spill(budget // 2)  # joining the blocks in memory holds them twice
    for block in blocks:
        spill.append(block)
    if not spill.n_rows:
        raise ValueError("X has no rows.")
    return spill.finish()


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
