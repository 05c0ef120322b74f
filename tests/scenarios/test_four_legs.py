"""Foot Lock and Stride Warp on animals, measured on the bones and the skin as Blender evaluates them."""

import math
from itertools import pairwise

import bpy
import numpy as np
import pytest

from animgraph.animgraph_addon.live.session import session
from animgraph.runtime import evaluate_batch
from support import strides
from support.blender.animals import Animal
from support.blender.creatures import add_creature
from support.blender.scenes import add_action, bone, difference, messages, open_rig
from support.controls import keyed
from support.graphs import clip, link

SLOPE = math.degrees(math.atan(0.2))
HIND, FRONT = ("thigh.L", "shin.L", "foot.L", "toe.L"), ("upper_arm.L", "forearm.L", "hand.L", "finger.L")
BIRD = "thigh.L", "shin.L", "tarsus.L", "foot.L"
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("ground", "pitch", "roll"), [("up", SLOPE, 0), pytest.param("across", 0, SLOPE, marks=slow)]
)
def test_a_standing_body_tilts_with_the_ground_and_its_head_does_so_less(ground, pitch, roll):
    dog = Animal(add_creature(), "Stand", 1)
    posed, skin = dog.walk(ground, [1])
    assert np.ravel(dog.tilts(posed)) == pytest.approx((pitch, roll), abs=0.5)
    head = dog.names.index("head")
    assert difference(posed[:, head], dog.source[:, head])[0] == pytest.approx(pitch / 2, abs=0.5)
    assert abs(dog.heights(posed)).max() < 0.003 and dog.depth(skin).max() < 0.003 and not messages(dog.rig)


@pytest.mark.parametrize(
    ("kind", "names", "rigging"),
    [
        ("bird", BIRD, {}),
        pytest.param("dog", HIND, {}, marks=slow),
        pytest.param("dog", FRONT, {}, marks=slow),
        pytest.param("dog", HIND, {"ik": 2}, marks=slow),
        pytest.param("dog", HIND, {"ik": 3}, marks=slow),
        pytest.param("dog", HIND, {"ik": 2, "is_guided": True}, marks=slow),
    ],
)
def test_both_joints_of_a_leg_bend_further_as_the_body_is_pressed_down(kind, names, rigging):
    animal = Animal(add_creature(kind, **rigging), "Stand", 1)
    add_action("Sink", animal.rig, {(bone("root"), 2): {0: 0, 3: -0.3}})
    nodes = {
        "sink": clip("Sink", play_mode="once_and_hold"),
        "feet": {"type": "foot_lock", "pose": link("sink")},
    }
    posed = animal.posed(nodes, range(1, 5))
    bends = animal.bends(posed, names) * np.sign(animal.bends(animal.source, names))
    assert np.diff(bends, axis=0).min() > 4 and bends.max() < 150
    assert abs(animal.heights(posed)).max() < 0.01 and not messages(animal.rig)


def test_a_twist_bone_in_a_leg_stays_on_its_segment():
    rig = add_creature("bird")
    bpy.ops.object.mode_set(mode="EDIT")
    for side in "LR":
        thigh, shin = (rig.data.edit_bones[f"{name}.{side}"] for name in ("thigh", "shin"))
        twist = rig.data.edit_bones.new(f"thigh_twist.{side}")
        twist.head, twist.tail, twist.parent = thigh.center, thigh.tail, thigh
        shin.parent = twist
    bpy.ops.object.mode_set(mode="OBJECT")
    bird, names = Animal(rig, "Stand", 1), (BIRD[0], "thigh_twist.L", *BIRD[1:])
    add_action("Sink", rig, {(bone("root"), 2): {0: -0.2, 9: -0.2}})
    posed = bird.posed({"sink": clip("Sink"), "feet": {"type": "foot_lock", "pose": link("sink")}}, [1])
    twist, knee, hock = (bird.bends(posed, names) - bird.bends(bird.source, names))[0]
    assert abs(twist) < 0.01 and knee > 15 and hock < -15 and abs(bird.heights(posed)).max() < 0.01


