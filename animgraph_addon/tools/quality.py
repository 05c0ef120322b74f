"""The quality report: stepping through the timeline, and measuring a rig as Blender evaluates it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...runtime import AnimGraphError, Vec
from ...runtime.analysis import quality
from ...runtime.analysis.feet import Foot, chosen_feet, find_all_feet
from ...runtime.analysis.quality import LegMeasures, Motion
from ...runtime.analysis.quality_faults import POP_ANGLE, POP_TOLERANCES, TOLERANCE, Series, faults_in, sudden
from ...runtime.analysis.quality_report import Fault, QualityReport
from ...runtime.errors import listing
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
from ..live.timeline import record_missing, walking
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


def measure(rig: Any, options: QualityOptions) -> Job[QualityReport]:
    if rig.type != "ARMATURE" or not rig.data.bones:
        raise AnimGraphError(f"'{rig.name}' is not an armature with bones")
    if rig.mode == "EDIT":
        raise AnimGraphError(f"Rig '{rig.name}' is in Edit mode")
    if any(live.live_input for live in session.rigs.values()):
        raise AnimGraphError("A rig is being performed; stop that first")
    sampler = _Sampler(rig, options)
    # A change of frame drops a pose that is not keyed yet.
    pose = armature.read_pose(rig)
    try:
        with walking(sampler.scene):
            yield from sampler.run()
    finally:
        if armature.read_pose(rig) != pose:
            armature.restore_pose(rig, pose)
    return sampler.report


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


class _Sampler:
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
        self.grounds = np.full((count, len(self.queried), 2), np.nan)
        swinging = swinging_bones(rig, self.skeleton, options.cloth)
        self.skin = SkinSampler(rig, self.skeleton, swinging, self.ground, count)

    def run(self) -> Job[None]:
        live = session.found(self.rig, verify=True) if is_enabled(self.rig) else None
        if live and live.is_running and live.needs_recording(self.report.last):
            yield from part(record_missing([self.rig], self.report.last), 0, 11)
        errors: dict[str, None] = {}
        for sample, frame in enumerate(self.frames.tolist()):
            yield (done := (1 + 9 * sample / len(self.frames)) / 11)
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
        yield from part(self._measure(), 10, 11)
        self.report.faults.sort(key=lambda fault: fault.worst.frame)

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
            yield from self.skin.prepare(self.scene, depsgraph, self.ground_space.size * self._scale(1))
            # That has taken the rig to Rest Position and back.
            self._sample(sample, frame)
        yield from self.skin.sample(sample, frame, depsgraph)

    def _scale(self, samples: int | None = None) -> float:
        """The world's units in one of the armature's, on the first samples or on all."""
        ups = self.worlds[:samples, :3, :3] @ self.ground_space.axes[2]
        return float(np.median(np.linalg.norm(ups, axis=1)))

    @property
    def _tolerance(self) -> float:
        """In the world's units. A rig without feet is taken to be two legs tall."""
        return self.options.tolerance * (self.report.leg_length or self.ground_space.size * self._scale() / 2)

    def _measure(self) -> Job[None]:
        report, hips = self.report, self.ground_space.hips
        matrices = dict(zip(self.bones, self.matrices.swapaxes(0, 1), strict=True))
        motion = Motion(self.frames, 1 / report.rate, list(self.skeleton.index), matrices)
        if self.feet:
            self._measure_feet(motion)
        self._measure_skin(motion)
        if self.path:
            report.path, report.mean_path_distance = self.path.name, float(self.path_distances.mean())
            distances = self.path_distances
            report.path_distance = motion.figure(distances.max(), int(distances.argmax()), hips)
        if len(self.frames) < quality.FEWEST:
            report.notes.append(f"Pops and the loop seam take at least {quality.FEWEST} samples")
            return
        yield from self._measure_pops(motion)
        floors = np.nan_to_num(self.grounds[:, 0, 0], nan=report.level or 0.0)
        report.seam = quality.seam(motion, self._body(motion), hips, floors)

    def _measure_pops(self, motion: Motion) -> Job[None]:
        #: In position and in angle: all jumps, and those that stand out.
        pops = [(Series.empty(len(self.frames)), Series.empty(len(self.frames))) for _ in range(2)]
        for done, bone in enumerate(self.shown):
            yield done / len(self.shown)
            parent = next(
                (each for each in self.skeleton.ancestry(bone)[1:] if each in motion.matrices), None
            )
            for (every, outstanding), steps in zip(pops, quality.steps_of(motion, bone, parent), strict=True):
                every.raise_to(np.append(-np.inf, quality.jumps(steps)), bone)
                outstanding.raise_to(np.append(0.0, sudden(steps)), bone)
        self.report.pop, self.report.pop_angle = (every.worst(motion) for every, _ in pops)
        self.report.faults += faults_in("pop", pops[0][1], POP_TOLERANCES * self._tolerance, motion)
        self.report.faults += faults_in("pop_angle", pops[1][1], POP_ANGLE, motion)

    def _measure_skin(self, motion: Motion) -> None:
        report, in_ground, level = self.report, self.skin.in_ground, self.options.level
        if in_ground and not self.ground:
            # Ground at the height of the toes' joints would have every sole in it.
            if level is None and report.level == float(np.median(self.worlds[:, 2, 3])):
                level = report.level
            if level is None:
                report.notes.append("Give a Ground or a Level to have the skin measured against it")
            in_ground = None if level is None else Series(in_ground.values + level, in_ground.bones)
        if in_ground:
            report.skin_penetration = in_ground.worst(motion)
            # The joints only guess at what the skin shows.
            report.faults = [fault for fault in report.faults if fault.kind != "penetration"]
            report.faults += faults_in("skin_penetration", in_ground, self._tolerance, motion)
        if in_body := self.skin.in_body:
            report.cloth_penetration = in_body.worst(motion)
            report.faults += faults_in("cloth_penetration", in_body, self._tolerance, motion)

    def _body(self, motion: Motion) -> list[int]:
        """The body's bones: not the roots, nor bones beside the hips that stay behind as the hips travel."""
        hips, ancestry = self.ground_space.hips, self.skeleton.ancestry
        return [hips] + [
            bone
            for bone in self.shown
            if bone not in ancestry(hips)
            and (hips in ancestry(bone) or bone in self.queried or np.ptp(motion.heads([bone]), axis=0).any())
        ]

    def _measure_feet(self, motion: Motion) -> None:
        report, notes = self.report, self.report.notes
        if not (scale := self._scale()):
            raise AnimGraphError(f"Rig '{self.rig.name}' has a scale of zero")
        measures, level = LegMeasures(self.ground_space, self.feet, scale), self.options.level
        report.leg_length = measures.leg_length
        report.level = quality.level_under(motion, measures, self.worlds[:, 2, 3]) if level is None else level
        is_missed = np.isnan(self.grounds[..., :1])
        if self.ground:
            report.ground = self.ground.name
            if self.ground.left_out:
                notes.append(f"The ground leaves out {listing(self.ground.left_out, 3)}: they change shape")
            if len(missed := self.frames[is_missed[:, 1:].any(axis=(1, 2))]):
                notes.append(
                    f"A foot is beside '{report.ground}', first on frame {missed[0]:g}. "
                    f"There the ground is level, at a height of {report.level:.4g}"
                )
        grounds = np.where(is_missed, (report.level, 1.0), self.grounds)
        clearances = (motion.heads(self.queried)[..., 2] - grounds[..., 0]) * grounds[..., 1]
        depths = Series.empty(len(self.frames))
        for foot in self.feet:
            own = clearances[:, [self.queried.index(bone) for bone in foot.bones]]
            report.contacts += quality.contacts(motion, measures, foot, own, self.options.contact_height)
            for bone, below in zip(foot.bones, (measures.soles(foot) - own).T, strict=True):
                depths.raise_to(below, bone)
        report.contacts.sort(key=lambda contact: contact.first)
        report.penetration = depths.worst(motion)
        report.faults += faults_in("penetration", depths, self._tolerance, motion)
        if not (slides := [contact.slide for contact in report.contacts]):
            notes.append("No foot stays on the ground from one sample to the next, so no slide is measured")
            return
        report.slide, report.mean_slide = quality.worst(slides), sum(s.value for s in slides) / len(slides)
        if quality.is_on_the_spot(motion, measures, self.ground_space.hips, report.slide):
            notes.append("The rig stays on the spot, so its steps count as slide. Give it root motion")
            return
        sliding = (each for each in report.contacts if each.slide.value > self._tolerance)
        report.faults += (Fault("slide", each.first, each.last, each.slide) for each in sliding)
