"""What a clip's feet do: when each is on the ground, and how fast and which way the character goes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from ..animation.blending import resolve
from ..animation.clip import Clip, Marker
from ..animation.playable import BEGIN, END
from ..errors import AnimGraphError, listing, suggestion
from ..fields import BoneList
from ..maths.arrays import Flags, Floats, length
from ..maths.root_delta import STILL
from ..names import spelled
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout, Pose
from ..rig.posture import Posture

#: With which the markers of contacts begin.
CONTACT = "contact."
#: Samples a second.
_RATE = 60.0
#: In hip heights: a foot that is down is at most this high, and slips at most so far in a second.
_LOW, _SLIP = 0.05, 0.35
#: A foot may also slip by this fraction of the character's speed, as keyed walks are seldom even.
_UNEVEN = 0.45
#: In seconds: a contact, or a gap in one, that is shorter is noise.
_BRIEF = 0.05
#: A clip that is shorter has no gait.
SHORTEST = 2 * _BRIEF


class Foot(NamedTuple):
    #: 'L' or 'R', after 'front.' for a quadruped's front foot.
    label: str
    #: The ankle, and then any toe.
    bones: list[int]


def find_all_feet(ground: GroundSpace) -> list[Foot]:
    """The ends of the body's legs."""
    skeleton, legs = ground.skeleton, [leg for leg in ground.body.legs if len(leg.bones) == 3]
    if len(legs) < 2:
        raise AnimGraphError(f"No feet are found among the rig's bones: {listing(skeleton.index, 8)}")

    def deforming(bone: int) -> int:
        """Of Rigify's bones on one joint, the one that the skin follows."""
        return skeleton.index.get(skeleton.bones[bone].name.replace("ORG-", "DEF-"), bone)

    return [
        Foot(leg.label, [deforming(b) for b in (leg.bones[-1], leg.toe) if b is not None]) for leg in legs
    ]


def feet_field() -> BoneList:
    return BoneList("The ankles. If there are none, they are found from the rig", advanced=True)


def chosen_feet(ground: GroundSpace, ankles: Sequence[str]) -> list[Foot]:
    """Each with its first child as the toe. With no ankles named, those that are found."""
    skeleton = ground.skeleton
    ankles = [spelled(name, skeleton.index) for name in ankles]
    named = []
    for name in ankles:
        if (bone := skeleton.index.get(name)) is None:
            raise AnimGraphError(f"Feet: the rig has no bone '{name}'{suggestion(name, skeleton.index)}")
        named.append(Foot(name, [bone, *skeleton.children[bone][:1]]))
    try:
        return named or find_all_feet(ground)
    except AnimGraphError as error:
        raise AnimGraphError(f"{error}. Name the ankles under Feet") from None


def bone_matrices(
    constraint_graph: ConstraintGraph, poses: Pose, bones: list[int], driven_values: Mapping[str, float]
) -> Floats:
    """(frame, bone, 4, 4) in armature space, as the rig's constraints leave them."""
    if not constraint_graph.is_constrained:
        return constraint_graph.skeleton.matrices(poses, bones)
    postures = (
        Posture(constraint_graph, Pose(row, poses.layout), driven_values=driven_values) for row in poses.data
    )
    return np.array([[posture[bone].rows for bone in bones] for posture in postures])


def overview(clips: Iterable[Clip], layout: Layout) -> Iterator[Pose]:
    """Poses from all through each of the first clips."""
    for clip in islice(clips, 16):
        yield resolve(clip.sampler(layout)(np.linspace(clip.start, clip.end, 64)[:, None]))


def planted_heights(
    ground: GroundSpace, joints: list[int], layout: Layout, clips: Iterable[Clip]
) -> list[float]:
    """How high the joints of feet are on the ground: as at rest, if the rig stands on its origin.

    A capture's skeleton hangs from its origin, and some rigs rest in mid-stride, so there the clips tell.
    `joints` are the ankle and the toe of each foot.
    """
    heights = ground.body.stance[joints, :3, 3] @ ground.axes[2]
    is_level = np.ptp(heights[:4:2]) < 0.01 * ground.size
    if is_level and abs(heights.min()) < 0.1 * ground.size:
        return heights.tolist()
    constraint_graph, lows = ConstraintGraph(ground.skeleton), []
    for poses in overview(clips, layout):
        heads = bone_matrices(constraint_graph, poses, joints, ground.driven_values)[..., :3, 3]
        lows.append(np.quantile(heads @ ground.axes[2], 0.1, axis=0))
    return (np.median(lows, axis=0) if lows else heights - min(heights.min(), 0.0)).tolist()


