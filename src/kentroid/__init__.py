"""Fast, exact k-means."""

# Each is loaded on first use: scikit-learn alone takes longer to load than most fits take to run.
__lazy_modules__ = [
    "kentroid",
    "kentroid.api",
    "kentroid.estimators.bisecting",
    "kentroid.estimators.kmeans",
    "kentroid.estimators.minibatch",
    "kentroid.seeding",
    "kentroid.table.grouping",
]

import sys

from . import metrics
from .api import choose_k, kmeans_plusplus, load, steps
from .estimators.bisecting import BisectingKMeans
from .estimators.kmeans import KMeans, k_means
from .estimators.minibatch import MiniBatchKMeans
from .seeding import Canopy

if sys.version_info >= (3, 15):  # the GPU's tests also run under 3.12, and need neither
    from . import plot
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
