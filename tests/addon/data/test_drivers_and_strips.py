"""Simple drivers and NLA strips are evaluated without recorded inputs, just as Blender evaluates them."""

import random

import bpy
import pytest

from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.scene.placement import evaluator_of
from support.blender.rigs import add_empty, key
from support.blender.scenes import add_action, add_runner, evaluated, go, location, play

FRAMES = range(-3, 46)
ADDRESSES = [('["dial"]', 0), ("location", 1), ("scale", 2)]


def by_blender(obj, address):
    found = []
    for frame in FRAMES:
        go(frame)
        value = evaluated(obj).path_resolve(address[0])
        found.append(value if isinstance(value, float) else value[address[1]])
    return found


def add_dial():
    obj = add_empty("Dial")
    obj["dial"] = 0.7
    obj.id_properties_ui("dial").update(default=0.25, min=-2.0, max=3.0)
    return obj


@pytest.mark.parametrize("seed", range(30))
def test_strips_that_replace_one_another(seed):
    draw, obj = random.Random(seed), add_dial()
    tracks, address = obj.animation_data_create().nla_tracks, draw.choice(ADDRESSES)
    for track in (tracks.new() for _ in range(draw.randint(1, 3))):
        start = draw.randint(0, 12)
        for number in range(draw.randint(1, 3)):
            keys = {draw.randint(0, 3): draw.uniform(-4, 4), draw.randint(5, 9): draw.uniform(-4, 4)}
            keyed = address if not number or draw.random() < 0.7 else ("rotation_euler", 0)
            strip = track.strips.new("Strip", start, add_action("Keys", obj, {keyed: keys}, "BEZIER"))
            strip.scale, strip.repeat = draw.choice((1, 1, 0.5, 1.3)), draw.choice((1, 1, 2, 1.5))
            strip.use_reverse, strip.mute = draw.random() < 0.3, number > 0 and draw.random() < 0.3
            strip.extrapolation = draw.choice(("HOLD", "HOLD_FORWARD", "NOTHING"))
            start = int(-(-strip.frame_end // 1)) + draw.choice((0, 3))
    if draw.random() < 0.3:
        play(obj, add_action("Top", obj, {draw.choice(ADDRESSES): {5: 1, 20: 2}}))
    assert evaluator_of(obj, address)(FRAMES) == pytest.approx(by_blender(obj, address), abs=1e-5)


def add_driver(obj, address, expression, kind="SCRIPTED"):
    """Its variables are `a`, a keyed property, `b`, a location in the world, and `c`, a driven scale."""
    source = add_dial()
    key(source, location={1: (0, 1, 0), 30: (3, -2, 1)})
    add_action("", source, {'["dial"]': {0: -3, 40: 5}}, action=source.animation_data.action)
    source.driver_add("scale", 1).driver.expression = "1 + frame / 20"
    child = add_empty("Child", (1, 2, 3))
    child.parent = add_empty("Arm", rotation_euler={1: (0, 0, 0), 40: (0, 1, 2)})
    curve = obj.driver_add(address[0], -1 if address[0].startswith("[") else address[1])
    for name, block, path in (("a", source, '["dial"]'), ("b", child, ""), ("c", source, "scale.y")):
        variable = curve.driver.variables.new()
        variable.name, variable.type = name, "SINGLE_PROP" if path else "TRANSFORMS"
        variable.targets[0].id, variable.targets[0].data_path = block, path
    curve.driver.type, curve.driver.expression = kind, expression
    return curve


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(
    "expression",
    [
        "3 * sin(frame / 4) - -a",
        "a if frame > 12 else b * c",
        "min(a, b, 1) + max(c, 2) + abs(a) + floor(b) + ceil(a) + trunc(-c) + (a <= b)",
        "atan2(a, b) + radians(frame) * cos(pi * c) + degrees(atan(a)) / 100",
        *("SUM", "AVERAGE", "MIN", "MAX"),
    ],
)
def test_simple_drivers(address, expression):
    obj = add_dial()
    add_driver(obj, address, expression, expression if expression.isupper() else "SCRIPTED")
    assert evaluator_of(obj, address)(FRAMES) == pytest.approx(by_blender(obj, address), abs=1e-5)


@pytest.mark.parametrize("shape", ["keys", "bare"])
def test_a_drivers_curve_maps_its_value(shape):
    obj = add_dial()
    curve = add_driver(obj, ADDRESSES[1], "a")
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()
    for at, value in ((0, 1), (2, -3)) if shape == "keys" else ():
        curve.keyframe_points.insert(at, value)
    assert evaluator_of(obj, ADDRESSES[1])(FRAMES) == pytest.approx(by_blender(obj, ADDRESSES[1]), abs=1e-5)


@pytest.mark.parametrize("expression", ["1 / a", "sqrt(a)", "noise.random()", "unknown", "a +"])
def test_a_driver_that_may_fail_or_needs_python_is_left_to_blender(expression):
    obj = add_dial()
    add_driver(obj, ADDRESSES[0], expression)
    assert evaluator_of(obj, ADDRESSES[0]) is None


def test_a_loop_of_drivers_is_left_to_blender():
    obj = add_dial()
    add_driver(obj, ADDRESSES[0], "a").driver.variables["a"].targets[0].id = obj
    assert evaluator_of(obj, ADDRESSES[0]) is None


def test_such_a_parameter_needs_no_record_and_follows_edits_and_drags():
    rig, driven_value = add_runner(), add_empty("Dial")
    key(driven_value, location={1: (1, 0, 0), 30: (1, 0, 0)})
    driver = rig.driver_add('["speed"]').driver
    driver.expression, variable = "var * frame", driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = driven_value, "location[0]"
    assert location(rig, 20) == pytest.approx(209) and session.rig(rig).inputs.recording is None
    driven_value.location.x = 2
    assert location(rig) == pytest.approx(229)
    driven_value.animation_data_clear()
    driven_value.location.x = 3
    assert location(rig) == pytest.approx(627)
    assert bpy.context.scene.frame_current == 20
