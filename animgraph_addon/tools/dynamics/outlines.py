"""Particles, radii, links and colliders, as lines for the viewport."""

from itertools import product

import numpy as np

from ....runtime.dynamics.colliders import Collider
from ....runtime.dynamics.rows import transformed
from ....runtime.maths.arrays import Floats
from ....runtime.nodes.control.stateful_control import SimulationStep
from ....runtime.nodes.dynamics.sim_result import SimResult
from ...live.rig import LiveRig

COLOURS = {
    "chains": (1.0, 0.85, 0.2, 1.0),
    "radii": (1.0, 0.55, 0.1, 0.55),
    "links": (0.35, 1.0, 0.4, 0.9),
    "colliders": (0.25, 0.7, 1.0, 0.8),
}
#: In metres: half the side of the square that stands for a plane.
_PLANE = 0.5

_ANGLES = np.linspace(0, 2 * np.pi, 25)
_POINTS = np.column_stack((np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES))
_RING = np.stack((_POINTS[:-1], _POINTS[1:]), axis=1)
_BALL = np.concatenate([np.roll(_RING, shift, axis=2) for shift in range(3)])
#: The halves of a ball's upright rings that lie above its equator.
_DOME = np.concatenate((_RING, _RING[:12, :, [0, 2, 1]], _RING[:12, :, [2, 0, 1]]))
_CORNERS = list(product((-1.0, 1.0), repeat=3))
_CUBE = np.array([(a, b) for a, b in product(_CORNERS, repeat=2) if a < b and np.dot(a, b) == 1])
_SQUARE = _CUBE[(_CUBE[:, :, 2] > 0).all(axis=1)] * (1, 1, 0)


def segments(rig: LiveRig, swung: dict[str, SimResult] | None = None) -> dict[str, Floats]:
    """For each of `COLOURS` that has any, (line, 2, 3) in armature space, on the frame that is shown.

    `swung` has the results of the nodes whose chains swing in a drag, by their names.
    """
    found: dict[str, list[Floats]] = {kind: [] for kind in COLOURS}
    for step in rig.debug.steps:
        if isinstance(step, SimulationStep) and isinstance(result := step.result, SimResult):
            result = swung.get(step.node_name, result) if swung else result
            points, particles = result.points, result.sim_state.particles
            below = np.flatnonzero(particles.parents != np.arange(len(points)))
            found["chains"].append(np.stack((points[particles.parents[below]], points[below]), axis=1))
            # Roots do not collide.
            free, radii = slice(particles.root_count, None), result.sim_state.tuning.radii * result.unit
            found["radii"].append(points[free, None, None] + radii[free, None, None, None] * _BALL)
            found["links"].append(points[[end for link in particles.links for end in link[:2]]])
            found["colliders"] += [_outline(collider, result.unit) for collider in result.colliders]
    lines = {
        kind: np.concatenate([part.reshape(-1, 3) for part in parts])
        for kind, parts in found.items()
        if any(part.size for part in parts)
    }
    if lines and rig.evaluator.root_motion == "root_bone":
        root_transform = rig.evaluator.ground.transform(rig.debug.root_delta)
        lines = {kind: transformed(root_transform, ends) for kind, ends in lines.items()}
    return {kind: ends.reshape(-1, 2, 3) for kind, ends in lines.items()}


def _outline(collider: Collider, unit: float) -> Floats:
    if collider.kind == "sphere":
        lines = _BALL * collider.size[0]
    elif collider.kind == "capsule":
        radius, length = collider.size
        cap = _DOME * radius + (0, 0, length / 2)
        rim = cap[: len(_RING) : len(_RING) // 4, :1]
        lines = np.concatenate((cap, cap * (1, 1, -1), np.hstack((rim, rim * (1, 1, -1)))))
    elif collider.kind == "box":
        lines = _CUBE * collider.size
    else:
        lines = np.concatenate((_SQUARE, [[(0, 0, 0), (0, 0, 0.5)]])) * _PLANE * unit
    return transformed(collider.transform, lines.reshape(-1, 3))
