"""Small pieces of the sentences that users read, and how column names are compared."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

_LISTED = 6  # items that a sentence can hold and still be read


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def quoted(text: str) -> str:
    """Control characters are spelled out, so that a cell cannot command a terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def short(text: object, most: int = 28) -> str:
    """On one line, and free of what would command a terminal or spoil XML."""
    whole = str(text)
    cut = whole if len(whole) <= most else whole[: most - 1] + "…"
    return "".join(
        " " if unicodedata.category(each) in ("Cc", "Cs", "Cn") else each for each in cut
    )


def listing(items: Iterable[str], most: int = _LISTED) -> str:
    parts = list(items)
    if len(parts) > most:
        parts[most - 1 :] = [f"{len(parts) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def names(items: Iterable[str], most: int = _LISTED) -> str:
    return listing(map(quoted, items), most)


def row_numbers(numbers: Sequence[int] | np.ndarray) -> str:
    shown = list(map(str, numbers[:_LISTED]))
    if len(numbers) > _LISTED:
        shown[-1] = f"{len(numbers) - _LISTED + 1:,} more"
    return f"row{'s' * (len(numbers) > 1)} {listing(shown)}"


def number(value: float | str, spread: float = 0) -> str:
    """To three digits or all whole ones, and to more where the spread is small beside it."""
    if isinstance(value, str):
        return value
    if not np.isfinite(value):
        return ""
    size = min(abs(value), 10 * spread or np.inf)
    if size < spread * 1e-6 or not size:
        return "0"
    decimals = max(2 - int(np.floor(np.log10(size))), 0)
    if decimals > 9 or abs(value) >= 1e15:
        return f"{value:.3g}"
    text = f"{value:,.{decimals}f}" if abs(value) >= 10_000 else f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def folded(name: str) -> str:
    """What two spellings of one column name share."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words(name: str) -> list[str]:
    """Of a name in any style: CustomerID, customer_id, "Customer ID (new)"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[(\[].*", "", name) or name)
    return re.findall(r"[^\W\d_]+|#", folded(spaced))


def percent(share: float) -> str:
    """Never rounded to all or none."""
    if not np.isfinite(share):
        return ""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
