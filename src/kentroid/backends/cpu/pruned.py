"""Labels rows among very many centres. The method is in `kernels.pruning`."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from kentroid._utils import threads
from kentroid.core.sampling import GOLDEN, scattered_positions
from kentroid.core.space import squared_lengths

from .kernels import pruning
from .kernels.pruning import CHUNK, RADIUS, TASK_ROWS, Projection
from .kernels.quantizing import PANEL, SHORTS, Centers
from .pool import as_panels
from .quantized import empty_batch
from .rows import Rows, aligned, round_up

LEAST_CENTERS = 256  # with fewer, projecting a row costs what it saves
_FEW_COLUMNS = 8  # in which differences cost no more than the tile
_MOST_COLUMNS = 4096  # finding the axes takes the cube of this
_FOR_AXES = 2048  # centres that show the principal axes
_TRIAL_ROWS, _TRIAL_CENTERS = 48, 4096  # that show how many centres would pass
_AXIS_LENGTH = 32000  # as for any rounded vector
_ALONE = 3.0  # a centre that is measured alone costs this many times its share of a tile
_WORTH = 0.8  # of the whole tile's work, above which the gain is within the estimate's error

_blas = cache(ThreadpoolController)


def is_worth_trying(n_rows: int, k: int, d: int) -> bool:
    """Whether finding the axes, in products of 16-bit numbers, is small beside the pass."""
    set_up = 2e8 + 8 * d * (d * (min(k, _FOR_AXES) + 8 * d) + k * (d // 4 + 100))
    return (
        k >= LEAST_CENTERS
        and _FEW_COLUMNS < d <= _MOST_COLUMNS
        and n_rows * k * (d + 32) > 8 * set_up
    )


def projection_of(centers: np.ndarray, rows: Rows) -> Projection | None:
    """On as many axes as take the least work for a sample of the rows. None if none would pay.

    BLAS may round differently from run to run here, which changes no label.
    """
    (k, d), origin = centers.shape, rows.space.origin
    shuffled = np.argsort(np.arange(k) * GOLDEN % 1)  # so that a near one comes early
    with np.errstate(all="ignore"), _blas().limit(limits=1):
        some = centers[shuffled[:_TRIAL_CENTERS]] - origin
        trial = rows.take(scattered_positions(rows.n_rows, _TRIAL_ROWS)) - origin
        if not (abs(some).max() < 1e9 and abs(trial).max() < 1e9):
            return None
        spread = (some[:_FOR_AXES] - some.mean(axis=0)).astype(np.float32)
        axes = np.linalg.eigh(spread.T @ spread)[1][:, ::-1].astype(np.float64)
        m = _best_width(trial @ axes, some @ axes, k)
        if not m:
            return None
        whole = np.zeros((m, round_up(d, SHORTS)), np.int16)
        whole[: min(m, d), :d] = np.rint(axes[:, :m].T * _AXIS_LENGTH)
        exact = whole[:, :d].astype(np.float64)
        axis_step = 1 / np.sqrt(abs(exact @ exact.T).sum(axis=1).max() * (1 + 1e-9))  # Gershgorin
        labels = np.resize(shuffled, round_up(k, 64)).astype(np.uint32)
        points = ((centers - origin) @ exact.T)[labels] * axis_step
    lengths = np.sqrt(squared_lengths(points))
    if not lengths.max() < 1e9:
        return None
    per_unit = RADIUS / max(2 * np.quantile(lengths, 0.99), 1e-9)
    codes = np.rint(points * np.minimum(per_unit, RADIUS / np.maximum(lengths, 1e-300))[:, None])
    halves = np.ceil(-squared_lengths(codes) / 2).astype(np.int32)
    return Projection(_in_panels(whole), axis_step, per_unit, labels, _in_panels(codes), halves)


def _best_width(trial: np.ndarray, centers: np.ndarray, k: int) -> int:
    """0 where the whole tile is quicker. Both are on all the axes."""
    d = centers.shape[1]
    widths = [m for m in (32, 64, 96, 128, 192, 256, 384, 512, 768) if m <= max(d // 2, 32)]
    # The nearest so far among a random half of the centres sets the test for the other half.
    first, others = np.array_split(centers, 2)
    limits = _squares(trial, first).min(axis=1, keepdims=True)
    works = []
    for m in widths:
        passed = np.mean(_squares(trial[:, :m], others[:, :m]) <= limits) * len(others)
        alone = (1 + passed) * np.log2(k / 32) * _ALONE * (d + 64)
        works.append(k * (m + 8) + alone + m * d + 64 * d)
    best = int(np.argmin(works))
    return widths[best] if works[best] < _WORTH * k * (d + 24) else 0


def _squares(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return squared_lengths(points)[:, None] + squared_lengths(others) - 2 * points @ others.T


def _in_panels(whole: np.ndarray) -> np.ndarray:
    return as_panels(whole.astype(np.int16).view(np.int32), PANEL, np.int32)


def label(rows: Rows, centers: Centers, projection: Projection, labels: np.ndarray) -> bool:
    """False if some row has no finite distance."""
    m, d = 2 * projection.panels.shape[1], rows.n_columns
    work = rows.n_rows * (200 + 4 * d + len(projection.labels) * m / 64)
    scratches = [
        pruning.Scratch(
            batch=empty_batch(TASK_ROWS, m, d),
            row=aligned((1, d), np.float64),
            projected=aligned((TASK_ROWS, m), np.int16),
            norms=aligned(TASK_ROWS, np.float64),
            tests=aligned(TASK_ROWS, np.int32),
            masks=aligned((TASK_ROWS, CHUNK // 8 + 8), np.uint8),
            listed=aligned(TASK_ROWS * (CHUNK + 4) + 8, np.uint32),
            ends=aligned(TASK_ROWS + 1, np.intp),
            lower=aligned(TASK_ROWS, np.float32),
            upper=aligned(TASK_ROWS, np.float32),
        )
        for _ in range(threads.threads_for(work, rows.threads))
    ]
    args = rows.source, centers, projection, labels
    return all(threads.run(pruning.label_pruned, scratches, work, *args))
