"""Rigs and graphs that come from other files: linked, overridden, appended, and as assets."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.bake import bake, clear_bake
from animgraph.animgraph_addon.jobs import finish
from support.blender.libraries import append, fetch, override, publish
from support.blender.rigs import add_empty, aim_error
from support.blender.scenes import (
    add_action,
    add_face,
    add_graph,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    evaluated,
    go,
    location,
    matrices,
    messages,
    reopen,
)
from support.blender.walks import add_curve
from support.graphs import clip, link

RAMP = {"ramp": clip("Ramp", speed=link("speed"))}, {"speed": {"type": "number", "default": 1}}


def add_smiler():
    """Its hip's x is the frames that it has run, and its smile a hundredth of that."""
    rig = add_rig()
    face, action = add_face(rig), add_ramp("Ramp", rig)
    add_action("", face, {'key_blocks["Smile"].value': {0: 0, 100: 1}}, action=action)
    attach(rig, *RAMP)
    return rig


def smile(rig):
    return evaluated(rig.children[0].data.shape_keys).key_blocks["Smile"].value


def add_watcher():
    rig = add_rig()
    add_empty(location=(3, 0, 1)).parent = None
    add_ramp("Ramp", rig, rate=0.01)
    look = {"type": "look_at", "pose": link("ramp"), "bone_to_modify": "foot"}
    attach(rig, {"ramp": clip("Ramp"), "look": look | {"look_at_space": "object", "look_at_object": "Ball"}})
    assert not messages(rig)
    return rig


@pytest.mark.parametrize("graph", ["with the rig", "linked", "local"])
def test_overrides_keep_their_own_values_and_carry_no_motion_over(tmp_path, graph):
    """Blender drops a property that was added to an override, as a parameter is unless it came with it."""
    if graph == "with the rig":
        add_runner()
    else:
        add_ramp("Ramp", add_rig()).use_fake_user = True
        add_graph(*RAMP)
    publish(tmp_path)
    rigs = [override(tmp_path, name) for name in ("Slow", "Fast", "Off")]
    if graph != "with the rig":
        fetch(tmp_path, "actions", "Ramp", link=True)
        tree = add_graph(*RAMP) if graph == "local" else fetch(tmp_path, "node_groups", "Graph", link=True)
        animgraph.attach(rigs, tree)
    rigs[0]["speed"] = 0.5
    animgraph.set_parameter(rigs[1], "speed", 3, frame=1)
    go(20)
    for _ in range(2):
        reopen(tmp_path)
        slow, fast, off = (bpy.data.objects[name] for name in ("Slow", "Fast", "Off"))
        assert [location(slow), location(fast)] == pytest.approx([9.5, 57])
        assert [location(slow, 11), location(fast)] == pytest.approx([5, 30])
        assert not messages(slow) + messages(fast)
        off.animgraph.enabled = False
        assert location(off, 20) == 0
    bpy.data.libraries[0].reload()
    assert location(bpy.data.objects["Slow"], 11) == pytest.approx(5)
    animgraph.bake(bpy.data.objects["Fast"], 1, 20)
    reopen(tmp_path)
    assert location(bpy.data.objects["Fast"], 11) == pytest.approx(30)
    assert not bpy.data.objects["Fast"].animgraph.enabled


def test_an_override_takes_keys_from_blenders_own_keying_and_has_its_own_seed(tmp_path):
    add_runner()
    publish(tmp_path)
    rig, other = override(tmp_path, "A"), override(tmp_path, "B")
    rig["speed"] = 2.0
    assert rig.keyframe_insert('["speed"]', frame=1)
    rig["speed"] = 0.0
    reopen(tmp_path)
    rig, other = bpy.data.objects["A"], bpy.data.objects["B"]
    assert [location(rig, 11), location(other)] == pytest.approx([20, 10])
    assert rig.animgraph.seed != other.animgraph.seed


def test_each_override_looks_at_its_own_target(tmp_path):
    add_watcher()
    publish(tmp_path)
    positions = {"A": (0, 4, 2), "B": (-3, 1, 0)}
    for name, position in positions.items():
        (collection,) = override(tmp_path, name).users_collection
        next(obj for obj in collection.objects if obj.type == "EMPTY").location = position
    for _ in range(3):
        go(5)
        for name, position in positions.items():
            assert aim_error(bpy.data.objects[name], "foot", position) < 1e-4
            assert not messages(bpy.data.objects[name])
        reopen(tmp_path)


