"""Renamed constraints and shape keys, names that are reused, and the actions that no rig points at."""

import bpy
import pytest
from rna_prop_ui import rna_idprop_ui_create

import animgraph
from animgraph.animgraph_addon import versions
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    attach,
    bone,
    curve,
    go,
    keys,
    location,
    matrices,
    messages,
    play,
    reopen,
)
from support.graphs import clip, link

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SMILE, BLINK = (f'key_blocks["{name}"].value' for name in ("Smile", "Blink"))
LIMIT = 'constraints["Limit"].influence'


def add_walker():
    bpy.context.scene.frame_end = 11
    attach(rig := add_rig(), {"clip": clip(add_ramp("Ramp", rig).name)})
    return rig


def add_limits(rig):
    """Constraints of one name, on the object and on two bones."""
    limits = [owner.constraints.new("LIMIT_SCALE") for owner in (rig, *rig.pose.bones[1:])]
    for limit in limits:
        limit.name = "Limit"
    return limits


def swap(collection, first, second, between):
    for old, new in ((first, "spare"), (second, first), ("spare", second)):
        collection[old].name = new
        between()


def shapes(face, frame):
    go(frame)
    return [round(shape.value, 4) for shape in face.key_blocks[1:]]


@pytest.mark.parametrize("state", ["live", "off", "baked"])
def test_a_renamed_shape_key_is_moved_by_its_clip_and_gets_its_own_keys_back(tmp_path, state):
    bpy.context.scene.frame_end = 11
    face = add_face(rig := add_rig())
    play(face, add_action("Acted", face, {SMILE: {1: 0, 11: 0.5}, BLINK: {1: 0, 11: 1}}))
    attach(rig, {"clip": clip(add_action("Grin", face, {SMILE: {0: 0.75, 20: 0.75}}).name)})
    source = keys(bpy.data.actions["Grin"])
    if state == "baked":
        animgraph.bake(rig)
    rig.animgraph.enabled = state == "live"
    face.key_blocks["Smile"].name, face.key_blocks["Blink"].name = 'a "smirk"', "Wink"
    rig.animgraph.enabled = True
    assert shapes(face, 6) == [0.75, 0.5] and not messages(rig)
    reopen(tmp_path)
    rig, face = bpy.data.objects["Rig"], bpy.data.shape_keys["Face"]
    assert shapes(face, 11) == [0.75, 1]
    bpy.ops.animgraph.clear_bake() if state == "baked" else setattr(rig.animgraph, "enabled", False)
    assert shapes(face, 6) == [0.25, 0.5] and keys(bpy.data.actions["Grin"]) == source


@pytest.mark.parametrize("is_live", [True, False])
def test_masks_and_curve_names_follow_a_renamed_shape_key(is_live):
    face = add_face(rig := add_rig())
    nodes = {"clip": clip(add_action("Grin", face, {SMILE: {0: 0.8, 20: 0.8}}).name)}
    nodes["mask"] = {"type": "mask", "pose": link("clip"), "mask": {"Smile": 1}}
    nodes["blink"] = {"type": "modify_curve", "pose": link("mask"), "curve": "Blink", "value": 0.5}
    attach(rig, nodes)
    before = shapes(face, 2)
    rig.animgraph.enabled = is_live
    face.key_blocks["Smile"].name, face.key_blocks["Blink"].name = "Smirk", "Wink"
    rig.animgraph.enabled = True
    assert shapes(face, 3) == before == [0.8, 0.5] and not messages(rig)


def test_a_renamed_shape_key_gets_its_value_back():
    face = add_face(rig := add_rig())
    face.key_blocks["Smile"].value = 0.25
    attach(rig, {"clip": clip(add_action("Grin", face, {SMILE: {0: 0.75, 20: 0.75}}).name)})
    face.key_blocks["Smile"].name = "Smirk"
    rig.animgraph.enabled = False
    assert shapes(face, 2) == [0.25, 0]


