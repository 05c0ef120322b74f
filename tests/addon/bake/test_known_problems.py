"""Problems with bakes that users have met in tools like this one."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.bake import baked_curves
from support.blender.motion import HANGING
from support.blender.rigs import key
from support.blender.ropes import add_rope
from support.blender.scenes import (
    add_graph,
    add_ramp,
    add_rig,
    add_runner,
    location,
    reopen,
    world_matrices,
)
from support.graphs import clip


def test_an_error_in_mid_bake_leaves_nothing_stuck_in_the_file(tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError

    rig = add_runner()
    rig.driver_add('["speed"]').driver.expression = "2"
    monkeypatch.setattr(baked_curves, "fill_curve", fail)
    with pytest.raises(MemoryError):
        animgraph.bake(rig, 1, 20)
    reopen(tmp_path)
    assert location(bpy.data.objects["Rig"], 11) == pytest.approx(20)
    assert sorted(bpy.data.actions.keys()) == ["Ramp", "Rig Parameters"]


def test_a_bake_has_every_world_matrix_without_the_add_on():
    rig = add_rope(shake=0.3, **HANGING)
    key(rig, location={1: (0, 0, 0), 20: (1, 2, 0)}, rotation_euler={1: (0, 0, 0), 20: (0, 0.3, 2)})
    live = np.array([world_matrices(rig, frame) for frame in range(1, 21)])
    animgraph.bake(rig, 1, 20)
    animgraph.unregister()
    assert np.array([world_matrices(rig, frame) for frame in range(1, 21)]) == pytest.approx(live, abs=1e-5)


def test_a_rig_that_never_had_animation_data_bakes_with_its_bones_hidden():
    rig = add_rig()
    add_ramp("Ramp", rig)
    for each in (*rig.data.bones, *(posed for posed in rig.pose.bones if hasattr(posed, "hide"))):
        each.hide = True
    rig.animgraph.enabled, rig.animgraph.graph = False, add_graph({"clip": clip("Ramp")})
    assert rig.animation_data is None
    animgraph.bake(rig, 1, 20)
    assert location(rig, 11) == pytest.approx(10)
