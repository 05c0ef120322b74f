"""Sequence and Random Sequence, and the status by which nodes tell them that a cycle is over."""

import math

import numpy as np
import pytest

from animgraph.runtime import Rig
from support.flow import (
    FLATS,
    entry,
    flats,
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
    select,
    sequence,
    since,
    switching,
    track,
    way,
)
from support.graphs import keyed_clip, link

EARLY = {"default_transition_when": "before_finished"}


def drawn(top, count=60, **more):
    """Each clip lasts one frame."""
    played = play(top, flats(0.1, 0.1, 0.1), **more)
    return "".join("abc"[axis] for axis in track(played, np.arange(count) + 0.5).argmax(axis=1))


def test_inputs_play_in_order_for_ever_and_get_what_is_left_of_the_step():
    played = play(sequence("a", "b"), ramps(0.25, 0.32))
    expected = [[0.2, 0], [0, 0.05], [0, 0.25], [0.03, 0], [0, 0.08], [0.06, 0]]
    assert track(played, [2, 3, 5, 6, 9, 12])[:, :2] == near(expected)


@pytest.mark.parametrize("rate", [1, 3, 24, 29.97, 60])
def test_the_timing_is_the_same_at_any_frame_rate(rate):
    played = play(sequence("a", "b"), ramps(0.13, 0.17), rate=rate)
    for frame in range(1, int(5 * rate)):
        t = (frame / rate - 1e-9) % 0.3
        if abs(t - 0.13) > 1e-6 and t < 0.3 - 1e-6:
            assert track(played, [frame]) == near([[t, 0, 0] if t < 0.13 else [0, t - 0.13, 0]])


@pytest.mark.parametrize(("last", "time"), [(loop("b"), 0.15), (once("b"), 0.2)])
@pytest.mark.parametrize("passes", [1, 2])
def test_after_the_last_pass_the_last_input_loops_or_holds(last, time, passes):
    played = play(sequence("a", last, loop_count=passes), ramps(0.2, 0.2))
    assert track(played, [4 * passes - 3, 4 * passes + 1.5]) == near([[0.1, 0, 0], [0, time, 0]])


def test_by_default_a_fade_of_a_tenth_starts_at_the_end():
    played = play(sequence("a", "b", fade=None), flats(0.5, 10))
    assert track(played, [5, 5.5, 6])[:, 1] == near([0, 0.5, 1])


@pytest.mark.parametrize(("first", "time"), [(loop("a"), 0.1), (once("a"), 0.5)])
def test_a_finished_input_loops_or_holds_while_it_fades_out(first, time):
    played = play(sequence(first, "b", fade=0.4), ramps(0.5, 10))
    assert track(played, [6]) == near([[0.75 * time, 0.25 * 0.1, 0]])


def test_a_fade_before_the_end_ends_with_the_input():
    played = play(sequence("a", "b", fade=0.25, **EARLY), ramps(1, 10))
    assert track(played, [7, 9, 10]) == near([[0.7, 0, 0], [0.4 * 0.9, 0.6 * 0.15, 0], [0, 0.25, 0]])


def test_an_early_fade_that_is_too_long_takes_half_of_the_input():
    played = play(sequence("a", "b", fade=1, **EARLY), flats(0.4, 10))
    assert track(played, range(5))[:, 1] == near([0, 0, 0, 0.5, 1])


def test_an_input_that_follows_itself_restarts_and_fades_from_a_frozen_copy():
    for top in (sequence(once("a"), fade=0.4), random_sequence(once("a"), fade=0.4)):
        assert track(play(top, ramps(1)), [11, 14])[:, 0] == near([0.75 + 0.25 * 0.1, 0.4])


def test_an_input_that_is_still_fading_out_restarts_when_its_turn_comes():
    played = play(sequence(once("a"), once("b"), fade=0.4), ramps(1, 0.2))
    assert track(played, [13, 16])[:, 0] == near([0.5 * 0.75 + 0.25 * 0.1, 0.4])


