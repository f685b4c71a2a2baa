"""Data flows one way, and imports follow it."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "gencore"

# What each package may import, beside whatever those may.
MAY_IMPORT = {
    "core": [],
    "ops": ["core"],
    "reference": ["ops"],
    "kernel": ["ops"],
    "graph": ["ops"],
    "catalogue": ["kernel"],
    "lower": ["kernel"],
    "codegen": ["kernel"],
    "runtime": ["kernel"],
    "emulator": ["runtime"],
    "execute": ["codegen", "runtime", "emulator"],
    "tuning": ["execute", "lower", "reference"],
    "api": ["graph", "tuning", "catalogue"],
    "torch": ["api"],
    "testbed": ["api"],
    "profiler": ["testbed"],
    "cli": ["profiler"],
}
PACKAGES = sorted(init.parent.name for init in SOURCE.glob("*/__init__.py"))


def allowed(package):
    return {package}.union(*map(allowed, MAY_IMPORT[package]))


def imported(source):
    """The packages that a module imports, anywhere in it. The top level counts as `api`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "Imports are absolute."
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for top, *rest in ((prefix + alias.name).split(".") for alias in node.names):
                if top == "gencore":
                    yield rest[0] if rest and rest[0] in MAY_IMPORT else "api"


def test_every_form_of_import_is_seen():
    source = "import gencore.lower.x\nfrom gencore import ops, gemm\ndef f(): import gencore, os"
    assert list(imported(source)) == ["lower", "ops", "api", "api"]


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_those_below_it(package):
    forbidden = {
        f"{file.relative_to(SOURCE)} imports {other}"
        for file in (SOURCE / package).rglob("*.py")
        for other in set(imported(file.read_text())) - allowed(package)
    }
    assert not forbidden
