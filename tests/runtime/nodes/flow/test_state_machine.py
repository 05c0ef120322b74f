import numpy as np
import pytest

from support.flow import (
    FLATS,
    RAMPS,
    entry,
    flats,
    heard,
    heaviest,
    machine,
    messages,
    mix,
    near,
    node,
    on,
    play,
    ramps,
    select,
    sequence,
    since,
    track,
    way,
)
from support.graphs import keyed_clip, link


@pytest.mark.parametrize(("name", "expected"), [("", "aa"), ("b", "bb")])
def test_the_entry_state_plays_first(name, expected):
    assert heaviest(play(machine("ab", entry_state=name), FLATS), 2) == expected


def test_by_default_a_transition_waits_for_its_expression_and_fades_for_0_15_seconds():
    played = play(machine("ab", {"from": "a", "to": "b", "expression": "v > 1"}), FLATS, v={0: 1, 2: 1.5})
    assert track(played, range(4))[:, 1] == near([0, 0, 2 / 3, 1])


@pytest.mark.parametrize(
    ("settings", "weight"),
    [({"curve": "cubic_v2"}, 1 / 16), ({"type": "inertial_blend"}, 5 / 32), ({"type": "dead_blend"}, 5 / 32)],
)
def test_each_transition_has_its_own_fade(settings, weight):
    played = play(machine("ab", way("a", "b", "go", link("t"), **settings)), FLATS, go=on(3), t={0: 0.4})
    assert track(played, [3]) == near([[1 - weight, weight, 0]])


def test_only_transitions_from_the_active_state_count_and_one_a_step():
    top = machine("abc", way("b", "c", "go"), way("a", "b", "go"), way("c", "a", "go"))
    assert heaviest(play(top, FLATS, go=on(2, 3, 6)), 8) == "aabcccaa"


def test_a_transition_from_any_state_never_enters_the_active_one():
    top = machine("abc", way("a", "b", "go"), way("", "c", "hit"))
    played = play(top, RAMPS, go=on(1), hit=since(3))
    assert track(played, [2, 6]) == near([[0, 0.2, 0], [0, 0, 0.4]])


def test_a_transition_to_its_own_state_restarts_it():
    played = play(machine("a", way("a", "a", "go", 0.2)), RAMPS, go=on(6))
    assert track(played, [6, 7])[:, 0] == near([(0.5 + 0.1) / 2, 0.2])
    assert heard(played, 9) == "a:entered 0, a:left 5.0001, a:entered 5.0001"


@pytest.mark.parametrize(("first", "second", "expected"), [(0, 0, "b"), (1, 2, "c"), (65535, 2, "b")])
def test_the_highest_priority_wins_and_then_the_first(first, second, expected):
    top = machine("abc", way("a", "b", "go", priority=first), way("", "c", "go", priority=second))
    assert heaviest(play(top, FLATS, go=on(1)), 2)[1] == expected
    top = machine("abc", way("a", "b", priority=first), way("a", "c", priority=second))
    assert heaviest(play(top, flats(0.05, 10, 10)), 2)[1] == expected


def test_a_linked_condition_must_hold_as_well():
    top = machine("ab", way("a", "b", "go", condition=link("may")))
    assert heaviest(play(top, FLATS, go=on(1, 3), may=on(2, 3)), 5) == "aaabb"
    top = machine("ab", {"from": "a", "to": "b", "condition": link("may"), "duration": 0})
    assert heaviest(play(top, FLATS, may=on(2)), 4) == "aabb"


@pytest.mark.parametrize("rate", [1, 10, 29.97])
@pytest.mark.parametrize(("when", "entered"), [("finished", 0.45), ("before_finished", 0.25)])
def test_a_finished_transition_is_timed_exactly(when, entered, rate):
    played = play(machine("ab", way("a", "b", duration=0.2, when=when)), ramps(0.45, 10), rate=rate)
    assert track(played, [2 * rate]) == near([[0, 2 - entered, 0]])


def test_one_long_step_passes_through_several_finished_states():
    played = play(machine("ab", way("a", "b"), way("b", "a")), ramps(0.13, 0.17), rate=1)
    assert track(played, [1, 2]) == near([[0.1, 0, 0], [0, 0.07, 0]])


@pytest.mark.parametrize(
    ("go", "expected"), [(since(1), "aaabbbbb"), (since(6), "aaaaaabb"), (on(1), "a" * 8)]
)
def test_a_finished_transition_with_an_expression_needs_both(go, expected):
    top = machine("ab", way("a", "b", "go", wait_for="finished"))
    assert heaviest(play(top, flats(0.25, 10), go=go), 8) == expected


def test_a_condition_comes_before_an_end_later_in_the_step():
    top = machine("abc", way("a", "b"), way("a", "c", "go"))
    assert heaviest(play(top, flats(0.25, 10, 10), go=on(3)), 5) == "aaacc"


def test_a_finished_transition_of_higher_priority_beats_a_condition_when_both_are_due():
    top = machine("abc", way("a", "c", "go"), way("a", "b", "go", wait_for="finished", priority=1))
    assert heaviest(play(top, flats(0.25, 10, 10), go=on(5)), 6) == "aaaaab"


def test_a_ring_of_states_without_length_does_not_hang():
    still = keyed_clip("a", {("bone", "location", 0): [1]}, [0])
    top = machine(["a", entry("a", name="b")], way("a", "b"), way("b", "a"))
    assert track(play(top, [still]), [0, 9])[:, 0] == near([1, 1])


