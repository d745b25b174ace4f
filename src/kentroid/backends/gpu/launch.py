"""How the kernels are tiled and started."""

from functools import cache
from typing import Any

import torch

PAD = 256  # rows and centres are padded to whole tiles of any kernel
READ_VALUES = 1024  # that a program reads as float64 at once
ROOMY_BYTES = 150_000  # of shared memory, for the widest tiles

Grid = int | tuple[int, int]


def cdiv(count: int, size: int) -> int:
    return -(-count // size)


def launch(kernel: Any, grid: Grid, *args: Any, **constants: Any) -> Any:
    """Without fused multiply-adds of the compiler's own, so that a row minus itself is 0."""
    return kernel[_three_sided(grid)](*args, **constants, enable_fp_fusion=False)


class Launcher:
    """For a caller whose arguments keep their types and alignment from pass to pass.

    Triton takes longer to inspect the arguments than most of these kernels take to run.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], tuple[Any, list[Any]]] = {}

    def __call__(self, kernel: Any, grid: Grid, *args: Any, **constants: Any) -> None:
        key = kernel.fn, *constants.values()
        if key in self._known:
            compiled, rest = self._known[key]
            compiled[_three_sided(grid)](*args, *rest)
        elif compiled := launch(kernel, grid, *args, **constants):  # the interpreter gives None
            self._known[key] = compiled, [constants[name] for name in kernel.arg_names[len(args) :]]


def _three_sided(grid: Grid) -> tuple[int, int, int]:
    return (*grid, 1) if isinstance(grid, tuple) else (grid, 1, 1)


@cache
def standing_grid(device: torch.device) -> int:
    """Enough programs to fill the device, for work whose size only the device knows."""
    if device.type == "cpu":
        return 2
    return 4 * int(torch.cuda.get_device_properties(device).multi_processor_count)


def width(d: int) -> int:
    """Of the stored halves."""
    return max(1 << (d - 1).bit_length(), 16) if d <= 128 else cdiv(d, 64) * 64


@cache
def reading(d: int) -> dict[str, int]:
    """For kernels that read whole rows as float64."""
    step = min(width(d), 64)
    return {"D": d, "ROWS": READ_VALUES // step, "STEP": step}


@cache
def reading_centers(d: int) -> dict[str, int]:
    """Centres are few, so each program takes few."""
    return {"D": d, "ROWS": READ_VALUES // 256, "STEP": multiplying(d)["STEP"]}


@cache
def multiplying(d: int) -> dict[str, int]:
    """Short rows are multiplied in one step, and stay in shared memory."""
    return {"W": width(d), "STEP": width(d) if d <= 128 else 64}


def block_rows(d: int) -> int:
    """Rows that share their bounds."""
    return 128


def _tiles(rows: int, centers: int, warps: int, stages: int) -> dict[str, int]:
    return {"ROWS": rows, "CENTERS": centers, "num_warps": warps, "num_stages": stages}


@cache
def _is_roomy(device: torch.device) -> bool:
    if device.type == "cpu":
        return False
    return torch.cuda.get_device_properties(device).shared_memory_per_block_optin >= ROOMY_BYTES


@cache
def screening_all(d: int, device: torch.device) -> dict[str, int]:
    wide = _tiles(128, 256 if _is_roomy(device) else 128, 8, 3)
    return {"BLOCK": 0} | (wide if d > 128 else _tiles(128, 64, 4, 2))


@cache
def screening_contenders(d: int, device: torch.device) -> dict[str, int]:
    return {"BLOCK": block_rows(d)} | (_tiles(128, 32, 4, 3) if d > 128 else _tiles(128, 16, 4, 1))


@cache
def surveying(d: int, device: torch.device) -> dict[str, int]:
    wide = _tiles(block_rows(d), 256 if _is_roomy(device) else 128, 8, 3)
    return {"SCAN": 256} | (wide if d > 128 else _tiles(block_rows(d), 64, 4, 2))


@cache
def triaging(d: int, k: int) -> dict[str, int]:
    tiles = {"SCAN": 256, "num_warps": 2} if k <= 512 else {"SCAN": 1024}
    return {"W": width(d), "ROWS": block_rows(d), "FEW": 32 if d > 64 else 16} | tiles


@cache
def rescreening(d: int) -> dict[str, int]:
    return {"TILE": 128, "num_warps": 8} if d > 128 else {"TILE": 64}
