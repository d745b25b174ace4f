import json
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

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
os.environ["MPLBACKEND"] = "agg"


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="for the shards")


def pytest_configure(config):
    if config.option.device == "cuda":
        import torch

        if not torch.cuda.is_available():
            os.environ["TRITON_INTERPRET"] = "1"
            torch.set_num_threads(1)
            from kentroid.backends.gpu import launch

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


@pytest.fixture
def kentroid(monkeypatch, capsys, tmp_path):
    """Run the command in this process, in a new folder; give its status, output and notices."""
    from kentroid.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["kentroid", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def browser(tmp_path):
    """Open a page at a phone's width, run a function's body in it, and give what that returns."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on the PATH")
    flags = "headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"
    flags += "disable-background-networking", "disable-component-update", "window-size=500,900"
    flags += ("no-sandbox",) * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def run(page, script):
        probe = tmp_path / "probe.html"
        probe.write_text(
            f"{page.read_text(encoding='utf-8')}<script>document.body.style.width = '360px';"
            f"const found = (() => {{ {script} }})();"
            "document.title = encodeURIComponent(JSON.stringify(found))</script>",
            encoding="utf-8",
        )
        args = [*(f"--{flag}" for flag in flags), f"--user-data-dir={tmp_path / 'profile'}"]
        done = subprocess.run(
            [program, *args, "--dump-dom", probe.as_uri()], capture_output=True, timeout=120
        )
        return json.loads(unquote(re.search("<title>(.*?)</title>", done.stdout.decode())[1]))

    return run
