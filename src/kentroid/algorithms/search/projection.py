"""A few thousand weighted points on about their leading principal axes."""

import numpy as np

from kentroid.backends.cpu.pool import as_tiles, measure


def project(
    points: np.ndarray, weights: np.ndarray, centers: np.ndarray, n_axes: int, threads: int
) -> list[np.ndarray]:
    """Both on those axes, where the best centres nearly lie.

    Only dot products among them are needed, so the work after those is the same for any number of
    columns. BLAS is avoided: its rounding can depend on the number of threads.
    """
    both, n = np.concatenate([points, centers]), len(points)
    shares = (weights / weights.sum()).astype(np.float32)
    dots = measure(as_tiles(points), both, threads)[:, :n]
    # About the mean, x.y is (mean |x - .|^2 + mean |y - .|^2 - mean of those - |x - y|^2) / 2.
    means = np.einsum("ij,j->i", dots, shares)
    dots -= means[:, None]
    dots -= means[:n] - (means[:n] * shares).sum()
    dots *= -0.5
    axes, left = np.zeros((n_axes, len(both)), np.float32), dots.diagonal().astype(np.float64)
    noise = 1e-6 * left
    for count, axis in enumerate(axes):
        # One step of power iteration, from the point of which most is left unexplained.
        known, first = axes[:count], (np.where(left > noise, left, 0) * shares).argmax()
        pulls = (dots[first] - np.einsum("a,aj->j", known[:, first], known[:, :n])) * shares
        pulls /= np.abs(pulls).max() or 1
        along = np.einsum("ij,j->i", dots, pulls)
        along -= np.einsum("a,ai->i", np.einsum("aj,j->a", known[:, :n], pulls), known)
        square = float((along[:n] * pulls).sum())
        if not (left[first] > noise[first] and square > 0):
            break
        axis[:] = along / square**0.5
        left -= axis[:n] ** 2
    return np.split(np.ascontiguousarray(axes.T), [n])
