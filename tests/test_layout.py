import ast
import graphlib
import importlib.metadata
import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import bpetools

ROOT = Path(__file__).parents[1]
# A module may import only from what stands before it here, or from its own entry.
LAYERS = """
    version moved errors limits interrupt notices temporary files progress text.quantities threads
    streams command plugins kernels text.batch text.options text.languages text.storage text.readers
    text.parallel text output pretokenize screening corpus model formats tokenizer training
    metrics.core analysis.audit metrics study.execution study.config study.inputs study.results
    study.guards study.run study analysis report api cli __main__
""".split()  # noqa: SIM905
SOURCES = {
    ".".join(path.relative_to(ROOT / "bpetools").with_suffix("").parts): path
    for path in (ROOT / "bpetools").rglob("*.py")
    if path != ROOT / "bpetools/__init__.py"
}


def nodes(path, kind):
    return (node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind))


def imports(path):
    """Each name that a file imports, within functions too, as the parts of its dotted name."""
    for node in nodes(path, ast.Import | ast.ImportFrom):
        start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
        yield from ([*start, *alias.name.split(".")] for alias in node.names)


def modules_used(path):
    for inner in (inner for package, *inner in imports(path) if package == "bpetools"):
        names = [".".join(inner[:depth]) for depth in range(len(inner), 0, -1)]
        found = (one for name in names for one in (name, f"{name}.__init__") if one in SOURCES)
        yield next(found, "api")  # the package's own names reach every layer


def depth_of(module):
    return next(at for at, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}."))


def test_a_layer_imports_only_those_before_it():
    for module, path in SOURCES.items():
        for used in modules_used(path):
            assert depth_of(used) <= depth_of(module), (module, used)
        packages = {package for package, *_ in imports(path)}
        assert module.startswith("kernels.") or not packages & {"numba", "llvmlite"}, module


def test_no_imports_go_in_a_circle():
    uses = {module: set(modules_used(path)) - {module} for module, path in SOURCES.items()}
    assert len(list(graphlib.TopologicalSorter(uses).static_order())) == len(SOURCES)


def test_no_layer_after_training_reads_a_private_field_of_a_tokenizer_or_a_corpus():
    owners = bpetools.Tokenizer, bpetools.ForeignTokenizer, bpetools.Corpus
    private = {name for owner in owners for name in dir(owner) if re.match("_[a-z]", name)}
    private |= {"_model", "_library", "_alphabet_kind"}
    for module, path in SOURCES.items():
        if depth_of(module) > LAYERS.index("training"):
            assert not private & {node.attr for node in nodes(path, ast.Attribute)}, module


def test_a_class_name_means_one_thing():
    names = Counter(node.name for path in SOURCES.values() for node in nodes(path, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_only_the_command_line_prints():
    for module, path in SOURCES.items():
        if not module.startswith("cli."):
            assert "print" not in (node.id for node in nodes(path, ast.Name)), module


def test_experiments_use_the_public_interface_only():
    for path in (ROOT / "experiments").rglob("*.py"):
        for package, *inner in imports(path):
            assert package != "bpetools" or set(inner[:1]) <= set(bpetools.__all__), (path, inner)


@pytest.mark.parametrize("name", bpetools.__all__)
def test_a_public_name_exists_and_is_documented(name):
    assert getattr(bpetools, name) is not None
    assert re.search(rf"`{name}[`(]", (ROOT / "docs/python.md").read_text("utf-8"))


def test_every_package_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    required = {
        canonicalize_name(one.name): one for one in map(Requirement, project["dependencies"])
    }
    providers = importlib.metadata.packages_distributions()
    imported = {package for path in SOURCES.values() for package, *_ in imports(path)}
    for package in imported - {"bpetools", *sys.stdlib_module_names}:
        assert required.keys() & set(map(canonicalize_name, providers[package])), package
    # Version 1 of urllib3 takes a dropped connection for the end of a file.
    assert "1.26.20" not in required["urllib3"].specifier


def test_only_the_output_package_and_the_caches_write_files():
    writers = {
        module
        for module, path in SOURCES.items()
        for *_, name in imports(path)
        if name in ("writing", "write_file", "creating") and not module.startswith("output.")
    }
    caches = "kernels.cache corpus.disk_counts study.execution.cache study.inputs.open_sources"
    caches += " study.inputs.downloads"
    others = (
        "text.storage.paths text.storage.datasets study.results.folder"  # its note of the owner
    )
    assert writers == {*caches.split(), *others.split()}
