"""scikit-learn's own tests, from the installed package, with our classes in place of its own."""

import importlib
import inspect
import re
from unittest import mock

import numpy as np
import pytest

import kentroid

NAMES = "KMeans", "MiniBatchKMeans", "BisectingKMeans", "k_means", "kmeans_plusplus"
PRIVATE = re.compile(
    r"\._[a-z]|\b_(?:euclidean|inertia|is_same|labels_inertia|mini_batch|relocate)"
)
DIFFERENT = {
    "test_kmeans_verbose": "pins the printed text",
    "test_minibatch_declared_convergence": "pins the printed text",
    "test_kmeans_warns_less_centers_than_unique_points": "pins a warning's text",
    "test_warning_elkan_1_cluster": "pins a warning about an algorithm that is not ours",
    "test_kmeans_blas_limited_in_openmp_loop": "pins its use of BLAS",
    "test_kmeans_plusplus_sparse_int64_indices": "wants them refused",
}


@pytest.fixture(params=[42, 7])
def global_random_seed(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


with mock.patch.multiple("sklearn.cluster", **{name: getattr(kentroid, name) for name in NAMES}):
    for suite in "test_k_means", "test_bisect_k_means":
        module = importlib.import_module(f"sklearn.cluster.tests.{suite}")
        assert module.__dict__.get("KMeans", kentroid.KMeans) is kentroid.KMeans
        for name, test in vars(module).items():
            is_public = name.startswith("test_") and not PRIVATE.search(inspect.getsource(test))
            if is_public and name not in DIFFERENT:
                globals()[name] = test
