"""A fitted model together with its preparation, for new rows of the same kind of table."""

import math
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .. import wording
from ..files import Inputs, PathLike
from ..model import Model
from ..parameters import as_bytes, as_device
from ..saving import Saved, read_model, refusing_damage, require, write_model
from .assignment import Assignment
from .gathering import judge, prepare
from .means import group_means
from .preparation import Feature, Preparation
from .reading import Reading, read_table
from .table import Column, Table, unique_names

_MANY_OUTLIERS = 0.25


@dataclass(frozen=True, eq=False)
class TableModel:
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

    def predict(self, source: Any, **reading: Any) -> np.ndarray:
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
        columns, decisions = self._match(table)
        for feature, column in zip(self.preparation.features, columns, strict=True):
            if feature.unit and column.unit and feature.unit != column.unit:
                name, now, then = map(wording.quoted, (column.name, column.unit, feature.unit))
                raise ValueError(f"Column {name} is in {now}, but the model was fitted on {then}.")
        prepared = prepare(table, self.preparation, columns)
        labels, costs, outliers, sizes = judge(table, prepared, self.fitted, device)
        decisions = [*table.decisions, *decisions, *prepared.decisions]
        surprises = [
            f"{wording.quoted(name)} has {wording.names(texts)}, which the model has not seen. "
            "Such rows are grouped by their other columns."
            for name, texts in prepared.new_categories.items()
        ]
        surprises += self._surprises(table, columns, outliers)
        means = group_means(table, self.preparation, columns, self.fitted, labels)
        facts = self.fitted, self.names, labels, costs, outliers, sizes, means, self.centers
        return Assignment(table, self.preparation, prepared, *facts, decisions, warnings=surprises)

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

    def _match(self, table: Table) -> tuple[list[Column], list[str]]:
        """By name, or by position where one side has no names."""
        columns = table.columns[len(table.source.index) :]
        width, is_named = len(columns), table.source.header is not None
        if self.unnamed_width is None and (is_named or width != len(self.columns)):
            found = [table.find(name) for name in self.columns]
            if missing := [
                name for name, each in zip(self.columns, found, strict=True) if not each
            ]:
                raise ValueError(
                    f"The model needs {wording.names(missing, 20)}, which the input lacks. "
                    f"Its columns are {wording.names((each.name for each in table.columns), 20)}."
                )
            return [each for each in found if each], []
        if width == self.unnamed_width:
            by_number = dict(zip(unique_names([""] * width), columns, strict=True))
            columns = [by_number[name] for name in self.columns if name in by_number]
        if len(columns) != len(self.columns):
            raise ValueError(
                f"The model was fitted on {self.unnamed_width} columns without names, and the "
                f"input has {width}."
            )
        return columns, ["Matched the columns by position, for lack of names."]

    def _surprises(self, table: Table, columns: list[Column], outliers: np.ndarray) -> list[str]:
        sentences, step = [], len(table) // 2000 + 1
        for feature, column in zip(self.preparation.features, columns, strict=True):
            if feature.low is None or feature.high is None or feature.categories:
                continue
            numbers, (slot,) = table.matrix_of([column])
            values = numbers[::step, slot].astype(float)
            values, margin = values[~np.isnan(values)], (feature.high - feature.low) / 20
            # An amount that shrank a thousandfold is barely below its old range.
            floor = (
                max(feature.low - margin, feature.low / 2)
                if feature.low > 0
                else feature.low - margin
            )
            if 2 * np.count_nonzero((values < floor) | (values > feature.high + margin)) > len(
                values
            ):
                now, low, high = map(wording.number, (np.median(values), feature.low, feature.high))
                sentences.append(
                    f"{wording.quoted(feature.name)} lies far from the training data, around {now} "
                    f"where that ran from {low} to {high}. Has its unit changed?"
                )
        if not sentences and outliers.mean() > _MANY_OUTLIERS:
            sentences.append(
                f"{outliers.mean():.0%} of the rows lie far from the training data. "
                "Has a unit changed?"
            )
        return sentences[:6]
