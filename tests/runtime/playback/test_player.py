import math
import random

import numpy as np
import pytest

from animgraph.runtime import Layout, evaluate, evaluate_batch
from support.graphs import blend, clip, keyed_clip, link, player, ramp, xs
from support.processes import python

LAYOUT = Layout(("a", "b", "c"), ("QUATERNION", "ZXY", "QUATERNION"), ("n", "i"), frozenset("i"))


def random_player(seed):
    """A random tree of blends over random, partly keyed clips, under parameters that wander."""
    rng = random.Random(seed)
    channels = [("a", "rotation_quaternion", i) for i in range(4)] + [
        ("b", "rotation_euler", i) for i in range(3)
    ]
    channels += [("c", "location", 1), ("c", "scale", 2), ("n",), ("i",)]
    clips, nodes = [], {}
    for name in "pqrs":
        frames = sorted({round(rng.uniform(0, 20), 1) for _ in range(rng.choice([1, 4, 6]))})
        values = {channel: [rng.uniform(-2, 2) for _ in frames] for channel in rng.sample(channels, 7)}
        clips.append(keyed_clip(name, values, frames, [(name, rng.choice(frames))]))

    def add(depth):
        name = str(len(nodes))
        nodes[name] = {}
        if depth and rng.random() < 0.8:
            inputs = {add(depth - 1): rng.uniform(-1, 1) for _ in range(rng.randint(1, 3))}
            sync = rng.choice(["synced", "unsynced"])
            nodes[name] = blend(link(rng.choice("xy")), inputs, phase_sync=sync, clamp=rng.random() < 0.7)
        else:
            mode = rng.choice(["loop", "ping_pong", "once_and_hold", "once_and_reset"])
            speed, reverse = rng.choice([1, 0.3, link("x")]), rng.choice([False, True, link("flip")])
            nodes[name] = clip(rng.choice("pqrs"), play_mode=mode, speed=speed, reverse=reverse)
        return name

    nodes["out"] = {"type": "output", "pose": link(add(3))}
    parameters = {"x": "number", "y": "number", "flip": "boolean"}
    return player(nodes, clips, parameters, lambda f: (math.sin(f / 7), math.cos(f / 3), f % 23 > 15), LAYOUT)


@pytest.mark.parametrize("seed", range(25))
def test_any_order_of_frames_gives_the_bits_of_playing(seed):
    frames = [quarter / 4 for quarter in range(-8, 240) if quarter % 4 in (0, 3)]
    in_order, shuffled = random_player(seed), random_player(seed)
    expected = {frame: in_order.pose(frame) for frame in frames}
    for frame in random.Random(seed).sample(frames, 60):
        pose = shuffled.pose(frame)
        assert (pose.data == expected[frame].data).all()
        assert np.isfinite(pose.data).all()
        assert np.linalg.norm(pose.rotation, axis=-1) == pytest.approx(1)
    assert shuffled.events(0, 50) == in_order.events(0, 20) + [
        e for e in in_order.events(0, 50) if e.frame > 20
    ]


@pytest.mark.parametrize("seed", range(25))
def test_a_batch_gives_the_bits_of_single_frames(seed):
    played = random_player(seed)
    plans = [played.plan(frame) for frame in range(40)]
    assert (evaluate_batch(plans).data == [evaluate(plan).data for plan in plans]).all()


def runner(speeds, **options):
    nodes = {"a": clip("a", speed=link("speed"))}
    return player(nodes, [ramp("a", 5000)], {"speed": "number"}, lambda frame: (speeds(frame),), **options)


def test_the_first_pose_is_held_before_the_start():
    assert xs(runner(lambda frame: 1.0, start=5), [-100, 4.5, 5, 5.5, 6]) == pytest.approx(
        [0, 0, 0, 0.05, 0.1]
    )


def test_clocks_move_evenly_between_frames_when_the_speed_changes():
    played = runner(lambda frame: 2.0 if frame < 3 else 0.0)
    assert xs(played, [1.5, 2, 2.25, 2.75, 3]) == pytest.approx([0.3, 0.4, 0.4, 0.4, 0.4])


def test_trying_values_on_a_frame_leaves_no_trace():
    played = runner(lambda frame: 1.0)
    assert evaluate(played.plan(5, (11.0,))).location[0, 0] == pytest.approx(1.5)
    assert xs(played, [5, 6]) == pytest.approx([0.5, 0.6])


def test_a_seek_among_visited_frames_replays_few_steps():
    asked = []
    played = runner(lambda frame: asked.append(frame) or 1.0)
    played.pose(2000)
    for frame in (1234, 7, 1999):
        asked.clear()
        played.pose(frame)
        assert len(asked) <= 17 and frame - min(asked) <= 16


def test_discarding_replays_only_what_is_stale():
    asked, speed = [], [1.0]
    played = runner(lambda frame: asked.append(frame) or (speed[0] if frame > 500 else 1.0))
    played.pose(600)
    asked.clear()
    speed[0] = 2.0
    played.discard(501)
    assert xs(played, [600]) == pytest.approx([70])
    assert min(asked) > 480


@pytest.mark.parametrize("budget", [0, 20_000])
def test_checkpoints_stay_within_their_budget(budget):
    played = runner(lambda frame: 1.0)
    played.budget = budget
    assert xs(played, [5000, 100, 4000]) == pytest.approx([500, 10, 400])
    assert budget / 3 <= played.checkpoints.size <= budget


def test_a_long_replay_reports_progress():
    played, fractions = runner(lambda frame: 1.0), []
    played.progress = fractions.append
    played.pose(100)
    played.pose(10_000)
    assert len(fractions) == 3 and fractions == sorted(fractions) and fractions[-1] == 1


def test_an_interrupted_replay_leaves_no_half_step():
    errors = [KeyboardInterrupt()]

    def speeds(frame):
        if frame == 20 and errors:
            raise errors.pop()
        return 1.0

    played = runner(speeds)
    with pytest.raises(KeyboardInterrupt):
        played.pose(30)
    assert xs(played, [30]) == pytest.approx([3])


@pytest.mark.parametrize(
    ("declared", "values", "travel"),
    [
        ("integer", [0, 2, 2, 3], [0, 2, 4, 7]),
        ("boolean", [False, True, True, False], [0, 1, 2, 2]),
        ("trigger", [False, True, True, False, True], [0, 1, 1, 1, 2]),
        ("vector", [(0.0, 0.0, 0.0), (3.0, 4.0, 0.0)], [0, 5]),
        ({"type": "choice", "choices": ["a", "b", "c"]}, [0, 2, 1], [0, 2, 3]),
    ],
)
def test_every_type_of_parameter_can_drive_a_number(declared, values, travel):
    played = player(
        {"a": clip("a", speed=link("p"))}, [ramp("a", 9)], {"p": declared}, lambda f: (values[f],)
    )
    assert xs(played, range(len(values))) == pytest.approx([x / 10 for x in travel])


@pytest.mark.parametrize(("value", "word"), [(math.nan, "NaN"), (-math.inf, "infinite")])
def test_a_parameter_that_is_not_finite_counts_as_zero_and_warns(value, word):
    played = runner(lambda frame: value if frame == 2 else 1.0)
    assert xs(played, [3, 1.5, 2.5, 2]) == pytest.approx([0.2, 0.1, 0.15, 0.1])
    assert str(*played.problems) == f"Node 'speed': Parameter 'speed' is {word}, so 0 is used"


def test_the_runtime_does_without_blender():
    python("import sys, animgraph.runtime; assert not {'bpy', 'mathutils'} & set(sys.modules)")
