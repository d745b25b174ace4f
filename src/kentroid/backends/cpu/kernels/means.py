"""Sums by label of values that may be missing."""

import numpy as np

from .compiler import kernel


@kernel
def add_present(
    values: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    masses: np.ndarray,
) -> None:
    """Add each value to `sums[label]` and its weight to `masses[label]`. Skip NaN and label -1."""
    for row in range(len(values)):
        label, weight = labels[row], weights[row]
        if label >= 0:
            for column in range(values.shape[1]):
                value = values[row, column]
                is_present = value == value
                sums[label, column] += weight * value if is_present else 0.0
                masses[label, column] += weight if is_present else 0.0
