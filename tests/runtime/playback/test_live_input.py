import numpy as np
import pytest

from animgraph.runtime import AnimGraphError, graph_from_json, graph_to_json
from animgraph.runtime.playback.live_input import LiveInput
from support.graphs import clip, document

PARAMETERS = {
    "speed": {"type": "number", "maximum": 2, "keys": {"W": 1, "left shift": 1.5}, "response": 1.0},
    "move": {"type": "vector", "keys": {"I": [0, 1, 0], "L": [1, 0, 0], "K": [0, -1, 0]}, "response": 0},
    "jump": {"type": "trigger", "keys": {"SPACE": True}},
    "duck": {"type": "boolean", "keys": {"C": True}},
    "mood": {"type": "choice", "choices": ["calm", "angry"], "keys": {"ONE": "calm", "TWO": "angry"}},
    "free": "number",
}
GRAPH = graph_from_json(document({"a": clip("a")}, PARAMETERS))


def performed(*script):
    """A key goes down at '+W' and up at '-W', and a number lets so many tenths of a second pass."""
    live_input = LiveInput(GRAPH.parameters, lambda name, frame: GRAPH.parameters[name].initial, 100, 10)
    for step in script:
        if isinstance(step, str):
            (live_input.press if step[0] == "+" else live_input.release)(step[1:])
        for _ in range(step if isinstance(step, int) else 0):
            live_input.advance()
    return live_input


def test_keys_add_up_within_the_limits_and_leave_only_corners():
    live_input = performed(2, "+W", 10, "+LEFT_SHIFT", 10, "-W", "-LEFT_SHIFT", 20)
    corners = {102: 0, 106: 1, 112: 1, 116: 2, 122: 2, 130: 0, 142: 0}
    assert live_input.keys(1e-5) == {"speed": corners}


def test_a_diagonal_is_no_faster_and_opposite_keys_cancel():
    values = performed("+I", 1, "+L", 1, "-L", "+K", 1).tracks["move"].values
    assert np.array(values) == pytest.approx(
        np.array([(0, 0, 0), (0, 1, 0), (0.5**0.5, 0.5**0.5, 0), (0, 0, 0)])
    )


def test_taps_between_frames_are_not_lost_and_a_held_trigger_fires_once():
    tracks = performed("+SPACE", "-SPACE", "+SPACE", "+SPACE", "+C", "-C", 5).tracks
    assert tracks["jump"].values == [False, True, False, True, False, False]
    assert tracks["duck"].values == [False, True, False, False, False, False]


def test_a_choice_stays_and_losing_the_window_lets_all_keys_go():
    live_input = performed("+TWO", "+C", 2)
    live_input.release()
    live_input.advance()
    assert live_input.keys(0) == {
        "mood": {100: 0, 101: 1, 103: 1},
        "duck": {100: False, 101: True, 103: False},
    }


def test_what_is_not_touched_follows_the_timeline():
    live_input, timeline = performed(3, "+C", 2), (7, (1, 2, 3), False, False, 1, 9)
    assert live_input.override(GRAPH.parameters, timeline, 103) == timeline
    assert live_input.override(GRAPH.parameters, timeline, 104) == (7, (1, 2, 3), False, True, 1, 9)


@pytest.mark.parametrize(("tolerance", "most"), [(0.005, 30), (0, 131)])
def test_a_dragged_slider_is_simplified_within_the_tolerance_and_rests_exactly(tolerance, most):
    live_input, rng = performed(), np.random.default_rng(1)
    for frame in range(130):
        if frame < 100:
            live_input.set("free", np.sin(frame / 20) + rng.normal() * 0.001)
        live_input.advance()
    keys, values = live_input.keys(tolerance)["free"], live_input.tracks["free"].values
    again = np.interp(range(100, 231), list(keys), list(keys.values()))
    assert len(keys) <= most and np.abs(again - values).max() <= 2 * tolerance
    assert set(again[100:]) == {values[-1]}


def test_keys_are_kept_in_a_graph_file():
    assert graph_to_json(GRAPH)["parameters"]["speed"]["keys"] == {"W": 1, "LEFT_SHIFT": 1.5}
    assert graph_from_json(graph_to_json(GRAPH)) == GRAPH


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"type": "vector", "keys": {"W": 1}}, "'keys': 'W' must be a list of three"),
        ({"type": "number", "keys": ["W"]}, "'keys' must be an object"),
        ({"type": "number", "keys": {"w": 1, "W": 2}}, "'W' is given twice"),
        ({"type": "number", "response": -1}, "must be at least 0"),
        ({"type": "trigger", "response": 1}, "has no setting 'response'"),
    ],
)
def test_bad_keys_are_refused(declared, message):
    with pytest.raises(AnimGraphError, match=message):
        graph_from_json(document({"a": clip("a")}, {"p": declared}))
