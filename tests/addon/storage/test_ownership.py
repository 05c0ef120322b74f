import bpy
import pytest

from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.storage import ownership
from support.blender.rigs import add_empty
from support.blender.scenes import add_action, add_face, add_ramp, add_rig, attach, go, play, reopen
from support.graphs import clip


def first_curve(action):
    return next(versions.all_fcurves(action))


def first_key(action):
    return first_curve(action).keyframe_points[0]


def drag_handle(action, to=(3, 9)):
    """As in the Graph Editor, where a handle that is dragged is no longer automatic."""
    first_key(action).handle_right_type, first_key(action).handle_right = "FREE", to


CHANGES = {
    "name": lambda action: setattr(action, "name", "Mine"),
    "key": lambda action: first_curve(action).keyframe_points.insert(5, 7),
    "handle": drag_handle,
    "handle type": lambda action: setattr(first_key(action), "handle_left_type", "VECTOR"),
    "key type": lambda action: setattr(first_key(action), "type", "BREAKDOWN"),
    "interpolation": lambda action: setattr(first_key(action), "interpolation", "CONSTANT"),
    "modifier": lambda action: first_curve(action).modifiers.new("NOISE"),
    "mute": lambda action: setattr(first_curve(action), "mute", True),
    "marker": lambda action: action.pose_markers.new("Hit"),
    "range": lambda action: setattr(action, "use_frame_range", True),
    "fake user": lambda action: setattr(action, "use_fake_user", True),
    "asset": lambda action: action.asset_mark(),
    "property": lambda action: action.__setitem__("note", "approved"),
    "frame rate": lambda action: setattr(action.animgraph, "frame_rate", 60),
}


def stamped(rig):
    ownership.stamp(action := add_ramp("Made", rig))
    return action


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_action_is_kept_for_good(change, tmp_path):
    CHANGES[change](action := stamped(add_rig()))
    assert ownership.discard([action]) == [action]
    reopen(tmp_path)
    assert len(bpy.data.actions) == 1


def test_a_handle_counts_unless_blender_itself_forgets_where_it_was_put():
    action = stamped(add_rig())
    automatic = first_key(action).handle_right[:]
    first_key(action).handle_right = (3, 9)
    first_curve(action).update()
    assert first_key(action).handle_right[:] == automatic and ownership.is_untouched(action)
    drag_handle(action)
    ownership.stamp(action)
    drag_handle(action, (3, 8))
    assert not ownership.is_untouched(action)


def test_an_untouched_action_is_deleted_also_after_a_reload_and_a_selection(tmp_path):
    play(rig := add_rig(), stamped(rig))
    reopen(tmp_path)
    bpy.data.objects["Rig"].animation_data.action = None
    first_key(action := bpy.data.actions["Made"]).select_control_point = False
    assert ownership.discard([action]) == []
    assert not bpy.data.actions


def test_a_copy_and_what_has_no_stamp_are_the_users():
    rig = add_rig()
    blocks = [stamped(rig).copy(), add_ramp("Older", rig)]
    assert ownership.discard(blocks) == blocks


@pytest.mark.parametrize("user", ["object", "strip", "node"])
def test_an_action_in_use_stays(user):
    action = stamped(rig := add_rig())
    if user == "object":
        play(rig, action)
    elif user == "strip":
        rig.animation_data_create().nla_tracks.new().strips.new("Strip", 1, action)
    else:
        attach(rig, {"clip": clip("Made")})
    ownership.discard([action])
    assert "Made" in bpy.data.actions


def test_what_a_graph_writes_is_no_change_but_a_sculpt_and_a_move_are():
    key = add_face(rig := add_rig())
    add_action("Smile", key, {'key_blocks["Smile"].value': {0: 0, 20: 1}})
    attach(rig, {"clip": clip("Smile")})
    for block in (blocks := (rig, rig.data, key.user)):
        ownership.stamp(block)
    go(10)
    assert key.key_blocks["Smile"].value > 0.4
    assert list(map(ownership.is_untouched, blocks)) == [True] * 3
    rig.location.x, rig.data.bones["hip"].name, key.key_blocks["Smile"].data[0].co.x = 1, "pelvis", 1
    assert list(map(ownership.is_untouched, blocks)) == [False] * 3


def test_a_parent_and_a_target_are_in_use():
    parent, target, free, own_child, hat = map(add_empty, "ABCDE")
    hat.parent, own_child.parent = parent, free
    hat.constraints.new("TRACK_TO").target = target
    holders = [bpy.context.scene.collection]
    assert ownership.unused_objects([parent, target, free, own_child], holders) == {free, own_child}
