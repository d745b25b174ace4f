"""What a back end provides."""

from collections.abc import Callable
from typing import Any, Protocol

from .data import Data
from .objectives.objective import Objective
from .space import Space

NO_COSINE = "Every row with weight is all zeros, so none has a cosine."


class Store(Protocol):
    """A user's rows, wherever they are. Answers have a value for each row, and lie beside them."""

    space: Space

    def data(self, objective: Objective) -> Data:
        """The rows as shards, for fitting."""

    def labels(self, data: Data) -> Any:
        """Each row's label from that data's last assignment."""

    def ask(self, question: Callable[[Any], Any], fill: Any) -> Any:
        """Join `question(shard)` of all shards. A row of zeros under cosine gets `fill`."""

    def close(self) -> None:
        """Free whatever a fit has left elsewhere."""
