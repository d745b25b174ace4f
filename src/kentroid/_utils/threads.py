"""Runs kernels on the package's own threads.

Threads take task numbers from one shared counter, so a thread that wakes late finds less to do,
and one that has not woken by the end is not waited for. `concurrent.futures` would add a third to
the time of a short pass.
"""

__lazy_modules__ = ["joblib"]

import os
import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from numbers import Integral
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

import joblib  # knows about affinity and container quotas
import numpy as np

# Work is an estimate of a job's nanoseconds on one thread.
_WORK_FOR_A_THREAD = 60_000  # less is done before a sleeping thread would wake
_UNINTERRUPTED_WORK = 300_000_000  # past this the caller only waits, and so can hear Ctrl-C
_MAX_THREADS = 1024  # above any machine's cores, and so a guard against a typing slip
_NO_MORE_TASKS = 2**40  # a task number past the end of every job


class _Share:
    """One thread's call of a kernel."""

    def __init__(self, kernel: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.kernel, self.args = kernel, args
        self.results: list[Any] = []
        self.error: BaseException | None = None
        self.busy = Lock()
        self.withdrawn = False

    def perform(self) -> None:
        with self.busy:
            try:
                if not self.withdrawn:
                    self.results.append(self.kernel(*self.args))
            except BaseException as error:
                self.error = error

    def close(self) -> None:
        """Wait for the call if it has begun, and otherwise prevent it."""
        with self.busy:
            self.withdrawn, self.args = True, ()


class _Pool:
    def __init__(self) -> None:
        self.shares: SimpleQueue[_Share] = SimpleQueue()
        self.size, self._growing = 0, Lock()

    def grow(self, size: int) -> None:
        with self._growing:
            while self.size < size:
                Thread(target=self._serve, name="kentroid", daemon=True).start()
                self.size += 1

    def _serve(self) -> None:
        while True:
            self.shares.get().perform()


_pool = cache(_Pool)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


@cache
def _usable_cores() -> int:
    return int(joblib.cpu_count())


def count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: -1 is every core, -2 all but one, and None heeds OMP_NUM_THREADS."""
    if n_jobs is None:  # joblib, too, limits its workers through this variable
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(int(limit if limit.isdigit() else 0) or _MAX_THREADS, _usable_cores())
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    if n_jobs < 0:
        return max(_usable_cores() + 1 + int(n_jobs), 1)
    return min(int(n_jobs), _MAX_THREADS)


def threads_for(work: float, threads: int) -> int:
    """How many of the allowed threads a job can keep busy."""
    return max(min(int(work // _WORK_FOR_A_THREAD), threads), 1)


def for_each(task: Callable[[Any], None], items: Sequence[Any], threads: int) -> None:
    """Share out Python tasks that spend their time without the GIL."""
    numbers, lock = count(), Lock()

    def work_through(tickets: np.ndarray, _: None) -> None:
        # The stop is looked for first: an item that has been taken must be done.
        while tickets[0] < _NO_MORE_TASKS:
            with lock:
                number = next(numbers)
            if number >= len(items):
                return
            task(items[number])

    n_threads = max(min(threads, len(items)), 1)
    run(work_through, [None] * n_threads, n_threads * _WORK_FOR_A_THREAD)


def run(kernel: Callable[..., Any], scratches: Sequence[Any], work: float, *args: Any) -> list[Any]:
    """Call `kernel(tickets, scratch, *args)` on up to one thread a scratch; list the results."""
    tickets = np.zeros(1, np.int64)
    if work < (_UNINTERRUPTED_WORK if len(scratches) == 1 else 2 * _WORK_FOR_A_THREAD):
        return [kernel(tickets, scratches[0], *args)]
    scratches = scratches[: threads_for(work, len(scratches))]
    caller_works = work < _UNINTERRUPTED_WORK * len(scratches)
    shares = [_Share(kernel, (tickets, scratch, *args)) for scratch in scratches[caller_works:]]
    pool, results = _pool(), []
    pool.grow(len(shares))
    try:
        for share in shares:
            pool.shares.put(share)
        if caller_works:
            results.append(kernel(tickets, scratches[0], *args))
        else:
            while not any(share.results or share.error for share in shares):
                time.sleep(0.001)
    finally:
        tickets[0] = _NO_MORE_TASKS  # after Ctrl-C, the helpers stop with their current task
        for share in shares:
            share.close()
    for share in shares:
        if share.error:
            raise share.error
        results += share.results
    return results
