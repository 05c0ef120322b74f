"""The quality report: from the samples of a rig to its figures and faults."""

from typing import Any

import numpy as np

from ...runtime import AnimGraphError
from ...runtime.analysis import quality
from ...runtime.analysis.quality import LegMeasures, Motion
from ...runtime.analysis.quality_faults import POP_ANGLE, POP_TOLERANCES, Series, faults_in, sudden
from ...runtime.analysis.quality_report import Fault, QualityReport
from ...runtime.errors import listing
from ..jobs import Job, part
from ..live.session import session
from ..live.timeline import walking
from ..storage import armature
from .quality_sampler import QualityOptions, QualitySampler


def measure(rig: Any, options: QualityOptions) -> Job[QualityReport]:
    if rig.type != "ARMATURE" or not rig.data.bones:
        raise AnimGraphError(f"'{rig.name}' is not an armature with bones")
    if rig.mode == "EDIT":
        raise AnimGraphError(f"Rig '{rig.name}' is in Edit mode")
    if any(live.live_input for live in session.rigs.values()):
        raise AnimGraphError("A rig is being performed; stop that first")
    sampler = QualitySampler(rig, options)
    # A change of frame drops a pose that is not keyed yet.
    pose = armature.read_pose(rig)
    try:
        with walking(sampler.scene):
            yield from part(sampler.run(), 0, 11, 10)
    finally:
        if armature.read_pose(rig) != pose:
            armature.restore_pose(rig, pose)
    yield from part(_Figures(sampler).measure(), 10, 11)
    return sampler.report


