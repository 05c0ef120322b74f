import csv

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.data.paths import custom_property
from animgraph.animgraph_addon.live.session import session
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    attach,
    bone,
    curve,
    go,
    location,
    messages,
)
from support.graphs import clip, link

NAMES = [
    'say "hi"',
    "back\\slash\\",
    'x"]["y',
    "скорость 速さ",
    "=1+1",
    "a;b,c",
    "#1",
    " pad ",
    "'q",
    "007",
    "frame",
]
PARAMETERS = {
    "speed": {"type": "number", "minimum": -1, "maximum": 2},
    "count": "integer",
    "on": "boolean",
    "jump": "trigger",
    "aim": "vector",
    "mood": {"type": "choice", "choices": ["calm", "@angry, very"]},
}
TABLE = """frame,speed,count,on,jump,aim,mood
-2.5,0.1,,,,,
1,,1200,true,false,"(-1.0, 0.5, 0.0)",calm
10,1.25,-3,,true,,"'@angry, very"
11,,,false,false,"(1.0, 1e-07, 3.0)",
"""


def keyed_rig(folder):
    add_ramp("Ramp", rig := add_rig())
    attach(rig, {"a": clip("Ramp")}, PARAMETERS)
    (folder / "in.csv").write_text(TABLE)
    animgraph.import_parameters(rig, folder / "in.csv")
    return rig


def export(folder):
    assert bpy.ops.animgraph.export_parameters(filepath=str(folder / "out.csv")) == {"FINISHED"}
    return (folder / "out.csv").read_text(encoding="utf-8-sig")


def played(rig):
    """Each number of each parameter on each frame."""
    rows = map(session.rig(rig, verify=True).inputs.values, range(1, 41))
    return [
        part for row in rows for value in row for part in (value if isinstance(value, tuple) else [value])
    ]


def test_imported_keys_are_exported_as_they_were(tmp_path):
    keyed_rig(tmp_path)
    assert export(tmp_path) == TABLE


@pytest.mark.parametrize(
    "kind", ["BEZIER", "CONSTANT", "LINEAR", "BOUNCE", "cycles", "slope", "beyond", "partial"]
)
def test_keys_of_any_shape_play_the_same_after_a_round_trip(tmp_path, kind):
    rig = keyed_rig(tmp_path)
    bpy.context.scene.frame_end = 40
    for name in PARAMETERS:
        own = curve(rig.animation_data.action, custom_property(name))
        for key in own.keyframe_points if kind.isupper() else ():
            key.interpolation = kind
        if kind == "cycles":
            own.modifiers.new("CYCLES")
        elif kind == "slope":
            own.extrapolation = "LINEAR"
        elif kind == "beyond":
            own.keyframe_points[-1].co.y += 4
        elif kind == "partial":
            own.keyframe_points.remove(own.keyframe_points[0])
        own.update()
    before = played(rig)
    export(tmp_path)
    animgraph.import_parameters(rig, tmp_path / "out.csv")
    assert played(rig) == pytest.approx(before, rel=1e-6, abs=1e-6)


def test_an_infinite_number_is_exported_as_the_zero_that_it_plays_as(tmp_path):
    rig = keyed_rig(tmp_path)
    curve(rig.animation_data.action, '["speed"]').modifiers.new("GENERATOR").coefficients = 3e38, 3e38
    assert animgraph.get_parameter(rig, "speed", 10) == np.inf
    export(tmp_path)
    animgraph.import_parameters(rig, tmp_path / "out.csv")
    assert animgraph.get_parameter(rig, "speed", 10) == 0


@pytest.mark.slow
def test_a_driven_parameter_plays_the_same_from_the_file(tmp_path):
    rig = keyed_rig(tmp_path)
    rig.driver_add('["speed"]').driver.expression = "sin(frame / 3)"
    frames = np.arange(1, bpy.context.scene.frame_end + 1)
    driven = [(bpy.context.scene.frame_set(frame), rig["speed"])[1] for frame in frames.tolist()]
    export(tmp_path)
    rig.driver_remove('["speed"]')
    animgraph.import_parameters(rig, tmp_path / "out.csv")
    found = [animgraph.get_parameter(rig, "speed", frame) for frame in frames.tolist()]
    assert found == pytest.approx(driven, abs=1e-6) and np.ptp(driven) > 1.9


def test_an_export_records_only_the_frames_that_are_missing(tmp_path, monkeypatch):
    rig, asked = keyed_rig(tmp_path), set()
    bpy.context.scene.frame_end = 20
    monkeypatch.setitem(bpy.app.driver_namespace, "ramp", lambda frame: asked.add(frame) or frame / 16)
    driver = rig.driver_add('["speed"]')
    driver.driver.expression = "ramp(frame)"
    # Blender 5 gives a new driver two keys, and its value is rounded on the way through their curve.
    driver.keyframe_points.clear()
    animgraph.record_inputs(rig)
    bpy.context.scene.frame_end = 30
    asked.clear()
    rows = list(csv.DictReader(export(tmp_path).splitlines()))
    assert [float(row["speed"]) for row in rows if row["speed"]] == [frame / 16 for frame in range(1, 31)]
    assert asked - {bpy.context.scene.frame_current} == set(range(22, 31))


def test_a_rig_without_keys_writes_no_file(tmp_path):
    attach(add_rig(), {"a": clip("Ramp")}, PARAMETERS)
    with pytest.raises(RuntimeError, match="Rig 'Rig' has no parameter keys to export"):
        export(tmp_path)
    assert not list(tmp_path.iterdir())


def test_odd_names_work_as_parameters_bones_shapes_and_properties(tmp_path):
    rig = add_rig(bones=NAMES)
    shapes = add_face(rig, shapes=NAMES)
    ramp = {0: 0, 100: 100}
    for name in NAMES:
        rig.pose.bones[name][name] = 0.0
    action = add_action("Ramp", rig, {bone(name): ramp for name in NAMES})
    add_action("", rig, {bone(name, "")[:-1] + custom_property(name): ramp for name in NAMES}, action=action)
    add_action(
        "", shapes, {f"key_blocks{custom_property(n)}.value": {0: 0, 100: 1} for n in NAMES}, action=action
    )
    nodes = {"first": clip("Ramp")}
    for name in NAMES:
        nodes[f"by {name}"] = {"type": "speed", "pose": link(list(nodes)[-1]), "speed": link(name)}
    attach(rig, nodes, dict.fromkeys(NAMES, "number"))
    for name in NAMES:
        animgraph.set_parameter(rig, name, 2 if name == "frame" else 1, 1)
    header = next(csv.reader(export(tmp_path).splitlines()))
    assert header == ["frame", *("'" * (name[0] in "=# '0") + name for name in NAMES)]
    for name in NAMES:
        animgraph.set_parameter(rig, name, 0, 1)
    animgraph.import_parameters(rig, tmp_path / "out.csv")

    def assert_plays():
        go(6)
        assert [location(rig, name=name) for name in NAMES] == pytest.approx([10] * len(NAMES), abs=1e-4)
        assert [rig.pose.bones[name][name] for name in NAMES] == pytest.approx([10] * len(NAMES))
        assert [shapes.key_blocks[name].value for name in NAMES] == pytest.approx([0.1] * len(NAMES))

    assert not messages(rig)
    assert_plays()
    animgraph.bake(rig, 1, 8)
    go(2)
    assert_plays()
