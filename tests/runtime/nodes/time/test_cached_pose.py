import pytest

from support.flow import RAMPS, heard, loop, mix, near, node, on, play, ramps, select, sequence, track
from support.graphs import link


def cached(pose=None):
    return node("cached_pose", pose=pose or loop("a"))


def at_two_rates(pose, position):
    return mix(position, pose, node("speed", speed=3, pose=pose), phase_sync="unsynced")


@pytest.mark.parametrize(
    ("pose", "position", "time"),
    [(loop("a"), 0.25, 0.75 * 0.4 + 0.25 * 1.2), (cached(), 0.25, 0.4), (cached(), 0.75, 1.2)],
)
def test_a_pose_linked_twice_has_two_clocks_and_a_cached_one_that_of_its_heaviest_user(pose, position, time):
    assert track(play(at_two_rates(pose, position), RAMPS), [4]) == near([[time, 0, 0]])


def test_the_clock_changes_hands_without_a_jump():
    played = play(at_two_rates(cached(), link("at")), RAMPS, at={0: 0.25, 3: 0.75})
    assert track(played, [2, 3, 4])[:, 0] == near([0.2, 0.5, 0.8])


@pytest.mark.parametrize(("pose", "expected"), [(loop("a"), "hit 2, hit 2"), (cached(), "hit 2")])
def test_a_cached_pose_sends_its_events_once(pose, expected):
    played = play(node("add", base=pose, additive=pose), ramps(1, a={"hit": 2}))
    assert heard(played, 5) == expected
    assert track(played, [3]) == near([[0.6, 0, 0]])


def test_its_events_are_heard_if_any_user_lets_them_through():
    shared = cached()
    top = node("add", base=node("over", over=shared, weight=0.5), additive=shared, weight=0.1)
    assert heard(play(top, ramps(1, a={"hit": 2})), 5) == "hit 2"


def test_a_cached_pose_is_evaluated_once():
    def steps(pose):
        return len(play(node("add", base=pose, additive=pose), RAMPS).plan(3).steps)

    assert steps(cached()) == steps(loop("a")) - 1


@pytest.mark.parametrize("fade", [0, 0.2])
def test_a_switch_between_two_users_keeps_the_clock(fade):
    for pose, time in ((cached(), 0.8), (loop("a"), 0.4)):
        played = play(select(pose, node("speed", pose=pose), fade=fade), RAMPS, pick={0: 0, 5: 1})
        assert track(played, [8]) == near([[time, 0, 0]])


def test_it_restarts_if_nothing_was_playing_it():
    played = play(select(cached(), "b"), RAMPS, pick={0: 0, 5: 1, 8: 0})
    assert track(played, [4, 8])[:, 0] == near([0.4, 0.1])


def test_a_shot_of_the_cached_base_does_not_restart_it():
    shared = cached()
    played = play(node("one_shot", base=shared, one_shot=shared, trigger=link("go")), RAMPS, go=on(4))
    assert track(played, range(9))[:, 0] == near([frame / 10 for frame in range(9)])


def test_a_step_that_a_user_splits_still_counts_once():
    shared = cached()
    inputs = (node("add", base=loop(name), additive=shared) for name in "bc")
    played = play(sequence(*inputs), ramps(10, 0.25, 0.13))
    assert track(played, range(12))[:, 0] == near([frame / 10 for frame in range(12)])


def test_a_cached_pose_within_another_is_advanced_once():
    inner = cached()
    outer = cached(node("add", base=inner, additive=loop("b")))
    played = play(node("add", base=node("add", base=inner, additive=outer), additive=outer), RAMPS)
    assert track(played, [3, 3.5]) == near([[0.9, 0.6, 0], [1.05, 0.7, 0]])
