import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("KENTROID_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="for the shards")


def pytest_configure(config):
    if config.option.device == "cuda":
        import torch

        if not torch.cuda.is_available():
            os.environ["TRITON_INTERPRET"] = "1"
            torch.set_num_threads(1)
            from kentroid.gpu import launch

            launch.READ_VALUES *= 32  # the interpreter takes as long for any size of tile
            # The interpreter also computes the lanes that a kernel masks out.
            for kind in "Runtime", "Deprecation":
                config.addinivalue_line("filterwarnings", f"ignore::{kind}Warning:triton")


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "gpu" and config.option.device != "cuda") or None


@pytest.fixture(scope="session")
def device(request):
    return request.config.option.device


@pytest.fixture
def python():
    """Run Python in a new process, with extra environment variables."""

    def run(*args, check=True, stdin=None, **variables):
        done = subprocess.run(
            [sys.executable, *map(str, args)],
            env=os.environ | variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=240,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run
