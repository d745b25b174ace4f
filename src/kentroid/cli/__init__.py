"""The `kentroid` command: arguments in, text out."""

import atexit
import gc
import io
import os
import sys
import warnings

from .interruption import interruptible
from .running import notice
lazy from .app import app


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {message}")
    gc.set_threshold(100_000)  # loading libraries makes many objects and no garbage
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has every script
    try:
        with interruptible():
            app(prog_name="kentroid")
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        notice(f"Error: {where}{error.strerror or error}.")
        sys.exit(2)
    except (ValueError, MemoryError) as error:
        notice(f"Error: {str(error) or 'There is not enough memory for this input.'}")
        sys.exit(2)
