"""An edit drops what it changes and keeps the rest. Set ANIMGRAPH_EDITED_GRAPHS to try more random graphs."""

import math
import os
from dataclasses import replace

import pytest

from animgraph.runtime.playback.seeker import SHORT_SEEK
from support.edited_shots import (
    LAST,
    Shot,
    add_a_parameter,
    add_control,
    add_markers,
    change_a_clip,
    change_a_setting,
    change_keys,
    mute_a_node,
    rename_a_node,
    rename_a_parameter,
    rename_an_action,
)
from support.graphs import clip, document, keyed_clip, link, parameter
from support.random_graphs import random_document
from support.random_players import bits

EDITS = (
    *(add_control, add_control, change_a_setting, change_a_setting, change_a_setting, mute_a_node),
    *(rename_a_node, rename_a_parameter, add_a_parameter, rename_an_action, add_markers),
    *(change_a_clip, change_keys, change_keys),
)
SEEDS = range(int(os.environ.get("ANIMGRAPH_EDITED_GRAPHS", "8")))


@pytest.mark.parametrize(
    "seed", [pytest.param(each, marks=[pytest.mark.slow] * (each != 7)) for each in SEEDS]
)
def test_after_any_edits_what_was_kept_equals_a_fresh_start(seed):
    shot = Shot(random_document(seed, depth=2), seed)
    rng = shot.rng
    for step in range(12):
        edit = rng.choice(EDITS) if step > 1 else add_control
        edit(shot)
        if edit is not change_keys:
            shot.edited()
        if rng.random() < 0.2:
            next(shot.player.catch_up(LAST), None)
            next(shot.player.fill_history(LAST), None)
        fresh = shot.fresh()[1]
        for frame in rng.sample(range(1, LAST), rng.choice([0, 1, 2])):
            kept, expected = (
                (bits(each.plan(frame - 0.5)), bits(each.plan(frame)), each.problems, each.sent(frame, frame))
                for each in (shot.player, fresh)
            )
            assert kept == expected, (step, edit.__name__, frame)
    for each in (shot.player, fresh):
        list(each.fill_history(LAST))
    assert shot.player.history.lanes() == fresh.history.lanes()
    assert shot.player.history.root_delta(0, LAST).tolist() == fresh.history.root_delta(0, LAST).tolist()


def hairy():
    """A clip, an eased Look At, two simulations, and a Select that turns to the other clip on frame 70."""
    look = {
        "bone_to_modify": "spine",
        "alpha_input_type": "bool",
        "blend_in_time": 1,
        "bool_enabled": link("On"),
    }
    nodes = {
        "Walk": clip("Walk"),
        "Run": clip("Run"),
        "Which": parameter("which"),
        "On": parameter("on"),
        "Body": {
            "type": "select",
            "selection": link("Which"),
            "inputs": [{"pose": link(n)} for n in ("Walk", "Run")],
        },
        "Look": {"type": "look_at", "pose": link("Body"), "look_at_location": [1, 0, 1], **look},
        "Hair": {"type": "bone_dynamics", "pose": link("Look"), "root_bone": "spine"},
        "Skirt": {"type": "bone_dynamics", "pose": link("Hair"), "root_bone": "leg"},
        "Last": {"type": "look_at", "pose": link("Skirt"), **look},
    }
    shot = Shot(document(nodes, {"which": {"type": "integer"}, "on": {"type": "boolean"}}))
    shot.keys["which", ()][:] = [int(frame >= 70) for frame in range(LAST + 2)]
    shot.keys["teleport", ()][:] = [False] * (LAST + 2)
    shot.player.pose(LAST)
    return shot


@pytest.mark.parametrize(
    ("node", "setting", "replayed"),
    [
        ("Last", "look_at_clamp", set()),
        ("Last", "blend_out_time", {"Last"}),
        ("Skirt", "stiffness", {"Skirt", "Last"}),
        ("Hair", "stiffness", {"Look", "Hair", "Skirt", "Last"}),
        ("Look", "look_at_clamp", {"Look", "Hair", "Skirt", "Last"}),
        ("Run", "speed", {"Walk", "Run", "Body", "Look", "Hair", "Skirt", "Last", "out"}),
    ],
)
def test_an_edit_replays_only_what_follows_the_node(node, setting, replayed):
    shot = hairy()
    shot.nodes[node][setting] = 0.5
    assert shot.edited() == -math.inf
    assert {name for name, count in shot.updates(LAST).items() if count > 16} == replayed


