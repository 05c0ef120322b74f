"""Commands replace only what AnimGraph made and nobody has changed or used since."""

import warnings

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.live.performer import Performer
from animgraph.animgraph_addon.storage import ownership
from support.blender.courses import add_biped, move
from support.blender.rigs import key
from support.blender.scenes import (
    add_action,
    add_face,
    add_graph,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    curve,
    go,
    location,
    reopen,
)
from support.graphs import clip

ops = bpy.ops.animgraph
HAND_MADE = 7.25
pytestmark = pytest.mark.filterwarnings("ignore:.* kept ")


@pytest.fixture
def holders(tmp_path):
    """Gives the names of the actions that have the hand-made key, in the saved file."""

    def find():
        reopen(tmp_path)
        curves = ((a.name, each) for a in bpy.data.actions for each in versions.all_fcurves(a))
        return [name for name, each in curves if any(k.co.y == HAND_MADE for k in each.keyframe_points)]

    bpy.context.scene.frame_end = 12
    return find


def edit(action, path=None):
    curve(action, path or bone("hip")).keyframe_points.insert(5, HAND_MADE)


@pytest.mark.parametrize("is_live", [False, True])
def test_a_second_bake_keeps_an_edited_one_and_says_where(holders, is_live):
    edit(animgraph.bake(rig := add_runner())[0])
    rig.animgraph.enabled = is_live
    with pytest.warns(UserWarning, match="earlier bake is kept as 'Rig Baked Earlier'") as caught:
        assert animgraph.bake(rig)[0].name == "Rig Baked"
    assert caught[0].filename == __file__ and holders() == ["Rig Baked Earlier"]


@pytest.mark.parametrize(
    ("options", "is_kept"), [({"first": 4}, 1), ({"bones": "knee"}, 1), ({"last": 20}, 0)]
)
def test_a_second_bake_keeps_the_frames_and_bones_that_it_lacks(holders, options, is_kept):
    animgraph.bake(rig := add_runner())
    animgraph.bake(rig, **options)
    holders()
    assert ("Rig Baked Earlier" in bpy.data.actions) == is_kept


def test_a_bake_without_a_stamp_is_kept(holders):
    ownership.disown(animgraph.bake(rig := add_runner())[0])
    animgraph.bake(rig)
    holders()
    assert "Rig Baked Earlier" in bpy.data.actions


def test_clear_bake_keeps_an_edited_bake_and_an_action_that_took_its_place(holders):
    edit(animgraph.bake(rig := add_runner())[0])
    mine = add_action("Mine", rig, {bone("hip"): {1: HAND_MADE}})
    versions.assign(rig.animation_data, mine, versions.slots(mine, "OBJECT")[0])
    ops.clear_bake()
    rig.animgraph.enabled = True
    assert location(rig, 11) == pytest.approx(10) and holders() == ["Mine", "Rig Baked"]


def test_a_path_that_was_changed_since_the_bake_is_not_put_back(holders):
    key(rig := add_runner(), location={1: (0, 0, 0), 9: (1, 0, 0)})
    animgraph.bake(rig)
    rig.animgraph.enabled = True
    edit(rig.animation_data.action, "location")
    for is_live in (False, True):
        rig.animgraph.enabled = is_live
    go(5)
    assert rig.location.x == HAND_MADE
    rig.animgraph.enabled = False
    curve(rig.animation_data.action, "location").keyframe_points[1].co.y = 3
    rig.animgraph.enabled = True
    go(9)
    assert rig.location.x == 3 and holders() == ["Rig Earlier Keys"]


def test_an_edited_take_stays_in_its_strip(holders):
    animgraph.add_take(rig := add_runner(), "Go")
    edit(animgraph.bake_takes(rig, nla=True)[0].action)
    (result,) = animgraph.bake_takes(rig, nla=True)
    played = [track.strips[0].action.name for track in rig.animation_data.nla_tracks]
    assert played == ["Rig Go", result.action.name] and "is kept" in str(*result.warnings)
    assert holders() == ["Rig Go"]


def test_the_users_strip_gets_the_new_take_and_the_one_that_it_played_is_kept(holders):
    animgraph.add_take(rig := add_runner(), "Go")
    strip = rig.animation_data.nla_tracks.new().strips.new("Mine", 1, animgraph.bake_takes(rig)[0].action)
    strip.mute = True
    assert animgraph.bake_takes(rig)[0].action == strip.action
    holders()
    assert {"Rig Go", "Rig Go Earlier"} < set(bpy.data.actions.keys())


def test_a_take_with_shape_keys_is_replaced_whole_unless_any_part_was_edited(holders):
    face, smile = add_face(rig := add_rig()), 'key_blocks["Smile"].value'
    attach(rig, {"clip": clip(add_action("Smile", face, {smile: {0: 0, 20: 1}}).name)})
    animgraph.add_take(rig, "Go")
    animgraph.bake_takes(rig)
    names = bpy.data.actions.keys()
    action = animgraph.bake_takes(rig)[0].action
    assert bpy.data.actions.keys() == names
    edit(action if versions.HAS_SLOTS else action.animgraph.companions[0].action, smile)
    animgraph.bake_takes(rig)
    assert len(holders()) == 1


@pytest.mark.parametrize("command", ["store_take_keys", "remove_take", "remove_parameter"])
def test_a_takes_edited_keys_are_kept(holders, command):
    edit(animgraph.add_take(add_runner(), "Go", keys={"speed": 2}).timeline, '["speed"]')
    getattr(ops, command)()
    assert len(holders()) == 1