@pytest.mark.parametrize("is_seen_in_steps", [False, True])
def test_a_clip_follows_swapped_shape_keys(is_seen_in_steps):
    face = add_face(rig := add_rig())
    face.key_blocks["Smile"].data[0].co.x = 2
    attach(rig, {"clip": clip(add_action("Grin", face, {SMILE: {0: 0.75, 20: 0.75}, BLINK: {0: 0.25}}).name)})
    swap(face.key_blocks, "Smile", "Blink", lambda: is_seen_in_steps and go(2))
    assert shapes(face, 3) == [0.75, 0.25]


@pytest.mark.parametrize("where", ["active", "strip"])
@pytest.mark.parametrize("is_baked", [False, True])
def test_what_is_set_aside_follows_renamed_constraints(where, is_baked):
    def influences():
        return go(1) or go(6) or [limit.influence for limit in limits]

    rig = add_walker()
    rig.animgraph.enabled, limits = False, add_limits(rig)
    paths = (LIMIT, bone("knee", LIMIT), bone("foot", LIMIT), bone("knee"))
    shot = add_action("Shot", rig, {path: {1: 0, 11: 1} for path in paths})
    play(rig, shot) if where == "active" else rig.animation_data.nla_tracks.new().strips.new("Shot", 1, shot)
    rig.animgraph.enabled = True
    if is_baked:
        animgraph.bake(rig)
    limits[0].name, limits[1].name, rig.data.bones["knee"].name = "Size", "Hold", "shin"
    assert influences() == [0.5] * 3
    bpy.ops.animgraph.clear_bake() if is_baked else setattr(rig.animgraph, "enabled", False)
    assert influences() == [0.5] * 3 and curve(shot, bone("shin", 'constraints["Hold"].influence'))
    rig.animgraph.enabled = True
    assert influences() == [0.5] * 3
    assert not [action.name for action in bpy.data.actions if "Earlier" in action.name]


def test_a_clip_goes_on_setting_a_renamed_constraint_on_a_renamed_bone():
    rig = add_rig()
    _, knee, foot = add_limits(rig)
    attach(rig, {"clip": clip(add_action("Ease", rig, {bone("knee", LIMIT): {0: 0.25}}).name)})
    for frame, (renamed, name) in enumerate(((knee, "Hold"), (rig.data.bones["knee"], "shin")), 2):
        renamed.name = name
        go(frame)
        assert (knee.influence, foot.influence) == (0.25, 1)
    rig.animgraph.enabled = False
    assert knee.influence == 1


def test_moving_a_constraint_or_replacing_it_by_another_type_is_no_rename():
    rig = add_rig()
    stack = rig.pose.bones["knee"].constraints
    stack.new("LIMIT_SCALE").name, stack.new("LIMIT_SCALE").name = "Other", "Limit"
    play(rig, shot := add_action("Shot", rig, {bone("knee", LIMIT): {1: 0, 11: 1}}))
    before = keys(shot)
    attach(rig, {"clip": clip(add_ramp("Ramp", rig).name)})
    stack.move(0, 1)
    rig.update_tag()
    go(2)
    stack.remove(stack["Limit"])
    stack.new("COPY_SCALE")
    stack.move(1, 0)
    rig.animgraph.enabled = False
    assert keys(shot) == before


def test_a_clip_that_is_set_aside_is_not_changed_and_the_rig_gets_back_a_copy_that_fits():
    rig = add_rig()
    play(rig, ramp := add_ramp("Ramp", rig))
    before = keys(ramp)
    attach(rig, {"clip": clip("Ramp")})
    rig.data.bones["hip"].name = "pelvis"
    with pytest.warns(UserWarning, match="gets 'Ramp Renamed' back"):
        assert location(rig, 6, "pelvis") == pytest.approx(5)
    rig.animgraph.enabled = False
    assert location(rig, 7, "pelvis") == pytest.approx(7) and keys(ramp) == before


