"""The tutorial, by mouse and keys in a real window."""

import os
import shutil

import bpy
import pytest

from support.processes import ROOT, SHARED, run


@pytest.mark.skipif(bpy.app.version[:2] != (4, 5), reason="it runs the Blender program, so once is enough")
def test_the_five_minute_path():
    window, tour = SHARED / "tools/blender-window", "python3 -B scripts/tour.py"
    if shutil.which("blender") and os.environ.get("DISPLAY"):
        shell = ["bash", "-c"]
    elif window.exists() and os.geteuid() == 0:
        shell = ["bash", window]
    else:
        pytest.skip("needs `blender` on the PATH and a display, or root and ../shared/tools/blender-window")
    done = run(*shell, tour, cwd=ROOT, timeout=1500, env={"BLENDER_WINDOW_SECONDS": "1200"})
    assert "come to its end" in done.stdout
