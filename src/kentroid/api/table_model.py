"""A fitted model together with its preparation, for new rows of the same kind of table."""

import math
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kentroid._utils.files import Inputs, PathLike
from kentroid._utils.parameters import as_bytes, as_device
from kentroid._utils.types import Labels
from kentroid.model.centers import Model
from kentroid.model.file import Saved, read_model, refusing_damage, require, write_model
from kentroid.table.cluster.new_rows import assign_rows
from kentroid.table.prepare.preparation import Feature, Preparation
from kentroid.table.read import Reading, read_table
from kentroid.table.table import unique_names

from .assignment import Assignment


@dataclass(frozen=True, eq=False)
class TableModel:
    """A table's groups together with its preparation, for new rows with the same columns.

    It comes from `cluster_table(...).model`, or from `load`. `predict` gives labels, and `assign`
    gives distances, outliers and warnings too.
    """

    fitted: Model  # in the prepared space
    preparation: Preparation
    names: list[str]  # of the groups
    centers: list[list[float | str]]  # the means of their fitted rows, in the file's units
    unnamed_width: int | None = None  # the table's columns, where it had no header
    decimal: str | None = None  # its mark
    inputs: Inputs = ()  # that it was fitted on

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self.preparation.features]

    @property
    def cluster_centers_(self) -> np.ndarray:
        """In the file's units."""
        has_text = any(each.categories for each in self.preparation.features)
        return np.array(self.centers, object if has_text else float)

    def predict(self, source: Any, **reading: Any) -> Labels:
        """Each row's group, for a path, a frame or an array."""
        found = self.assign(source, **reading)
        for sentence in found.warnings:
            warnings.warn(sentence, stacklevel=2)
        return found.labels

    def assign(
        self, source: Any, *, device: Any = None, memory: Any = None, **reading: Any
    ) -> Assignment:
        """What `kentroid predict` does."""
        as_device(device)
        table = read_table(
            source,
            Reading(
                **reading,
                known_names=tuple(self.columns),
                known_decimal=self.decimal,
                budget=as_bytes(memory),
            ),
        )
        fitted = self.preparation, self.fitted, self.names, self.centers, self.unnamed_width
        return Assignment(**vars(assign_rows(table, *fitted, device)))

    def save(self, path: PathLike) -> None:
        features = list(map(asdict, self.preparation.features))
        table = {"features": features, "names": self.names, "unnamed_width": self.unnamed_width}
        centers = [
            [v if isinstance(v, str) or math.isfinite(v) else None for v in row]
            for row in self.centers
        ]
        table |= {"decimal": self.decimal, "centers": centers}
        write_model(path, Saved(self.fitted, table=table), self.inputs)

    @classmethod
    def read(cls, path: PathLike) -> TableModel:
        saved = read_model(path)
        with refusing_damage(path):
            return cls.of(saved)

    @classmethod
    def of(cls, saved: Saved) -> TableModel:
        """An estimator's file has no preparation, so its columns are taken as they are."""
        k, d = saved.model.centers.shape
        given = saved.attributes.get("feature_names_in_")
        table = saved.table or {
            "features": [{"name": name} for name in unique_names(given or [""] * d)],
            "names": [f"group {label}" for label in range(k)],
            "unnamed_width": None if given else d,
            "decimal": None,
        }
        preparation = Preparation([Feature(**each) for each in table["features"]])
        for each in preparation.features:
            optional = [value for value in (each.fill, each.low, each.high) if value is not None]
            are_finite = all(map(math.isfinite, [each.knee, each.offset, each.spread, *optional]))
            are_text = all(
                isinstance(text, str) for text in [each.name, each.unit, *each.categories]
            )
            require(are_finite and are_text and each.spread > 0 <= each.knee, "a column is wrong")
        require(len(preparation.owners) == d and len(table["names"]) == k, "its parts do not fit")
        require(table["decimal"] in (None, ".", ","), "its decimal mark is wrong")
        names = list(map(str, table["names"]))
        stored = table.get("centers") or preparation.restore(saved.model.centers)
        centers = [[math.nan if value is None else value for value in row] for row in stored]
        require(np.shape(centers) == (k, len(preparation.features)), "its means do not fit")
        return cls(
            saved.model, preparation, names, centers, table["unnamed_width"], table["decimal"]
        )
