"""Montages in Slots. Clips a and b are the montages, and c is the pose beneath them."""

import random

import numpy as np
import pytest

from animgraph.runtime import Bone, Rig
from support.controls import Body, keyed, posed
from support.flow import (
    flats,
    heard,
    link,
    loop,
    messages,
    mix,
    near,
    node,
    on,
    play,
    ramps,
    select,
    since,
    track,
)
from support.graphs import keyed_clip, player
from support.matrices import held, transform

FLAT, RAMP = flats(1, 1, 1), ramps(1, 1, 10)
CUTS = {"blend_in_time": 0, "blend_out_time": 0, "blend_time": 0}


def montage(action, sections=(), **settings):
    inputs = [dict(zip(("name", "start", "next_section"), each, strict=False)) for each in sections]
    return node("montage", **{"name": action, "segments": [{"action": action}], "inputs": inputs, **settings})


def slot(*montages, source=None, **settings):
    return node("slot", source=source or loop("c"), inputs=[{"pose": each} for each in montages], **settings)


def run(top, clips=FLAT, rate=10.0, keys=None, **commands):
    """Each of `commands` is a montage, with what it is told by frame."""
    choices = {
        f"montage {name}": {frame + 1: "(nothing)" for frame in told} | told
        for name, told in commands.items()
    }
    return keyed(play(top, clips, rate, **keys or {}), choices | (keys or {}))


def told(played, last):
    return ", ".join(f"{event.name} {round(event.frame, 2):g}" for event in played.events(0, last))


def ramp_up(frames, start, length):
    return np.clip((np.array(frames) - start) / length, 0, 1)


def test_a_montage_gives_the_rig_a_choice_of_commands_and_waits_for_one():
    played = run(slot(montage("a", [("one", 0), ("two", 0.5)]), montage("b", name="")))
    parameters = played.instance.context.parameters
    assert set(parameters) == {"montage a", "montage montage+"}
    assert set(parameters["montage a"].choices) == {"(nothing)", "(play)", "(stop)", "one", "two"}
    assert track(played, [0, 5]) == near([(0, 0, 1)] * 2)
    assert not heard(played, 9) + messages(played)


@pytest.mark.parametrize("rate", [10, 24, 60])
@pytest.mark.parametrize(
    ("settings", "rise", "out", "fall"),
    [
        ({}, 0.25, 0.75, 0.25),
        ({"blend_in_time": 0.4, "blend_out_time": 0.1}, 0.4, 0.9, 0.1),
        ({"blend_out_trigger_time": 0}, 0.25, 1, 0.25),
        ({"blend_out_trigger_time": 0.5}, 0.25, 0.5, 0.25),
        ({"speed": 0.5}, 0.25, 1.75, 0.25),
        ({"speed": 0.5, "blend_out_trigger_time": 0.5}, 0.25, 1.5, 0.25),
        ({"enable_auto_blend_out": False}, 0.25, 99, 1),
    ],
    ids=str,
)
def test_it_blends_in_and_out_alike_at_any_frame_rate(settings, rise, out, fall, rate):
    played, frames = (
        run(slot(montage("a", **settings)), rate=rate, a={1: "(play)"}),
        np.arange(0, 2.2 * rate, 1.5),
    )
    weight = ramp_up(frames / rate, 0, rise) - ramp_up(frames / rate, out, fall)
    assert track(played, frames) == near(np.transpose([weight, 0 * weight, 1 - weight]))
    events = {event.name: event.frame / rate for event in played.events(0, 3 * rate)}
    expected = {"a:started": 0} | ({"a:blend_out": out, "a:ended": out + fall} if out < 9 else {})
    assert events == pytest.approx(expected, abs=1e-4)


def test_blends_are_eased():
    played = run(slot(montage("a", blend_in_curve="cubic_v2", blend_out_curve="cubic_v2")), a={1: "(play)"})
    assert track(played, [1, 9])[:, 0] == near([4 * 0.4**3] * 2)


