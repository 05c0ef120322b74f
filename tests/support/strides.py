"""Takes of a biped that stands, steps, jumps and falls by formula, without Blender.

A take gives the X, Y and Z of bones' properties on each frame. It also fits `add_biped`.
"""

import numpy as np

from animgraph.runtime import Bone, Layout, Rig, Skeleton
from animgraph.runtime.analysis.motion import motion_of
from animgraph.runtime.rig.ground_space import GroundSpace
from support.graphs import keyed_clip, link, player
from support.matrices import transform

RATE, THIGH, SHIN = 24, 0.45, 0.42
JOINTS = {"root": (None, 0, 0, 0), "hips": ("root", 0, 0, 1), "head": ("hips", 0, 0, 1.6)}
for _side, _x in (("L", 0.1), ("R", -0.1)):
    JOINTS[f"thigh.{_side}"] = ("hips", _x, 0, 0.95)
    JOINTS[f"shin.{_side}"] = (f"thigh.{_side}", _x, 0, 0.5)
    JOINTS[f"foot.{_side}"] = (f"shin.{_side}", _x, 0, 0.08)
    JOINTS[f"toe.{_side}"] = (f"foot.{_side}", _x, -0.15, 0.02)
LAYOUT = Layout(tuple(JOINTS), ("XYZ",) * len(JOINTS))
#: Strides a second, the length of one, the share of it that a foot is down, and the hips' rise at mid-stance.
WALK, RUN = (1.0, 1.1, 0.6, 0.015), (1.5, 2.2, 0.3, -0.03)


def times(seconds):
    return np.arange(round(seconds * RATE) + 1) / RATE


def posed(t, sink=0.05, rise=0.0, pitch=0.0, yaw=0.0, place=0j, feet=((0, 0), (0, 0))):
    """The hips `sink` towards the feet, each so far ahead and up. `rise` lifts all, and `place` is X + iY."""
    take = {
        ("hips", "location"): (np.real(place), np.imag(place), rise - sink),
        ("hips", "rotation_euler"): (pitch, 0, yaw),
    }
    for side, (ahead, up) in zip("LR", feet, strict=True):
        down = THIGH + SHIN - sink - up
        reach = np.minimum(np.hypot(ahead, down), THIGH + SHIN)
        thigh = -np.arctan2(ahead, down) - np.arccos((THIGH**2 + reach**2 - SHIN**2) / (2 * THIGH * reach))
        knee = np.pi - np.arccos(np.clip((THIGH**2 + SHIN**2 - reach**2) / (2 * THIGH * SHIN), -1, 1))
        for name, angle in (("thigh", thigh), ("shin", knee), ("foot", -thigh - knee)):
            take[f"{name}.{side}", "rotation_euler"] = (angle, 0, 0)
    return {key: np.array([np.broadcast_to(each, t.shape) for each in xyz]) for key, xyz in take.items()}


def stepping(seconds, gait=WALK, travels=False, vigour=(1, 1), turn=0.0, yaw=0.0, place=0j, way=1, **more):
    """`vigour` scales the steps evenly through the take. `way` is -1 for backwards.

    At a `phase` of 0, the left foot is in mid-stance.
    """
    (cadence, stride, duty, bounce), t = gait, times(seconds)
    size = np.interp(t, np.linspace(0, seconds, len(vigour)), vigour)
    phases, feet = cadence * t + more.pop("phase", 0.0), []
    for late in (0.0, 0.5):
        phase = (phases + late + duty / 2) % 1
        swing = np.clip((phase - duty) / (1 - duty), 0, 1)
        ahead = np.where(phase < duty, 1 - 2 * phase / duty, -np.cos(np.pi * swing)) * duty * stride / 2
        feet.append((way * size * ahead, size * 0.12 * np.sin(np.pi * swing)))
    yaws = yaw + turn * t / seconds
    moves = -1j * np.exp(1j * yaws) * way * size * stride * cadence / RATE * travels
    sway = 0.02 * size * np.cos(2 * np.pi * phases) * np.exp(1j * yaws)
    sink = 0.08 - bounce * size * np.cos(4 * np.pi * phases)
    return posed(t, sink, yaw=yaws, place=place + np.cumsum(moves) - moves[0] + sway, feet=feet, **more)


def breathing(seconds=2.0, **more):
    t = times(seconds)
    return posed(t, 0.04 + 0.01 * np.sin(2 * np.pi * t / seconds), **more)


def jumping(**more):
    t = times(1.5)
    crouch = np.interp(t, [0, 0.3, 0.5, 1.0, 1.2, 1.5], [0.04, 0.25, 0.02, 0.02, 0.25, 0.04])
    return posed(t, crouch, np.maximum(0.5 - 8 * (t - 0.75) ** 2, 0), **more)


def skeleton(size=1.0):
    return Skeleton(Bone(n, parent, transform(np.multiply(at, size))) for n, (parent, *at) in JOINTS.items())


def as_clip(take, name="Take1", size=1.0, rate=RATE):
    """With a key on each of the take's frames, whatever the clip's own `rate`."""
    channels = {
        (*key, axis): values * (size if key[1] == "location" else 1)
        for key, xyz in take.items()
        for axis, values in enumerate(xyz)
    }
    return keyed_clip(name, channels, np.arange(take["hips", "location"].shape[1]) * rate / RATE, rate=rate)


def motion(take, name="Take1", size=1.0, rate=RATE):
    return motion_of(as_clip(take, name, size, rate), LAYOUT, GroundSpace(skeleton(size)))


def play(nodes, takes, *more, root_motion="root_bone"):
    """The player, and a function from its frames to each joint's places."""
    bones, output = skeleton(), {"type": "output", "pose": link(list(nodes)[-1]), "root_motion": root_motion}
    clips = [as_clip(take, name) for name, take in takes.items()]
    played = player(nodes | {"out": output}, clips, *more, layout=LAYOUT, rate=RATE, rig=Rig(lambda: bones))

    def places(frames):
        heads = np.array([bones.matrices(played.pose(frame))[:, :3, 3] for frame in frames])
        return dict(zip(JOINTS, heads.swapaxes(0, 1), strict=True))

    return played, places
