"""What the columns say about each other."""

import numpy as np

SAMPLE_ROWS = 4000  # a correlation is then known to about 0.015

_CHANCE = 5  # an unrelated column passes the test with a chance below e^-5
_ALIKE = 0.95  # the correlation from which two columns are one measurement


def explained_shares(rows: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each feature, the adjusted R² of the others, or 0 where chance would give as much.

    `owners` has each column's feature.
    """
    n, (correlations, sizes) = len(rows), correlations_of(with_means(rows), np.ones(len(rows)))
    eigenvalues, vectors = np.linalg.eigh(correlations)
    rank, shares = np.count_nonzero(eigenvalues > 1e-8), np.zeros(owners[-1] + 1)
    precision = vectors / (np.maximum(eigenvalues, 0) + 1e-6) @ vectors.T
    for feature in range(len(shares)):
        own = np.flatnonzero((owners == feature) & (correlations.diagonal() > 0))
        n_others = rank - max(len(own) - 1, 1)
        if not len(own) or not 0 < n_others < n - 1:
            continue
        # The inverse of a block of the precision is what the other columns leave unexplained.
        variances = (sizes[own] / sizes[own].max()) ** 2
        left = np.linalg.inv(precision[np.ix_(own, own)]).diagonal() @ variances / variances.sum()
        n_free = max(min(variances.sum() ** 2 / (variances**2).sum(), len(own) - 1), 1)
        degrees = n_others * n_free  # of a chi-squared, whose tail Laurent and Massart bound
        limit = degrees + 2 * np.sqrt(degrees * _CHANCE) + 2 * _CHANCE
        if (1 - left) * (n - 1) * n_free > limit or left < 1e-4 < n - 1 - n_others - 5:
            shares[feature] = 1 - left * (n - 1) / (n - 1 - n_others)
    return shares


def near_copies(rows: np.ndarray) -> np.ndarray:
    """The largest set of columns that all follow one of them closely."""
    is_alike = abs(correlations_of(with_means(rows), np.ones(len(rows)))[0]) >= _ALIKE
    return np.flatnonzero(is_alike[is_alike.sum(axis=1).argmax()])


def with_means(rows: np.ndarray) -> np.ndarray:
    is_gap = np.isnan(rows)
    counts = np.maximum((~is_gap).sum(axis=0), 1)
    return np.where(is_gap, np.where(is_gap, 0, rows / counts).sum(axis=0), rows)


def correlations_of(rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With 0 for a constant column. Also the standard deviations, with 1 for such a one."""
    offsets = rows - rows[0]
    reach = abs(offsets).max(axis=0)
    offsets /= np.where(reach > 0, reach, 1)  # so that no square overflows
    covariance = np.atleast_2d(np.cov(offsets.T, aweights=weights, ddof=0))
    deviations = np.sqrt(covariance.diagonal())
    deviations = np.where(deviations > 0, deviations, 1)
    return covariance / deviations / deviations[:, None], deviations * np.where(reach > 0, reach, 1)
