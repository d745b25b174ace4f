"""What people write where no library has the call."""

from typing import Any

import numpy as np

from .inputs import Input

STEPS = 5


def faiss_search(given: Input, m: int = 1) -> Any:
    """In float32 and without a guarantee, on rows that were converted for free."""
    import faiss

    if hasattr(given.X, "toarray"):
        raise TypeError("faiss takes no sparse rows")
    index = faiss.IndexFlatL2(given.centers.shape[1])
    index.add(given.centers.astype(np.float32))
    X = np.ascontiguousarray(given.X, np.float32)
    return lambda: index.search(X, m)


def uniform(X: np.ndarray, k: int, random_state: Any) -> np.ndarray:
    return random_state.uniform(X.min(axis=0), X.max(axis=0), (k, X.shape[1]))


def farthest(X: np.ndarray, k: int, random_state: Any) -> np.ndarray:
    chosen, norms, nearest = [random_state.randint(len(X))], np.einsum("ij,ij->i", X, X), np.inf
    while len(chosen) < k:
        nearest = np.minimum(nearest, norms - 2 * (X @ X[chosen[-1]]) + norms[chosen[-1]])
        chosen.append(nearest.argmax())
    return X[chosen]


def hierarchical(X: np.ndarray, k: int, random_state: Any) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, ward

    sample = X[random_state.permutation(len(X))[:2000]]
    labels = fcluster(ward(sample), k, "maxclust")
    return np.array([sample[labels == label].mean(axis=0) for label in range(1, k + 1)])


def _kmeans(k: int, given: Input, **params: Any) -> Any:
    from sklearn.cluster import KMeans

    return KMeans(k, random_state=given.seed, **params)


def on_sphere(given: Input) -> Any:
    from sklearn.preprocessing import normalize

    return lambda: _kmeans(given.k, given).fit(normalize(given.X))


def on_earth(given: Input) -> Any:
    def fit() -> Any:
        latitude, longitude = np.radians(given.X).T
        across = np.cos(latitude)
        points = across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)
        return _kmeans(given.k, given).fit(np.column_stack(points))

    return fit


def manhattan(a: np.ndarray, b: np.ndarray) -> float:
    return np.abs(a - b).sum()


def lloyd_by_function(given: Input) -> Any:
    from scipy.spatial.distance import cdist

    def fit() -> np.ndarray:
        centers = given.centers.copy()
        for _ in range(STEPS):
            labels = cdist(given.X, centers, manhattan).argmin(axis=1)
            for label in np.unique(labels):
                centers[label] = given.X[labels == label].mean(axis=0)
        return cdist(given.X, centers, manhattan).argmin(axis=1)

    return fit


def one_step_at_a_time(given: Input) -> Any:
    def walk() -> None:
        centers = given.centers
        for _ in range(STEPS):
            centers = (
                _kmeans(given.k, given, init=centers, max_iter=1).fit(given.X).cluster_centers_
            )

    return walk


def far_rows(given: Input) -> Any:
    model = _kmeans(given.k, given, init=given.centers, max_iter=1).fit(given.centers)
    return lambda: model.transform(given.X).min(axis=1) > 3


def usual_loop(given: Input) -> Any:
    from sklearn.metrics import silhouette_score

    def score(k: int) -> float:
        labels = _kmeans(k, given).fit_predict(given.X)
        return silhouette_score(given.X, labels, sample_size=min(given.n_rows, 5000))

    return lambda: max(range(2, 16), key=score)
