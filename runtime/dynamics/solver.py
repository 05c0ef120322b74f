"""One step of the particles."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..maths.arrays import TINY, Floats, Indices
from ..maths.transforms import Transform, Vec
from .colliders import Collider, push
from .particles import SMALL, Link, Particles, along
from .rows import dots, wide
from .settings import PHYSICS, Settings


class ParticleSettings:
    """The six physics settings for each particle."""

    def __init__(self, settings: Settings, particles: Particles) -> None:
        self.values = [getattr(settings, name) for name in PHYSICS]
        curves = (along(getattr(settings, f"{name}_curve_data"), particles.rates) for name in PHYSICS)
        values = (np.maximum(value * curve, 0.0) for value, curve in zip(self.values, curves, strict=True))
        *fractions, radius, angle = values
        damping, self.stiffness, location, rotation = (wide(np.minimum(each, 1.0)) for each in fractions)
        self.radii, self.has_limits = radius, bool(angle.any())
        self.keeps, self.translation_gains, self.rotation_gains = (
            (1 - fraction) * particles.moves for fraction in (damping, location, rotation)
        )
        angle = np.where(angle > 0, np.minimum(angle, math.pi), math.pi)
        self.cosines, self.sines = wide(np.cos(angle)), wide(np.sin(angle))
        self._particles, self._pulls = particles, (0.0, list[tuple[Floats, Indices]](), np.empty(0))

    def pull(self, offsets: Floats, steps: float) -> Floats:
        """Draw each particle's offset from the pose towards its parent's, which has been drawn already."""
        if self._pulls[0] != steps:
            fraction: Floats = (1 - (1 - self.stiffness) ** steps) * self._particles.moves
            ancestors, leaps = self._particles.parents, []
            kept = 1 - fraction
            # Each pass reaches twice as far up, until what is left no longer counts.
            while fraction.max(initial=0.0) > 1e-13:
                leaps.append((fraction, ancestors))
                fraction, ancestors = fraction * fraction[ancestors], ancestors[ancestors]
            self._pulls = steps, leaps, kept
        offsets *= self._pulls[2]
        for fraction, ancestors in self._pulls[1]:
            offsets += offsets.take(ancestors, axis=0) * fraction
        return offsets


class StepInput(NamedTuple):
    """What acts on the particles in one step, in the simulation's space."""

    targets: Floats
    #: Of the plane that each particle is kept in, if any.
    normals: Floats | None
    colliders: Sequence[Collider]
    #: Stops the particles at meshes, given them and where they were.
    sweep: Callable[[Floats, Floats], None] | None
    #: A velocity and an acceleration, for all particles or for each.
    drift: Floats
    pull: Floats
    #: What the rig's own motion does to a point that stays behind: a move, and a rotation.
    translation: Vec | None = None
    rotation: Transform | None = None
    #: May move the particles, given them and where they were.
    custom: Callable[[Floats, Floats, Floats, float], None] | None = None
    #: The fraction of its velocity in the world that the air takes from each particle.
    drag: Floats | None = None


def step(
    settings: Settings,
    particles: Particles,
    tuning: ParticleSettings,
    x: Floats,
    before: Floats,
    step_input: StepInput,
    h: float,
    last_h: float,
) -> Floats:
    """The next positions. Neither `x` nor `before` is changed."""
    roots, targets = particles.root_count, step_input.targets
    inertia = (x - before) * (tuning.keeps * (h / max(last_h, 1e-4)))
    new = x + inertia + (step_input.drift + step_input.pull * h) * h * particles.moves
    if step_input.translation:
        new += tuning.translation_gains * step_input.translation
    if step_input.rotation:
        new += (transformed(step_input.rotation, x) - x) * tuning.rotation_gains
    if step_input.drag is not None:
        moved = (x - before) * (h / max(last_h, 1e-4)) - (step_input.translation or 0.0)
        moved -= transformed(step_input.rotation, x) - x if step_input.rotation else 0.0
        new -= moved * np.minimum(step_input.drag, 1.0) * particles.moves
    if step_input.custom:
        step_input.custom(new, x, targets, h)
    new[:roots] = targets[:roots]
    steps = settings.target_framerate * h if settings.stepping == "variable" else 1.0
    new = targets + tuning.pull(new - targets, steps)

    subdivisions, bridges = particles.subdivisions, particles.bridges
    if len(subdivisions.rows) and settings.bone_subdivision_collision_only:
        new[subdivisions.rows] = subdivisions.positions(new)
    if len(bridges.rows):
        new[bridges.rows] = spans = bridges.positions(new)
    _solve_links(new, particles.links, settings.bone_constraint_iteration_count_before_collision, h)
    if particles.count > roots:
        if step_input.colliders:
            push(step_input.colliders, new[roots:], x[roots:], tuning.radii[roots:])
        if step_input.sweep:
            step_input.sweep(new, x)
    if len(bridges.rows):
        pushes = new[bridges.rows] - spans
        _feed_back(new, particles, pushes, settings.bone_constraint_subdivision_feedback_scale)
    _solve_links(new, particles.links, settings.bone_constraint_iteration_count_after_collision, h)
    limit(particles, tuning, new, targets, step_input.normals)
    return new


