"""Writing files so that nothing is lost, and noticing a file that changes while it is read."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

type PathLike = str | os.PathLike[str]
type Inputs = Sequence[PathLike | int]  # files, folders or descriptors that were read

TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".tab", ".dat", ""
PAGE_SUFFIXES = ".html", ".htm"
IMAGE_SUFFIXES = ".png", ".svg", ".pdf"

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class ChangeDetector:
    """Remembers the state of some files. One that is deleted does not count as changed."""

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self._states = {Path(path).absolute(): _state(path) for path in paths}

    def check(self, when: str = "while it was being read") -> None:
        for path, first in self._states.items():
            if first and _state(path) not in (first, None):
                raise ValueError(f"{path} has changed {when}.")


def _state(path: PathLike) -> tuple[int, int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def require_suffix(path: PathLike | None, suffixes: Sequence[str]) -> None:
    if path is not None and Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {path}: use {', '.join(filter(None, suffixes))}.")


def require_writable(path: PathLike, inputs: Inputs = ()) -> None:
    """Refuse a path that is one of the inputs or lies inside one, under whatever name or link."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{path} is a folder. Name a file.")
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {target.parent}.")
    read = _identities(each for source in inputs for each in _with_contents(source))
    if read and target.is_file() and read & _identities([target]):
        raise ValueError(f"{path} is the input, which is never replaced. Choose another name.")
    if read and read & _identities([*target.resolve().parents, *_with_parents(target.parent)]):
        raise ValueError(
            f"{path} is inside the input folder, where it would be taken for data. "
            "Choose a place outside it."
        )


def _with_contents(source: PathLike | int) -> Iterator[PathLike | int]:
    yield source
    if not isinstance(source, int) and os.path.isdir(source):
        yield from Path(source).rglob("*")


def _with_parents(folder: Path) -> list[Path]:
    return [folder, *folder.resolve().parents]


def _identities(paths: Iterable[PathLike | int]) -> set[tuple[int, int]]:
    """The device and inode of each that exists."""
    found = set()
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            found.add((status.st_dev, status.st_ino))
    return found


@contextmanager
def replacing(path: PathLike, inputs: Inputs = ()) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, with the permissions of any that it replaces."""
    require_writable(path, inputs)
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    with _unwinding_before_termination():
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave the new name with no content
            partial.replace(target)
        except OSError as error:
            raise OSError(error.errno, f"Cannot write {path}: {error.strerror or error}") from None
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _unwinding_before_termination() -> Iterator[None]:
    """SIGTERM ends a process without running `finally` blocks. Run them first, and then end it."""
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    unhandled = [n for n in _ENDING_SIGNALS if is_main and signal.getsignal(n) is signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
