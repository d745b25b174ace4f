"""Writing files so that nothing is lost."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

PathLike = str | os.PathLike[str]

TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".tab", ".dat", ""
PAGE_SUFFIXES = ".html", ".htm"
IMAGE_SUFFIXES = ".png", ".svg", ".pdf"


def require_suffix(path: PathLike | None, suffixes: Sequence[str]) -> None:
    if path is not None and Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {path}: use {', '.join(filter(None, suffixes))}.")


def require_writable(path: PathLike, inputs: Iterable[os.stat_result | None] = ()) -> None:
    """`inputs` are the files that were read, under whatever name."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{path} is a folder. Name a file.")
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.is_file() and any(each and os.path.samestat(each, target.stat()) for each in inputs):
        raise ValueError(f"{path} is the input, which is never replaced. Choose another name.")


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, with the permissions of any that it replaces."""
    require_writable(path)
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)