@pytest.mark.parametrize("graph", ["with the rig", "local"])
def test_each_override_has_a_face_of_its_own_whose_bake_outlasts_a_change_in_the_library(tmp_path, graph):
    rig = add_smiler()
    if graph == "local":
        rig.animgraph.graph, bpy.data.actions["Ramp"].use_fake_user = None, True
    publish(tmp_path)
    rigs = [override(tmp_path, name) for name in "AB"]
    if graph == "local":
        fetch(tmp_path, "actions", "Ramp", link=True)
        animgraph.attach(rigs, add_graph(*RAMP))
    rigs[0]["speed"] = 2.0
    assert not finish(bake(rigs[1:], 1, 20))[0].warnings

    def check():
        go(11)
        assert [smile(bpy.data.objects[name]) for name in "AB"] == pytest.approx([0.2, 0.1])
        assert not messages(bpy.data.objects["A"])

    for _ in range(2):
        check()
        reopen(tmp_path)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.data.collections["Hero"].objects.link(bpy.data.objects.new("New", None))
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "reopened.blend"))
    for _ in range(2):
        check()
        reopen(tmp_path)
    clear_bake(bpy.data.objects["B"])
    bpy.data.objects["A"].animgraph.enabled = False
    go(12)
    assert [smile(bpy.data.objects[name]) for name in "AB"] == [0, 0]


def test_overridden_meshes_have_faces_of_their_own_also_when_baked(tmp_path):
    """Blender overrides a mesh with its rig if one of its shape keys is driven by that."""
    rig = add_smiler()
    variable = bpy.data.shape_keys[0].key_blocks["Blink"].driver_add("value").driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = rig, "location.x"
    publish(tmp_path)
    override(tmp_path, "A")["speed"] = 2.0
    override(tmp_path, "B")
    animgraph.bake(bpy.data.objects["B"], 1, 20)
    for _ in range(2):
        go(11)
        assert [smile(bpy.data.objects[name]) for name in "AB"] == pytest.approx([0.2, 0.1])
        reopen(tmp_path)


def test_an_override_that_is_switched_off_has_its_own_value_where_the_library_has_the_graphs(tmp_path):
    rig = add_runner()
    rig.pose.bones["hip"]["grip"] = 0.25
    add_action("", rig, {'pose.bones["hip"]["grip"]': {0: 0, 100: 50}}, action=bpy.data.actions["Ramp"])
    publish(tmp_path)
    override(tmp_path, "A").animgraph.enabled = False
    reopen(tmp_path)
    assert bpy.data.objects["A"].pose.bones["hip"]["grip"] == 0.25


def test_a_change_in_the_library_reaches_the_shot(tmp_path):
    add_runner()
    publish(tmp_path)
    override(tmp_path, "A")["speed"] = 2.0
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.data.node_groups["Graph"].nodes["ramp"].settings.action = add_ramp("B", bpy.data.objects[0], rate=4)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert location(bpy.data.objects["A"], 11) == pytest.approx(80)
    bpy.data.libraries[0].reload()
    assert location(bpy.data.objects["A"], 6) == pytest.approx(40)


