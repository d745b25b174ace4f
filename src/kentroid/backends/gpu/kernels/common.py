"""What all kernels share."""

from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)


def kernel(function: Callable[..., None]) -> Any:
    """Triton would otherwise compile anew where a count is 1 or a multiple of 16."""
    counts = [name for name in ("n", "k", "turn") if name in function.__annotations__]
    return triton.jit(function, do_not_specialize=counts)


@triton.jit
def span(number: tl.tensor, SIZE: tl.constexpr) -> tl.tensor:
    """The positions in one tile, in 64 bits, since they are multiplied by row lengths."""
    return tl.cast(number, tl.int64) * SIZE + tl.arange(0, SIZE)


@triton.jit
def reserve(counter: tl.tensor, wanted: tl.tensor) -> tl.tensor:
    """A slot in a shared list for each lane that wants one. Their order differs between runs."""
    flags = wanted.to(tl.int32)
    count = tl.sum(flags)
    return tl.atomic_add(counter, count, count > 0, sem="relaxed") + tl.cumsum(flags) - 1
