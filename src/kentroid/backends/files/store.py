"""The store for a matrix that is mapped from a file, or must keep within a budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kentroid._utils.files import ChangeDetector
from kentroid.backends.cpu.blocks import BlockLoader
from kentroid.backends.cpu.loading import for_all_rows
from kentroid.backends.cpu.rows import Rows
from kentroid.core import Data
from kentroid.core.arrays import center_dtype
from kentroid.core.distances import Metric
from kentroid.core.objectives.objective import Objective
from kentroid.core.runner import Effect, Runner
from kentroid.core.space import space_of
from kentroid.core.store import NO_COSINE

from .mapped import mapped_files, read_ahead

# Blocks bound what is held for each row during one step. They need not bound the rows themselves,
# which the system pages in and out, and few blocks mean few copies of the centres.
BLOCK_ROWS = 1 << 22


class FileStore(Runner):
    """Implements `Store`, and runs its own data's tasks."""

    has_expensive_passes = True

    def __init__(
        self,
        X: np.ndarray,
        metric: Metric,
        threads: int,
        weights: np.ndarray | None,
        centers: np.ndarray | None,
        budget: int,
    ) -> None:
        self._X, self._weights, self.budget = X, weights, budget
        self._watch = ChangeDetector(mapped_files(X))
        self.space = space_of(X, metric, weights, centers, is_embedded=False)
        self._loader = BlockLoader(self.space, threads)
        self._rows: list[Rows] = []

    def data(self, objective: Objective) -> Data:
        shards, self._rows = [], []
        for loader, block, span in self._blocks():
            share = self.budget * len(block) // len(self._X)
            merges = not objective.assignment.parts_equal_rows
            loader = replace(loader, budget=share, merges_repeats=merges)
            self._rows.append(rows := loader.rows(block))
            if rows.n_rows:
                shards.append(
                    loader.shard(rows, None if self._weights is None else self._weights[span])
                )
        if not any(each.weights is None or each.weights.any() for each in shards):
            raise ValueError(NO_COSINE)
        n_rows, dtype = sum(each.n_rows for each in shards), center_dtype(self._X.dtype)
        repeats = sum(rows.n_rows for rows in self._rows) / n_rows
        return Data(
            shards, n_rows, self.space, objective, dtype, self._loader.threads, self, repeats
        )

    def map(
        self,
        shards: Sequence[Any],
        task: Callable[..., Any],
        *arguments: Sequence[Any],
        effect: Effect = "asks",
    ) -> list[Any]:
        results = []
        for at, each in enumerate(zip(shards, *arguments, strict=True)):
            self._watch.check()
            if effect != "asks" and at + 1 < len(shards):
                start = shards[at + 1].rows.first_row
                read_ahead(self._X[start : start + BLOCK_ROWS], self.budget // 8)
            results.append(task(*each))
        self._watch.check()
        return results

    def labels(self, data: Data) -> np.ndarray:
        out, shards = np.full(len(self._X), -1, np.int32), iter(data.shards)
        for rows in self._rows:
            if rows.n_rows:
                own = for_all_rows(rows, next(shards).labels(), -1)
                out[rows.first_row : rows.first_row + len(own)] = own
        return out

    def ask(self, question: Callable[[Any], Any], fill: Any) -> np.ndarray:
        if len(self._X) <= BLOCK_ROWS:
            out = self._loader.answer(self._X, question, fill)
        else:
            out = np.empty((len(self._X), *fill.shape), fill.dtype)
            for loader, block, span in self._blocks():
                out[span] = loader.answer(block, question, fill)
        self._watch.check()
        return out

    def close(self) -> None:
        pass

    def _blocks(self) -> Iterator[tuple[BlockLoader, np.ndarray, slice]]:
        for start in range(0, len(self._X), BLOCK_ROWS):
            self._watch.check()
            span = slice(start, start + BLOCK_ROWS)
            yield replace(self._loader, first_row=start), self._X[span], span
