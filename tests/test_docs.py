import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example_runs(code):
    exec(code, {})


@pytest.mark.parametrize(
    ("name", "printed", "written"),
    [
        ("penguins", "Gentoo", []),
        ("customer_segments", "Clear groups", ["segments.csv", "segments.html"]),
        ("palette", r"#[0-9a-f]{6} +2\d%", ["repainted.png"]),
        ("topics", r"texts:.* exception", []),
        ("faiss_ivf", r"kentroid centres: recall [7-9]\d", []),
    ],
)
def test_program_runs(python, monkeypatch, tmp_path, name, printed, written):
    monkeypatch.chdir(tmp_path)
    assert re.search(printed, python(ROOT / "examples" / f"{name}.py").stdout)
    assert sorted(path.name for path in tmp_path.iterdir()) == written
