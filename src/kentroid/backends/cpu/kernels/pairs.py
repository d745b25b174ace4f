"""Numbers as unevaluated sums of two floats, which carry about 32 digits (Dekker 1971)."""

from .compiler import helper
from .simd import fused

Pair = tuple[float, float]


@helper
def exact_sum(a: float, b: float) -> Pair:
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@helper
def add_pairs(a: Pair, b: Pair) -> Pair:
    high, low = exact_sum(a[0], b[0])
    return exact_sum(high, low + a[1] + b[1])


@helper
def multiply_pairs(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fused(a[0], b[0], -high) + (a[0] * b[1] + a[1] * b[0])