def test_a_trigger_moves_on_by_one_input_a_step():
    inputs = [entry(name, wait_for_trigger=link("go")) for name in "abc"]
    played = play(sequence(*inputs, default_wait_for="trigger"), flats(0.1, 0.1, 0.1), go=on(3, 6, 7))
    assert heaviest(played, 10) == "aaabbbcaaa"


def test_an_input_overrides_what_it_waits_for():
    waiting = entry("b", transition_override_wait_for="trigger", wait_for_trigger=link("go"))
    played = play(sequence("a", waiting, "c"), flats(0.15, 0.1, 0.25), go=on(1, 6))
    assert heaviest(played, 9) == "aabbbbcca"


def test_a_trigger_takes_the_fade_of_the_input_entered_whatever_the_when():
    a = entry("a", wait_for_trigger=link("go"), transition_override_duration=1)
    top = sequence(a, entry("b", transition_override_duration=0.2), default_wait_for="trigger", **EARLY)
    assert track(play(top, FLATS, go=on(2)), [1, 2, 3])[:, 1] == near([0, 0.5, 1])


def test_an_input_of_no_length_is_passed_at_once():
    still = keyed_clip("c", {("bone", "location", 2): [1]}, [0])
    played = play(sequence("a", "c", "b"), [*ramps(0.25, 1), still])
    assert track(played, [3]) == near([[0, 0.05, 0]])
    assert track(play(sequence("c", "c", fade=0.1), [still]), [0, 1, 50]) == near([[0, 0, 1]] * 3)


def test_a_wild_speed_does_not_hang_a_sequence():
    played = play(node("speed", speed=1e30, pose=sequence("a", "b", fade=0.1)), flats(0.3, 0.3))
    assert track(played, [2]).sum() == pytest.approx(1)


def test_the_loop_count_can_be_linked():
    played = play(sequence("a", "b", loop_count=link("count")), flats(0.15, 0.12), count={0: 2})
    assert heaviest(played, 9) == "aabaabbbb"


def test_draws_follow_the_weights():
    inputs = [entry(name, weight=link(name.upper())) for name in "abc"]
    order = drawn(random_sequence(*inputs, seed=4), 2000, A={0: 3}, B={0: -5}, C={0: 1})
    assert "b" not in order
    assert abs(order.count("a") - 1500) < 4 * math.sqrt(2000 * 0.75 * 0.25)


@pytest.mark.parametrize("settings", [{}, {"weight": 0}])
def test_draws_are_even_and_independent_by_default_and_without_any_weight(settings):
    order = drawn(random_sequence(*(entry(name, **settings) for name in "abc")), 1800)
    pairs = [order[at : at + 2] for at in range(0, 1800, 2)]
    for pair in (first + second for first in "abc" for second in "abc"):
        assert abs(pairs.count(pair) - 100) < 4 * math.sqrt(900 / 9 * 8 / 9)


def test_a_seed_gives_one_order_on_any_rig_and_without_one_the_rig_decides():
    def order(seed, rig):
        return drawn(random_sequence("a", "b", "c", seed=seed), rig=Rig(seed=rig))

    assert order(5, 1) == order(5, 2) != order(6, 2)
    assert order(0, 1) == order(0, 2)
    assert order(-1, 1) == order(-1, 1) != order(-1, 2)


@pytest.mark.parametrize(("seed", "repeats"), [(3, True), (-1, False)])
def test_a_restart_repeats_the_order_only_with_a_seed(seed, repeats):
    order = drawn(select(random_sequence("a", "b", seed=seed), "c"), 61, pick={0: 0, 31: 1, 32: 0})
    assert (order[:30] == order[31:]) == repeats


