"""What every command does around its work: checks first, progress, and printing."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from kentroid._utils.files import require_writable
lazy from kentroid._utils.progress import progress_bar
lazy from kentroid.backends.cpu.kernels.compiler import on_first_compilation
lazy from kentroid.backends.files.scan import is_pattern, scan


def notice(text: str) -> None:
    print(text, file=sys.stderr)


def reading(
    sheet: str | None,
    encoding: str | None,
    separator: str | None,
    decimal: str | None,
    header: str | None,
    missing: str | None,
) -> dict[str, Any]:
    words = {"auto": None, "none": 0, "no": 0, "yes": 1}
    row = header and (int(header) if header.isdecimal() else words.get(header.lower(), header))
    return {
        "sheet": sheet,
        "encoding": encoding,
        "separator": separator,
        "decimal": decimal,
        "header": row,
        "missing": missing,
    }


def source_of(files: list[Path]) -> Any:
    """One table. A pattern is expanded here where the shell has not done so."""
    return scan(files) if files[1:] or is_pattern(files[0]) else files[0]


def require_outputs(inputs: list[Path], *outputs: Path | None) -> None:
    """Before any work is done, and before any of them is written."""
    found = (scan(each).paths if is_pattern(each) else [each] for each in inputs)
    read = [0 if str(each) == "-" else each for each in chain.from_iterable(found)]
    named = [each for each in outputs if each]
    for path in named:
        require_writable(path, read)
    if len({each.resolve() for each in named}) < len(named):
        raise ValueError("Two outputs have the same name.")


@contextmanager
def working() -> Iterator[Any]:
    """Gives what shows a fit's progress, where someone is watching."""

    on_first_compilation(lambda: notice("Compiling for this processor: some seconds, once."))
    with progress_bar(sys.stderr.isatty(), transient=True, first="reading") as progress:
        yield progress


def terminal_width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def print_json(facts: dict[str, Any]) -> None:
    """A cost can overflow, and JSON has no infinity."""
    plain = json.loads(json.dumps(facts), parse_constant=lambda _: None)
    print(json.dumps(plain))
