"""A trim that changes as a clip plays."""

import numpy as np
import pytest

from support.flow import heard, loop, near, play, ramps, track
from support.graphs import link


def trimmed(first, last, markers=None, **settings):
    top = loop("a", trim=True, trim_start=link("first"), trim_end=link("last"), **settings)
    return play(top, ramps(4, a=markers or {}), first=first, last=last)


def sweep(start, end):
    """From frame 100 to 130."""
    return {0: start} | {100 + step: start + (end - start) * step / 30 for step in range(31)}


@pytest.mark.parametrize("settings", [{}, {"reverse": True}, {"speed": -1}, {"play_mode": "ping_pong"}])
@pytest.mark.parametrize(
    ("first", "last"), [((1, 1), (2, 3)), ((1, 1), (3, 2)), ((1, 0), (2, 2)), ((0, 1), (2, 3))]
)
def test_the_clip_goes_on_at_its_rate_and_turns_only_at_its_ends(settings, first, last):
    first, last = sweep(*first), sweep(*last)
    played = trimmed(first, last, **settings)
    times, halves = (track(played, np.arange(100, 131) + part)[:, 0] for part in (0, 0.5))
    for frame, before, half, after in zip(range(101, 131), times, halves, times[1:], strict=False):
        assert first[frame] - 1e-6 <= after <= last[frame] + 1e-6
        if first[frame] + 0.11 < after < last[frame] - 0.11:
            assert abs(after - before) == pytest.approx(0.1)
            assert half == pytest.approx((before + after) / 2)


def test_switching_the_trim_off_keeps_the_position():
    top = loop("a", trim=link("cut"), trim_start=1, trim_end=1.7)
    assert track(play(top, ramps(4), cut={0: True, 53: False}), [52, 53, 60])[:, 0] == near([1.3, 1.4, 2.1])


def test_a_loop_whose_end_overtakes_it_begins_again_with_its_markers():
    played = trimmed({0: 0}, {0: 2, 36: 1}, {"start": 0, "late": 18})
    assert track(played, [35, 36])[:, 0] == near([1.5, 0.1])
    assert heard(played, 46) == "start 0, late 18, start 20, start 35, start 45"


def test_root_motion_and_the_held_pose_do_not_jump():
    played = trimmed({0: 1, 46: 0.5}, {0: 3}, root_horizontal=True)
    assert [played.plan(frame).root_delta.x for frame in (45, 46, 70)] == near([4.5, 4.6, 7])
    assert track(played, [45, 46, 70])[:, 0] == near([1, 1, 1])


def test_a_clip_that_has_jumped_back_to_its_first_pose_stays_there():
    played = trimmed({0: 0}, {0: 1, 20: 2}, play_mode="once_and_reset")
    assert track(played, [19, 20, 25])[:, 0] == near([0, 0, 0])
