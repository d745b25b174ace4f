"""Words that stand for places on a scale: agree, often, high, "18-24", "5 (best)"."""

import re
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid.table import categories
from kentroid.table.categories import category_names
from kentroid.table.table import Column, Table

from .recoding import Recoding

MAX_LEVELS = 12  # a scale from 0 to 10, and one more spelling
_TICKS = categories.YES | {"x", "✓", "✔", "checked"}
_LEAST_UNTICKED = 0.05  # of the rows; fewer empty cells are gaps in a constant


def _both_ways(good: str, bad: str, *middle: str) -> list[str]:
    def degrees(word: str) -> list[str]:
        strong = "strongly", "very", "extremely", "completely", "totally", "highly"
        weak = "somewhat", "slightly", "mostly", "rather", "fairly", "tend to"
        strongest, weakest = ("|".join(f"{d} {word}" for d in each) for each in (strong, weak))
        return [strongest, word, weakest]

    neither = f"neutral|neither|undecided|unsure|not sure|neither {good} nor {bad}"
    return [*degrees(bad), "|".join([neither, *middle]), *reversed(degrees(good))]


# Each from low to high. Words between bars share a place.
_SCALES = [
    _both_ways("agree", "disagree", "neither disagree nor agree"),
    _both_ways("satisfied", "dissatisfied"),
    _both_ways("satisfied", "unsatisfied"),
    _both_ways("likely", "unlikely"),
    _both_ways("important", "unimportant"),
    _both_ways("happy", "unhappy"),
    _both_ways("positive", "negative"),
    _both_ways("easy", "difficult"),
    ["none|no", *_both_ways("high", "low", "medium|moderate|average|normal|mid|middle|med")],
    _both_ways("large", "small", "medium"),
    _both_ways("good", "bad", "ok|okay|average|fair"),
    ["terrible|very poor", "poor", "fair|average|ok", "good", "very good|great", "excellent"],
    ["never|no", "almost never|very rarely", "rarely|seldom", "occasionally", "sometimes",
     "often|frequently|usually", "very often|almost always|most of the time", "always"],
    ["not at all|none", "slightly|a little|mild", "somewhat|moderately|moderate", "quite a bit",
     "very|very much|a lot|severe", "extremely|very severe|extreme"],
    ["xxs", "xs", "s", "m", "l", "xl", "xxl"],
    ["bronze", "silver", "gold", "platinum", "diamond"],
    ["beginner|novice", "intermediate", "advanced", "expert"],
]  # fmt: skip
_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_TIMES = {"once": 1, "twice": 2, "few": 3, "several": 3} | {w: n for n, w in enumerate(_COUNTS)}
_DAYS = {"day": 1, "dai": 1, "week": 7, "month": 30, "quarter": 91, "year": 365, "annual": 365}
_NUMBER = r"(?<![\d.])[-+]?\d+(?:\.\d+)?"
_RANGE = r"(?:[^\w]|[\dxk]|to|under|over|less|more|than|or|and|up|above|below|years?|older)+"


def find_order(table: Table, column: Column) -> Recoding:
    """An empty one, unless every word in the column has a place."""
    if column.slot is not None:
        return _labelled_ends(table, column) if len(column.strays) else Recoding()
    texts = table.as_text(column)
    if texts.head(1000).n_unique() > 3 * MAX_LEVELS:  # without hashing a column of names
        return Recoding()
    names = categories.opinions(category_names(texts))
    if not 3 <= len(names) <= MAX_LEVELS:
        return Recoding()
    keys = [re.sub("[_ ]+", " ", wording.folded(name)) for name in names]
    for scale in _SCALES:
        places = {word: at for at, words in enumerate(scale) for word in words.split("|")}
        if set(keys) <= set(places):
            return _evenly(names, keys, places)
    for place_of in _times_a_day, _start_of_range, _number_in:
        found = [place_of(key) for key in keys]
        if None not in found and len(set(found)) == len(found):
            return _evenly(names, keys, dict(zip(keys, found, strict=True)))
    return Recoding()


def find_ticks(table: Table, column: Column) -> Recoding:
    """Of a box that is ticked or left empty."""
    if column.slot is not None and np.nanmax(table.values(column)[:1000], initial=1) != 1:
        return Recoding()
    texts = table.as_text(column)
    is_box = texts.null_count() > _LEAST_UNTICKED * len(texts) and texts.head(1000).n_unique() < 6
    names = categories.distinct(texts) if is_box else []
    is_tick = len(names) == 1 and categories.key_of(names[0]) in _TICKS
    return Recoding(words={names[0]: 1, "": 0}) if is_tick else Recoding()


def _evenly(names: list[str], keys: list[str], places: dict[str, Any]) -> Recoding:
    """The words that occur are 1, 2, 3 and so on, and a scale's others lie between them."""
    used = sorted({places[key] for key in keys})
    words = {name: places[key] for name, key in zip(names, keys, strict=True)}
    words |= {word: place for word, place in places.items() if word not in keys}
    ranks = np.interp(list(words.values()), used, range(1, len(used) + 1))
    return Recoding(words=dict(zip(words, ranks.tolist(), strict=True)), is_worded=True)


def _labelled_ends(table: Table, column: Column) -> Recoding:
    """As in "I love it!+5" or "3+" among plain numbers, which they continue."""
    names = categories.distinct(column.stray_texts.head(1000))
    found = [re.findall(_NUMBER, name) for name in names]
    if len(names) > MAX_LEVELS or any(len(numbers) != 1 for numbers in found):
        return Recoding()
    words = {name: float(number) for name, (number,) in zip(names, found, strict=True)}
    values = table.values(column)
    plain = np.unique(values[~np.isnan(values)])
    levels = np.union1d(plain, list(words.values()))
    is_scale = len(levels) == len(plain) + len(words) <= MAX_LEVELS and (np.diff(levels) == 1).all()
    return Recoding(words=words) if is_scale else Recoding()


def _times_a_day(text: str) -> float | None:
    """Of "never", "twice a week" or "every three months"."""
    if text == "never":
        return 0
    unit = next((days for name, days in _DAYS.items() if name in text), None)
    if not unit or not re.search(r"\b(?:every|once|twice|times|per)\b|ly$", text):
        return None
    words = re.findall(r"\w+", text)
    count = next(
        (int(w) if w.isdigit() else _TIMES[w] for w in words if w.isdigit() or w in _TIMES), 1
    )
    rate = 1 / (unit * (count or 1)) if "every" in words else count / unit
    return rate * (1.5 if "more" in words else 0.7 if "less" in words else 1)


def _start_of_range(text: str) -> float | None:
    """Of "<18", "18-24" or "65+". A range that is open below comes just before its number."""
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    numbers = re.findall(r"\d+(?:\.\d+)?", plain)
    is_range = re.search(r"[-<>+\u2013]|[a-w]", plain) or plain.isdigit()
    if not 1 <= len(numbers) <= 2 or not is_range or not re.fullmatch(_RANGE, plain):
        return None
    is_open_below = len(numbers) == 1 and re.search("<|under|less|below|up to", plain)
    return float(numbers[0]) - 1e-6 * bool(is_open_below)


def _number_in(text: str) -> float | None:
    """Of "four", or of an answer such as "1 - poor" or "best (5)". "Store 7" is only a name."""
    if text in _COUNTS:
        return _COUNTS.index(text)
    found = re.fullmatch(r"([-+]?\d\d?)(?: ?[-=:.(] ?\D+)?|\D+\(([-+]?\d\d?)\)", text)
    return float(found[1] or found[2]) if found else None
