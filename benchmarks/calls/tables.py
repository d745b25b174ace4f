"""Reading, writing and reporting, beside pandas, scikit-learn and Matplotlib."""

import io
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from .inputs import Input

_FOLDER = tempfile.TemporaryDirectory()
_FORMATS = {"csv": "csv", "parquet": "parquet", "xlsx": "excel"}


def frame_of(given: Input) -> Any:
    import pandas as pd

    return pd.DataFrame(given.X.round(3) * np.geomspace(1, 100, 10), columns=list("abcdefghij"))


@cache
def file_of(given: Input, suffix: str) -> Path:
    path = Path(_FOLDER.name, f"{given.n_rows}.{suffix}")
    getattr(frame_of(given).round(3), f"to_{_FORMATS[suffix]}")(path, index=False)
    return path


def _out(suffix: str) -> Path:
    return Path(_FOLDER.name, f"out.{suffix}")


def _ours(suffix: str | None, given: Input) -> Any:
    from kentroid import cluster_table

    return partial(cluster_table, file_of(given, suffix) if suffix else frame_of(given), given.k)


def _script(suffix: str | None, given: Input) -> Any:
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import StandardScaler

    read = frame_of(given).copy
    if suffix:
        engine = "calamine" if suffix == "xlsx" else "pyarrow"  # the quickest that pandas has
        read = partial(
            getattr(pd, f"read_{_FORMATS[suffix]}"), file_of(given, suffix), engine=engine
        )

    def run() -> Any:
        frame = read()
        X = StandardScaler().fit_transform(frame)
        return frame.assign(cluster=KMeans(given.k, random_state=given.seed).fit_predict(X))

    return run


def _our_writing(suffix: str, given: Input) -> Any:
    return partial(_ours(suffix, given)().write, _out(suffix))


def _their_writing(suffix: str, given: Input) -> Any:
    frame = _script(suffix, given)().assign(distance=np.abs(given.X[:, 0]), outlier=False)
    return partial(getattr(frame, f"to_{_FORMATS[suffix]}"), _out(suffix), index=False)


def _our_page(method: str, suffix: str, given: Input) -> Any:
    return partial(getattr(_ours(None, given)(), method), _out(suffix))


def _their_pictures(given: Input) -> Any:
    """The report's five pictures, with the numbers for two curves given free."""
    from matplotlib.figure import Figure
    from sklearn.decomposition import PCA
    from sklearn.metrics import silhouette_samples

    frame = _script(None, given)()
    labels = frame.pop("cluster").to_numpy()

    def draw() -> None:
        figure = Figure((12, 13), layout="constrained")
        scatter, profiles, widths, *curves, _ = figure.subplots(3, 2).flat
        scatter.scatter(*PCA(2).fit_transform(frame).T, c=labels, s=4)
        profiles.imshow(frame.groupby(labels).mean())
        found = silhouette_samples(frame[:2000], labels[:2000])
        widths.fill_betweenx(range(len(found)), found[np.lexsort([found, labels[:2000]])])
        for axes in curves:
            axes.plot(range(20), "o-")
        figure.savefig(io.BytesIO(), format="png")

    return draw


def _our_round_trip(given: Input) -> Any:
    import kentroid

    model = kentroid.KMeans(given.k).fit(given.X)
    return lambda: (model.save(_out("model")), kentroid.load(_out("model")))


def _their_round_trip(given: Input) -> Any:
    import joblib
    from sklearn.cluster import KMeans

    model = KMeans(given.k).fit(given.X)
    return lambda: (joblib.dump(model, _out("model")), joblib.load(_out("model")))


def _sizes(suffix: str | None) -> tuple[int, ...]:
    return (300, 3000, 30_000) if suffix == "xlsx" else (300, 50_000, 500_000)


CALLS = {
    **{
        f"cluster_table {each or 'frame'}": (
            partial(_ours, each),
            partial(_script, each),
            _sizes(each),
        )
        for each in (None, *_FORMATS)
    },
    **{
        f"write {each}": (partial(_our_writing, each), partial(_their_writing, each), _sizes(each))
        for each in _FORMATS
    },
    "report": (partial(_our_page, "report", "html"), _their_pictures, _sizes(None)),
    "plot": (partial(_our_page, "plot", "png"), _their_pictures, _sizes(None)),
    "save and load": (_our_round_trip, _their_round_trip, _sizes(None)),
}
