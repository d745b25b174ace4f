"""Fast, exact k-means."""

# Each is loaded on first use: scikit-learn alone takes longer to load than most fits take to run.
__lazy_modules__ = [
    "kentroid",
    "kentroid.api.functions",
    "kentroid.api.loading",
    "kentroid.api.many",
    "kentroid.backends.files.scan",
    "kentroid.estimators.bisecting",
    "kentroid.estimators.kmeans",
    "kentroid.estimators.medoids",
    "kentroid.estimators.minibatch",
    "kentroid.algorithms.init",
    "kentroid.api.grouping",
]

import sys

from kentroid.algorithms.init import Canopy
from kentroid.api.functions import choose_k, kmeans_plusplus, steps
from kentroid.api.many import k_means_many
from kentroid.backends.files.scan import scan
from kentroid.estimators.bisecting import BisectingKMeans
from kentroid.estimators.kmeans import KMeans, k_means
from kentroid.estimators.medoids import KMedoids
from kentroid.estimators.minibatch import MiniBatchKMeans

from . import metrics

if sys.version_info >= (3, 15):  # the GPU's tests also run under 3.12, and need none of these
    from kentroid.api.grouping import cluster_table
    from kentroid.api.loading import load

    from . import plot

__version__ = "0.1.0"
__all__ = [
    "BisectingKMeans",
    "Canopy",
    "KMeans",
    "KMedoids",
    "MiniBatchKMeans",
    "choose_k",
    "cluster_table",
    "k_means",
    "k_means_many",
    "kmeans_plusplus",
    "load",
    "metrics",
    "plot",
    "scan",
    "steps",
]
