"""Ward's cheapest partners for centres that are on the device."""

from typing import Any

import numpy as np
import torch

from .halves import PlacedCenters
from .kernels import partners as kernels
from .launch import cdiv, launch, multiplying
from .transfer import download, upload

_TILE = 64


def best_partners(
    centers: Any, weights: np.ndarray, origin: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    (k, d), device, heaviest = centers.shape, centers.tensor.device, weights.max()
    lightness = 1 / np.maximum(weights / heaviest, 1e-30)
    with torch.cuda.device_of(centers.tensor):
        placed, out = PlacedCenters(k, upload(origin, device)), centers.tensor.new_empty((2, k))
        placed.move_to(centers.tensor.contiguous())
        args = placed.halves, upload(lightness.astype(np.float32), device), out, k
        launch(kernels.best_partners, cdiv(k, _TILE), *args, TILE=_TILE, **multiplying(d))
    partners, costs = download(out)
    return partners.astype(np.intp), costs * heaviest
