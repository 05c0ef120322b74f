"""Measuring a rig's clips, to mark foot contacts, cut loops and position blend samples."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...runtime import AnimGraphError, Clip, Layout
from ...runtime.analysis.gait import CONTACT, Gait, gait_of, measure_gait, runs
from ...runtime.analysis.loops import Loop, best_loop
from ...runtime.analysis.motion import Kind, Motion, measure_motion
from ...runtime.analysis.seams import closed_curve
from ...runtime.animation.clip import rotation_property
from ...runtime.animation.playable import BEGIN, END
from ...runtime.locomotion.standing import standing_pose
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Indices
from ...runtime.names import normal
from ...runtime.nodes.input.clip import ClipNode
from ...runtime.rig.ground_space import GroundSpace
from ...runtime.rig.pose import WEIGHT, Pose
from ...runtime.rig.recognition.body import Body
from .. import notices, versions
from ..clips.actions import bone_channel, choose_slots, clip_curves, is_rig_path
from ..clips.unkeyed_pose import unkeyed_pose
from ..data.animated_ids import find_animated_ids
from ..data.animation import address_of
from ..data.keys import write_curve
from ..data.paths import PropertyRef, bone_property
from ..editor.sockets import is_fed
from ..jobs import Job, part
from ..live.session import scene_of, session
from ..scene import placement
from ..storage import armature, ownership
from ..storage.digests import part_digest


class ClipMeasures(NamedTuple):
    #: By the label of each foot: its ankle and any toe, and the first and last frame of each contact.
    feet: dict[str, tuple[str, ...]]
    contacts: dict[str, list[tuple[float, float]]]
    #: In radians to the left: the mean direction that the hips face, and how far they turn from start to end.
    facing: float
    turn: float
    #: In the world's units a second. X is to the right of the rig at rest, and Y ahead.
    velocity: tuple[float, float]
    speed: float
    is_in_place: bool
    #: "idle", "walk", "run", "turn", "start", "stop", "jump" or "other".
    kind: Kind
    #: Whether the last pose leads into the first.
    is_loop: bool
    #: In radians to the left of the way that the body faces: 0 is ahead, and pi is backwards.
    direction: float
    #: In the world's units: where the hips start, to the right and ahead of where they are at rest.
    offset: tuple[float, float]


def _contact(marker: str) -> str:
    return normal(marker).removesuffix(BEGIN).removesuffix(END)


def _by_contact(markers: Iterable[tuple[str, float]]) -> dict[str, list[tuple[int, str]]]:
    found: dict[str, list[tuple[int, str]]] = {}
    for frame, name in sorted((int(frame), normal(name)) for name, frame in markers):
        if name.startswith(CONTACT):
            found.setdefault(_contact(name), []).append((frame, name))
    return found


class ClipAnalyser:
    """Analyses clips as they play on one rig, which needs no graph."""

    def __init__(self, rig: Any) -> None:
        if rig.type != "ARMATURE":
            raise AnimGraphError(f"'{rig.name}' is not an armature")
        self.rig, settings, skeleton = rig, rig.animgraph, armature.read_skeleton(rig)
        self._ground = GroundSpace(skeleton, settings.root_bone, settings.up_axis.removeprefix("AUTO"))
        modes = tuple(bone.rotation_mode for bone in rig.pose.bones)
        self._layout = Layout(tuple(skeleton.index), modes, unkeyed=unkeyed_pose(rig))
        constraints = (each for bone in skeleton.bones for each in bone.constraints)
        curves = {driven_value.curve for each in constraints for driven_value in each.driven_values()}
        self._driven_values = placement.current_values(rig, curves)

    @property
    def scale(self) -> float:
        """The world's units in one of the armature's."""
        return abs(float(self.rig.matrix_world.to_scale().y))

    @property
    def body(self) -> Body:
        return self._ground.body

    @property
    def leg_length(self) -> float:
        """In the world's units."""
        return self.body.leg_length * self.scale

    def gait(self, action: Any) -> Gait:
        return gait_of(self.clip(action), self._layout, self._ground, (), self._driven_values)

    def motion(self, action: Any) -> Job[Motion]:
        yield from part((clip := self.clip(action)).reading(), 0, 2)
        return (yield from part(measure_motion(clip, self._layout, self._ground, self._driven_values), 1, 2))

    def measure(self, action: Any) -> Job[ClipMeasures]:
        motion = yield from part(self.motion(action), 0, 2)
        gait = yield from part(
            measure_gait(motion.clip, self._layout, self._ground, (), self._driven_values), 1, 2
        )
        start = motion.track.path[0] * self._ground.body.leg_length * self.scale
        bones, frames = self._layout.bones, gait.frames.tolist()
        right, ahead = (gait.velocity * self.scale).tolist()
        return ClipMeasures(
            {foot.label: tuple(bones[bone] for bone in foot.bones) for foot in gait.feet},
            {
                foot.label: [(frames[first], frames[after - 1]) for first, after in runs(column)]
                for foot, column in zip(gait.feet, gait.is_down.T, strict=True)
            },
            gait.facing,
            gait.turn,
            (right, ahead),
            gait.speed * self.scale,
            gait.is_in_place,
            motion.kind,
            motion.is_loop,
            motion.direction,
            (-float(start.imag), float(start.real)),
        )

    def mark_contacts(self, action: Any) -> Gait:
        """Replace our earlier contact markers. A foot keeps markers that the user made or changed."""
        if action.library:
            raise AnimGraphError(f"Action '{action.name}' is linked from another file")
        gait, markers = self.gait(action), action.pose_markers
        present, wanted = _by_contact((m.name, m.frame) for m in markers), _by_contact(gait.markers())
        ours, made = ownership.stamped_parts(action, "contacts"), set()
        for contact in sorted(present.keys() | wanted.keys()):
            old, new = present.get(contact, []), wanted.get(contact, [])
            if old and old != new and part_digest(old) not in ours:
                if new:
                    advice = "delete them to have that foot marked"
                    notices.tell(f"Action '{action.name}' keeps its own markers '{contact}'; {advice}")
                continue
            for marker in [marker for marker in markers if (marker.frame, normal(marker.name)) in old]:
                markers.remove(marker)
            made.add(contact)
        for name, frame in gait.markers():
            if _contact(name) in made:
                markers.new(name).frame = int(frame)
        ownership.stamp_parts(action, (part_digest(wanted[c]) for c in made & wanted.keys()), "contacts")
        action.update_tag()
        return gait

    def make_loop(self, action: Any, shortest: float) -> tuple[Any, Loop]:
        """A new action for this rig, from frame 0, with the markers of the part that it was cut from."""
        clip = self.clip(action)
        loop = best_loop(clip, self._layout, self._ground, shortest, self._driven_values)
        made = self._new_action(f"{action.name} Loop", clip, loop.poses, np.arange(len(loop.poses.data)))
        self._loop_properties(action, made, range(loop.first, loop.last + 1))
        for name, frame in clip.markers:
            if loop.first <= frame < loop.last:
                made.pose_markers.new(name).frame = int(frame) - loop.first
        return made, loop

    def make_stand(self, walk: Any) -> Any:
        """A new action for this rig that stands still for a second, in the style of a walk."""
        clip = self.clip(walk)
        pose = standing_pose(clip, self._layout, self._ground)
        poses, frames = Pose(np.stack([pose.data] * 2), self._layout), np.array((0, round(clip.frame_rate)))
        made = self._new_action(f"{self.rig.name} Stand", clip, poses, frames)
        self._loop_properties(walk, made, range(round(clip.start), round(clip.start) + 2))
        return made

    def _new_action(self, name: str, clip: Clip, poses: Pose, frames: Indices) -> Any:
        """It keys the bones that the clip does, and any others that the poses have moved."""
        made: Any = bpy.data.actions.new(name)
        made.use_fake_user, made.animgraph.frame_rate = True, clip.frame_rate
        slot, sampler = versions.ensure_slot(made, self.rig), clip.sampler(self._layout)
        is_moved = np.abs(poses.data - self._layout.empty.data)[:, :WEIGHT].max(axis=(0, 1)) > 1e-6
        for index, bone in enumerate(self.rig.pose.bones):
            rotation = rotations.to_continuous_channels(poses.rotation[:, index], bone.rotation_mode)
            channels = {"location": poses.location[:, index], "scale": poses.scale[:, index]}
            channels[rotation_property(bone.rotation_mode)] = rotation
            for path, values in channels.items() if sampler.covers(index) or is_moved[index] else ():
                for component, column in enumerate(values.T):
                    write_curve(
                        made, slot, bone_property(bone.name, path), component, frames, column, group=bone.name
                    )
        return made

    def _loop_properties(self, action: Any, made: Any, frames: range) -> None:
        """Loop the properties and shape keys that a clip has beside its bones."""
        animated_ids = find_animated_ids([self.rig])[self.rig]
        for index, curve in clip_curves(action, choose_slots(action, animated_ids)[0]):
            block, address = animated_ids[index], address_of(curve)
            if bone_channel(curve) or not (index or is_rig_path(curve.data_path)):
                continue
            values = np.array(list(map(curve.evaluate, frames)))
            is_stepped = all(key.interpolation == "CONSTANT" for key in curve.keyframe_points)
            is_held = is_stepped or isinstance(PropertyRef(address).get(block), int)
            slot, times = versions.ensure_slot(made, block), np.arange(len(frames))
            closed = closed_curve(values, is_held)
            write_curve(made, slot, *address, times, closed, "CONSTANT" if is_held else "LINEAR")

    def place_samples(self, node: Any) -> list[str]:
        """Put a blend space's Clips at their speeds, in the world's units. Returns their names."""
        pins = {socket.identifier: socket for socket in node.inputs}
        velocities = {}
        for entry in node.settings.inputs:
            pin = pins[f"inputs.{entry.uid}.pose"]
            source: Any = pin.links[0].from_node if is_fed(pin) else None
            if getattr(source, "declaration", None) is ClipNode and (action := source.settings.action):
                rate = source.settings.speed * (-1 if source.settings.reverse else 1)
                velocity = self.gait(action).velocity * self.scale * rate
                velocities[entry] = action.name, velocity.round(2) + 0.0
        if not velocities:
            raise AnimGraphError("No input of the node is linked straight to a Clip with an action")
        for entry, (_, (x, y)) in velocities.items():
            if node.declaration.axes == ("position",):
                entry.position = round(math.hypot(x, y), 2)
            else:
                is_polar = node.settings.input_mode == "polar"
                entry.x, entry.y = (math.atan2(y, x), math.hypot(x, y)) if is_polar else (x, y)
        return [name for name, _ in velocities.values()]

    def clip(self, action: Any) -> Clip:
        clip = session.clip(action, find_animated_ids([self.rig])[self.rig], scene_of(self.rig))
        if clip.sampler(self._layout).is_empty:
            raise AnimGraphError(f"Action '{clip.name}' keys no bone of rig '{self.rig.name}'")
        return clip
