"""What is set aside for a graph follows renamed bones, and its path goes on playing."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.storage.key_actions import is_made_for_keys
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    attach,
    bone,
    curve,
    evaluated,
    go,
    keys,
    location,
    matrices,
    messages,
    play,
    reopen,
)
from support.graphs import blend, clip

SMILE, BLINK = (f'key_blocks["{name}"].value' for name in ("Smile", "Blink"))


def add_shot():
    """A rig with a clip, and an action that has the object's path and moves two bones."""
    bpy.context.scene.frame_end = 11
    add_ramp("Ramp", rig := add_rig())
    moves = {("location", 1): {1: 0, 11: 5}, bone("knee"): {1: 0, 11: 2}, bone("foot"): {1: 0, 11: 3}}
    return rig, add_action("Shot", rig, moves)


def go_live(rig):
    return attach(rig, {"clip": clip("Ramp")})


def path(rig, frames=(1, 6, 11)):
    return [go(frame) or round(evaluated(rig).location.y, 4) for frame in frames]


def test_the_path_plays_on_also_in_a_bake_and_its_action_stays_as_it_was(tmp_path):
    play(*add_shot())
    go_live(rig := bpy.data.objects["Rig"])
    before = keys(bpy.data.actions["Shot"])
    assert path(rig) == [0, 2.5, 5] and location(rig, name="knee") == pytest.approx(0, abs=1e-5)
    animgraph.bake(rig)
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    assert path(rig) == [0, 2.5, 5]
    bpy.ops.animgraph.clear_bake()
    assert keys(rig.animation_data.action) == before


def test_the_path_is_the_one_that_was_last_changed():
    def toggled():
        rig.animgraph.enabled = False
        rig.animgraph.enabled = True
        return path(rig)[-1]

    rig, shot = add_shot()
    play(rig, shot)
    go_live(rig)
    curve(shot, "location", 1).keyframe_points[1].co.y = 6
    assert toggled() == 6
    curve(rig.animation_data.action, "location", 1).keyframe_points[1].co.y = 7
    assert toggled() == 7 and len(bpy.data.actions) == 3
    curve(shot, "location", 1).keyframe_points[1].co.y = 8
    with pytest.warns(UserWarning, match="Rig Earlier Keys"):
        assert toggled() == 8
    assert curve(bpy.data.actions["Rig Earlier Keys"], "location", 1).evaluate(11) == 7
    rig.animgraph.enabled, rig.animation_data.action, rig.location.y = False, None, 1
    assert toggled() == 1


def mix(rig):
    return attach(rig, {"a": clip("Ramp"), "b": clip("Shot"), "mix": blend(0.5, {"a": 0, "b": 1})})


def put_on(rig, action, where):
    if where == "active":
        play(rig, action)
    else:
        rig.animation_data_create().nla_tracks.new().strips.new(action.name, 1, action)


def test_an_importers_still_keys_do_not_pin_the_object():
    rig, _ = add_shot()
    play(rig, add_action("Imported", rig, {("location", 1): {1: 0, 11: 0}, bone("hip"): {1: 0}}))
    go_live(rig)
    rig.location.y = 9
    assert path(rig) == [9] * 3


@pytest.mark.parametrize("where", ["active", "strip"])
def test_the_path_in_one_of_several_clips_plays_until_root_motion_replaces_it(where):
    rig, shot = add_shot()
    put_on(rig, shot, where)
    mix(rig)
    assert path(rig) == [0, 2.5, 5]
    rig.animgraph.root_motion, rig.location.y = "OBJECT", 9
    assert path(rig) == [9] * 3
    rig.animgraph.enabled = False
    assert path(rig) == [0, 2.5, 5]
    rig.animgraph.enabled, rig.location.y = True, 9
    assert path(rig) == [9] * 3
    rig.animgraph.root_motion = "IN_PLACE"
    assert path(rig) == [0, 2.5, 5]


@pytest.mark.parametrize("where", ["active", "strip"])
def test_root_motion_leaves_a_path_that_is_in_no_clip(where):
    rig, shot = add_shot()
    put_on(rig, shot, where)
    rig.animgraph.root_motion = "OBJECT"
    go_live(rig)
    assert path(rig) == [0, 2.5, 5]


