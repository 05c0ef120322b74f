"""Parameters that only Blender's evaluation can give."""

import bpy
import pytest

import animgraph
from support.scenes import add_action, add_mixer, add_runner, curve, go, location, messages, play, reopen

OUT_OF_DATE = "The record of driven inputs is out of date; use Record Inputs before rendering"
#: The speed is the frame, so the travel on frame 20 is 2 + 3 + ... + 20.
TRAVEL = 209


def drive(rig, path, target):
    driver = rig.driver_add(path).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type, variable.targets[0].id = "TRANSFORMS", target


def add_empty(name="Empty"):
    empty = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(empty)
    return empty


@pytest.fixture
def rig():
    """Its speed is driven by the place of an empty that a keyed parent carries."""
    bpy.context.scene.frame_end = 30
    rig, empty, parent = add_runner(), add_empty(), add_empty("Parent")
    play(parent, add_action("Move", parent, {"location": {0: 0, 100: 100}}))
    empty.parent = parent
    drive(rig, '["speed"]', empty)
    return rig


def test_playing_in_order_is_right_and_the_rig_asks_for_a_record(rig):
    assert [location(rig, frame) for frame in range(1, 21)][-1] == pytest.approx(TRAVEL)
    assert messages(rig) == [OUT_OF_DATE]


def test_a_record_makes_any_frame_right_and_is_saved(rig, tmp_path):
    go(7)
    bpy.ops.animgraph.record_inputs()
    assert bpy.context.scene.frame_current == 7
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    assert [location(rig, frame) for frame in (20, 3, 19.5, 20)] == pytest.approx(
        [TRAVEL, 5, TRAVEL - 10, TRAVEL]
    )
    assert not messages(rig)
    go(40)
    assert messages(rig) == [OUT_OF_DATE]


@pytest.mark.parametrize(
    "edit",
    [
        lambda rig: setattr(curve(bpy.data.actions["Move"], "location").keyframe_points[1].co, "y", 50),
        lambda rig: setattr(bpy.data.objects["Empty"].location, "x", 1),
        lambda rig: bpy.data.objects["Parent"].constraints.new("LIMIT_LOCATION"),
        lambda rig: setattr(
            rig.animation_data.drivers[0].driver.variables[0].targets[0], "transform_type", "LOC_Y"
        ),
        lambda rig: setattr(rig.animgraph, "start_frame", -5),
    ],
)
def test_an_edit_upstream_outdates_the_record(rig, edit):
    go(-9)
    animgraph.record_inputs(rig)
    rig.location.y = bpy.data.objects["Parent"].empty_display_size = 4
    assert not messages(rig)
    edit(rig)
    assert messages(rig) == [OUT_OF_DATE]


def test_a_bake_records_first_also_beyond_the_scenes_end(rig):
    animgraph.bake(rig, 20, 40)
    assert [location(rig, frame) for frame in (20, 40)] == pytest.approx([TRAVEL, 819])


def test_a_parameter_in_an_nla_strip_is_recorded_as_it_plays():
    rig = add_runner()
    action = add_action("Speeds", rig, {'["speed"]': {0: 0, 50: 100}})
    strip = rig.animation_data.nla_tracks.new().strips.new("Speeds", 0, action)
    strip.scale = 2
    animgraph.record_inputs(rig)
    assert location(rig, 20) == pytest.approx(TRAVEL)
    assert not messages(rig)


def test_moving_a_drivers_target_shows_while_paused():
    rig, empty = add_mixer(), add_empty()
    drive(rig, '["mix"]', empty)
    go(10)
    empty.location.x = 0.4
    assert location(rig) == pytest.approx(4)


def test_a_driver_that_reads_the_frame_or_a_property_keeps_its_record():
    rig, empty = add_runner(), add_empty()
    empty["gain"] = 1.0
    driver = rig.driver_add('["speed"]').driver
    for name, id_type, block, path in (
        ("g", "OBJECT", empty, '["gain"]'),
        ("f", "SCENE", bpy.context.scene, "frame_current"),
    ):
        variable = driver.variables.new()
        variable.name, variable.targets[0].id_type = name, id_type
        variable.targets[0].id, variable.targets[0].data_path = block, path
    driver.expression = "g * frame"
    animgraph.record_inputs(rig)
    assert location(rig, 20) == pytest.approx(TRAVEL)
    assert not messages(rig)
    empty["gain"] = 2.0
    assert messages(rig) == [OUT_OF_DATE]


def test_a_rig_that_blender_does_not_evaluate_is_not_recorded_wrongly(rig):
    rig.hide_viewport = True
    with pytest.raises(animgraph.AnimGraphError, match="disabled in the viewport"):
        animgraph.record_inputs(rig)


@pytest.mark.parametrize("edit", ["point", "timing"])
def test_an_edit_to_a_followed_path_outdates_the_record(edit):
    rig, empty = add_runner(), add_empty()
    drive(rig, '["speed"]', empty)
    bpy.ops.curve.primitive_nurbs_path_add()
    empty.constraints.new("FOLLOW_PATH").target = path = bpy.context.object
    path.data.keyframe_insert("eval_time", frame=1)
    animgraph.record_inputs(rig)
    assert not messages(rig)
    if edit == "point":
        path.data.splines[0].points[0].co.x = 5
    else:
        curve(path.data.animation_data.action, "eval_time").keyframe_points[0].co.y = 50
    assert messages(rig) == [OUT_OF_DATE]
