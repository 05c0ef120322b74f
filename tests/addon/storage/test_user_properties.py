"""A parameter only borrows a custom property that the rig had before."""

import bpy
import pytest

import animgraph
from support.blender.scenes import add_action, add_ramp, add_rig, attach, go, keys, location, play, reopen
from support.graphs import clip, link


def add_owner(value=2.75, **look):
    rig = add_rig()
    rig["speed"] = value
    rig.id_properties_ui("speed").update(description="Mine", **look)
    add_ramp("Ramp", rig)
    return rig


def go_live(rig, declared="number"):
    return attach(rig, {"ramp": clip("Ramp", speed=link("speed"))}, {"speed": declared})


def described(rig):
    value = rig["speed"].to_list() if hasattr(rig["speed"], "to_list") else rig["speed"]
    look = rig.id_properties_ui("speed").as_dict()
    return repr(value), look, rig.is_property_overridable_library('["speed"]')


def switch_off(rig):
    rig.animgraph.enabled = False


def remove_parameter(rig):
    bpy.ops.animgraph.remove_parameter(tree=rig.animgraph.graph.name)


def rename_parameter(rig):
    rig.animgraph.graph.parameters["speed"].name = "pace"


def change_graph(rig):
    attach(rig, {"ramp": clip("Ramp")})


def clear_bake(rig):
    animgraph.bake(rig, 1, 3)
    bpy.ops.animgraph.clear_bake()


@pytest.mark.parametrize("end", [switch_off, remove_parameter, rename_parameter, change_graph, clear_bake])
@pytest.mark.parametrize(
    ("value", "look", "declared"),
    [
        (2.75, {"min": -1, "max": 9, "subtype": "DISTANCE"}, {"type": "number", "maximum": 3}),
        (2.75, {}, "integer"),
        (1, {"items": [("A", "A", ""), ("B", "B", "")]}, "number"),
        (True, {}, "vector"),
        ([0.5, 0.25, 1.0, 1.0], {"subtype": "COLOR"}, "vector"),
    ],
)
def test_the_property_comes_back_as_it_was(tmp_path, end, value, look, declared):
    before = described(rig := add_owner(value, **look))
    go_live(rig, declared)
    assert described(rig) != before
    reopen(tmp_path)
    end(bpy.data.objects["Rig"])
    go(2)
    assert described(bpy.data.objects["Rig"]) == before


def test_the_parameter_keeps_its_value_until_the_property_is_set_while_off():
    go_live(rig := add_owner())
    rig["speed"] = 4.0
    switch_off(rig)
    assert rig["speed"] == 2.75
    rig.animgraph.enabled = True
    assert location(rig, 3) == pytest.approx(8)
    switch_off(rig)
    rig["speed"], rig.animgraph.enabled = 1.5, True
    assert location(rig, 3) == pytest.approx(3)
    switch_off(rig)
    assert rig["speed"] == 1.5


@pytest.mark.parametrize("is_live", [True, False])
def test_a_renamed_parameter_takes_its_value_along_and_is_then_ours_to_remove(is_live):
    go_live(rig := add_owner())
    rig["speed"], rig.animgraph.enabled = 4.0, is_live
    rename_parameter(rig)
    rig.animgraph.enabled = True
    assert location(rig, 3) == pytest.approx(8)
    remove_parameter(rig)
    assert "pace" not in rig and rig["speed"] == 2.75


@pytest.mark.parametrize("end", [remove_parameter, rename_parameter])
@pytest.mark.parametrize("is_driven", [False, True])
def test_the_property_keeps_the_animation_that_it_had(end, is_driven):
    rig = add_owner()
    if is_driven:
        rig.driver_add('["speed"]').driver.expression = "frame"
    else:
        play(rig, add_action("Mine", rig, {'["speed"]': {0: 0, 10: 10}}))
    go_live(rig)
    end(rig)
    go(4)
    assert rig.get("pace") == (4 if end is rename_parameter else None)
    switch_off(rig)
    go(6)
    assert rig["speed"] == 6


def test_the_keys_of_a_removed_parameter_leave_the_property_alone():
    go_live(rig := add_owner())
    animgraph.set_parameter(rig, "speed", 4, frame=1)
    remove_parameter(rig)
    go(2)
    assert rig["speed"] == 2.75 and not keys(rig.animation_data.action)


@pytest.mark.parametrize("end", [remove_parameter, rename_parameter])
def test_text_under_a_parameters_name_stays(end):
    go_live(rig := add_owner("notes"))
    end(rig)
    assert rig["speed"] == "notes"