def test_root_motion_leaves_the_path_of_a_clip_whose_bones_stay_on_the_spot():
    rig = add_rig()
    play(rig, add_action("Glide", rig, {("location", 1): {1: 0, 11: 5}, bone("hip"): {1: 0, 6: 1, 11: 0}}))
    rig.animgraph.root_motion = "OBJECT"
    attach(rig, {"clip": clip("Glide")})
    assert path(rig) == [0, 2.5, 5]


@pytest.mark.parametrize("where", ["active", "strip"])
def test_a_bones_constraints_and_properties_play_on_except_while_a_clip_writes_them(where):
    def values():
        go(6)
        return knee.constraints[0].influence, knee["ik"]

    rig, shot = add_shot()
    knee, ik = rig.pose.bones["knee"], 'pose.bones["knee"]["ik"]'
    knee["ik"], knee.constraints.new("LIMIT_SCALE").name = 0.0, "Limit"
    ramps = {at: {1: 0, 11: 1} for at in (bone("knee", 'constraints["Limit"].influence'), ik)}
    put_on(rig, add_action("", rig, ramps, action=shot), where)
    settings = go_live(rig).nodes["clip"].settings
    assert values() == (0.5, 0.5) and location(rig, name="knee") == pytest.approx(0, abs=1e-5)
    settings.action = add_action("Switch", rig, {ik: {0: 0.25}})
    assert values() == (0.5, 0.25)
    settings.action = bpy.data.actions["Ramp"]
    assert values() == (0.5, 0.5) and not messages(rig)
    animgraph.bake(rig)
    for rig.animgraph.enabled in (True, False):
        go(1)
        assert values() == (0.5, 0.5)
    assert not any(strip.action == shot for track in rig.animation_data.nla_tracks for strip in track.strips)


def test_keys_that_switch_a_constraint_on_do_not_apply_it_twice_in_a_final_bake():
    rig, shot = add_shot()
    copy = rig.pose.bones["foot"].constraints.new("COPY_LOCATION")
    copy.name, copy.target, copy.subtarget, copy.use_offset = "Copy", rig, "hip", True
    switch = {bone("foot", 'constraints["Copy"].mute'): {1: 1, 4: 0}}
    play(rig, add_action("", rig, switch, "CONSTANT", shot))
    go_live(rig)
    live = [matrices(rig, frame) for frame in (2, 6)]
    animgraph.bake(rig, final=True)
    assert np.allclose([matrices(rig, frame) for frame in (2, 6)], live, atol=1e-3)


def test_a_strips_path_is_the_one_that_was_last_changed(tmp_path):
    def switch_off():
        with pytest.warns(UserWarning, match="kept as 'Shot Path'"):
            rig.animgraph.enabled = False

    put_on(*add_shot(), "strip")
    go_live(rig := bpy.data.objects["Rig"])
    curve(bpy.data.actions["Shot Path"], "location", 1).keyframe_points[1].co.y = 7
    switch_off()
    assert path(rig)[-1] == 5
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    rig.animgraph.enabled = True
    assert path(rig)[-1] == 7
    switch_off()
    curve(bpy.data.actions["Shot"], "location", 1).keyframe_points[1].co.y = 8
    rig.animgraph.enabled = True
    assert path(rig)[-1] == 8 and curve(bpy.data.actions["Shot Path"], "location", 1).evaluate(11) == 7


def test_a_path_that_is_deleted_from_the_bake_stays_deleted():
    play(*add_shot())
    go_live(rig := bpy.data.objects["Rig"])
    (baked,) = animgraph.bake(rig)
    versions.fcurves(baked, versions.slot_of(rig.animation_data)).remove(curve(baked, "location", 1))
    rig.location.y, rig.animgraph.enabled = 1, True
    assert path(rig) == [1] * 3
    assert curve(bpy.data.actions["Shot"], "location", 1).evaluate(11) == 5


