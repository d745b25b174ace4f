"""What is compared with what."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sklearn.datasets import load_digits, load_iris

from . import contenders
from .cases import Case, mixture, texts, with_wild_rows
from .contenders import Contender


@dataclass(frozen=True)
class Suite:
    title: str
    contenders: dict[str, Contender]  # the first is ours
    iterations: int | None = 25  # None: as many as exact Lloyd takes until no label changes
    own_cases: Callable[[Path | None], Iterable[Case]] | None = None  # in place of the usual ones
    metric: str = "euclidean"
    tolerance: float = math.inf  # the share by which a peer's cost may exceed ours, and still count


def _one_column(_: Path | None) -> list[Case]:
    return [Case("1000000x1", k, partial(mixture, 10**6, 1, 12, "float64")) for k in (2, 8, 50)]


def _small(_: Path | None) -> list[Case]:
    shapes = (200, 2, 5), (600, 30, 2), (1000, 8, 8), (5000, 2, 15), (4000, 12, 6), (11_000, 16, 50)
    return [
        Case("iris", 3, lambda: load_iris().data),
        Case("digits", 10, lambda: load_digits().data),
        *(Case(f"{n}x{d}", k, partial(mixture, n, d, 3 * k // 2, "float64")) for n, d, k in shapes),
    ]


def _wild(_: Path | None) -> list[Case]:
    return [Case("2% wild rows", 15, with_wild_rows)]


_BESIDE_SKLEARN = {name: contenders.DEFAULT[name] for name in ("kentroid", "scikit-learn")}
_ONE_START = _BESIDE_SKLEARN | {"intelex": contenders.DEFAULT["intelex"]}

SUITES = {
    "lloyd": Suite("Same start, 25 iterations", contenders.LLOYD, tolerance=0.02),
    "converged": Suite("Same start, until no label changes", contenders.LLOYD, iterations=None),
    "default": Suite("Default against default", contenders.DEFAULT),
    "fast": Suite("Fast effort against defaults that sample", contenders.FAST),
    "minibatch": Suite("MiniBatchKMeans", contenders.MINIBATCH),
    "bisecting": Suite("BisectingKMeans", contenders.BISECTING),
    "cosine": Suite("Cosine, same start, 25 iterations", contenders.COSINE, metric="cosine"),
    "sparse": Suite("Sparse text, default against default", _BESIDE_SKLEARN, own_cases=texts),
    "line": Suite("One column", contenders.LINE, own_cases=_one_column),
    "small": Suite("Small data, against one start", _ONE_START, own_cases=_small),
    "trim": Suite("Trimming, with the cost of all rows", contenders.TRIM, own_cases=_wild),
}
