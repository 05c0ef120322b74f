"""The zip in a clean Blender, and the Python package outside the checkout."""

import importlib.util
import json
import os
import shlex
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import bpy
import pytest

from support.graphs import clip, document
from support.processes import ROOT, SHARED, python, run

pytestmark = pytest.mark.slow

BAKE_THE_DEMO = """
import importlib, bpy
name = next(a.module for a in bpy.context.preferences.addons if a.module.endswith(".animgraph"))
module = importlib.import_module(name)
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.animgraph.add_demo()
rig = bpy.context.object
assert not module.problems(rig)
bpy.ops.wm.save_as_mainfile(filepath="live.blend")
bpy.context.scene.frame_set(70)
live = rig.pose.bones["foot.L"].matrix.translation.copy()
bpy.ops.animgraph.bake(frame_end=80)
bpy.ops.preferences.addon_disable(module=module.__name__)
bpy.context.scene.frame_set(1)
assert (rig.pose.bones["foot.L"].matrix.translation - live).length > 0.05
bpy.context.scene.frame_set(70)
assert (rig.pose.bones["foot.L"].matrix.translation - live).length < 1e-5
bpy.ops.wm.open_mainfile(filepath="live.blend")
bpy.ops.preferences.addon_enable(module=module.__name__)
bpy.context.scene.frame_set(70)
assert (bpy.data.objects["Demo"].pose.bones["foot.L"].matrix.translation - live).length < 1e-5
print("The bake matches")
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("zip") / "animgraph.zip"
    run(sys.executable, ROOT / "scripts/build_zip.py", path)
    return path


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A git repository of the files as they are now."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("runtime", "animgraph_addon"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("__init__.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run(*git, *words, cwd=folder)
    return folder


def test_the_zip_holds_the_product_and_no_developer_files(archive):
    top = {name.split("/")[0] for name in zipfile.ZipFile(archive).namelist()}
    assert top == {
        "__init__.py",
        "blender_manifest.toml",
        "runtime",
        "animgraph_addon",
        "README.md",
        "LICENSE",
    }


def test_the_manifest_and_the_package_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert (
        project["project"]["version"]
        == tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"]
    )
    folders = [
        path.parent for top in ("runtime", "animgraph_addon") for path in (ROOT / top).rglob("__init__.py")
    ]
    packages = {".".join(("animgraph", *folder.relative_to(ROOT).parts)) for folder in folders}
    assert set(project["tool"]["setuptools"]["packages"]) == packages | {"animgraph"}


def test_the_zip_installs_into_a_clean_blender_and_bakes(archive, tmp_path):
    install = f"""import bpy
archive = {str(archive)!r}
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
"""
    done = python(install + BAKE_THE_DEMO, cwd=tmp_path, env={"BLENDER_USER_RESOURCES": str(tmp_path)})
    assert "The bake matches" in done.stdout and "Policy violation" not in done.stdout


@pytest.mark.skipif(bpy.app.version[:2] != (4, 2), reason="it runs the Blender program, so once is enough")
def test_the_zip_bakes_in_the_blender_program(archive, tmp_path):
    window = SHARED / "tools/blender-window"
    if shutil.which("blender"):
        shell = ["bash", "-c"]
    elif window.exists() and os.geteuid() == 0:
        shell = ["bash", window]
    else:
        pytest.skip("needs `blender` on the PATH, or root and ../shared/tools/blender-window")
    (tmp_path / "bake.py").write_text(BAKE_THE_DEMO)
    (tmp_path / "g.json").write_text(json.dumps(document({"a": clip("Run")})))
    shutil.copy(archive, tmp_path)
    commands = f"""
        export BLENDER_USER_RESOURCES={shlex.quote(str(tmp_path))}
        blender --command extension install-file -r user_default -e animgraph.zip
        blender -b --python-exit-code 9 --python bake.py; echo "script $?"
        blender --command animgraph bake live.blend --graph g.json --frames 1:5 -o out.glb; echo "bake $?"
        blender --command animgraph export live.blend --each-state --split --shard 1/2 --jobs 2 -o take.glb
        blender --command animgraph check none.blend; echo "error $?"
        blender --command animgraph dance; echo "usage $?"
    """
    lines = run(*shell, commands, cwd=tmp_path, timeout=600).stdout.splitlines()
    assert {"The bake matches", "script 0", "bake 0", "error 1", "usage 2"} <= set(lines)
    assert (tmp_path / "out.glb").read_bytes().count(b'"animations"') == 1
    assert sorted(path.name for path in tmp_path.glob("take*")) == ["take_Jump.glb", "take_Walk.glb"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_package_bakes_outside_the_checkout(checkout, tmp_path, source):
    uv = os.environ.get("UV") or shutil.which("uv") or pytest.skip("needs uv")
    package = f"git+{checkout.as_uri()}"
    if source == "wheel":
        run(uv, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, checkout)
        (package,) = tmp_path.glob("*.whl")
    environment = tmp_path / "environment"
    run(uv, "venv", "--python", sys.executable, environment)
    run(uv, "pip", "install", "--python", environment, "--no-deps", package)
    # Blender and numpy are borrowed from this environment, whose own AnimGraph must stay out of sight.
    borrowed = Path(importlib.util.find_spec("numpy").origin).parents[1]
    (site,) = environment.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(str(borrowed))
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}
    script = "import animgraph, bpy; animgraph.register(); animgraph.add_demo(); print(animgraph.__file__);"
    script += f"bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / 'live.blend')!r})"
    assert str(site) in run(environment / "bin/python", "-c", script, **options).stdout
    done = run(
        environment / "bin/animgraph", "bake", "live.blend", "--frames", "1:5", "-o", "out.glb", **options
    )
    assert (
        done.stdout == "Wrote frames 1 to 5 to out.glb\n" and (tmp_path / "out.glb").stat().st_size > 10_000
    )
    run(environment / "bin/animgraph", "check", "none.blend", status=1, **options)
