"""The manual's examples run, its commands print what it shows, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def found(pattern):
    return [
        pytest.param(each, id=page.name)
        for page, text in PAGES.items()
        for each in re.findall(pattern, text, re.DOTALL)
    ]


@pytest.mark.parametrize("code", found(r"```python\n(.*?)```"))
def test_example_runs(monkeypatch, tmp_path, code):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize(
    "transcript", found(r"```console\n(.*?)```") + found(r"[`\n](kentroid \S+ examples/[^`\n]*)")
)
def test_commands_print_what_is_shown(kentroid, monkeypatch, tmp_path, transcript):
    """A line of three dots stands for any lines. Tables are padded as Rich's version likes."""

    def unpadded(text):
        return re.sub(r"([ ─])\1+", r"\1", text)

    monkeypatch.setenv("COLUMNS", "120")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for step in filter(None, re.split(r"(?m)^\$ ", transcript)):
        command, *shown = unpadded(step).splitlines()
        status, printed, _ = kentroid(*shlex.split(command)[1:])
        pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown)
        assert status == 0 and re.match(pattern, unpadded(printed)), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
        assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings], anchor


@pytest.mark.parametrize(
    ("name", "printed", "written"),
    [
        ("penguins", "Gentoo", []),
        ("customer_segments", "Clear groups", ["segments.html", "segments.xlsx"]),
        ("palette", r"#[0-9a-f]{6} +2\d%", ["repainted.png"]),
        ("depots", r"Area 4: 1,3\d\d parcels", ["depots.png"]),
        ("topics", r"texts:.* exception", []),
        ("faiss_ivf", r"kentroid centres: recall [7-9]\d", []),
    ],
)
def test_program_runs(python, monkeypatch, tmp_path, name, printed, written):
    monkeypatch.chdir(tmp_path)
    assert re.search(printed, python(ROOT / "examples" / f"{name}.py").stdout)
    assert sorted(path.name for path in tmp_path.iterdir()) == written
