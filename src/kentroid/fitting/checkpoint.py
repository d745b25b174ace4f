"""Lets a fit that was killed go on where it stopped.

A fit is a function of its rows, its settings and its generator. So it is enough to keep the
generator's first state, and how far each Lloyd run over all rows has come. A resumed fit repeats
the seeding and the search, and skips those passes.
"""

import hashlib
import json
import time
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from kentroid._utils.files import PathLike, replacing
from kentroid.algorithms.lloyd import Position, Run
from kentroid.backends.validation import as_centers
from kentroid.core import Data, Totals
from kentroid.core.arrays import as_dense

_FORMAT = "kentroid checkpoint 1"
_WRITING_SHARE = 0.1  # of the time, at most


class Checkpoint:
    """Implements `lloyd.Journal`."""

    def __init__(self, path: PathLike, data: Data, settings: Any, rng: np.random.Generator) -> None:
        """`settings` is all that the result depends on, beside the data. It sets `rng`'s state."""
        self.data, self._path, self._n_begun, self._due = data, Path(path), 0, 0.0
        self._done: list[Run] = []
        self._position: Position | None = None
        rows = data.spaced(64)
        whole = data.unconstrained().assign(rows[:1], once=True)
        data.forget()
        self._facts = {
            "format": _FORMAT,
            "settings": _digest(settings),
            "rows": _digest([data.n_rows, rows]),
        }
        self._sums = np.r_[
            np.asarray(whole.means)[0] - rows[0],
            np.sqrt(whole.scatter / whole.weights),
            np.log(whole.weights),
        ]
        self._generator = rng.bit_generator.state
        if self._path.exists():
            self._read()
            rng.bit_generator.state = self._generator
        else:
            self._write()

    def recall(self, k: int) -> Run | Position | None:
        self._n_begun += 1
        state: Run | Position | None
        if self._n_begun <= len(self._done):
            state = self._done[self._n_begun - 1]
        else:
            state, self._position = self._position, None
        if state and len(state.centers) != k:  # another release chose or searched otherwise
            del self._done[self._n_begun - 1 :]
            state = self._position = None
        return state

    def note(self, state: Run | Position) -> None:
        if isinstance(state, Run):
            self._done.append(state)
        if time.monotonic() >= self._due:
            began = time.monotonic()
            self._write(state if isinstance(state, Position) else None)
            self._due = began + (time.monotonic() - began) / _WRITING_SHARE

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def _write(self, position: Position | None = None) -> None:
        generator = json.dumps(self._generator, default=np.ndarray.tolist)
        arrays: dict[str, Any] = self._facts | {
            "sums": self._sums,
            "generator": generator,
            "n_done": len(self._done),
        }
        for at, run in enumerate(self._done):
            arrays |= _flat(f"{at}.totals", run.totals) | _flat(str(at), run, ("totals", "tried"))
        arrays |= _flat("position", position) if position else {}
        with replacing(self._path) as file:
            np.savez(file, **arrays)

    def _read(self) -> None:
        try:
            with self._path.open("rb") as stored, NpzFile(stored) as file:
                arrays = {name: file[name] for name in file.files}
            facts, sums = {name: str(arrays[name]) for name in self._facts}, arrays["sums"]
            generator = json.loads(str(arrays["generator"]))
            for at in range(arrays["n_done"]):
                totals = Totals(**_fields(arrays, f"{at}.totals"))
                self._done.append(Run(totals, **_fields(arrays, str(at))))
            self._position = Position(**own) if (own := _fields(arrays, "position")) else None
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
            facts = {}
        if facts.get("format") != _FORMAT:
            raise ValueError(
                f"{self._path} is damaged, or is no checkpoint, and has been left as it is. "
                "Name another file."
            )
        is_same = facts["rows"] == self._facts["rows"] and np.allclose(sums, self._sums, 0, 1e-12)
        if not is_same or facts["settings"] != self._facts["settings"]:
            raise ValueError(
                f"{self._path} is from a fit with other {'settings' if is_same else 'data'}. "
                "Remove it, or name another file."
            )
        self._generator = generator


def _flat(prefix: str, record: Any, without: tuple[str, ...] = ()) -> dict[str, np.ndarray]:
    names = (each.name for each in fields(record) if each.name not in without)
    return {f"{prefix}:{name}": np.asarray(getattr(record, name)) for name in names}


def _fields(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, Any]:
    own = {
        name.partition(":")[2]: each
        for name, each in arrays.items()
        if name.startswith(f"{prefix}:")
    }
    return {name: each if each.ndim else each.item() for name, each in own.items()}


def _digest(value: Any) -> str:
    def plain(other: Any) -> Any:
        if callable(other):
            return getattr(other, "__qualname__", type(other).__qualname__)
        if hasattr(other, "__dataclass_fields__"):
            return vars(other)
        return (
            as_dense(as_centers(other, "init")) if np.ndim(other) else np.asarray(other)
        ).tolist()

    return hashlib.sha256(json.dumps(value, default=plain).encode()).hexdigest()
