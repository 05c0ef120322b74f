import pytest

from animgraph.runtime import Rig, compile_graph, graph_from_json
from support.graphs import blend, clip, document, keyed_clip, link, player, ramp, xs

SETS = {
    "Stand": {"move": "walk", "jump": "hop"},
    "Crouch": {"move": "sneak"},
    "Armed": {"jump": "vault"},
    "Hurt": {"move": "limp", "extra": "wince"},
}
DEFAULT, STAND, CROUCH, ARMED, HURT = range(5)
POSITIONS = {"walk": (0, 1), "sneak": (0, 2), "limp": (0, 3), "hop": (1, 1), "vault": (1, 2), "wince": (0, 9)}
STILLS = [
    keyed_clip(name, {("bone", "location", axis): [x, x]}, [0, 10]) for name, (axis, x) in POSITIONS.items()
]


def slot(name, **settings):
    return {"type": "clip", "slot": name, **settings}


#: X tells which action fills 'move', and Y which fills 'jump'.
BOTH = {
    "move": slot("move"),
    "jump": slot("jump"),
    "sum": {"type": "add", "base": link("move"), "additive": link("jump")},
}


def swapping(nodes, clips, changes, **more):
    """`changes` gives the value of `clip_set` from each frame on."""

    def inputs(frame):
        return (changes.get(max((at for at in changes if at <= frame), default=None), DEFAULT),)

    return player(nodes, clips, None, inputs, **({"sets": SETS} | more))


def test_sets_give_a_graph_a_choice_parameter_and_the_actions_of_its_slots():
    definition = compile_graph(graph_from_json(document(BOTH) | {"sets": SETS}))
    [(name, parameter)] = definition.parameters.items()
    assert (name, parameter.type, parameter.choices[1:], parameter.initial) == (
        "clip_set",
        "choice",
        tuple(SETS),
        0,
    )
    assert set(definition.actions) == set(POSITIONS) - {"wince"}


@pytest.mark.parametrize(("default", "x"), [("", 1), ("Stand", 1), ("Crouch", 2), ("Hurt", 3)])
def test_each_rig_starts_with_its_own_set_or_the_first(default, x):
    played = player({"move": slot("move")}, STILLS, rig=Rig(default_set=default), sets=SETS)
    assert (xs(played, [0]), played.problems) == ([x], ())


def test_an_unknown_default_set_is_named():
    played = player({"move": slot("move")}, STILLS, rig=Rig(default_set="crouch"), sets=SETS)
    assert [str(problem) for problem in played.problems] == [
        "The graph has no set 'crouch'; did you mean 'Crouch'?"
    ]
    assert xs(played, [0]) == [1]


def test_a_slot_counts_before_an_action():
    assert xs(player({"move": clip("limp", slot="move")}, STILLS, sets=SETS), [0]) == [1]


@pytest.mark.parametrize(
    ("default", "choices", "expected"),
    [
        ("", [CROUCH, ARMED, HURT, CROUCH, STAND], [(2, 1), (2, 2), (3, 2), (2, 2), (1, 1)]),
        ("", [ARMED, CROUCH, DEFAULT, HURT], [(1, 2), (2, 2), (1, 1), (3, 1)]),
        ("Crouch", [DEFAULT, ARMED, STAND, DEFAULT], [(2, 0), (2, 2), (1, 1), (2, 0)]),
    ],
)
def test_sets_stack_until_the_default_returns_in_any_order_of_frames(default, choices, expected):
    played = swapping(
        BOTH, STILLS, {20 * i: choice for i, choice in enumerate(choices)}, rig=Rig(default_set=default)
    )
    for i in (*range(len(choices)), *reversed(range(len(choices)))):
        for frame in (20 * i, 20 * i + 19, 20 * i + 16.5):
            assert tuple(played.pose(frame).location[0, :2]) == expected[i]


@pytest.mark.parametrize(("length", "expected"), [(2, [0.7, 0.8, 1.5]), (0.5, [0.2, 0.3, 0.0])])
def test_the_clock_carries_on_through_a_swap(length, expected):
    played = swapping({"move": slot("move")}, [ramp("walk", 1), ramp("sneak", length, axis=1)], {7: CROUCH})
    assert xs(played, [6, 7]) == pytest.approx([0.6, 0])
    assert xs(played, [7, 8, 15], axis=1) == pytest.approx(expected)


def test_a_swap_sends_only_the_markers_that_the_new_action_passes():
    clips = [
        ramp("walk", 1, [("old", 2), ("old", 8)]),
        ramp("sneak", 1, [("new", 0), ("new", 3), ("new", 9)]),
    ]
    events = swapping({"move": slot("move")}, clips, {5: CROUCH}).events(0, 9)
    assert [(event.name, event.frame) for event in events] == [("old", 2), ("new", 9)]


@pytest.mark.parametrize("frame", [7, 28])
def test_a_blend_stays_in_step_after_a_swap(frame):
    nodes = {"move": slot("move"), "jump": slot("jump"), "mix": blend(0.5, {"move": 0, "jump": 1})}
    played = swapping(nodes, [ramp("walk", 1), ramp("sneak", 3), ramp("hop", 1, axis=1)], {frame: CROUCH})
    for later in range(frame, frame + 4):
        phase = ((frame - 1) / 10 + (later - frame + 1) / 20) % 1
        assert played.pose(later).location[0] * 2 == pytest.approx([3 * phase, phase, 0])


def test_an_empty_slot_gives_an_empty_pose_and_a_warning_while_it_is_empty():
    nodes = {
        "move": slot("move"),
        "extra": slot("extra"),
        "mix": {"type": "over", "base": link("move"), "over": link("extra")},
    }
    played = swapping(nodes, STILLS, {5: HURT, 9: DEFAULT})
    warning = ("Node 'extra': Slot 'extra' is empty in the rig's sets", False)
    for frame, x, problems in ((0, 1, [warning]), (5, 9, []), (9, 1, [warning]), (6, 9, [])):
        assert xs(played, [frame]) == [x]
        assert [(str(problem), problem.is_error) for problem in played.problems] == problems


@pytest.mark.parametrize("sets", [SETS, {}])
def test_an_empty_slot_takes_no_time(sets):
    inputs = [{"pose": link("extra")}, {"pose": link("walk")}]
    order = {"type": "sequence", "inputs": inputs, "default_transition_duration": 0, "loop_count": 1}
    played = player(
        {"extra": slot("extra"), "walk": clip("walk"), "order": order}, [ramp("walk", 1)], sets=sets
    )
    assert xs(played, [3]) == pytest.approx([0.3])


def test_a_missing_action_in_a_set_is_an_error_once_it_is_due():
    played = swapping({"move": slot("move")}, STILLS[:1], {5: CROUCH})
    assert xs(played, [4, 5]) == [1, 0]
    assert [(str(p), p.is_error) for p in played.problems] == [
        ("Node 'move': Action 'sneak' is missing", True)
    ]


def test_a_parameter_may_not_take_the_name_of_the_choice():
    played = player({"move": slot("move")}, STILLS, {"clip_set": "number"}, sets=SETS)
    assert str(played.problems[0]) == "The name of parameter 'clip_set' is taken by the sets"
    assert xs(played, [0]) == [1]
