"""Edits show at once, and the graph survives whatever happens to the file."""

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.live.session import session
from support.blender.scenes import (
    add_graph,
    add_mixer,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    curve,
    go,
    location,
    messages,
    reopen,
)
from support.graphs import clip
from support.processes import python


def edit_source_key(rig, tree):
    curve(bpy.data.actions["Ramp"], bone("hip")).keyframe_points[1].co.y *= 2


def edit_source_and_parameter_keys(rig, tree):
    edit_source_key(rig, tree)
    rig.keyframe_insert('["speed"]')


def mute_link(rig, tree):
    tree.nodes["out"].inputs[0].links[0].is_muted = True


def set_socket(rig, tree):
    tree.links.remove(tree.nodes["ramp"].inputs["Speed"].links[0])
    tree.nodes["ramp"].inputs["Speed"].default_value = 3


EDITS = [
    (edit_source_key, 20),
    (edit_source_and_parameter_keys, 20),
    (lambda rig, tree: setattr(curve(bpy.data.actions["Ramp"], bone("hip")), "mute", True), 0),
    (lambda rig, tree: bpy.data.actions.remove(bpy.data.actions["Ramp"]), 0),
    (lambda rig, tree: setattr(bpy.data.actions["Ramp"], "name", "Renamed"), 10),
    (lambda rig, tree: setattr(tree.nodes["ramp"].settings, "reverse", True), 4990),
    (lambda rig, tree: setattr(tree.nodes["ramp"].settings, "action", add_ramp("B", rig, rate=4)), 40),
    (lambda rig, tree: setattr(tree.nodes["ramp"], "mute", True), 0),
    (lambda rig, tree: tree.nodes.remove(tree.nodes["ramp"]), 0),
    (mute_link, 0),
    (set_socket, 30),
    (lambda rig, tree: animgraph.set_parameter(rig, "speed", 0.5), 5),
    (lambda rig, tree: animgraph.set_parameter(rig, "speed", 2, frame=1), 20),
    (lambda rig, tree: setattr(rig.animgraph, "start_frame", 4), 7),
    (lambda rig, tree: setattr(rig.animgraph, "graph", add_graph({"c": clip("Ramp", speed=5)})), 50),
    (lambda rig, tree: setattr(bpy.context.scene, "frame_current", 31), 30),
]


@pytest.mark.parametrize("frame", [None, 11], ids=["paused", "then frame_set"])
@pytest.mark.parametrize(("edit", "expected"), EDITS)
def test_an_edit_shows_at_once(edit, expected, frame):
    rig = add_runner()
    assert location(rig, 11) == pytest.approx(10)
    edit(rig, rig.animgraph.graph)
    assert location(rig, frame and bpy.context.scene.frame_current) == pytest.approx(expected, abs=1e-3)


def test_changing_a_bones_rotation_mode_or_adding_a_bone_is_followed():
    rig = add_runner()
    rig.pose.bones["hip"].rotation_mode = "AXIS_ANGLE"
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("a").tail = (0, 1, 0)
    go(3)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert location(rig, 5) == pytest.approx(4)


def test_a_renamed_bone_is_followed_or_flagged():
    rig = add_runner()
    rig.data.bones["hip"].name = "pelvis"
    assert location(rig, 5, "pelvis") == pytest.approx(4) or "'hip'" in messages(rig)[0]


def test_dropped_and_repeated_frames_equal_playing():
    rig = add_runner()
    for frame, speed in ((1, 0), (30, 3), (60, 1)):
        animgraph.set_parameter(rig, "speed", speed, frame)
    played = {frame: location(rig, frame) for frame in range(1, 70)}
    assert played[30] == pytest.approx(45)
    session.clear()
    animgraph.problems(rig)
    for frame in (1, 4, 5, 19, 7, 69, 69, 33):
        assert location(rig, frame) == played[frame]


def test_a_bone_posed_by_hand_stays_until_the_frame_changes():
    rig = add_runner()
    go(5)
    rig.pose.bones["hip"].location.x = 77
    assert location(rig) == pytest.approx(77)
    assert location(rig, 5) == pytest.approx(4)


