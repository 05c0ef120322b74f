"""Running things in a process of their own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def shared(path):
    """A file of other people's rigs and tools, which lie beside the checkout."""
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}")
    return SHARED / path


def run(*command, status=0, timeout=240, env=None, **options):
    words = [str(word) for word in command]
    # Blender finds relative paths from PWD, which only a shell keeps up to date.
    environment = os.environ | {"PWD": str(options.get("cwd", Path.cwd()))} | (env or {})
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, env=environment, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return done


def python(script, *arguments, **options):
    return run(sys.executable, "-c", textwrap.dedent(script), *arguments, **options)


def made_by_rigify(path, *statements):
    """Save a file in a process of its own. Once Rigify was enabled, 4.2 crashes at exit and 5 on loading."""
    opening = "import os, sys, bpy, addon_utils; bpy.ops.wm.read_homefile(use_empty=True)"
    enabling = 'addon_utils.enable("rigify", default_set=True)'
    closing = "bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1]); os._exit(0)"
    python("\n".join((opening, enabling, *statements, closing)), path)
    return path
