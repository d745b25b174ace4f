"""Compiles the kernels without a GPU.

`compile_kernels.py FILE`, in the interpreter, records how some small fits launch them.
`compile_kernels.py FILE CAPABILITY` compiles each of those launches, and prints its shared memory.
"""

import importlib
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from kentroid.backends.gpu import launch as launching

SMALLEST_SHARED_MEMORY = 99 * 1024  # of the GPUs since sm_80


def record():
    launches, launch = {}, launching.launch

    def recording(kernel, grid, *args, **constants):
        key = kernel.fn.__module__, kernel.fn.__name__, d, str(constants)
        launches[key] = args, constants
        launch(kernel, grid, *args, **constants)

    launching.launch = recording
    from kentroid import KMeans
    from kentroid.backends.gpu.array import DeviceArray
    from kentroid.backends.gpu.partners import best_partners

    for d, dtype in (32, "f2"), (128, "f8"), (160, "f4"):
        X = np.random.default_rng(0).normal(size=(100, d)).astype(dtype)
        model = KMeans(65, init=X[:65], metric="cosine", max_iter=2, device="cuda").fit(X)
        model.transform(X)
        best_partners(DeviceArray(torch.tensor(X).double()), np.ones(100), np.zeros(d))
    launching._is_roomy = lambda device: True
    for name, tiles in ("screen", launching.screening_all), ("survey", launching.surveying):
        key = next(key for key in launches if key[1:3] == (name, d))
        args, constants = launches[key]
        launches[*key, "roomy"] = args, constants | tiles.__wrapped__(d, None)
    return launches


def compile_for(capability, launches):
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(driver)
    for (module, name, *rest), (args, constants) in launches.items():
        kernel = getattr(importlib.import_module(module), name)
        compiled = kernel.warmup(*args, grid=(1,), enable_fp_fusion=False, **constants)
        assert compiled.asm["cubin"]
        most = launching.ROOMY_BYTES if "roomy" in rest else SMALLEST_SHARED_MEMORY
        assert compiled.metadata.shared <= most, (name, constants)
        print(name, constants, compiled.metadata.shared)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        Path(sys.argv[1]).write_bytes(pickle.dumps(record()))
    else:
        compile_for(int(sys.argv[2]), pickle.loads(Path(sys.argv[1]).read_bytes()))
