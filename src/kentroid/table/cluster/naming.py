"""A name for each group, from what sets it apart."""

import re
from collections import Counter

import numpy as np

from kentroid.core.sampling import scattered_positions
from kentroid.table.prepare.preparation import Preparation

_NOTABLE, _EXTREME = 0.45, 2  # standard deviations from the mean of all rows
_SAMPLE_VALUES = 1 << 18  # enough for each column's mean and deviation
_MOST_TRAITS = 4  # a longer name is not read
_UNIT = r"\s*[(\[].*|[_ ](?:mm|cm|km|m|mg|g|kg|lbs?|ml|usd|eur|gbp|pct)$"


def contrasts(X: np.ndarray, centers: np.ndarray, is_typical: np.ndarray) -> np.ndarray:
    """How many standard deviations each centre lies from the mean, by prepared column."""
    positions = scattered_positions(len(X), _SAMPLE_VALUES // X.shape[1] + 200)
    positions = positions[is_typical[positions]] if is_typical[positions].any() else positions
    sample = X[positions].astype(np.float64)
    size = np.abs(sample).max() or 1
    mean, deviation = (sample / size).mean(axis=0), (sample / size).std(axis=0)
    return (centers / size - mean) / np.where(deviation > 0, deviation, np.inf)


def name_groups(preparation: Preparation, contrasts: np.ndarray) -> list[str]:
    """Two traits each, and more where two groups would share a name."""
    if len(contrasts) == 1:
        return ["all rows"]
    labels = _labels(preparation)
    traits = [_traits(preparation, labels, own) for own in contrasts]
    lengths = np.full(len(traits), 2)
    while True:
        names = [
            ", ".join(own[:n]) or "near the average" for own, n in zip(traits, lengths, strict=True)
        ]
        counts = Counter(names)
        is_shared = np.array([counts[name] > 1 for name in names])
        if not is_shared.any() or lengths.max() == _MOST_TRAITS:
            break
        lengths += is_shared
    seen = Counter[str]()
    for at in np.flatnonzero(is_shared):
        seen[names[at]] += 1
        names[at] += f" ({seen[names[at]]})"
    return names


def _labels(preparation: Preparation) -> list[str]:
    """Without their units, where that leaves them distinct."""
    full = [each.name for each in preparation.features]
    short = [re.sub(_UNIT, "", name).replace("_", " ").strip() or name for name in full]
    return short if len(set(short)) == len(full) else full


def _traits(preparation: Preparation, labels: list[str], own: np.ndarray) -> list[str]:
    traits = []
    for column in np.argsort(-np.abs(own), kind="stable")[: 4 * _MOST_TRAITS]:
        at, contrast = preparation.owners[column], own[column]
        categories = preparation.features[at].categories
        if categories and contrast > _NOTABLE:
            traits.append(f"{labels[at]} {categories[column - preparation.starts[at]]}")
        elif not categories and abs(contrast) > _NOTABLE:
            degree = "very " * bool(abs(contrast) > _EXTREME)
            traits.append(f"{degree}{'high' if contrast > 0 else 'low'} {labels[at]}")
    return traits
