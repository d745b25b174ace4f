"""Sends rows that were read here to a Dask cluster, for the command line."""

from importlib.util import find_spec
from typing import Any

import numpy as np

_CHUNK_BYTES = 1 << 26


def connect(address: str) -> Any:
    if not find_spec("distributed"):
        raise ValueError("--scheduler needs Dask. Install kentroid with its 'dask' extra.")
    from distributed import Client

    return Client(address, timeout=10)


def send(client: Any, array: np.ndarray) -> Any:
    """As a Dask array, with a copy of each chunk on a second worker in case the first is lost."""
    import dask.array as da

    workers = sorted(client.nthreads())
    if not workers:
        raise ValueError("The Dask scheduler has no workers.")
    count = min(max(array.nbytes // _CHUNK_BYTES + 1, sum(client.nthreads().values())), len(array))
    chunks = []
    for at, part in enumerate(np.array_split(array, count)):
        homes = list({workers[at % len(workers)], workers[(at + 1) % len(workers)]})
        (future,) = client.scatter([np.ascontiguousarray(part)], homes, broadcast=True, hash=False)
        chunks.append(da.from_delayed(future, part.shape, part.dtype))
    return da.concatenate(chunks)
