"""Over, Add, Subtract and Layers."""

import itertools

import numpy as np
import pytest

from animgraph.runtime import Bone, Layout, Rig, Skeleton
from support.graphs import blend, clip, keyed_clip, link, player, ramp, xs
from support.matrices import (
    assert_close,
    between,
    from_quaternion,
    held,
    power,
    quaternion,
    rotation,
    transform,
)

PINS = {"over": ("base", "over"), "add": ("base", "additive"), "subtract": ("a", "b")}
A = ((1, 2, 3), (0.3, -0.2, 0.5), (1, 2, 0.5))
B = ((-2, 0.5, 1), (-0.4, 0.6, 0.1), (1.5, 0.75, 1.25))
CLIPS = {"a": clip("a"), "b": clip("b")}
STILLS = [held("a", {"bone": A}, markers=[("a", 2)]), held("b", {"bone": B}, markers=[("b", 4)])]
WEIGHTS = (-0.5, 0, 0.3, 1, 1.5)
BONE_WEIGHTS = [(1, 1), (1, 0.5), (1, 0), (0.4, 1), (0.4, 0.5), (0, 1), (0, 0.5), (0, 0)]


def combine(kind, first="a", second="b", **settings):
    return {"type": kind, **dict(zip(PINS[kind], (link(first), link(second)), strict=True)), **settings}


def mask(source, weights, **settings):
    return {"type": "mask", "pose": link(source), "mask": weights, **settings}


def parts(location=(0, 0, 0), vector=(0, 0, 0), scale=(1, 1, 1)):
    return np.array(location), rotation(vector), np.array(scale)


def mix(a, b, factor):
    return a[0] + (b[0] - a[0]) * factor, between(a[1], b[1], factor), a[2] + (b[2] - a[2]) * factor


def over(base, top, weight, beneath, above):
    amount = weight * above
    hidden = min(max(amount, 0), 1)
    total = hidden + beneath * (1 - hidden)
    return mix(parts(), mix(base, top, amount / total), total) if total else parts()


def add(base, top, weight, beneath, above):
    total = max(beneath, min(abs(weight * above), 1))
    if not total:
        return parts()
    (t, q, s), amount = mix(parts(), base, beneath / total), weight * above / total
    added = t + amount * top[0], q @ power(top[1], amount), s * (1 + amount * (top[2] - 1))
    return mix(parts(), added, total)


def subtract(base, top, weight, beneath, above):
    (t, q, s), amount = base, weight * above
    return mix(
        parts(), (t - amount * top[0], power(top[1], -amount) @ q, s / (1 + amount * (top[2] - 1))), beneath
    )


def assert_bone(pose, expected):
    assert_close(pose.location[0], expected[0])
    assert_close(from_quaternion(pose.rotation[0]), expected[1])
    assert_close(pose.scale[0], expected[2])


@pytest.mark.parametrize("formula", [over, add, subtract])
@pytest.mark.parametrize(("beneath", "above"), BONE_WEIGHTS)
def test_each_formula_holds_at_any_layer_weight_and_bone_weight(formula, beneath, above):
    masks = {"low": mask("a", {"bone": beneath}), "high": mask("b", {"bone": above})}
    for weight in WEIGHTS:
        played = player(
            CLIPS | masks | {"mix": combine(formula.__name__, "low", "high", weight=weight)}, STILLS
        )
        assert_bone(played.pose(0), formula(parts(*A), parts(*B), weight, beneath, above))


@pytest.mark.parametrize("formula", [over, add, subtract])
def test_the_weight_is_one_by_default(formula):
    played = player(CLIPS | {"mix": combine(formula.__name__)}, STILLS)
    assert_bone(played.pose(0), formula(parts(*A), parts(*B), 1, 1, 1))


@pytest.mark.parametrize("kind", PINS)
def test_bones_that_the_second_pose_does_not_key_show_the_first(kind):
    clips = [STILLS[0], held("b", {"other": B})]
    played = player(CLIPS | {"mix": combine(kind)}, clips, layout=Layout(("bone", "other")))
    assert_bone(played.pose(0), parts(*A))


def test_adding_a_difference_restores_the_pose():
    nodes = CLIPS | {"difference": combine("subtract"), "sum": combine("add", "b", "difference")}
    assert_bone(player(nodes, STILLS).pose(0), parts(*A))


