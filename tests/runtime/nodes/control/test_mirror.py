"""Mirror: bones of any roll, curves, events and root motion."""

import numpy as np
import pytest
from numpy.linalg import inv

from animgraph.runtime import Bone, Plan
from animgraph.runtime.animation.mirroring import Mirroring
from animgraph.runtime.rig.sides import other_side
from support.controls import Body, posed
from support.flow import heard, messages, near, since
from support.graphs import clip, keyed_clip, link, player, ramp, xs
from support.matrices import assert_close, held, quaternion, transform

MIRROR = {"type": "mirror"}
PARENTS = {
    "hips": None,
    "spine": "hips",
    "arm.L": "spine",
    "hand.L": "arm.L",
    "arm.R": "spine",
    "hand.R": "arm.R",
}
PARTNERS = dict(zip(PARENTS, ("hips", "spine", "arm.R", "hand.R", "arm.L", "hand.L"), strict=True))
CURVES = {"blink.L": 0.8, "blink.R": 0.1, "smile": 0.5, "port": 0.3, "starboard": None}


def figure(axis=0, lopsided=0.0, parents=PARENTS, **flags):
    """Its joints are symmetric, but each bone has axes of its own."""
    rng = np.random.default_rng(3)
    heads = [
        (0, 0, 1),
        (0, 0.1, 1.3),
        (0.2, 0, 1.5),
        (0.6, 0.1, 1.4),
        (-0.2, lopsided, 1.5),
        (-0.6, 0.1, 1.4),
    ]
    bones = [
        Bone(name, parent, transform(np.roll(head, axis), rng.normal(size=3)), **flags)
        for (name, parent), head in zip(parents.items(), heads, strict=True)
    ]
    pose = {
        name: posed(rng.normal(size=3) / 9, rng.normal(size=3), [rng.uniform(0.7, 1.4)] * 3)
        for name in parents
    }
    return Body(bones, pose, CURVES)


FIGURE = figure()


def assert_mirrored(body, found, partners=PARTNERS, axis=0):
    flip, rest = (
        np.diag(1 - 2.0 * (np.arange(4) == axis)),
        dict(zip(body.names, body.skeleton.rest, strict=True)),
    )
    for bone, partner in partners.items():
        assert_close(found[bone], flip @ body.before[partner] @ inv(rest[partner]) @ flip @ rest[bone])


@pytest.mark.parametrize("axis", range(3))
def test_each_bone_deforms_as_the_reflection_of_its_partner(axis):
    body = figure(axis)
    assert_mirrored(body, body.after(MIRROR | ({"mirror_axis": "xyz"[axis]} if axis else {})), axis=axis)


@pytest.mark.parametrize(
    "flags", [{"local_location": False}, {"inherit_rotation": False}, {"inherit_scale": "NONE"}], ids=str
)
def test_it_holds_however_bones_inherit(flags):
    body = figure(**flags)
    assert_mirrored(body, body.after(MIRROR))


def test_uneven_scale_goes_with_the_axis_that_it_lies_along():
    bones = [
        Bone("a.L", None, transform((1, 0, 0))),
        Bone("a.R", None, transform((-1, 0, 0), (0, np.pi / 2, 0))),
    ]
    body = Body(bones, {"a.L": posed(turn=(0.2, 0.4, 0.1), scale=(2, 3, -4))})
    assert_mirrored(body, body.after(MIRROR), {"a.L": "a.R", "a.R": "a.L"})


def test_partners_that_do_not_face_each_other_are_pointed_out():
    assert "'arm.L'" in messages(figure(lopsided=0.3).play(MIRROR))
    assert "partner" in messages(DOT.play(MIRROR))


def test_mirroring_twice_changes_nothing():
    pose = FIGURE.play(MIRROR, MIRROR).pose(0)
    assert_close(FIGURE.skeleton.matrices(pose), list(FIGURE.before.values()))
    assert_close(pose.curves, FIGURE.incoming.curves)


def test_the_pair_table_adds_partners_and_overrules_names():
    names = dict(zip(PARENTS, ("hips", "spine", "one", "two", "three", "four"), strict=True))
    body = figure(parents={names[bone]: names.get(parent) for bone, parent in PARENTS.items()})
    pairs = [("one", "three"), ("four", "two"), ("port", "starboard"), ("blink.L", "blink.L")]
    played = body.play(MIRROR | {"pairs": [{"first": a, "second": b} for a, b in pairs]})
    assert_mirrored(body, body.at(played), {names[bone]: names[other] for bone, other in PARTNERS.items()})
    assert_close(played.pose(0).curves, [0.8, 0.1, 0.5, 0, 0.3])
    assert_close(played.pose(0).curve_weights, [1, 1, 1, 0, 1])


def test_partners_are_found_among_names_that_an_exporter_has_numbered():
    numbered = ("Hip_01", "Spine_02", "b_LeftArm_09", "b_LeftHand01_010", "b_RightArm_06", "b_RightHand01_07")
    names = dict(zip(PARENTS, numbered, strict=True))
    body = figure(parents={names[bone]: names.get(parent) for bone, parent in PARENTS.items()})
    assert_mirrored(body, body.after(MIRROR), {names[bone]: names[other] for bone, other in PARTNERS.items()})