class _Figures:
    def __init__(self, samples: QualitySampler) -> None:
        self.samples, self.report, self.options = samples, samples.report, samples.options

    @property
    def _tolerance(self) -> float:
        """In the world's units. A rig without feet is taken to be two legs tall."""
        return self.options.tolerance * (
            self.report.leg_length or self.samples.ground_space.size * self.samples.scale() / 2
        )

    def measure(self) -> Job[None]:
        samples = self.samples
        report, hips = self.report, samples.ground_space.hips
        matrices = dict(zip(samples.bones, samples.matrices.swapaxes(0, 1), strict=True))
        motion = Motion(samples.frames, 1 / report.rate, list(samples.skeleton.index), matrices)
        if samples.feet:
            self._measure_feet(motion)
        self._measure_skin(motion)
        if samples.path:
            report.path, report.mean_path_distance = samples.path.name, float(samples.path_distances.mean())
            distances = samples.path_distances
            report.path_distance = motion.figure(distances.max(), int(distances.argmax()), hips)
        if len(samples.frames) < quality.FEWEST:
            report.notes.append(f"Pops and the loop seam take at least {quality.FEWEST} samples")
        else:
            yield from self._measure_pops(motion)
            floors = np.nan_to_num(samples.grounds[:, 0, 0], nan=report.level or 0.0)
            report.seam = quality.seam(motion, self._body(motion), hips, floors)
        report.faults.sort(key=lambda fault: fault.worst.frame)

    def _measure_pops(self, motion: Motion) -> Job[None]:
        samples = self.samples
        #: In position and in angle: all jumps, and those that stand out.
        pops = [(Series.empty(len(samples.frames)), Series.empty(len(samples.frames))) for _ in range(2)]
        for done, bone in enumerate(samples.shown):
            yield done / len(samples.shown)
            parent = next(
                (each for each in samples.skeleton.ancestry(bone)[1:] if each in motion.matrices), None
            )
            for (every, outstanding), steps in zip(pops, quality.steps_of(motion, bone, parent), strict=True):
                every.raise_to(np.append(-np.inf, quality.jumps(steps)), bone)
                outstanding.raise_to(np.append(0.0, sudden(steps)), bone)
        self.report.pop, self.report.pop_angle = (every.worst(motion) for every, _ in pops)
        self.report.faults += faults_in("pop", pops[0][1], POP_TOLERANCES * self._tolerance, motion)
        self.report.faults += faults_in("pop_angle", pops[1][1], POP_ANGLE, motion)

    def _measure_skin(self, motion: Motion) -> None:
        samples = self.samples
        report, in_ground, level = self.report, samples.skin.in_ground, self.options.level
        if in_ground and not samples.ground:
            # Ground at the height of the toes' joints would have every sole in it.
            if level is None and report.level == float(np.median(samples.worlds[:, 2, 3])):
                level = report.level
            if level is None:
                report.notes.append("Give a Ground or a Level to have the skin measured against it")
            in_ground = None if level is None else Series(in_ground.values + level, in_ground.bones)
        if in_ground:
            report.skin_penetration = in_ground.worst(motion)
            # The joints only guess at what the skin shows.
            report.faults = [fault for fault in report.faults if fault.kind != "penetration"]
            report.faults += faults_in("skin_penetration", in_ground, self._tolerance, motion)
        if in_body := samples.skin.in_body:
            report.cloth_penetration = in_body.worst(motion)
            report.faults += faults_in("cloth_penetration", in_body, self._tolerance, motion)

    def _body(self, motion: Motion) -> list[int]:
        """The body's bones: not the roots, nor bones beside the hips that stay behind as the hips travel."""
        samples = self.samples
        hips, ancestry = samples.ground_space.hips, samples.skeleton.ancestry
        return [hips] + [
            bone
            for bone in samples.shown
            if bone not in ancestry(hips)
            and (
                hips in ancestry(bone)
                or bone in samples.queried
                or np.ptp(motion.heads([bone]), axis=0).any()
            )
        ]

    def _measure_feet(self, motion: Motion) -> None:
        samples = self.samples
        report, notes = self.report, self.report.notes
        if not (scale := samples.scale()):
            raise AnimGraphError(f"Rig '{samples.rig.name}' has a scale of zero")
        measures, level = LegMeasures(samples.ground_space, samples.feet, scale), self.options.level
        report.leg_length = measures.leg_length
        report.level = (
            quality.level_under(motion, measures, samples.worlds[:, 2, 3]) if level is None else level
        )
        is_missed = np.isnan(samples.grounds[..., :1])
        if samples.ground:
            report.ground = samples.ground.name
            if samples.ground.left_out:
                notes.append(
                    f"The ground leaves out {listing(samples.ground.left_out, 3)}: they change shape"
                )
            if len(missed := samples.frames[is_missed[:, 1:].any(axis=(1, 2))]):
                notes.append(
                    f"A foot is beside '{report.ground}', first on frame {missed[0]:g}. "
                    f"There the ground is level, at a height of {report.level:.4g}"
                )
        grounds = np.where(is_missed, (report.level, 1.0, 0.0, 0.0), samples.grounds)
        clearances = (motion.heads(samples.queried)[..., 2] - grounds[..., 0]) * grounds[..., 1]
        depths = Series.empty(len(samples.frames))
        for foot in samples.feet:
            columns = [samples.queried.index(bone) for bone in foot.bones]
            own, carried = clearances[:, columns], grounds[1:, columns, 2:]
            report.contacts += quality.contacts(
                motion, measures, foot, own, carried, self.options.contact_height
            )
            for bone, below in zip(foot.bones, (measures.soles(foot) - own).T, strict=True):
                depths.raise_to(below, bone)
        report.contacts.sort(key=lambda contact: contact.first)
        report.penetration = depths.worst(motion)
        report.faults += faults_in("penetration", depths, self._tolerance, motion)
        if not (slides := [contact.slide for contact in report.contacts]):
            notes.append("No foot stays on the ground from one sample to the next, so no slide is measured")
            return
        report.slide, report.mean_slide = quality.worst(slides), sum(s.value for s in slides) / len(slides)
        if quality.is_on_the_spot(motion, measures, samples.ground_space.hips, report.slide):
            notes.append("The rig stays on the spot, so its steps count as slide. Give it root motion")
            return
        sliding = (each for each in report.contacts if each.slide.value > self._tolerance)
        report.faults += (Fault("slide", each.first, each.last, each.slide) for each in sliding)
