"""The rules that read the sweep. Each scores every k from 1 on, with NaN where it cannot."""

import numpy as np

from kentroid.backends.cpu.points import distances_between, only_shard
from kentroid.core.space import Space

from . import scores
from .sweep import Fit, Summary
from .valleys import separation

CONVINCING = 1.5  # standard errors: a valley below this counts against its cluster
# The benefit of the doubt for each cluster, where there are so many and they are this compact.
_DOUBT, _MANY, _FAIR_SILHOUETTE = 0.3, 4, 0.35
_SILHOUETTE_ROWS = 5000  # the work is quadratic in them
_FEW_POINTS = 10  # so few distinct points are groups, and no steps of a scale


def read_sweep(
    summary: Summary, fits: tuple[Fit, ...], rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
    """The scores by name, and for each k its clusters' separation."""
    space, n, mass = summary.data.space, summary.n_effective, summary.weights.sum()
    d = summary.data.n_columns - space.metric.is_spherical or 1
    ks, costs = np.arange(1, len(fits) + 1), np.array([fit.run.cost for fit in fits])
    mean_distances, davies_bouldin, separations = _read_distances(summary, fits, rng)
    likelihood = np.array([_log_likelihood(fit, space, n, d) for fit in fits])
    parameters = ks * (d + 1)
    table = {
        "cost": space.unscale_cost(costs),
        "mean_distance": mean_distances / mass,
        "groups": np.array([np.clip(each - CONVINCING, -1, 1).sum() for each in separations]),
        "elbow": _elbow(costs),
        "davies-bouldin": davies_bouldin,
        "silhouette": _silhouette(summary, fits, rng),
        "calinski-harabasz": np.array(
            [np.nan, *(_calinski_harabasz(fit, fits[0], n) for fit in fits[1:])]
        ),
        "aic": likelihood - parameters,
        "bic": likelihood - parameters * np.log(n) / 2,
        "jump": _jump(costs, d),
    }
    return table, separations


def combined(table: dict[str, np.ndarray]) -> np.ndarray:
    """The net number of separate groups, at those k where BIC reaches a new height."""
    groups = np.where(table["bic"] >= np.fmax.accumulate(table["bic"]), table["groups"], np.nan)
    if (groups > 0).any():
        return groups
    # Cuts through one cloud count about -1 each. Many that all but convince are weak groups.
    ks = np.arange(1, len(groups) + 1)
    return groups + _DOUBT * ks * ((ks >= _MANY) & (table["silhouette"] >= _FAIR_SILHOUETTE))


def _elbow(costs: np.ndarray) -> np.ndarray:
    """How many times more the k-th centre saved than the next two do, as shares of the cost.

    It looks at neighbours only, so it does not move with the range swept.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        drops = np.r_[np.nan, -np.diff(np.log(costs)), np.nan, np.nan]
        following = np.where(np.isnan(drops[2:]), drops[1:-1], (drops[1:-1] + drops[2:]) / 2)
        return np.where(drops[:-2] == np.inf, np.inf, drops[:-2] / following)


def _jump(costs: np.ndarray, d: int) -> np.ndarray:
    """Steps in cost ** (-d / 2) (Sugar and James 2003), as shares of its last value."""
    if costs[-1] == 0:
        return np.diff(costs == 0, prepend=False).astype(np.float64)
    return np.diff((costs[-1] / costs) ** (d / 2), prepend=0)


def _log_likelihood(fit: Fit, space: Space, n: float, d: int) -> float:
    """Of a mixture of equal round Gaussians (Pelleg and Moore 2000), in the metric's own units."""
    weights, k = fit.run.totals.weights, len(fit.run.centers)
    if n <= k:
        return np.nan
    if fit.run.cost == 0:
        return np.inf
    shares = weights[weights > 0] / weights.sum()
    variance = fit.run.cost / weights.sum() * n / (d * (n - k))
    log_variance = np.log(variance * space.metric.cost_of_a_square) - 2 * np.log(space.scale)
    mixing = n * (shares * np.log(shares)).sum()
    return float(mixing - n * d / 2 * (np.log(2 * np.pi) + log_variance) - d * (n - k) / 2)


def _calinski_harabasz(fit: Fit, whole: Fit, n: float) -> float:
    return scores.calinski_harabasz(
        whole.run.cost - fit.run.cost, fit.run.cost, n, len(fit.run.centers)
    )


def _silhouette(summary: Summary, fits: tuple[Fit, ...], rng: np.random.Generator) -> np.ndarray:
    shard, chosen = only_shard(summary.data), np.arange(len(summary.weights))
    if len(chosen) > _SILHOUETTE_ROWS:
        chosen = np.sort(rng.choice(chosen, _SILHOUETTE_ROWS // 2, replace=False))
        shard = shard.part(chosen)
    scale, weights = summary.data.space.scale, summary.weights[chosen]
    values = scores.silhouettes(
        lambda queries: scores.shown_distances(shard, summary.point(chosen[queries]), scale),
        np.array([fit.labels[chosen] for fit in fits]),
        weights,
        weights / np.maximum(summary.counts[chosen], 1),
        summary.data.n_columns,
        summary.data.threads,
    )
    return np.r_[np.nan, np.average(values[1:], axis=1, weights=weights)]


def _read_distances(
    summary: Summary, fits: tuple[Fit, ...], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    data, weights = summary.data, summary.weights
    is_exact = fits[-1].run.cost == 0 and len(fits) <= _FEW_POINTS
    smoothed = None if is_exact else _smoothed(summary, rng)

    def shown(distances: np.ndarray) -> np.ndarray:
        return data.space.metric.show_distances(distances / data.space.scale)

    sums, davies_bouldin, separations = [], [], []
    for fit in fits:
        centers, k = fit.run.centers, len(fit.run.centers)
        distances, gaps = (
            distances_between(data, each, centers) for each in (summary.points, centers)
        )
        own = np.bincount(
            fit.labels, weights * shown(distances[np.arange(len(weights)), fit.labels]), k
        )
        radii = own / np.maximum(fit.run.totals.weights, 1e-300)
        sums.append(own.sum())
        davies_bouldin.append(
            scores.davies_bouldin(radii, shown(gaps).__getitem__) if k > 1 else np.nan
        )
        if smoothed is None:
            separations.append(separation(distances, gaps, fit.labels, weights, summary.counts))
        else:
            distances, ones = distances_between(data, smoothed, centers), np.ones(len(smoothed))
            labels = distances.argmin(axis=1).astype(np.int32)
            separations.append(separation(distances, gaps, labels, ones, ones))
    return np.array(sums), np.array(davies_bouldin), separations


def _smoothed(summary: Summary, rng: np.random.Generator) -> np.ndarray | None:
    """Where columns come in steps, as ratings and counts do, rows spread evenly over their step.

    The gaps between steps are no valleys. A column of two values is a real divide, and stays.
    """
    if not summary.data.has_dense_samples or summary.data.space.metric.is_spherical:
        return None
    gaps = np.diff(np.sort(summary.points, axis=0), axis=0)
    n_values = np.count_nonzero(gaps, axis=0) + 1
    has_steps = (n_values > 2) & (n_values <= summary.counts.sum() / 4)
    if not has_steps.any():
        return None
    steps = np.where(has_steps, gaps.min(axis=0, where=gaps > 0, initial=np.inf), 0)
    points = summary.as_repeats(summary.n_effective, rng)
    return points + (rng.random(points.shape) - 0.5) * steps