def test_a_rig_that_is_a_little_lopsided_turns_as_the_reflection_and_keeps_its_own_joints():
    body = Body(figure(lopsided=0.05).skeleton.bones, {"arm.L": posed(turn=(0.4, 1, -0.3))})
    found, flip = body.after(MIRROR), np.diag([-1.0, 1, 1, 1])
    rest = dict(zip(body.names, body.skeleton.rest, strict=True))
    reflected = flip @ body.before["arm.L"] @ inv(rest["arm.L"]) @ flip @ rest["arm.R"]
    assert_close(found["arm.R"][:3, :3], reflected[:3, :3])
    assert_close(found["arm.R"][:3, 3], rest["arm.R"][:3, 3])
    assert_close(inv(found["arm.R"]) @ found["hand.R"], inv(rest["arm.R"]) @ rest["hand.R"])


def test_a_pair_with_a_missing_bone_is_pointed_out():
    assert "'gone'" in messages(FIGURE.play(MIRROR | {"pairs": [{"first": "arm.L", "second": "gone"}]}))


@pytest.mark.parametrize("off", [None, "bone_mirroring", "curve_mirroring", "event_mirroring", "mirror"])
def test_bones_curves_and_events_are_switched_separately(off):
    marked = held("marked", {"hand.L": posed((1, 0, 0))}, {"blink.L": 0.8}, [("step.L", 2), ("clap", 3)])
    played = FIGURE.play(MIRROR | ({off: False} if off else {}), source=clip("marked"), clips=[marked])
    pose = played.pose(0)
    assert np.linalg.norm(pose.location, axis=1).argmax() == (3 if off in ("bone_mirroring", "mirror") else 5)
    assert pose.curves.argmax() == (off not in ("curve_mirroring", "mirror"))
    assert heard(played, 5) == f"step.{'L' if off in ('event_mirroring', 'mirror') else 'R'} 2, clap 3"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("hand.L", "hand.R"),
        ("hand_l", "hand_r"),
        ("L_hand", "R_hand"),
        ("hand-L", "hand-R"),
        ("DEF-arm.L.001", "DEF-arm.R.001"),
        ("mixamorig:LeftHand", "mixamorig:RightHand"),
        ("Bip01 L Hand", "Bip01 R Hand"),
        ("left_foot", "right_foot"),
        ("eyeBlinkLeft", "eyeBlinkRight"),
        ("FOOT_LEFT", "FOOT_RIGHT"),
        ("step.L:begin", "step.R:begin"),
        ("hand.L/grip", "hand.R/grip"),
        *((name, name) for name in ("spine", "Leg", "Root", "upright", "bright", "cleft", "ROLL")),
    ],
)
def test_sides_are_told_from_the_usual_names(one, other):
    assert (other_side(one), other_side(other)) == (other, one)


@pytest.mark.parametrize(
    ("nodes", "sign"), [([MIRROR], -1), ([MIRROR] * 2, 1), ([MIRROR | {"bone_mirroring": False}], 1)]
)
def test_root_motion_is_reflected(nodes, sign):
    body = Body([Bone("root"), Bone("a.L", "root"), Bone("a.R", "root")], {})
    turns = np.array([quaternion((0, 0, yaw)) for yaw in (0, 0.5)])
    channels = {("root", "location", i): [0, i + 1] for i in range(3)}
    channels |= {("root", "rotation_quaternion", i): turns[:, i] for i in range(4)}
    source = clip("walk", root_horizontal=True, root_vertical=True, root_yaw=True, root_source="root")
    more = {"clips": [keyed_clip("walk", channels, [0, 10])], "output": {"root_motion": "root_bone"}}
    cycle = transform((sign, 2, 3), (0, 0, sign * 0.5))
    assert body.at(body.play(*nodes, source=source, **more), 20)["root"] == near(cycle @ cycle)


DOT = Body([Bone("bone")], {"bone": posed((1, 0, 0))})


def toggled(frames, source=None, axis=0, **settings):
    node = MIRROR | {"mirror": link("on"), **settings}
    played = DOT.play(node, keys={"on": since(3)}, source=source, clips=[ramp("ramp", 5, axis=1)])
    return [played.pose(frame).location[0, axis] for frame in frames]


@pytest.mark.parametrize(("settings", "steps"), [({}, 2), ({"blend_time": 0.4}, 4), ({"blend_time": 0}, 1)])
def test_toggling_dies_away_as_an_inertial_blend(settings, steps):
    t = np.clip((np.arange(9) - 2) / steps, 0, 1)
    assert toggled(range(9), **settings) == near(-1 + 2 * (2 * t**3 - 3 * t**2 + 1))


@pytest.mark.parametrize(("reset", "time"), [(False, 0.8), (True, 0.6)])
def test_toggling_can_restart_the_input(reset, time):
    assert toggled([8], clip("ramp"), 1, reset_child=reset) == near([time])


def test_nested_mirrors_do_work_in_proportion_to_their_depth(monkeypatch):
    calls = []
    for owner, name in ((Plan, "add"), (Mirroring, "__call__")):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, f=function: calls.append(f) or f(*given))

    def work(depth):
        nodes = {"0": clip("ramp")}
        nodes |= {str(at + 1): MIRROR | {"pose": link(str(at)), "mirror": link("on")} for at in range(depth)}
        played = player(nodes, [ramp("ramp", 5)], {"on": "boolean"}, lambda frame: (frame < 3,))
        calls.clear()
        assert xs(played, (2, 6)) == near([-0.2, 0.6])
        return len(calls)

    assert work(33) <= 3.5 * work(11)
