"""Starts. Each is `(data, k, rng) -> centres` in the working space."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from kentroid._utils.types import InitName
from kentroid.core import Data

from .canopy import Canopy
from .farthest import farthest
from .hierarchical import hierarchical
from .parallel import parallel
from .plusplus import plusplus
from .random_rows import random_rows
from .uniform import uniform


class _HasArray(Protocol):
    def __array__(self) -> Any: ...


type Centers = _HasArray | Sequence[Sequence[float]]  # unlike `ArrayLike`, it admits no text
type Start = Callable[[Data, int, np.random.Generator], np.ndarray]
# What users may pass as `init`. A callable gets X, k and a RandomState.
type Init = InitName | Canopy | Centers | Callable[[Any, int, np.random.RandomState], ArrayLike]

STARTS: dict[str, Start] = {
    "k-means++": plusplus,
    "k-means||": parallel,
    "random": random_rows,
    "uniform": uniform,
    "farthest": farthest,
    "hierarchical": hierarchical,
    "canopy": Canopy().centers,
}

__all__ = ["STARTS", "Canopy", "Init", "Start"]
