"""What is kept of a table's groups for new rows, and its place in the model file."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from kentroid._utils.files import Inputs, PathLike
from kentroid.model.centers import Model
from kentroid.model.file import Saved, arrays_of, read_model, refusing_damage, require, write_model
from kentroid.table.prepare.gaps import GapFiller
from kentroid.table.prepare.preparation import Feature, Preparation
from kentroid.table.prepare.recoding import Recoding
from kentroid.table.table import unique_names

from .drift import Baseline


@dataclass(frozen=True, eq=False)
class SavedGroups:
    fitted: Model  # in the prepared space
    preparation: Preparation
    names: list[str]  # of the groups
    centers: list[list[float | str]]  # the means of their fitted rows, in the file's units
    unnamed_width: int | None = None  # the table's columns, where it had no header
    decimal: str | None = None  # its mark
    inputs: Inputs = ()  # that it was fitted on
    missing: Sequence[str] = ()  # the spellings that the user named
    baseline: Baseline | None = None  # of the fitted rows

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self.preparation.features]

    def save(self, path: PathLike) -> None:
        features = list(map(asdict, self.preparation.features))
        table = {"features": features, "names": self.names, "unnamed_width": self.unnamed_width}
        centers = [
            [v if isinstance(v, str) or math.isfinite(v) else None for v in row]
            for row in self.centers
        ]
        table |= {"decimal": self.decimal, "centers": centers, "missing": list(self.missing)}
        arrays = arrays_of("filler_", self.preparation.filler) | arrays_of(
            "baseline_", self.baseline
        )
        write_model(path, Saved(self.fitted, arrays=arrays, table=table), self.inputs)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        saved = read_model(path)
        if (
            metric := saved.params.get("metric", saved.model.metric.name)
        ) != saved.model.metric.name:
            raise ValueError(f"{path} has the metric {metric!r}, which only kentroid.load applies.")
        with refusing_damage(path):
            return cls.of(saved)

    @classmethod
    def of(cls, saved: Saved) -> Self:
        """An estimator's file has no preparation, so its columns are taken as they are."""
        k, d = saved.model.centers.shape
        given = saved.attributes.get("feature_names_in_")
        table = saved.table or {
            "features": [{"name": name} for name in unique_names(given or [""] * d)],
            "names": [f"group {label}" for label in range(k)],
            "unnamed_width": None if given else d,
            "decimal": None,
        }
        features = [
            Feature(**each | {"recoding": Recoding(**each.get("recoding", {}))})
            for each in table["features"]
        ]
        filler, baseline = saved.fields("filler_"), saved.fields("baseline_")
        n_parts = len(filler.get("shares", ()))
        shapes: dict[str, tuple[int, ...]] = {"filler_means": (n_parts, d), "baseline_sizes": (k,)}
        shapes |= {"filler_shares": (n_parts,), "filler_precision": (d, d)}
        for name, array in saved.arrays.items() if saved.table else ():
            is_sound = array.shape == shapes.get(name, (d,)) and array.dtype.kind in "if"
            require(is_sound, "an array is wrong")
        require(
            all(np.isfinite(each).all() for each in filler.values()), "its gaps cannot be filled"
        )
        preparation = Preparation(features, GapFiller(**filler) if filler else None)
        for each in preparation.features:
            optional = [value for value in (each.fill, each.low, each.high) if value is not None]
            optional += [*each.recoding.sentinels, *each.recoding.words.values()]
            are_finite = all(map(math.isfinite, [each.knee, each.offset, each.spread, *optional]))
            are_text = all(
                isinstance(text, str)
                for text in [each.name, each.unit, each.recoding.date_format, *each.categories]
            )
            require(are_finite and are_text and each.spread > 0 <= each.knee, "a column is wrong")
        require(len(preparation.owners) == d and len(table["names"]) == k, "its parts do not fit")
        require(table["decimal"] in (None, ".", ","), "its decimal mark is wrong")
        names = list(map(str, table["names"]))
        stored = table.get("centers") or preparation.restore(saved.model.centers)
        centers = [[math.nan if value is None else value for value in row] for row in stored]
        require(np.shape(centers) == (k, len(preparation.features)), "its means do not fit")
        return cls(
            saved.model,
            preparation,
            names,
            centers,
            table["unnamed_width"],
            table["decimal"],
            missing=list(map(str, table.get("missing", ()))),
            baseline=Baseline(**baseline) if baseline else None,
        )
