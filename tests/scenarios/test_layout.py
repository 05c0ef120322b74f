"""The packages are as docs/architecture.md describes them."""

import ast
import re
import tomllib

import pytest

from support.processes import ROOT, python

TOPS = ("runtime", "animgraph_addon")
MODULES = sorted(path.relative_to(ROOT) for top in TOPS for path in (ROOT / top).rglob("*.py"))
PACKAGES = sorted({path.parent for path in MODULES})


def dotted(path):
    return ".".join(("animgraph", *path.with_suffix("").parts)).removesuffix(".__init__")


def test_each_package_states_its_job_and_is_installed():
    assert all(
        ast.get_docstring(ast.parse((ROOT / each / "__init__.py").read_text("utf-8"))) for each in PACKAGES
    )
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    assert set(listed) == {"animgraph", *map(dotted, PACKAGES)}


def test_the_architecture_page_names_every_package_and_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    for top, table in zip(TOPS, page.split("| Job | Main files |")[1:], strict=True):
        rows = re.findall(r"^\| \d+ \| (.*?) \| .*? \|(.*)\|$", table, re.MULTILINE)
        named = {name.strip("/") for owners, _ in rows for name in re.findall(r"`(.*?)`", owners)}
        assert named == {path.parts[1].removesuffix(".py") for path in MODULES if path.parts[0] == top} - {
            "__init__"
        }
        for owner, files in rows:
            folder = ROOT / top / owner.strip("`")
            for name in re.findall(r"`(.*?)`", files):
                assert any(folder.rglob(name.strip("/") if name.endswith("/") else f"{name}.py")), name
    for path in re.findall(r"`([\w/]+\.py)`", page):
        assert any((ROOT / top / path).exists() for top in TOPS), path


@pytest.mark.slow
def test_any_module_can_be_imported_first():
    """Python runs `runtime/__init__.py` before any module of the runtime, so those have only one order."""
    script = """
        import importlib, sys
        for name in sys.argv[1:]:
            for loaded in [each for each in sys.modules if each.startswith("animgraph.animgraph_addon")]:
                del sys.modules[loaded]
            importlib.import_module(name)
        print("Done", flush=True)
        import os; os._exit(0)
    """
    assert "Done" in python(script, *map(dotted, MODULES), timeout=400).stdout
