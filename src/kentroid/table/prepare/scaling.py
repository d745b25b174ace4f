"""What one column's values say about how to scale them. Weights count as repeats."""

from functools import cached_property

import numpy as np

from kentroid._utils.types import ScaleName, names_in

SCALES = names_in(ScaleName)

_FENCE = 2  # widths of the bulk, beyond which a value is extreme: ten deviations of a Gaussian
_RARE = 0.02  # of the rows, too few to be a group
SMALL = 0.05  # a remote group of this size must not set the scale, or the others would merge
_LEAST_AMOUNTS = 12  # distinct values; with fewer a column is ratings or small counts


def logarithm(values: np.ndarray, knee: np.ndarray | float) -> np.ndarray:
    """Of all but the values below the knee, so that zero and new negative ones have a place."""
    return np.sign(values) * np.log1p(np.abs(values) / knee)


def exponential(logarithms: np.ndarray, knee: np.ndarray | float) -> np.ndarray:
    return np.sign(logarithms) * np.expm1(np.abs(logarithms)) * knee


class Distribution:
    def __init__(self, values: np.ndarray, weights: np.ndarray | None = None) -> None:
        """Missing values and those without weight are left out."""
        is_present = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
        self.values, self.weights = values[is_present], None
        if weights is None:
            self.values.sort()
        else:
            order = self.values.argsort()
            self.values, self.weights = self.values[order], weights[is_present][order]

    def quantiles(self, *shares: float) -> np.ndarray:
        """Halfway between two values where a share falls between them, as a median does."""
        if self.weights is None:
            ranks = np.array(shares) * len(self.values)
            lower, upper = np.ceil(ranks - 1e-9).astype(int) - 1, (ranks + 1e-9).astype(int)
        else:
            ends = self.weights.cumsum()
            ranks = np.array(shares) * ends[-1]
            lower, upper = (np.searchsorted(ends, ranks * (1 + each)) for each in (-1e-12, 1e-12))
        return self.values.take(lower, mode="clip") / 2 + self.values.take(upper, mode="clip") / 2

    def knee(self) -> float:
        """For amounts that are skewed throughout, where their logarithm sets in. Otherwise 0.

        Quantiles judge the skew, so a few outliers cannot fake it.
        """
        if self.values[0] < 0 or np.count_nonzero(np.diff(self.values)) < _LEAST_AMOUNTS:
            return 0
        marks = self.quantiles(0.1, 0.25, 0.5, 0.75, 0.9)
        if not marks[2] > 0:  # mostly zeros, as of what few buy: the amounts that are there decide
            at = np.searchsorted(self.values, 0, "right")
            weights = None if self.weights is None else self.weights[at:]
            return 10 * Distribution(self.values[at:], weights).knee()
        knee = float(marks[2]) / 100
        (outer, inner), (logged, _) = _skews(marks), _skews(logarithm(marks, knee))
        is_spread = marks[4] > 6 * marks[0]
        return (
            knee if is_spread and outer > 0.33 and inner > 0.08 and abs(logged) < outer + 0.1 else 0
        )

    def take_logarithm(self, knee: float) -> None:
        self.values = logarithm(self.values, knee)

    @cached_property
    def fences(self) -> tuple[float, float]:
        """Values beyond are extreme: a few, far from the bulk of all the others."""
        return self._fences_beyond(_RARE)

    def _fences_beyond(self, share: float) -> tuple[float, float]:
        n = len(self.values)
        few = max(int(n * share), min((n + 10) // 20, 5))
        low, high = float(self.values[few]), float(self.values[n - 1 - few])
        # Where the bulk is one value, the others are a kind of their own unless they are very few.
        is_kind = low == high and np.count_nonzero(self.values != low) > n // 200
        reach = np.inf if is_kind else _FENCE * (high - low)
        return low - reach, high + reach

    def ordinary(self, share: float = _RARE) -> slice:
        """The values within the fences of a bulk that leaves out this share on each side."""
        low, high = self._fences_beyond(share)
        return slice(np.searchsorted(self.values, low), np.searchsorted(self.values, high, "right"))

    def moments(self, part: slice = slice(None)) -> tuple[float, float]:
        """The mean and the standard deviation, at any magnitude."""
        values, weights = self.values[part], None if self.weights is None else self.weights[part]
        middle, size = values[len(values) // 2], float(values[-1] / 2 - values[0] / 2) or 1
        shrunk = values - middle
        shrunk /= size
        mean = np.average(shrunk, weights=weights)
        shrunk -= mean
        deviation = np.sqrt(np.average(np.square(shrunk, out=shrunk), weights=weights))
        return float(middle + mean * size), float(deviation * size)

    def offset_and_spread(self, scale: str) -> tuple[float, float]:
        if scale == "none":
            return 0, 1
        if scale == "minmax":
            offset, spread = self.values[0], self.values[-1] - self.values[0]
        elif scale == "robust":
            low, offset, high = self.quantiles(0.25, 0.5, 0.75)
            spread = high - low or self.moments()[1]
        else:
            offset, spread = self.moments(self.ordinary(SMALL) if scale == "auto" else slice(None))
            spread = spread or self.moments()[1]
        return float(offset), float(spread) or 1


def _skews(marks: np.ndarray) -> tuple[float, float]:
    """Of the deciles and of the quartiles about the median, from -1 to 1 (Kelly's and Bowley's)."""
    above, below = marks[:2:-1] - marks[2], marks[2] - marks[:2]
    outer, inner = (above - below) / np.maximum(above + below, 1e-300)
    return outer, inner
