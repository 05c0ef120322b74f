"""Scatter Again replaces only the copies that nobody has changed or used."""

import math

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.jobs import finish
from animgraph.animgraph_addon.tools.crowd.scatter import scatter
from support.blender.crowds import add_surface, rigs_of
from support.blender.rigs import add_empty
from support.blender.scenes import add_action, add_face, add_mixer, bone, go, reopen


def add_character():
    """It has a face with a material that reads the rig, a hat on a bone, and a constraint."""
    rig = add_mixer()
    add_face(rig)
    face, hat = rig.children[0], bpy.data.objects.new("Hat", bpy.data.meshes.new("Hat"))
    bpy.context.scene.collection.objects.link(hat)
    hat.parent, hat.parent_type, hat.parent_bone = rig, "BONE", "foot"
    hat.data.materials.append(bpy.data.materials.new("Felt"))
    face.data.materials.append(skin := bpy.data.materials.new("Skin"))
    target = skin.driver_add("roughness").driver.variables.new().targets[0]
    target.id, target.data_path = rig, '["mix"]'
    face.vertex_groups.new(name="foot").add([0], 1, "REPLACE")
    face.modifiers.new("Skin", "ARMATURE").object = rig
    follows = rig.pose.bones["foot"].constraints.new("COPY_ROTATION")
    follows.target, follows.subtarget = rig, "hip"
    return rig


def add_crowd(count=3):
    return animgraph.add_crowd(add_character(), add_surface(), {"Blink": (0, 1)}, count=count)


def part(rig, name):
    return next(obj for obj in rig.children if obj.name.endswith(name))


def other_material(rig):
    slot = part(rig, "Hat").material_slots[0]
    slot.link, slot.material = "OBJECT", bpy.data.materials["Skin"]


def other_mesh(rig):
    part(rig, "Hat").data = part(rig, "Hat").data.copy()


def strip(rig):
    action = add_action("Salute", rig, {bone("foot"): {1: 0, 9: 1}})
    rig.animation_data.nla_tracks.new().strips.new("Salute", 1, action)


def aimed_at(rig):
    add_empty("Camera").constraints.new("TRACK_TO").target = part(rig, "Hat")


def read_by_driver(rig):
    target = add_empty().driver_add("location", 0).driver.variables.new().targets[0]
    target.id, target.data_path = rig, "location.x"


def taken_out(rig):
    for obj in (rig, *rig.children):
        obj.users_collection[0].objects.unlink(obj)
        bpy.context.scene.collection.objects.link(obj)


EDITS = {
    "moved": lambda rig: setattr(rig, "location", (1, 2, 3)),
    "renamed": lambda rig: setattr(rig, "name", "Hero"),
    "keyed": lambda rig: animgraph.set_parameter(rig, "mix", 0.5, frame=9),
    "parameter": lambda rig: animgraph.set_parameter(rig, "mix", 0.5),
    "switched off": lambda rig: setattr(rig.animgraph, "enabled", False),
    "other graph": lambda rig: setattr(rig.animgraph, "graph", rig.animgraph.graph.copy()),
    "path": lambda rig: setattr(rig.animgraph, "path", add_empty()),
    "influence": lambda rig: setattr(rig.pose.bones["foot"].constraints[0], "influence", 0.5),
    "bone's property": lambda rig: rig.pose.bones["hip"].__setitem__("mood", 2),
    "other bone": lambda rig: setattr(part(rig, "Hat"), "parent_bone", "hip"),
    "modifier": lambda rig: setattr(part(rig, "Face").modifiers[0], "use_deform_preserve_volume", True),
    "hidden part": lambda rig: setattr(part(rig, "Hat"), "hide_viewport", True),
    "deleted part": lambda rig: bpy.data.objects.remove(part(rig, "Hat")),
    "weights": lambda rig: part(rig, "Face").vertex_groups[0].add([1], 0.5, "REPLACE"),
    "sculpted": lambda rig: setattr(part(rig, "Face").data.shape_keys.key_blocks[1].data[0], "co", (1, 1, 1)),
    "tinted": lambda rig: setattr(part(rig, "Face").active_material, "diffuse_color", (1, 0, 0, 1)),
    "shaded smooth": lambda rig: part(rig, "Face").data.shade_smooth(),
    "renamed bake": lambda rig: setattr(animgraph.bake(rig, 1, 3)[0], "name", "Hero Walk"),
    "marked bake": lambda rig: animgraph.bake(rig, 1, 3)[0].pose_markers.new("Mine"),
    "prop": lambda rig: setattr(add_empty(), "parent", rig),
    "second collection": lambda rig: bpy.context.scene.collection.objects.link(rig),
} | {each.__name__: each for each in (other_material, other_mesh, strip, aimed_at, read_by_driver, taken_out)}


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_a_copy_that_was_changed_or_used_stays_in_its_place_and_the_others_are_replaced(edit):
    crowd = add_crowd(2)
    first, second = rigs_of(crowd)
    EDITS[edit](first)
    gone, parts, count = second.session_uid, set(first.children), len(bpy.data.objects)
    rigs, (warning,) = finish(scatter(crowd))
    assert rigs[0] == first and set(first.children) == parts and f"Kept '{first.name}', which" in warning
    assert rigs[1].session_uid != gone and len(bpy.data.objects) == count


