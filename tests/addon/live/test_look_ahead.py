"""A playing rig evaluates its next frames in one batch, and nothing shows that it does."""

import math

import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.live.output import look_ahead
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.tools.dynamics.outlines import segments
from animgraph.runtime import Plan
from animgraph.runtime.playback.instance import Instance
from support.blender.rigs import add_empty, add_pair, control, key, random_clip
from support.blender.ropes import add_rope, tip
from support.blender.scenes import add_runner, attach, bone, curve, go, location, matrices
from support.blender.walks import add_stub_walker
from support.graphs import clip, link


def play(first, last):
    for frame in range(first, last + 1):
        go(frame)


def ready(rig):
    return list(session.rigs[rig.session_uid].look_ahead.ready)


@pytest.fixture
def runner():
    """It is on frame 17, with later frames ready."""
    rig = add_runner()
    play(1, 17)
    assert ready(rig) == list(range(18, 32))
    return rig


def test_played_frames_have_the_bits_of_jumps():
    rig = add_pair()
    ball = add_empty(location=(1, 2, 3))
    key(ball, location={1: (1, 2, 3), 20: (-2, 1, 0)})
    looking = {"type": "look_at", "bone_to_modify": "owner", "look_at_space": "object"}
    control(rig, random_clip(rig), looking | {"look_at_object": ball.name})
    played = [matrices(rig, frame) for frame in range(1, 19)]
    assert ready(rig)
    assert np.array_equal([matrices(rig, frame) for frame in range(18, 0, -1)], played[::-1])


def test_a_simulation_looks_ahead_as_far_as_it_has_time_for(monkeypatch):
    rig = add_rope(shake=0.3)
    monkeypatch.setattr(look_ahead, "_BUDGET", 0.0)
    alone = [matrices(rig, frame) for frame in range(1, 19)]
    assert not ready(rig)
    monkeypatch.setattr(look_ahead, "_BUDGET", math.inf)
    assert np.array_equal([matrices(rig, frame) for frame in range(1, 19)], alone) and ready(rig)
    # The overlay draws the particles of the frame that is shown.
    assert segments(session.rigs[rig.session_uid])["chains"][-1, 1] == pytest.approx(tip(rig), abs=1e-5)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda rig: rig.__setitem__("speed", 2.0), 34),
        (lambda rig: animgraph.set_parameter(rig, "speed", 3, frame=1), 51),
        (lambda rig: setattr(curve(source(rig), bone("hip")).keyframe_points[1], "co", (5000, 2500)), 8.5),
        (lambda rig: setattr(rig.animgraph.graph.nodes["ramp"], "mute", True), 0),
        (lambda rig: animgraph.evaluate(rig, 3), 17),
    ],
)
def test_an_edit_shows_on_the_next_frame(runner, edit, expected):
    edit(runner)
    assert location(runner, 18) == pytest.approx(expected)


def source(rig):
    return rig.animgraph.graph.nodes["ramp"].settings.action


def test_a_hook_is_called_for_the_frame_that_is_shown(runner):
    frames = []
    animgraph.add_hook("post_evaluate", lambda rig, frame, pose: frames.append(frame), runner)
    play(18, 30)
    assert frames[-13:] == list(range(18, 31)) and not ready(runner)


def test_a_warning_shows_on_its_own_frame():
    rig = add_runner()
    live = session.rig(rig)
    live.player.inputs = lambda frame: (math.nan if frame == 20 else 1.0,)
    told = [frame for frame in range(1, 24) if go(frame) or live.problems()]
    assert told == [20] and ready(rig)


def test_an_internal_error_stops_the_rig_on_its_own_frame(monkeypatch, caplog):
    def plan(instance, original=Instance.plan) -> Plan:
        if instance.context.frame == 20:
            raise ValueError
        return original(instance)

    monkeypatch.setattr(Instance, "plan", plan)
    rig = add_runner()
    play(1, 19)
    assert location(rig) == pytest.approx(18) and session.rigs[rig.session_uid].is_running
    go(20)
    assert not session.rigs[rig.session_uid].is_running
    caplog.clear()


@pytest.mark.slow
def test_a_crowd_with_foot_lock_stays_on_one_frame():
    rigs = [add_stub_walker() for _ in range(8)]
    for rig in rigs:
        attach(rig, {"walk": clip("Waddle"), "feet": {"type": "foot_lock", "pose": link("walk")}})
    play(1, 10)
    assert not any(map(ready, rigs))
    rigs.pop().animgraph.enabled = False
    play(11, 20)
    assert any(map(ready, rigs))
