"""Problems with live rigs that users have met in tools like this one."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.editor.properties import bone_names
from animgraph.animgraph_addon.live.session import session
from animgraph.runtime.playback.instance import Instance
from support.blender.motion import HANGING, largest_step, spin
from support.blender.ropes import add_rope
from support.blender.scenes import (
    add_graph,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    evaluated,
    go,
    location,
    matrices,
    messages,
    open_rig,
    reopen,
)
from support.graphs import clip, link


def test_a_bone_that_is_picked_in_edit_mode_is_still_named_after_reopening(tmp_path):
    settings = add_rope(**HANGING).animgraph.graph.nodes["swing"].settings
    bpy.ops.object.mode_set(mode="EDIT")
    added = bpy.context.object.data.edit_bones.new("ear")
    added.tail = (0, 1, 0)
    settings.root_bone = bone_names(settings, bpy.context, "")[-1]
    reopen(tmp_path)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig = bpy.data.objects["Rig"]
    go(20)
    assert rig.animgraph.graph.nodes["swing"].settings.root_bone == "ear" and not messages(rig)
    assert evaluated(rig).pose.bones["ear"].tail.z < -0.01


def test_a_mask_ik_and_an_unassigned_clip_outlast_a_bones_new_name():
    """Blender renames a bone only in the actions that are assigned."""
    rig = add_rig()
    spin(rig, "Turn", [40, 40], bone_name="foot")
    nodes = {"clip": clip("Turn"), "mask": {"type": "mask", "pose": link("clip"), "mask": {"foot": 1}}}
    reach = {"type": "two_bone_ik", "pose": link("mask"), "ik_bone": "foot", "effector_location": [1, 0, 1]}
    tree = attach(rig, nodes | {"ik": reach})
    rig.data.bones["foot"].name = "paw"
    assert matrices(rig, 3)[2, :3, 3] == pytest.approx([1, 0, 1], abs=1e-4)
    assert tree.nodes["ik"].settings.ik_bone == tree.nodes["mask"].settings.mask[0].name == "paw"
    assert np.degrees(rig.pose.bones["paw"].rotation_quaternion.angle) == pytest.approx(40, abs=1e-3)
    assert not messages(rig)


def test_a_file_without_a_graph_runs_no_frame_handler_and_is_evaluated_once_a_frame():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=100, y_subdivisions=100)
    bpy.context.object.modifiers.new("Wave", "WAVE")
    handlers, updates = bpy.app.handlers, []

    def assert_idle():
        go(1)
        assert not handlers.frame_change_pre and not handlers.frame_change_post
        handlers.frame_change_post.append(lambda *_: updates.append("frame"))
        handlers.depsgraph_update_post.append(lambda *_: updates.append("edit"))
        try:
            for frame in range(2, 7):
                go(frame)
                bpy.context.view_layer.update()
        finally:
            handlers.frame_change_post.pop()
            handlers.depsgraph_update_post.pop()
        assert updates == ["frame"] * 5
        updates.clear()

    assert_idle()
    bpy.data.node_groups.remove(add_runner().animgraph.graph)
    assert_idle()
    add_graph({"clip": clip("Ramp")})
    assert_idle()


@pytest.mark.slow
@pytest.mark.parametrize(("count", "bones"), [(3, 200), (50, 3)])
def test_a_frame_costs_each_rig_one_step_and_no_reading(count, bones, monkeypatch):
    rigs = [add_rig(bones=["hip", *(f"b{number}" for number in range(bones))])]
    add_ramp("Ramp", rigs[0], rate=0.1)
    rigs += [rigs[0].copy() for _ in range(count - 1)]
    for copy in rigs[1:]:
        bpy.context.scene.collection.objects.link(copy)
    swing = {"type": "bone_dynamics", "pose": link("clip"), "root_bone": "b0"}
    animgraph.attach(rigs, add_graph({"clip": clip("Ramp"), "swing": swing}))
    go(1)
    work, step = [], Instance.step
    monkeypatch.setattr(
        Instance, "step", lambda *given, **named: (work.append("step"), step(*given, **named))
    )
    monkeypatch.setattr(session, "_refresh", lambda *_: work.append("read"))
    for frame in range(2, 5):
        go(frame)
    assert work == ["step"] * 3 * count and location(rigs[-1]) == pytest.approx(0.3)


@pytest.mark.slow
def test_a_placed_fbx_character_stays_where_it_was_put():
    rig = open_rig("data/fbx/Male_Casual.fbx")
    attach(rig, {"clip": clip(next(name for name in bpy.data.actions.keys() if "Walk" in name))})  # noqa: SIM118
    rig.location = 5, -2, 0
    assert largest_step([matrices(rig, frame) for frame in (2, 9)]) > 10
    assert evaluated(rig).matrix_world.translation[:] == (5, -2, 0)
