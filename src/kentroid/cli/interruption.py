"""Ctrl-C ends a command once, tidily and without a traceback."""

import _thread
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from typing import Any

_STATUS = 128 + signal.SIGINT


@contextmanager
def interruptible() -> Iterator[None]:
    is_interrupted = False

    def interrupt(*_: Any) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        # Polars raises one of its own, and a second would cut short the cleaning up.
        if not isinstance(sys.exception(), KeyboardInterrupt):
            raise KeyboardInterrupt

    def try_again(lost: Any) -> None:
        """One that is raised in a finalizer, or in a callback from the compiler, gets dropped."""
        if lost.exc_type is KeyboardInterrupt:
            Timer(0.01, _thread.interrupt_main).start()
        elif not is_interrupted:
            hook(lost)

    hook, sys.unraisablehook = sys.unraisablehook, try_again
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:  # a job in the background keeps ignoring it
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as error:  # libraries wrap it in errors of their own
        if not (is_interrupted or isinstance(error, KeyboardInterrupt)):
            raise
        is_interrupted = True
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(_STATUS)
    finally:
        if not is_interrupted:
            sys.unraisablehook = hook
            signal.signal(signal.SIGINT, handler)
