"""Events that last, and the settings that hold events back."""

import pytest

from animgraph.runtime import Rig
from support.controls import keyed
from support.flow import heard, link, loop, mix, node, once, play, ramps, select, sequence

CLIPS = ramps(1, 1, a={"hit:begin": 2.5, "hit:end": 5.5})


def spells(played, last, rate=10):
    """The begins and ends as 'begin-end', in tenths of a second."""
    edges = [event for event in played.events(0, last) if event.name in ("hit:begin", "hit:end")]
    return "".join(
        f"{round(event.frame * 10 / rate, 2):g}" + ("-" if event.name == "hit:begin" else " ")
        for event in edges
    ).strip()


def test_a_state_begins_ticks_on_each_frame_and_ends():
    expected = "hit:begin 2.5, hit:tick 3, hit:tick 4, hit:tick 5, hit:end 5.5"
    assert heard(play(loop("a"), CLIPS), 10) == expected


@pytest.mark.parametrize("rate", [10, 24, 0.5])
@pytest.mark.parametrize(
    ("top", "expected"),
    [
        (loop("a"), "2.5-5.5 12.5-15.5"),
        (loop("a", reverse=True), "4.5-7.5 14.5-17.5"),
        (loop("a", play_mode="ping_pong"), "2.5-5.5 14.5-17.5"),
        (once("a"), "2.5-5.5"),
        (loop("a", trim=True, trim_start=0.3), "0-2.5 7-9.5 14-16.5"),
        (loop("a", trim=True, trim_end=0.45, speed=0.5), "5-9 14-18"),
        (loop("a", trim=True, trim_start=0.6), ""),
        (loop("a", trim=True, trim_end=0.4, play_mode="ping_pong"), "2.5-5.5 10.5-13.5 18.5-"),
        (sequence(once("a", trim=True, trim_end=0.4), "b", "b"), "2.5-4"),
        (node("composite", segments=[{"action": "a", "end": 0.4}, {"action": "b"}]), "2.5-4 16.5-18"),
        (node("composite", segments=[{"action": "b"}, {"action": "a", "rate": -1}]), "14.5-17.5"),
    ],
)
def test_a_state_lasts_while_the_clock_is_within_it(top, expected, rate):
    assert spells(play(top, CLIPS, rate), int(2 * rate), rate) == expected


def test_a_state_whose_end_comes_first_lasts_across_the_seam():
    clips = ramps(1, a={"hit:end": 1.5, "hit:begin": 7.5})
    assert spells(play(loop("a"), clips), 20) == "0-1.5 7.5-11.5 17.5-"
    assert spells(play(loop("a", close_loop=True), clips), 20) == "0-1.5 7.5-12.5 18.5-"


def test_a_state_over_a_whole_clip_lasts_as_long_as_that_plays():
    clips = ramps(1, a={"hit:begin": 0, "hit:end": 10})
    assert spells(play(loop("a"), clips), 15) == "0-"
    assert spells(play(once("a"), clips), 15) == "0-10"


def test_turning_back_within_a_state_ends_it_at_its_beginning():
    played = play(loop("a", reverse=link("back")), CLIPS, back={0: False, 5: True})
    assert spells(played, 9) == "2.5-5.5"


def test_a_state_ticks_on_while_paused():
    assert heard(play(loop("a", speed=link("x")), CLIPS, x={0: 1, 4: 0}), 9).count("tick") == 7


@pytest.mark.parametrize(("fade", "end"), [(0, 3), (0.15, 4.5)])
def test_a_state_ends_once_when_its_branch_is_cut_off(fade, end):
    events = play(select("a", "b", fade=fade), CLIPS, pick={0: 0, 4: 1}).events(0, 20)
    assert [event.name for event in events if event.name != "hit:tick"] == ["hit:begin", "hit:end"]
    assert events[-1].name == "hit:end"
    assert events[-1].frame == pytest.approx(end, abs=1e-3)


