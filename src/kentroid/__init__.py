"""Fast, exact k-means."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import metrics, plot
    from .api import choose_k, kmeans_plusplus, load, steps
    from .estimators.bisecting import BisectingKMeans
    from .estimators.kmeans import KMeans, k_means
    from .estimators.minibatch import MiniBatchKMeans
    from .seeding import Canopy
    from .table.grouping import cluster_table

__version__ = "0.1.0"
__all__ = [
    "BisectingKMeans",
    "Canopy",
    "KMeans",
    "MiniBatchKMeans",
    "choose_k",
    "cluster_table",
    "k_means",
    "kmeans_plusplus",
    "load",
    "metrics",
    "plot",
    "steps",
]

# Imported on first use: scikit-learn alone takes longer to load than most fits take to run.
_HOMES = {
    "BisectingKMeans": ".estimators.bisecting",
    "MiniBatchKMeans": ".estimators.minibatch",
    "Canopy": ".seeding",
    "KMeans": ".estimators.kmeans",
    "k_means": ".estimators.kmeans",
    "kmeans_plusplus": ".api",
    "choose_k": ".api",
    "steps": ".api",
    "load": ".api",
    "cluster_table": ".table.grouping",
}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "plot"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
