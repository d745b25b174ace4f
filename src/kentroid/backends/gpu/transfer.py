"""Finding the device, and moving arrays to it and from it."""

from typing import Any

import numpy as np
import torch

from kentroid._utils import threads

from .kernels.common import INTERPRETED

_DIRECT_BYTES = 1 << 22  # below this, staging costs more than it saves
_STAGE_BYTES = 1 << 26  # of pinned memory, which is filled while the one before is sent
_COPYING_THREADS = 8  # about what it takes to keep up with the bus
_AMPERE = 8, 0  # the oldest compute capability that the kernels are compiled for


def find_device(name: str = "cuda") -> torch.device:
    if INTERPRETED.value:
        return torch.device("cpu")
    if not torch.cuda.is_available():
        why = "finds no GPU" if torch.version.cuda else "was built without CUDA"
        raise ValueError(f"device={name!r} needs an NVIDIA GPU, but this Torch {why}.")
    index = torch.device(name).index
    if (index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device={name!r}, but Torch sees {torch.cuda.device_count()} GPU(s).")
    device = torch.device("cuda", torch.cuda.current_device() if index is None else index)
    if (capability := torch.cuda.get_device_capability(device)) < _AMPERE:
        raise ValueError(
            f"{torch.cuda.get_device_name(device)} has compute capability "
            f"{capability[0]}.{capability[1]}, and kentroid needs 8.0 (Ampere) or later. "
            "Use device='cpu'."
        )
    return device


def free_bytes(device: torch.device, wanted: int) -> int:
    """Of the device's memory. The driver is slow to ask, so a small wish is simply granted."""
    if device.type == "cpu" or wanted < _STAGE_BYTES:
        return wanted
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return wanted if wanted < cached else int(cached + torch.cuda.mem_get_info(device)[0])


def upload(array: np.ndarray, device: torch.device, n_threads: int = 1) -> torch.Tensor:
    """A copy in row order, from any layout and byte order."""
    dtype = array.dtype.newbyteorder("=")
    if array.nbytes < _DIRECT_BYTES:
        return torch.from_numpy(np.array(array, dtype, order="C")).to(device)
    kind = torch.from_numpy(np.empty(0, dtype)).dtype
    out = torch.empty(array.shape, dtype=kind, device=device)
    step = max(_STAGE_BYTES // array[:1].nbytes, 1)
    for start in range(0, len(array), step):
        # Torch reuses a pinned buffer only once its copy is done, so filling overlaps sending.
        part = array[start : start + step]
        stage = torch.empty(part.shape, dtype=kind, pin_memory=device.type == "cuda")
        shares = min(n_threads, _COPYING_THREADS)
        pairs = zip(
            np.array_split(stage.numpy(), shares), np.array_split(part, shares), strict=True
        )
        threads.for_each(lambda pair: np.copyto(*pair), list(pairs), shares)
        out[start : start + step].copy_(stage, non_blocking=True)
    return out


def download(tensor: torch.Tensor) -> Any:
    """NumPy has no bfloat16, and float32 holds it exactly."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy()
