"""How a task reaches each shard."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

type Effect = Literal["assigns", "scans", "asks"]


class Runner:
    """Calls shards that are in this process's memory, or on its GPU. Files and Dask override it."""

    has_expensive_passes = False  # then the search works on a summary, and samples are copies
    budget = 0  # bytes for such a copy

    def map[T](
        self,
        shards: Sequence[Any],
        task: Callable[..., T],
        *arguments: Sequence[Any],
        effect: Effect = "asks",
    ) -> list[T]:
        """Call `task(shard, ...)` on each shard, with that shard's item of each argument.

        A task that "assigns" or "scans" reads all rows. One that "asks" may rely on the last one
        that assigned.
        """
        return [task(*each) for each in zip(shards, *arguments, strict=True)]


IN_PROCESS = Runner()
