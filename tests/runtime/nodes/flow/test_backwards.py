"""Time that runs backwards."""

import numpy as np
import pytest

from animgraph.runtime import Rig
from support.flow import (
    FLATS,
    entry,
    heard,
    heaviest,
    loop,
    machine,
    mix,
    near,
    node,
    on,
    once,
    play,
    ramps,
    random_sequence,
    sequence,
    since,
    switching,
    track,
    way,
)
from support.graphs import link

CLIPS = ramps(0.73, 0.5, 0.91)


def reversed_after(top, frame, clips=CLIPS, **keys):
    return play(node("speed", pose=top, speed=link("v")), clips, v={0: 1, frame + 1: -1}, **keys)


def chain(states, closed=False, **settings):
    names = [entry(state)["name"] for state in states]
    targets = names[1:] + names[:1] * closed
    return machine(states, *(way(a, b, **settings) for a, b in zip(names, targets, strict=False)))


GRAPHS = {
    "cuts": lambda: sequence(*"abc"),
    "fades": lambda: sequence(*"abc", fade=0.25),
    "two inputs": lambda: sequence(*"ab", fade=0.25),
    "eased fades": lambda: sequence(*"abc", fade=0.25, default_transition_curve="cubic_v2"),
    "early fades": lambda: sequence(*map(once, "abc"), fade=0.2, default_transition_when="before_finished"),
    "held inputs": lambda: sequence(*map(once, "abc"), fade=0.25),
    "counted": lambda: sequence(*"abc", fade=0.25, loop_count=2),
    "random": lambda: random_sequence(*"abc", seed=3),
    "nested": lambda: sequence(sequence(*"ab", fade=0.15), "c", fade=0.25),
    "other rates": lambda: sequence(
        node("speed", pose=loop("a"), speed=2),
        loop("b", speed=-1),
        loop("c", play_mode="ping_pong"),
        fade=0.15,
    ),
    "blends": lambda: sequence(mix(0.3, *"ab"), "c", fade=0.25),
    "in a blend": lambda: mix(0.3, sequence(*"ab"), "c"),
    "cached": lambda: sequence(node("cached_pose", pose=loop("a")), *"bc"),
    "states": lambda: chain(list("abc"), duration=0.25),
    "early states": lambda: chain(list(map(once, "abc")), True, duration=0.2, when="before_finished"),
    "a round of states": lambda: chain(list("abc"), True, duration=0.25),
    "states in a sequence": lambda: sequence(chain(list("ab"), duration=0.15), "c", fade=0.25),
    "states in states": lambda: chain([chain(list("ab"), True), "c"], True, duration=0.25),
    "sync group": lambda: node(
        "add", base=node("sync_group", pose=loop("a")), additive=node("sync_group", pose=loop("b"))
    ),
}


@pytest.mark.parametrize("turn", [8, 9, 13, 57])
@pytest.mark.parametrize("name", GRAPHS)
def test_it_goes_back_the_way_that_it_came(name, turn):
    played, times = reversed_after(GRAPHS[name](), turn), np.arange(1, 2 * turn) / 2
    assert track(played, 2 * turn - times) == near(track(played, times))


@pytest.mark.parametrize("name", GRAPHS)
def test_switches_that_fall_on_frames_are_retraced_too(name):
    played = reversed_after(GRAPHS[name](), 40, ramps(0.6, 0.5, 0.8))
    assert track(played, range(79, 40, -1)) == near(track(played, range(1, 40)))


@pytest.mark.parametrize("name", GRAPHS)
def test_it_goes_forwards_again_as_it_did_at_first(name):
    top = node("speed", pose=GRAPHS[name](), speed=link("v"))
    for back in (3, 5, 12):
        played = play(top, CLIPS, v={0: 1, 18: -1, 18 + back: 1})
        assert track(played, range(17 + back, 60 + 2 * back)) == near(
            track(play(GRAPHS[name](), CLIPS), range(17 - back, 60))
        )


@pytest.mark.parametrize("top", [sequence(*"abc"), chain(list("abc"), True)])
def test_an_endless_list_goes_on_beyond_its_start(top):
    played = play(node("speed", pose=top, speed=-1), ramps(0.2, 0.2, 0.2))
    assert track(played, range(1, 8)) == near(track(play(top, ramps(0.2, 0.2, 0.2)), range(11, 4, -1)))


@pytest.mark.parametrize("top", [sequence(*map(once, "abc"), loop_count=1), chain(list(map(once, "abc")))])
def test_a_list_with_an_end_stops_at_its_start(top):
    assert track(reversed_after(top, 15), [29, 30, 50]) == near([[0.1, 0, 0], [0, 0, 0], [0, 0, 0]])


