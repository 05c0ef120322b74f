"""What the recorded inputs of each rig depend on, through the graphs of other rigs too."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np

from ...runtime import Clip
from ...runtime.nodes.dynamics.bone_dynamics import BoneDynamics
from ...runtime.rig.scene_query import SceneQuery
from ..data.animated_ids import split_curve_name
from ..data.arrays import read_array
from ..editor.describe import describe
from ..scene.forces import ABSORPTION
from ..storage.parameters import addresses_of
from ..storage.targets import find_collection, find_object
from .inputs.recording_migration import migrate
from .inputs.sources import Sources
from .rig import LiveRig

#: The kinds of query that read where something is. The others that read an object need its shape.
_TRANSFORM_KINDS = ("rig", "object", "body", "bone", "weather", "fan")


class Links:
    """For the running rigs of a scene, as they are now."""

    def __init__(self, rigs: Sequence[LiveRig], scene: Any) -> None:
        self._scene = scene
        self._written: dict[int, set[str]] = {uid: set() for rig in rigs for uid in rig.animated_uids}
        self._owners: dict[int, LiveRig] = {}
        for rig in rigs:
            for id_index, ref in rig.writer.curves:
                self._written[rig.animated_uids[id_index]].add(ref.path)
            for at, uid in enumerate(rig.animated_uids):
                if at not in rig.yielded or uid not in self._owners:
                    self._owners[uid] = rig
        self._of_graph = cache(_graph_fingerprint)
        self._poses: dict[tuple[LiveRig, bool], Sources] = {}

    def link(self, rig: LiveRig) -> None:
        """Tell a rig which rigs must be posed to record its inputs, and whether its recording still holds."""
        inputs, own = rig.inputs, Sources(self._scene, self._written)
        _add_inputs(own, rig, inputs.recorded_paths, inputs.scene_reader.recorded)
        poses: dict[LiveRig, Sources] = {}
        waiting = [own]
        while waiting:
            for other in {self._owners[uid] for uid in waiting.pop().posed} - poses.keys():
                # Hair hangs on its rig's own bones and does not move them, so tuning it invalidates nothing.
                poses[other] = self._pose(other, with_dynamics=other is not rig)
                waiting.append(poses[other])
        rig.upstream = list(poses)
        rig.is_simulated = own.is_simulated or inputs.scene_reader.is_simulated
        reads_scene = any(query.function or query.kind == "weather" for query in inputs.scene_reader.recorded)
        rig.needs_scene = own.needs_scene or rig.is_simulated or reads_scene
        for fingerprint in sorted(pose.fingerprint for pose in poses.values()):
            own.add_stored(fingerprint)
        # Version 1 knew nothing of other rigs' graphs, so such a recording is made anew.
        if inputs.recording and not poses:
            winds = inputs.scene_reader.sources(SceneQuery("weather"))
            migrate(rig.obj, inputs.recording, winds, own.fingerprint)
        inputs.depend_on(
            [own, *(poses[each] for each in sorted(poses, key=lambda rig: rig.animated_uids[0]))]
        )

    def _pose(self, rig: LiveRig, with_dynamics: bool) -> Sources:
        if (rig, with_dynamics) not in self._poses:
            found = self._poses[rig, with_dynamics] = Sources(self._scene, self._written)
            found.start = rig.binding.start
            found.add_unstored((rig.animated_uids[0], rig.revision))
            found.add_stored(self._of_graph(rig.obj.animgraph.graph, with_dynamics))
            found.add_stored(list(map(_clip_fingerprint, rig.binding.clips.values())))
            _add_settings(found, rig)
            used = {
                n: each
                for n, each in rig.definition.parameters.items()
                if rig.evaluator.stage_of(n) is not None
            }
            input_paths = (path for path, _ in addresses_of(used))
            _add_inputs(found, rig, input_paths, rig.inputs.scene_reader.queries)
        return self._poses[rig, with_dynamics]


def _add_inputs(
    found: Sources, rig: LiveRig, parameters: Iterable[str], queries: Sequence[SceneQuery]
) -> None:
    paths = set(parameters)
    for query in queries:
        if query.kind == "value":
            paths.add(split_curve_name(query.name)[1][0])
        elif query.kind == "absorption":
            for path, _ in ABSORPTION if (obj := rig.inputs.scene_reader.object_of(query)) else ():
                found.value(obj, path)
        elif query.function:
            # Another add-on's node is given the rig, but may read anything. Only a look at a frame tells.
            found.transform(rig.obj)
        else:
            for obj in filter(None, rig.inputs.scene_reader.sources(query)):
                found.transform(obj, query.bone) if query.kind in _TRANSFORM_KINDS else found.shape(obj)
        if query.kept:
            found.add(query.kept)
        if query.kind == "weather":
            found.value(rig.inputs.scene_reader.scene, "gravity")
            found.add(rig.inputs.scene_reader.scene.use_gravity)
    for path in sorted(paths):
        found.value(rig.obj, path)


def _add_settings(found: Sources, rig: LiveRig) -> None:
    """All else that decides a pose."""
    obj, binding = rig.obj, rig.binding
    particulars = (getattr(binding.settings, each.name) for each in fields(binding.settings) if each.compare)
    found.add_stored([sorted(each) if isinstance(each, frozenset) else each for each in particulars])
    modes = binding.layout.rotation_modes
    found.add((binding.start, rig.frame_rate, rig.debug.preview, bool(rig.playing_clip), modes))
    found.add([id(hook) for hooks in binding.hooks.values() for hook in hooks])
    found.animated(obj)
    if obj.pose:
        found.add(read_array(obj.data.bones, "matrix_local", 16).tobytes())
    collections = filter(None, (find_collection(name, obj) for name in rig.evaluator.collections))
    objects = (each for collection in collections for each in collection.all_objects if each != obj)
    for each in (*filter(None, (find_object(name, obj) for name in rig.evaluator.paths)), *objects):
        found.shape(each)
    for each in rig.inputs.scene_reader.skinned(rig.evaluator.collections):
        found.shape(each)


def _graph_fingerprint(graph: Any, with_dynamics: bool) -> bytes:
    described = describe(graph, with_layout=False)
    for canvas in () if with_dynamics else (described, *described.groups.values()):
        for node in (node for node in canvas.nodes.values() if node.type == BoneDynamics.type):
            node.settings = {"pose": node.settings.get("pose")}
    return hashlib.blake2b(repr(described).encode()).digest()


def _clip_fingerprint(clip: Clip | str) -> bytes:
    if isinstance(clip, str) or not clip.is_usable():
        return b""
    if _clip_fingerprint not in clip.derived:
        digest = hashlib.blake2b(repr((clip.channels, clip.start, clip.end, clip.frame_rate)).encode())
        # In 32 bits, as the last ones of a fitted curve may differ between machines.
        for table in clip.spline.tables:
            digest.update(np.asarray(table, np.float32).tobytes())
        clip.derived[_clip_fingerprint] = digest.digest()
    return bytes(clip.derived[_clip_fingerprint]) + repr(clip.markers).encode()
