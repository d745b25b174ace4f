"""The model file, which docs/model-format.md describes: a zip of JSON and arrays, no pickle."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kentroid._utils.files import Inputs, PathLike, replacing
from kentroid.core.distances import as_metric

from .centers import Model

VERSION = 2  # only tables and size limits need it, so other models are written as version 1
_FORMAT = "kentroid model"


@dataclass(frozen=True)
class Saved:
    model: Model
    estimator: str = "KMeans"
    params: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    table: dict[str, Any] | None = None  # how a table's rows are prepared, and the groups' names

    def fields(self, prefix: str) -> dict[str, np.ndarray]:
        """The inverse of `arrays_of`."""
        own = (name for name in self.arrays if name.startswith(prefix))
        return {name.removeprefix(prefix): self.arrays[name] for name in own}


def arrays_of(prefix: str, record: Any) -> dict[str, np.ndarray]:
    """A dataclass's fields, under names for the file. None has none."""
    return (
        {prefix + name: np.asarray(value) for name, value in vars(record).items()} if record else {}
    )


def write_model(path: PathLike, saved: Saved, inputs: Inputs = ()) -> None:
    model = saved.model
    if model.metric.function:
        raise ValueError("A model file holds no code, so a callable metric cannot be saved.")
    facts = {
        "format": _FORMAT,
        "version": VERSION if saved.table or model.prices is not None else 1,
        "estimator": saved.estimator,
        "metric": model.metric.name,
        "cutoff": None if model.cutoff == np.inf else float(model.cutoff),
        "params": saved.params,
        "attributes": saved.attributes,
        "table": saved.table,
    }
    arrays = {"centers": model.centers} | saved.arrays
    if model.knows_outliers:
        arrays["limits"] = model.outlier_limits(1)
    if model.prices is not None:
        arrays["prices"] = model.prices
    facts["arrays"] = sorted(arrays)
    # Members carry no date, so the same model gives the same bytes.
    with replacing(path, inputs) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo("model.json"), json.dumps(facts, indent=1, allow_nan=False)
        )
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


class _Newer(ValueError):
    pass


@contextmanager
def refusing_damage(path: PathLike) -> Iterator[None]:
    """A file can be wrong in more ways than there are exceptions to list."""
    try:
        yield
    except _Newer as error:
        raise ValueError(str(error)) from None
    except Exception as error:
        raise ValueError(f"{path} is damaged, or is no kentroid model: {error}") from None


def read_model(path: PathLike) -> Saved:
    with open(path, "rb") as file, refusing_damage(path), zipfile.ZipFile(file) as archive:
        require(not any(each.compress_type for each in archive.infolist()), "it is compressed")
        facts = json.loads(archive.read("model.json"))
        require(facts["format"] == _FORMAT and facts["version"] >= 1, "it names another format")
        if facts["version"] > VERSION:
            raise _Newer(
                f"{path} has format version {facts['version']}, and this kentroid reads up to "
                f"{VERSION}. Upgrade kentroid."
            )
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
            if name != "model.json"
        }
        require(sorted(arrays) == facts["arrays"], "an array is missing")
        model = _model(arrays.pop("centers"), arrays.pop("limits", None), facts)
        if (prices := arrays.pop("prices", None)) is not None:
            is_sound = prices.shape == model.centers.shape[:1] and np.isfinite(prices).all()
            require(is_sound, "its prices are wrong")
            model = replace(model, prices=prices.astype(np.float64))
        params, attributes = dict(facts["params"]), dict(facts["attributes"])
        return Saved(model, facts["estimator"], params, attributes, arrays, facts["table"])


def _model(centers: np.ndarray, limits: np.ndarray | None, facts: dict[str, Any]) -> Model:
    is_matrix = centers.ndim == 2 and centers.size and centers.dtype.str[1:] in ("f4", "f8")
    require(is_matrix and np.isfinite(centers).all(), "its centres are no finite matrix")
    if limits is not None:
        limits = limits.astype(np.float64)
        require(limits.shape == centers.shape[:1] and (limits >= -1).all(), "its limits are wrong")
    cutoff = np.inf if facts["cutoff"] is None else float(facts["cutoff"])
    require(cutoff >= 0, "its cut-off is negative")
    metric = as_metric(facts["metric"])
    metric.embed(centers)  # refuses centres that this metric cannot have
    return Model(centers.astype(centers.dtype.newbyteorder("=")), metric, cutoff, limits=limits)


def require(is_sound: Any, otherwise: str) -> None:
    if not is_sound:
        raise ValueError(otherwise)
