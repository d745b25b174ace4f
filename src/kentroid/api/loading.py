"""`load`."""

from typing import Any

from kentroid._utils.files import PathLike
from kentroid.model.file import read_model, refusing_damage
lazy from kentroid.estimators.bisecting import BisectingKMeans
lazy from kentroid.estimators.kmeans import KMeans
lazy from kentroid.estimators.medoids import KMedoids
lazy from kentroid.estimators.minibatch import MiniBatchKMeans
lazy from kentroid.estimators.storage import from_saved

lazy from .table_model import TableModel


def load(path: PathLike) -> Any:
    """Read a model that `save` or `kentroid fit --model` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    The estimator that was saved, or a `TableModel` for the model of a table.

    Examples
    --------
    >>> import tempfile
    >>> from kentroid import KMeans, load
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     KMeans.from_centers([[0], [9]]).save(f"{folder}/model.kentroid")
    ...     load(f"{folder}/model.kentroid").predict([[7]]).tolist()
    [1]
    """
    saved = read_model(path)
    with refusing_damage(path):
        if saved.table:
            return TableModel.of(saved)
        kinds = {
            each.__name__: each for each in (KMeans, MiniBatchKMeans, BisectingKMeans, KMedoids)
        }
        return from_saved(saved, kinds[saved.estimator])
