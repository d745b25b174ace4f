"""`scan`: rows that lie in several files."""

import glob
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kentroid._utils.files import PathLike

PARQUET_MAGIC = b"PAR1"
_PARQUET_SUFFIXES = ".parquet", ".parq", ".pq"


@dataclass(frozen=True)
class Scan:
    """What `scan` returns.

    Attributes
    ----------
    paths : tuple of paths
        The files, in the order of their rows.
    columns : tuple of names, or None
    """

    paths: tuple[Path, ...]
    columns: tuple[str, ...] | None = None
    folders: tuple[Path, ...] = ()  # that were listed, and into which no output may go

    @property
    def is_npy(self) -> bool:
        return _format_of(self.paths[0]) == "npy"

    def place_of(self, row: int, counts: Sequence[int]) -> str:
        """For a message about a row of all, given each file's rows."""
        starts = np.cumsum([0, *counts])
        at = int(np.searchsorted(starts, row, side="right")) - 1
        return f", which is row {row - starts[at]} of {self.paths[at]}" if self.paths[1:] else ""


def scan(paths: PathLike | Iterable[PathLike], columns: str | Sequence[str] | None = None) -> Scan:
    """Name rows that lie in .npy or Parquet files. The result goes wherever a path does.

    Parameters
    ----------
    paths : a file, a folder, a pattern such as "shards/*.npy", or a list of those
        A list keeps its order. The files of a folder, with its subfolders, and of a pattern are
        sorted by path, letter by letter, so `part10` comes before `part2`.
    columns : name, list of names, or None
        The Parquet columns to cluster on. No others are read. None takes a column of embeddings
        where there is one, and otherwise all.

    Examples
    --------
    >>> import numpy as np
    >>> from kentroid import KMeans, scan
    >>> np.save("part-0.npy", [[0.0], [1.0]])
    >>> np.save("part-1.npy", [[9.0]])
    >>> KMeans(2, init=[[0], [5]]).fit(scan("part-*.npy")).labels_.tolist()
    [0, 0, 1]
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    files = tuple(path.absolute() for each in given for path in _files_at(each))
    if not files:
        raise ValueError("scan was given no files.")
    formats = list(map(_format_of, files))
    for path, own in zip(files, formats, strict=True):
        if not own:
            raise ValueError(
                f"{path} is neither .npy nor Parquet. cluster_table reads other tables."
            )
        if own != formats[0]:
            raise ValueError(
                f"{files[0]} and {path} differ in format. Name one kind, as in '*.npy'."
            )
    if columns is not None and formats[0] == "npy":
        raise ValueError(f"columns names Parquet columns, and {files[0]} is a .npy file.")
    names = None if columns is None else (columns,) if isinstance(columns, str) else tuple(columns)
    return Scan(files, names, tuple(Path(each).absolute() for each in given if os.path.isdir(each)))


def is_pattern(path: PathLike) -> bool:
    return not os.path.lexists(path) and any(mark in str(path) for mark in "*?[")


def data_files_in(folder: Path) -> list[Path]:
    """Without notes beside the data, and what writers hide by a leading dot or underscore."""
    names = sorted(glob.glob("**", root_dir=folder, recursive=True))
    shown = (folder / name for name in names if not any(n[0] == "_" for n in Path(name).parts))
    return [path for path in shown if path.is_file() and _format_of(path)]


def _files_at(path: PathLike) -> list[Path]:
    if is_pattern(path):
        if not (found := sorted(glob.glob(str(path), recursive=True))):
            raise ValueError(f"No file matches {path}.")
        return [file for each in found for file in _files_at(each)]
    if not os.path.isdir(path):
        os.stat(path)  # which says if it is missing
        return [Path(path)]
    if not (files := data_files_in(Path(path))):
        raise ValueError(f"{path} is a folder without .parquet or .npy files.")
    return files


def _format_of(path: Path) -> str | None:
    """By content, or else by name, so that a damaged file is reported and not skipped."""
    with path.open("rb") as file:
        start, suffix = file.read(8), path.suffix.lower()
    if start.startswith((np.lib.format.MAGIC_PREFIX, PARQUET_MAGIC)):
        return "parquet" if start.startswith(PARQUET_MAGIC) else "npy"
    return "npy" if suffix == ".npy" else "parquet" if suffix in _PARQUET_SUFFIXES else None