@pytest.mark.parametrize("kind", ["inertial_blend", "dead_blend"])
def test_inertial_and_dead_blends_die_away(kind):
    settings = {"blend_in_type": kind, "blend_out_type": kind}
    played = run(slot(montage("a", **settings)), a={3: "(play)"})
    t = ramp_up(range(15), 2, 2.5) - ramp_up(range(15), 9.5, 2.5)
    assert track(played, range(15))[:, 0] == near(3 * t**2 - 2 * t**3)


def test_the_play_pin_starts_it_once_and_the_stop_pin_holds_it_back():
    top = slot(montage("a", play=link("go"), stop=link("halt")))
    assert (
        told(run(top, keys={"go": since(3), "halt": on()}), 30) == "a:started 2, a:blend_out 9.5, a:ended 12"
    )
    played = run(top, keys={"go": on(1, 8), "halt": since(5)})
    assert track(played, range(4, 11))[:, 0] == near([1, 0.6, 0.2, 0, 0, 0, 0])


def test_it_can_start_on_the_first_frame():
    assert track(run(slot(montage("a", **CUTS)), RAMP, a={0: "(play)"}), [0, 3]) == near(
        [(0, 0, 0), (0.3, 0, 0)]
    )


def test_stopping_blends_out_while_it_plays_on():
    played = run(slot(montage("a", blend_in_time=0, blend_out_time=0.4)), RAMP, a={1: "(play)", 4: "(stop)"})
    assert track(played, range(3, 8))[:, 0] == near([0.3, 0.4 * 0.75, 0.5 * 0.5, 0.6 * 0.25, 0])
    assert told(played, 20) in (
        "a:started 0, a:blend_out 3, a:ended 7",
        "a:started 0, a:interrupted 3, a:ended 7",
    )


def test_one_that_is_cut_off_ends_after_it_is_interrupted_and_on_the_same_frame():
    played = run(slot(montage("a", **CUTS)), a={1: "(play)", 4: "(stop)"})
    assert [event.name for event in played.events(4, 4)] == ["a:interrupted", "a:ended"]


def test_stopping_during_the_blend_in_never_raises_the_weight():
    weights = track(run(slot(montage("a", blend_in_time=0.5)), a={1: "(play)", 3: "(stop)"}), range(2, 7))[
        :, 0
    ]
    assert weights[[0, -1]] == near([0.4, 0])
    assert (np.diff(weights) <= 0).all()


def sections(one="", two="", three=""):
    return [("one", 0, one), ("two", 0.3, two), ("three", 0.6, three)]


@pytest.mark.parametrize(
    ("links", "commands", "times"),
    [
        (sections(), {1: "(play)"}, {2.5: 0.25, 4: 0.4, 9: 0.9, 11: None}),
        (sections(one="three"), {1: "(play)"}, {2: 0.2, 4: 0.7, 6: 0.9, 8: None}),
        (sections(two="two"), {1: "(play)"}, {5: 0.5, 7: 0.4, 100: 0.4}),
        (sections(three="one"), {1: "(play)"}, {9: 0.9, 11: 0.1, 24: 0.4}),
        (sections(two="(end)"), {1: "(play)"}, {5: 0.5, 7: None}),
        (sections(), {1: "two"}, {1: 0.4, 6: 0.9, 8: None}),
        (sections(two="two"), {1: "(play)", 11: "three"}, {10: 0.4, 11: 0.7, 13: 0.9, 15: None}),
        (sections(), {1: "(play)", 8: "one"}, {7: 0.7, 8: 0.1, 16: 0.9}),
        (sections(one="three")[::-1], {1: "one"}, {2: 0.2, 4: 0.7}),
        (sections(), {1: "(play)", 6: "(play)"}, {5: 0.5, 6: 0.1, 14: 0.9, 16: None}),
    ],
)
@pytest.mark.parametrize("fine", [1, 3])
def test_sections_follow_their_links_and_jumps(links, commands, times, fine):
    commands = {(frame - 1) * fine + 1: command for frame, command in commands.items()}
    played = run(slot(montage("a", links, **CUTS)), RAMP, 10 * fine, a=commands)
    expected = [(0, 0, frame / 10) if time is None else (time, 0, 0) for frame, time in times.items()]
    assert track(played, [frame * fine for frame in times]) == near(expected)


