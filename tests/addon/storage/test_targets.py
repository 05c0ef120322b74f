"""A copy of a character uses its own copy of what the graph points at, and shares what was not copied."""

import bpy
import pytest

import animgraph
from support.blender.crowds import add_surface, rigs_of
from support.blender.libraries import append, override, publish
from support.blender.rigs import add_empty, aim_error, placed
from support.blender.scenes import add_graph, add_ramp, add_rig, attach, go, messages, reopen
from support.graphs import clip, link


def looking(**targets):
    """Each of these bones looks at an object."""
    nodes = {"ramp": clip("Ramp")}
    for name, target in targets.items():
        aim = {"look_at_space": "object", "look_at_object": target}
        nodes[name] = {"type": "look_at", "pose": link([*nodes][-1]), "bone_to_modify": name} | aim
    return nodes


def add_watcher():
    """Its knee looks at Sun, and its foot at its own child Ball."""
    rig = add_rig()
    add_empty("Sun", (5, 5, 5))
    add_empty(location=(3, 0, 1)).parent = rig
    add_ramp("Ramp", rig, rate=0.01)
    attach(rig, looking(knee="Sun", foot="Ball"))
    return rig


def duplicate(*objects, linked=False):
    """Returns the copy of the first."""
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]
    bpy.ops.object.duplicate(linked=linked)
    return bpy.context.object


def moved(rig, name, x):
    rig.name, rig.location.x, rig.children[0].location.y = name, x, x / 3
    return rig


def assert_aims(name, foot=None, knee=None):
    go(bpy.context.scene.frame_current + 1)
    rig = bpy.data.objects[name, None]
    assert aim_error(rig, "foot", placed(foot or rig.children[0]).translation) < 1e-3
    assert aim_error(rig, "knee", placed(knee).translation if knee else (5, 5, 5)) < 1e-3
    assert not messages(rig)


@pytest.mark.parametrize("how", ["plain", "linked", "switched off", "of a duplicate"])
def test_a_duplicate_looks_at_its_own_child_and_at_the_shared_sun(tmp_path, how):
    rig = add_watcher()
    rig.animgraph.enabled = how != "switched off"
    copy = duplicate(rig, *rig.children, linked=how == "linked")
    if how == "of a duplicate":
        copy = duplicate(copy, *copy.children)
    rig.animgraph.enabled = moved(copy, "Copy", 9).animgraph.enabled = True
    for _ in range(2):
        assert_aims("Rig")
        assert_aims("Copy")
        reopen(tmp_path)


def test_a_target_that_was_not_duplicated_stays_shared_also_if_it_is_a_child():
    rig = add_watcher()
    duplicate(rig).location.x = 9
    assert_aims("Rig.001", foot=rig.children[0])


def test_a_full_copy_of_the_scene_has_its_own_targets():
    add_watcher()
    bpy.ops.scene.new(type="FULL_COPY")
    moved(bpy.data.objects["Rig.001"], "Copy", 9)
    bpy.data.objects["Sun.001"].location.x = -5
    assert_aims("Copy", knee=bpy.data.objects["Sun.001"])


def test_names_may_change_and_be_swapped_and_the_original_may_go(tmp_path):
    rig = add_watcher()
    ball = rig.children[0]
    ball.name = "Early"
    copy = moved(duplicate(rig, ball), "Copy", 9)
    for ball.name, copy.children[0].name in (("Late", "Own"), ("Other", "Late")):
        assert_aims("Rig")
        assert_aims("Copy")
    bpy.data.batch_remove([rig, ball])
    assert_aims("Copy")
    reopen(tmp_path)
    assert_aims("Copy")


def test_a_node_that_is_given_another_target_turns_all_rigs_and_can_be_put_back():
    rig = add_watcher()
    moved(duplicate(rig, *rig.children), "Copy", 9)
    settings, moon = rig.animgraph.graph.nodes["foot"].settings, add_empty("Moon", (0, 7, 0))
    settings.look_at_object = moon
    assert_aims("Rig", foot=moon)
    assert_aims("Copy", foot=moon)
    duplicate(rig, moon)
    bpy.data.objects["Moon.001"].location.x = 4
    assert_aims("Rig.001", foot=bpy.data.objects["Moon.001"])
    settings.look_at_object = rig.children[0]
    assert_aims("Copy")


def test_a_duplicate_keeps_its_target_under_another_graph_and_may_choose_another():
    rig = add_watcher()
    copy = moved(duplicate(rig, *rig.children), "Copy", 9)
    for graph in (rig.animgraph.graph.copy(), add_graph(looking(knee="Sun", foot="Ball"))):
        copy.animgraph.graph = graph
        assert_aims("Copy")
    own = next(entry for entry in copy.animgraph.targets if entry.object.parent)
    own.object = moon = add_empty("Moon", (0, 7, 0))
    assert_aims("Copy", foot=moon)
    assert_aims("Rig")


def test_copies_that_were_made_before_the_node_was_given_its_target_have_their_own_too():
    rig = add_watcher()
    settings, ball = rig.animgraph.graph.nodes["foot"].settings, rig.children[0]
    settings.look_at_object = bpy.data.objects["Sun"]
    moved(duplicate(rig, ball), "Copy", 9)
    duplicate(rig).name = "Alone"
    crowd = animgraph.add_crowd(rig, add_surface(), count=1)
    settings.look_at_object = ball
    for name in ("Rig", "Copy", "Crowd 001 Rig"):
        assert_aims(name)
    assert_aims("Alone", foot=ball)
    earlier = rigs_of(crowd)[0].session_uid
    assert animgraph.scatter(crowd)[0].session_uid != earlier


def test_a_deleted_target_is_let_go_of():
    rig = add_watcher()
    copy = moved(duplicate(rig, *rig.children), "Copy", 9)
    with bpy.context.temp_override(selected_objects=[own := copy.children[0]]):
        bpy.ops.object.delete()
    assert_aims("Copy", foot=rig.children[0])
    assert not own.users


@pytest.mark.parametrize("how", ["append", "append and reuse", "override", "duplicate of an override"])
def test_each_character_from_a_library_looks_at_its_own_child(tmp_path, how):
    add_watcher()
    publish(tmp_path)
    for name, x in (("A", 9), ("B", -6)):
        if how == "append and reuse":
            inside = str(tmp_path / "library.blend" / "Collection")
            bpy.ops.wm.append(directory=inside, filename="Hero", do_reuse_local_id=True)
            rig = next(obj for obj in bpy.context.selected_objects if obj.type == "ARMATURE")
        elif (how, name) == ("duplicate of an override", "B"):
            rig = duplicate(rig, *rig.children)
        else:
            rig = append(tmp_path) if how == "append" else override(tmp_path, name)
        moved(rig, name, x).children[0].name = f"Ball of {name}"
    for _ in range(3):
        assert_aims("A")
        assert_aims("B")
        reopen(tmp_path)


def test_a_duplicate_of_an_override_has_its_own_target_under_a_local_graph(tmp_path):
    add_watcher().animgraph.graph = None
    publish(tmp_path)
    rig = override(tmp_path, "A")
    add_ramp("Ramp", add_rig("Spare"), rate=0.01)
    animgraph.attach(rig, add_graph(looking(knee="Sun", foot="Ball")))
    moved(duplicate(rig, *rig.children), "B", 9)
    for _ in range(3):
        assert_aims("A")
        assert_aims("B")
        reopen(tmp_path)
