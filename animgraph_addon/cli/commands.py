"""The implementation of each command."""

import json
import math
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...runtime import AnimGraphError, Graph, Problem, load_graph
from ...runtime.errors import listing, suggestion
from ...runtime.names import spelled
from .. import api, versions
from ..api.arguments import BAKE_OPTIONS, as_action, as_options
from ..api.takes import options_with
from ..bake import bake as bake_rigs
from ..bake.options import Options
from ..clips.visual_keying import is_relied_on
from ..data import clock
from ..data.animated_ids import can_be_rig
from ..data.paths import split_bone
from ..demo import write_demo
from ..editor.editing.build import build_tree
from ..files import characters
from ..jobs import finish
from ..live.session import session
from ..live.timeline import record_missing
from ..storage.armature import StoredPose, restore_pose
from ..storage.ownership import is_untouched
from ..storage.settings import graph_of, is_enabled
from ..takes import editing, exporting
from ..tools.importing import import_clips
from .imported_rigs import make_way_for
from .shards import NOTHING_TO_DO

#: The options that mean nothing without a graph.
_FOR_GRAPHS = ("clips", "keep_t_pose", "bone_map", "params", "set", "root_motion", "fps", "unkeyed")


class Report(NamedTuple):
    summary: str
    warnings: Sequence[Problem] = ()


def demo(arguments: Namespace) -> Report:
    return Report("\n".join(f"Wrote {path}" for path in write_demo(arguments.output)))


def check(arguments: Namespace) -> Report:
    rigs = _set_up(arguments)
    return Report(f"No errors in the graph of {listing(rig.name for rig in rigs)}", _warnings(rigs))


def attach(arguments: Namespace) -> Report:
    rigs = _set_up(arguments, from_first_frame=True)
    _spare_inputs(arguments, [arguments.output])
    warnings = _warnings(rigs)
    scene: Any = bpy.context.scene
    scene.frame_set(scene.frame_current)
    characters.save_file(arguments.output)
    return Report(f"Wrote {arguments.output}", warnings)


def bake(arguments: Namespace) -> Report:
    rigs = _set_up(arguments)
    scene: Any = bpy.context.scene
    first, last = arguments.frames or clock.frame_range(scene)
    _spare_inputs(arguments, [arguments.output])
    options, suffix = as_options(_bake_options(arguments), Options()), arguments.output.suffix.lower()
    # An exporter samples the bake again, so for it the keys are reduced afterwards.
    baked = options if suffix == ".blend" else options._replace(tolerance=None)
    results = finish(bake_rigs(rigs, first, last, baked))
    characters.save_file(arguments.output, (first, last), options.rate, options.tolerance)
    warnings = [warning for result in results for warning in result.warnings]
    warnings += [exporting.FBX_KEEPS_KEYS] if options.tolerance and suffix == ".fbx" else []
    return Report(f"Wrote frames {first} to {last} to {arguments.output}", warnings)


def export(arguments: Namespace) -> Report:
    rigs, options = _set_up(arguments), _bake_options(arguments)
    added = [name for rig in rigs for name in _add_takes(rig, arguments)]
    names = arguments.takes or added or None
    if not any(rig.animgraph.takes for rig in rigs):
        raise AnimGraphError(f"{arguments.input} has no takes; give some with --take-params or --each-state")
    for take in (take for rig in rigs for take in rig.animgraph.takes) if arguments.root_motion else ():
        take.root_motion = "RIG"
    if arguments.output.suffix.lower() == ".blend":
        _spare_inputs(arguments, [arguments.output])
        results = api.bake_takes(rigs, names, nla=arguments.nla, **options)
        characters.save_file(arguments.output)
        written = [arguments.output]
    else:
        wanted = exporting.deliveries(rigs, names, arguments.output, arguments.split, arguments.events)
        _spare_inputs(arguments, [path for delivery in wanted for path in delivery.paths])
        wanted = wanted[arguments.shard[0] - 1 :: arguments.shard[1]]
        results = finish(exporting.export_takes(wanted, options_with(options)))
        written = [path for delivery in wanted for path in delivery.paths]
    lines = [
        f"Take '{each.name}' of '{each.rig.name}': {each.seconds:.4g} s"
        + (f". {each.seam}" if each.seam else "")
        for each in results
    ]
    summary = "\n".join((*lines, *(f"Wrote {path}" for path in written))) or NOTHING_TO_DO
    return Report(summary, list(dict.fromkeys(warning for each in results for warning in each.warnings)))