def test_two_nodes_without_a_seed_draw_differently():
    top = mix(0.5, random_sequence("a", "b"), random_sequence("a", "b"), phase_sync="unsynced")
    assert 0.5 in track(play(top, flats(0.1, 0.1)), np.arange(30) + 0.5)[:, 0]


def test_the_draws_are_the_same_at_any_frame_rate_and_in_any_order():
    def sampled(rate, seconds):
        top = random_sequence("a", "b", "c", fade=0.1)
        return track(play(top, ramps(0.31, 0.47, 0.23), rate=rate), seconds * rate)

    seconds = np.arange(0.005, 20, 0.37)
    assert sampled(24, seconds[::-1])[::-1] == near(sampled(60, seconds))


@pytest.mark.parametrize(("pose", "time"), [(once("a"), 0.2), (loop("a"), 0.1)])
def test_after_the_play_count_the_last_draw_loops_or_holds(pose, time):
    played = play(random_sequence(pose, play_count=3), ramps(0.2))
    assert track(played, [5, 7])[:, 0] == near([0.1, time])


#: Poses made of a clip a of 0.4 seconds and a clip b of 0.6, and the seconds that their cycle takes.
CYCLES = {
    "loop": (loop("a"), 0.4),
    "once": (once("a"), 0.4),
    "reset": (loop("a", play_mode="once_and_reset"), 0.4),
    "ping pong": (loop("a", play_mode="ping_pong"), 0.8),
    "fast": (loop("a", speed=2), 0.2),
    "backwards": (loop("a", speed=-0.5), 0.8),
    "reversed": (once("a", reverse=True), 0.4),
    "trimmed": (loop("b", trim=True, trim_start=0.1, trim_end=0.35), 0.25),
    "speed": (node("speed", speed=0.5, pose=loop("a")), 0.8),
    "negative speed": (node("speed", speed=-2, pose=loop("b")), 0.3),
    "over": (node("over", base=loop("a"), over=loop("b")), 0.4),
    "add": (node("add", base=loop("b"), additive=loop("a")), 0.6),
    "subtract": (node("subtract", a=loop("a"), b=loop("b")), 0.4),
    "one shot": (node("one_shot", base=loop("b"), one_shot=loop("a"), trigger=True), 0.6),
    "mask": (node("mask", pose=loop("a"), mask={"bone": 1}), 0.4),
    "cached": (node("cached_pose", pose=loop("a")), 0.4),
    "select": (select("a", "b", selection="b"), 0.6),
    "priority": (switching("priority_select", [entry("a", trigger=True), "b"], 0), 0.4),
    "machine": (machine("ab", entry_state="b"), 0.6),
    "synced": (mix(0.25, "a", "b"), 0.45),
    "unsynced": (mix(0.75, "a", "b", phase_sync="unsynced"), 0.6),
    "endless sequence": (sequence("a", "b", fade=0.1), 1),
    "finite sequence": (sequence("a", "b", loop_count=2), 2),
    "overlapping sequence": (sequence("a", "b", fade=0.1, loop_count=2, **EARLY), 1.7),
    "endless draws": (random_sequence("b"), 0.6),
    "finite draws": (random_sequence("a", play_count=3), 1.2),
    "sequence of sequences": (sequence(sequence("a", loop_count=2), sequence("b", "a"), loop_count=1), 1.8),
    "sequence of blends": (sequence(mix(0.5, "a", "b"), select("a", "b", selection="b")), 1.1),
}


@pytest.mark.parametrize("rate", [0.4, 7, 10])
@pytest.mark.parametrize("name", CYCLES)
def test_a_sequence_moves_on_after_one_cycle_of_any_node(name, rate):
    pose, seconds = CYCLES[name]
    played = play(sequence(pose, "c"), ramps(0.4, 0.6, 10), rate=rate)
    assert track(played, [5 * rate]) == near([[0, 0, 5 - seconds]])


