"""Sync bones: moving the particles' targets ahead of another bone."""

import math
from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Floats
from ..maths.transforms import Vec
from .entries import SyncBone
from .particles import SMALL, Particles, along

_ALLOWED = {
    "both": (-math.inf, math.inf),
    "positive": (0.0, math.inf),
    "negative": (-math.inf, 0.0),
    "none": (0.0, 0.0),
}


def shift(
    particles: Particles, targets: Floats, x: Floats, entries: Sequence[tuple[SyncBone, int, Vec, Vec]]
) -> Floats:
    """Each entry comes with the row of its target, and where its bone is now and at rest."""
    shifted = [Vec(*row) for row in targets.tolist()]
    for entry, top, position, rest in entries:
        move = (position - rest) * float(
            along(entry.scale_curve_by_delta_distance, math.dist(position, rest))
        )
        limits = (_ALLOWED[getattr(entry, f"apply_direction_{axis}")] for axis in "xyz")
        parts = zip(move.times(entry.global_scale), limits, strict=True)
        move = Vec._make(min(max(part, low), high) for part, (low, high) in parts)
        if max(map(abs, move)) <= SMALL:
            continue
        rows = _visited(particles, top) if entry.include_child_bones else [top]
        totals = particles.totals[rows] - particles.totals[top]
        curve = entry.scale_curve_by_bone_length_rate if entry.include_child_bones else ()
        for row, weight in zip(rows, along(curve, totals / (totals.max() or 1.0)).tolist(), strict=True):
            parent = particles.parents[row]
            if particles.kinds[parent] == "subdivision":
                parent = particles.of_bone[particles.bones[parent]]
            weight *= _attenuation(entry, math.dist(position, x[row]))
            way = (shifted[row] + move * weight - shifted[parent]).unit()
            if parent != row and any(way):
                shifted[row] = shifted[parent] + way * particles.lengths[row]
    result = np.array(shifted)
    for tip in particles.of_tip:
        leaf = particles.of_bone[particles.bones[tip]]
        if shifted[tip] == tuple(targets[tip]):
            result[tip] += result[leaf] - targets[leaf]
    result[particles.subdivisions.rows] = particles.subdivisions.positions(result)
    return result


def _visited(particles: Particles, top: int) -> list[int]:
    """Parents first, without subdivisions and the tips that follow those."""
    rows = [top]
    for row in rows:
        rows += particles.children[row]
    kinds, parents = particles.kinds, particles.parents
    return [
        row for row in rows if kinds[row] == "bone" or (kinds[row], kinds[parents[row]]) == ("tip", "bone")
    ]


def _attenuation(entry: SyncBone, distance: float) -> float:
    if not entry.enable_distance_attenuation:
        return 1.0
    inner = entry.attenuation_inner_radius
    width = entry.attenuation_outer_radius - entry.attenuation_inner_radius
    fraction = min(max((distance - inner) / width, 0.0), 1.0) if width > 0 else float(distance > inner)
    return 1 - entry.max_attenuation_rate * fraction