def test_a_missing_library_is_named_and_loses_nothing(tmp_path):
    add_runner()
    publish(tmp_path)
    rig = add_rig("Local")
    animgraph.attach(rig, fetch(tmp_path, "node_groups", "Graph", link=True))
    rig["speed"] = 2.0
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    (tmp_path / "library.blend").rename(tmp_path / "away.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    go(3)
    (message,) = messages(bpy.data.objects["Local"])
    assert "Graph" in message and "library.blend" in message
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    (tmp_path / "away.blend").rename(tmp_path / "library.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert location(bpy.data.objects["Local"], 11) == pytest.approx(20)


def test_a_linked_collection_plays_as_an_instance_and_beside_a_clip_of_the_same_name(tmp_path):
    add_runner()
    publish(tmp_path)
    add_ramp("Ramp", add_rig("Local"), rate=5)
    instance = add_empty()
    instance.instance_type, instance.instance_collection = "COLLECTION", fetch(tmp_path, link=True)
    for _ in range(2):
        assert location(bpy.data.objects["Rig"], 11) == pytest.approx(10)
        reopen(tmp_path)


def test_a_character_that_is_appended_twice_plays_twice(tmp_path):
    add_smiler()
    publish(tmp_path)
    first, second = append(tmp_path), append(tmp_path)
    animgraph.set_parameter(second, "speed", 2, frame=1)
    go(11)
    assert [location(first), location(second)] == pytest.approx([10, 20])
    assert [smile(first), smile(second)] == pytest.approx([0.1, 0.2])
    assert not messages(first) + messages(second)
    assert first.animgraph.seed != second.animgraph.seed
    second.animgraph.enabled = False
    assert (location(second), smile(second)) == (0, 0)


@pytest.mark.parametrize("how", ["duplicate", "linked duplicate", "copy of the scene"])
def test_a_duplicate_has_its_own_keys_and_seed_and_can_be_restored(how):
    rig = add_smiler()
    animgraph.set_parameter(rig, "speed", 1, frame=1)
    go(5)
    bpy.ops.object.select_all(action="SELECT")
    if how == "copy of the scene":
        bpy.ops.scene.new(type="FULL_COPY")
    else:
        bpy.ops.object.duplicate(linked=how != "duplicate")
    copy = bpy.data.objects["Rig.001"]
    animgraph.set_parameter(copy, "speed", 2, frame=1)
    assert location(copy, 11) == pytest.approx(20)
    if how == "linked duplicate":
        assert smile(copy) == pytest.approx(0.1) and "follow rig 'Rig'" in messages(copy)[0]
    else:
        assert smile(copy) == pytest.approx(0.2) and not messages(copy)
    assert animgraph.get_parameter(rig, "speed", 1) == 1 and copy.animgraph.seed != rig.animgraph.seed
    assert len([action for action in bpy.data.actions if action.animgraph.is_for_keys]) == 2
    copy.animgraph.enabled = False
    assert location(copy) == 0


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_graph_asset_brings_its_clips_groups_and_curves(tmp_path, is_linked):
    rig = add_rig()
    add_ramp("Ramp", rig, rate=0.1)
    swing = {"type": "bone_dynamics", "pose": link("ramp"), "root_bone": "knee"}
    inner = {"ramp": clip("Ramp"), "swing": swing | {"stiffness_curve_data": [[0, 1], [1, 0.2]]}}
    inner["out"] = {"type": "group_output", "outputs": {"Pose": link("swing")}}
    groups = {"Part": {"outputs": {"Pose": {"type": "pose"}}, "nodes": inner}}
    attach(rig, {"part": {"type": "group", "group": "Part"}}, groups=groups).asset_mark()
    expected = matrices(rig, 12)
    publish(tmp_path)
    add_rig("Other")
    bpy.ops.animgraph.use_asset(filepath=str(tmp_path / "library.blend"), name="Graph", link=is_linked)
    assert bool(bpy.data.node_groups["Graph"].library) == is_linked
    for _ in range(2):
        rig = bpy.data.objects["Other"]
        assert np.array_equal(matrices(rig, 12), expected) and not messages(rig)
        reopen(tmp_path)


def test_a_linked_graph_plays_local_clips_by_name_and_never_points_at_them(tmp_path):
    """Undo does not reach linked data, which would go on pointing at an action that it has freed."""
    add_graph(*RAMP).asset_mark()
    publish(tmp_path)
    rig, tree = add_rig(), fetch(tmp_path, "node_groups", "Graph", link=True)
    animgraph.attach(rig, tree)
    action = add_ramp("Ramp", rig)
    assert location(rig, 11) == pytest.approx(10)
    assert tree.nodes["ramp"].settings.action is None
    add_action("", rig, {bone("hip"): {0: 0, 100: 300}}, action=action).update_tag()
    assert location(rig) == pytest.approx(30)
    reopen(tmp_path)
    assert location(bpy.data.objects["Rig"], 21) == pytest.approx(60)


def test_an_asset_that_is_no_graph_is_refused_and_leaves_nothing(tmp_path):
    bpy.data.node_groups.new("Rock", "GeometryNodeTree").asset_mark()
    publish(tmp_path)
    add_rig()
    for file, message in (("library.blend", "has no graph 'Rock'"), ("gone.blend", "Cannot read")):
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.animgraph.use_asset(filepath=str(tmp_path / file), name="Rock")
    assert not bpy.data.node_groups and not bpy.data.libraries


def test_a_crowd_of_an_override_keeps_its_targets_and_is_replaced_after_reopening(tmp_path):
    add_face(add_watcher())
    publish(tmp_path)
    rig = override(tmp_path, "Extra")
    bpy.data.objects["Ball", None].location = (-4, 2, 3)
    bpy.ops.mesh.primitive_plane_add(size=9)
    animgraph.add_crowd(rig, bpy.context.object, count=2, size=0)
    reopen(tmp_path)
    rigs = animgraph.scatter(crowd := bpy.data.collections["Crowd"])
    go(3)
    assert len(crowd.objects) == 4 and not any(obj.override_library for obj in crowd.objects)
    assert max(aim_error(each, "foot", (-4, 2, 3)) for each in rigs) < 1e-3


@pytest.mark.slow
def test_the_quality_report_of_an_override_measures_against_its_own_path(tmp_path):
    rig = animgraph.add_demo()
    name = add_curve([(0, 0, 0), (0, -9, 0)]).name
    bpy.ops.animgraph.walk_curve(ground="")
    publish(tmp_path)
    rig = override(tmp_path, "Extra")
    path = bpy.data.objects[name, None]
    path.name, path.location.x = "Moved", 5
    assert animgraph.quality(rig, 1, 3).path_distance.value < 0.2
