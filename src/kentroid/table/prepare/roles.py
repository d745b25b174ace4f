"""What each column is for. Only measurements are clustered on, unless the user names others."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kentroid._utils import wording
from kentroid.table.read.sampling import FIRST_ROWS
from kentroid.table.table import Column, Table, is_unnamed_index

MEASUREMENT, TEXT, CODE, ID, YEAR, DATE = "measurement", "text", "code", "ID", "year", "date"
CONSTANT, GAPS, MIXED, EARLIER, INDEX = "constant", "gaps", "mixed", "earlier", "index"
FLAG, ORDERED, UNRELATED = "flag", "ordered", "unrelated"

ADDED = "cluster", "distance", "outlier"
ADDED_NAME = "cluster_name"  # comes before them
MANY = 20  # more numbered columns than this are an embedding or pixels

_ID_WORDS = {"id", "ids", "uuid", "guid", "key", "sku", "isbn", "ssn", "编号", "序号"}
_LONG_ID_WORDS = {"phone", "telephone", "tel", "mobile", "fax", "ean", "upc", "barcode", "account"}
_ID_NAMES = {"index", "idx", "row", "rowid", "unnamed", "#", "no", "nr"}
_COUNTER_WORDS = {"no", "nr", "num", "number", "nummer", "#", "ref"}
_OWNERS = (
    "customer|cust|client|user|member|order|orderline|product|item|account|employee|student|"
    "patient|invoice|ticket|serial|sample|row|line|record|case|phone|transaction|store"
)
_YEAR_WORDS = {"year", "yr", "jahr", "año", "ano", "année", "annee", "anno", "год", "年", "年份"}
_YEAR_WORDS |= {"born", "built", "founded", "vintage", "cohort", "season"}
_DATE_WORDS = {"date", "datum", "fecha", "day", "time", "timestamp", "datetime", "dob", "birthday"}
_DATE_WORDS |= {"joined", "created", "updated", "signup", "since", "at", "日期"}
_DATE_RANGES = (20_000, 60_000), (19000101, 21001231), (5e8, 4e9), (5e11, 4e12)  # Excel's, Unix's
_DATE_TEXT = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/. ](?:\d\d?|\pL{3,9})[-/. ]\d\d"
    r"|\pL{3,9} \d\d?, \d{4}|\d\d?:\d\d)"
)
_WIDE_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "plz", "postleitzahl", "fips"}
_CODE_WORDS = {
    "type", "kind", "category", "cat", "class", "channel", "region", "zone", "group", "segment",
    "gender", "sex", "status", "district", "department", "dept", "store", "branch", "label",
    "target", "cluster", "country", "state", "province", "county", "city", "species", "month",
    "weekday", "quarter", "race", "ethnicity", "occupation", "brand", "flag",
    "类别", "类型", "性别",
}  # fmt: skip
_AMOUNT_WORDS = {"per", "by", "of", "in", "to", "on", "from", "n", "count", "total", "avg", "mean"}
_AMOUNT_WORDS |= {"last", "this"}
_COUNT_WORDS = {"num", "number", "nb", "cnt", "qty", "sum", "average", "max", "min"}  # as the first
_PERIODS = {"month": 12, "quarter": 4, "weekday": 7}  # and the highest code of each
_MOST_QUESTIONS = 200  # or years; more numbered columns are an embedding or pixels in any case
_SERIES_NAME = r"(?<!\d)(?:19|20)\d\d(?!\d)|^(?:q|question|item|week|month|day)[ _.]?\d"
_LEAST_FLAG_ROWS = 10  # fewer can be 0 and 1 by chance
_MAX_CODES = 60  # enough for the states of any country
_BLOCK_VALUES = 1 << 16  # stay in the cache for three reductions


@dataclass(frozen=True)
class Survey:
    """One pass over the numbers, by slot."""

    n_missing: np.ndarray
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def of(cls, table: Table) -> Survey:
        """A sample's has the range of the whole."""
        numbers, width = table.numbers, table.numbers.shape[1]
        n_missing, (lows, highs) = np.zeros(width, np.intp), np.full((2, width), np.nan)
        step = _BLOCK_VALUES // max(width, 1) + 1
        for start in range(0, len(numbers), step):
            block = numbers[start : start + step]
            block = np.asfortranarray(block) if width < 32 else block  # NumPy is slow on short rows
            n_missing += np.isnan(block).sum(axis=0)
            lows, highs = (
                np.fmin(lows, np.fmin.reduce(block)),
                np.fmax(highs, np.fmax.reduce(block)),
            )
        whole = table.full
        return cls(n_missing, whole.lows, whole.highs) if whole else cls(n_missing, lows, highs)

    def is_constant(self, slot: int, dtype: np.dtype) -> bool:
        """A spread of a few roundings, such as 0.1 + 0.2 beside 0.3, is none."""
        low, high = self.lows[slot], self.highs[slot]
        rounding = np.finfo(dtype).eps if dtype == np.float32 else np.finfo(float).eps
        return not high / 2 - low / 2 > 4 * rounding * max(abs(low), abs(high))


