"""Names that differ only in their Unicode form are the same name."""

import unicodedata

import pytest

from animgraph.runtime import Layout, Rig
from animgraph.runtime.expressions import Expression, renamed
from animgraph.runtime.names import find, spelled
from support.flow import (
    FLATS,
    entry,
    heard,
    heaviest,
    loop,
    machine,
    messages,
    near,
    node,
    play,
    ramps,
    select,
    since,
    track,
    way,
)
from support.graphs import clip, keyed_clip, link, parameter, player, ramp, xs


@pytest.fixture(params=[("NFC", "NFD"), ("NFD", "NFC")])
def forms(request):
    """A name as it is declared, and as it is asked for."""
    return [unicodedata.normalize(form, "épéeが") for form in request.param]


def test_an_exact_match_wins(forms):
    one, other = forms
    assert (spelled(one, forms), spelled(other, forms), spelled(other, [one])) == (one, other, one)
    assert find(other, {one: 1}) == 1
    assert find("epee", {one: 1}) is None


def test_bones_and_curves_of_clips_masks_and_nodes(forms):
    own, asked = forms
    layout = Layout((own, "other"), curves=(own,))
    keyed = keyed_clip("a", {(name, "location", 0): [1, 1] for name in (asked, "other")}, [0, 10])
    nodes = {
        "a": clip("a"),
        "mask": {"type": "mask", "pose": link("a"), "mask": {asked: 0.5}},
        "curve": {"type": "modify_curve", "pose": link("mask"), "curve": asked, "value": 3},
    }
    played = player(nodes, [keyed], layout=layout)
    assert played.pose(1).location[:, 0] == near([0.5, 0])
    assert played.pose(1).curves == near([3])
    assert not played.problems


def test_parameters_nodes_groups_ports_slots_and_sets(forms):
    own, asked = forms
    group = {
        "inputs": {own: {"type": "number"}},
        "outputs": {own: {"type": "pose"}},
        "parameters": {asked: {"type": "number", "default": 7}},
        "nodes": {
            "in": {"type": "group_input"},
            "clip": {"type": "clip", "slot": asked, "speed": link("in", output=asked)},
            "out": {"type": "group_output", "outputs": {asked: link("clip")}},
        },
    }
    nodes = {
        "rate": parameter(asked),
        "use": {"type": "group", "group": asked, "inputs": {asked: link("rate")}},
    }
    nodes["fast"] = {"type": "speed", "pose": link("use"), "speed": link(asked)}
    sets = {"first": {own: "missing"}, own: {asked: "a"}}
    declared = {own: {"type": "number", "default": 2}}
    played = player(
        nodes, [ramp("a", 10)], declared, rig=Rig(default_set=asked), groups={own: group}, sets=sets
    )
    assert xs(played, [1]) == near([0.4])
    assert list(played.instance.context.parameters) == [own, "clip_set"]


def test_states_inputs_and_choices(forms):
    own, asked = forms
    states = ["a", entry("b", name=own)]
    assert heaviest(play(machine(states, way("a", asked, "go")), FLATS, go=since(2)), 4) == "aabb"
    declared = {"pick": {"type": "choice", "choices": ["a", asked], "default": own}}
    played = play(select(*states), FLATS, declared=declared, pick={0: 0, 2: 1})
    assert heaviest(played, 4) == "aabb"
    assert not messages(played, 3)


def test_expressions(forms):
    own, asked = forms
    for text in (asked, f"`{asked}`"):
        assert Expression(f"{text} + 1", [own])({own: 1}) == 2
        assert renamed(f"{text} + 1", own, "x") == "x + 1"
    assert Expression(f"mood == '{asked}'", ["mood"])({"mood": own}) is True


def test_markers_pair_up_and_keep_cycles_in_step(forms):
    own, asked = forms
    played = play(loop("a"), ramps(1, a={f"{own}:begin": 2, f"{asked}:end": 3.5}))
    assert heard(played, 5) == f"{own}:begin 2, {own}:tick 2, {own}:tick 3, {own}:end 3.5"

    def synced(first, second):
        inputs = [{"pose": loop(name), "position": at} for at, name in enumerate("ab")]
        top = node("blend_1d", position=0.5, phase_sync="markers", inputs=inputs)
        return track(play(top, ramps(1, 2, a={first: 2}, b={second: 15})), range(20))

    assert synced(own, asked) == near(synced("step", "step"))
