"""Bone Dynamics: colliders, meshes and links."""

import math

import numpy as np
import pytest

from animgraph.runtime import Vec
from animgraph.runtime.dynamics.colliders import Collider, push
from animgraph.runtime.dynamics.meshes import RigidMesh
from animgraph.runtime.maths.transforms import IDENTITY
from animgraph.runtime.rig.scene_query import CollisionObject
from support.dynamics import (
    LIMP,
    STEP,
    Shot,
    action,
    assert_near,
    chain,
    pendulum,
    pushed,
    swing,
    transform_of,
)
from support.graphs import link

BOX = (1.0, 0.5, 2.0)
#: It overlaps a pendulum's tip by 0.02 from below.
BALL = {"driving_bone": "root", "offset_location": (0, STEP, 1.5 - 0.11), "radius": 0.1}
LIFTED = pushed((0, 0, 0.02))


@pytest.mark.parametrize(
    ("kind", "size", "start", "end"),
    [
        ("sphere", (1.0,), (0.3, 0.4, 0), (0.66, 0.88, 0)),
        ("sphere", (1.0,), (0, 1.2, 0), (0, 1.2, 0)),
        ("sphere", (1.0,), (0, 0, 0), (0, 0, 0)),
        ("sphere", (-1.0,), (3, 4, 0), (0.54, 0.72, 0)),
        ("sphere", (-1.0,), (0, 0, 0), (0, 0, 0)),
        ("sphere", (-0.05,), (1, 0, 0), (0, 0, 0)),
        ("capsule", (0.4, 2.0), (0, 0.1, 0.9), (0, 0.5, 0.9)),
        ("capsule", (0.4, 2.0), (0.03, 0, -1.04), (0.3, 0, -1.4)),
        ("capsule", (0.4, 2.0), (0, 0, 0.5), (0.5, 0, 0.5)),
        ("capsule", (0.4, 2.0), (0, 0, 1.6), (0, 0, 1.6)),
        ("box", BOX, (1.05, 0.2, 0), (1.1, 0.2, 0)),
        ("box", BOX, (1.03, 0.54, 1), (1.06, 0.58, 1)),
        ("box", BOX, (1.09, 0.59, 1), (1.09, 0.59, 1)),
        ("box", BOX, (0.3, 0, 0.4), (0.36, 0, 0.48)),
        ("box", BOX, (0, 0, 0), (0, 0.1, 0)),
        ("plane", (), (1, 2, -0.05), (1, 2, 0.1)),
        ("plane", (), (1, 2, -0.2), (1, 2, -0.2)),
    ],
)
@pytest.mark.parametrize("transform", [IDENTITY, transform_of((1, 2, 3), (0.3, 1, 2), (-1, 1, 1))])
def test_a_shape_pushes_a_particle(kind, size, start, end, transform):
    x = np.array([transform.point(start)])
    push([Collider(kind, transform, size)], x, x.copy(), np.array([0.1]))
    assert_near(x[0], transform.point(end), 2e-6)


@pytest.mark.parametrize("side", [1, -1])
def test_a_plane_catches_what_crosses_it_either_way(side):
    x = np.array([[1.0, 0, 5 * side]])
    push([Collider("plane", IDENTITY)], x, -x, np.array([0.1]))
    assert_near(x[0], (1, 0, 0.1))


def test_a_collider_keeps_its_shape_between_frames():
    start, end = (
        Collider("capsule", transform_of(angles=(angle, 0, 0)), (0.4, 2.0)) for angle in (-0.7, 0.7)
    )
    x = np.array([[0.1, 0, 0.9]])
    push([start.towards(end, 0.5)], x, x.copy(), np.array([0.1]))
    assert_near(x[0], (0.5, 0, 0.9))


@pytest.mark.parametrize("space", ["component_space", "world_space", "base_bone_space"])
@pytest.mark.parametrize("world", [IDENTITY, transform_of((3, 1, 0), (0.2, 0, 1), (8, 8, 8))])
@pytest.mark.parametrize(
    "settings",
    [
        {"spherical_limits": [BALL]},
        {"spherical_limits": [{"driving_object": "ball", "radius": 0.1}]},
        {
            "capsule_limits": [
                {"driving_object": "ball", "radius": 0.1, "offset_rotation": (0, math.pi / 2, 0)}
            ]
        },
        {"box_limits": [{"driving_object": "ball", "extent": (1, 1, 0.1)}]},
        {"planar_limits": [{"offset_location": (0, 0, 1.49)}]},
        {"physics_asset_for_limits": "on a bone"},
        {"physics_asset_for_limits": "loose"},
    ],
)
def test_what_carries_a_collider(space, world, settings):
    centre = transform_of(BALL["offset_location"])
    collections = {
        "on a bone": [
            CollisionObject("body", "root", True, centre, "sphere", (0.1,)),
            CollisionObject("mesh", "root"),
        ],
        "loose": [CollisionObject("ball", shape="sphere", size=(0.1,))],
    }
    paths = {"rig": lambda t: world, "ball": lambda t: world @ centre}
    more = {"simulation_space": space, "simulation_base_bone": "head", "collections": collections}
    assert_near(pendulum(paths=paths, continuous_collision=False, **more, **settings).tip(1), LIFTED)


