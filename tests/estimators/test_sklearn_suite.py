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


SUITES, TAKEN = {}, {}
with mock.patch.multiple("sklearn.cluster", **{name: getattr(kentroid, name) for name in NAMES}):
    for suite in "k_means", "bisect_k_means":
        SUITES[suite] = vars(importlib.import_module(f"sklearn.cluster.tests.test_{suite}"))
        for name, test in SUITES[suite].items():
            is_public = name.startswith("test_") and not PRIVATE.search(inspect.getsource(test))
            if is_public and name not in DIFFERENT:
                TAKEN[f"{name}_of_{suite}"] = test  # the two have names in common
globals().update(TAKEN)


def test_the_suites_run_on_our_classes():
    used = {name: suite[name] for suite in SUITES.values() for name in NAMES if name in suite}
    assert used == {name: getattr(kentroid, name) for name in NAMES}
    assert DIFFERENT.keys() <= SUITES["k_means"].keys() and len(TAKEN) >= 40
