"""When two cells are the same category: " GOLD" is gold, and TRUE, true and 1 are one value."""

import re

import numpy as np
import polars as pl

from kentroid._utils import wording

# With the words that spreadsheets show in German, French and Spanish.
BOOLEANS = frozendict(
    dict.fromkeys(("1", "true", "wahr", "vrai", "verdadero"), "1")
    | dict.fromkeys(("0", "false", "falsch", "faux", "falso"), "0")
)


# Answers that have no place on a scale. Among other categories, they are one like any other.
_NO_OPINION = {"don't know", "dont know", "do not know", "not applicable", "prefer not to say"}
_NO_OPINION |= {"don\u2019t know", "no answer", "no opinion", "unknown"}
MISSING = frozenset(
    {"", "-", "--", "---", ".", "..", "?", "na", "n/a", "n.a.", "n/d", "nan", "-nan", "<na>", "nil"}
    | {"null", "none", "missing", "\\n", "#n/a", "#na", "#nv", "#div/0!", "#value!"}
    | {"#ref!", "#num!", "#name?", "#null!", "#wert!", ":", "...", "…"}
    | _NO_OPINION
)
_ANSWERS = {"none", "nil"} | _NO_OPINION
YES = frozenset({"1", "yes", "y", "t", "ja", "oui", "sí", "si", "sim", "是"})
NO = frozenset({"0", "no", "n", "f", "nein", "non", "não", "否"})


def yes_among(names: list[str]) -> int | None:
    """Where the names are a yes and a no, the position of the yes."""
    keys = list(map(key_of, names))
    is_pair = len(keys) == 2 and any(key in YES for key in keys) and any(key in NO for key in keys)
    return int(keys[1] in YES) if is_pair else None


def key_of(text: str) -> str:
    """What all spellings of one category share."""
    folded = wording.folded(text)
    return BOOLEANS.get(folded, folded)


def distinct(texts: pl.Series) -> list[str]:
    """The categories, sorted, each in its commonest spelling."""
    counts = texts.drop_nulls().alias("text").value_counts().sort("count", "text")
    return sorted({key_of(text): text for text in counts["text"]}.values())


def codes_of(texts: pl.Series, categories: list[str], were_numbers: bool = False) -> np.ndarray:
    """Each cell's position among the categories, or -1. The same spelling counts first.

    `were_numbers` says that the cells were read as numbers, so that their 1 may have been 01.
    """
    exact = {name: at for at, name in enumerate(categories)}
    by_key = {key_of(name): at for at, name in enumerate(categories)}
    if were_numbers:
        numbers = pl.Series(categories).cast(pl.Float64, strict=False).cast(pl.String)
        by_key = {name: at for at, name in enumerate(numbers.str.strip_suffix(".0"))} | by_key
    found = {
        text: exact.get(text, by_key.get(key_of(text), -1)) for text in texts.drop_nulls().unique()
    }
    return texts.replace_strict(found, default=-1, return_dtype=pl.Int32).fill_null(-1).to_numpy()


def category_names(texts: pl.Series) -> list[str]:
    """The categories without the spellings of a missing value. "none" is an answer.

    Beside codes such as EU and APAC, "NA" is a code too.
    """
    every = distinct(texts)
    names = [name for name in every if key_of(name) not in MISSING - _ANSWERS]
    are_codes = all(re.fullmatch("[A-Z]{2,5}", name) for name in names)
    is_code = "NA" in every and names and are_codes and yes_among(names) is None
    return sorted([*names, "NA"]) if is_code else names


def opinions(names: list[str]) -> list[str]:
    return [name for name in names if key_of(name) not in _NO_OPINION]