def numbered_columns(table: Table) -> set[str]:
    """Those of an embedding or an image: many columns of numbers whose names differ by digits."""
    stems = {c.name: re.sub(r"\d+", "0", c.name) for c in table.columns if c.slot is not None}
    counts = Counter(stems.values())
    return {name for name, stem in stems.items() if counts[stem] > MANY and "0" in stem}


def is_embedding(table: Table, columns: list[Column], survey: Survey) -> bool:
    """Whether nearly all of these are numbered columns, and neither a survey nor a series."""
    numbered = numbered_columns(table)
    own = [each for each in columns if each.name in numbered and each.slot is not None]
    if len(own) <= max(MANY, 0.9 * len(columns)):
        return False
    if table.source.header is None or len(own) > _MOST_QUESTIONS:
        return True
    if all(re.search(_SERIES_NAME, wording.folded(each.name)) for each in own):
        return False
    slots = np.array([each.slot for each in own])
    some = np.nan_to_num(table.numbers[:: len(table) // 500 + 1][:, slots].astype(float))
    is_rating = (survey.highs[slots] - survey.lows[slots] <= 10).all() and not (some % 1).any()
    with np.errstate(all="ignore"):
        follows_last = np.nan_to_num(np.corrcoef(some.T).diagonal(1)) > 0.9
    return not (is_rating or follows_last.mean() > 0.75)


def find_roles(table: Table, survey: Survey) -> dict[str, str]:
    numbered = numbered_columns(table)
    roles = {each.name: _role(table, each, survey, each.name in numbered) for each in table.columns}
    header = table.source.header or []
    n_unnamed = next((at for at, name in enumerate(header) if name.strip()), 0)
    for column in table.columns:  # pandas and R write the index first, and without a name
        is_index = column.position < len(table.source.index) + n_unnamed
        if (is_index and roles[column.name] not in (TEXT, ID)) or is_unnamed_index(column.name):
            roles[column.name] = INDEX
    stems = [re.sub(r"(_\d+)+$", "", wording.folded(name)) for name in roles]
    for at, names in enumerate(zip(roles, list(roles)[1:], list(roles)[2:], strict=False)):
        if tuple(stems[at : at + 3]) == ADDED:
            roles |= dict.fromkeys(names, EARLIER)
            if at and stems[at - 1] == ADDED_NAME:
                roles[list(roles)[at - 1]] = EARLIER
    return roles


def naming_column(table: Table, roles: dict[str, str], least_share: float = 0.9) -> Column | None:
    """The one that best tells rows apart: text that seldom repeats, or else an ID."""
    texts = [c for c in table.columns if roles.get(c.name) in (TEXT, INDEX) and c.slot is None]
    some = min(len(table), 5000)
    names = (c for c in texts if table.as_text(c).head(some).n_unique() >= least_share * some)
    return next(names, None) or next((c for c in table.columns if roles.get(c.name) == ID), None)


def _role(table: Table, column: Column, survey: Survey, is_numbered: bool) -> str:
    words = _words(column.name)
    is_amount = bool(_AMOUNT_WORDS & set(words)) or "/" in column.name
    is_amount |= words[0] in _COUNT_WORDS and words[-1] not in _ID_WORDS | _WIDE_CODE_WORDS
    is_named_id = words[0] == "id" or (words[-1] in _ID_WORDS and not is_amount)
    is_named_id |= " ".join(words) in _ID_NAMES or bool(re.fullmatch(r"level_\d", column.name))
    if column.slot is None:
        some = table.as_text(column).head(1000).drop_nulls()
        is_date = 2 * some.str.contains(_DATE_TEXT).sum() > len(some)
        return ID if is_named_id else DATE if is_date else TEXT if len(some) else GAPS

    n_strays, n_numbers = len(column.strays), len(table) - survey.n_missing[column.slot]
    # A letter before a digit, as in "EC1 4AB", is no amount with a unit.
    is_lettered = column.stray_texts.str.contains(r"^\S*[A-Z]\S*\d").sum() > max(3, n_strays / 2)
    if n_strays and (is_lettered or words[-1] in _WIDE_CODE_WORDS):
        return ID if is_named_id else CODE
    if n_strays > max(3, (n_strays + n_numbers) / 4):
        return ID if is_named_id else MIXED
    if 2 * (n_numbers + n_strays) < len(table):
        return GAPS
    is_binary = (survey.lows[column.slot], survey.highs[column.slot]) == (0, 1)
    if (is_numbered and not (is_binary and table.source.header)) or not n_numbers:
        return MEASUREMENT
    if survey.is_constant(column.slot, table.numbers.dtype):
        return MEASUREMENT if n_strays else CONSTANT
    values = _Values(table.values(column), survey.lows[column.slot], survey.highs[column.slot])
    is_dated = words[0] in _DATE_WORDS or (words[-1] in _DATE_WORDS and not is_amount)
    if is_dated and values.are_dates(words):
        return DATE
    if column.unit or not values.are_whole:
        return MEASUREMENT
    is_counter = words[-1] in _COUNTER_WORDS or words[-1].endswith(("nummer", "number"))
    is_long = bool(_LONG_ID_WORDS & set(words[-1 - is_counter :])) and values.low >= 1e5
    is_numbering = is_counter and (
        values.low >= 1000 or values.are_unique or values.count_up_from_one
    )
    if is_named_id or is_long or is_numbering:
        return ID
    if _YEAR_WORDS & set(words) and values.low >= 1000 and values.high <= 2200:
        return YEAR if words[0] in _YEAR_WORDS or not is_amount else MEASUREMENT
    is_id = values.count_rows(table.full.n_rows if table.full else None)
    is_id = is_id or (column.position == 0 and values.are_sampled_row_numbers)
    if (is_id or _restarts(table, column, is_counter)) and len(table.columns) > 1:
        return ID
    is_few = words[-1] in _CODE_WORDS and values.n_distinct <= min(_MAX_CODES, len(table) / 2 + 1)
    if words[-1] in _PERIODS:  # "visits month" is a rate, and 202401 a month too
        is_rate = len(words) > 1 and words[-2].endswith("s") and words[-2] != "sales"
        is_few &= not is_rate and (values.high <= _PERIODS[words[-1]] or values.low >= 1000)
    is_code = (is_few or words[-1] in _WIDE_CODE_WORDS) and not is_amount
    is_flag = (values.low, values.high) == (0, 1) and len(table) >= _LEAST_FLAG_ROWS
    is_pair = values.high - values.low == 1 and len(table) >= _LEAST_FLAG_ROWS and not is_amount
    return CODE if is_code else FLAG if is_flag else CODE if is_pair else MEASUREMENT


def _words(name: str) -> list[str]:
    """Also of names that are run together, such as ORDERNUMBER and customerid."""
    words = wording.words(name) or [""]
    joined = re.fullmatch(f"({_OWNERS})(id|no|nr|num|number)", words[-1])
    joined = joined or re.fullmatch("(postal|area|country|product|item|stock)(code)", words[-1])
    return [*words[:-1], *joined.groups()] if joined else words


def _restarts(table: Table, column: Column, is_named_counter: bool) -> bool:
    """Whether it counts the rows in their order, and starts again now and then.

    A measurement rises by exactly 1 in under half of its steps. Without such a name the runs
    must average seven rows, so that a short cycle such as a dose of 1, 2, 3 stays a measurement.
    """
    numbers = table.full.first_numbers if table.full else table.numbers[:FIRST_ROWS]
    steps = np.diff(numbers[:, column.slot].astype(float))
    return len(steps) >= 10 and np.mean(steps == 1) >= (0.6 if is_named_counter else 0.85)


@dataclass(frozen=True)
class _Values:
    with_gaps: np.ndarray
    low: float
    high: float

    @cached_property
    def present(self) -> np.ndarray:
        return self.with_gaps[~np.isnan(self.with_gaps)]

    @property
    def are_whole(self) -> bool:
        return self.low % 1 == 0 and bool((self.present == np.floor(self.present)).all())

    @cached_property
    def n_distinct(self) -> int:
        return 1 + int(np.count_nonzero(np.diff(np.sort(self.present))))

    @property
    def are_unique(self) -> bool:
        return self.n_distinct == len(self.present)

    @property
    def count_up_from_one(self) -> bool:
        """As batches of 1, 2, 3... do in any order: no number is commoner than the one before."""
        if self.low != 1 or self.high != self.n_distinct or self.high < 10:
            return False
        return bool((np.diff(np.bincount(self.present.astype(np.intp))[1:]) <= 0).all())

    @property
    def are_sampled_row_numbers(self) -> bool:
        """Unique, where measurements of that range would repeat by chance.

        n values among r have about n^2 / 2r equal pairs, and none with a chance of e to the minus
        that. So 7 pairs are proof, and 3 will do where the values start near 0, as row numbers do.
        """
        n, extent = len(self.present), float(self.high) - float(self.low) + 1
        pairs, starts_low = n * (n - 1) / 2 / extent, self.low <= 5 * extent / n
        return self.low >= 0 and pairs >= (3 if starts_low else 7) and self.are_unique

    def count_rows(self, n_rows: int | None) -> bool:
        """Unique, and nearly consecutive. A few values can be that by chance, unless in order."""
        n = n_rows or len(self.present)
        if not n - 1 <= self.high - self.low < 1.15 * n or not self.are_unique:
            return False
        return n >= 10 or (n >= 5 and self.low <= 1 and bool((np.diff(self.present) == 1).all()))

    def are_dates(self, words: list[str]) -> bool:
        ranges = _DATE_RANGES[bool({"time", "day"} & set(words)) :]  # may well be a duration
        return any(low <= self.low and self.high <= high for low, high in ranges)
