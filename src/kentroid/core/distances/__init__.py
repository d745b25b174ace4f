"""Metrics, as ways into and out of a space where k-means is ordinary.

A new one is a subclass of `Metric` in a file of its own, and an entry in `METRICS`.
"""

from typing import Any

from kentroid._utils.parameters import require_choice

from .cosine import Cosine
from .function import Function
from .haversine import EARTH_RADIUS_KM, Haversine
from .metric import Metric

METRICS = {each.name: each for each in (Metric(), Cosine(), Haversine())}

__all__ = ["EARTH_RADIUS_KM", "METRICS", "Haversine", "Metric", "as_metric"]


def as_metric(metric: Any) -> Metric:
    if callable(metric):
        return Function(metric)
    require_choice("metric", metric, METRICS)
    return METRICS[metric]
