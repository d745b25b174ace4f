"""The kinds of input, each in a tiny, a medium and a large size."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..cases import mixture, tf_idf


@dataclass(frozen=True)
class Kind:
    make: Callable[[int], Any]
    k: int = 12
    sizes: tuple[int, ...] = (300, 50_000, 500_000)  # the last is ten times the one before
    is_weighted: bool = False


@dataclass(frozen=True)
class Input:
    kind: str
    n_rows: int
    seed: int = field(default=0, compare=False)

    @property
    def k(self) -> int:
        return KINDS[self.kind].k

    @cached_property
    def X(self) -> Any:
        return KINDS[self.kind].make(self.n_rows)

    @cached_property
    def weights(self) -> np.ndarray | None:
        return _rng().exponential(size=self.n_rows) if KINDS[self.kind].is_weighted else None

    @cached_property
    def centers(self) -> np.ndarray:
        """Near some rows, in the dtype that a fit would give."""
        rows = self.X if self.n_rows >= 2 * self.k else KINDS[self.kind].make(max(300, 2 * self.k))
        rows = rows[: 2 * self.k]
        rows = rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)
        dtype = np.float32 if rows.dtype in (np.float16, np.float32) else np.float64
        return np.ascontiguousarray(rows[::2] * 0.6 + rows[1::2] * 0.4, dtype)


def _rng() -> np.random.Generator:
    return np.random.default_rng(7)


def _groups(n: int, d: int = 10, dtype: str = "float64") -> np.ndarray:
    return mixture(n, d, 16, dtype, seed=7)


def _apart(n: int) -> np.ndarray:
    rng = _rng()
    return rng.uniform(-10, 10, (12, 20))[rng.integers(12, size=n)] + rng.normal(size=(n, 20))


def _duplicates(n: int) -> np.ndarray:
    distinct = n // 100 + 30
    return _groups(distinct, 24)[_rng().integers(distinct, size=n)]


def _sorted(n: int) -> np.ndarray:
    X = _groups(n, 4)
    return X[X[:, 0].argsort()]


def _bytes(n: int) -> np.ndarray:
    return np.clip(_groups(n, 48, "float32") * 40 + 128, 0, 255).astype(np.uint8)


def _places(n: int) -> np.ndarray:
    return np.clip(_groups(n, 2) * [8, 20], -89, 89)


def _frame(library: str, n: int) -> Any:
    return __import__(library).DataFrame(dict(zip("abcdefghij", _groups(n).T.copy(), strict=True)))


KINDS = {
    "groups": Kind(_groups),
    "apart": Kind(_apart),
    "uniform": Kind(lambda n: _rng().random((n, 6)), k=20),
    "duplicates": Kind(_duplicates),
    "sorted": Kind(_sorted),
    "k=2": Kind(_groups, k=2),
    "k=10,000": Kind(lambda n: _groups(n, 16, "float32"), k=10_000, sizes=(30_000,)),
    "1 column": Kind(lambda n: _groups(n, 1)),
    "128 columns": Kind(lambda n: _groups(n, 128, "float32"), k=100, sizes=(300, 10_000, 100_000)),
    "index": Kind(lambda n: _groups(n, 128, "float32"), k=1024, sizes=(100, 10_000, 100_000)),
    "768 columns": Kind(lambda n: _groups(n, 768, "float32"), k=256, sizes=(100, 3000, 30_000)),
    "4,096 columns": Kind(lambda n: _groups(n, 4096, "float32"), sizes=(100, 1000, 10_000)),
    "uint8": Kind(_bytes),
    "float16": Kind(lambda n: _groups(n, 48, "float16")),
    "Fortran": Kind(lambda n: np.asfortranarray(_groups(n, 48)), sizes=(300, 20_000, 200_000)),
    "pandas": Kind(lambda n: _frame("pandas", n)),
    "Polars": Kind(lambda n: _frame("polars", n)),
    "weights": Kind(_groups, is_weighted=True),
    "sparse": Kind(lambda n: tf_idf(None, n), k=20, sizes=(300, 10_000, 100_000)),
    "places": Kind(_places),
}
