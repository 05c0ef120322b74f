"""The events of an exported loop are those of every lap of the live graph."""

import json
from collections import Counter

import pytest

import animgraph
from support.blender.exports import add_skin
from support.blender.scenes import add_ramp, add_rig, attach
from support.graphs import clip

MARKERS = {
    "first": [("Step", 0)],
    "last": [("Land", 20), ("Step", 7)],
    "ends on the seam": [("swing:begin", 10), ("swing:end", 20)],
    "begins on the seam": [("swing:begin", 0), ("swing:end", 10)],
    "across the seam": [("contact:begin", 15), ("contact:end", 5)],
    "twice": [("hit:begin", 0), ("hit:end", 4), ("hit:begin", 8), ("hit:end", 12)],
    "lone edge": [("door:begin", 6)],
}


def exported(folder, markers, first):
    add_skin(rig := add_rig())
    walk = add_ramp("Walk", rig, 20, rate=0)
    for name, frame in markers:
        walk.pose_markers.new(name).frame = frame
    attach(rig, {"walk": clip("Walk")})
    animgraph.add_take(rig, "Lap", first, first + 20, loop=True)
    animgraph.export_takes(rig, folder / "a.glb", events="json")
    events = json.loads((folder / "a.events.json").read_text())["takes"][0]["events"]
    return [(each["event"], each["frame"]) for each in events if not each["event"].endswith(":tick")]


@pytest.mark.parametrize("first", [1, 11, 21])
@pytest.mark.parametrize("kind", MARKERS)
def test_each_marker_is_there_once(tmp_path, kind, first):
    wanted = [(name, (frame - first + 1) % 20) for name, frame in MARKERS[kind]]
    assert Counter(exported(tmp_path, MARKERS[kind], first)) == Counter(wanted)


@pytest.mark.parametrize("first", [1, 21])
def test_a_state_that_lasts_the_whole_lap_ends_and_begins_on_the_seam(tmp_path, first):
    assert exported(tmp_path, [("air:begin", 0), ("air:end", 20)], first) == [
        ("air:end", 0),
        ("air:begin", 0),
    ]
