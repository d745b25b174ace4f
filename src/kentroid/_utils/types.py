"""The options that users can name, and the arrays that they get, for editors and type checkers."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypedDict, get_args

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]  # float32 for float32 or float16 input, else float64
type Labels = NDArray[np.int32]
type Counts = NDArray[np.int64]
type Flags = NDArray[np.bool_]

type RandomState = int | np.integer[Any] | np.random.RandomState | np.random.Generator | None
type InitName = Literal[
    "k-means++", "k-means||", "random", "uniform", "farthest", "hierarchical", "canopy"
]
type EffortName = Literal["auto", "plain", "fast", "balanced", "thorough"]
type MetricName = Literal["euclidean", "cosine", "haversine"]
type MetricFunction = Callable[[NDArray[np.float64], NDArray[np.float64]], float]
type Algorithm = Literal["lloyd", "elkan"]
type BisectingStrategy = Literal["biggest_inertia", "largest_cluster"]
type MethodName = Literal[
    "auto", "elbow", "davies-bouldin", "silhouette", "calinski-harabasz", "aic", "bic", "jump",
    "gap", "cross-validation", "g-means", "all",
]  # fmt: skip
type ScaleName = Literal["auto", "none", "standard", "minmax", "robust"]
type VariantName = Literal["kmeans", "minibatch", "bisecting", "medoids"]


class ReadingOptions(TypedDict, total=False):
    """Each is found from the file where it is not given."""

    sheet: str | int | None
    encoding: str | None
    separator: str | None
    decimal: Literal[".", ","] | None
    header: int | None
    missing: str | Sequence[str | float] | None


def names_in(option: Any) -> tuple[str, ...]:
    """The values of one of the `Literal` types above."""
    return get_args(option.__value__)
