"""What algorithms and back ends agree on: shards of rows, their totals, and the objective."""

from .data import Data
from .sampling import Sample
from .space import Space
from .totals import Totals

__all__ = ["Data", "Sample", "Space", "Totals"]
