"""Rows and centres as 16-bit integers, and the distances that their dot products bound.

Each vector has a step of its own, so an outlier costs the others no precision. Integer dot
products are exact; the only error is each vector's distance from its rounded self, and the
triangle inequality turns that into bounds.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiler import helper, kernel
from .exact import squared_distance
from .loops import spans, walk
from .reading import Source, prefetch_row, read_rows
from .simd import (
    LANES,
    PRODUCT_LANES,
    convert,
    fma,
    in_pairs,
    lane,
    load,
    maximum,
    minimum,
    reinterpret,
    short_products,
    splat,
    sqrt,
    store,
    total,
    totals,
)

SHORTS = 2 * LANES  # int16 values in a register; columns are padded to a multiple
FLOATS = 4 * LANES  # and to a multiple of this before they are rounded
TILE_ROWS = 32  # that are multiplied with a panel of centres while it is in the cache
PANEL = 2 * LANES  # centres that a tile holds across its lanes

_LENGTH = np.float32(32000)  # of a quantized vector: elements fit int16, dot products int32
_ROUNDER = np.float32(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
_SMALLEST_STEP = np.float32(1e-18)  # its square is still a normal float32
_LARGEST_SQUARE = np.float32(1e34)  # sums of such squares still fit in float32
# Expanding |x - c|^2 in float32 errs by less than this share of |x|^2 + |c|^2.
_EXPANSION_ERROR = np.float32(2.0**-19)
_ZERO = np.float32(0)
_INFINITY = np.float32(np.inf)


class Centers(NamedTuple):
    """Centres by slot. A slot without a centre has an infinite norm, and so has the last."""

    exact: np.ndarray  # float64 [k, d], by label
    label_of: np.ndarray  # uint32 [slots]: k where there is none
    slot_of: np.ndarray  # uint32 [k]
    shorts: np.ndarray  # int16 [slots + 1, d padded]
    panels: np.ndarray  # int32 [slots / PANEL, d padded / 2, PANEL]: the same, pairs transposed
    norms: np.ndarray  # float32 [slots + 1]: squared, less the expansion's error
    steps: np.ndarray  # float32 [slots + 1]
    drift: np.ndarray  # float32 [slots]: the length of the last move, rounded up


class Rounded(NamedTuple):
    """Rows, in the same form as the centres."""

    shorts: np.ndarray  # int16 [rows, d padded]
    norms: np.ndarray  # float32 [rows]
    steps: np.ndarray  # float32 [rows]


class Batch(NamedTuple):
    """One thread's rounded rows, and their products with the centres."""

    single: np.ndarray  # intp [1]
    values: np.ndarray  # float32 [1, d padded]
    rounded: Rounded
    places: np.ndarray  # intp [rows]: 0, 1, 2, ...
    dots: np.ndarray  # int32 [up to TILE_ROWS, slots]


@helper
def quantize(values: np.ndarray, shorts: np.ndarray, at: int) -> tuple[Any, Any]:
    """Round values[0] into shorts[at], and give its norm and step.

    A vector that float32 cannot hold gets an infinite step, which bounds nothing.
    """
    squares = splat(_ZERO, FLOATS)
    for column in walk(0, values.shape[1], FLOATS):
        chunk = load(values, (0, column), FLOATS)
        squares = fma(chunk, chunk, squares)
    square = total(squares)
    step = maximum(sqrt(square) / _LENGTH, _SMALLEST_STEP)
    per_step = np.float32(1) / step
    lengths = splat(np.int32(0), PRODUCT_LANES)
    for column in walk(0, shorts.shape[1], SHORTS):
        scaled = fma(load(values, (0, column), SHORTS), per_step, _ROUNDER)
        rounded = convert(reinterpret(scaled, np.int32), np.int16)
        store(shorts, (at, column), rounded)
        lengths += short_products(rounded, rounded)
    if not square < _LARGEST_SQUARE:
        return _ZERO, _INFINITY
    return np.float32(total(lengths)) * step * step * (np.float32(1) - _EXPANSION_ERROR), step


@helper
def take_in(source: Source, batch: Batch, row: int, next_row: int, out: Rounded, at: int) -> None:
    """Read a row and round it into place `at`, while the next one is fetched."""
    batch.single[0] = row
    read_rows(source, batch.single, 1, batch.values)
    prefetch_row(source, minimum(next_row, source.n_rows - 1))
    out.norms[at], out.steps[at] = quantize(batch.values, out.shorts, at)


@helper
def blur_of(n_columns: int) -> float:
    """How many steps a vector can be from its rounded self, float32's roundings included."""
    return np.float32(0.5) * sqrt(np.float32(n_columns)) + np.float32(0.125)


@helper
def rounded_squares(dots: Any, norms: Any, steps: Any, norm: float, step: float) -> Any:
    """Squared distances from one rounded row to a vector of rounded centres."""
    products = convert(dots, np.float32) * (steps * (step * np.float32(-2)))
    return maximum(products + (norms + norm), _ZERO)


@helper
def lower_bounds(dots: Any, norms: Any, steps: Any, norm: float, step: float, blur: float) -> Any:
    """From one row to a vector of centres."""
    return sqrt(rounded_squares(dots, norms, steps, norm, step)) - (steps + step) * blur


