"""A name for each group, from what sets it apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kentroid._utils import wording
from kentroid.table.categories import yes_among
from kentroid.table.prepare.preparation import Preparation

_NOTABLE, _EXTREME = 0.45, 2  # standard deviations from the mean of all rows
_STRIKING = 0.8  # for one column of a series to be named by itself
_MOST, _HARDLY_ANY = 0.5, 0.05  # of a group's rows, for a category to be in its name
_SAME = 0.05  # standard deviations in every group, within which two columns tell one story
_SHORT = 52  # characters, within which a name gets a second trait that it does not need
_MOST_TRAITS = 3  # a longer name is not read
_LEAST_SERIES = 5  # numbered columns, such as years or questions, that are named together
_UNIT = r"\s*[(\[].*|[_ ](?:mm|cm|km|m|mg|g|kg|lbs?|ml|usd|eur|gbp|pct)$"


class _Trait(NamedTuple):
    strength: float
    text: str
    about: str  # a name says nothing twice


def given_names(names: str | Sequence[str], k: int) -> list[str]:
    own = [str(each).strip() for each in (names.split(",") if isinstance(names, str) else names)]
    if len(own) != k:
        raise ValueError(
            f"--names has {wording.count(len(own), 'name')}, and there are {k} groups. "
            f"Give {k}, or add -k {len(own)}."
        )
    if not all(own) or len(set(own)) < k:
        raise ValueError("--names must all differ, and none may be empty.")
    return own


def name_groups(preparation: Preparation, contrasts: np.ndarray, means: np.ndarray) -> list[str]:
    """Both arrays are [group, prepared column]: in standard deviations, and in the file's units."""
    if len(contrasts) == 1:
        return ["all rows"]
    namer = _Namer(preparation, contrasts)
    traits = [namer.traits(own, shares) for own, shares in zip(contrasts, means, strict=True)]
    lengths = [1 + (len(", ".join(own[:2])) <= _SHORT) for own in traits]
    for _ in range(_MOST_TRAITS):
        names = [
            ", ".join(own[:n]) or "near the average" for own, n in zip(traits, lengths, strict=True)
        ]
        for alike in _sharing(names):
            if len({tuple(traits[at][:_MOST_TRAITS]) for at in alike}) == len(alike):
                for at in alike:
                    lengths[at] += 1
    for alike in _sharing(names):  # compared with each other, they still differ in something
        column = int(np.ptp(contrasts[alike], axis=0).argmax())
        order, label = np.argsort(contrasts[alike, column]), namer.label_of(column)
        if np.ptp(contrasts[alike, column]) > 0:
            words = ("lower", "higher") if len(alike) == 2 else ("lowest", "highest")
            for word, at in zip(words, order[[0, -1]], strict=True):
                names[alike[at]] += f", {word} {label}"
    for alike in _sharing(names):
        for number, at in enumerate(alike, 1):
            names[at] += f" ({number})"
    return names


def says_the_same(contrasts: np.ndarray, column: int, others: list[int]) -> bool:
    """Whether one of the others parts the groups in the same way, or in just the opposite one."""
    own, rest = contrasts[:, [column]], contrasts[:, others]
    gaps = np.minimum(abs(rest - own).max(axis=0), abs(rest + own).max(axis=0))
    return len(contrasts) > 2 and bool((gaps < _SAME).any())  # two groups part only in one way


def _sharing(names: list[str]) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        groups.setdefault(name, []).append(at)
    return [each for each in groups.values() if len(each) > 1]


def _level(contrast: float) -> str:
    if abs(contrast) <= _NOTABLE:
        return ""
    return "very " * bool(abs(contrast) > _EXTREME) + ("high" if contrast > 0 else "low")