def test_a_restart_within_a_state_ends_it():
    top = node("mirror", pose=loop("a"), mirror=link("x"), reset_child=True)
    assert spells(play(top, CLIPS, x={0: False, 5: True}), 10) == "2.5-4 6.5-9.5"


def test_a_state_ends_under_the_name_that_it_began_with():
    clips = ramps(1, a={"hit.L:begin": 2.5, "hit.L:end": 5.5})
    events = play(node("mirror", pose=loop("a"), mirror=link("x")), clips, x={0: False, 5: True}).events(0, 9)
    for side in "LR":
        names = [event.name[6:] for event in events if event.name[4] == side]
        assert not names or names == ["begin", *["tick"] * (len(names) - 2), "end"]


def test_a_state_begins_on_entering_within_it_and_ends_at_the_threshold():
    top = mix(link("x"), "b", loop("a", event_threshold=0.5), notify_trigger_mode="all")
    assert spells(play(top, CLIPS, x={0: 0.5, 4: 0.6, 14: 0.4}), 20) == "3-5.5 12.5-13"


@pytest.mark.parametrize("command", ["stop", "jump"])
def test_a_montage_ends_a_state_that_it_leaves(command):
    sections = [
        {"name": "one", "next_section": "three"},
        {"name": "two", "start": 0.4},
        {"name": "three", "start": 0.7},
    ]
    settings = {"stop": link("x"), "blend_out_time": 0} if command == "stop" else {"inputs": sections}
    montage = node("montage", segments=[{"action": "a"}], play=True, blend_in_time=0, **settings)
    top = node("slot", source=loop("b"), inputs=[{"pose": montage}])
    assert spells(keyed(play(top, CLIPS, x={0: False}), {"x": {5: True}}), 20) == "2.5-4"


POINTS = ramps(1, 1, a={"a": 5}, b={"b": 5})


@pytest.mark.parametrize(("weight", "count"), [(0.00001, 0), (0.00002, 1)])
def test_events_are_dropped_at_the_default_threshold(weight, count):
    assert heard(play(mix(weight, "b", "a", notify_trigger_mode="all"), POINTS), 9).count("a") == count


def test_chance_sends_its_fraction_of_point_events_by_the_rigs_seed():
    def frames(chance, seed=0):
        events = play(loop("a", event_chance=chance), POINTS, 1, Rig(seed=seed)).events(0, 300)
        return [event.frame for event in events]

    assert (len(frames(0)), len(frames(1))) == (0, 300)
    assert 60 < len(frames(0.3)) < 120
    assert frames(0.3) == frames(0.3) != frames(0.3, seed=1)
    assert spells(play(loop("a", event_chance=0), CLIPS), 9) == "2.5-5.5"


@pytest.mark.parametrize(("limit", "level", "is_sent"), [(-1, 5, True), (1, 1, True), (1, 2, False)])
def test_no_events_are_sent_above_the_detail_limit(limit, level, is_sent):
    for clips in (POINTS, CLIPS):
        played = play(loop("a", event_lod_threshold=limit), clips, rig=Rig(detail_level=level))
        assert bool(heard(played, 9)) == is_sent


@pytest.mark.parametrize(("mode", "expected"), [(None, "a"), ("all", "ab"), ("none", "")])
@pytest.mark.parametrize("kind", ["blend_1d", "blend_2d"])
def test_a_blend_space_forwards_the_events_of_all_the_heaviest_or_none(kind, mode, expected):
    settings = {"notify_trigger_mode": mode} if mode else {}
    inputs = [{"pose": loop(name), "x": x, "y": 1} for x, name in enumerate("ab")]
    top = (
        mix(0.3, "a", "b", **settings)
        if kind == "blend_1d"
        else node(kind, x=0.3, y=1, inputs=inputs, **settings)
    )
    assert "".join(sorted(event.name for event in play(top, POINTS).events(0, 9))) == expected
