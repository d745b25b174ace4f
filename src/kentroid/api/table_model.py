"""A fitted model together with its preparation, for new rows of the same kind of table."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kentroid._utils.parameters import as_bytes, as_device
from kentroid._utils.types import Labels
from kentroid.table.categories import MISSING, key_of
from kentroid.table.cluster.new_rows import assign_rows
from kentroid.table.cluster.saved import SavedGroups
from kentroid.table.read import Reading, read_table

from .assignment import Assignment


@dataclass(frozen=True, eq=False)
class TableModel(SavedGroups):
    """A table's groups together with its preparation, for new rows with the same columns.

    It comes from `cluster_table(...).model`, or from `load`. `predict` gives labels, and `assign`
    gives distances, outliers and warnings too.
    """

    @property
    def cluster_centers_(self) -> np.ndarray:
        """In the file's units."""
        has_text = any(isinstance(value, str) for row in self.centers for value in row)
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
        known: dict[str, Any] = {"known_names": tuple(self.columns), "known_decimal": self.decimal}
        known["expects_matrix"] = self.unnamed_width is not None
        known["known_texts"] = tuple(
            each.name
            for each in self.preparation.features
            if not MISSING.isdisjoint(map(key_of, each.categories))
        )
        options = Reading(**reading | known, budget=as_bytes(memory))
        options = replace(options, missing=[*self.missing, *options.missing_texts])
        table = read_table(source, options)
        return Assignment(**vars(assign_rows(table, self, options.missing_numbers, device)))