class Gait:
    """Lengths are in the armature's units. Directions count from the way that the rig faces at rest."""

    def __init__(
        self,
        clip: Clip,
        layout: Layout,
        ground: GroundSpace,
        driven_values: Mapping[str, float] | None = None,
        feet: Sequence[Foot] = (),
    ) -> None:
        if clip.length < SHORTEST:
            raise AnimGraphError(f"Action '{clip.name}' is too short to have a gait")
        self.feet = list(feet) or find_all_feet(ground)
        self.frames = np.linspace(clip.start, clip.end, math.ceil(clip.length * _RATE) + 1)
        self._dt = clip.length / (len(self.frames) - 1)
        bones = [ground.hips, *(bone for foot in self.feet for bone in (foot.bones[0], foot.bones[-1]))]
        poses = resolve(clip.sampler(layout)(self.frames[:, None]))
        driven_values = driven_values or ground.driven_values
        matrices = bone_matrices(ConstraintGraph(ground.skeleton), poses, bones, driven_values)[..., :3, :]
        axes = np.array((np.cross(ground.forward, ground.axes[2]), ground.forward, ground.axes[2]))
        #: X is to the right, Y ahead and Z up.
        points = matrices[..., 3] @ axes.T
        hips, soles = points[:, 0], points[:, 1:].reshape(len(points), -1, 2, 3)
        self._height = float(np.median(hips[:, 2] - soles[..., 2].min(axis=(1, 2)))) or ground.size
        forward = np.linalg.solve(ground.body.stance[ground.hips, :3, :3], ground.forward)
        ahead = matrices[:, 0, :, :3] @ forward @ axes.T
        yaws = np.unwrap(np.arctan2(-ahead[:, 0], ahead[:, 1]))
        #: In radians to the left: the mean way that the hips face, and how far they turn from start to end.
        self.facing, self.turn = float(yaws.mean()), float(yaws[-1] - yaws[0])

        heights = soles[..., 2] - np.quantile(soles[..., 2], 0.03, axis=0)
        velocities = np.gradient(soles[..., :2], self._dt, axis=0)
        is_low = heights < _LOW * self._height
        travel = (hips[-1, :2] - hips[0, :2]) / clip.length
        #: Whether the character stays on the spot, as on a treadmill.
        self.is_in_place = bool(length(travel) * clip.length < 0.2 * self._height)
        belt = _typical(velocities, heights < 0.5 * _LOW * self._height) * self.is_in_place
        slips = length(velocities - belt)[..., 0]
        is_down = is_low & (slips < _SLIP * self._height + _UNEVEN * length(belt - travel))
        #: (frame, foot)
        self.is_down = np.column_stack([self._tidied(column) for column in is_down.any(axis=2).T])
        if self.is_in_place and is_down[..., -1].any():
            travel = travel - _typical(velocities, is_down)
        #: Over the ground in a second, to the right and ahead.
        self.velocity = travel
        self.speed = float(np.linalg.norm(self.velocity))
        #: What must be added in a second to a clip that plays on the spot.
        self.belt = ground.root_delta_of(*travel.tolist()) if self.is_in_place else STILL

    @property
    def swing(self) -> float:
        """The seconds that a foot usually takes from one contact to the next, or 0 if none does that."""
        gaps = [b[0] - a[1] for column in self.is_down.T for a, b in pairwise(runs(column))]
        return float(np.median(gaps)) * self._dt if gaps else 0.0

    def markers(self) -> list[Marker]:
        """A notify state for each contact. One that lasts across the seam of a loop has no markers there."""
        found = []
        for foot, column in zip(self.feet, self.is_down.T, strict=True):
            spans, name = runs(column), CONTACT + foot.label
            wraps = len(spans) > 1 and column[0] and column[-1]
            for first, after in spans:
                begin, end = round(self.frames[first]), round(self.frames[after - 1])
                found += [Marker(name + BEGIN, begin)] * (first > 0 or not wraps)
                found += [Marker(name + END, max(end, begin + 1))] * (after < len(column) or not wraps)
        return sorted(found, key=lambda marker: marker.frame)

    def _tidied(self, column: Flags) -> Flags:
        column = column.copy()
        for wanted in (False, True):
            for first, after in runs(column == wanted):
                if (after - first) * self._dt < _BRIEF and first > 0 and after < len(column):
                    column[first:after] = not wanted
        return column


def _typical(velocities: Floats, counts: Flags) -> Floats:
    """Of the toes, as an animal's heel never lands. Each foot has one say, however long it stays down."""
    feet = zip(velocities[:, :, -1].swapaxes(0, 1), counts[:, :, -1].T, strict=True)
    return np.median([np.median(own[chosen], axis=0) for own, chosen in feet if chosen.any()], axis=0)


def runs(flags: Flags) -> list[list[int]]:
    """The first of each run of true values, and the one after its last."""
    return np.flatnonzero(np.diff(np.concatenate(([0], flags, [0])))).reshape(-1, 2).tolist()
