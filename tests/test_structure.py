"""The package's shape, as docs/architecture.md describes it, and what editors and help() show."""

import ast
import doctest
import inspect
import re
from graphlib import TopologicalSorter
from pathlib import Path

import mypy.api
import pytest

import kentroid
from kentroid._utils import types
from kentroid.algorithms.init import STARTS
from kentroid.algorithms.search import EFFORTS
from kentroid.core.distances import METRICS

PACKAGE = Path(kentroid.__file__).parent
ARCHITECTURE = (Path(__file__).parents[1] / "docs/architecture.md").read_text(encoding="utf-8")
MODULES = {
    tuple(
        part for part in path.relative_to(PACKAGE).with_suffix("").parts if part != "__init__"
    ): path
    for path in PACKAGE.rglob("*.py")
}


def imports_of(path, nodes=None):
    """Each module that it names, by default anywhere in the file, as the parts of its full name."""
    folder = ("kentroid", *path.relative_to(PACKAGE).parts[:-1])
    for node in nodes or ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = folder[: len(folder) + 1 - node.level] if node.level else ()
            module = (*start, *(node.module.split(".") if node.module else ()))
            yield from ((*module, alias.name) for alias in node.names)


def modules_in(names):
    own = (name[1:] for name in names if name[0] == "kentroid")
    return {name if name in MODULES else name[:-1] for name in own}


GRAPH = {module: modules_in(imports_of(path)) for module, path in MODULES.items()}


def test_a_folder_imports_only_from_those_below_it():
    listing = re.search(r"```\nsrc/kentroid/\n(.*?)```", ARCHITECTURE, re.DOTALL)[1]
    layers = ["__main__", *re.findall(r"(?m)^  (\w+)", listing)]
    assert sorted(layers) == sorted({module[0] for module in MODULES if module})
    for module, imported in GRAPH.items():
        for other in imported if module else ():
            assert layers.index(other[0]) >= layers.index(module[0]), (module, other)


def test_no_modules_import_each_other():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(MODULES)


@pytest.mark.parametrize("parent", ["table", "backends", "algorithms"])
def test_no_subfolders_import_each_other(parent):
    graph = {}
    for module, imported in GRAPH.items():
        if module[:1] == (parent,):
            others = {other[:2] for other in imported if other[0] == parent}
            graph.setdefault(module[:2], set()).update(others - {module[:2]})
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_importing_the_package_reaches_only_syntax_of_python_3_12():
    """There, every import at a file's top level is carried out."""
    seen, waiting = set(), [()]
    while waiting:
        seen.add(module := waiting.pop())
        tree = ast.parse(MODULES[module].read_text(encoding="utf-8"), feature_version=(3, 12))
        named = modules_in(imports_of(MODULES[module], tree.body))
        waiting += named - seen
    assert ("estimators", "kmeans") in seen


def test_numbas_private_parts_are_named_in_one_file():
    """They are why pyproject.toml gives Numba an upper bound."""
    users = {
        path.name
        for path in MODULES.values()
        if any(name[:2] == ("numba", "core") for name in imports_of(path))
    }
    assert users == {"numba_internals.py"}


def test_the_types_name_every_option():
    assert types.names_in(types.InitName) == tuple(STARTS)
    assert types.names_in(types.MetricName) == tuple(METRICS)
    assert types.names_in(types.EffortName) == ("auto", "plain", *EFFORTS)


def test_mypy_checks_a_users_program(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    program = """\
import kentroid
model = kentroid.KMeans("auto", init=[[0.0]], effort="fast").fit([[1]])
kentroid.KMeans(effort="fastt")
kentroid.KMeans(init="kmeans++")
kentroid.cluster_table("rows.csv", seperator=";")
model.labels_.sizee
"""
    options = "--config-file", "", "--follow-imports", "silent", "--ignore-missing-imports"
    found = mypy.api.run([*options, "--cache-dir", ".mypy_cache/user", "-c", program])[0]
    assert re.findall(r"<string>:(\d+): error", found) == ["3", "4", "5", "6"], found


PUBLIC = [getattr(kentroid, name) for name in kentroid.__all__ if name not in ("metrics", "plot")]
PUBLIC += [
    getattr(each, name) for each in (kentroid.metrics, kentroid.plot) for name in each.__all__
]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda each: each.__name__)
def test_help_has_the_parameters_and_an_example_that_runs(monkeypatch, tmp_path, public):
    monkeypatch.chdir(tmp_path)
    parameters = public.__doc__.partition("Parameters\n")[2].partition("Examples\n")[0]
    for name in inspect.signature(public).parameters:
        assert re.search(rf"\b{name}\b", parameters), name
    example = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
