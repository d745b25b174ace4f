"""Sends rows that were read here to a Dask cluster, for the command line."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from importlib.util import find_spec
from typing import Any

import numpy as np

_CHUNK_BYTES = 1 << 26  # within the range that Dask advises
_WAIT_SECONDS = 10  # for the scheduler, and for a worker to be restarted
_ATTEMPTS = 4  # a fit that loses a worker this often is probably what kills them


def on_cluster[T](address: str, work: Callable[..., T], *arrays: np.ndarray | None) -> T:
    """Call `work` with the arrays as Dask arrays.

    Dask cannot compute rows that were sent to it again, and its memory manager drops spare copies.
    So where a worker dies, the rows are sent anew and the work is repeated.
    """
    with _connect(address) as client:
        for _ in range(_ATTEMPTS):
            workers = set(client.nthreads())
            try:
                return work(*(None if each is None else _send(client, each) for each in arrays))
            except Exception as error:  # a loss shows in many ways, by what was under way
                if workers <= set(client.nthreads()) and not isinstance(
                    error, CancelledError | OSError
                ):
                    raise
                last = error
    raise ValueError(f"The fit failed {_ATTEMPTS} times on the Dask cluster, last with: {last}")


def _connect(address: str) -> Any:
    if not find_spec("distributed"):
        raise ValueError("--scheduler needs Dask. Install kentroid with its 'dask' extra.")
    from distributed import Client

    return Client(address, timeout=_WAIT_SECONDS)


def _send(client: Any, array: np.ndarray) -> Any:
    """As a Dask array, whose chunks are dealt out to the workers in turn."""
    import dask.array as da

    try:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
    except TimeoutError:
        raise ValueError("The Dask scheduler has no workers.") from None
    workers = sorted(client.nthreads())
    count = min(max(array.nbytes // _CHUNK_BYTES + 1, sum(client.nthreads().values())), len(array))
    chunks = []
    for at, part in enumerate(np.array_split(array, count)):
        home = workers[at % len(workers)]
        (future,) = client.scatter([np.ascontiguousarray(part)], home, hash=False)
        chunks.append(da.from_delayed(future, part.shape, part.dtype))
    return da.concatenate(chunks)
