"""Which columns are clustered on, and what their cells stand for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kentroid._utils import wording
from kentroid.table.categories import category_names
from kentroid.table.table import Column, Table, is_unnamed_index

from . import dates
from . import roles as kinds
from .coordinates import named_coordinates, require_on_earth
from .ordinals import find_order, find_ticks
from .preparation import Feature
from .recoding import Recoding
from .roles import Survey
from .sentinels import find_sentinels, on_sentinels

type Names = str | Sequence[str] | None

MAX_CATEGORIES = 50  # each becomes a column; with more, the values are names
_ROWS_PER_CATEGORY = 3  # on average, or they are names too


_REASONS = {
    kinds.ID: "an ID",
    kinds.YEAR: "a year",
    kinds.DATE: "a date",
    kinds.CONSTANT: "constant",
    kinds.GAPS: "more than half missing",
    kinds.EARLIER: "added by an earlier run",
    kinds.TEXT: "text, which only describes the groups",
    kinds.CODE: "an integer code, which only describes the groups",
}


def named_columns(table: Table, names: Names, flag: str) -> list[Column]:
    """From a list, or from text with commas between names that may hold commas themselves."""
    if not isinstance(names, str):
        wanted = [] if names is None else list(map(str, names))
    else:
        parts, wanted = [part for part in names.split(",") if part.strip()], []
        while parts:
            tries = range(min(len(parts), 8), 0, -1)
            count = next((n for n in tries if table.find(",".join(parts[:n]))), 1)
            wanted.append(",".join(parts[:count]))
            del parts[:count]
    found = [table.column(name, flag) for name in wanted]
    return list({each.name: each for each in found}.values())


def coordinates(table: Table, named: list[Column], roles: dict[str, str]) -> list[Column]:
    among = named or [each for each in table.columns if each.name in roles]
    found = named_coordinates(among) or named
    found = found or [each for each in among if roles[each.name] == kinds.MEASUREMENT]
    if len(found) != 2:
        raise ValueError("--metric haversine needs latitude and longitude: give --columns LAT,LON.")
    require_on_earth(table, found)
    return found


def left_out(table: Table, roles: dict[str, str]) -> list[str]:
    sentences = [
        f"Left out {wording.names(names)}: {reason} (--columns)."
        for role, reason in _REASONS.items()
        if (names := [name for name in roles if roles[name] == role])
    ]
    if index := [name for name in roles if roles[name] == kinds.INDEX]:
        named = wording.names(name for name in index if not is_unnamed_index(name))
        sentences.insert(0, f"Left out {named + ': ' if named else ''}the index (--columns).")
    for column in table.columns:
        if roles.get(column.name) == kinds.MIXED:
            sentences.append(
                f"Left out {wording.quoted(column.name)}: {len(column.strays):,} of its cells "
                f"are not numbers, such as {wording.quoted(column.stray_texts[0])} in row "
                f"{table.rows[column.strays[0]]} (--columns)."
            )
    return sentences


def find_recodings(
    table: Table, columns: list[Column], named: list[Column], finds_sentinels: bool
) -> tuple[dict[int, Recoding], list[str]]:
    """By position, for these columns, with the decisions. Only `named` ones are read as dates."""
    recodings = {
        each.position: find_order(table, each) or find_ticks(table, each) for each in columns
    }
    for column in named:
        some = table.as_text(column).drop_nulls().head(5000)
        is_dated = column.slot is None or some.str.contains(r"^(?:19|20)\d{6}$").all()
        if is_dated and (date_format := dates.find_format(column.name, some)):
            recodings[column.position] = Recoding(date_format=date_format)
    sentinels = find_sentinels(table, Survey.of(table), columns) if finds_sentinels else {}
    for position, values in sentinels.items():
        recodings[position] = replace(recodings[position], sentinels=values)
    return recodings, on_sentinels(table, sentinels, " (--keep-wild)")


def on_recodings(features: list[Feature]) -> Iterator[str]:
    """The decisions on the words and dates that count."""
    by_order: dict[str, list[str]] = {}
    for feature in features:
        words = feature.recoding.words
        if feature.recoding.is_worded:
            steps = {place: word for word, place in reversed(words.items()) if place % 1 == 0}
            order = " < ".join(wording.short(steps[place]) for place in sorted(steps))
            by_order.setdefault(order, []).append(feature.name)
        elif feature.recoding.is_tick_box:
            yield f"In {wording.quoted(feature.name)}, read an empty cell as no."
        elif words:
            read = wording.listing(
                f"{wording.quoted(w)} as {place:g}" for w, place in words.items()
            )
            yield f"In {wording.quoted(feature.name)}, read {read}."
        elif feature.recoding.date_format:
            yield f"Counted {wording.quoted(feature.name)} in days (--columns)."
    for order, names in by_order.items():
        yield f"Put the words of {wording.names(names)} in order: {order}."


def can_be_category(table: Table, column: Column) -> bool:
    """Whether it has a few values that repeat, in most of its cells."""
    texts = table.as_text(column)
    if texts.head(2000).n_unique() > 3 * MAX_CATEGORIES or 2 * texts.null_count() > len(table):
        return False
    return (
        2
        <= len(category_names(texts))
        <= min(MAX_CATEGORIES, max(len(table) / _ROWS_PER_CATEGORY, 2))
    )
