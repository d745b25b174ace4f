"""The data to time: generated, or read from a folder of .npz files."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Case:
    name: str
    k: int
    load: Callable[[], Any]


def mixture(n: int, d: int, groups: int, dtype: str = "float32", seed: int = 0) -> np.ndarray:
    """Overlapping groups of unequal size and spread, whose variance decays as in real data."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(groups, n, p=rng.dirichlet(np.full(groups, 2.0)))
    X = rng.standard_normal((n, d), dtype=np.float32)
    X *= rng.uniform(0.5, 1.2, groups).astype(np.float32)[labels, None]
    X += (rng.normal(size=(groups, d)) * max(groups ** (1 / d) / 2, 0.8)).astype(np.float32)[labels]
    X *= (1 + np.arange(d, dtype=np.float32) / 4) ** -0.5
    return X.astype(dtype, copy=False)


_SHAPES = [  # rows, columns, k, dtype
    (250_000, 2, 100, "float64"),
    (900_000, 3, 64, "float32"),
    (60_000, 5, 5, "float64"),
    (20_000, 16, 26, "float64"),
    (70_000, 784, 10, "float32"),
    (70_000, 784, 256, "float32"),
    (85_000, 128, 1024, "float32"),
    (50_000, 384, 1024, "float32"),
]


def generated() -> Iterator[Case]:
    for n, d, k, dtype in _SHAPES:
        yield Case(f"{n}x{d}", k, partial(mixture, n, d, 3 * k // 2, dtype))


def with_wild_rows() -> np.ndarray:
    X = mixture(5000, 2, 15, "float64")
    return np.concatenate([X, np.random.default_rng(0).uniform(-3, 3, (100, 2)) * abs(X).max()])


def tf_idf(path: Path | None, n: int = 20_000) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    if path:
        with path.open(encoding="utf-8", newline="") as file:
            return TfidfVectorizer().fit_transform([row["text"] for row in csv.DictReader(file)])
    rng = np.random.default_rng(0)  # Zipf's law, for all words and within each of 40 topics
    topical = rng.zipf(1.6, (n, 3)) % 200 * 40 + rng.integers(40, size=(n, 1))
    words = np.hstack([topical, rng.zipf(1.2, (n, 5)) % 8000 + 8000])
    return TfidfVectorizer(analyzer=list).fit_transform(words.tolist())


def texts(folder: Path | None) -> Iterator[Case]:
    """TF-IDF of the column `text` in each of a folder's CSV files, or of generated texts."""
    for path in sorted(folder.glob("*.csv")) if folder else [None]:
        for k in 20, 200:
            yield Case(path.stem if path else "texts", k, partial(tf_idf, path))


def _read(path: Path, dtype: str | None) -> np.ndarray:
    X = np.load(path)["X"]
    return np.ascontiguousarray(X, dtype or (np.float64 if X.dtype == np.float64 else np.float32))


def from_folder(folder: Path, choices: list[str]) -> Iterator[Case]:
    """Each choice is NAME[:K[:DTYPE]]. Without any, every file is run."""
    for choice in choices or sorted(path.stem for path in folder.glob("*.npz")):
        name, k, dtype = (*choice.split(":"), None, None)[:3]
        path = folder / f"{name}.npz"
        yield Case(name, int(k or np.load(path).get("k", 64)), partial(_read, path, dtype))