@helper
def upper_bound(
    lower: float, centers: Centers, slot: int, norm: float, step: float, blur: float
) -> float:
    """The upper bound that goes with a lower one. Infinite or NaN where there is none."""
    rounding = (centers.steps[slot] + step) * blur
    rounded = lower + rounding
    expansion = np.float32(2) * _EXPANSION_ERROR * (centers.norms[slot] + norm)
    return sqrt(rounded * rounded + expansion) + rounding


@helper
def one_dot(shorts: np.ndarray, at: int, centers: np.ndarray, slot: int) -> int:
    dots = splat(np.int32(0), PRODUCT_LANES)
    for column in walk(0, shorts.shape[1], SHORTS):
        row = load(shorts, (at, column), SHORTS)
        dots += short_products(row, load(centers, (slot, column), SHORTS))
    return total(dots)


@helper
def four_dots(
    shorts: np.ndarray, at: int, centers: np.ndarray, slots: np.ndarray, first: int
) -> Any:
    """Between shorts[at] and the four centres from slots[first] on."""
    p, q, r, s = slots[first], slots[first + 1], slots[first + 2], slots[first + 3]
    a = b = c = d = splat(np.int32(0), PRODUCT_LANES)
    for column in walk(0, shorts.shape[1], SHORTS):
        row = load(shorts, (at, column), SHORTS)
        a += short_products(row, load(centers, (p, column), SHORTS))
        b += short_products(row, load(centers, (q, column), SHORTS))
        c += short_products(row, load(centers, (r, column), SHORTS))
        d += short_products(row, load(centers, (s, column), SHORTS))
    return totals(a, b, c, d)


@helper
def _repeat_pair(row: np.ndarray, pair: int) -> Any:
    word = lane(reinterpret(load(row, 2 * pair, 2), np.int32), 0)
    return reinterpret(splat(word, LANES), np.int16)


@helper
def panel_dots(
    p: np.ndarray, q: np.ndarray, r: np.ndarray, s: np.ndarray, panel: np.ndarray
) -> Any:
    """Between four rows and one panel: for each row, the panel's left half and then its right."""
    a = b = c = d = e = f = g = h = splat(np.int32(0), PRODUCT_LANES)
    for pair in range(len(panel)):
        left = reinterpret(load(panel, (pair, 0), LANES), np.int16)
        right = reinterpret(load(panel, (pair, LANES), LANES), np.int16)
        row = _repeat_pair(p, pair)
        a, b = a + short_products(row, left), b + short_products(row, right)
        row = _repeat_pair(q, pair)
        c, d = c + short_products(row, left), d + short_products(row, right)
        row = _repeat_pair(r, pair)
        e, f = e + short_products(row, left), f + short_products(row, right)
        row = _repeat_pair(s, pair)
        g, h = g + short_products(row, left), h + short_products(row, right)
    return (
        in_pairs(a),
        in_pairs(b),
        in_pairs(c),
        in_pairs(d),
        in_pairs(e),
        in_pairs(f),
        in_pairs(g),
        in_pairs(h),
    )


@helper
def tile_dots(
    shorts: np.ndarray, places: np.ndarray, panels: np.ndarray, n_panels: int, dots: np.ndarray
) -> None:
    """Between the rows at these places and whole panels, four rows by one panel at a time."""
    last = len(places) - 1
    for panel in range(n_panels):
        for at in walk(0, len(places), 4):
            p, q = shorts[places[at]], shorts[places[minimum(at + 1, last)]]
            r, s = shorts[places[minimum(at + 2, last)]], shorts[places[minimum(at + 3, last)]]
            a, b, c, d, e, f, g, h = panel_dots(p, q, r, s, panels[panel])
            first = panel * PANEL
            store(dots, (at, first), a)
            store(dots, (at, first + LANES), b)
            store(dots, (at + 1, first), c)
            store(dots, (at + 1, first + LANES), d)
            store(dots, (at + 2, first), e)
            store(dots, (at + 2, first + LANES), f)
            store(dots, (at + 3, first), g)
            store(dots, (at + 3, first + LANES), h)


@helper
def multiply_rows(source: Source, batch: Batch, first: int, count: int, centers: Centers) -> None:
    """Fill the batch with consecutive rows, and their products with all centres."""
    for at in walk(0, count, 1):
        take_in(source, batch, first + at, first + at + 1, batch.rounded, at)
    n_panels = (len(centers.exact) + PANEL - 1) // PANEL
    tile_dots(batch.rounded.shorts, batch.places[:count], centers.panels, n_panels, batch.dots)


@kernel
def place_centers(
    tickets: np.ndarray, values: np.ndarray, moved: np.ndarray, origin: np.ndarray, centers: Centers
) -> None:
    """Move the centres to new positions, one panel a task, and note how far each went."""
    k, n_columns = moved.shape
    for panel, _ in spans(tickets, len(centers.panels), 1):
        for at in range(PANEL):
            slot = panel * PANEL + at
            label = centers.label_of[slot]
            if label == k:
                continue
            drift = sqrt(squared_distance(moved, label, centers.exact, label, n_columns))
            centers.drift[slot] = drift * (1 + 2.0**-22)
            if drift == 0:
                continue
            for column in range(n_columns):
                centers.exact[label, column] = moved[label, column]
                values[0, column] = moved[label, column] - origin[column]
            centers.norms[slot], centers.steps[slot] = quantize(values, centers.shorts, slot)
            for pair in range(centers.panels.shape[1]):
                word = reinterpret(load(centers.shorts, (slot, 2 * pair), 2), np.int32)
                store(centers.panels, (panel, pair, at), word)
