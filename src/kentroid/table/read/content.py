"""The bytes of an input: a file, or what came from a pipe, which can be read only once."""

import io
from pathlib import Path
from typing import IO

from kentroid._utils.files import ChangeDetector


class Content:
    def __init__(self, source: Path | bytes) -> None:
        self.source = source
        self.suffix = source.suffix.lower() if isinstance(source, Path) else ""
        self.changes = ChangeDetector([source] if isinstance(source, Path) else [])

    def open(self) -> IO[bytes]:
        self.check_unchanged()
        return self.source.open("rb") if isinstance(self.source, Path) else io.BytesIO(self.source)

    def check_unchanged(self) -> None:
        self.changes.check("since it was read")