def test_markers_are_passed_again_in_the_other_order():
    clips = ramps(0.5, 0.5, a={"a0": 0, "a2": 2, "a5": 5}, b={"b0": 0, "b2": 2, "b5": 5})
    assert heard(reversed_after(sequence(*"ab"), 8, clips), 15) == (
        "a0 0, a2 2, a5 5, b0 5, b2 7, b2 9, b0 11, a5 11, a2 14"
    )


def test_markers_in_a_fade_are_passed_once_each_way():
    clips = ramps(0.5, 0.5, a={"a1": 1, "a5": 5}, b={"b1": 1})
    assert heard(reversed_after(sequence(*"ab", fade=0.2), 8, clips), 15).count("a5") == 2


@pytest.mark.parametrize("kind", ["inertial_blend", "dead_blend"])
def test_transitions_that_cannot_be_undone_do_not_pop(kind):
    played = reversed_after(sequence(*"abc", fade=0.5, default_transition_type=kind), 250, FLATS)
    poses = track(played, range(250, 500))
    assert np.abs(np.diff(poses, axis=0)).max() < 0.31
    assert poses[[0, 100, 200]] == near(np.identity(3)[::-1])


def test_root_motion_is_taken_back():
    top = sequence(*(loop(name, root_horizontal=True) for name in "ab"))
    played = play(node("speed", pose=top, speed=link("v")), CLIPS, rig=Rig(), v={0: 1, 31: -1})
    assert played.plan(30).root_delta.x > 1
    assert played.plan(55).root_delta == near(played.plan(5).root_delta)


@pytest.mark.parametrize("make", [loop, once])
def test_a_state_that_a_condition_starts_plays_from_its_end_and_finishes(make):
    top = machine(["a", make("b")], way("a", "b", "go"), way("b", "a"))
    played = play(node("speed", pose=top, speed=-1), ramps(10, 0.4), go=on(3))
    assert track(played, range(2, 9))[:, 1] == near([0, 0.3, 0.2, 0.1, 0, 0, 0])
    assert track(played, [8])[0, 0] > 9


@pytest.mark.parametrize("make", [loop, once])
def test_a_shot_plays_from_its_end_or_back_to_its_start_and_ends(make):
    fades = {"transition_in_duration": 0, "transition_out_duration": 0}
    top = node("one_shot", base=loop("a"), one_shot=make("b"), trigger=link("go"), **fades)
    played = play(node("speed", pose=top, speed=-1), ramps(10, 0.4), go=on(3))
    assert track(played, range(2, 9))[:, 1] == near([0, 0.3, 0.2, 0.1, 0, 0, 0])
    played = reversed_after(top, 5, ramps(10, 0.4), go=on(3))
    assert track(played, [5, 6, 7, 9]) == near([[0, 0.3, 0], [0, 0.2, 0], [0, 0.1, 0], [0.1, 0, 0]])


def test_a_montage_plays_from_its_end_or_back_to_its_start_and_ends():
    montage = node("montage", segments=[{"action": "b"}], play=link("go"), blend_in_time=0, blend_out_time=0)
    top = node("slot", source=loop("a"), inputs=[{"pose": montage}])
    keys = {"go": on(3), "montage montage": {0: 0}}
    declared = {"montage montage": {"type": "choice", "choices": ["(nothing)", "(play)", "(stop)"]}}
    played = play(node("speed", pose=top, speed=-1), ramps(10, 0.4), declared=declared, **keys)
    assert track(played, range(2, 8))[:, 1] == near([0, 0.3, 0.2, 0.1, 0, 0])
    assert heard(played, 9) == "montage:started 2.0001, montage:blend_out 6, montage:ended 6"
    played = reversed_after(top, 5, ramps(10, 0.4), declared=declared, **keys)
    assert track(played, [5, 6, 7, 9]) == near([[0, 0.3, 0], [0, 0.2, 0], [0, 0.1, 0], [0.1, 0, 0]])


def test_an_input_that_may_not_be_interrupted_gives_way_at_its_beginning():
    inputs = [entry("a", trigger=link("go")), entry("b")]
    top = switching("priority_select", inputs, 0, default_interruptible="finished")
    assert heaviest(reversed_after(top, 3, FLATS, go=since(2)), 8) == "bbbbbbaa"


def test_a_sequence_that_waits_for_triggers_is_still_stepped_by_them():
    top = sequence(*(entry(name, wait_for_trigger=link("go")) for name in "abc"), default_wait_for="trigger")
    assert heaviest(play(node("speed", pose=top, speed=-1), FLATS, go=on(2, 5)), 7) == "aabbbcc"


def test_a_clip_that_plays_once_has_finished_when_it_is_back_at_its_start():
    top = sequence(node("speed", pose=once("a"), speed=link("v")), "b")
    assert heaviest(play(top, FLATS, v={0: 1, 3: -1}), 6) == "aaaabb"