@pytest.mark.parametrize("end", ["live", "clear", "takes"])
@pytest.mark.parametrize("renamed", ["constraint", "bone"])
def test_what_a_final_bake_muted_is_unmuted_under_its_new_name(end, renamed):
    rig = add_walker()
    limit = add_limits(rig)[1]
    animgraph.add_take(rig, "Go")
    animgraph.bake(rig, final=True)
    (limit if renamed == "constraint" else rig.data.bones["knee"]).name = "New"
    if end == "takes":
        animgraph.bake_takes(rig)
    assert limit.mute
    bpy.ops.animgraph.clear_bake() if end == "clear" else setattr(rig.animgraph, "enabled", True)
    assert not limit.mute


def test_an_earlier_bake_follows_renames_unless_another_rig_plays_it():
    face = add_face(rig := add_walker())
    rig.animgraph.graph.nodes["clip"].settings.action = add_action("Grin", face, {SMILE: {0: 0.75, 20: 0.75}})
    (lent,) = animgraph.bake(rig, 1, 11)
    with pytest.warns(UserWarning, match="earlier bake is kept"):
        (earlier,) = animgraph.bake(rig, 1, 9)
        animgraph.bake(rig, 1, 5)
    play(add_rig("Other"), lent)
    rig.animgraph.enabled = True
    rig.name, rig.data.bones["knee"].name, face.key_blocks["Smile"].name = "Hero", "shin", "Smirk"
    go(2)
    assert curve(earlier, bone("shin")).group.name == "shin" and curve(lent, bone("knee"))
    bakes = (action for action in bpy.data.actions if "Baked" in action.name)
    assert SMILE not in {each.data_path for action in bakes for each in versions.all_fcurves(action)}


@pytest.mark.parametrize("state", ["live", "seen in steps", "off"])
@pytest.mark.parametrize("is_made_for_it", [False, True])
def test_after_a_swap_old_and_new_clips_each_move_their_own_bones(tmp_path, state, is_made_for_it):
    def moved():
        return [round(location(rig, 6, name), 3) for name in ("knee", "foot")]

    rig = add_rig()
    old = add_action("Old", rig, {bone("knee"): {0: 1}, bone("foot"): {0: 2}})
    old.animgraph.skeleton, before = rig.data if is_made_for_it else None, keys(old)
    attach(rig, {"clip": clip("Old")})
    rig.animgraph.enabled = state != "off"
    swap(rig.data.bones, "knee", "foot", lambda: state == "seen in steps" and go(2))
    go(3)
    add_action("New", rig, {bone("knee"): {0: 3}}).use_fake_user = True
    rig.animgraph.enabled, old.name = True, "Older"
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    assert moved() == [2, 1] and keys(bpy.data.actions["Older"]) == before
    rig.animgraph.graph.nodes["clip"].settings.action = bpy.data.actions["New"]
    assert moved() == [3, 0]


