import pytest

from support.graphs import blend, clip, keyed_clip, link, player, ramp, xs


def still(name, x):
    return keyed_clip(name, {("bone", "location", 0): [x]}, [0])


STILLS = [still("a", 0), still("b", 10), still("c", 50)]
CLIPS = {name: clip(name) for name in "abc"}
#: A second on the x axis and half a second on the y axis.
GAITS = [ramp("a", 1, [("a", 5)]), ramp("b", 0.5, [("b", 2.5)], axis=1), ramp("c", 2, axis=2)]


@pytest.mark.parametrize(
    ("position", "clamped", "extrapolated"),
    [(-1, 0, -10), (0, 0, 0), (0.25, 2.5, 2.5), (1, 10, 10), (2, 30, 30), (3, 50, 50), (4, 50, 70)],
)
def test_the_two_nearest_inputs_are_mixed(position, clamped, extrapolated):
    for settings, expected in (({}, clamped), ({"clamp": False}, extrapolated)):
        nodes = CLIPS | {"mix": blend(position, {"c": 3, "a": 0, "b": 1}, **settings)}
        assert xs(player(nodes, STILLS), [0]) == pytest.approx([expected])


def test_a_lone_input_plays_alone():
    assert xs(player(CLIPS | {"mix": blend(9, {"b": 1}, clamp=False)}, STILLS), [0]) == [10]


def test_a_duplicate_position_is_ignored_with_a_warning():
    played = player(CLIPS | {"mix": blend(1, {"a": 0, "b": 1, "c": 1})}, STILLS)
    assert xs(played, [0]) == [10]
    assert str(played.problems[-1]) == "Node 'mix': Input 3 is ignored, as an earlier one is also at 1"


def test_inputs_without_weight_are_not_evaluated():
    assert len(player(CLIPS | {"mix": blend(1, {"a": 0, "b": 1, "c": 2})}, STILLS).plan(0).steps) == 2


def test_synced_inputs_share_the_mean_duration():
    """One second and half a second at equal weight take 0.75, at rates of 4/3 and 2/3."""
    pose = player(CLIPS | {"mix": blend(0.5, {"a": 0, "b": 1})}, GAITS).pose(3)
    assert pose.location[0] * 2 == pytest.approx([0.3 * 4 / 3, 0.3 * 2 / 3, 0])


def test_unsynced_inputs_keep_their_own_rates():
    pose = player(CLIPS | {"mix": blend(0.5, {"a": 0, "b": 1}, phase_sync="unsynced")}, GAITS).pose(7)
    assert pose.location[0] * 2 == pytest.approx([0.7, 0.2, 0])


def test_an_input_that_gains_weight_joins_in_step():
    nodes = CLIPS | {"mix": blend(link("at"), {"a": 0, "b": 1})}
    played = player(nodes, GAITS, {"at": "number"}, lambda frame: (0.0 if frame < 7 else 0.5,))
    phase = 0.6 + 0.1 / 0.75
    assert played.pose(7).location[0] * 2 == pytest.approx([phase, phase * 0.5, 0])
    assert [event.name for event in played.events(0, 7)] == ["a"]


def test_feet_stay_in_step_through_a_sweep_also_between_frames():
    nodes = CLIPS | {"mix": blend(link("at"), {"a": 0, "b": 1})}
    played = player(nodes, GAITS, {"at": "number"}, lambda frame: (frame / 200,))
    for frame in (quarter / 4 for quarter in range(1, 799)):
        x, y, _ = played.pose(frame).location[0]
        assert x / (1 - frame / 200) == pytest.approx(y / (frame / 200) / 0.5, abs=1e-6)


def test_an_input_that_is_passed_within_one_frame_is_in_step_there():
    nodes = CLIPS | {"mix": blend(link("at"), {"a": 0, "c": 1, "b": 2})}
    played = player(nodes, GAITS, {"at": "number"}, lambda frame: (0.0 if frame < 5 else 2.0,))
    assert played.pose(4.5).location[0] == pytest.approx([0, 0, 2 * (0.4 + 0.05 / 0.5)])


def test_nested_blends_share_one_phase():
    nodes = CLIPS | {"inner": blend(0.5, {"a": 0, "b": 1}), "outer": blend(0.5, {"inner": 0, "c": 1})}
    phase = 0.9 / (0.5 * 0.75 + 0.5 * 2)
    assert player(nodes, GAITS).pose(9).location[0] == pytest.approx([phase / 4, phase / 8, phase])


def test_a_still_pose_does_not_change_the_tempo():
    played = player(CLIPS | {"mix": blend(0.5, {"a": 0, "b": 1})}, [GAITS[0], still("b", 0)])
    assert xs(played, [3]) == pytest.approx([0.15])


def test_an_input_that_was_paused_catches_up_without_running_backwards():
    nodes = {"a": clip("a", speed=link("go")), "b": clip("b"), "mix": blend(0.5, {"a": 0, "b": 1})}
    clips = [ramp("a", 10), ramp("b", 10, axis=1)]
    played = player(nodes, clips, {"go": "number"}, lambda frame: (float(frame > 2),))
    assert [2 * x for x in xs(played, range(2, 9))] == pytest.approx([0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8])


@pytest.mark.parametrize(
    ("position", "name", "weight"), [(0.25, "a", 0.75), (0.5, "a", 0.5), (0.9, "b", 0.9), (3, "b", 1)]
)
def test_only_the_heaviest_input_is_heard_at_its_weight(position, name, weight):
    events = player(CLIPS | {"mix": blend(position, {"a": 0, "b": 1}, clamp=False)}, GAITS).events(0, 30)
    assert {(event.name, event.node, event.weight) for event in events} == {(name, name, weight)}


def test_a_clip_linked_twice_has_two_clocks():
    nodes = {"a": clip("a"), "mix": blend(0.5, {"a": 0}, phase_sync="unsynced")}
    nodes["mix"]["inputs"].append({"pose": link("a"), "position": 1})
    assert xs(player(nodes, GAITS), [3]) == pytest.approx([0.3])