def transformed(transform: Transform, points: Floats) -> Floats:
    rows = np.array(transform).reshape(3, 4)
    return np.einsum("ni,ji->nj", points, rows[:, :3]) + rows[:, 3]


def limit(
    particles: Particles, tuning: ParticleSettings, x: Floats, targets: Floats, normals: Floats | None
) -> None:
    """Keep angles, planes and lengths, from the roots down."""
    chain_pose = targets - targets.take(particles.parents, axis=0)
    lengths = np.sqrt(dots(chain_pose, chain_pose))
    # A particle that has come to lie on its parent goes back the posed way.
    nudge, ways = chain_pose * 1e-12, chain_pose / (lengths + TINY) if tuning.has_limits else chain_pose
    if normals is None:
        x += nudge
    for rows, parents in particles.levels:
        start, out = x[parents] if isinstance(parents, slice) else x.take(parents, axis=0), x[rows]
        out -= start
        if tuning.has_limits:
            _keep_in_cones(out, ways[rows], tuning.cosines[rows], tuning.sines[rows])
        if normals is not None:
            out += nudge[rows] - normals[rows] * dots(out, normals[rows])
        out *= lengths[rows] / np.sqrt(dots(out, out) + TINY)
        out += start


def _keep_in_cones(out: Floats, ways: Floats, cosines: Floats, sines: Floats) -> None:
    ahead, length = dots(out, ways), np.sqrt(dots(out, out))
    is_beyond = ahead < cosines * length
    if is_beyond.any():
        aside = out - ways * ahead
        aside *= sines / np.sqrt(dots(aside, aside) + TINY)
        np.copyto(out, (ways * cosines + aside) * length, where=is_beyond)


def _solve_links(x: Floats, links: Sequence[Link], sweeps: int, h: float) -> None:
    """Each link sees what those before it did. A ring is so serial that plain numbers beat arrays."""
    if not links or sweeps <= 0:
        return
    xs, ys, zs = x.T.tolist()
    pulled, softness = [0.0] * len(links), 1 / max(h, 1e-4) ** 2
    for _ in range(sweeps):
        for index, (a, b, rest, compliance) in enumerate(links):
            dx, dy, dz = xs[b] - xs[a], ys[b] - ys[a], zs[b] - zs[a]
            if (length := math.hypot(dx, dy, dz)) > SMALL:
                alpha = compliance * softness
                pull = (length - rest - alpha * pulled[index]) / (2 + alpha)
                pulled[index] += pull
                pull /= length
                dx, dy, dz = dx * pull, dy * pull, dz * pull
                xs[a], ys[a], zs[a] = xs[a] + dx, ys[a] + dy, zs[a] + dz
                xs[b], ys[b], zs[b] = xs[b] - dx, ys[b] - dy, zs[b] - dz
    x.T[...] = xs, ys, zs


def _feed_back(x: Floats, particles: Particles, pushes: Floats, scale: float) -> None:
    bridges, is_pushed = particles.bridges, np.abs(pushes).max(axis=1, keepdims=True) > SMALL
    summed = np.zeros((particles.count, 4))
    for ends, weights in ((bridges.first, 1 - bridges.fraction), (bridges.second, bridges.fraction)):
        np.add.at(summed, ends, np.hstack((pushes, np.ones_like(weights))) * (weights * is_pushed))
    x += summed[:, :3] * (scale / np.maximum(summed[:, 3:], 1.0))
