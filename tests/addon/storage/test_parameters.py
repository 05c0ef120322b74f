import math

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.live.session import session
from support.blender.scenes import (
    add_mixer,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    curve,
    go,
    location,
    messages,
)
from support.everything import EVERYTHING
from support.graphs import clip, link


def rig_with(declared):
    """The hip's x sums the parameter `p` over the frames."""
    rig = add_rig()
    attach(rig, {"ramp": clip(add_ramp("Ramp", rig, 1000).name, speed=link("p"))}, {"p": declared})
    return rig


def test_parameters_become_custom_properties_with_their_defaults_and_limits():
    rig = add_rig()
    attach(rig, {"clip": clip("")}, EVERYTHING["parameters"])
    values = [rig[name] for name in EVERYTHING["parameters"]]
    assert [*values[:4], list(values[4]), values[5]] == [0.1, 2, True, False, [0, 1, 0.3], 1]
    assert [type(value) for value in values[:4]] == [float, int, bool, bool]
    look = rig.id_properties_ui("speed").as_dict()
    assert (look["min"], look["max"], look["description"]) == (0, 3, "In m/s")
    assert [item[1] for item in rig.id_properties_ui("mood").as_dict()["items"]] == ["calm", "sad, very"]


@pytest.mark.parametrize(
    ("declared", "first", "second", "travel"),
    [
        ("number", 0, 4, 1 + 2 + 3 + 4 + 4),
        ({"type": "number", "maximum": 4}, 4, 4, 20),
        ("integer", 1, 3, 1 + 1 + 1 + 3 + 3),
        ("boolean", False, True, 2),
        ("trigger", False, True, 1),
        ("vector", (0, 0, 0), (0, 4, 0), 1 + 2 + 3 + 4 + 4),
        ({"type": "choice", "choices": ["a", "b", "c"]}, "b", "c", 1 + 1 + 1 + 2 + 2),
    ],
)
def test_every_type_is_keyed_on_the_rig(declared, first, second, travel):
    rig = rig_with(declared)
    animgraph.set_parameter(rig, "p", first, frame=1)
    animgraph.set_parameter(rig, "p", second, frame=5)
    assert location(rig, 6) == pytest.approx(travel)
    rig.update_tag()
    assert location(rig) == pytest.approx(travel)


def test_the_fire_button_fires_once_each_time():
    rig = rig_with("trigger")
    for frame in (5, 9, 7):
        go(frame)
        bpy.ops.animgraph.fire_trigger(name="p")
    assert [location(rig, frame) for frame in range(4, 12)] == pytest.approx([0, 1, 1, 2, 2, 3, 3, 3])


def test_a_csv_file_joins_numbers_and_holds_the_rest(tmp_path):
    rig = add_rig()
    attach(rig, {"clip": clip("")}, EVERYTHING["parameters"])
    rows = 'frame,speed,count,jump,向き,mood\n10,1,2,1,0 0 0,calm\n20,2,4,0,2 4 6,"sad, very"\n'
    (tmp_path / "p.csv").write_text(rows, encoding="utf-8")
    bpy.ops.animgraph.import_parameters(filepath=str(tmp_path / "p.csv"))
    go(15)
    assert [rig["speed"], rig["count"], rig["jump"], list(rig["向き"]), rig["mood"]] == [
        1.5,
        2,
        True,
        [1, 2, 3],
        0,
    ]
    go(5)
    assert not rig["jump"]


def test_a_value_set_without_any_notice_counts_from_the_next_frame_change():
    rig = add_runner()
    go(11)
    rig["speed"] = 2.0
    assert location(rig, 11) == pytest.approx(20)


def test_a_number_that_a_script_keys_as_an_integer_still_takes_fractions():
    rig = add_mixer()
    for frame, rig["mix"] in ((1, 0), (11, 1)):
        rig.keyframe_insert('["mix"]', frame=frame)
    assert location(rig, 6) == pytest.approx(5)
    assert rig["mix"] == pytest.approx(0.5)


def test_a_keyed_slider_that_is_dragged_shows_until_the_frame_changes():
    rig = add_mixer()
    animgraph.set_parameter(rig, "mix", 0.2, frame=1)
    go(10)
    rig["mix"] = 0.9
    rig.update_tag()
    assert (location(rig), location(rig, name="knee")) == pytest.approx((9, 9), abs=1e-4)
    assert location(rig, 11) == pytest.approx(2)


def test_moving_a_late_key_replays_only_from_near_it():
    rig = add_runner()
    for frame in (1, 900, 1000):
        animgraph.set_parameter(rig, "speed", 1, frame)
    go(1000)
    player, asked = session.rig(rig).player, []
    inputs, player.inputs = player.inputs, lambda frame: asked.append(frame) or inputs(frame)
    curve(rig.animation_data.action, '["speed"]').keyframe_points[2].co.y = 3
    assert location(rig) == pytest.approx(999 + 101)
    assert min(asked) > 850


def test_removing_the_keys_leaves_the_last_value():
    rig = add_runner()
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    go(11)
    rig.keyframe_delete('["speed"]', frame=1)
    rig["speed"] = 3.0
    assert location(rig, 11) == pytest.approx(30)


def test_nan_counts_as_zero_with_one_message():
    rig = add_runner()
    rig["speed"] = math.nan
    assert location(rig, 5) == 0
    assert messages(rig) == ["Node 'speed': Parameter 'speed' is NaN, so 0 is used"]


def test_renaming_is_followed_by_nodes_values_and_keys():
    rig = add_runner()
    tree = rig.animgraph.graph
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    tree.parameters["speed"].name = 'a "pace"'
    assert location(rig, 11) == pytest.approx(20)
    assert "speed" not in rig and curve(rig.animation_data.action, '["a \\"pace\\""]')
    assert tree.nodes["speed"].settings.name == 'a "pace"'


def test_changing_the_type_keeps_the_value_and_the_links():
    rig = add_runner()
    tree = rig.animgraph.graph
    rig["speed"] = 2.2
    tree.parameters["speed"].type = "integer"
    assert (location(rig, 11), rig["speed"]) == pytest.approx((20, 2))
    assert tree.nodes["speed"].outputs[0].bl_idname == "AnimGraphSocketInteger"


def test_a_property_of_the_same_name_that_holds_text_is_not_overwritten():
    rig = add_rig()
    rig["speed"] = "notes"
    attach(rig, {"ramp": clip(add_ramp("Ramp", rig).name)}, {"speed": "number"})
    assert rig["speed"] == "notes"
    assert messages(rig) == ["Parameter 'speed' clashes with another property of that name on the rig"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("sped", 1, "did you mean 'speed'"), ("speed", "1", "must be a number"), ("speed", math.inf, "finite")],
)
def test_a_wrong_name_or_value_is_refused(name, value, message):
    with pytest.raises(animgraph.AnimGraphError, match=message):
        animgraph.set_parameter(add_runner(), name, value)
