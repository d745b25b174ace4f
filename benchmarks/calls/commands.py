"""Whole processes, beside the scripts that do the same."""

import subprocess
import sys
from functools import partial
from typing import Any

from .inputs import Input
from .tables import file_of

_READ = """
import sys, joblib, pandas as pd
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
frame = pd.read_csv(sys.argv[1], engine="pyarrow")
model = make_pipeline(StandardScaler(), KMeans(12, random_state=0))
"""
_WRITE = "\nframe.assign(cluster=labels).to_csv(sys.argv[2], index=False)"
_SCRIPTS = {
    "fit": "labels = model.fit_predict(frame)" + _WRITE,
    "predict": "labels = joblib.load(sys.argv[3]).predict(frame)" + _WRITE,
    "choose-k": """
from sklearn.metrics import silhouette_score
X = StandardScaler().fit_transform(frame)
print([silhouette_score(X, KMeans(k).fit_predict(X), sample_size=5000) for k in range(2, 21)])
""",
    "steps": """
X, centers = StandardScaler().fit_transform(frame), "k-means++"
for _ in range(300):
    last, centers = centers, KMeans(12, init=centers, max_iter=1).fit(X).cluster_centers_
    if not isinstance(last, str) and abs(last - centers).max() < 1e-12:
        break
""",
    "places": "labels = KMeans(12, random_state=0).fit_predict(frame[['a', 'b']])" + _WRITE,
}
_SIZES = {"fit": (300, 50_000, 500_000), "predict": (300, 50_000, 500_000)}
_FIRST_FIT = "import numpy; KMeans(3).fit(numpy.random.rand({}, 4))"


def _python(*args: Any) -> Any:
    command = [sys.executable, *map(str, args)]
    return partial(subprocess.run, command, check=True, capture_output=True)


def _command(name: str, given: Input) -> Any:
    source = file_of(given, "csv")
    out, model = source.with_name("out.csv"), source.with_name("saved")
    if name == "predict":
        _python("-m", "kentroid", "fit", source, "-k", 12, "--model", model)()
    args = {
        "fit": [source, "-k", 12, "-o", out],
        "predict": [model, source, "-o", out],
        "choose-k": [source],
        "steps": [source, "-k", 12],
        "places": [source, "-k", 12, "--columns", "a,b", "-o", out],
    }
    call = _python("-m", "kentroid", name, *args[name])
    call()  # compiles, where it has to
    return call


def _script(name: str, given: Input) -> Any:
    source = file_of(given, "csv")
    args = source, source.with_name("out.csv"), source.with_name("saved")
    if name == "predict":
        _python("-c", _READ + "joblib.dump(model.fit(frame), sys.argv[3])", *args)()
    return _python("-c", _READ + _SCRIPTS[name], *args)


def _start_up(code: str, given: Input) -> Any:
    call = _python("-c", code.format(given.n_rows))
    call()
    return call


CALLS = {
    **{
        f"kentroid {name}": (
            partial(_command, name),
            partial(_script, name),
            _SIZES.get(name, (300, 5000)),
        )
        for name in _SCRIPTS
    },
    "import": (partial(_start_up, "import kentroid"), partial(_start_up, "import sklearn"), (1,)),
    "import KMeans and fit": (
        partial(_start_up, "from kentroid import KMeans;" + _FIRST_FIT),
        partial(_start_up, "from sklearn.cluster import KMeans;" + _FIRST_FIT),
        (300,),
    ),
}
