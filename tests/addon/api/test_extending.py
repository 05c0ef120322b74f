"""The add-on of docs/your-first-node.md, and files that miss it."""

import json
import sys
from types import SimpleNamespace

import addon_utils
import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.ui import menus
from animgraph.runtime import Parts, Vec, fields
from animgraph.runtime.nodes import NODE_TYPES
from support.blender.rigs import add_empty, control
from support.blender.scenes import add_ramp, add_rig, attach, go, location, messages, reopen
from support.graphs import clip, link
from support.processes import ROOT, python

NOD = {"type": "nod_addon.nod", "bone": "knee", "angle": 2.0}


@pytest.fixture
def enable(tmp_path, monkeypatch):
    code = (ROOT / "docs/your-first-node.md").read_text().split("```python\n")[1].split("```")[0]
    (tmp_path / "nod_addon.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda: addon_utils.enable("nod_addon")
    if NOD["type"] in NODE_TYPES:
        addon_utils.disable("nod_addon")
    del sys.modules["nod_addon"]


def nodding():
    rig = add_rig()
    control(rig, add_ramp("Ramp", rig), NOD)
    return rig


def nod():
    rig = bpy.data.objects["Rig"]
    assert location(rig, 5) == pytest.approx(4)
    return rig.pose.bones["knee"].rotation_quaternion.angle


def exported(folder):
    animgraph.export_graph(bpy.data.objects["Rig"].animgraph.graph, folder / "graph.json")
    return json.loads((folder / "graph.json").read_text())["nodes"]["c0"]


@pytest.mark.parametrize("is_first", [False, True])
def test_the_node_gets_all_that_ours_have(enable, is_first, tmp_path):
    if is_first:
        animgraph.unregister()
    declared = enable().Nod
    animgraph.register()
    rig = nodding()
    node = rig.animgraph.graph.nodes["c0"]
    assert (node.bl_label, node.bl_rna.description) == ("Nod", "Tip a bone forwards about its own X axis")
    assert any(issubclass(each, declared) for each in menus._nodes_in("Control"))
    assert nod() == pytest.approx(2)
    assert "a bow" in messages(rig)[0]
    assert "alpha 100.0%, knee" in animgraph.dump(rig, 5)
    assert exported(tmp_path).items() >= NOD.items()
    animgraph.bake(rig, 1, 5)
    assert nod() == pytest.approx(2)


def test_a_graph_file_keeps_a_missing_node(enable, tmp_path):
    assert "not installed" in messages(nodding())[0]
    reopen(tmp_path)
    assert nod() == 0
    assert exported(tmp_path).items() >= NOD.items()
    enable()
    assert nod() == pytest.approx(2)


@pytest.mark.slow
def test_a_blend_file_keeps_a_missing_node(enable, tmp_path):
    enable()
    rig = nodding()
    addon_utils.disable("nod_addon")
    assert nod() == 0
    assert "not installed" in messages(rig)[0]
    reopen(tmp_path)
    script = """
        import sys, bpy, animgraph
        animgraph.register()
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        assert "not installed" in str(animgraph.problems(bpy.data.objects["Rig"]))
        bpy.ops.wm.save_mainfile()
    """
    python(script, bpy.data.filepath)
    bpy.ops.wm.revert_mainfile()
    enable()
    assert nod() == pytest.approx(2)


def test_what_a_node_reads_from_the_scene_is_recorded():
    class Lift(animgraph.runtime.Control):
        type, readings = "test.lift", 1

        def pre_update(self, rig, depsgraph):
            return [depsgraph.objects["Ball"].location.x]

        def solve(self, pose):
            pose["hip"] = pose["hip"].at((self.reading[0], 0, 0))

    rig, bpy.context.scene.frame_end = add_rig(), 10
    add_empty().driver_add("location", 0).driver.expression = "frame * 2"
    animgraph.register_node(Lift)
    try:
        control(rig, add_ramp("Ramp", rig), {"type": Lift.type})
        animgraph.record_inputs(rig)
        go(1)
        assert animgraph.evaluate(rig, 7)["hip"].location.x == pytest.approx(14)
    finally:
        animgraph.unregister_node(Lift)


@pytest.fixture
def added():
    """Registers types of node for the length of a test."""
    types = []
    yield lambda declared: (types.append(declared), animgraph.register_node(declared))
    for declared in types:
        animgraph.unregister_node(declared)


ERRORS = (
    KeyError,
    ValueError,
    ZeroDivisionError,
    OverflowError,
    StopIteration,
    SystemExit,
    animgraph.AnimGraphError,
)


def assert_told_and_not_baked(rig, node="c0"):
    (problem,) = (each for each in animgraph.problems(rig) if each.is_error)
    assert problem.node == node
    assert "no such gait" in problem.message
    with pytest.raises(animgraph.AnimGraphError, match="no such gait"):
        animgraph.bake(rig, 3, 6)
    return problem.message


def slipping(error):
    def slip(self, *arguments):
        raise error("no such gait")

    return slip


@pytest.mark.parametrize("method", ["set_up", "advance", "sample", "is_valid", "solve", "pre_update"])
def test_whatever_a_control_raises_is_an_error_on_it_and_stops_a_bake(added, method):
    rig, bpy.context.scene.frame_end = add_rig(), 6
    for error in ERRORS:
        members = {
            "type": "test.drop",
            "readings": int(method == "pre_update"),
            "solve": lambda *_: None,
        }
        added(type("Drop", (animgraph.runtime.Control,), members | {method: (slip := slipping(error))}))
        control(rig, add_ramp("Ramp", rig), {"type": "test.drop"})
        assert location(rig, 5) == pytest.approx(4)
        message = assert_told_and_not_baked(rig)
        if error is KeyError and method != "pre_update":
            assert f"line {slip.__code__.co_firstlineno + 1} of test_extending.py: KeyError(" in message


class Through(animgraph.runtime.PoseNode):
    type, category = "test.through", "Control"
    pose = fields.PoseInput("The pose")


def update_and_slip(self, tick):
    self.pose.update(tick)
    raise ValueError("no such gait")


@pytest.mark.parametrize(
    "members",
    [
        *(
            {name: slipping(ValueError)}
            for name in ("__init__", "prepare", "update", "post_update", "plan", "leader")
        ),
        {"update": update_and_slip},
        {"plan": lambda self, plan: plan.add(slipping(ValueError), (), self.pose.plan(plan))},
    ],
)
def test_a_pose_node_that_raises_passes_its_input_on_at_its_own_pace(added, members):
    added(type("Slipping", (Through,), members))
    rig = add_rig()
    control(rig, add_ramp("Ramp", rig), {"type": Through.type})
    assert location(rig, 5) == pytest.approx(4)
    assert "clip (Clip) 100.0%" in animgraph.dump(rig, 5)
    assert_told_and_not_baked(rig)


@pytest.mark.parametrize("kind", ["number", "vector"])
def test_a_value_node_that_raises_gives_zero(added, kind):
    members = {"type": "test.value", "category": "Value", "kind": kind, "value": slipping(ValueError)}
    added(type("Value", (animgraph.runtime.ValueNode,), members))
    rig, pin = add_rig(), {"number": "alpha", "vector": "translation"}[kind]
    move = {"type": "modify_bone", "pose": link("clip"), "bone_to_modify": "hip", "translation_mode": "add"}
    nodes = {"v": {"type": "test.value"}, "clip": clip(add_ramp("Ramp", rig).name)}
    attach(rig, nodes | {"move": move | {"translation": [1, 0, 0], pin: link("v")}})
    assert location(rig, 5) == pytest.approx(4)
    assert_told_and_not_baked(rig, "v")


def test_a_slip_that_spoils_a_nodes_state_stops_a_bake_of_later_frames(added):
    class Count(animgraph.runtime.Control):
        type = "test.count"

        def set_up(self):
            self.state = SimpleNamespace()

        def advance(self, dt):
            if self.context.frame == 2:
                raise ValueError("no such gait")

        def solve(self, pose):
            pass

    added(Count)
    rig = add_rig()
    control(rig, add_ramp("Ramp", rig), {"type": Count.type})
    go(1)
    assert not messages(rig)
    go(40)
    assert_told_and_not_baked(rig)


def test_a_slip_in_a_nodes_declaration_stops_a_bake_too(added):
    added(type("Slipping", (Through,), {"implicit_parameters": classmethod(slipping(ValueError))}))
    rig = add_rig()
    with pytest.raises(animgraph.AnimGraphError, match="no such gait"):
        control(rig, add_ramp("Ramp", rig), {"type": Through.type})
        animgraph.bake(rig, 1, 3)


def test_pins_in_a_list_are_baked_as_they_play(added):
    class Shift(fields.Declared):
        amount = fields.Number("How far", pin=True)

    class Shifts(animgraph.runtime.Control):
        type = "test.shifts"
        shifts = fields.Entries("The shifts", entry=Shift, noun="Shift")

        def solve(self, pose):
            pose.set_local("knee", Parts(Vec(x=self.shifts[0].amount)))

    added(Shifts)
    rig, node = add_rig(), {"type": Shifts.type, "shifts": [{"amount": link("x")}]}
    control(rig, add_ramp("Ramp", rig), node, parameters={"x": "number"})
    for frame in (1, 11):
        animgraph.set_parameter(rig, "x", frame - 1, frame)
    assert location(rig, 5, "knee") == pytest.approx(4)
    animgraph.bake(rig, 1, 11)
    assert location(rig, 5, "knee") == pytest.approx(4)


def test_a_slip_in_pre_update_shows_on_the_node_and_stops_a_record():
    class Seek(animgraph.runtime.Control):
        type, readings = "test.seek", 1

        def pre_update(self, rig, depsgraph):
            return [depsgraph.objects["Ball"].location.x]

        def solve(self, pose):
            pass

    rig, bpy.context.scene.frame_end = add_rig(), 5
    animgraph.register_node(Seek)
    try:
        control(rig, add_ramp("Ramp", rig), {"type": Seek.type})
        assert location(rig, 3) == pytest.approx(2)
        assert any("'c0'" in each and "pre_update failed: KeyError" in each for each in messages(rig))
        with pytest.raises(animgraph.runtime.AnimGraphError, match="Cannot record frame 1"):
            animgraph.record_inputs(rig)
        add_empty()
        animgraph.record_inputs(rig)
        assert not messages(rig)
    finally:
        animgraph.unregister_node(Seek)