class _Namer:
    def __init__(self, preparation: Preparation, contrasts: np.ndarray) -> None:
        self._all_contrasts = contrasts
        self._preparation, features = preparation, preparation.features
        full = [each.name for each in features]
        short = [re.sub(_UNIT, "", name).replace("_", " ").strip(" ?") or name for name in full]
        self._labels = [wording.short(each, 32) for each in short]
        if len(set(self._labels)) < len(full):  # their units or their ends tell them apart
            self._labels = full
        stems = ["" if each.categories else re.sub(r"\d+", "#", each.name) for each in features]
        long = [stem for stem, n in Counter(stems).items() if stem and n >= _LEAST_SERIES]
        self._series = {
            stem: preparation.starts[np.equal(stems, stem)] for stem in long if stem != "column_#"
        }
        self._is_alone = np.ones(len(preparation.owners), bool)
        for columns in self._series.values():
            self._is_alone[columns] = False

    def label_of(self, column: int) -> str:
        label, category = (
            self._labels[self._preparation.owners[column]],
            self._preparation.category_of(column),
        )
        return label if category is None else f"share of {label} {wording.short(category)}"

    def traits(self, contrasts: np.ndarray, means: np.ndarray) -> list[str]:
        """The strongest first."""
        found = [each for stem in self._series for each in self._runs(stem, contrasts)]
        is_striking = (abs(contrasts) > _STRIKING) & (not found)
        notable = np.flatnonzero((abs(contrasts) > _NOTABLE) & (self._is_alone | is_striking))
        used: list[int] = []
        for column in notable[np.argsort(-abs(contrasts[notable]), kind="stable")][:100].tolist():
            trait = self._trait(column, contrasts[column], means[column])
            if trait and not says_the_same(self._all_contrasts, column, used):
                found.append(trait)
                used.append(column)
        found.sort(key=lambda each: -round(each.strength, 6))
        said: dict[str, str] = {}
        for each in found:
            said.setdefault(each.about, each.text)
        return list(said.values())

    def _trait(self, column: int, contrast: float, mean: float) -> _Trait | None:
        feature, category = (
            self._preparation.feature_of(column),
            self._preparation.category_of(column),
        )
        label = self._labels[self._preparation.owners[column]]
        if feature.recoding.date_format:
            return _Trait(abs(contrast), f"{'late' if contrast > 0 else 'early'} {label}", label)
        if not feature.has_levels:
            return _Trait(abs(contrast), f"{_level(contrast)} {label}", label)
        yes = yes_among(feature.categories)
        if category is None or yes is not None:
            if category not in (None, feature.categories[yes or 0] if category else None):
                return None
            is_true = mean > _MOST if contrast > 0 else mean < 1 - _MOST
            text = label if contrast > 0 else f"not {label}"
            return _Trait(abs(contrast), text, label) if is_true else None
        value = wording.short(category)
        if contrast > 0 and mean > _MOST:
            # Such as "No internet service", which several columns may repeat.
            is_phrase = len(category.split()) > 2 or wording.folded(label) in wording.folded(
                category
            )
            return _Trait(
                contrast,
                value if is_phrase else f"{label} {value}",
                category if is_phrase else label,
            )
        is_absent = contrast < 0 and mean < _HARDLY_ANY and len(feature.categories) > 2
        return _Trait(-contrast / 2, f"{label} not {value}", label) if is_absent else None

    def _runs(self, stem: str, contrasts: np.ndarray) -> Iterator[_Trait]:
        """The stretches of a series in which the group is high, or low."""
        columns, own = self._series[stem], contrasts[self._series[stem]]
        is_all = len(columns) == len(contrasts)
        subject = "" if is_all else f" {re.sub(r'[\W_]+', ' ', stem).strip()}".rstrip()
        if (own * own.mean() > 0).all() and (level := _level(own.mean())):
            levels = self._all_contrasts[:, columns].mean(axis=1) * np.sign(own.mean())
            if np.count_nonzero(levels > _NOTABLE) > 1 and levels.max() < abs(own.mean()) + 1e-12:
                level = "highest" if own.mean() > 0 else "lowest"
            yield _Trait(abs(own.mean()), f"{level}{subject} throughout", stem)
            return
        signs = np.sign(own) * (abs(own) > _NOTABLE)
        for sign, run in groupby(range(len(own)), signs.__getitem__):
            if sign and len(at := list(run)) > 1:
                first, last = (self.label_of(columns[end]) for end in (at[0], at[-1]))
                strength = abs(own[at].mean()) * np.sqrt(len(at))
                yield _Trait(strength, f"{_level(own[at].mean())} {first} to {last}", first)
