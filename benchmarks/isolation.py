"""Calls a function in a new process, under the Python that its library needs.

Idle BLAS and OpenMP threads spoil the next timing, so no two libraries share a process.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
OLDER_PYTHON = ROOT / ".venv/older/bin/python"  # `make bench` sets it up
OLDER_LIBRARIES = "intelex", "k-means-constrained", "superkmeans"


def call_alone(contender: str, function: Callable[..., Any], *args: Any) -> Any:
    """`contender` starts with its library's name. If that is missing, the benchmark stops."""
    python = OLDER_PYTHON if contender.startswith(OLDER_LIBRARIES) else Path(sys.executable)
    if not python.exists():
        raise SystemExit(f"{contender} runs under {python}, which is missing. Run `make bench`.")
    with tempfile.TemporaryDirectory() as folder:
        letter = Path(folder, "call")
        letter.write_bytes(pickle.dumps((function, args), protocol=5))
        if subprocess.run([python, "-m", __name__, letter], cwd=ROOT).returncode:
            raise SystemExit(f"{contender} failed, so there is no fair comparison.")
        return pickle.loads(letter.read_bytes())


def confine_to(threads: int) -> None:
    """This process and those that it starts. intelex heeds affinity, and no variable."""
    for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
        os.environ[variable] = str(threads)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])


def compilations() -> list[None]:
    """A list that gains an item if kentroid, where it is loaded, has to compile from now on."""
    noted: list[None] = []
    if compiler := sys.modules.get("kentroid.backends.cpu.kernels.compiler"):
        compiler.on_first_compilation(lambda: noted.append(None))
    return noted


if __name__ == "__main__":
    letter = Path(sys.argv[1])
    function, args = pickle.loads(letter.read_bytes())
    letter.write_bytes(pickle.dumps(function(*args), protocol=5))