def test_subtracting_a_zero_scale_leaves_the_scale():
    clips = [STILLS[0], held("b", {"bone": ((0, 0, 0), (0, 0, 0), (2, 0, 1e-9))})]
    assert_close(player(CLIPS | {"mix": combine("subtract")}, clips).pose(0).scale[0], [0.5, 2, 0.5])


@pytest.mark.parametrize(("kind", "x"), [("over", 1 + 0.5 * 1), ("add", 1 + 2), ("subtract", 1 - 2)])
def test_a_layer_on_a_rig_whose_unkeyed_pose_is_not_rest_counts_from_rest(kind, x):
    layout = Layout(("bone",), unkeyed=((7, 0, 0, 1, 0, 0, 0, 1, 1, 1),))
    clips = [keyed_clip(name, {("bone", "location", 0): [at]}, [0]) for name, at in (("a", 1), ("b", 2))]
    nodes = CLIPS | {"mix": combine(kind, weight=0.5 if kind == "over" else 1)}
    assert xs(player(nodes, clips, layout=layout), [0]) == pytest.approx([x])


@pytest.mark.parametrize("weight", WEIGHTS)
def test_curves_follow_the_weight(weight):
    """The rig's own value is 10, and shows where no clip keys the curve."""
    layout = Layout(("bone",), curves=("both", "first", "neither"))
    clips = [held("a", {}, {"both": 2, "first": 3}), held("b", {}, {"both": 6})]
    for kind, both in (("over", 2 + 4 * weight), ("add", 2 + 6 * weight), ("subtract", 2 - 6 * weight)):
        pose = player(CLIPS | {"mix": combine(kind, weight=weight)}, clips, layout=layout).pose(0)
        assert_close(pose.curves_over(np.full(3, 10.0)), [both, 3, 10])


@pytest.mark.parametrize("kind", ["over", "add"])
@pytest.mark.parametrize("weight", [0, 0.25, 1])
def test_a_curve_that_only_the_layer_keys_fades_in(kind, weight):
    clips, layout = [STILLS[0], held("b", {}, {"smile": 0.8})], Layout(("bone",), curves=("smile",))
    pose = player(CLIPS | {"mix": combine(kind, weight=weight)}, clips, layout=layout).pose(0)
    assert_close(pose.curves_over(np.zeros(1)), [0.8 * weight])


@pytest.mark.parametrize("kind", PINS)
@pytest.mark.parametrize("weight", [-0.7, 0.2, 0.4, 0.6, 1, 1.3])
def test_an_integer_curve_never_takes_a_value_in_between(kind, weight):
    layout = Layout(("bone",), curves=("mode",), discrete=frozenset({"mode"}))
    clips = [held("a", {}, {"mode": 2}), held("b", {}, {"mode": 5})]
    pose = player(CLIPS | {"mix": combine(kind, weight=weight)}, clips, layout=layout).pose(0)
    [value] = pose.curves_over(np.zeros(1))
    assert value == (5 if kind == "over" and weight > 0.5 else 2)


@pytest.mark.parametrize(
    ("kind", "weight", "heard"),
    [
        ("over", 1, {"a": 1, "b": 1}),
        ("over", 0.3, {"a": 1, "b": 0.3}),
        ("over", 0, {"a": 1}),
        ("over", -1, {"a": 1}),
    ]
    + [(kind, weight, {"a": 1, "b": 1}) for kind in ("add", "subtract") for weight in (0, 0.3, 2)],
)
def test_only_over_scales_events_and_only_those_of_its_upper_pose(kind, weight, heard):
    layer = {"pose": link("b"), "weight": weight, "blend_mode": kind}
    for node in (combine(kind, weight=weight), {"type": "layers", "base": link("a"), "inputs": [layer]}):
        events = player(CLIPS | {"mix": node}, STILLS).events(0, 9)
        assert [(event.name, event.weight) for event in events] == list(heard.items())


@pytest.mark.parametrize(("kind", "x"), [("over", 0.6), ("add", 1.6), ("subtract", 0.4)])
def test_a_layer_keeps_time_while_it_has_no_weight(kind, x):
    nodes, clips = CLIPS | {"mix": combine(kind, weight=link("on"))}, [STILLS[0], ramp("b", 1)]
    assert xs(player(nodes, clips, {"on": "boolean"}, lambda frame: (frame > 5,)), [6]) == pytest.approx([x])