def _add_takes(rig: Any, arguments: Namespace) -> list[str]:
    """Add the takes that the options describe, and return their names."""
    names: list[str] = []
    for paths, loops in ((arguments.take_params, False), (arguments.loop_params, True)):
        for path in paths:
            if (name := spelled(path.stem, [*names, *rig.animgraph.takes.keys()])) in names:
                raise AnimGraphError(f"Two files would both be the take '{name}'")
            if name in rig.animgraph.takes:
                _make_way(rig, name, arguments)
            names.append(api.add_take(rig, name, keys=path, loop=loops).name)
    return names + (api.add_state_takes(rig) if arguments.each_state else [])


def _make_way(rig: Any, name: str, arguments: Namespace) -> None:
    """Free the name of an existing take. A take that the user made is renamed if the .blend is saved."""
    take = rig.animgraph.takes[name]
    if arguments.output.suffix.lower() != ".blend" or (take.timeline and is_untouched(take.timeline)):
        editing.remove_take(rig, rig.animgraph.takes.find(name))
    else:
        take.name, take.use = editing.free_name(rig, f"{name} (earlier)"), False
        arguments.warnings.append(Problem(f"The earlier take is kept as '{take.name}'", is_error=False))


def _bake_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in BAKE_OPTIONS}


def _spare_inputs(arguments: Namespace, outputs: Sequence[Path]) -> None:
    given = [arguments.input, arguments.graph, arguments.params, arguments.bone_map, *arguments.clips]
    given += [path for name in ("take_params", "loop_params") for path in getattr(arguments, name, ())]
    libraries = [Path(bpy.path.abspath(each.filepath)) for each in bpy.data.libraries if each.users_id]
    saved_by: Any = bpy.data.version
    for output in outputs:
        if any(characters.is_same_file(output, path) for path in libraries):
            raise AnimGraphError(
                f"{output} is an input too, as a library that the result links to; write elsewhere"
            )
        is_input = (characters.is_same_file(output, path) for path in given if path)
        if not arguments.overwrite and any(is_input):
            raise AnimGraphError(f"{output} is an input too; write elsewhere, or replace it with --overwrite")
        is_newer = output.suffix.lower() == ".blend" and tuple(saved_by[:2]) > bpy.app.version[:2]
        if is_newer and characters.is_same_file(output, arguments.input):
            raise AnimGraphError(
                f"{output} was saved by Blender {saved_by[0]}.{saved_by[1]}, and this older one would lose "
                "some of it; write elsewhere"
            )


def report(arguments: Namespace) -> Report:
    graph = _open(arguments)
    live = [obj for obj in bpy.context.scene.objects if is_enabled(obj)]  # type: ignore[union-attr]
    if arguments.rig is None and len(live) == 1:
        arguments.rig = live[0].name
    (rig,) = _choose_rigs(arguments, needs_graph=False)
    frames = None
    if graph or (is_enabled(rig) and arguments.action is None):
        _start([rig], graph, arguments)
    else:
        for name in (name for name in _FOR_GRAPHS if getattr(arguments, name)):
            option = name.replace("_", "-")
            raise AnimGraphError(f"--{option} needs a graph, and rig '{rig.name}' is measured without one")
        if arguments.action is not None:
            _play(rig, as_action(arguments.action), arguments.poses.get(rig, {}))
        # Only a .blend file has a range of its own.
        has_range = arguments.input.suffix.lower() == ".blend" and arguments.action is None
        if not has_range and (action := rig.animation_data and rig.animation_data.action):
            frames = math.ceil(action.frame_range[0] - 1e-3), math.floor(action.frame_range[1] + 1e-3)
    first, last = arguments.frames or frames or (None, None)
    names = ("rate", "ground", "level", "path", "feet", "contact_height", "tolerance", "skin", "cloth")
    _spare_inputs(arguments, [arguments.output] if arguments.output else [])
    options = {name: getattr(arguments, name) for name in names}
    found = api.quality(rig, first, last, markers=bool(arguments.output), **options)
    if arguments.output:
        characters.save_file(arguments.output)
    return Report(json.dumps(found.as_json(), indent=2) if arguments.json else str(found))


def _play(rig: Any, action: Any, pose: StoredPose) -> None:
    """Have Blender play the action alone, with the bones that it does not key in `pose` or at rest."""
    slots = versions.slots(action, "OBJECT")
    slot = next((slot for slot in slots if slot[2:] == rig.name), slots[0] if slots else "")
    keyed = (split_bone(curve.data_path) for curve in versions.fcurves(action, slot) or ())
    if not any(found and rig.pose and found[0] in rig.pose.bones for found in keyed):
        raise AnimGraphError(f"Action '{action.name}' keys no bone of rig '{rig.name}'")
    rig.animgraph.enabled = False
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    restore_pose(rig, pose)
    animation = rig.animation_data_create()
    animation.use_tweak_mode = animation.use_nla = False
    versions.assign(animation, action, slot)


