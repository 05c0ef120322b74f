"""A character on Ground meshes that move, measured on the bones as Blender evaluates them."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.live.session import session
from support import strides
from support.blender.courses import add_biped, add_line, move
from support.blender.scenes import attach, difference, go, messages, world_matrices
from support.blender.turns import add_deck, animate, stand, steps_of
from support.graphs import clip, link

MOVES = {
    "sliding": {"x": {1: 0, 25: 1.5}},
    "turning": {"yaw": {1: 0, 25: 2}},
    "rising": {"z": {1: 0, 13: 3, 25: -1}},
}
ALL = {name: keys for each in MOVES.values() for name, keys in each.items()}
IDLE, WALK = clip("Idle"), clip("Walk", root_horizontal=True, root_source="feet")


def add_figure():
    """A light biped with the demo's names for its clips."""
    rig = add_biped()
    for name, take in (("Idle", strides.breathing()), ("Walk", strides.stepping(2))):
        channels = ({at[0]: xyz for at, xyz in take.items() if at[1][0] == kind} for kind in "lr")
        move(rig, *channels, frames=range(49)).name = name
    rig.animation_data_clear()
    return rig


def x_of(rig, frame):
    go(frame)
    return rig.matrix_world.translation.x


def seen_from(deck, rig, frames):
    return steps_of(rig, frames, deck).posed


@pytest.mark.parametrize(
    ("channels", "root_motion"),
    [
        (ALL, "object"),
        *(pytest.param(each, "in_place", marks=pytest.mark.slow) for each in MOVES.values()),
    ],
)
def test_a_character_that_stands_on_a_deck_is_carried_in_place_and_facing(channels, root_motion):
    deck, rig = add_deck(), add_figure()
    rig.location, rig.rotation_euler.z, rig.scale = (2, 1, 0), 0.7, (1.5,) * 3
    stand(rig, IDLE, root_motion, ground="Ground")
    still = seen_from(deck, rig, frames := (1, 9, 16.5, 30))
    placed = np.array(rig.matrix_world)
    animate(deck, **channels)
    angle, distance = difference(seen_from(deck, rig, frames), still)
    assert angle < 0.1 and distance < 0.003 and not messages(rig)
    carried = placed @ animgraph.root_motion(rig, 30)
    assert carried == pytest.approx(np.array(deck.matrix_world) @ placed, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["parented", "on one ship", "keyed", "constrained", "two nodes"])
def test_it_is_not_carried_twice(way):
    deck, rig = add_deck(), add_figure()
    add_deck().name = "A floor that is level with it"
    moved, nodes = (
        [deck],
        {"walk": WALK, "feet": {"type": "foot_lock", "pose": link("walk"), "ground": "Ground"}},
    )
    if way == "parented":
        rig.parent = deck
    elif way == "on one ship":
        moved = [bpy.data.objects.new("Ship", None)]
        bpy.context.scene.collection.objects.link(moved[0])
        rig.parent = deck.parent = moved[0]
    elif way == "keyed":
        moved.append(rig)
    elif way == "constrained":
        rig.constraints.new("CHILD_OF").target = deck
    else:
        nodes["again"] = nodes["feet"] | {"pose": link("feet")}
    attach(
        rig, nodes | {"out": {"type": "output", "pose": link(list(nodes)[-1]), "root_motion": "root_bone"}}
    )
    still = seen_from(deck, rig, frames := (5, 18, 30))
    for each in moved:
        animate(each, "BEZIER", **ALL | {"z": {1: 0, 25: 1}})
    assert difference(seen_from(deck, rig, frames), still)[1] < 0.002


@pytest.mark.slow
def test_a_parented_rig_tilts_with_its_deck_and_its_foot_lock_stays_a_stage_of_its_own():
    rig = stand(add_figure(), WALK, "object", ground="Ground")
    rig.parent = deck = add_deck()
    still = seen_from(deck, rig, frames := (7, 20, 30))
    animate(deck, **ALL, pitch={1: 0, 25: 0.4}, roll={1: 0, 12: -0.3})
    assert difference(seen_from(deck, rig, frames), still)[1] < 0.001
    assert len(session.rig(rig).player.stages.nodes) == 2


