"""Loops over a user's distance function."""

from collections.abc import Callable

import numba
import numpy as np


def fill_distances(
    function: Callable[..., float],
    rows: np.ndarray,
    centers: np.ndarray,
    choices: np.ndarray,
    out: np.ndarray,
) -> None:
    """From each row to each centre, or to its own where `choices` has one a row."""
    for at in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[at, column] = function(rows[at], centers[choices[at] if len(choices) else column])


# Compiled anew for each function, which Numba cannot cache between processes.
fill_distances_compiled = numba.njit(nogil=True)(fill_distances)