def _set_up(arguments: Namespace, from_first_frame: bool = False) -> list[Any]:
    """Open the input, and return the rigs to work on, each with its graph running."""
    graph = _open(arguments)
    return _start(_choose_rigs(arguments, needs_graph=graph is None), graph, arguments, from_first_frame)


def _open(arguments: Namespace) -> Graph | None:
    """Open the input, and return any graph that is given."""
    graph = load_graph(arguments.graph) if arguments.graph else None
    arguments.clips = characters.files_in(arguments.clips, arguments.input)
    arguments.unanimated = found = characters.open_file(arguments.input, arguments.fps)
    arguments.poses = {rig: pose for rig, pose in found.poses.items() if is_relied_on(pose, rig)}
    if bpy.context.mode.startswith("EDIT"):
        bpy.ops.object.mode_set(mode="OBJECT")
    return graph


def _start(
    rigs: list[Any], graph: Graph | None, arguments: Namespace, from_first_frame: bool = False
) -> list[Any]:
    imported = finish(import_clips(arguments.clips, not arguments.keep_t_pose, displaces=True))
    replaced = [f"{path} replaces the earlier action '{name}'" for path, name in imported.displaced]
    arguments.warnings += [Problem(message, is_error=False) for message in (*imported.errors, *replaced)]
    if arguments.bone_map:
        for rig in (rig for rig in rigs if rig.pose):
            api.set_bone_map(rig, arguments.bone_map)
    tree = build_tree(graph, arguments.graph.stem) if graph else None
    for rig in rigs:
        if tree and arguments.input.suffix.lower() != ".blend":
            make_way_for(tree, rig, arguments.unanimated)
        if rig in arguments.poses:
            # The importer has left one of the clips playing over this pose.
            restore_pose(rig, arguments.poses[rig])
            rig.animgraph.unkeyed = "POSE"
        if arguments.unkeyed:
            rig.animgraph.unkeyed = arguments.unkeyed.upper()
        if arguments.root_motion:
            rig.animgraph.root_motion = arguments.root_motion.upper()
        if arguments.set is not None:
            rig.animgraph.default_set = arguments.set
        if from_first_frame:
            rig.animgraph.start_frame = clock.frame_range(bpy.context.scene)[0]
        api.attach(rig, tree or graph_of(rig))
        if arguments.params:
            api.import_parameters(rig, arguments.params)
    return rigs


def _choose_rigs(arguments: Namespace, needs_graph: bool) -> list[Any]:
    scene: Any = bpy.context.scene
    rigs = {obj.name: obj for obj in scene.objects if can_be_rig(obj)}
    if arguments.rig is not None:
        arguments.rig = spelled(arguments.rig, rigs)
        if arguments.rig not in rigs:
            raise AnimGraphError(
                f"{arguments.input} has no rig '{arguments.rig}'{suggestion(arguments.rig, rigs)}"
            )
        rigs = {arguments.rig: rigs[arguments.rig]}
    if not rigs:
        raise AnimGraphError(f"{arguments.input} has no armature")
    if needs_graph:
        chosen = list(filter(is_enabled, rigs.values())) or list(filter(graph_of, rigs.values()))
        if not chosen:
            raise AnimGraphError(f"No rig in {arguments.input} has a graph; give one with --graph")
        return chosen
    chosen = [obj for obj in rigs.values() if obj.type == "ARMATURE"] or list(rigs.values())
    if len(chosen) > 1:
        names = listing(obj.name for obj in chosen)
        raise AnimGraphError(f"{arguments.input} has several rigs; choose one of {names} with --rig")
    return chosen


def _warnings(rigs: Sequence[Any]) -> list[Problem]:
    """Play the scene's frames and gather the problems. Errors are raised as one message."""
    first, last = clock.frame_range(bpy.context.scene)
    finish(record_missing(rigs, last))
    found: dict[Problem, None] = {}
    for obj in rigs:
        rig = session.rig(obj)
        problems = dict.fromkeys(rig.problems())
        for frame in range(first, last + 1):
            rig.player.pose(frame)
            problems |= dict.fromkeys(rig.player.problems)
        if errors := [str(problem) for problem in problems if problem.is_error]:
            raise AnimGraphError(f"Rig '{obj.name}'. " + ". ".join(errors))
        found |= problems
    return list(found)
