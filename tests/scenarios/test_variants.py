"""However a character was saved, it is recognised, retargeted both ways, and set walking by one click.

Each seed varies one character. This tries 200 variants of other people's:

    ANIMGRAPH_VARIANTS=200 python scripts/dev.py test --all tests/scenarios/test_variants.py
"""

import os
from functools import cache

import bpy
import numpy as np
import pytest
from numpy.linalg import norm

import animgraph
from animgraph.runtime.maths.arrays import unit
from animgraph.runtime.rig.sides import other_side
from support.blender.scenes import attach, open_rig, world_matrices
from support.blender.variants import PARTS, build, capture, varied
from support.blender.walks import add_curve, gaps
from support.graphs import clip

_QUATERNIUS = "UpperArm.L LowerArm.L Palm.L UpperLeg.L LowerLeg.L Foot.L"
_MIXAMO = "LeftArm LeftForeArm LeftHand LeftUpLeg LeftLeg LeftFoot"
#: For each file: how the names of its walk and its idle end, and the bones of its left limbs, model-labelled.
#: The right ones follow if their names do not tell.
CHARACTERS = {
    "gltf/Knight.glb": ("Walking_A Idle", "upperarm.l lowerarm.l wrist.l upperleg.l lowerleg.l foot.l"),
    "bvh/cmu16/16_15_walk.bvh": ("walk", "lhumerus lradius lhand lfemur ltibia lfoot"),
    "downloads/quaternius_cow/Cow.fbx": (
        "Walk Idle",
        "FrontUpLeg.L FrontLowLeg.L FrontFoot.L BackUpLeg.L BackLowLeg.L BackFoot.L",
    ),
    "fbx/Male_Casual.fbx": ("Walk Idle", _QUATERNIUS),
    "gltf/CesiumMan.glb": ("0", " ".join(f"Node_{i}" for i in (16, 17, 18, 7, 8, 9, 13, 14, 15, 3, 4, 5))),
    "downloads/quaternius_woman/Animated Woman.fbx": ("Walking Idle", _MIXAMO),
    "blend/fox.blend": (
        "Walk Idle",
        "Front_Leg_Upper.L Front_Leg_Lower.L Front_Foot.L Back_Leg_Upper.L Back_Leg_Lower.L Back_Foot.L",
    ),
    "blend/Female_Dress.blend": ("Walk Idle", _QUATERNIUS),
    "downloads/quaternius_zombie/Zombie.fbx": ("Walk Idle", _MIXAMO),
    "downloads/quaternius_wolf/Wolf.fbx": (
        "Walking Idle",
        " ".join(f"Bone.0{i:02}" for i in (17, 18, 19, 8, 9, 10, 14, 15, 16, 11, 12, 13)),
    ),
}
ANIMALS = [path for path in CHARACTERS if path.endswith(("Cow.fbx", "fox.blend", "Wolf.fbx"))]
DEMO = "Walk Idle", "upper_arm.L forearm.L hand.L thigh.L shin.L foot.L"
COUNT = int(os.environ.get("ANIMGRAPH_VARIANTS", 4))
SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE = range(6)
FPS = 24