@pytest.mark.parametrize(("skip", "expected"), [(False, [0, 0.5, 1]), (True, [1, 1, 1])])
def test_a_transition_that_is_due_at_the_start_can_skip_its_fade(skip, expected):
    played = play(machine("ab", way("a", "b", "go", 0.2), skip_first_fade=skip), FLATS, go=since(0))
    assert track(played, range(3))[:, 1] == near(expected)


def test_a_running_transition_can_be_interrupted():
    top = machine("abc", way("a", "b", "v == 1", 0.4), way("b", "c", "v == 2", 0.2))
    played = play(top, FLATS, v={0: 0, 1: 1, 2: 2})
    assert track(played, [1, 2, 3]) == near([[0.75, 0.25, 0], [0.375, 0.125, 0.5], [0, 0, 1]])


@pytest.mark.parametrize(("restart", "time"), [(False, 0.7), (True, 0.2)])
def test_a_state_that_is_still_fading_out_keeps_its_time_unless_told(restart, time):
    states = entry("a", always_restart=restart), "b"
    top = machine(states, way("a", "b", "go", 0.4), way("b", "a", "not go", 0.2))
    assert track(play(top, RAMPS, go=on(5)), [7]) == near([[time, 0, 0]])


@pytest.mark.parametrize("when", ["finished", "before_finished"])
def test_a_state_that_has_finished_plays_anew_if_it_is_entered_while_fading_out(when):
    top = machine("ab", way("a", "b", "go", 0.1), way("b", "a", duration=0.4, when=when))
    again = 7 if when == "finished" else 3
    assert track(play(top, ramps(10, 0.55), go=on(1, again)), [again]) == near([[0, 0.1, 0]])


def nested(duration=0):
    inner = entry(machine("ab", way("a", "b", "go", duration)), name="in")
    return machine([inner, "c"], way("in", "c", "away", duration), way("c", "in", "not away", duration))


def test_a_nested_machine_starts_anew_in_its_entry_state():
    assert heaviest(play(nested(), FLATS, go=on(2), away=on(4, 5)), 8) == "aabbccaa"


def test_states_report_when_they_are_entered_and_left():
    played = play(machine("abc", way("a", "b", "go", 0.3), way("b", "c")), flats(10, 0.45, 10), go=on(2))
    assert heard(played, 20) == "a:entered 0, a:left 1.0001, b:entered 1.0001, b:left 5.5, c:entered 5.5"
    assert {event.node for event in played.events(0, 20)} == {"state_machine"}


def test_the_state_of_a_nested_machine_is_left_with_it():
    events = play(nested(), FLATS, go=on(2), away=on(4, 5)).events(3, 5)
    assert {(event.name, event.frame) for event in events} == {
        (name, 3.0001) for name in ("b:left", "c:entered", "in:left")
    }


def test_a_machine_that_is_left_within_a_step_says_so_at_that_time():
    played = play(sequence(machine("a"), "c"), flats(0.25, 10, 10))
    assert heard(played, 9) == "a:entered 0, a:left 2.5001"
    assert [event.name for event in played.events(3, 3)] == ["a:left"]


def flipping():
    return machine("ab", way("a", "b", "go", 0.2), way("b", "a", duration=0.1))


@pytest.mark.parametrize(
    "top",
    [
        nested(),
        nested(0.3),
        select(flipping(), "c", selection=link("away")),
        select(flipping(), "c", selection=link("away"), fade=0.3),
        select(entry(flipping(), always_restart=True), "c", selection=link("away"), fade=0.3),
        select(flipping(), "c", selection=link("away"), fade=0.3, default_transition_type="inertial_blend"),
        select(node("cached_pose", pose=flipping()), "c", selection=link("away"), fade=0.2),
        sequence(flipping(), fade=0.1),
        sequence(flipping(), "c"),
        mix(link("at"), flipping(), "c"),
        node("over", over=flipping(), weight=link("at")),
        node("one_shot", one_shot=flipping(), trigger=link("away")),
    ],
)
def test_entered_and_left_come_in_pairs_wherever_the_machine_is(top):
    random = np.random.default_rng(2)
    go, away = ({frame: bool(random.random() < 0.4) for frame in range(0, 200, 2)} for _ in range(2))
    at = {frame: int(random.integers(5)) / 4 for frame in range(200)}
    events = play(top, flats(0.35, 0.27, 0.2), go=go, away=away, at=at).events(0, 200)
    names = [event.name for event in events if event.name[:2] in ("a:", "b:")]
    assert len(names) > 10
    assert all(name.endswith(":entered") for name in names[::2])
    assert names[1::2] == [name.replace("entered", "left") for name in names[::2]][: len(names) // 2]


@pytest.mark.parametrize(("expression", "column"), [("go and and", 8), ("go or speeed > 1", 7), ("1 + $", 5)])
def test_a_bad_expression_gives_its_column_and_the_other_transitions_work(expression, column):
    played = play(machine("abc", way("a", "b", expression), way("a", "c", "go")), FLATS, go=on(2))
    assert heaviest(played, 4) == "aacc"
    assert messages(played).startswith("Node 'state_machine'")
    assert f"column {column}" in messages(played).lower()


@pytest.mark.parametrize(
    "top",
    [
        machine("ab", way("a", "swim", "true")),
        machine("ab", way("swim", "b", "true")),
        machine("ab", entry_state="swim"),
        machine([entry("a", name="swim"), entry("b", name="swim")]),
    ],
)
def test_an_unknown_or_repeated_state_is_named(top):
    played = play(top, FLATS)
    assert heaviest(played, 3) == "aaa"
    assert "'swim'" in messages(played)
