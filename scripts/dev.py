"""Run AnimGraph from a clone. All that is needed is installed first, mostly into `.tools`.

python scripts/dev.py demo [DIR]                 write the demo, by default to demo/
python scripts/dev.py run ARGS...                the animgraph command line
python scripts/dev.py zip                        build and validate dist/animgraph.zip
python scripts/dev.py test [PYTEST ARGS...]      the quick run, on all cores
python scripts/dev.py test --all [ARGS...]       the slow tests too
python scripts/dev.py lint                       ruff, mypy and import-linter
python scripts/dev.py benchmark [ARGS...]
python scripts/dev.py docs                       write docs/nodes.md from the node declarations
python scripts/dev.py --blender 4.2 fixtures     write the files of this release that the tests keep
python scripts/dev.py libraries                  only install the system libraries
python scripts/dev.py validator                  only install the glTF validator, which needs npm

Put `--blender 4.2`, `4.5` (the default) or `5` before the command to choose the version.
"""

import argparse
import ctypes
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
#: The dependency group and the Python version of each Blender.
BLENDERS = {"4.2": ("blender42", "3.11"), "4.5": ("blender45", "3.11"), "5": ("blender5", "3.13")}
#: What the `bpy` wheel needs on Linux, with Debian's package for each.
LIBRARIES = {
    "libX11.so.6": "libx11-6",
    "libXrender.so.1": "libxrender1",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libXxf86vm.so.1": "libxxf86vm1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libSM.so.6": "libsm6",
    "libGL.so.1": "libgl1",
    # For the test that paints the overlays, in software.
    "libEGL.so.1": "libegl1",
    "libEGL_mesa.so.0": "libegl-mesa0 libgl1-mesa-dri",
}
#: The Khronos validator, by which the tests judge exported files.
VALIDATOR = "gltf-validator@2.0.0-dev.3.10"


def call(*words: object, **variables: str) -> None:
    status = subprocess.run([str(word) for word in words], env={**os.environ, **variables}).returncode
    if status:
        sys.exit(status)


def is_missing(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return True
    return False


def install_libraries() -> None:
    if sys.platform != "linux" or not (packages := [p for name, p in LIBRARIES.items() if is_missing(name)]):
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit(f"Blender needs system libraries. On Debian: sudo apt-get install {' '.join(packages)}")
    call("apt-get", "update", "-qq")
    call("apt-get", "install", "-y", "-qq", *" ".join(packages).split(), DEBIAN_FRONTEND="noninteractive")


def install_validator() -> None:
    """Without npm, the tests that need it skip."""
    home, (name, _, version) = TOOLS / "node", VALIDATOR.partition("@")
    installed = home / "node_modules" / name / "package.json"
    if (npm := shutil.which("npm")) and not (
        installed.exists() and f'"{version}"' in installed.read_text("utf-8")
    ):
        home.mkdir(parents=True, exist_ok=True)
        quiet = ("--no-audit", "--no-fund", "--loglevel=error")
        call(npm, "install", "--prefix", home, "--save-exact", "--ignore-scripts", *quiet, VALIDATOR)


def uv() -> Path:
    """The pinned uv, which then provides Python and the packages."""
    pin = re.findall(r'"(uv==[\d.]+)"', (ROOT / "pyproject.toml").read_text())[0]
    home = TOOLS / pin.replace("==", "-")
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("uv", path=programs):
        call(sys.executable, "-m", "venv", home)
        call(programs / "python", "-m", "pip", "install", "--quiet", pin)
    return programs / "uv"


def run_with(blender: str, *words: object, lint: bool = False, **variables: str) -> None:
    install_libraries()
    group, python = BLENDERS[blender]
    groups = ["--group", group, *(["--group", "lint"] if lint else [])]
    environment = str(TOOLS / ("lint" if lint else group))
    # pyenv offers only the versions that the current folder asks for.
    installed = subprocess.run(
        [str(uv()), "python", "find", "--system", python], cwd=ROOT, capture_output=True
    )
    options = ["--project", ROOT, "--python", os.fsdecode(installed.stdout).strip() or python, *groups]
    call(uv(), "run", "--quiet", *options, *words, UV_PROJECT_ENVIRONMENT=environment, **variables)


def lint() -> None:
    run_with("4.5", "ruff", "check", ROOT, lint=True)
    run_with("4.5", "ruff", "format", "--check", ROOT, lint=True)
    # These take a package's name from its folder, so show them the checkout under the right one.
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "animgraph").symlink_to(ROOT, target_is_directory=True)
        os.chdir(folder)
        mypy = ("mypy", "--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache")
        packages = ("-m", "animgraph", "-p", "animgraph.runtime", "-p", "animgraph.animgraph_addon")
        scripts = [word for path in ROOT.glob("scripts/*.py") for word in ("-m", path.stem)]
        search = os.pathsep.join((folder, str(ROOT / "scripts")))
        run_with("4.5", *mypy, *packages, *scripts, lint=True, MYPYPATH=search)
        imports = ("lint-imports", ROOT / "pyproject.toml", "--no-cache")
        run_with("4.5", *imports, lint=True, PYTHONPATH=folder)
        os.chdir(ROOT)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--blender", choices=BLENDERS, default="4.5")
    commands = (
        "demo",
        "run",
        "zip",
        "test",
        "lint",
        "benchmark",
        "docs",
        "fixtures",
        "libraries",
        "validator",
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    programs: dict[str, list[object]] = {
        "demo": ["animgraph", "demo", "-o", *([] if arguments.rest else ["demo"])],
        "run": ["animgraph"],
        "zip": ["python", ROOT / "scripts/build_zip.py"],
        "docs": ["python", ROOT / "scripts/node_reference.py"],
        "fixtures": ["python", ROOT / "scripts/make_fixtures.py"],
        "test": ["pytest"],
        "benchmark": ["python", ROOT / "scripts/benchmark.py"],
    }
    if arguments.command == "test":
        install_validator()
        os.chdir(ROOT)
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        programs["test"] += [
            "-n",
            "auto",
            "--dist",
            "worksteal",
            *([] if "--all" in arguments.rest else ["-m", "not slow"]),
        ]
        arguments.rest = [word for word in arguments.rest if word != "--all"]
    if arguments.command in programs:
        run_with(arguments.blender, *programs[arguments.command], *arguments.rest)
    else:
        {"lint": lint, "libraries": install_libraries, "validator": install_validator}[arguments.command]()


if __name__ == "__main__":
    main()