def test_only_the_end_of_the_body_whose_legs_cannot_reach_sinks():
    dog = Animal(add_creature(), "Stand", 1)
    add_action(
        "Reach",
        dog.rig,
        {(bone(f"upper_arm.{side}", "rotation_euler"), 0): {0: -0.3, 9: -0.3} for side in "LR"},
    )
    nodes = {"reach": clip("Reach")}
    warp = {"type": "stride_warp", "pose": link("reach"), "stride_scale": 1.3}
    before, after = (dog.posed(each, [1])[0, dog.tops, 2, 3] for each in (nodes, nodes | {"warp": warp}))
    hind, _, front, _ = before - after
    assert front > 0.01 and 0 <= hind < front / 3


@slow
@pytest.mark.parametrize("ground", ["across", "upstairs"])
def test_a_dog_walks_over_rough_ground_and_no_joint_changes_sides(ground):
    dog = Animal(add_creature(), "Walk", 49)
    dog.origin -= dog.ahead * dog.unit * 1.5
    posed, skin = dog.walk(ground, range(1, 50))
    figures = dog.measure(posed, skin)
    assert figures.slide < 0.5 and figures.depth < 1 and figures.jolt < 1
    assert figures.pitch > 10 if ground == "upstairs" else figures.turn < 1.5
    for names in (HIND, FRONT):
        assert (dog.bends(posed, names) * np.sign(dog.bends(dog.source[:1], names)) > 0).all()


@slow
@pytest.mark.parametrize(
    ("file", "action", "grounds"),
    [
        ("blend/fox.blend", "Walk", ("up", "across")),
        ("gltf/Fox.glb", "Walk", ("down", "downstairs")),
        ("downloads/quaternius_wolf/Wolf.fbx", "Walking", ("up",)),
    ],
)
def test_downloaded_animals_keep_their_paws_on_the_ground_and_no_leg_flips(file, action, grounds):
    rig = open_rig(f"data/{file}")
    animal = Animal(rig, next(each.name for each in bpy.data.actions if action in each.name), 40)
    for ground in grounds:
        figures = animal.measure(*animal.walk(ground, range(1, 41)))
        assert figures.slide < 0.5 and figures.depth < 1 and figures.fastest < 1.5, ground
        if pitch := {"up": SLOPE, "down": -SLOPE}.get(ground):
            assert figures.pitch == pytest.approx(pitch, abs=2)


@slow
def test_a_fox_that_runs_into_stairs_does_not_swing_a_paw_through_its_shoulder():
    rig = open_rig("data/gltf/Fox.glb")
    fox = Animal(rig, next(each.name for each in bpy.data.actions if "Run" in each.name), 30)
    figures = fox.measure(*fox.walk("upstairs", range(1, 31)))
    assert figures.fastest < 1.5 and figures.depth < 1


@slow
def test_a_seek_and_a_batch_of_frames_tilt_the_body_as_playing_does():
    dog = Animal(add_creature(), "Walk", 1)
    dog.walk("up", [1], warp=1.3)
    played, sought, batched = (session.rig(dog.rig).evaluator.new_player(True) for _ in range(3))
    poses = np.array([played.pose(frame).data for frame in range(1, 13)])
    assert sought.pose(12).data.tobytes() == poses[-1].tobytes()
    assert evaluate_batch([batched.plan(frame) for frame in range(1, 13)]).data.tobytes() == poses.tobytes()


def test_a_knee_eases_into_its_full_extension():
    def hardest_braking(**settings):
        """A crouching leg reaches further and further ahead."""
        take = strides.posed(strides.times(1), 0.2, feet=[(0.3, 0), (0, 0)])
        warp = {"type": "stride_warp", "pose": link("crouch"), "stride_scale": link("scale"), **settings}
        played, places = strides.play(
            {"crouch": clip("Crouch"), "warp": warp}, {"Crouch": take}, {"scale": "number"}
        )
        keyed(played, {"scale": {frame: 1 + frame / 20 for frame in range(21)}})
        joints = places(range(21))
        above, below = (joints[b] - joints[a] for a, b in pairwise(HIND[:3]))
        knee = np.degrees(np.arctan2(np.cross(above, below)[:, 0], (above * below).sum(axis=1)))
        assert knee[0] > knee[-1] + 15 and knee.min() > 36
        return np.diff(knee, 2).max()

    assert hardest_braking() < 0.4 * hardest_braking(softness=0)
