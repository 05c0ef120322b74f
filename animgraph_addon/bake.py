"""Baking: the poses of a range of frames, as an action that plays without the add-on."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve

from ..runtime import AnimGraphError, Event, Pose, Problem, Travel, evaluate_batch, rotations
from ..runtime.arrays import Floats
from ..runtime.clip import rotation_property
from ..runtime.player import LAST_FRAME
from . import versions
from .live.rig import TOO_LARGE, LiveRig, is_storable
from .live.session import scene_of, session
from .live.writer import bones_by_mode
from .record import record_inputs, walked_values
from .scene import animation, bakes, clock, takeover
from .scene.keys import copy_curve, write_curve
from .scene.members import find_members
from .scene.paths import Address, Slider, bone_property, custom_property, split_bone
from .scene.settings import graph_of
from .work import Work, part

#: Frames evaluated together: enough to pay for numpy's calls, few enough to stay in the cache.
_BATCH = 64
MOST_FRAMES = 1_000_000


class Bake(NamedTuple):
    action: Action
    warnings: tuple[Problem, ...]


class _Channel(NamedTuple):
    values: Floats
    is_discrete: bool = False
    #: Whether it stands for the user's own keys.
    is_own: bool = False


def bake(objects: Sequence[Any], first: int | None = None, last: int | None = None) -> Work[list[Bake]]:
    """Bake each rig and switch its graph off. If any cannot be baked, all stay as they were."""
    switched_on = [obj for obj in objects if graph_of(obj) and not obj.animgraph.enabled]
    made: list[Action] = []
    try:
        session.end_previews()
        session.suspect_everything()
        for obj in switched_on:
            obj.animgraph.enabled = True
        ranges = [_frames(obj, first, last) for obj in objects]
        rigs = [_ready(obj) for obj in objects]
        end = max((frames[-1] for frames in ranges), default=0)
        unrecorded = [rig.obj for rig in rigs if rig.needs_recording(end)]
        before = len(objects) * bool(unrecorded)
        yield from part(record_inputs(unrecorded, end), 0, 2)
        results = []
        for index, (obj, frames) in enumerate(zip(objects, ranges, strict=True)):
            baker = _Baker(session.rig(obj), frames, made)
            yield from part(baker.run(), before + index, before + len(objects))
            results.append(baker)
    except BaseException:
        bpy.data.batch_remove(made)
        for obj in switched_on:
            obj.animgraph.enabled = False
        raise
    return [baker.finish() for baker in results]


def clear_bake(obj: Any) -> None:
    """Switch the graph off, and give the rig back as it was before it was first baked."""
    if not bakes.is_baked(obj):
        raise AnimGraphError(f"Rig '{obj.name}' has no bake")
    obj.animgraph.enabled = False
    dropped = {bakes.clear(member) for member in find_members([obj])[obj] if bakes.is_baked(member)}
    bpy.data.batch_remove([action for action in dropped if action and not action.users])


def _frames(obj: Any, first: int | None, last: int | None) -> range:
    start, end = clock.frame_range(scene_of(obj))
    frames = range(start if first is None else first, (end if last is None else last) + 1)
    if not frames:
        raise AnimGraphError(f"The last frame, {frames.stop - 1}, is before the first, {frames.start}")
    if len(frames) > MOST_FRAMES or max(-frames[0], frames[-1]) > LAST_FRAME:
        raise AnimGraphError(
            f"A bake takes at most {MOST_FRAMES} frames, between -{LAST_FRAME} and {LAST_FRAME}"
        )
    return frames


def _ready(obj: Any) -> LiveRig:
    rig = session.rig(obj)
    if obj.library:
        raise AnimGraphError(
            f"Rig '{obj.name}' is linked from another file; make a library override to bake it"
        )
    if obj.mode == "EDIT":
        raise AnimGraphError(f"Rig '{obj.name}' is in Edit mode")
    if rig.performance:
        raise AnimGraphError(f"Rig '{obj.name}' is being performed; stop that first")
    if rig.playing_clip:
        raise AnimGraphError(
            f"The graph of rig '{obj.name}' is paused while '{rig.playing_clip}' is its action"
        )
    if errors := [str(problem) for problem in rig.problems() if problem.is_error]:
        raise AnimGraphError(f"Cannot bake '{obj.name}'. " + ". ".join(errors))
    return rig


class _Baker:
    """`run` only makes new actions, and lists them in `made`. `finish` puts them to use."""

    def __init__(self, rig: LiveRig, frames: range, made: list[Action]) -> None:
        self.rig, self.frames, self.made = rig, frames, made
        self.name = f"{rig.obj.name} Baked"
        self.warnings = dict.fromkeys(rig.problems())
        self.events: list[Event] = []
        self.travels: list[Travel] = []
        self.targets: list[tuple[Any, Action, str]] = []
        #: For each member, what the curves that are baked would be without the graph.
        self.own_values: list[dict[Address, float]] = [{} for _ in rig.members]

    def run(self) -> Work[None]:
        pose = yield from part(self._evaluate(), 0, 2)
        channels = [dict(self._bone_channels(pose)), *({} for _ in self.rig.members[1:])]
        own = self.rig.writer.own_values()
        values, coverage = self.rig.writer.curve_values(pose, self.travels, self.frames, own)
        is_covered, discrete = coverage.any(axis=0), pose.layout.discrete_columns
        for column, (member, slider) in enumerate(self.rig.writer.curves):
            if is_covered[column] and slider.get(self.rig.members[member]) is not None:
                is_discrete = len(pose.layout.bones) + column in discrete
                channels[member][slider.address] = _Channel(values[:, column], is_discrete)
                self.own_values[member][slider.address] = float(own[column])
        baked = [index for index, found in enumerate(channels) if found or not index]
        for done, index in enumerate(baked):
            graphs = {
                at: keys for at, keys in channels[index].items() if at not in self.rig.writer.kept[index]
            }
            yield from part(self._write(self.rig.members[index], graphs), len(baked) + done, 2 * len(baked))
        for event in self.events:
            self.targets[0][1].pose_markers.new(event.name).frame = math.ceil(event.frame)

    def finish(self) -> Bake:
        baked = {member: (action, slot) for member, action, slot in self.targets}
        earlier: dict[Action, Action | None] = {}
        for member, own_values in zip(self.rig.members, self.own_values, strict=True):
            if old := bakes.drop(member):
                earlier.setdefault(old, baked.get(member, (None,))[0])
            if member in baked:
                takeover.store_own_values(member, own_values)
                bakes.hand_over(member, *baked[member])
        self.rig.obj.animgraph.enabled = False
        for old, action in earlier.items():
            if not old.users:
                name = old.name
                bpy.data.actions.remove(old)
                if action:
                    action.name = name
        for member, (action, _) in baked.items():
            takeover.record_of(member).baked_name = action.name
        return Bake(self.targets[0][1], tuple(self.warnings))

    def _evaluate(self) -> Work[Pose]:
        player, context, batches = self.rig.player, self.rig.player.instance.context, []
        for frame in range(player.journal.until + 1, self.frames.start, _BATCH):
            yield 0.0
            player.work_ahead(frame)
        for done in range(0, len(self.frames), _BATCH):
            yield done / len(self.frames)
            plans, problems = [], []
            for frame in self.frames[done : done + _BATCH]:
                plans.append(self.rig.plan(frame))
                self.travels.append(plans[-1].travel)
                problems.append(context.problems)
                self.events += context.events if frame >= player.start else ()
            batches.append(evaluate_batch(plans).data)
            # Controls add to these as they are evaluated.
            self.warnings |= dict.fromkeys(problem for found in problems for problem in found)
        pose = Pose(np.concatenate(batches), self.rig.layout)
        if not is_storable(pose, Travel(*np.abs(self.travels).max(axis=0))):
            raise AnimGraphError(f"Cannot bake '{self.rig.obj.name}'. {TOO_LARGE}")
        for frame, row, travel in (
            zip(self.frames, pose.data, self.travels, strict=True) if self.rig.hooks else ()
        ):
            self.rig.finished(frame, Pose(row, pose.layout), travel)
        self.events += player.sent(self.frames.stop, self.frames.stop)
        self.events = sorted(
            (e for e in self.events if math.ceil(e.frame) in self.frames), key=lambda e: e.frame
        )
        return pose

    def _bone_channels(self, pose: Pose) -> Iterator[tuple[Address, _Channel]]:
        layout = pose.layout
        turns: dict[int, Floats] = {}
        for mode, bones in bones_by_mode(layout).items():
            channels = rotations.to_continuous_channels(pose.rotation[:, bones], mode)
            turns |= {bone: channels[:, place] for place, bone in enumerate(bones)}
        for bone, (name, mode) in enumerate(zip(layout.bones, layout.rotation_modes, strict=True)):
            for transform, values in (
                ("location", pose.location[:, bone]),
                (rotation_property(mode), turns[bone]),
                ("scale", pose.scale[:, bone]),
            ):
                for component, column in enumerate(values.T):
                    yield (bone_property(name, transform), component), _Channel(column)

    def _own_channels(self, member: ID) -> Work[dict[Address, _Channel]]:
        """The keys that played along with the graph must play on. These are sampled for it."""
        curves = animation.active_curves(member)
        if member is self.rig.obj and self.rig.own_keys:
            curves = {
                address: c for address, c in curves.items() if address not in self.rig.own_keys.addresses
            }
        if animation.plays_plainly(member):
            copied = self._copied_curves(member)
            sampled = {at: list(map(c.evaluate, self.frames)) for at, c in curves.items() if c not in copied}
        else:
            sampled = yield from walked_values(scene_of(self.rig.obj), member, list(curves), self.frames)
        channels = {}
        for address, values in sampled.items():
            is_discrete = not isinstance(Slider(address).get(member), float)
            channels[address] = _Channel(np.array(values, dtype=np.float64), is_discrete, is_own=True)
        return channels

    def _copied_curves(self, member: ID) -> list[FCurve]:
        """The object's keys, such as its path, are kept whole, also beyond the frames that are baked."""
        if member is not self.rig.obj or not animation.plays_plainly(member):
            return []
        parameters = set(map(custom_property, self.rig.definition.parameters))
        curves = animation.active_curves(member).values()
        return [c for c in curves if not c.data_path.startswith("pose.") and c.data_path not in parameters]

    def _write(self, member: Any, channels: dict[Address, _Channel]) -> Work[None]:
        channels |= yield from part(self._own_channels(member), 0, 2)
        if versions.HAS_SLOTS and self.targets:
            action = self.targets[0][1]
        else:
            action = bpy.data.actions.new(f"{self.name} {member.name}" if self.targets else self.name)
            action.animgraph.frame_rate = self.rig.frame_rate  # type: ignore[attr-defined]
            self.made.append(action)
        slot, frames = versions.ensure_slot(action, member), np.array(self.frames, dtype=np.float32)
        self.targets.append((member, action, slot))
        if member.library:
            lost = f"Shape keys '{member.name}' are linked, so their bake is not saved; override the mesh"
            self.warnings[Problem(lost, is_error=False)] = None
        for done, ((path, index), (values, is_discrete, is_own)) in enumerate(channels.items()):
            if not done % 20:
                yield (1 + done / len(channels)) / 2
            bone = split_bone(path)
            mode: Any = "CONSTANT" if is_discrete else "LINEAR"
            group = bone[0] if bone else bakes.SAMPLED if is_own else ""
            write_curve(action, slot, path, index, frames, values, mode, group)
        for curve in self._copied_curves(member):
            copy_curve(curve, action, slot)
