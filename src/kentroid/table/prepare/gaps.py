"""Fills a row's gaps from its other columns.

The rows are modelled as a few Gaussians that share one covariance. Within each, a gap's conditional
mean is a linear regression on the row's other cells. One regression for all rows would put its
fills between real groups, where they would pass for groups of their own.
"""

from dataclasses import dataclass

import numpy as np

from kentroid._utils.parameters import as_generator
from kentroid.fitting.kmeans import fit_kmeans
from kentroid.fitting.settings import Settings

from .relations import correlations_of, with_means

MAX_COLUMNS = 300  # the model keeps a number for each pair

_MOST_PARTS, _ROWS_PER_PART = 10, 40  # Gaussians; each needs rows enough for its means
_ROUNDS = 3  # of filling the sample and estimating again, after which little changes
_RIDGE = 0.01  # of each variance, so that near copies of a column do not amplify noise
_ENOUGH_COMPLETE = 0.3  # of the rows, for the Gaussians to be placed by those alone
_BLOCK_VALUES = 1 << 20  # 8 MB for each of the temporary arrays


@dataclass(frozen=True)
class GapFiller:
    means: np.ndarray  # [part, column]
    shares: np.ndarray  # by part
    precision: np.ndarray  # the inverse of the covariance, of the columns divided by `sizes`
    sizes: np.ndarray
    lows: np.ndarray  # no fill lies outside what was seen
    highs: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray) -> GapFiller:
        """From a sample with NaN in its gaps."""
        filled, is_complete = with_means(rows), ~np.isnan(rows).any(axis=1)
        filler = cls._of_parts(filled, weights, np.zeros(len(rows), np.intp))
        filler.fill(filled := rows.copy())
        seen = is_complete if is_complete.mean() >= _ENOUGH_COMPLETE else np.ones(len(rows), bool)
        k = min(_MOST_PARTS, int(seen.sum()) // _ROWS_PER_PART + 1)
        settings = Settings(k, effort="fast", max_iter=20)
        labels = fit_kmeans(filled[seen], weights[seen], settings, as_generator(0), 1).labels
        filler = cls._of_parts(filled[seen], weights[seen], labels)
        for _ in range(0 if is_complete.all() else _ROUNDS):
            filled, labels = filler._completed(rows)
            filler = cls._of_parts(filled, weights, labels)
        return filler

    @classmethod
    def _of_parts(cls, rows: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> GapFiller:
        (n, d), sizes = rows.shape, correlations_of(rows, weights)[1]
        labels = np.unique(labels, return_inverse=True)[1]
        members = (labels == np.arange(labels.max() + 1)[:, None]) * (weights / weights.sum())
        shares = members.sum(axis=1)
        means = members / shares[:, None] @ rows
        within = np.atleast_2d(np.cov(((rows - means[labels]) / sizes).T, aweights=weights, ddof=0))
        ridge = _RIDGE + within.diagonal() * d / n  # few rows support only small slopes
        precision = np.linalg.inv(within + np.diag(ridge))
        return cls(means, shares, precision, sizes, rows.min(axis=0), rows.max(axis=0))

    def fill(self, X: np.ndarray) -> None:
        """In place."""
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        X[incomplete] = self._completed(X[incomplete])[0]

    def _completed(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows without gaps, and each one's likeliest part."""
        X, labels, counts = X.copy(), np.empty(len(X), np.intp), np.isnan(X).sum(axis=1)
        for count in np.unique(counts).tolist():
            alike = np.flatnonzero(counts == count)
            step = _BLOCK_VALUES // max(self.means.size, count * count) + 1
            for rows in np.split(alike, range(step, len(alike), step)):
                X[rows], labels[rows] = self._solved(X[rows], count)
        return X, labels

    def _solved(self, X: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For rows with `count` gaps each.

        With P the precision and r the offsets from a part's mean, the gaps m have the offsets that
        solve P_mm r_m = -P_mo r_o. Then r'Pr is the squared Mahalanobis distance of the cells o.
        """
        is_gap, at = np.isnan(X), np.arange(len(X))
        gaps = np.nonzero(is_gap)[1].reshape(len(X), count)
        offsets = np.where(is_gap[:, None], 0, (X[:, None] - self.means) / self.sizes)
        offsets = np.clip(offsets, -1e6, 1e6)  # so that an extreme value overflows nothing
        pulls = (offsets.reshape(-1, X.shape[1]) @ self.precision).reshape(offsets.shape)
        on_gaps = pulls[at[:, None], :, gaps]  # [row, gap, part]
        found = -np.linalg.solve(self.precision[gaps[:, :, None], gaps[:, None, :]], on_gaps)
        squares = (offsets * pulls).sum(axis=2) + (found * on_gaps).sum(axis=1)
        scores = np.log(self.shares) - squares / 2
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        fills = self.means.T[gaps] + found * self.sizes[gaps][..., None]
        fills = (fills * odds[:, None]).sum(axis=2) / odds.sum(axis=1)[:, None]
        X[at[:, None], gaps] = np.clip(fills, self.lows[gaps], self.highs[gaps])
        return X, scores.argmax(axis=1)