@pytest.mark.slow
def test_on_a_rocking_deck_it_stays_upright_and_in_its_place():
    times = np.arange(1, 74)
    pitch = 0.2 * np.sin((times - 1) * math.tau / 24)
    roll = 0.15 * (1 - np.cos((times - 1) * math.tau / 24))
    deck = add_deck(pitch=dict(zip(times, pitch, strict=True)), roll=dict(zip(times, roll, strict=True)))
    rig = add_figure()
    rig.location = 2, 1, 0
    steps = steps_of(stand(rig, IDLE, ground="Ground"), range(1, 74, 2), deck)
    assert np.abs(steps.joints - steps.joints[0]).max() < 0.005
    hips = [world_matrices(rig, frame)[1] for frame in (1, 8, 49)]
    assert hips[1][2, 2] > 0.9999 and hips[2][:2] == pytest.approx(hips[0][:2], abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("channels", [{"x": {1: -1.5, 145: 1.5}}, {"yaw": {1: 0, 145: 1}}])
def test_it_walks_onto_a_deck_and_off_again_without_sliding(channels):
    add_deck(20, (0, 0, -0.002))
    deck = add_deck(1.2, (0, -2.7, 0), **channels)
    rig = stand(add_figure(), WALK, "object", ground="Ground")
    rows = [
        (world_matrices(rig, frame), *(np.array(o.matrix_world) for o in (deck, rig)))
        for frame in range(1, 121)
    ]
    posed, decks, motion = map(np.array, zip(*rows, strict=True))
    toes = posed[:, [rig.pose.bones.find(f"toe.{side}") for side in "LR"]]
    tracks = toes[..., :2, 3], (np.linalg.inv(decks)[:, None] @ toes)[..., :2, 3]
    moves = np.minimum(*(np.linalg.norm(np.diff(each, axis=0), axis=-1) for each in tracks))
    # The toe stands at 0.02. A trailing foot that has begun to lift is drawn towards the hip.
    is_down = toes[..., 2, 3] < 0.025
    assert moves[is_down[1:] & is_down[:-1]].max() < 0.002
    headings = np.arctan2(motion[:, 1, 0], motion[:, 0, 0])
    # It is on the deck for about 2.4 of its 1.1 a second.
    gained = motion[:, 0, 3] if "x" in channels else headings
    assert gained[-1] == pytest.approx(2.4 / 1.1 * (0.5 if "x" in channels else 1 / 6), rel=0.2)
    assert np.ptp(gained[:20]) == 0 and np.ptp(gained[-10:]) < 1e-6
    assert np.abs(np.diff(gained, 2)).max() < 0.2 * np.abs(np.diff(gained)).max()


@pytest.mark.slow
def test_a_parented_rig_that_walks_off_its_deck_stays_on_the_floor():
    add_deck(20, (0, 0, -0.05))
    rig = stand(add_figure(), WALK, "object", ground="Ground")
    rig.parent = add_deck(0.5, x={1: 0, 97: 2})
    early, late, last = (x_of(rig, frame) for frame in (7, 40, 60))
    assert early == pytest.approx(0.125, abs=1e-4) and last == pytest.approx(late, abs=1e-4)


@pytest.mark.slow
def test_its_own_keys_turn_and_shove_it_where_it_has_been_carried_to():
    deck, rig = add_deck(), stand(add_figure(), IDLE, "object", ground="Ground")
    animate(rig, "BEZIER", yaw={20: 0, 50: math.pi}, x={50: 0, 60: 0.2})
    still = seen_from(deck, rig, frames := (35, 55, 80))
    animate(deck, x={1: 0, 97: 12})
    assert difference(seen_from(deck, rig, frames), still)[1] < 0.002


@pytest.mark.slow
def test_keying_the_deck_later_and_switching_ride_off_are_followed():
    deck, rig = add_deck(), stand(add_figure(), IDLE, "object", ground="Ground")
    go(25)
    for frame, x in ((1, 0), (25, 0.3)):
        deck.location.x = x
        deck.keyframe_insert("location", frame=frame)
    assert world_matrices(rig, 25)[0, 0, 3] == pytest.approx(0.3)
    deck.location.x = 0.6
    deck.keyframe_insert("location", frame=25)
    assert world_matrices(rig, 25)[0, 0, 3] == pytest.approx(0.6)
    rig.animgraph.graph.nodes["feet"].settings.ride = False
    steps = steps_of(rig, range(1, 45), deck)
    assert x_of(rig, 25) == 0 and steps.order and steps.slides.max() < 0.005
    assert steps.lifts.min(axis=1).max() < 0.005


@pytest.mark.slow
def test_in_place_a_walk_is_lifted_but_not_carried_and_says_so():
    add_deck(x={1: 0, 25: 1}, z={1: 0, 25: 1})
    rig = stand(add_figure(), WALK, ground="Ground")
    assert world_matrices(rig, 25)[0, :3, 3] == pytest.approx((0, 0, 1), abs=0.002)
    assert "In Place" in messages(rig)[0]


@pytest.mark.slow
@pytest.mark.parametrize("root_motion", ["in_place", "object"])
def test_a_seek_a_bake_and_an_export_ride_too(root_motion, tmp_path):
    add_deck(centre=(0, 1, 0), **ALL)
    rig = stand(add_figure(), IDLE, root_motion, ground="Ground")
    played = [world_matrices(rig, frame) for frame in range(1, 26)]
    animgraph.reinitialise(rig)
    assert all((world_matrices(rig, frame) == played[frame - 1]).all() for frame in (25, 7, 18))
    animgraph.add_take(rig, "Ride", 1, 25)
    animgraph.export_takes(rig, tmp_path / "ride.glb")
    animgraph.bake([rig], 1, 25)
    assert difference(world_matrices(rig, 22), played[21])[1] < 1e-4
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "ride.glb"))
    read = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    toe = world_matrices(read, 21)[read.pose.bones.find("toe.L"), :3, 3]
    assert toe == pytest.approx(played[21][list(strides.JOINTS).index("toe.L"), :3, 3], abs=1e-3)


