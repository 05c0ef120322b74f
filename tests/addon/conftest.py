import logging

import bpy
import pytest

import animgraph


@pytest.fixture(autouse=True)
def empty_file(capfd, caplog):
    """Blender prints an exception in a handler or a callback and carries on, so look for those too."""
    animgraph.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    yield
    output = "".join(capfd.readouterr())
    assert "Traceback" not in output, output
    errors = [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR and "animgraph" in r.name]
    assert not errors, errors[0].exc_text
