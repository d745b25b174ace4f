"""Objectives. A new one is a file here, and a line in `objective_for`."""

from kentroid.core.space import Space

from .objective import Means, MeansUnderAnyDistance, Nearest, Objective, Searches
from .spherical import UnitMeans
from .trimmed import Trimmed

__all__ = ["Objective", "Searches", "Trimmed", "objective_for"]


def objective_for(space: Space, trim: float = 0) -> Objective:
    update = Means()
    if space.metric.is_spherical:
        update = UnitMeans(space.scale)
    elif space.metric.function:
        update = MeansUnderAnyDistance()
    return Objective(Trimmed(trim) if trim else Nearest(), update)
