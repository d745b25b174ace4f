"""Checks on the options that users pass, with messages that name the cause."""

import numbers
import re
from typing import Any

import numpy as np


def as_bytes(memory: Any) -> int:
    """From a number, or from text such as "256MB" or "1.5 GiB". None is 256 MB."""
    if memory is None:
        return 256_000_000
    found = re.fullmatch(r"(\d+\.?\d*) ?(?:([kmgt])(i?))?b?", str(memory).strip().lower())
    size = found and float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(
        found[2] or " "
    )
    if not size or size < 10**5:
        raise ValueError(f"memory must be at least 100kB, in bytes or as in '2GB', not {memory!r}.")
    return int(size)


def as_generator(random_state: Any) -> np.random.Generator:
    """None draws its seed from NumPy's global state, as in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        source = np.random if random_state is None else random_state
        return np.random.default_rng(source.randint(2**31, size=4, dtype=np.int64))
    if not isinstance(random_state, np.random.Generator):
        require_integer("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def require_integer(name: str, value: Any, least: int) -> None:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")


def require_number(name: str, value: Any, below: float = np.inf) -> None:
    if not (isinstance(value, numbers.Real) and 0 <= float(value) < below):
        most = "" if below == np.inf else f" and below {below}"
        raise ValueError(f"{name} must be a number of at least 0{most}, not {value!r}.")


def require_choice(name: str, value: Any, choices: Any) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def as_device(device: Any) -> str | None:
    name = None if device is None else str(device)
    if name is not None and not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise ValueError(f"device must be None, 'cpu', 'cuda' or such as 'cuda:1', not {device!r}.")
    return name


def as_size(name: str, size: Any) -> Any:
    """Text such as "40", "5%" or "30,30,40" as a limit on clusters' sizes. All else stays."""
    if not isinstance(size, str):
        return size
    parts = [re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", part) for part in size.split(",")]
    if re.fullmatch(r"\d{1,3}(,\d{3})+", size):
        raise ValueError(
            f"{name} {size} may be one limit or several. Write {size.replace(',', '')} for one, or "
            f"'{size.replace(',', ', ')}' for one each."
        )
    if not all(parts):
        raise ValueError(
            f"{name} must be a number such as 2000, or a share such as 5%, not {size!r}."
        )
    # A share stays below 1, which would be one row.
    sizes = [min(float(p[1]) / 100, 1 - 1e-13) if p[2] else float(p[1]) for p in parts if p]
    return sizes if sizes[1:] else sizes[0]
