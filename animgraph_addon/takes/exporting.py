"""Exporting takes to .glb and .fbx files, with their events beside them.

The takes of a file are laid end to end in one action, a sample on each frame, which the character plays
while Blender's exporter runs. NLA strips cut that apart for FBX, and `recut` for glTF.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...runtime import AnimGraphError, Problem
from ...runtime.animation.clip import TRANSFORMS
from ...runtime.formats.event_file import TakeEvents, write_events
from ...runtime.formats.glb_file import Cut, recut
from ...runtime.formats.text_files import flush, replacing
from ...runtime.limits import LAST_FRAME
from .. import versions
from ..bake.baked_curves import BakedCurves, Channel, Target, transform_of, write_actions
from ..bake.options import Options, is_whole, spacing
from ..bake.pipeline import switched_on
from ..bake.staging import Observer, Stage, rigs_behind
from ..data import animation
from ..data.frame_rates import set_rate, whole_rate
from ..data.hierarchy import bone_shapes
from ..data.paths import Address, PropertyRef
from ..data.temporary_changes import TemporaryChanges
from ..files import exporters
from ..jobs import Job, part
from ..live.changes import layer_of
from ..live.rig import LiveRig
from ..live.session import scene_of, session
from ..scene.evaluation import in_temporary_scene
from ..scene.placement import lineage
from ..storage import armature, bakes, rig_backup
from . import props
from .baking import OptionsOf, TakeResult, add_strip, prepare_takes, result_of, trim
from .editing import chosen_takes
from .sampling import SampledTake, sample_take

FORMATS = (".glb", ".fbx")
FBX_KEEPS_KEYS = Problem("Keys are not reduced in an .fbx file, which holds every sample", is_error=False)
_AT_REST = {"rotation_quaternion": (1, 0, 0, 0), "rotation_axis_angle": (0, 0, 1, 0), "scale": (1, 1, 1)}


class Delivery(NamedTuple):
    """One file to write, and that of its events if any."""

    rig: Any
    takes: list[str]
    path: Path
    events: Path | None

    @property
    def paths(self) -> list[Path]:
        return [self.path, self.events] if self.events else [self.path]


def deliveries(
    objects: Sequence[Any], names: Collection[str] | None, path: Path, split: bool, events: str | None
) -> list[Delivery]:
    """A file holds one rig. With several, or with one file for each take, their names join `path`'s."""
    if path.suffix.lower() not in FORMATS:
        raise AnimGraphError(f"Cannot write {path}: takes are exported to .glb or .fbx")
    chosen, taken, found = chosen_takes(objects, names), set(), list[Delivery]()
    for obj, takes in chosen.items():
        for group in [[name] for name in takes] if split else [takes]:
            labels = [obj.name] * (len(objects) > 1) + group * split
            stem = wanted = "_".join((path.stem, *map(_file_safe, labels)))
            # Some disks take names for the same that differ only in case, or in how an accent is written.
            while (key := unicodedata.normalize("NFC", stem).casefold()) in taken:
                stem = f"{wanted}_{len(found) + 1}" if stem == wanted else f"{stem}_"
            taken.add(key)
            beside = path.with_name(f"{stem}.events.{events}") if events else None
            found.append(Delivery(obj, group, path.with_name(stem + path.suffix), beside))
    return found


def export_takes(wanted: Sequence[Delivery], options_of: OptionsOf) -> Job[list[TakeResult]]:
    """No file is replaced until all are complete."""
    chosen: dict[Any, list[str]] = {}
    for delivery in wanted:
        chosen.setdefault(delivery.rig, []).extend(delivery.takes)
        for path in (path for path in delivery.paths if path.is_dir()):
            raise AnimGraphError(f"Cannot write {path}: it is a folder")
    results: list[TakeResult] = []
    with ExitStack() as complete, switched_on(list(chosen)), Stage() as stage, ExitStack() as stack:
        yield from part(prepare_takes(chosen), 0, len(wanted) + 1)
        rigs = session.each_rig(delivery.rig for delivery in wanted)
        # Exporters evaluate all of their scene on every frame, so each of many rigs gets one to itself.
        is_crowd = len(chosen) > 1
        apart = stack.enter_context(in_temporary_scene(bpy.context.scene, ())) if is_crowd else None
        for done, (delivery, rig) in enumerate(zip(wanted, rigs, strict=True), 1):
            exporting = _export(delivery, rig, options_of(delivery.rig), stage, complete, apart)
            results += yield from part(exporting, done, len(wanted) + 1)
    return results