@pytest.mark.parametrize("is_baked", [False, True])
def test_a_path_in_a_strip_plays_on(tmp_path, is_baked):
    rig, shot = add_shot()
    strip = rig.animation_data_create().nla_tracks.new().strips.new("Shot", 3, shot)
    strip.scale, strip.repeat, strip.blend_in = 0.4, 2, 2
    before, posed = path(rig, range(12)), matrices(rig, 6)
    go_live(rig)
    assert path(rig, range(12)) == before and not messages(rig)
    assert location(rig, 6, "knee") == pytest.approx(0, abs=1e-5)
    if is_baked:
        animgraph.bake(rig)
        for is_live in (True, False):
            rig.animgraph.enabled = is_live
            assert path(rig, range(12)) == before
    rig.data.bones["knee"].name = "shin"
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    bpy.ops.animgraph.clear_bake() if is_baked else setattr(rig.animgraph, "enabled", False)
    assert rig.animation_data.nla_tracks[0].strips[0].action.name == "Shot"
    assert path(rig, range(12)) == before and np.allclose(matrices(rig, 6), posed, atol=1e-5)
    assert [action.name for action in bpy.data.actions if is_made_for_keys(action)] == ["Rig Parameters"]


def test_a_shape_key_plays_on_until_a_clip_takes_it():
    face = add_face(rig := add_rig())
    play(face, acted := add_action("Acted", face, {SMILE: {1: 1}, BLINK: {1: 0, 11: 1}}))
    tree = attach(rig, {"clip": clip(add_action("Smile", face, {SMILE: {0: 0.25}}).name)})
    go(6)
    assert [shape.value for shape in face.key_blocks[1:]] == [0.25, 0.5]
    tree.nodes["clip"].settings.action = add_action("Both", face, {SMILE: {0: 0.25}, BLINK: {0: 0.75}})
    go(7)
    assert [shape.value for shape in face.key_blocks[1:]] == [0.25, 0.75]
    rig.animgraph.enabled = False
    assert face.animation_data.action == acted


def rename(rig):
    rig.data.bones["knee"].name = 'a "shin"'


def swap(rig):
    for old, new in (("knee", "x"), ("foot", "knee"), ("x", "foot")):
        rig.data.bones[old].name = new


def rename_and_add(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["knee"].name = "shin"
    rig.data.edit_bones.new("prop").tail = (1, 0, 0)
    bpy.ops.object.mode_set(mode="OBJECT")


@pytest.mark.parametrize("change", [rename, swap, rename_and_add])
@pytest.mark.parametrize("state", ["live", "reopened", "baked"])
def test_an_action_that_is_set_aside_follows_renamed_bones(tmp_path, change, state):
    rig, shot = add_shot()
    play(rig, shot)
    before = matrices(rig, 6)
    go_live(rig)
    bpy.context.scene.collection.objects.link(rig.copy())
    if state == "baked":
        animgraph.bake(rig)
    if state == "reopened":
        reopen(tmp_path)
    change(bpy.data.objects["Rig"])
    if state == "reopened":
        reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    bpy.ops.animgraph.clear_bake() if state == "baked" else setattr(rig.animgraph, "enabled", False)
    assert np.allclose(matrices(rig, 6)[:3], before, atol=1e-5)


def test_a_baked_take_follows_a_renamed_bone_and_is_still_ours_to_replace():
    go_live(rig := add_shot()[0])
    animgraph.add_take(rig, "Go")
    (take,) = animgraph.bake_takes(rig)
    rig.data.bones["knee"].name = "shin"
    go(2)
    assert curve(take.action, bone("shin")).group.name == "shin"
    assert not animgraph.bake_takes(rig)[0].warnings


def test_a_strips_path_shows_at_once_when_the_set_aside_action_is_deleted():
    rig = add_rig()
    rig["grip"] = 0.0
    under = add_action("Under", rig, {"location": {1: 0, 11: 10}})
    rig.animation_data_create().nla_tracks.new().strips.new("Under", 1, under)
    play(rig, add_action("Shot", rig, {"location": {1: 0, 11: 20}, bone("knee"): {1: 0, 11: 1}}))
    attach(rig, {"clip": clip(add_ramp("Ramp", rig).name)})
    go(6)
    assert rig.location.x == pytest.approx(10)
    bpy.data.actions.remove(bpy.data.actions["Shot"])
    # A clip that writes something new has the inherited keys looked at again.
    rig.animgraph.graph.nodes["clip"].settings.action = add_action("Grip", rig, {'["grip"]': {0: 0, 9: 1}})
    bpy.context.view_layer.update()
    assert rig.location.x == pytest.approx(5)