def test_a_clip_does_not_move_a_new_bone_that_has_the_old_name():
    rig = add_walker()
    rig.data.bones["hip"].name = "pelvis"
    go(2)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("hip").tail = (1, 0, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert (location(rig, 6, "pelvis"), location(rig)) == pytest.approx((5, 0), abs=1e-5)


def test_the_bone_map_follows_a_swap():
    rig = add_walker()
    row = rig.data.animgraph.bone_map.add()
    row.name, row.bone = "hips", "hip"
    swap(rig.data.bones, "hip", "knee", lambda: None)
    go(2)
    assert row.bone == "knee"


@pytest.fixture
def rename_property(monkeypatch):
    """Runs the code of Blender's Edit Property dialog."""

    def rename(rig, path, old, new):
        monkeypatch.setattr(bpy.types.WM_OT_properties_edit, "_old_prop_name", [old], raising=False)
        owner = f"scene.objects['{rig.name}']" + f".{path}" * bool(path)
        bpy.ops.wm.properties_edit(
            data_path=owner, property_name=new, property_type="FLOAT", min_float=0, max_float=1
        )

    return rename


def add_property(owner, name, value=0.0):
    """As the Custom Properties panel's New button does."""
    rna_idprop_ui_create(owner, name, default=0.0)
    owner[name] = value


@pytest.mark.parametrize("path", ["", 'pose.bones["knee"]'])
@pytest.mark.parametrize("is_baked", [False, True])
def test_what_is_set_aside_and_takes_follow_a_renamed_property(rename_property, path, is_baked):
    rig = add_walker()
    rig.animgraph.enabled, owner = False, rig.path_resolve(path) if path else rig
    for name in ("grip", "other"):
        add_property(owner, name)
    play(rig, add_action("Shot", rig, {path + '["grip"]': {1: 0, 11: 1}, bone("knee"): {1: 0}}))
    rig.animgraph.enabled = True
    animgraph.add_take(rig, "Go", 1, 11)
    (take,) = animgraph.bake_takes(rig)
    # Only where the dialog renames the bake's curves can a rename be told while no graph runs.
    is_traced = not path and bpy.app.version >= (4, 5)
    if is_baked and is_traced:
        animgraph.bake(rig)
    rename_property(rig, path, "grip", "hold")
    if is_baked and not is_traced:
        animgraph.bake(rig)
    go(6)
    assert owner["hold"] == pytest.approx(0.5)
    bpy.ops.animgraph.clear_bake() if is_baked else setattr(rig.animgraph, "enabled", False)
    go(3)
    assert owner["hold"] == pytest.approx(0.2) and owner["other"] == 0
    assert curve(take.action, path + '["hold"]').evaluate(11) == pytest.approx(1)
    assert not [action.name for action in bpy.data.actions if "Earlier" in action.name]


@pytest.mark.parametrize(("path", "prefix"), [("", ""), ('pose.bones["knee"]', "knee/")])
def test_clips_and_nodes_follow_a_renamed_property_which_gets_its_value_back(rename_property, path, prefix):
    rig = add_rig()
    owner = rig.path_resolve(path) if path else rig
    add_property(owner, "grip", 0.25), add_property(owner, "squeeze", 0.125)
    nodes = {"clip": clip(add_action("Grab", rig, {path + '["grip"]': {0: 0.75, 20: 0.75}}).name)}
    nodes["set"] = {"type": "modify_curve", "pose": link("clip"), "curve": prefix + "squeeze", "value": 0.5}
    attach(rig, nodes)
    for frame, (old, new) in enumerate((("grip", "hold"), ("squeeze", "press")), 2):
        rename_property(rig, path, old, new)
        go(frame)
    assert (owner["hold"], owner["press"]) == (0.75, 0.5) and not messages(rig)
    rig.animgraph.enabled = False
    assert (owner["hold"], owner["press"]) == (0.25, 0.125)


@pytest.mark.parametrize("is_live", [True, False])
def test_deleting_a_property_and_adding_another_is_no_rename(is_live):
    rig = add_rig()
    add_property(rig, "grip")
    play(rig, shot := add_action("Shot", rig, {'["grip"]': {1: 0, 11: 1}, bone("knee"): {1: 0}}))
    before = keys(shot)
    attach(rig, {"clip": clip(add_ramp("Ramp", rig).name)})
    rig.animgraph.enabled = is_live
    del rig["grip"]
    rig.update_tag()
    go(2)
    add_property(rig, "hold")
    rig.animgraph.enabled = not is_live
    assert keys(shot) == before


@pytest.mark.parametrize("copy", ["", "same armature", "swapped too", "not swapped"])
def test_nodes_follow_bones_that_swap_names_between_two_updates(copy):
    rig = add_rig()
    action = add_action("Both", rig, {bone("knee"): {0: 1}, bone("foot"): {0: 2}})
    graph = attach(
        rig, {"clip": clip(action.name), "mask": {"type": "mask", "pose": link("clip"), "mask": {"foot": 1}}}
    )
    other = add_rig("Other") if "swapped" in copy else rig.copy() if copy else rig
    if copy == "same armature":
        bpy.context.scene.collection.objects.link(other)
    animgraph.attach(other, graph)
    before = matrices(rig, 2)
    for data in {rig.data, other.data} if copy == "swapped too" else [rig.data]:
        swap(data.bones, "knee", "foot", lambda: None)
    assert (matrices(other, 3) == before).all() and before[2, 0, 3] != 0