def test_the_blend_out_ends_with_the_last_section_however_short():
    links = [("one", 0, "three"), ("two", 0.5), ("three", 0.9)]
    played = run(slot(montage("a", links, blend_in_time=0, blend_out_time=0.3)), a={1: "(play)"})
    assert told(played, 20) == "a:started 0, a:blend_out 3, a:ended 6"


def test_a_jump_is_no_new_start():
    played = run(slot(montage("a", sections())), a={1: "(play)", 5: "one"})
    assert told(played, 30) == "a:started 0, a:blend_out 11.5, a:ended 14"


@pytest.mark.parametrize("rate", [10, 1])
def test_markers_are_sent_once_per_pass_through_their_section(rate):
    clips = ramps(1, 1, 1, a={"first": 0, "edge": 3, "in": 5, "skipped": 8})
    events = run(slot(montage("a", sections(two="two"), **CUTS)), clips, rate, a={1: "(play)"}).events(
        0, rate
    )
    found = [(event.name, round(event.frame * 10 / rate, 2)) for event in events if ":" not in event.name]
    assert found == [("first", 0), ("edge", 3), ("in", 5), ("edge", 6), ("in", 8), ("edge", 9)]


def test_a_marker_on_the_last_key_is_sent_when_the_last_section_loops():
    played = run(
        slot(montage("a", sections(three="three"), **CUTS)), ramps(1, 1, 1, a={"last": 10}), a={1: "(play)"}
    )
    assert told(played, 20) == "a:started 0, last 10, last 14, last 18"


def pair(a, b, layout):
    if layout == "one slot":
        return slot(a, b)
    return slot(b, source=slot(a)) if layout == "newcomer above" else slot(a, source=slot(b))


@pytest.mark.parametrize("layout", ["one slot", "newcomer above", "newcomer beneath"])
def test_one_that_is_interrupted_leaves_over_the_newcomers_blend_in(layout):
    top = pair(montage("a", blend_out_time=0.1), montage("b", blend_in_time=0.4), layout)
    played, t = run(top, a={1: "(play)"}, b={5: "(play)"}), np.linspace(0, 1, 5)
    a, b = {"one slot": (1 - t, t), "newcomer above": ((1 - t) ** 2, t), "newcomer beneath": (1 - t, t * t)}[
        layout
    ]
    assert track(played, range(4, 9)) == near(np.transpose([a, b, 1 - a - b]))
    expected = "a:started 0, a:interrupted 4, b:started 4, a:ended 8, b:blend_out 11.5, b:ended 14"
    assert sorted(told(played, 30).split(", ")) == sorted(expected.split(", "))


@pytest.mark.parametrize("layout", ["one slot", "newcomer above", "newcomer beneath"])
def test_of_two_that_start_together_one_plays(layout):
    played = run(pair(montage("a"), montage("b"), layout), a={1: "(play)"}, b={1: "(play)"})
    assert sorted(track(played, [5])[0]) == near([0, 0, 1])
    assert told(played, 30).count("blend_out") == 1


def test_slots_of_other_groups_play_on():
    top = mix(0.5, slot(montage("a")), slot(montage("b"), slot_group="Face"))
    played = run(top, a={1: "(play)"}, b={3: "(play)"})
    assert track(played, [6]) == near([(0.5, 0.5, 0)])
    assert "interrupted" not in told(played, 30)


def test_a_restart_fades_from_the_pose_that_it_had():
    played = run(slot(montage("a", blend_in_time=0.2)), RAMP, a={1: "(play)", 5: "(play)"})
    assert track(played, [4, 5, 6]) == near([(0.4, 0, 0), (0.25, 0, 0), (0.2, 0, 0)])
    assert told(played, 9) == "a:started 0, a:interrupted 4, a:ended 4, a:started 4"