@pytest.mark.parametrize(
    "node",
    [
        *map(combine, PINS),
        {"type": "layers", "base": link("a"), "inputs": [{"pose": link("b")}]},
        mask("a", {"bone": 1}),
    ],
)
def test_the_first_input_gives_the_duration(node):
    """Synced with a clip of three seconds, one of one second makes a cycle of two."""
    nodes = CLIPS | {"c": clip("c"), "layered": node, "mix": blend(0.5, {"layered": 0, "c": 1})}
    clips = [ramp("a", 1), ramp("b", 7, axis=1), ramp("c", 3, axis=2)]
    assert xs(player(nodes, clips), [10], axis=2) == pytest.approx([0.5 * 1.5])


BONES = ("hips", "spine", "chest", "arm")
BODY = Layout(BONES)
SKELETON = Skeleton(
    Bone(name, BONES[i - 1] if i else None, transform((0.1 * i, 0, i), (0.9 - 0.5 * i, 0.2 * i, 0.3)))
    for i, name in enumerate(BONES)
)
UPPER = {"spine": 1, "chest": 1, "arm": 1}


def body_clip(name, seed, bones=BONES, sign=1):
    rng = np.random.default_rng(seed)
    poses = {bone: (rng.uniform(-1, 1, 3), rng.uniform(-0.5, 0.5, 3), (1, 1, 1)) for bone in BONES}
    return held(name, {bone: poses[bone] for bone in bones}, sign=sign)


BODIES = [body_clip(name, seed) for seed, name in enumerate("abcd")]
FOUR = {name: clip(name) for name in "abcd"}


def posed(nodes, clips=BODIES, skeleton=SKELETON):
    return player(FOUR | nodes, clips, layout=BODY, rig=Rig(lambda: skeleton)).pose(0)


def aims(pose, skeleton=SKELETON):
    axes = skeleton.matrices(pose)[:, :3, :3]
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def alone(name, **more):
    return posed({"alone": clip(name)}, **more)


def aimed(weights, weight=1.0, source="b", base="a"):
    layer = combine("over", base, "masked", weight=weight, rotation_space="armature")
    return {"masked": mask(source, weights), "mix": layer}


def test_rotations_are_blended_against_the_parent_by_default():
    pose = posed({"masked": mask("b", UPPER), "mix": combine("over", "a", "masked")})
    assert_close(pose.rotation[1:], alone("b").rotation[1:])


def test_a_layer_in_armature_space_keeps_its_aim_however_the_hips_turn():
    pose = posed(aimed(UPPER))
    assert_close(aims(pose), [aims(alone("a"))[0], *aims(alone("b"))[1:]])
    assert_close(pose.location, [alone("a").location[0], *alone("b").location[1:]])


@pytest.mark.parametrize("weight", [-0.25, 0.3, 0.5, 1.25])
def test_a_partial_layer_in_armature_space_turns_part_of_the_way(weight):
    expected = [between(a, b, weight) for a, b in zip(aims(alone("a")), aims(alone("b")), strict=True)]
    assert_close(aims(posed(aimed(UPPER, weight)))[1:], expected[1:])


def test_a_bone_that_is_covered_less_than_its_parent_aims_part_of_the_way_from_following_it():
    following = aims(posed(aimed({"spine": 1})))[2]
    expected = [between(following, aims(alone("b"))[2], 0.25), aims(alone("b"))[3]]
    assert_close(aims(posed(aimed({"spine": 1, "chest": 0.25, "arm": 1})))[2:], expected)


def test_a_bone_without_keys_in_the_middle_of_a_layer_is_not_twisted():
    clips = [body_clip(name, seed, ("hips", "spine", "arm")) for seed, name in enumerate("ab")]
    assert_close(aims(posed(aimed(UPPER), clips))[1:], aims(alone("b", clips=clips))[1:])


@pytest.mark.parametrize("weight", [1e-7, 0.5])
def test_a_layer_in_armature_space_covers_no_more_than_one_in_local_space(weight):
    nodes = {"thin": mask("a", {"arm": 0.5})} | aimed({"spine": 1, "arm": 1}, weight, base="thin")
    expected = between(aims(posed({"thin": nodes["thin"]}))[3], aims(alone("b"))[3], weight)
    assert_close(aims(posed(nodes))[3], expected)
    nodes["all"] = combine("over", "c", "mix")
    local = nodes | {"mix": nodes["mix"] | {"rotation_space": "local"}}
    assert_close(posed(nodes).location, posed(local).location)


