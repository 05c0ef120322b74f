"""A clip's preview shows in the viewport, and nowhere else."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.demo.figure import add_figure
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.overlays import editors
from animgraph.animgraph_addon.storage.armature import read_pose
from animgraph.animgraph_addon.tools.clip_preview import preview
from support.blender.figures import write_bvh
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    attach,
    bone,
    evaluated,
    go,
    location,
    play,
)
from support.blender.screens import context_for
from support.graphs import clip


@pytest.fixture(autouse=True)
def stopped():
    yield
    preview.stop()


def add_bend(rig):
    """A second long. The knee's scale is the seconds since its start, plus one."""
    bpy.context.scene.render.fps = 10
    return add_action("Bend", rig, {(bone("knee", "scale"), 0): {1: 1, 11: 2}})


def shown(rig):
    return np.array([each.matrix for each in evaluated(rig).pose.bones])


def knee(rig):
    return evaluated(rig).pose.bones["knee"].matrix.to_scale().x


@pytest.mark.parametrize("state", ["posed", "keyed", "driven", "live"])
def test_it_loops_on_the_rig_and_leaves_the_file_as_it_was(state):
    rig = add_rig()
    bend, ramp = add_bend(rig), add_ramp("Ramp", rig)
    rig.pose.bones["foot"].location.z = 0.3
    if state == "keyed":
        play(rig, add_action("Own", rig, {(bone("knee", "scale"), 0): {1: 3, 11: 4}}))
    elif state == "driven":
        rig["lift"], variable = 0.5, (driver := rig.driver_add(bone("hip"), 2).driver).variables.new()
        driver.type, variable.targets[0].id, variable.targets[0].data_path = "SUM", rig, '["lift"]'
    elif state == "live":
        attach(rig, {"a": clip(ramp.name)})
    go(5)
    stored, before, actions = read_pose(rig), shown(rig), bpy.data.actions.keys()
    preview.start(rig, bend)
    for seconds in (0.3, 1.7):
        preview.show(seconds)
        assert knee(rig) == pytest.approx(1 + seconds % 1)
    (label,) = editors.scene(context_for(None, "VIEW_3D")).labels
    assert label.text == "Preview: Bend, frame 8 of 11"
    preview.stop()
    assert np.array_equal(shown(rig), before) and read_pose(rig) == stored and not preview.caption
    assert (bpy.context.scene.frame_current, bpy.data.actions.keys()) == (5, actions)
    assert bool(session.rigs) == (state == "live") and (state != "posed" or not rig.animation_data)


def test_shape_keys_and_custom_properties_show_and_come_back():
    rig = add_rig()
    rig["grip"], key = 0.25, add_face(rig)
    action = add_action("Smile", key, {('key_blocks["Smile"].value', 0): {1: 0.8, 9: 0.8}})
    face, key.key_blocks["Smile"].data[0].co = bpy.data.objects["Face"], (0, 1, 0)
    rest = evaluated(face).data.vertices[0].co.copy()
    preview.start(rig, action)
    preview.show(0.1)
    full = key.key_blocks["Smile"].data[0].co
    assert (evaluated(face).data.vertices[0].co - rest.lerp(full, 0.8)).length < 1e-6 < (full - rest).length
    preview.start(rig, add_action("Grip", rig, {('["grip"]', 0): {1: 1, 9: 1}}))
    preview.show(0.1)
    assert evaluated(rig)["grip"] == 1 and evaluated(face).data.vertices[0].co == rest
    preview.stop()
    assert (rig["grip"], key.key_blocks["Smile"].value) == (0.25, 0)


def test_a_clip_from_elsewhere_is_retargeted_and_held_on_the_spot(tmp_path):
    rig = add_figure(bpy.context.scene.collection)
    (action,) = animgraph.import_clips(write_bvh(tmp_path / "a.bvh"))
    attach(rig, {"a": clip("a")})
    bpy.context.scene.render.fps = 60
    go(25)
    played, rig.animgraph.enabled = shown(rig), False
    preview.start(rig, action)
    preview.show(24 / 60)
    hips, previewed = rig.pose.bones.find("hips"), shown(rig)
    assert previewed[hips:, :3, :3] == pytest.approx(played[hips:, :3, :3], abs=1e-5)
    assert np.linalg.norm(previewed[hips, :2, 3]) < 0.05 < np.linalg.norm(played[hips, :2, 3])


@pytest.mark.slow
def test_it_reaches_no_save_bake_or_render(tmp_path):
    rig, scene, seen = add_rig(), bpy.context.scene, []
    bend = add_bend(rig)

    def begin():
        preview.start(rig, bend)
        preview.show(0.5)
        assert knee(rig) == pytest.approx(1.5)

    begin()
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "saved.blend")), copy=True)

    class Watcher(bpy.types.RenderEngine):
        bl_idname = bl_label = "WATCHER"

        def render(self, depsgraph):
            seen.append(depsgraph.objects["Rig"].pose.bones["knee"].matrix.to_scale().x)

    bpy.utils.register_class(Watcher)
    scene.render.engine, scene.camera = (
        "WATCHER",
        bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera")),
    )
    scene.render.resolution_percentage = 1
    begin()
    bpy.ops.render.render()
    bpy.utils.unregister_class(Watcher)
    assert seen == pytest.approx([1])

    begin()
    attach(rig, {"a": clip(add_ramp("Ramp", rig).name)})
    rig.animgraph.unkeyed = "POSE"
    begin()
    animgraph.bake(rig, 1, 3)
    go(2)
    assert not preview.caption and knee(rig) == pytest.approx(1)
    bpy.ops.wm.open_mainfile(filepath=path)
    assert knee(bpy.data.objects["Rig"]) == pytest.approx(1)


def test_a_change_of_frame_meanwhile_is_kept():
    rig = add_rig()
    bend = add_bend(rig)
    attach(rig, {"a": clip(add_ramp("Ramp", rig).name)})
    preview.start(rig, bend)
    preview.show(0.5)
    go(8)
    preview.show(0.5)
    assert (knee(rig), location(rig)) == pytest.approx((1.5, 0))
    preview.stop()
    assert (knee(rig), location(rig)) == pytest.approx((1, 7))


def test_a_linked_rig_shows_it(tmp_path):
    bpy.data.libraries.write(path := str(tmp_path / "rig.blend"), {add_rig()})
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(rig := wanted.objects[0])
    bpy.context.view_layer.update()
    preview.start(rig, add_bend(rig))
    preview.show(0.5)
    assert knee(rig) == pytest.approx(1.5)
    preview.stop()
    assert knee(rig) == pytest.approx(1)


def test_it_says_why_it_cannot_play():
    rig, other = add_rig(), add_rig("Other", bones=("tail",))
    preview.start(other, bend := add_bend(rig))
    preview.show()
    assert preview.caption == "No preview of Bend. It keys nothing that the rig has"
    rig.data.pose_position = "REST"
    preview.start(rig, bend)
    preview.show()
    assert "Rest Position" in preview.caption