def test_undo_and_redo_of_a_deleted_node():
    add_runner()
    go(11)
    bpy.ops.ed.undo_push(message="Start")
    tree = bpy.data.node_groups[0]
    tree.nodes.remove(tree.nodes["ramp"])
    bpy.ops.ed.undo_push(message="Delete")
    assert location(bpy.data.objects["Rig"]) == 0
    for _ in range(2):
        bpy.ops.ed.undo()
        assert location(bpy.data.objects["Rig"]) == pytest.approx(10)
        assert location(bpy.data.objects["Rig"], 21) == pytest.approx(20)
        bpy.ops.ed.redo()
        assert location(bpy.data.objects["Rig"], 11) == 0


def test_undo_of_an_edited_key_a_deleted_rig_and_the_graph_itself():
    rig = add_rig()
    add_ramp("Ramp", rig).use_fake_user = True
    bpy.ops.ed.undo_push(message="Start")
    attach(rig, {"ramp": clip("Ramp")})
    bpy.ops.ed.undo_push(message="Attach")
    edit_source_key(rig, None)
    go(11)
    bpy.ops.ed.undo_push(message="Edit")
    bpy.data.objects.remove(rig)
    go(12)
    bpy.ops.ed.undo_push(message="Delete")
    for expected in (20, 10, 0):
        bpy.ops.ed.undo()
        assert location(bpy.data.objects["Rig"], 11) == pytest.approx(expected)
    bpy.ops.ed.redo()
    assert location(bpy.data.objects["Rig"], 11) == pytest.approx(10)


def test_a_reopened_file_is_live(tmp_path):
    add_runner()
    go(11)
    reopen(tmp_path)
    assert location(bpy.data.objects["Rig"]) == pytest.approx(10)
    assert location(bpy.data.objects["Rig"], 31) == pytest.approx(30)


def test_the_add_on_can_be_disabled_and_the_file_saved_without_it(tmp_path):
    add_runner()
    go(11)
    animgraph.unregister()
    animgraph.unregister()
    assert location(bpy.data.objects["Rig"], 21) == pytest.approx(10)
    animgraph.register()
    assert location(bpy.data.objects["Rig"], 21) == pytest.approx(20)
    animgraph.unregister()
    reopen(tmp_path)
    reopen(tmp_path)
    animgraph.register()
    assert location(bpy.data.objects["Rig"], 31) == pytest.approx(30)


def test_many_rigs_share_a_graph_each_with_its_own_values():
    first = add_mixer()
    rigs = [first, add_rig("B"), add_rig("C")]
    for index, rig in enumerate(rigs):
        rig.animgraph.graph = first.animgraph.graph
        rig.animgraph.start_frame = index
        animgraph.set_parameter(rig, "mix", index / 2, frame=1)
    go(10)
    assert [location(rig) for rig in rigs] == pytest.approx([0, 5, 10], abs=1e-5)
    assert [location(rig, name="knee") for rig in rigs] == pytest.approx([10, 9, 8], abs=1e-4)
    assert len({id(session.rig(rig).definition) for rig in rigs}) == 1
    assert len({id(session.rig(rig).binding.clips["Low"]) for rig in rigs}) == 1


def test_a_copied_rig_runs_by_itself():
    rig = add_runner()
    go(2)
    copy = rig.copy()
    bpy.context.scene.collection.objects.link(copy)
    copy["speed"] = 2.0
    assert (location(rig, 11), location(copy)) == pytest.approx((10, 20))


@pytest.mark.parametrize("link", [False, True])
def test_a_rig_from_another_file_runs(tmp_path, link):
    add_runner()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=link) as (_, wanted):
        wanted.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    assert location(wanted.objects[0], 11) == pytest.approx(10)


def test_two_overrides_of_a_linked_rig_keep_their_own_parameters(tmp_path):
    add_runner()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    for name, speed in (("Slow", 0.5), ("Fast", 3)):
        override = wanted.objects[0].override_create()
        override.name, override.override_library.is_system_override = name, False
        bpy.context.scene.collection.objects.link(override)
        animgraph.set_parameter(override, "speed", speed, frame=1 if speed > 1 else None)
    reopen(tmp_path)
    assert [location(bpy.data.objects[name], 11) for name in ("Slow", "Fast")] == pytest.approx([5, 30])


def test_one_rig_in_two_scenes_and_one_in_neither():
    rig, first = add_runner(), bpy.context.scene
    bpy.data.actions["Ramp"].animgraph.frame_rate = 24
    second, third = bpy.data.scenes.new("Second"), bpy.data.scenes.new("Third")
    second.render.fps = 48
    second.collection.objects.link(rig)
    for scene, frame, expected in ((second, 21, 10), (first, 21, 20), (third, 50, 20), (second, 41, 20)):
        scene.frame_set(frame)
        assert rig.pose.bones["hip"].location.x == pytest.approx(expected)