def test_bones_that_are_masked_out_follow_their_parent_and_their_children_aim_again():
    pose = posed(aimed({"spine": 1, "arm": 1}))
    assert_close(from_quaternion(pose.rotation[2]), from_quaternion(alone("a").rotation[2]))
    assert_close(aims(pose)[[1, 3]], aims(alone("b"))[[1, 3]])


@pytest.mark.parametrize(("base", "layer"), [(BONES[2:], BONES), (BONES, BONES[1:]), (BONES[:1], BONES[2:])])
def test_in_armature_space_a_bone_without_keys_counts_as_at_rest(base, layer):
    clips = [body_clip("a", 0, base), body_clip("b", 1, layer)]
    assert_close(aims(posed(aimed({"chest": 1, "arm": 1}), clips))[2:], aims(alone("b", clips=clips))[2:])


def test_a_layer_aims_right_over_a_base_that_is_feathered():
    pose = posed({"thin": mask("a", {"hips": 0.5, "spine": 0.25})} | aimed({"chest": 1}, base="thin"))
    assert_close(aims(pose)[2], aims(alone("b"))[2])


def test_a_layer_aims_right_through_a_blend_of_masked_poses():
    masks = {"one": mask("b", UPPER), "two": mask("c", UPPER), "both": blend(0.25, {"one": 0, "two": 1})}
    pose = posed(masks | {"mix": combine("over", "a", "both", rotation_space="armature")})
    assert_close(aims(pose)[1:], aims(posed({"both": blend(0.25, {"b": 0, "c": 1})}))[1:])


@pytest.mark.parametrize("kind", PINS)
def test_a_layer_aims_right_when_it_is_itself_made_of_layers(kind):
    inner = {"inner": combine(kind, "b", "c", weight=0.5)}
    assert_close(aims(posed(inner | aimed(UPPER, source="inner")))[1:], aims(posed(inner))[1:])


def test_a_bone_that_does_not_inherit_rotation_aims_right():
    skeleton = Skeleton(
        Bone(bone.name, bone.parent, bone.rest, inherit_rotation=bone.name != "chest")
        for bone in SKELETON.bones
    )
    pose = posed(aimed({"chest": 1, "arm": 1}), skeleton=skeleton)
    assert_close(aims(pose, skeleton)[2:], aims(alone("b"), skeleton)[2:])


@pytest.mark.parametrize("small", [1e-4, 1e-7])
def test_a_layer_in_armature_space_fades_out_without_a_jump(small):
    pairs = [(aimed(UPPER, small), aimed(UPPER, 0)), (aimed(UPPER, 1 - small), aimed(UPPER, 1))]
    pairs += [(aimed(UPPER | {bone: small}), aimed(UPPER | {bone: 0})) for bone in BONES]
    for near, at in pairs:
        assert np.abs(aims(posed(near)) - aims(posed(at))).max() < 10 * small


@pytest.mark.parametrize("modes", list(itertools.product(PINS, repeat=2)))
@pytest.mark.parametrize("space", ["local", "armature"])
def test_layers_equal_a_stack_of_masks_and_their_nodes(modes, space):
    layers = [
        {"pose": link("b"), "weight": 0.7, "mask": {"spine": 0.5, "arm": 1}, "blend_mode": modes[0]},
        {
            "pose": link("c"),
            "weight": 1.2,
            "mask": {"hips": 1, "arm": 0.25},
            "invert": True,
            "blend_mode": modes[1],
        },
        {"pose": link("d"), "weight": 0.4, "blend_mode": "over"},
    ]
    stack, below = {}, "a"
    for i, layer in enumerate(layers):
        layer["rotation_space"] = space
        weights = layer.get("mask", dict.fromkeys(BONES, 1))
        stack[f"mask{i}"] = mask(layer["pose"]["link"], weights, invert=layer.get("invert", False))
        own = {"rotation_space": space}
        stack[f"mix{i}"] = combine(layer["blend_mode"], below, f"mask{i}", weight=layer["weight"], **own)
        below = f"mix{i}"
    assert_close(
        posed({"layers": {"type": "layers", "base": link("a"), "inputs": layers}}).data, posed(stack).data
    )


