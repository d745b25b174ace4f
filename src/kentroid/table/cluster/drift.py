"""How new rows differ from those that a model was fitted on."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid.core.sampling import scattered_positions
from kentroid.table.prepare.preparation import Preparation
from kentroid.table.prepare.rows import Prepared

_SAMPLE_VALUES = 1 << 18  # enough for each column's mean and deviation
_ERRORS = 3  # standard errors, below which a difference may be chance
_LEAST_POINTS = 0.05  # of a group's share: a smaller change alters nobody's plans
_LEAST_SHIFT = 0.2  # standard deviations, which Cohen calls small


@dataclass(frozen=True)
class Baseline:
    """A table's rows in brief. The arrays but `sizes` are by prepared column."""

    sizes: np.ndarray
    means: np.ndarray  # in the file's units
    middles: np.ndarray  # the means of the prepared rows, without those that have extreme values
    deviations: np.ndarray

    @classmethod
    def of(cls, prepared: Prepared, sizes: np.ndarray, means: np.ndarray) -> Baseline:
        X, is_ordinary = prepared.X, ~prepared.is_extreme[prepared.is_placed]
        positions = scattered_positions(len(X), _SAMPLE_VALUES // X.shape[1] + 200)
        positions = positions[is_ordinary[positions]] if is_ordinary[positions].any() else positions
        sample = X[positions].astype(np.float64) if len(X) else np.zeros((1, X.shape[1]))
        size = np.abs(sample).max() or 1
        sample /= size
        return cls(sizes, means, sample.mean(axis=0) * size, sample.std(axis=0) * size)

    def contrasts(self, points: np.ndarray) -> np.ndarray:
        """How many standard deviations prepared points lie from the middle."""
        return (points - self.middles) / np.where(self.deviations > 0, self.deviations, np.inf)

    def contrasts_of(self, centers: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The same, but 0 where a logarithm or a filled gap says otherwise than the plain means."""
        contrasts = self.contrasts(centers)
        return np.where(np.sign(contrasts) == np.sign(means - self.means), contrasts, 0)


@dataclass(frozen=True)
class Drift:
    preparation: Preparation
    fitted: Baseline
    now: Baseline

    @property
    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the groups, at the fit and now."""
        then, now = (each.sizes / max(each.sizes.sum(), 1) for each in (self.fitted, self.now))
        return then, now

    @cached_property
    def shifts(self) -> dict[int, float]:
        """For each feature, its prepared column that has moved most, and by how many deviations."""
        shifts = np.where(np.isnan(self.now.means), 0, self.fitted.contrasts(self.now.middles))
        parts = np.split(abs(shifts), self.preparation.starts[1:])
        worst = self.preparation.starts + [part.argmax() for part in parts]
        return {int(column): float(shifts[column]) for column in worst}

    def sentences(self) -> list[str]:
        (then, now), counts = self.shares, [each.sizes.sum() for each in (self.fitted, self.now)]
        noise = _ERRORS * np.sqrt(sum(1 / max(count, 1) for count in counts))
        limits = np.maximum(noise * np.sqrt(then * (1 - then)), _LEAST_POINTS)
        moved = [
            f"group {label} from {then[label]:.0%} to {now[label]:.0%}"
            for label in np.argsort(-abs(now - then), kind="stable")
            if abs(now[label] - then[label]) >= limits[label]
        ]
        columns = [
            self._change(column)
            for column in sorted(self.shifts, key=lambda column: -abs(self.shifts[column]))
            if abs(self.shifts[column]) >= max(noise, _LEAST_SHIFT)
        ]
        if not (moved or columns):
            return ["No drift since the fit, in the groups' shares or in any column."]
        found = {"the groups' shares": moved, "the columns' means": columns}
        return [f"Drift in {what}: {wording.listing(own)}." for what, own in found.items() if own]

    def to_dict(self) -> dict[str, Any]:
        then, now = (
            self.preparation.by_feature(each.means[None])[0] for each in (self.fitted, self.now)
        )
        columns = zip(self.preparation.features, then, now, self.shifts.values(), strict=True)
        return {
            "shares": dict(
                zip(("fitted", "now"), (each.tolist() for each in self.shares), strict=True)
            ),
            "columns": {
                f.name: {"fitted": a, "now": b, "shift": shift} for f, a, b, shift in columns
            },
            "summary": self.sentences(),
        }

    def _change(self, column: int) -> str:
        name, spell = self.preparation.title_of(column), partial(self.preparation.spelled, column)
        return (
            f"{wording.quoted(name)} from {spell(self.fitted.means[column])} to "
            f"{spell(self.now.means[column])}"
        )
