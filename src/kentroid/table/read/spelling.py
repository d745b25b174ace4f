"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12 kg, (12), and marks for none."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kentroid._utils import wording
from kentroid.table.categories import BOOLEANS, MISSING

CURRENCIES = "$€£¥₹₩₽"

_MULTIPLES = {"k": 3, "m|mn|mio": 6, "b|bn": 9}
_LOOK_ALIKES = {chr(0xFF10 + digit): str(digit) for digit in range(10)} | {
    "\uff0e": ".", "\uff0c": ",", "\uff0d": "-", "\u2212": "-", "\u2013": "-", "\u2014": "-",
    "\xa0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'", "\0": "",
}  # fmt: skip
_FIGURES = r"[-+]?[.,]?[0-9](?:[0-9.,' ]*[0-9.])?(?:e[-+]?[0-9]+)?"
_PARTS = rf"^(?:[-+]?([{CURRENCIES}]) *)?({_FIGURES}) ?([^0-9 .,+\-/:][^0-9]{{0,7}})?$"
_CODE = "[0-9][a-fijn-ru]$"  # 3B, where 3m and 3g are amounts


def _pattern(decimal: str) -> str:
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    # Groups of two, before the last three, are India's.
    grouped = (
        rf"[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    )
    return rf"^[-+]?(?:(?:[0-9]+|{grouped})(?:{point}[0-9]*)?|{point}[0-9]+)(?:e[-+]?[0-9]+)?$"


def _tidy(cells: pl.Series) -> pl.Series:
    plain = pl.first().fill_null("").str.replace_many(_LOOK_ALIKES).str.strip_chars()
    # Accountants write brackets for minus, and a dash for nothing.
    plain = plain.str.to_lowercase().str.replace(rf"^([{CURRENCIES}]) *-$", "${1}0")
    plain = plain.str.replace(rf"^([{CURRENCIES}]?) *\((.*[0-9].*)\)$", "-${1}${2}")
    for letters, exponent in _MULTIPLES.items():  # only beside a currency: a bare 5m is a length
        amount = rf"^([-+]?[{CURRENCIES}] *[0-9.,]*[0-9]) ?(?:{letters})$"
        plain = plain.str.replace(amount, f"${{1}}e{exponent}")
    return cells.to_frame().select(plain).to_series()


def dissect(cells: pl.Series) -> pl.DataFrame:
    """For each cell: is it missing, its unit, and under which decimal marks it is a number."""
    tidy = _tidy(cells)
    # Finding the parts is slower than testing a pattern, and most cells are bare figures.
    is_bare = tidy.str.contains("^-?[0-9](?:[0-9.,]*[0-9])?$")
    parts = tidy.set(is_bare, None).str.extract_groups(_PARTS).struct.unnest()
    before, inner, after = parts.get_columns()
    figures, is_code = pl.lit(tidy.zip_with(is_bare, inner)), pl.lit(tidy).str.contains(_CODE)
    point, comma = (
        figures.str.contains(_pattern(mark)).fill_null(False) & ~is_code for mark in ".,"
    )
    found = pl.select(
        missing=pl.lit(tidy).is_in(list(MISSING)),
        boolean=pl.lit(tidy).is_in(list(BOOLEANS)),
        unit=pl.lit(before).fill_null("") + pl.lit(after).fill_null(""),
        point=point,
        comma=comma,
        marked=figures.str.contains("[.,]").fill_null(False),
    )
    return found.insert_column(5, (found["point"] | found["comma"]).alias("number"))


@dataclass(frozen=True)
class Spelling:
    decimal: str = "."
    unit: str = ""
    is_open: bool = False  # no cell has had a mark yet

    def parse(self, cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, with NaN for all else, and the positions of what is not even missing."""
        # A currency is often written on some cells only. Any other unit changes the value.
        needs_unit = bool(self.unit) and self.unit not in CURRENCIES
        plain = cells if self.decimal == "." else cells.str.replace_many({",": ".", ".": "x"})
        values = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
        doubtful = np.flatnonzero(~np.isfinite(values) | needs_unit)
        if not len(doubtful):
            return values, doubtful
        tidy = _tidy(cells[doubtful])
        figures = tidy.str.replace(f" *{pl.escape_regex(self.unit)} *", "") if self.unit else tidy
        fits = figures.str.contains(_pattern(self.decimal)) & ((figures != tidy) | (not needs_unit))
        figures = figures.str.replace_all(rf"[^0-9e+\-{self.decimal}]", "").str.replace(",", ".")
        found = figures.cast(pl.Float64, strict=False).to_numpy()
        is_number = fits.to_numpy() & np.isfinite(found)
        values[doubtful] = np.where(is_number, found / (100 if self.unit == "%" else 1), np.nan)
        return values, doubtful[~is_number & ~tidy.is_in(list(MISSING)).to_numpy()]


@dataclass
class Marks:
    """What is known of a file's decimal marks. A column's own cells come first."""

    given: str | None
    hinted: str | None
    separator: str | None
    shown: set[str] = field(default_factory=set)
    borrowers: list[str] = field(default_factory=list)  # read as thousands on others' evidence

    @property
    def usual(self) -> str:
        return self.given or (min(self.shown) if len(self.shown) == 1 else self.hinted or ".")

    def infer(self, sample: pl.DataFrame, names: list[str]) -> list[Spelling | None]:
        """For each column of text, its spelling, or None if it is not numbers."""
        if not sample.width:
            return []
        missing, boolean, units, point, comma, number, marked = (
            column.to_numpy().reshape(sample.width, -1)
            for column in dissect(pl.concat(sample.get_columns()))
        )
        unit_of = [
            Counter(own[fits].tolist()).most_common(1)[0][0] if fits.any() else ""
            for own, fits in zip(units, number, strict=True)
        ]
        fitting = number & ((units == np.array(unit_of, object)[:, None]) | (units == ""))
        is_numeric = 2 * fitting.sum(axis=1) >= (~missing).sum(axis=1)
        is_numeric &= ~(
            (boolean | missing).all(axis=1) & (boolean & ~number).any(axis=1)
        )  # 1, TRUE
        leads = ((point & ~comma).sum(axis=1) - (comma & ~point).sum(axis=1)) * is_numeric
        self.shown |= {"." if lead > 0 else "," for lead in leads if lead}

        spellings: list[Spelling | None] = []
        for at, name in enumerate(names):
            own = self.usual if self.given or not leads[at] else "." if leads[at] > 0 else ","
            two_ways = np.flatnonzero(point[at] & comma[at] & marked[at])
            if is_numeric[at] and len(two_ways) and not (self.given or leads[at]):
                self._settle(sample[int(two_ways[0]), at], name)
            is_open = not (self.given or marked[at].any())
            spellings.append(Spelling(own, unit_of[at], is_open) if is_numeric[at] else None)
        return spellings

    def _settle(self, cell: str, name: str) -> None:
        """Files with commas between cells have decimal points, as most without semicolons do."""
        is_usual = self.separator == "," or (self.separator != ";" and "," not in cell)
        if not (len(self.shown) == 1 or self.hinted or (is_usual and not self.shown)):
            raise ValueError(
                f"Column {wording.quoted(name)}: {wording.quoted(cell)} can be read with a decimal "
                "mark or with a thousands separator, and nothing in the file settles it. "
                "Give --decimal . or --decimal ,"
            )
        if self.usual not in cell:
            self.borrowers.append(name)

    def decisions(self) -> list[str]:
        sentences = ["Numbers have a decimal comma (--decimal)."] * (self.usual == ",")
        if self.borrowers:
            mark = "point" if self.usual == "," else "comma"
            sentences.append(
                f"In {wording.names(self.borrowers)}, a {mark} parts thousands (--decimal)."
            )
        return sentences