@pytest.mark.parametrize("start", [1, 4])
def test_a_montage_runs_on_while_its_slot_is_not_played(start):
    top = select(slot(montage("a", **CUTS)), "b")
    played = run(
        top, ramps(1, 1, 10, a={"unseen": 1.5}), keys={"pick": {0: 0, 2: 1, 7: 0}}, a={start: "(play)"}
    )
    assert track(played, [8]) == near([((9 - start) / 10, 0, 0)])
    assert told(played, 30) == f"a:started {start - 1}, a:blend_out {start + 9}, a:ended {start + 9}"


def test_a_montage_leaves_the_bones_that_it_does_not_key_and_the_source_keeps_time():
    body = Body([Bone("bone"), Bone("leg")], {})
    walk = keyed_clip("c", {("leg", "location", 0): [0, 9]}, [0, 90])
    nodes = {"c": dict(loop("c")), "a": dict(montage("a", play=True, **CUTS))}
    nodes["slot"] = dict(slot(link("a"), source=link("c")))
    played = player(nodes, [RAMP[0], walk], layout=body.layout)
    assert [played.pose(frame).location[:, 0].tolist() for frame in (5, 15)] == near([(0.5, 0.5), (0, 1.5)])


@pytest.mark.parametrize(("space", "yaw"), [("local", 0.8), ("armature", 0.3)])
def test_in_armature_space_a_montage_keeps_its_aim_however_the_hips_turn(space, yaw):
    body = Body([Bone("hips"), Bone("arm", "hips")], {"hips": posed(turn=(0, 0, 0.5))})
    nodes = {"c": dict(loop("pose")), "a": dict(montage("a", play=True, **CUTS))}
    nodes["slot"] = dict(slot(link("a"), source=link("c"), rotation_space=space))
    clips = [body.clip, held("a", {"arm": posed(turn=(0, 0, 0.3))})]
    played = player(nodes, clips, layout=body.layout, rig=Rig(lambda: body.skeleton))
    assert body.at(played, 3)["arm"] == near(transform(vector=(0, 0, yaw)))


@pytest.mark.parametrize("rate", [10, 7, 1])
def test_root_motion_follows_the_sections_and_replaces_that_of_the_source(rate):
    moving = {"root_horizontal": True, "root_source": "root"}
    top = slot(montage("a", sections(one="three"), **CUTS, **moving), source=loop("b", **moving))
    played = run(node("output", pose=top, root_motion="object"), RAMP, rate, a={1: "(play)"})
    assert tuple(played.plan(2 * rate).root_delta) == near([0.7, 1.3, 0, 0])


@pytest.mark.parametrize(
    "top",
    [
        slot(montage("a", sections(one="gone"))),
        slot(montage("a", [("gone", 5)])),
        slot(montage("a", [("gone", 0), ("gone", 0.5)])),
        slot(montage("gone")),
    ],
)
def test_a_section_or_action_that_cannot_be_played_is_named(top):
    assert "'gone'" in messages(run(top))


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_frames_equals_playing_and_every_run_ends_once(seed):
    rng = random.Random(seed)
    kinds = {
        f"blend_{way}_type": rng.choice(["cross_fade", "inertial_blend", "dead_blend"])
        for way in ("in", "out")
    }
    commands = {
        name: {f: rng.choice(["(play)", "(stop)", "two", "three"]) for f in rng.sample(range(40), 7)}
        | {41: "(stop)"}
        for name in "ab"
    }
    layout = ("one slot", "newcomer above")[seed % 2]
    top = select(
        pair(montage("a", sections(two="two"), **kinds), montage("b", sections()), layout), "c", fade=0.2
    )
    first, second = (run(top, RAMP, keys={"pick": {0: 0, 12: 1, 22: 0}}, **commands) for _ in range(2))
    second.checkpoints.interval, frames = 4, np.arange(0, 50, 1.5)
    expected, order = track(first, frames), rng.sample(range(len(frames)), len(frames))
    assert np.array_equal(track(second, frames[order]), expected[order])
    assert second.events(0, 50) == first.events(0, 50)
    for name in "ab":
        count = told(first, 50).count
        assert count(f"{name}:started") == count(f"{name}:ended")
        assert count(f"{name}:started") == count(f"{name}:blend_out") + count(f"{name}:interrupted")