def load_keys(rig, _):
    animgraph.add_take(rig, "Go", keys={"speed": 2})
    ops.load_take_keys()


def import_parameters(rig, folder):
    (folder / "keys.csv").write_text("frame,speed\n1,2\n9,3\n")
    animgraph.import_parameters(rig, folder / "keys.csv")


def record(rig, _):
    performer = Performer(rig)
    performer.live_input.set("speed", 2.0)
    performer.advance(8)
    performer.keep()


@pytest.mark.parametrize("is_muted", [False, True])
@pytest.mark.parametrize("command", [load_keys, import_parameters, record, lambda *_: ops.remove_parameter()])
def test_parameter_keys_that_are_replaced_are_kept(holders, tmp_path, command, is_muted):
    animgraph.set_parameter(rig := add_runner(), "speed", HAND_MADE, 5)
    curve(rig.animation_data.action, '["speed"]').mute = is_muted
    command(rig, tmp_path)
    holders()
    assert curve(bpy.data.actions["Rig Earlier Keys"], '["speed"]').keyframe_points[0].co[:] == (5, HAND_MADE)


def test_imported_keys_are_replaced_without_a_copy(tmp_path):
    rig = add_runner()
    for _ in range(2):
        import_parameters(rig, tmp_path)
    assert bpy.data.actions.keys() == ["Ramp", "Rig Parameters"]


def test_keys_that_a_take_has_need_no_copy_and_outlast_that_take(holders):
    animgraph.set_parameter(rig := add_runner(), "speed", HAND_MADE, 5)
    ops.add_take(name="Mine")
    load_keys(rig, None)
    animgraph.remove_take(rig, "Mine")
    assert holders() == ["Rig Mine Parameters"]


def test_a_driver_outlasts_its_parameter():
    (rig := add_runner()).driver_add('["speed"]').driver.expression = "frame"
    ops.remove_parameter()
    go(3)
    assert rig["speed"] == 3


@pytest.mark.parametrize("presses", [(10, 11, 12), (12, 11, 10), (10, 12, 11), (10.5, 10)])
def test_presses_of_a_trigger_do_not_erase_each_other(presses):
    attach(rig := add_rig(), {"clip": clip(add_ramp("Ramp", rig).name)}, {"go": "trigger"})
    for frame in presses:
        animgraph.set_parameter(rig, "go", True, frame)
    keyed = curve(rig.animation_data.action, '["go"]')
    assert [keyed.evaluate(frame) for frame in (9, *presses, 13)] == [0, *[1] * len(presses), 0]


def test_mark_contacts_replaces_its_own_markers_and_no_others():
    def marked(label):
        return sorted(m.frame for m in action.pose_markers if m.name.startswith(f"contact.{label}"))

    lifted = np.interp(np.arange(1, 26), [9, 10, 16, 17], [0, 0.3, 0.3, 0])
    action = move(rig := add_biped(), {"foot.L": (0, 0, lifted)})
    action.pose_markers.new("contact.sword").frame = 5
    animgraph.mark_contacts(rig, action)
    for each in versions.all_fcurves(action):
        for point in each.keyframe_points:
            point.co_ui.x -= 1
    animgraph.mark_contacts(rig, action)
    assert (marked("L"), marked("sword")) == ([8, 16], [5])
    action.pose_markers["contact.L:end"].frame = 6
    with pytest.warns(UserWarning, match=r"keeps its own markers 'contact\.L'"):
        animgraph.mark_contacts(rig, action)
    assert (marked("L"), marked("sword"), len(marked("R"))) == ([6, 16], [5], 2)


def test_the_source_of_a_loop_and_a_graph_that_gives_way_stay_in_the_file(tmp_path):
    take = move(rig := add_biped(), {"head": (0.1 * np.sin(np.arange(25) * np.pi / 8), 0, 0)})
    rig.animation_data_clear()
    take.name, take.use_fake_user = "Take", False
    attach(rig, {"clip": clip("Take")}).use_fake_user = False
    ops.make_loop(node="clip", shortest=0.4)
    animgraph.attach(rig, add_graph({"clip": clip("Take Loop")}, name="Other"))
    reopen(tmp_path)
    assert "Take" in bpy.data.actions and "Graph" in bpy.data.node_groups


@pytest.mark.parametrize("command", ["dump", "quality_report"])
def test_a_report_replaces_the_last_one_unless_that_has_notes(holders, command):
    add_runner()
    for _ in range(2):
        getattr(ops, command)()
    (text,) = bpy.data.texts
    text.write("My note")
    for _ in range(2):
        getattr(ops, command)()
    holders()
    assert [each.as_string().startswith("My note") for each in bpy.data.texts] == [True, False]


@pytest.mark.parametrize("function", ["bake", "bake_takes", "export_takes"])
def test_scripts_get_the_warnings_and_operators_report_them_instead(holders, tmp_path, function):
    add_action("Odd", rig := add_rig(), {bone("hip"): {0: 0, 9: 1}, bone("antenna"): {0: 1}})
    attach(rig, {"clip": clip("Odd")})
    animgraph.add_take(rig, "Go")
    with pytest.warns(UserWarning, match="antenna"):
        getattr(animgraph, function)(rig, *[tmp_path / "out.glb"] * (function == "export_takes"))
    edit(animgraph.bake(rig)[0])
    with warnings.catch_warnings(action="error"):
        ops.clear_bake()
