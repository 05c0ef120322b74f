"""A node that waits for an input to finish waits for all that the input has yet to play."""

import pytest

from support.flow import (
    entry,
    flats,
    heaviest,
    loop,
    machine,
    mix,
    node,
    on,
    once,
    play,
    select,
    sequence,
    since,
    switching,
    way,
)
from support.graphs import link

CLIPS = flats(0.3, 0.4, 0.5)
WRAPPERS = {
    "nothing": lambda pose: pose,
    "mask": lambda pose: node("mask", pose=pose, mask={"bone": 1}),
    "over": lambda pose: node("over", base=pose, over=loop("c"), weight=0),
    "speed": lambda pose: node("speed", pose=node("speed", pose=pose, speed=2), speed=0.5),
    "cached pose": lambda pose: node("cached_pose", pose=pose),
    "sync group": lambda pose: node("sync_group", pose=pose),
    "select": lambda pose: select(pose, "c", selection="0"),
    "synced blend": lambda pose: mix(0, pose, "c"),
    "unsynced blend": lambda pose: mix(0, pose, "c", phase_sync="unsynced"),
    "sequence": lambda pose: sequence(pose, loop_count=1),
    "machine": lambda pose: machine([pose]),
}
WAITERS = {
    "machine": lambda pose: machine([entry(pose, name="inner"), "c"], way("inner", "c")),
    "sequence": lambda pose: sequence(pose, "c"),
    "priority": lambda pose: switching(
        "priority_select", [entry("c", trigger=link("late")), pose], 0, default_interruptible="finished"
    ),
    "one shot": lambda pose: node(
        "one_shot",
        base=loop("c"),
        one_shot=pose,
        trigger=True,
        transition_in_duration=0,
        transition_out_duration=0,
    ),
}


@pytest.mark.parametrize("waiter", WAITERS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("is_round", [False, True])
def test_a_machine_plays_all_its_states(waiter, wrapper, is_round):
    inner = machine([once("a"), once("b")], way("a", "b"), *[way("b", "a")] * is_round)
    played = play(WAITERS[waiter](WRAPPERS[wrapper](inner)), CLIPS, late=since(1))
    assert heaviest(played, 10) == "aaabbbbccc"


def test_a_machine_counts_in_full_before_its_turn_has_come():
    inner = sequence("c", machine(list("ab"), way("a", "b")), loop_count=1)
    top = machine([inner, "c"], way("sequence", "c", duration=0.2, when="before_finished"))
    played = play(top, CLIPS)
    assert played.instance.root.remaining() == pytest.approx(1.2 - 0.2 + 0.5)
    assert heaviest(played, 14) == "cccccaaabbb" + heaviest(played, 14)[11] + "cc"


@pytest.mark.parametrize(("keys", "expected"), [({0: False}, "aaaccccc"), (since(2), "aaabbbbc")])
def test_a_state_counts_only_while_its_condition_holds(keys, expected):
    inner = machine(list("ab"), way("a", "b", "go", wait_for="finished"))
    assert heaviest(play(WAITERS["machine"](inner), CLIPS, go=keys), 8) == expected


def test_a_condition_begins_a_new_pass():
    inner = machine(list("ab"), way("a", "b"), way("b", "a", "go"))
    assert heaviest(play(WAITERS["machine"](inner), CLIPS, go=on(5)), 13) == "aaabbaabbbbcc"


def test_a_higher_input_that_waits_its_turn_is_not_skipped():
    inputs = [entry("b", trigger=link("late")), "a"]
    inner = switching("priority_select", inputs, 0, default_interruptible="finished")
    assert heaviest(play(WAITERS["machine"](inner), CLIPS, late=since(1)), 9) == "aaabbbbcc"


@pytest.mark.parametrize(
    ("counts", "expected"), [({0: 1, 9: 2}, "aaabbbbbbaabbbbbb"), ({0: 3, 9: 1}, "aaabbbbaaabbbbbbb")]
)
def test_a_count_that_changes_skips_no_input(counts, expected):
    assert heaviest(play(sequence(*"ab", loop_count=link("n")), CLIPS, n=counts), 17) == expected