def test_a_rising_object_lifts_the_chain():
    paths = {"floor": lambda t: transform_of((0, 0, 1.4 + min(t, 0.5) / 3.0))}
    shot = pendulum(rate=24, paths=paths, planar_limits=[{"driving_object": "floor"}])
    assert_near(shot.tip(24)[2], 1.4 + 0.5 / 3 + 0.03)


def through_a_group(kind, held):
    nodes = {
        "in": {"type": "group_input"},
        "end": {"type": "group_output", "outputs": {"it": link("in", output="it")}},
    }
    ports = {"it": {"type": kind}}
    sections = {"groups": {"pass": {"inputs": ports, "outputs": ports, "nodes": nodes}}}
    return {
        "nodes": {"held": held, "set": {"type": "group", "group": "pass", "inputs": {"it": link("held")}}},
        "sections": sections,
    }


def with_set(kind, held, is_grouped):
    found = through_a_group(kind, held) if is_grouped else {"nodes": {"set": held}}
    found["nodes"]["out"] = {"type": "output", "pose": link("swing")}
    return found


@pytest.mark.parametrize("is_grouped", [False, True])
def test_a_collider_set(is_grouped):
    graph = with_set("colliders", {"type": "collider_set", "spherical_limits": [BALL]}, is_grouped)
    assert_near(pendulum(limits_data_asset=link("set"), **graph).tip(1), LIFTED)


LINK = {"bone1": "c1", "bone2": "d1"}


def assert_link_gives(compliance, **settings):
    """One of two linked particles is pulled away by 0.1, and one pass closes a fraction of that."""
    shot = Shot(
        chain(2) + chain(2, "d", x=0.3),
        tip_mode="none",
        additional_root_bones=[{"root_bone": "d0"}],
        external_forces=[{"force_dir": (-6, 0, 0), "apply_bone_filter": ["c1"]}],
        bone_constraint_iteration_count_after_collision=0,
        **LIMP | settings,
    )
    back = 0.1 / (2 + compliance * 3600)
    assert_near(
        shot.heads(1)[1::2], [pushed((back - 0.1, 0, 0)), np.add(pushed((-back, 0, 0)), (0.3, 0, 0))], 1e-11
    )


@pytest.mark.parametrize(
    ("material", "compliance"),
    {
        "concrete": 4e-11,
        "wood": 1.6e-10,
        "leather": 1e-9,
        "tendon": 2e-9,
        "rubber": 1e-7,
        "muscle": 2e-5,
        "fat": 1e-4,
    }.items(),
)
def test_the_materials_of_links(material, compliance):
    assert_link_gives(compliance, bone_constraints=[LINK], bone_constraint_global_compliance_type=material)
    assert_link_gives(
        compliance, bone_constraints=[LINK | {"override_compliance": True, "compliance_type": material}]
    )


@pytest.mark.parametrize("is_grouped", [False, True])
def test_a_link_set(is_grouped):
    graph = with_set("links", {"type": "link_set", "bone_constraints": [LINK]}, is_grouped)
    assert_link_gives(1e-9, bone_constraints_data_asset=link("set"), **graph)


@pytest.mark.parametrize(
    ("patterns", "pairs", "words"),
    [
        (("^c[12]", "d[1-9]"), [("c1", "d1"), ("c2", "d2")], ""),
        (("^c", "d1"), [], "The patterns find 3 and 1 bones"),
        (("c1", ""), [], "The patterns find 1 and 0 bones"),
        (("c[", "d1"), [], "'c[' is no regular expression"),
    ],
)
def test_a_link_set_pairs_the_bones_that_two_patterns_find(patterns, pairs, words):
    bones = chain(3) + chain(3, "d", x=0.3)
    both = {"additional_root_bones": [{"root_bone": "d0"}]}
    both["external_forces"] = [{"force_dir": (1, 0, 0), "apply_bone_filter": ["c1", "c2"]}]
    links = {"type": "link_set", "bone1_pattern": patterns[0], "bone2_pattern": patterns[1]}
    shot = Shot(bones, bone_constraints_data_asset=link("set"), **with_set("links", links, False), **both)
    listed = Shot(bones, bone_constraints=[{"bone1": a, "bone2": b} for a, b in pairs], **both)
    assert_near(shot.heads(10), listed.heads(10))
    assert words in shot.messages(10) and bool(shot.messages(10)) == bool(words)


