"""Alt+D copies, whose meshes have the same shape keys. The original smiles at speed 1, and its copy at 2."""

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    attach,
    evaluated,
    go,
    location,
    messages,
    play,
    reopen,
)
from support.graphs import clip, link

SMILE = 'key_blocks["Smile"].value'


def add_pair(name="Rig"):
    bpy.context.scene.frame_end = 11
    face = add_face(rig := add_rig(name))
    play(face, add_action("Acted", face, {SMILE: {1: 0.9, 11: 0.7}}))
    add_action("Grin", face, {SMILE: {0: 0, 100: 1}})
    attach(rig, {"grin": clip("Grin", speed=link("speed"))}, {"speed": {"type": "number", "default": 1}})
    go(5)
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.duplicate(linked=True)
    copy = next(obj for obj in bpy.context.selected_objects if obj.pose)
    animgraph.set_parameter(copy, "speed", 2, frame=1)
    return rig, copy


def smile(rig, frame=11):
    go(frame - 1), go(frame)
    return round(evaluated(rig.children[0].data.shape_keys).key_blocks["Smile"].value, 4)


def test_neither_a_new_copy_nor_a_new_name_changes_the_face(tmp_path):
    rig, copy = add_pair("Rig.005")
    assert copy.name < rig.name and smile(copy) == 0.1
    copy.name, rig.name = "A", "B"
    reopen(tmp_path)
    assert smile(bpy.data.objects["A"]) == 0.1
    bpy.data.objects["B"].animgraph.enabled = False
    assert smile(bpy.data.objects["A"]) == 0.2
    bpy.data.objects["A"].animgraph.enabled = False
    assert smile(bpy.data.objects["A"]) == 0.7


@pytest.mark.filterwarnings("ignore:Its shape keys follow")
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_face_stays_as_it_played_whichever_rig_is_baked_and_comes_back_with_its_own_bake(order):
    rigs = add_pair()
    for index in (*order, *order):
        animgraph.bake(rigs[index])
        assert smile(rigs[0]) == 0.1
    for obj, expected in ((rigs[1], 0.1), (rigs[0], 0.7)):
        with bpy.context.temp_override(object=obj, active_object=obj, selected_objects=[obj]):
            bpy.ops.animgraph.clear_bake()
        assert smile(obj) == expected


def test_a_rig_whose_graph_leaves_the_face_alone_gives_way():
    rig, copy = add_pair()
    attach(rig, {"walk": clip(add_ramp("Walk", rig).name)}, name="Other")
    assert (smile(copy), location(rig)) == pytest.approx((0.2, 10)) and not messages(rig) + messages(copy)


@pytest.mark.parametrize("is_baked", [False, True])
def test_a_copys_take_has_its_own_face(is_baked):
    rig, copy = add_pair()
    if is_baked:
        animgraph.bake(rig)
    animgraph.add_take(copy, "Grin", 1, 11, {"speed": 3})
    (take,) = animgraph.bake_takes(copy)
    actions = (take.action, *(each.action for each in take.action.animgraph.companions))
    (curve,) = (c for action in actions for c in versions.all_fcurves(action) if c.data_path == SMILE)
    assert curve.evaluate(11) == pytest.approx(0.3) and smile(copy) == 0.1


@pytest.mark.parametrize("is_baked", [False, True])
def test_a_copy_with_a_mesh_of_its_own_has_its_own_face(is_baked):
    rig, copy = add_pair()
    if is_baked:
        animgraph.bake(rig)
    bpy.ops.object.make_single_user(object=True, obdata=True)
    assert (smile(rig), smile(copy)) == (0.1, 0.2) and not messages(copy)
    copy.animgraph.enabled = False
    assert smile(rig) == 0.1
