"""Stepping through the timeline for the quality report, and reading a rig as Blender evaluates it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...runtime import AnimGraphError, Vec
from ...runtime.analysis import quality
from ...runtime.analysis.feet import Foot, chosen_feet, find_all_feet
from ...runtime.analysis.quality_faults import TOLERANCE
from ...runtime.analysis.quality_report import QualityReport
from ...runtime.limits import LAST_FRAME
from ...runtime.maths.arrays import Floats
from ...runtime.nodes.locomotion.follow_path import FollowPath
from ...runtime.nodes.locomotion.foot_lock import FootLock
from ...runtime.rig.ground_space import GroundSpace
from ..data import clock
from ..data.arrays import read_array
from ..jobs import Job, part
from ..live.changes import depsgraph_of
from ..live.session import scene_of, session
from ..live.timeline import record_missing
from ..scene.ground_and_path import GroundMeshes, PathCurve
from ..storage import armature
from ..storage.settings import graph_of, is_enabled, scene_rate
from .quality_skin import SkinSampler, swinging_bones

#: Each sample stores a matrix for every bone, so their number is limited.
MOST_SAMPLES = 100_000
Found = TypeVar("Found")


class QualityOptions(NamedTuple):
    """The options of a quality report. One that is None is taken from the scene or from the rig's graph."""

    first: int | None = None
    last: int | None = None
    #: Samples a second.
    rate: float | None = None
    #: The names of a collection and of a curve, or "" for none.
    ground: str | None = None
    path: str | None = None
    #: The height of level ground.
    level: float | None = None
    #: The ankles.
    feet: Sequence[str] | None = None
    #: In leg lengths.
    contact_height: float = quality.CONTACT_HEIGHT
    #: In leg lengths: a slide or a penetration of more is a fault.
    tolerance: float = TOLERANCE
    #: Whether the meshes are measured, and the bones that cloth hangs from.
    skin: bool = True
    cloth: Sequence[str] | None = None


def options_from_graph(rig: Any) -> QualityOptions:
    """The ground, the path and the feet that the rig's graph names, also if it is baked or switched off."""
    nodes = graph.definition().nodes if (graph := graph_of(rig)) else ()
    locks = [node.settings for node in nodes if node.type is FootLock]
    paths = [node.settings for node in nodes if node.type is FollowPath and node.settings["mode"] == "curve"]
    own = rig.animgraph.path if paths else None
    return QualityOptions(
        ground=next((each["ground"] for each in locks if each["ground"]), ""),
        path=own.name_full if own else next((each["object"] for each in paths if each["object"]), ""),
        feet=next((each["feet"] for each in locks if each["feet"]), ()),
    )


def _frames(first: int, last: int, per_frame: float) -> Floats:
    """Evenly spaced, with both ends and at least so many for each frame."""
    if last < first:
        raise AnimGraphError(f"The last frame, {last}, is before the first, {first}")
    count = math.ceil((last - first) * per_frame - 1e-3) + 1
    if count > MOST_SAMPLES or max(-first, last) > LAST_FRAME:
        raise AnimGraphError(
            f"A report takes at most {MOST_SAMPLES} samples, between frames -{LAST_FRAME} and {LAST_FRAME}"
        )
    return np.linspace(first, last, count).round(5)