@pytest.mark.parametrize("is_source_first", [True, False])
@pytest.mark.parametrize(
    ("given", "used", "is_shared"), [("a", "a", True), ("a", "b", False), ("", "", False)]
)
def test_shared_colliders_are_those_of_the_same_frame(is_source_first, given, used, is_shared):
    ball = BALL | {"driving_bone": "d0", "offset_location": (-1, STEP, -0.3)}
    source = {
        "root_bone": "d0",
        "spherical_limits": [ball],
        "shared_collision_source": True,
        "shared_collision_group_tag": given,
    }
    user = {"use_shared_collision": True, "shared_collision_group_tag": used}
    first, second = (source, user) if is_source_first else (user, source)
    bones, clips = chain(2, "d", x=1) + chain(2), [action(seconds=1, d0=lambda t: transform_of((0, 0, t)))]
    more = {"rate": 24, "paths": {"rig": lambda t: transform_of((1, 2, 3), (0, 0, 1), (2, 2, 2))}}
    shot = Shot(bones, clips, {"swing": swing(**first), "second": swing("swing", **second)}, **more)
    alone = Shot(bones, clips, spherical_limits=[ball] * is_shared, **more)
    for frame in (6, 5.5, 7):
        assert_near(shot.heads(frame)[2:], alone.heads(frame)[2:])
    assert (shot.heads(7)[3, 2] > 1.55) == is_shared


def test_other_rigs_share_colliders_in_the_world():
    def neighbours(tag, frame):
        return [Collider("sphere", transform_of(np.add(BALL["offset_location"], (5, 0, 0))), (0.1,))] * (
            tag == "a"
        )

    more = {"paths": {"rig": lambda t: transform_of((5, 0, 0))}, "rig": {"neighbours": neighbours}}
    assert_near(pendulum(use_shared_collision=True, shared_collision_group_tag="a", **more).tip(1), LIFTED)


def floor(point, distance):
    return (Vec(point.x, point.y, 0.0), Vec(z=1.0)) if abs(point.z) <= distance else None


@pytest.mark.parametrize(
    ("start", "end", "stop"),
    [
        ((0, 0, 1.1), (2, 0, -0.9), (1, 0, 0.1)),
        ((0, 0, 0.2), (100, 0, -0.8), (10, 0, 0.1)),
        ((0, 0, 0.05), (1, 0, -0.5), (1, 0, 0.1)),
        ((0, 0, 0), (0, 0, 0), (0, 0, 0.1)),
        ((0, 0, 0.1), (0, 0, 0.5), None),
        ((0, 0, 0.2), (5, 0, 0.2), None),
        ((0, 0, 0.2), (0, 0, 0.2), None),
    ],
)
def test_a_surface_stops_a_sphere(start, end, stop):
    hit = RigidMesh(floor, IDENTITY, IDENTITY).stop(Vec(*start), Vec(*end), 0.1)
    assert (hit is None) == (stop is None)
    if hit:
        assert_near(hit[2], stop[2], 1e-4)
        assert_near(hit, stop, 1e-2)


def wall(point, distance):
    return (Vec(0.3, point.y, point.z), Vec(-1.0)) if abs(point.x - 0.3) <= distance else None


def corner(point, distance):
    found = filter(None, (floor(point, distance), wall(point, distance)))
    return min(found, key=lambda each: (each[0] - point).length, default=None)


def test_a_sphere_that_slides_along_a_floor_stops_at_a_wall():
    hit = RigidMesh(corner, IDENTITY, IDENTITY).stop(Vec(0, 0, 0.1), Vec(1, 0.4, -0.5), 0.1)
    assert_near(hit, (0.2, 0.4, 0.1), 1e-4)


@pytest.mark.parametrize("surfaces", [(corner,), (floor, wall), (wall, floor)])
def test_a_chain_that_is_driven_into_a_corner_stays_in_it(surfaces):
    shot = pendulum(
        paths={"room": lambda t: transform_of((-0.2, 0, 1.4))},
        collections={"set": [CollisionObject("room", nearest=each) for each in surfaces]},
        allow_world_collision=True,
        collision_collection="set",
        simple_external_force=(4, 0, -4),
    )
    assert_near(shot.tip(60)[::2], (0.07, 1.43), 1e-3)


@pytest.mark.parametrize(
    ("bone", "is_own", "settings", "blocks"),
    [
        ("", False, {}, True),
        ("", False, {"simulation_space": "world_space"}, True),
        ("", False, {"radius": 0}, False),
        ("", True, {}, False),
        ("root", True, {}, False),
        ("root", True, {"ignore_self_component": False}, True),
        ("root", True, {"ignore_self_component": False, "ignore_bones": ["root"]}, False),
        ("root", True, {"ignore_self_component": False, "ignore_bone_name_prefix": ["x", "ro"]}, False),
        ("root", True, {"ignore_self_component": False, "ignore_bones": ["ro"]}, True),
        ("c0", True, {"ignore_self_component": False}, False),
    ],
)
def test_a_chain_comes_to_rest_on_a_mesh_that_it_does_not_ignore(bone, is_own, settings, blocks):
    prop = CollisionObject(
        "floor",
        bone,
        is_own,
        transform_of((0, 0, 1.4 - 1.5 * (bone == "c0")), scale=(3, 3, 3)),
        nearest=floor,
    )
    shot = pendulum(
        paths={"rig": lambda t: transform_of((1, 0, 2)), "floor": lambda t: transform_of((0, 0, 2))},
        collections={"set": [prop]},
        allow_world_collision=True,
        collision_collection="set",
        simple_external_force=(0, 0, -2),
        **settings,
    )
    assert_near(shot.tip(40)[2], 1.43 if blocks else 1.3, 1e-4)