def _export(
    delivery: Delivery,
    rig: LiveRig,
    options: Options,
    stage: Stage,
    complete: ExitStack,
    apart: Any,
) -> Job[list[TakeResult]]:
    obj, is_fbx = delivery.rig, delivery.path.suffix.lower() == ".fbx"
    takes, count = [obj.animgraph.takes[name] for name in delivery.takes], len(delivery.takes) + 2
    # No constraint or driver goes along into the file. Nor do the bones between those that deform.
    is_moved = bakes.motion_writers(obj, rig.binding.layout.bones) or any(
        transform_of(p) for p, _ in rig.writer.kept[0]
    )
    options = options._replace(final=bool(is_moved) or options.bones == "deform")
    warnings = [FBX_KEEPS_KEYS] if is_fbx and options.tolerance else []
    step = spacing(options.rate, rig.frame_rate)
    ranged = (take for take in takes if not (take.node and take.one_cycle))
    if is_fbx and (odd := [t.name for t in ranged if not is_whole(t.frame_end - t.frame_start, step)]):
        options = options._replace(rate=rig.frame_rate * math.ceil(1 / step))
        message = (
            f"Take '{odd[0]}' would end between two samples, so the .fbx file has {options.rate:g} a second"
        )
        warnings.append(Problem(message, is_error=False))
    rate, sampled = rig.frame_rate / spacing(options.rate, rig.frame_rate), []
    moving = props.Props(obj)
    observer = Observer(moving.look, moving.objects) if moving.objects else None
    with stage.staged(rig) as temporary:
        for done, take in enumerate(takes):
            sampled.append((yield from part(sample_take(stage, rig, take, options, observer), done, count)))
        starts = list(accumulate((len(each.baked_curves.frames) for each in sampled), initial=1))
        if starts[-1] > LAST_FRAME:
            raise AnimGraphError(f"A file holds at most {LAST_FRAME} samples; export a file for each take")
        made: list[Any] = []
        temporary.callback(bpy.data.batch_remove, made)
        mounts = moving.mounts([seen for each in sampled for seen in each.seen])
        baked_curves = _joined(rig, sampled, mounts)
        targets = yield from part(write_actions(baked_curves, ".Takes", None, made), count - 2, count)
        yield 1 - 1 / count
        scene, collection = scene_of(obj), _set_up_character(rig, targets, mounts, temporary)
        if apart and rigs_behind(scene, collection.objects) is not None:
            exporters.stand_in(apart, scene, temporary)
            scene = apart
        scene.collection.children.link(collection)
        partial, only_deforming = complete.enter_context(replacing(delivery.path)), options.bones == "deform"
        with bpy.context.temp_override(scene=scene, view_layer=layer_of(scene)):
            _set_time(scene, rate, starts[-1] - 1, temporary)
            if is_fbx:
                _cut_into_strips(targets[0], delivery.takes, starts, temporary)
                for target in (each for each in targets if each.block in mounts):
                    props.lead_by_empty(target, scene, temporary)
                more = {"bake_anim_use_nla_strips": True, "use_armature_deform_only": only_deforming}
                exporters.write(partial, delivery.path, collection=collection.name, **more)
            else:
                with whole_rate(scene) as written_rate:
                    exporters.write(
                        partial, delivery.path, collection=collection.name, export_def_bones=only_deforming
                    )
                cuts = [_cut(each, start, options) for each, start in zip(sampled, starts, strict=False)]
                recut(partial, cuts, written_rate, set(rig.binding.layout.bones) - sampled[0].bones)
    flush(partial)
    results = [result_of(obj, each)._replace(path=delivery.path) for each in sampled]
    if delivery.events:
        listed = [TakeEvents(r.name, r.seconds, bool(r.seam), rig.frame_rate, r.events) for r in results]
        write_events(partial := complete.enter_context(replacing(delivery.events)), listed)
        flush(partial)
    return [result._replace(warnings=(*warnings, *result.warnings)) for result in results]


def _cut(sampled: SampledTake, start: int, options: Options) -> Cut:
    baked_curves = sampled.baked_curves
    seconds = (baked_curves.frames - baked_curves.frames[0]) / baked_curves.frame_rate
    return Cut(sampled.name, start, seconds, options.tolerance, baked_curves.loops)


def _joined(rig: LiveRig, sampled: Sequence[SampledTake], mounts: Mapping[Any, props.Mount]) -> BakedCurves:
    """Frame 0 is the rest pose, which is what a file shows while no take plays."""
    all_curves, channels = [each.baked_curves for each in sampled], []
    for index, block in enumerate(rig.animated_ids):
        tables, joined = [baked_curves.channels[index] for baked_curves in all_curves], {}
        for address, example in {
            at: each for table in reversed(tables) for at, each in table.items()
        }.items():
            idle = _idle(block, address, example)
            columns = (
                table[address].values if address in table else np.full(len(baked_curves.frames), idle)
                for table, baked_curves in zip(tables, all_curves, strict=True)
            )
            joined[address] = Channel(np.concatenate(([idle], *columns)), example.is_discrete)
        channels.append(joined)
    for prop, mount in mounts.items():
        matrices = [seen[prop].matrices[mount] for each in sampled for seen in each.seen]
        channels.append(props.channels([matrices[0], *matrices]))
    frames = np.arange(1.0 + sum(len(baked_curves.frames) for baked_curves in all_curves))
    return BakedCurves([*rig.animated_ids, *mounts], frames, rig.frame_rate, channels)


