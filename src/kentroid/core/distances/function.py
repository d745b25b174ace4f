"""A user's function of two rows. `data.custom` calls it."""

from .metric import Metric


class Function(Metric):
    name = "callable"
    can_be_shifted = takes_sparse = False
