"""The plain bake, which takes the place of a rig's graph."""

import json
import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from bpy.types import Action, FCurve

from ...runtime import AnimGraphError, Problem
from .. import notices
from ..data import animation, clock
from ..data.animated_ids import find_animated_ids
from ..data.keys import copy_curve
from ..data.paths import custom_property
from ..jobs import Job, part
from ..live.rig import LiveRig
from ..live.session import scene_of, session
from ..storage import armature, bakes, ownership, rig_backup, shared_meshes
from ..storage.digests import read_digests
from .baked_curves import BakedCurves, Target, action_names, write_actions, written_digests
from .options import Options, chosen_bones, frame_range, sample_frames, spacing
from .pipeline import bake_curves, prepare, rolled_back_on_error, switch, switched_on
from .sampling import Source
from .staging import Stage


class Bake(NamedTuple):
    action: Action
    warnings: tuple[Problem, ...]


def bake(
    objects: Sequence[Any], first: int | None = None, last: int | None = None, options: Options | None = None
) -> Job[list[Bake]]:
    """Bake each rig and switch its graph off. If any cannot be baked, all stay as they were."""
    with switched_on(objects) as were_off, rolled_back_on_error() as made:
        bakers = yield from part(_make_actions(objects, first, last, options or Options(), made), 0, 10, 9)
        earlier = dict.fromkeys(action for baker in bakers for action in baker.earlier_bakes())
        known = yield from part(read_digests(filter(ownership.is_stamped, earlier)), 9, 10)
        were_off.clear()
    for baker in bakers:
        baker.hand_over()
    switch(objects, False)
    for baker in bakers:
        baker.settle()
    names = {name for baker in bakers for name in baker.names.values()}
    with notices.collected() as told:
        ownership.retire(earlier, "The earlier bake", names, known)
    for baker in bakers[:1]:
        baker.warnings += tuple(Problem(message, is_error=False) for message in told)
    return [baker.finish() for baker in bakers]


def _make_actions(
    objects: Sequence[Any], first: int | None, last: int | None, options: Options, made: list[Action]
) -> Job[list["_Baker"]]:
    ranges = [_frames(obj, first, last) for obj in objects]
    end = max((frames[-1] + 1 for frames in ranges), default=0)
    # Where inputs had to be recorded, that counts as half of the progress.
    before = len(objects) * (yield from part(prepare(objects, end), 0, 2))
    bakers = []
    with Stage() as stage:
        for index, (rig, frames) in enumerate(zip(session.each_rig(objects), ranges, strict=True)):
            bakers.append(_Baker(rig, frames, options))
            yield from part(bakers[-1].run(stage, made), before + index, before + len(objects))
    return bakers


def clear_bake(obj: Any) -> None:
    """Switch the graph off, and restore the rig to how it was before it was first baked."""
    if not bakes.is_baked(obj):
        raise AnimGraphError(f"Rig '{obj.name}' has no bake")
    obj.animgraph.enabled = False
    bakes.set_silenced(obj, "")
    keys = (key for key in find_animated_ids([obj])[obj][1:] if shared_meshes.is_driver(obj, key))
    dropped = {bakes.clear(block) for block in (obj, *keys) if bakes.is_baked(block)}
    ownership.retire(dropped, "The bake that was changed")


def _frames(obj: Any, first: int | None, last: int | None) -> range:
    start, end = clock.frame_range(scene_of(obj))
    return frame_range(start if first is None else first, end if last is None else last)


class _Baker:
    """`run` only makes new actions. `hand_over`, `settle` and `finish` put them to use."""

    baked_curves: BakedCurves
    targets: list[Target]

    def __init__(self, rig: LiveRig, frames: range, options: Options) -> None:
        self.rig, self.frames, self.options = rig, frames, options
        self.bones = chosen_bones(rig.obj, options)
        self.warnings = rig.problems()
        #: The indices of the shape keys that another rig drives, and that stay as they are.
        self.yielded = set(rig.yielded)
        #: For each earlier bake, the action that takes its place.
        self.replaced: dict[Any, Any] = {}

    def run(self, stage: Stage, made: list[Action]) -> Job[None]:
        rig, options = self.rig, self.options
        times = sample_frames(self.frames[0], self.frames[-1], spacing(options.rate, rig.frame_rate))
        frames = [int(time) if time.is_integer() else time for time in times.tolist()]
        source = Source(rig, rig.evaluator, rig.writer, frames, frames, {})
        copied = set(map(animation.address_of, self._copied_curves()))
        baking = bake_curves(stage, source, self.bones, options.final, copied)
        with stage.staged(rig) if options.final else nullcontext():
            self.baked_curves, motion, _ = yield from part(baking, 0, 2)
        for address in copied:
            self.baked_curves.channels[0].pop(address, None)
        for index in self.yielded:
            self.baked_curves.channels[index].clear()
        self.warnings = tuple(dict.fromkeys(self.warnings + motion.warnings))
        self.baked_curves.events = [event for event in motion.events if math.ceil(event.frame) in self.frames]
        writing = write_actions(self.baked_curves, f"{rig.obj.name} Baked", options.tolerance, made)
        self.targets = yield from part(writing, 1, 2)
        for block in (target[0] for target in self.targets if target[0].library):
            raise AnimGraphError(f"Shape keys '{block.name}' are linked, so their bake could not be saved")
        for curve in self._copied_curves():
            copy_curve(curve, self.targets[0].action, self.targets[0].slot)

    def earlier_bakes(self) -> list[Action]:
        blocks = (block for index, block in enumerate(self.rig.animated_ids) if index not in self.yielded)
        return list(filter(None, (rig_backup.record_of(block).baked_action for block in blocks)))

    def hand_over(self) -> None:
        baked = {block: (action, slot) for block, action, slot, _ in self.targets}
        for target in self.targets:
            target.action.animgraph.baked_range = self.frames[0], self.frames[-1]  # type: ignore[attr-defined]
        rows = enumerate(zip(self.rig.animated_ids, self.baked_curves.own_values, strict=True))
        for block, own_values in (row for index, row in rows if index not in self.yielded):
            if old := bakes.drop(block):
                self.replaced.setdefault(old, baked.get(block, self.targets[0][1:])[0])
            if block in baked:
                rig_backup.store_own_values(block, own_values)
                bakes.hand_over(block, *baked[block])

    def settle(self) -> None:
        """To follow the switching off of the graph."""
        if self.options.bones != "all":
            armature.restore_pose(self.rig.obj, json.loads(rig_backup.record_of(self.rig.obj).pose))
        if self.options.final:
            bakes.silence(self.rig.obj, self.bones)
        for old, action in self.replaced.items():
            if not old.library and not bakes.covers(action, old):
                ownership.disown(old)

    @property
    def names(self) -> dict[Any, str]:
        return action_names(self.targets, f"{self.rig.obj.name} Baked")

    def finish(self) -> Bake:
        """The earlier bakes have given up their names."""
        for action, name in self.names.items():
            action.name = name
            ownership.stamp(action, written_digests(self.targets))
        return Bake(self.targets[0].action, self.warnings)

    def _copied_curves(self) -> list[FCurve]:
        """The object's keys, such as its path, are kept whole, also beyond the frames that are baked."""
        if not animation.plays_unblended(self.rig.obj):
            return []
        parameters = set(map(custom_property, self.rig.definition.parameters))
        curves = animation.active_curves(self.rig.obj).values()
        return [c for c in curves if not c.data_path.startswith("pose.") and c.data_path not in parameters]