def _idle(block: Any, address: Address, example: Channel) -> float:
    """What a channel holds where no take keys it."""
    if found := transform_of(address[0]):
        return _AT_REST.get(found[1], (0, 0, 0))[address[1]]
    if example.is_own:
        return float(example.values[0])
    own = rig_backup.own_values(block) if rig_backup.is_taken(block) else {}
    return own.get(address, PropertyRef(address).get(block) or 0.0)


def _set_up_character(
    rig: LiveRig, targets: Sequence[Target], mounts: Mapping[Any, props.Mount], temporary: TemporaryChanges
) -> Any:
    """Have the character play nothing but the targets. Returns a new collection of its objects."""
    obj, scene = rig.obj, scene_of(rig.obj)
    character = [
        each
        for each in scene.objects
        if not {obj, *mounts}.isdisjoint(lineage(each))
        or each.find_armature() == obj
        or (each.type == "EMPTY" and each in lineage(obj))
    ]
    objects = set(character) - bone_shapes()
    if (active := bpy.context.object) and active.mode != "OBJECT":
        temporary.callback(bpy.ops.object.mode_set, mode=active.mode)
        bpy.ops.object.mode_set(mode="OBJECT")
    temporary.callback(armature.restore_pose, obj, armature.read_pose(obj))
    for block in {*objects, *rig.animated_ids}:
        _silence(block, temporary)
    for each in (*obj.constraints, *bakes.motion_writers(obj, rig.binding.layout.bones)):
        temporary.change(each, mute=True)
    for curve in animation.drivers(obj):
        if curve.data_path.removeprefix("delta_") in TRANSFORMS or curve.data_path.startswith('["'):
            temporary.change(curve, mute=True)
    for bone in armature.pose_bones(obj):
        bone.matrix_basis.identity()
    for block in filter(rig_backup.is_taken, rig.animated_ids):
        for address, value in rig_backup.own_values(block).items():
            temporary.note(block, address)
            PropertyRef(address).set(block, value)
    for prop, mount in mounts.items():
        props.hang(prop, mount, temporary)
    for block, action, slot, _ in targets:
        for curve in versions.fcurves(action, slot) or ():
            if not transform_of(curve.data_path):
                temporary.note(block, animation.address_of(curve))
        if not block.animation_data:
            temporary.callback(block.animation_data_clear)
        versions.assign(block.animation_data_create(), action, slot)
    collection = bpy.data.collections.new("AnimGraph Export")
    temporary.callback(bpy.data.collections.remove, collection)
    for each in character:
        if each in objects:
            collection.objects.link(each)
    return collection


def _silence(block: Any, temporary: TemporaryChanges) -> None:
    if data := animation.animation_of(block):
        temporary.change(data, use_tweak_mode=False)
        temporary.change(data, use_nla=True, **rig_backup.PLAIN_MIXING)
        temporary.callback(versions.assign, data, data.action, versions.slot_of(data))
        data.action = None
        for track in data.nla_tracks:
            temporary.change(track, is_solo=False, mute=True)


def _set_time(scene: Any, rate: float, last: int, temporary: TemporaryChanges) -> None:
    for owner, names in ((scene, ("frame_start", "frame_end")), (scene.render, ("fps", "fps_base"))):
        for name in names:
            temporary.callback(setattr, owner, name, getattr(owner, name))
    set_rate(scene, rate)
    scene.frame_start, scene.frame_end = 0, last
    # Only a depsgraph that the context has asked for writes its results to the objects, where exporters read.
    bpy.context.evaluated_depsgraph_get()
    scene.frame_set(0)


def _cut_into_strips(
    target: Target, names: Sequence[str], starts: Sequence[int], temporary: TemporaryChanges
) -> None:
    """The exporter makes a take of each strip. Shape keys play along, as the strips stay where they were."""
    tracks = target.block.animation_data.nla_tracks
    # Blender would number a strip whose name another has, such as that of the same take baked.
    for strip in [strip for strip in animation.strips(tracks) if strip.name in names]:
        temporary.change(strip, name="AnimGraph Aside")
    for name, start, end in zip(names, starts, starts[1:], strict=False):
        track, strip = add_strip(target, name, start)
        temporary.callback(tracks.remove, track)
        trim(strip, start, end - 1)
        strip.extrapolation = "NOTHING"


def _file_safe(name: str) -> str:
    """Without what any system forbids in the name of a file."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)