@pytest.mark.parametrize("edit", [rename_a_node, add_a_parameter, rename_an_action, add_markers])
def test_names_markers_and_unused_parameters_replay_nothing(edit):
    shot = hairy()
    for _ in range(4):
        edit(shot)
        assert shot.edited() is None
    assert shot.updates(LAST + 1)["Body"] <= 1


@pytest.mark.parametrize("space", ["armature", "world"])
@pytest.mark.parametrize("simulates", [False, True])
def test_a_look_at_trails_as_from_a_fresh_start_after_an_edit_to_its_lag(space, simulates):
    look = {"type": "look_at", "pose": link("Walk"), "bone_to_modify": "spine", "interpolation_time": 1}
    nodes = {
        "Walk": clip("Walk", root_horizontal=True),
        "Look": look | {"look_at_space": space, "look_at_location": link("aim")},
        "Hair": {"type": "bone_dynamics", "pose": link("Look"), "root_bone": "spine", "mute": not simulates},
        "out": {"type": "output", "pose": link("Hair"), "root_motion": "object"},
    }
    shot = Shot(document(nodes, {"aim": "vector"}))
    shot.keys["teleport", ()][:] = [False] * (LAST + 2)
    shot.keys["aim", ()][:] = [(0.0, 1.0 if frame < 12 else -1.0, 1.0) for frame in range(LAST + 2)]
    shot.clips["Walk"] = keyed_clip("Walk", {("root", "location", 0): [0, 100]}, [0, 50])
    shot.edited()
    shot.player.pose(36)
    shot.nodes["Look"]["interpolation_time"] = 2
    shot.edited()
    assert bits(shot.player.plan(35)) == bits(shot.fresh()[1].plan(35))


def test_a_clips_keys_count_from_the_frame_on_which_it_first_plays():
    shot = hairy()
    old = shot.clips["Run"]
    shot.clips["Run"] = replace(shot.clips["Idle"], start=old.start, end=old.end, markers=old.markers)
    assert shot.edited() == 70
    assert shot.updates(LAST)["Body"] == LAST - 64


def test_catching_up_comes_in_short_parts_and_leaves_the_player_on_its_frame():
    shot = hairy()
    shot.nodes["Hair"]["stiffness"] = 0.5
    shot.edited()
    before, lengths = bits(shot.player.plan(3)), [shot.player.steps_to(LAST)]
    for _ in shot.player.catch_up(LAST):
        lengths.append(shot.player.steps_to(LAST))
        assert not shot.player.steps_to(3) and bits(shot.player.plan(3)) == before
    assert lengths == [97, 84, 68, 52, 36, 20] and max(shot.updates(LAST).values()) <= SHORT_SEEK


def test_an_early_stage_that_is_wrong_from_a_later_frame_goes_on_from_its_checkpoint():
    shot = hairy()
    shot.nodes["Skirt"]["stiffness"] = 0.5
    shot.edited()
    shot.player.discard(90, stage=2)
    assert shot.updates(LAST)["Hair"] == LAST - 80


def test_filling_the_history_after_an_edit_to_the_hair_comes_in_short_parts(monkeypatch):
    shot, steps = hairy(), []
    shot.nodes["Hair"]["stiffness"] = 0.5
    shot.edited()
    begin = shot.player.instance.begin_step
    monkeypatch.setattr(shot.player.instance, "begin_step", lambda *given: steps.append(1) or begin(*given))
    for _ in shot.player.fill_history(LAST + 1):
        assert len(steps) <= 2 * SHORT_SEEK
        steps.clear()
    assert shot.player.history.until == LAST + 1


def test_kept_plans_give_way_when_the_budget_shrinks():
    shot = hairy()
    shot.player.budget = budget = shot.player.plans.size
    shot.player.discard(90)
    assert shot.updates(LAST) and 0 < shot.player.plans.size <= budget / 4
    shot.nodes["Skirt"]["stiffness"] = 0.5
    shot.edited()
    assert shot.updates(LAST)


def test_a_provisional_player_has_the_body_right_after_an_edit_to_the_hair():
    shot = hairy()
    shot.nodes["Skirt"]["stiffness"] = 0.5
    shot.edited()
    guess, exact = shot.fresh()[1], shot.fresh()[1]
    guess.start_near(shot.player, LAST - 24)
    assert guess.steps_to(LAST) == 36
    assert guess.pose(LAST).data[:, :4].tolist() == exact.pose(LAST).data[:, :4].tolist()
    assert bits(shot.player.plan(LAST)) == bits(exact.plan(LAST))
