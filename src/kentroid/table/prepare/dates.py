"""Dates as days since 1970."""

import datetime

import numpy as np
import polars as pl

from kentroid._utils import wording

_YEAR_FIRST = "%Y-%m-%d", "%Y%m%d"
_IN_NUMBERS = "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"
_FORMATS = *_YEAR_FIRST, *_IN_NUMBERS, "%d-%B-%Y", "%B-%d-%Y", "%d-%B-%y"
_LEAST_PARSED = 0.9  # the other cells are odd ones, and are reported as such


def find_format(name: str, texts: pl.Series) -> str:
    """The one that reads most cells, or "" where none reads nearly all."""
    texts = texts.drop_nulls().unique(maintain_order=True)
    days = {each: _parse(texts, each) for each in _FORMATS}
    counts = {each: np.count_nonzero(~np.isnan(own)) for each, own in days.items()}
    best, rival = sorted(counts, key=lambda each: -counts[each])[:2]
    if counts[best] < max(_LEAST_PARSED * len(texts), 1):
        return ""
    differing = np.flatnonzero(abs(days[best] - days[rival]) > 0)
    if counts[rival] == counts[best] and len(differing) and best not in _YEAR_FIRST:
        raise ValueError(
            f"Column {wording.quoted(name)}: {wording.quoted(texts[int(differing[0])])} can have "
            "the day or the month first, and no date in it settles that. Write them as 2024-01-31."
        )
    return best


def days_of(texts: pl.Series, date_format: str) -> np.ndarray:
    """NaN for what is no date. A year that comes first is never in doubt, and so always read."""
    days = _parse(texts, date_format)
    return np.where(np.isnan(days), _parse(texts, _YEAR_FIRST[0]), days)


def spelled(days: float) -> str:
    return (datetime.date(1970, 1, 1) + datetime.timedelta(round(days))).isoformat()


def _parse(texts: pl.Series, date_format: str) -> np.ndarray:
    plain = texts.str.replace(r"[ T]\d\d?:\d\d.*", "").str.replace_all(r"[-/., ]+", "-")
    dates = plain.str.to_date(date_format, strict=False)
    days = dates.to_physical().cast(pl.Float64).to_numpy()
    is_plausible = dates.dt.year().is_between(1000, 9000).fill_null(False).to_numpy()
    return np.where(is_plausible, days, np.nan)  # %Y would take 24 for the year 24
