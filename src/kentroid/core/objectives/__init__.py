"""Objectives. A new one is a file here, and a line in `objective_for`."""

import numpy as np

from kentroid.core.space import Space

from .fixed import Fixed
from .objective import Means, MeansUnderAnyDistance, Nearest, Objective, Searches
from .spherical import UnitMeans
from .trimmed import Trimmed

__all__ = ["Objective", "Searches", "Trimmed", "objective_for"]


def objective_for(space: Space, trim: float = 0, fixed: np.ndarray | None = None) -> Objective:
    """`fixed` are centres as the user gave them."""
    update = Means()
    if space.metric.is_spherical:
        update = UnitMeans(space.scale)
    elif space.metric.function:
        update = MeansUnderAnyDistance()
    if fixed is not None:
        update = Fixed(space.enter(fixed), update)
    return Objective(Trimmed(trim) if trim else Nearest(), update)