class QualitySampler:
    """It fills in what the report says about the run itself, and leaves the figures open."""

    def __init__(self, rig: Any, options: QualityOptions) -> None:
        self.rig, self.options, self.scene = rig, options, scene_of(rig)
        start, end = clock.frame_range(self.scene)
        first = start if options.first is None else options.first
        last = end if options.last is None else options.last
        fps = scene_rate(self.scene)
        self.frames = _frames(first, last, (options.rate or fps) / fps)
        rate = fps * (len(self.frames) - 1) / (last - first) if last > first else fps
        self.report = QualityReport(rig.name, first, last, rate)
        self.skeleton, settings = armature.read_skeleton(rig), rig.animgraph
        self.ground_space = GroundSpace(self.skeleton, up_axis=settings.up_axis.removeprefix("AUTO"))
        graphs = options_from_graph(rig)
        self.feet = self._chosen("Feet", options.feet, graphs.feet, self._named_feet) or self._found_feet()
        self.ground = self._chosen(
            "Ground", options.ground, graphs.ground, lambda name: GroundMeshes(name, rig)
        )
        self.path = self._chosen("Path", options.path, graphs.path, lambda name: PathCurve(name, rig))
        #: The deforming bones. Control bones are left out, as they may jump with no visible effect.
        self.shown = [i for i, posed in enumerate(rig.pose.bones) if posed.bone.use_deform] or list(
            range(len(self.skeleton.bones))
        )
        #: The bones under which the ground is queried.
        self.queried = [self.ground_space.hips, *(bone for foot in self.feet for bone in foot.bones)]
        self.bones = list(dict.fromkeys(self.queried + self.shown))
        count = len(self.frames)
        self.matrices: Any = np.empty((count, len(self.bones), 3, 4), np.float32)
        #: For each sample: the object's matrix, how far the hips are off the path, and `GroundMeshes.under`.
        self.worlds, self.path_distances = np.empty((count, 4, 4)), np.zeros(count)
        self.grounds = np.full((count, len(self.queried), 4), np.nan)
        swinging = swinging_bones(rig, self.skeleton, options.cloth)
        self.skin = SkinSampler(rig, self.skeleton, swinging, self.ground, count)

    def run(self) -> Job[None]:
        live = session.found(self.rig, verify=True) if is_enabled(self.rig) else None
        if live and live.is_running and live.needs_recording(self.report.last):
            yield from part(record_missing([self.rig], self.report.last), 0, 10)
        errors: dict[str, None] = {}
        for sample, frame in enumerate(self.frames.tolist()):
            yield (done := (1 + 9 * sample / len(self.frames)) / 10)
            self._sample(sample, frame)
            if self.options.skin:
                yield from (done for _ in self._sample_skin(sample, frame))
            if live:
                errors |= dict.fromkeys(str(each) for each in live.problems() if each.is_error)
        notes = self.report.notes
        notes += self.skin.notes
        notes += [f"The graph has an error. {error}" for error in errors]
        if live and (alone := live.debug.preview or live.playing_clip):
            notes.append(f"The rig plays '{alone}' alone, and not its graph")
        if self.rig.data.pose_position == "REST":
            notes.append("The armature is in Rest Position")

    def _chosen(self, what: str, named: Any, graphs: Any, read: Callable[[Any], Found]) -> Found | None:
        """A bad name in the options is an error. A bad name in the graph only adds a note."""
        try:
            return read(name) if (name := graphs if named is None else named) else None
        except AnimGraphError as error:
            if named is not None:
                raise AnimGraphError(f"{what}: {error}") from None
            self.report.notes.append(f"The graph's {what} cannot be used. {error}")
            return None

    def _named_feet(self, ankles: Sequence[str]) -> list[Foot]:
        return chosen_feet(self.ground_space, ankles) if ankles else []

    def _found_feet(self) -> list[Foot]:
        try:
            return find_all_feet(self.ground_space)
        except AnimGraphError as error:
            self.report.notes.append(f"{error}. Name the ankles to have slide and penetration measured")
            return []

    def _sample(self, sample: int, frame: float) -> None:
        self.scene.frame_set(math.floor(frame), subframe=frame % 1)
        depsgraph, name = depsgraph_of(self.scene), self.rig.name
        if depsgraph is None or not (shown := self.rig.evaluated_get(depsgraph)).is_evaluated:
            raise AnimGraphError(f"Rig '{name}' is disabled in the viewport, so Blender does not pose it")
        flat = read_array(shown.pose.bones, "matrix", 16).reshape(-1, 4, 4).swapaxes(1, 2)
        for foot in self.feet:
            flat[foot.bones, :3, 3] = foot.points(flat[foot.bones])
        world = self.worlds[sample] = np.array(shown.matrix_world)
        matrices = self.matrices[sample] = world[:3] @ flat[self.bones]
        if not np.isfinite(self.matrices[sample]).all():
            raise AnimGraphError(f"Rig '{name}' has bones with no finite position on frame {frame:g}")
        points = [Vec(*matrices[self.bones.index(bone), :, 3].tolist()) for bone in self.queried]
        if self.ground:
            vertical_scale = float(np.linalg.norm(world[:3, :3] @ self.ground_space.axes[2]))
            climb = 0.25 * self.ground_space.size * vertical_scale
            self.grounds[sample] = self.ground.under(points, climb, depsgraph, frame)
        if self.path:
            self.path_distances[sample] = self.path.distance(points[0], depsgraph, frame)

    def _sample_skin(self, sample: int, frame: float) -> Job[None]:
        depsgraph = depsgraph_of(self.scene)
        if not sample:
            yield from self.skin.prepare(self.scene, depsgraph, self.ground_space.size * self.scale(1))
            # That has taken the rig to Rest Position and back.
            self._sample(sample, frame)
        yield from self.skin.sample(sample, frame, depsgraph)

    def scale(self, samples: int | None = None) -> float:
        """The world's units in one of the armature's, on the first samples or on all."""
        ups = self.worlds[:samples, :3, :3] @ self.ground_space.axes[2]
        return float(np.median(np.linalg.norm(ups, axis=1)))
