"""Estimators into model files, and out of them."""

from dataclasses import asdict
from typing import Any

import numpy as np

from kentroid.algorithms.bisecting import Tree
from kentroid.algorithms.init import Canopy
from kentroid.algorithms.medoids.distances import Distance
from kentroid.algorithms.stream import Stream
from kentroid.model.file import Saved, arrays_of, require

_OWN_CENTERS = "centers"
_OF_ONE_RUN = "device", "checkpoint"
_LISTS = "min_size", "max_size", "fixed"  # parameters that can be arrays
_FACTS = "n_iter_", "converged_", "n_steps_"


def to_saved(estimator: Any) -> Saved:
    """Without labels, which describe the rows and not the model."""
    model, own = estimator._model(), vars(estimator)
    # A user's subclass is saved as the class of ours that it derives from.
    kind: Any = next(
        each for each in type(estimator).__mro__ if each.__module__.startswith("kentroid.")
    )
    params = {name: own[name] for name in kind().get_params() if name not in _OF_ONE_RUN}
    arrays = {name: np.asarray(own[name]) for name in ("inertia_", "cluster_sizes_") if name in own}
    if isinstance(params["init"], Canopy):
        params["init"] = {name: _plain(value) for name, value in asdict(params["init"]).items()}
    elif not (isinstance(params["init"], str) or callable(params["init"])):
        params["init"] = _OWN_CENTERS  # a given start is often rows of the data
    for name in _LISTS:
        if np.ndim(params.get(name, 0)):
            arrays[name] = np.asarray(params.pop(name), None if "medoid_indices_" in own else float)
    # A function or a generator gives way to the default.
    params = {name: _plain(value) for name, value in params.items()}
    params = {n: v for n, v in params.items() if isinstance(v, str | int | float | dict | None)}
    attributes = {name: _plain(own[name]) for name in _FACTS if name in own}
    if "feature_names_in_" in own:
        attributes["feature_names_in_"] = own["feature_names_in_"].tolist()
    if "medoid_indices_" in own:
        arrays["medoid_indices_"] = own["medoid_indices_"]
        arrays |= {f"scales_{name}": each for name, each in own["_distance"].scales.items()}
    if "tree_" in own:
        arrays |= arrays_of("tree_", own["tree_"])
    if "_stream" in own:
        arrays |= arrays_of("stream_", estimator._current_stream())
        attributes["generator"] = estimator._rng.bit_generator.state
        if attributes["generator"]["bit_generator"] != "PCG64":
            attributes["generator"] = np.random.PCG64(0).state
    return Saved(model, kind.__name__, params, attributes, arrays)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def from_saved(saved: Saved, kind: type) -> Any:
    params, arrays, (k, d) = dict(saved.params), saved.arrays, saved.model.centers.shape
    if isinstance(params.get("init"), dict):
        params["init"] = Canopy(**params["init"])
    elif params.get("init") == _OWN_CENTERS:
        params["init"] = arrays.get("medoid_indices_", saved.model.centers).copy()
    elif "init" in arrays:
        params["init"] = arrays["init"]
    estimator: Any = kind(**params, **{name: arrays[name] for name in _LISTS if name in arrays})
    estimator._fitted, estimator.cluster_centers_ = saved.model, saved.model.centers
    estimator.n_clusters_, estimator.n_features_in_ = k, d
    vars(estimator).update(
        {name: saved.attributes[name] for name in _FACTS if name in saved.attributes}
    )
    if "inertia_" in arrays:
        estimator.inertia_ = float(arrays["inertia_"])
    if "cluster_sizes_" in arrays:
        estimator.cluster_sizes_ = arrays["cluster_sizes_"].reshape(k)
    if "feature_names_in_" in saved.attributes:
        names = [str(name) for name in saved.attributes["feature_names_in_"]]
        estimator.feature_names_in_ = np.array(names, object).reshape(d)
    if "medoid_indices_" in arrays:
        estimator.medoid_indices_ = arrays["medoid_indices_"].astype(np.intp).reshape(k)
        estimator._distance = Distance(estimator.metric, saved.fields("scales_"))
    if tree := saved.fields("tree_"):
        estimator.tree_ = Tree(**tree)
    if stream := saved.fields("stream_"):
        centers, weights = stream["centers"].astype(float), stream["weights"].astype(float)
        require(np.isfinite(centers).all() and (weights >= 0).all(), "its stream is wrong")
        usual = float(stream["usual_distance"])
        estimator._stream = Stream(centers.reshape(k, d), weights.reshape(k), usual)
        estimator._rng = np.random.default_rng(0)
        estimator._rng.bit_generator.state = saved.attributes["generator"]
    return estimator
