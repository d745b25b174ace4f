"""The block that every kernel of differences is built on."""

from typing import Any

import numpy as np

from .compiler import helper
from .loops import walk
from .simd import fma, load


@helper
def four_squares(
    tile: np.ndarray, zeros: Any, p: np.ndarray, q: np.ndarray, r: np.ndarray, s: np.ndarray
) -> Any:
    """Squared distances from four points to those in `tile[column, lane]`, which share each load.

    `zeros` is a vector of the tile's width and dtype.
    """
    a = b = c = d = zeros
    for column in walk(0, len(tile), 1):
        values = load(tile, (column, 0), zeros)
        gap = values - p[column]
        a = fma(gap, gap, a)
        gap = values - q[column]
        b = fma(gap, gap, b)
        gap = values - r[column]
        c = fma(gap, gap, c)
        gap = values - s[column]
        d = fma(gap, gap, d)
    return a, b, c, d


@helper
def four_in_a_row(tile: np.ndarray, zeros: Any, points: np.ndarray, first: int) -> Any:
    """The same for the points from `first` on."""
    p, q, r, s = points[first], points[first + 1], points[first + 2], points[first + 3]
    return four_squares(tile, zeros, p, q, r, s)