@pytest.mark.parametrize("name", CYCLES)
def test_every_pass_takes_as_long_as_the_first(name):
    pose, seconds = CYCLES[name]
    played = play(sequence(pose, "c"), ramps(0.4, 0.6, 0.33, c={"c": 1}), rate=7)
    found = [event.frame / 7 for event in played.events(0, 70) if event.name == "c"][:3]
    assert found == pytest.approx([seconds + 0.1 + n * (seconds + 0.33) for n in range(3)], abs=1e-4)


@pytest.mark.parametrize("name", CYCLES)
def test_an_early_fade_ends_with_the_cycle_of_any_node(name):
    pose, seconds = CYCLES[name]
    played = play(sequence(pose, "c", fade=0.15, **EARLY), ramps(0.4, 0.6, 10), rate=7)
    assert track(played, [35]) == near([[0, 0, 5 - seconds + 0.15]])


@pytest.mark.parametrize("name", [name for name in CYCLES if name != "finite draws"])
def test_a_synced_blend_takes_the_duration_of_any_node(name):
    pose, seconds = CYCLES[name]
    played = play(mix(0.5, pose, "c"), ramps(0.4, 0.6, 1))
    for frame in (1, 3, 5):
        assert 2 * track(played, [frame])[0, 2] == pytest.approx(frame / 10 / ((seconds + 1) / 2))


def test_an_endless_sequence_stays_in_step_in_a_synced_blend():
    played = play(mix(0.5, sequence("a", "b"), "c"), ramps(0.4, 0.6, 2))
    for frame in (4, 7, 19, 22, 64):
        phase = frame / 15 % 1
        inner = [phase, 0] if phase < 0.4 else [0, phase - 0.4]
        assert 2 * track(played, [frame]) == near([[*inner, 2 * phase]])


def test_a_sequence_joins_a_synced_blend_in_step_without_events():
    clips = ramps(0.4, 0.6, 1, a={"passed": 2})
    played = play(mix(link("at"), "c", sequence("a", "b")), clips, at={0: 0, 7: 1})
    assert track(played, [7, 11]) == near([[0, 0.3, 0], [0.1, 0, 0]])
    assert heard(played, 11) == ""


@pytest.mark.parametrize(
    "paused", [loop("a", speed=link("go")), node("speed", speed=link("go"), pose=loop("a"))]
)
def test_a_paused_input_does_not_finish(paused):
    played = play(sequence(paused, "b"), ramps(0.45, 10), go={0: 1, 3: 0, 20: 1})
    assert track(played, [19, 22]) == near([[0.2, 0, 0], [0, 0.05, 0]])


def test_a_sequence_does_not_finish_while_a_trigger_lies_ahead():
    waiting = entry("b", transition_override_wait_for="trigger", wait_for_trigger=link("go"))
    played = play(sequence(sequence(waiting, "a", loop_count=1), "c"), ramps(0.25, 0.2, 10), go=on(21))
    assert track(played, [19, 22, 23]) == near([[0, 0.1, 0], [0.2, 0, 0], [0, 0, 0.05]])


@pytest.mark.parametrize("passes", [0, 1])
def test_a_sequence_whose_last_input_waits_finishes_on_that_trigger(passes):
    waiting = entry("b", transition_override_wait_for="trigger", wait_for_trigger=link("go"))
    played = play(sequence(sequence("a", waiting, loop_count=passes), "c"), flats(0.25, 0.2, 10), go=on(8))
    assert heaviest(played, 11)[:8] == "aaabbbbb"
    assert heaviest(played, 11)[9:] == "cc"


@pytest.mark.parametrize(
    "inner", [select("a", "b", selection=link("go")), machine("ba", way("b", "a", "go"))]
)
def test_the_cycle_is_that_of_the_input_which_is_now_active(inner):
    played = play(sequence(inner, "c"), ramps(0.45, 0.35, 10), go=since(4))
    assert track(played, [7, 8]) == near([[0.4, 0, 0], [0, 0, 0.05]])
