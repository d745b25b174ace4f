"""Threads, forks, signals, caches and other processors."""

import ast
import json
import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from oracle import blobs
from sklearn.model_selection import GridSearchCV

import kentroid
from kentroid import KMeans
from kentroid._utils.threads import count_threads, for_each

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
PACKAGE = Path(kentroid.__file__).parent


def test_fits_from_several_threads():
    X = blobs(30_000, 5, 9)
    with ThreadPoolExecutor(4) as pool:
        costs = set(pool.map(lambda _: KMeans(12, random_state=0).fit(X).inertia_, range(8)))
    assert costs == {KMeans(12, random_state=0, n_jobs=1).fit(X).inertia_}


def test_inside_a_parallel_grid_search():
    search = GridSearchCV(KMeans(random_state=0), {"n_clusters": [2, 5]}, n_jobs=2, cv=2)
    assert search.fit(blobs(2000, 3, 5)).best_params_ == {"n_clusters": 5}


@posix
def test_fit_after_fork(python):
    script = """
import os, numpy as np, kentroid
X = np.random.default_rng(0).random((50_000, 4))
cost = lambda: kentroid.KMeans(9, random_state=0, n_jobs=2).fit(X).inertia_
before = cost()
if os.fork() == 0:
    os._exit(0 if cost() == before else 1)
print(os.wait()[1])
"""
    assert python("-c", script).stdout == "0\n"


@posix
def test_ctrl_c_stops_a_pass_that_would_take_many_minutes(python):
    script = """
import os, signal, threading, numpy as np, kentroid
values = np.random.default_rng(0).random(10**7, np.float32)
X = np.lib.stride_tricks.sliding_window_view(values, 1024)
model = kentroid.KMeans.from_centers(X[:8192])
expected = model.predict(X[:99]).tolist()
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts deaf to it.
threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    model.predict(X)
except KeyboardInterrupt:
    print(model.predict(X[:99]).tolist() == expected)
"""
    assert python("-c", script).stdout == "True\n"


def test_omp_num_threads_is_a_limit(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (count_threads(None), count_threads(3)) == (1, 3)


def test_other_vector_widths(python):
    """128 bits runs on a processor model without AVX; 512 is split into the registers at hand."""
    machines = [{"NUMBA_CPU_NAME": "generic"}, {"KENTROID_VECTOR_BITS": "512"}]
    folder = Path(__file__).parent
    tests = [
        folder / "backends/cpu/test_kernels.py",
        f"{folder}/estimators/test_promises.py::test_exact_and_k_means_k",
    ]

    def run(machine):
        lanes = python(
            "-c", "from kentroid.backends.cpu.kernels.simd import LANES; print(LANES)", **machine
        )
        python(
            "-m", "pytest", "-qx", "-pno:cacheprovider", *tests, KENTROID_EXAMPLES="20", **machine
        )
        return int(lanes.stdout)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, machines)) == [4, 16]


def test_compiles_once_and_says_so(python, tmp_path):
    (tmp_path / "rows.csv").write_text("1,2\n2,1\n8,9\n9,8\n")
    command = "-m", "kentroid", "fit", tmp_path / "rows.csv", "-k", 2, "--json"
    first, second = (python(*command, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for _ in range(2))
    assert "Compiling" in first.stderr
    assert second.stderr == ""
    assert json.loads(second.stdout)["sizes"] == [2, 2]


def test_a_cache_that_cannot_be_written(python, tmp_path):
    script = """
import sys, tempfile
def refuse(*args, **kwargs): raise PermissionError
if sys.argv[1] == "read-only":
    tempfile.TemporaryFile = refuse  # how Numba probes a folder; root could write to any
import kentroid, kentroid.backends.cpu.kernels.compiler as compiler
compiler.on_first_compilation(lambda: print("compiling"))
print(kentroid.KMeans.from_centers([[0.0], [9]]).transform([[8.0]]).tolist())
"""
    cold, _, warm = (
        python("-c", script, mode, NUMBA_CACHE_DIR=str(tmp_path))
        for mode in ("read-only", "writable", "read-only")
    )
    assert cold.stdout == "compiling\n[[8.0, 1.0]]\n" and cold.stderr.count("cannot keep") == 1
    assert (warm.stdout, warm.stderr) == ("[[8.0, 1.0]]\n", "")


def test_no_item_is_dropped_when_the_caller_finishes_first():
    """The helper is held up just after it has taken the first item."""
    done, has_taken, caller = [], threading.Event(), threading.current_thread()

    class Items(Sequence):
        def __len__(self):
            return 3

        def __getitem__(self, at):
            if threading.current_thread() is not caller and not has_taken.is_set():
                has_taken.set()
                time.sleep(0.1)
            return range(3)[at]

    for_each(lambda item: (has_taken.wait(1), done.append(item)), Items(), 2)
    assert sorted(done) == [0, 1, 2]


def test_heavy_libraries_load_only_on_use(python):
    script = "import sys, kentroid.cli.app, kentroid.api.functions; print(sorted(sys.modules))"
    assert not {"sklearn", "matplotlib", "pandas"} & set(
        ast.literal_eval(python("-c", script).stdout)
    )


def test_simultaneous_first_runs_keep_each_dtypes_code_apart(python, tmp_path):
    script = """
import sys, numpy as np
from kentroid.backends.cpu.loading import in_memory
data = in_memory(np.array([[1], [3], [8]], sys.argv[1]), None, 1)
print((data.shards[0].costs(np.zeros((1, 1))) / data.space.scale**2).tolist())
"""

    def run(dtype):
        return python("-c", script, dtype, NUMBA_CACHE_DIR=str(tmp_path)).stdout

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(run, ["f4", "f8", "u1"])) == {"[1.0, 9.0, 64.0]\n"}
        for path in list(tmp_path.rglob("*.nbc"))[::3]:
            path.write_bytes(path.read_bytes()[:100])  # as a power cut might leave it
        assert set(pool.map(run, ["f4", "f8", "u1"])) == {"[1.0, 9.0, 64.0]\n"}


@posix
@pytest.mark.parametrize("how", ["interrupt()", "Finalized()", "wrapped()"])
def test_ctrl_c_ends_a_command_quietly_and_leaves_the_old_output(python, tmp_path, how):
    (tmp_path / "rows.csv").write_text("1,2\n2,1\n8,9\n9,8\n")
    (tmp_path / "out.csv").write_text("old")
    script = f"""
import signal, time, kentroid.cli, kentroid.table.write as writing
def interrupt(*_): signal.raise_signal(signal.SIGINT)
class Finalized: __del__ = interrupt
def wrapped():
    try: interrupt()
    except KeyboardInterrupt: raise ValueError("damaged")
def write(file, *_):
    file.write(b"new")
    {how}
    for _ in range(999): time.sleep(0.01)
writing.write_text = write
signal.signal(signal.SIGINT, signal.default_int_handler)
kentroid.cli.main()
"""
    done = python(
        "-c", script, "fit", tmp_path / "rows.csv", "-o", tmp_path / "out.csv", check=False
    )
    assert (done.returncode, "Error" in done.stderr or "Traceback" in done.stderr) == (130, False)
    assert {path.name: path.read_text()[:3] for path in tmp_path.iterdir()} == {
        "rows.csv": "1,2",
        "out.csv": "old",
    }