@pytest.mark.slow
def test_a_take_that_is_in_place_leaves_the_ride_out(tmp_path):
    add_deck(x={1: 0, 25: 2})
    rig = stand(add_figure(), IDLE, ground="Ground")
    animgraph.add_take(rig, "Stand", 1, 13, root_motion="in_place")
    animgraph.export_takes(rig, tmp_path / "stand.glb")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "stand.glb"))
    read = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    assert np.abs(world_matrices(read, 12)[:, 0, 3]).max() < 0.11


@pytest.mark.slow
def test_hair_and_a_path_on_the_deck_go_as_they_do_on_a_parented_rig():
    deck, rig = add_deck(x={1: 0, 49: 2}, yaw={1: 0, 49: 1}), animgraph.add_demo()
    add_line((0, 0, 0), (0, -1, 0), (2, -3, 0)).parent = deck
    hair = next(bone.name for bone in rig.data.bones if bone.name.startswith(("hair", "ponytail")))
    nodes = {"walk": WALK, "path": {"type": "follow_path", "pose": link("walk"), "object": "Path"}}
    nodes["path"]["speed"] = SPEEDS["Walk"]
    nodes["feet"] = {"type": "foot_lock", "pose": link("path"), "ground": "Ground"}
    nodes["hair"] = {"type": "bone_dynamics", "pose": link("feet"), "root_bone": hair}
    attach(rig, nodes | {"out": {"type": "output", "pose": link("hair"), "root_motion": "object"}})
    riding = seen_from(deck, rig, frames := (20, 45))
    assert not messages(rig)
    rig.parent = deck
    assert difference(seen_from(deck, rig, frames), riding)[1] < 0.002