@pytest.mark.parametrize(("inputs", "shown"), [([], A), ([{"pose": link("b")}], B), ([{}], A)])
def test_a_layer_replaces_every_bone_by_default_and_an_unlinked_one_none(inputs, shown):
    nodes = CLIPS | {"layers": {"type": "layers", "base": link("a"), "inputs": inputs}}
    assert_bone(player(nodes, STILLS).pose(0), parts(*shown))


@pytest.mark.parametrize("negated", ["a", "b"])
@pytest.mark.parametrize(
    "nodes",
    [aimed({"spine": 0.5, "arm": 1}, 0.6), {"thin": mask("b", {"arm": 0.3})}]
    + [
        {"thin": mask("a", {"arm": 0.3, "hips": 1}), "mix": combine(kind, "thin", weight=0.6)}
        for kind in PINS
    ],
)
def test_negating_a_clips_quaternions_changes_nothing(nodes, negated):
    clips = [body_clip(name, seed, sign=-1 if name == negated else 1) for seed, name in enumerate("ab")]
    assert_close(SKELETON.matrices(posed(nodes, clips)), SKELETON.matrices(posed(nodes)))


@pytest.mark.parametrize("kind", PINS)
def test_a_masked_blend_has_no_jump_where_the_quaternions_pass_half_a_turn(kind):
    """Both clips make a whole turn in steps of 0.1 radians, half a radian apart."""
    clips = []
    for name, start in (("a", 0.5), ("b", 0)):
        keys = np.array([quaternion((0, 0, start + frame / 10)) for frame in range(64)])
        clips.append(
            keyed_clip(name, {("bone", "rotation_quaternion", i): keys[:, i] for i in range(4)}, range(64))
        )
    nodes = {"masked": mask("b", {"bone": 0.5 if kind == "over" else 1}), "mix": combine(kind, "a", "masked")}
    played = player(CLIPS | nodes, clips)
    for frame in range(63):
        angle = {"over": 0.25 + frame / 10, "add": 0.5 + frame / 5, "subtract": 0.5}[kind]
        assert_close(from_quaternion(played.pose(frame).rotation[0]), rotation((0, 0, angle)))


def orientations(pose):
    """Of each bone since rest, about the armature's axes."""
    return aims(pose) @ np.linalg.inv(SKELETON.rest[:, :3, :3])


def test_a_pose_that_is_added_in_armature_space_turns_about_the_armatures_axes():
    pose = posed({"mix": combine("add", rotation_space="armature")})
    assert_close(orientations(pose), orientations(alone("b")) @ orientations(alone("a")))
    assert_close(pose.location, alone("a").location + alone("b").location)


@pytest.mark.parametrize("kind", ["layers", "one_shot"])
@pytest.mark.parametrize(("mode", "fraction"), [("add", 1), ("subtract", -1)])
def test_a_layer_that_is_added_or_subtracted_in_armature_space_keeps_its_axis(kind, mode, fraction):
    clips, way = [body_clip("a", 0, BONES), body_clip("b", 1, ["chest"])], {"rotation_space": "armature"}
    top = {"type": "one_shot", "one_shot": link("b"), "trigger": True, "transition_in_duration": 0}
    top |= way | {"blend_mode": mode}
    if kind == "layers":
        top, fraction = (
            {"type": kind, "inputs": [{"pose": link("b"), "blend_mode": mode, "weight": 0.5} | way]},
            fraction / 2,
        )
    base, lean = (
        orientations(alone("a", clips=clips)),
        power(orientations(alone("b", clips=clips))[2], fraction),
    )
    assert_close(
        orientations(posed({"mix": top | {"base": link("a")}}, clips)), [*base[:2], *(lean @ base[2:])]
    )


def test_in_armature_space_a_difference_adds_up_again_and_a_subtraction_undoes_an_addition():
    way = {"rotation_space": "armature"}
    for nodes in (
        {"delta": combine("subtract", **way), "mix": combine("add", "b", "delta", **way)},
        {"sum": combine("add", **way), "mix": combine("subtract", "sum", "b", **way)},
    ):
        assert_close(aims(posed(nodes)), aims(alone("a")))
