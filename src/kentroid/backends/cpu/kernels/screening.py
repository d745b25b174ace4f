"""What a distance from float32 differences says about the true one, for a vector of rows."""

from typing import Any

import numpy as np

from .compiler import helper
from .simd import LANES, bits, first_bit, fma, lane, load, lowest, maximum, minimum, select, sqrt

TILE = 2 * LANES  # rows that lie across the lanes
ALL_LANES = 2**TILE - 1
MAX_COLUMNS = 128  # a tile of that many fits on the stack and in the first-level cache

# A float32 distance is within RELATIVE * distance + BY_NORM * |row| + UNDERFLOW of the true one.
# Rounding the coordinates moves it by 2**-24 (|row| + |centre|), where |centre| <= |row| +
# distance; the arithmetic adds a relative 2**-24 (columns / 2 + 3). Both have room to spare.
_RELATIVE = (MAX_COLUMNS + 32) * 2.0**-24
BY_NORM = np.float32(2.0**-21)
UNDERFLOW = np.float32(1e-18)
UP = np.float32(1 + _RELATIVE)
DOWN = np.float32(1 - _RELATIVE)
_LANE = np.arange(TILE, dtype=np.uint32)

type TwoLowest = tuple[int, float, float]  # the position of the lowest value, it, and the next


@helper
def slack_of(squared_norms: Any) -> Any:
    """The part of the error that does not grow with the distance."""
    return fma(sqrt(squared_norms), BY_NORM, UNDERFLOW)


@helper
def at_most(squares: Any, slack: Any) -> Any:
    return fma(sqrt(squares), UP, slack)


@helper
def at_least(squares: Any, slack: Any) -> Any:
    return sqrt(squares) * DOWN - slack


@helper
def rank(squares: Any, center: Any, best: Any, second: Any, winner: Any) -> tuple[Any, Any, Any]:
    """The two lowest squares and the nearest centre, with one more centre taken in."""
    return (
        minimum(squares, best),
        minimum(maximum(best, squares), second),
        select(squares < best, center, winner),
    )


@helper
def two_lowest(best: Any, second: Any, firsts: Any) -> TwoLowest:
    """Across the lanes that `rank` has filled, each time given the position of lane 0."""
    least = lowest(best)
    which = first_bit(bits(best == least))
    others = select(load(_LANE, 0, best) == which, second, best)
    return np.intp(lane(firsts, which)) + which, least, lowest(others)
