"""Better optima than Lloyd's algorithm finds from a start."""

from .effort import EFFORTS
from .plan import search

__all__ = ["EFFORTS", "search"]