def test_the_start_frame_is_the_scenes_first_when_switched_on_and_then_stays():
    bpy.context.scene.frame_start = 101
    rig = add_runner()
    bpy.context.scene.frame_start = 105
    assert [location(rig, frame) for frame in (50, 111)] == pytest.approx([0, 10])


def test_a_deleted_rig_gives_one_message_and_the_others_play_on():
    rig, other = add_runner(), add_rig("Other")
    other.animgraph.graph = rig.animgraph.graph
    bpy.data.objects.remove(rig)
    assert location(other, 11) == pytest.approx(10)
    with pytest.raises(animgraph.AnimGraphError, match=r"^The rig has been deleted$"):
        animgraph.bake(rig)


def test_a_deleted_action_is_named_and_plays_again_when_it_returns():
    rig = add_runner()
    bpy.data.actions.remove(bpy.data.actions["Ramp"])
    assert messages(rig) == ["Node 'ramp': Action 'Ramp' is missing"]
    add_ramp("Ramp", rig, rate=2)
    assert location(rig, 11) == pytest.approx(20)
    assert rig.animgraph.graph.nodes["ramp"].settings.action == bpy.data.actions["Ramp"]


def test_a_pose_too_large_to_store_leaves_the_rig_at_rest_and_says_so():
    rig = add_mixer()
    rig.animgraph.graph.nodes["blend"].settings.clamp = False
    rig["mix"] = 1e38
    assert location(rig, 2) == 0
    assert "too large" in messages(rig)[0]


def test_no_frame_handler_runs_without_a_live_graph():
    def handlers():
        bpy.context.view_layer.update()
        return len(bpy.app.handlers.frame_change_pre), len(bpy.app.handlers.frame_change_post)

    assert handlers() == (0, 0)
    rig = add_runner()
    assert handlers() == (1, 0)
    rig.animgraph.enabled = False
    assert handlers() == (0, 0)
    assert not add_rig("Bystander").is_property_set("animgraph")


def test_a_frame_takes_one_evaluation_and_reads_nothing_again(monkeypatch):
    rig, updates = add_runner(), []
    animgraph.set_parameter(rig, "speed", 1, frame=1)
    go(1)
    monkeypatch.setattr(session, "_refresh", lambda *arguments: updates.append(arguments))
    bpy.app.handlers.depsgraph_update_post.append(lambda *arguments: updates.append(arguments))
    try:
        assert [location(rig, frame) for frame in range(2, 6)] == pytest.approx([1, 2, 3, 4])
    finally:
        bpy.app.handlers.depsgraph_update_post.pop()
    assert not updates


@pytest.mark.slow
def test_deleting_data_between_two_frames_does_not_crash():
    """Blender's pending edits still list a deleted image. Freed memory is filled, so that it shows."""
    script = """
        import bpy, animgraph
        animgraph.register()
        rig = animgraph.add_demo()
        material = rig.children[0].data.materials[0]
        for frame in range(1, 30):
            image = material.node_tree.nodes.new("ShaderNodeTexImage").image = bpy.data.images.new("i", 4, 4)
            bpy.context.scene.frame_set(frame)
            bpy.data.batch_remove([image])
            litter = [bytes([255]) * size for size in range(600, 4000, 8)]
            rig.update_tag()
            bpy.context.scene.frame_set(frame + 1)
        print("Survived", animgraph.problems(rig))
    """
    assert "Survived []" in python(script, env={"MALLOC_PERTURB_": "1"}).stdout


@pytest.mark.slow
def test_a_graph_is_edited_through_its_nodes_after_the_add_on_was_off():
    script = """
        import bpy, animgraph
        animgraph.register()
        animgraph.add_demo()
        bpy.data.node_groups.new("Unused", "AnimGraphTree")
        collections = [tree.nodes for tree in bpy.data.node_groups if tree.bl_idname == "AnimGraphTree"]
        animgraph.unregister()
        animgraph.register()
        print("Added", [nodes.new("NodeReroute").name for nodes in collections])
    """
    assert "Added ['Reroute', 'Reroute']" in python(script, env={"MALLOC_PERTURB_": "1"}).stdout
