"""Turning evenly spread draws into a weighted subset."""

import numpy as np

from .compiler import kernel
from .loops import walk


@kernel
def count_hits(running: np.ndarray, targets: np.ndarray, hits: np.ndarray) -> None:
    """Count the rising targets in each row's stretch, which ends at `running[row]`.

    No target lies at or past the last end.
    """
    row = 0
    for at in walk(0, len(targets), 1):
        while running[row] <= targets[at]:
            row += 1
        hits[row] += 1