@pytest.mark.parametrize("edit", ["nothing", "blend_in", "use_reverse", "driver modifier"])
def test_an_edit_to_a_strip_or_a_driver_that_a_copy_came_with_keeps_it(edit):
    crowd = add_crowd(2)
    hat = part(crowd.animgraph.character, "Hat")
    lift = add_action("Lift", hat, {"location": {1: 0, 9: 1}})
    hat.animation_data_create().nla_tracks.new().strips.new("Lift", 1, lift)
    hat.driver_add("scale", 0).driver.expression = "1 + frame / 100"
    crowd.animgraph.pre_roll = 1
    first, _ = animgraph.scatter(crowd)
    data = part(first, "Hat").animation_data
    own = data.nla_tracks[0].strips[0]
    if edit == "driver modifier":
        data.drivers[0].modifiers.new("NOISE")
    elif edit != "nothing":
        setattr(own, edit, 1)
    go(5)
    assert len(finish(scatter(crowd)).warnings) == (edit != "nothing")


def rename_bones(rig):
    for each in rig.data.bones[:]:
        each.name = each.name.title()


def rename_data(rig):
    for block in (bpy.data.materials["Felt"], rig.animgraph.graph, rig.data, part(rig, "Hat").data):
        block.name = "Other"


def add_parameter(rig):
    rig.animgraph.graph.parameters.add().name = "pace"


def rename_parameter(rig):
    rig.animgraph.graph.parameters["mix"].name = "blend"


CHANGES = {
    "nothing": lambda rig: None,
    "baked": lambda rig: animgraph.bake(rigs_of(bpy.data.collections["Crowd"]), 1, 3),
    "root motion": lambda rig: setattr(rig.animgraph.graph.nodes["out"].settings, "root_motion", "object"),
    "more materials": lambda rig: part(rig, "Hat").data.materials.append(bpy.data.materials.new("Band")),
    "fewer parts": lambda rig: bpy.data.objects.remove(part(rig, "Hat")),
    "keys": lambda rig: animgraph.set_parameter(rig, "mix", 1.0, frame=40),
} | {each.__name__: each for each in (rename_bones, rename_data, add_parameter, rename_parameter)}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_the_character_playing_and_reopening_are_no_edit_to_its_copies(tmp_path, change):
    crowd = add_crowd(2)
    rig = crowd.animgraph.character
    animgraph.set_parameter(rig, "mix", 0.5, frame=1)
    animgraph.scatter(crowd)
    CHANGES[change](rig)
    go(7)
    reopen(tmp_path)
    crowd = bpy.data.collections["Crowd"]
    before = {obj.session_uid for obj in crowd.objects}
    assert not finish(scatter(crowd)).warnings
    assert before.isdisjoint(obj.session_uid for obj in crowd.objects)
    left = [
        block for block in (*bpy.data.actions, *bpy.data.meshes, *bpy.data.materials) if "Crowd" in block.name
    ]
    assert len(left) == 6


def test_a_duplicate_of_a_copy_is_the_users_and_takes_no_place():
    add_face(rig := add_mixer())
    crowd = animgraph.add_crowd(rig, add_surface(), count=3)
    first = rigs_of(crowd)[0]
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in (first, *first.children))
    bpy.ops.object.duplicate()
    mine, seeds = set(bpy.context.selected_objects), [rig.animgraph.seed for rig in rigs_of(crowd)]
    for _ in range(2):
        assert not finish(scatter(crowd)).warnings
        assert mine < set(crowd.objects) and len(crowd.objects) == 8
        assert [rig.animgraph.seed for rig in rigs_of(crowd)] == seeds


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Kept")
def test_a_kept_copy_has_its_room_outlasts_a_smaller_count_and_is_replaced_once_it_is_let_go():
    crowd = animgraph.add_crowd(add_mixer(), add_surface(), count=5, spacing=3)
    last, prop = rigs_of(crowd)[4], add_empty()
    prop.parent = last
    for crowd.animgraph.seed in range(1, 5):
        rigs = animgraph.scatter(crowd)
        assert len(rigs) == 5 and min(math.dist(rig.location, last.location) for rig in rigs[:4]) >= 3
    crowd.animgraph.count = 2
    assert animgraph.scatter(crowd)[2] == last
    prop.parent = None
    assert len(animgraph.scatter(crowd)) == len(crowd.objects) == 2


def test_copies_of_which_nothing_was_noted_are_kept_until_they_are_deleted():
    """As are those of version 0.1.0."""
    crowd = add_crowd()
    rigs = rigs_of(crowd)
    for rig in rigs:
        rig.animgraph_member = ""
    bpy.data.batch_remove([rigs[1], *rigs[1].children])
    with pytest.warns(UserWarning, match="Kept 'Crowd 001 Rig', 'Crowd 003 Rig'"):
        again = animgraph.scatter(crowd)
    assert again[::2] == rigs[::2] and len(again) == 3 and len(crowd.objects) == 9


def test_a_stop_leaves_the_file_as_it_was():
    crowd, kinds = add_crowd(), ("objects", "meshes", "materials", "actions")
    before = [set(getattr(bpy.data, kind)) for kind in kinds]
    crowd.animgraph.count = 12
    work = scatter(crowd)
    assert [next(work), next(work)] == [0, 8 / 12]
    work.close()
    assert [set(getattr(bpy.data, kind)) for kind in kinds] == before