@cache
def original(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    rig = open_rig(f"data/{path}") if path else animgraph.add_demo()
    rig.animgraph.graph = None
    ends, limbs = map(str.split, CHARACTERS.get(path, DEMO))
    actions = [
        min((a for a in bpy.data.actions if a.name.endswith(end)), key=lambda a: len(a.name)) for end in ends
    ]
    return capture(
        rig, actions, limbs + [other_side(name, rig.pose.bones) for name in limbs if not limbs[6:]]
    )


class Walker:
    """A character in the scene. Its tracks are (frame, side, part, 3), in leg lengths, about its origin."""

    def __init__(self, character, name):
        self.character, (self.rig, self.actions) = character, build(character, name)
        self.leg = norm(np.diff(character.rest[character.limbs[0, HIP:], :3, 3], axis=0), axis=1).sum()
        self.placement = np.array(character.placement or np.identity(4))
        self.rest = character.rest[character.limbs, :3, 3] / self.leg
        times = np.linspace(0, len(character.walk) - 1, len(character.walk))
        frames = np.interp(np.arange(0, times[-1], character.rate / FPS), times, times)
        joints = character.walk[..., :3, 3][:, character.limbs] / self.leg
        self.walk = np.apply_along_axis(lambda values: np.interp(frames, times, values), 0, joints)

    def track(self, frames):
        bones = [self.rig.pose.bones.find(self.character.names[i]) for i in self.character.limbs.ravel()]
        matrices = np.array([world_matrices(self.rig, frame + 1)[bones] for frame in range(frames)])
        assert not [str(problem) for problem in animgraph.problems(self.rig) if problem.is_error]
        return (np.linalg.inv(self.placement) @ matrices)[..., :3, 3].reshape(frames, 2, 6, 3) / self.leg

    def assert_grounded(self, track):
        """The ankles come down as far as in its own walk, or as at rest."""
        lows = [
            np.percentile(each[..., ANKLE, 2], 10, axis=0) for each in (track, self.walk, self.rest[None])
        ]
        assert min(abs(lows[0] - low).max() for low in lows[1:]) < 0.1

    def assert_plays(self, source, is_biped):
        animgraph.set_source(source.actions[0], source.rig)
        attach(self.rig, {"walk": clip(source.actions[0].name, play_mode="once_and_hold")})
        track = self.track(len(source.walk))
        self.assert_grounded(track)
        own, theirs = (
            np.diff(each, axis=2)[:, :, [SHOULDER, ELBOW, HIP, KNEE]] for each in (track, source.walk)
        )
        own, theirs = (
            seen_from(body(each).conj(), unit(s)) for each, s in ((track, own), (source.walk, theirs))
        )
        if is_biped:
            assert (
                np.percentile(np.degrees(2 * np.arcsin(norm(own - theirs, axis=-1) / 2)), 90, axis=0).max()
                < 15
            )
        else:
            assert np.corrcoef(lead(track), lead(source.walk))[0, 1] > 0.9
        self.rig.animgraph.graph = None


def body(track):
    """The way from the right limbs to the left ones, on average, as a complex number."""
    across = (track[:, 0] - track[:, 1])[:, [SHOULDER, HIP]].sum(axis=(0, 1)) @ (1, 1j, 0)
    return across / abs(across)


def seen_from(turn, vectors):
    flat = vectors @ (1, 1j, 0) * turn
    return np.stack((flat.real, flat.imag, vectors[..., 2]), axis=-1)


def lead(track):
    """How far the left foot is ahead of the right one."""
    return -((track[:, 0, ANKLE] - track[:, 1, ANKLE]) @ (1, 1j, 0) / body(track)).imag


def hips(track):
    return track[:, :, HIP, :2].mean(axis=1)


def assert_smooth(track):
    assert norm(np.diff(hips(track), 2, axis=0), axis=-1).max() < 0.1
    assert norm(np.diff(track, 2, axis=0), axis=-1).max() < 0.45


def assert_locomotion(walker):
    bpy.ops.animgraph.build_locomotion()
    for frame, speed in ((FPS // 2, 0.0), (FPS, 1.0)):
        animgraph.set_parameter(walker.rig, "speed", speed, frame=frame)
    track = walker.track(FPS + max(2 * FPS, round(1.3 * len(walker.walk))))
    assert norm(hips(track[: FPS // 2]) - hips(walker.rest[None]), axis=1).max() < 0.4
    # Some rigs rest facing another way than all their clips do.
    assert (
        min(abs(np.angle(body(track[FPS:]) / body(each))) for each in (walker.rest[None], walker.walk)) < 0.4
    )
    assert np.ptp(lead(track[FPS:])) > 0.7 * np.ptp(lead(walker.walk))
    assert_smooth(track)
    walker.assert_grounded(track[FPS:])


def assert_walks_a_curve(walker):
    """Six legs long, with a bend of 60 degrees."""
    ways = -1j * body(walker.rest[None]) * np.exp(1j * np.interp(range(60), (15, 45), (0, np.pi / 3)))
    flat = np.cumsum([walker.rest[:, [SHOULDER, HIP]].mean(axis=(0, 1)) @ (1, 1j, 0), *ways / 10])
    points = np.column_stack((flat.real, flat.imag, 0 * flat.real))
    add_curve(points * walker.leg @ walker.placement[:3, :3].T + walker.placement[:3, 3])
    bpy.ops.animgraph.walk_curve()
    # The feet pass each other at twice the body's speed. A take may end in a held pose.
    passing = abs(np.diff(lead(walker.walk)))
    pace = passing[passing > 1e-4].mean() * FPS / 2
    track = walker.track(round((6 / pace * 1.5 + 3) * FPS))
    middle = track[:, :, [SHOULDER, HIP]].mean(axis=(1, 2))
    assert gaps(middle[norm(middle[:, :2] - points[-1, :2], axis=1) > 1.5], points).max() < 0.6
    # It ends standing over the curve's end.
    assert gaps(points[-1:], track[-1][:, [HIP, SHOULDER]].mean(axis=0))[0] < 0.5
    assert norm(middle[-1] - middle[-FPS // 2]) < 0.1
    cycle = len(walker.walk)
    assert norm(middle[cycle:] - middle[:-cycle], axis=1).max() < 1.6 * pace * cycle / FPS
    assert_smooth(track)
    walker.assert_grounded(track)


def try_variant(path, seed):
    """A biped swaps clips with the demo character, and an animal with the next one."""
    partner = original(ANIMALS[ANIMALS.index(path) - 1] if path in ANIMALS else "")
    character, changes = varied(original(path), np.random.default_rng(seed))
    print(changes, character.rate)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = FPS
    walker = Walker(character, "Variant")
    found = animgraph.bone_map(walker.rig)
    limbs = [found.get(f"{side}_{part}") for side in ("left", "right") for part in PARTS]
    assert limbs == [character.names[index] for index in character.limbs.ravel()]
    for job in (assert_locomotion, assert_walks_a_curve):
        job(walker)
        walker.rig.animgraph.graph = None
    other = Walker(partner, "Partner")
    walker.assert_plays(other, path not in ANIMALS)
    other.assert_plays(walker, path not in ANIMALS)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_variant_of_the_demo_character(seed):
    try_variant("", seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(COUNT))
def test_a_variant_of_a_downloaded_character(seed):
    try_variant(list(CHARACTERS)[seed % len(CHARACTERS)], seed)
