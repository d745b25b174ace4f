"""Cells of text among a measurement's numbers: a few are gaps, and many stop the run."""

from itertools import islice

import numpy as np

from kentroid._utils import wording
from kentroid.table.table import Column, Table

_FEW, _FEW_SHARE = 3, 0.02  # slips and notes. More are a second way of writing, which may matter
_LISTED = 30  # columns, so that one run shows all that there is to mend
_SPELLINGS = 3  # that are quoted for a column


class OddCells:
    """Collects them from a table's parts."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns, self._n_rows = columns, 0
        self._rows: dict[str, list[np.ndarray]] = {}
        self._texts: dict[str, dict[str, None]] = {}

    def add(self, part: Table) -> None:
        self._n_rows += len(part)
        for column in self._columns:
            positions, texts = part.odd_cells(part.columns[column.position])
            if len(positions):
                self._rows.setdefault(column.name, []).append(part.rows[positions])
                first = texts.unique(maintain_order=True).head(_SPELLINGS)
                self._texts.setdefault(column.name, {}).update(dict.fromkeys(first))

    def decisions(self) -> list[str]:
        """Or one refusal for all columns."""
        rows = {name: np.concatenate(parts) for name, parts in self._rows.items()}
        places = [
            f"column {wording.quoted(name)} has "
            f"{wording.names(list(self._texts[name])[:_SPELLINGS])} "
            f"in {wording.row_numbers(own)}"
            for name, own in islice(rows.items(), _LISTED)
        ]
        places += [f"and {len(rows) - _LISTED:,} more columns"] * (len(rows) > _LISTED)
        most = min(max(_FEW, _FEW_SHARE * self._n_rows), self._n_rows - 1)
        if any(len(own) > most for own in rows.values()):
            raise ValueError(
                f"Many cells are not numbers: {'; '.join(places)}. Correct them, name them with "
                "--missing, or leave their columns out."
            )
        cells = wording.count(sum(map(len, rows.values())), "odd cell")
        return [f"Took {cells} for missing: {'; '.join(places)}."] if rows else []
