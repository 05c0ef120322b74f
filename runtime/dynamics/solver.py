"""One step of the particles."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..maths.arrays import TINY, Floats, Indices
from ..maths.transforms import Transform, Vec
from .colliders import Collider, push
from .continuous.broad_phase import BroadPhase
from .continuous.collision import Collision
from .continuous.recovery import Pull
from .particles import SMALL, Particles, along
from .rows import SUM, dots, transformed, wide
from .settings import PHYSICS, Settings

#: Gives each physics setting, followed by its curve.
physics_of = attrgetter(*(name + ending for name in PHYSICS for ending in ("", "_curve_data")))
#: With fewer chains than this side by side, plain numbers keep the lengths more quickly than arrays.
_FEWEST_CHAINS = 6
#: Up to this many are drawn to the pose most quickly by one matrix product.
_FEW_PARTICLES = 64
#: A particle, its parent, and the cosine and the sine of its limit. Without a limit there is no sine.
_Joint = tuple[int, int, float, float | None]


class ParticleSettings:
    """The six physics settings for each particle."""

    def __init__(self, settings: Settings, particles: Particles) -> None:
        #: What it was made from.
        self.values = physics_of(settings)
        pairs = zip(self.values[::2], self.values[1::2], strict=True)
        values = (np.maximum(value * along(curve, particles.rates), 0.0) for value, curve in pairs)
        *fractions, radius, angle = values
        damping, self.stiffness, location, rotation = (wide(np.minimum(each, 1.0)) for each in fractions)
        self.radii, self.has_limits = radius, bool(angle.any())
        self.broad_phase = BroadPhase(particles.surface, radius) if particles.surface else None
        self.keeps, self.translation_gains, self.rotation_gains = (
            (1 - fraction) * particles.moves for fraction in (damping, location, rotation)
        )
        angle = np.where(angle > 0, np.minimum(angle, math.pi), math.pi)
        self.cosines, self.sines = wide(np.cos(angle)), wide(np.sin(angle))
        #: Empty if arrays are used, as they always are for KawaiiPhysics' collision.
        self.joints: list[_Joint] = []
        if particles.surface and particles.count < _FEWEST_CHAINS * len(particles.levels):
            self.joints = [
                (row, parent, math.cos(most), math.sin(most) if most < math.pi else None)
                for row, (parent, most) in enumerate(
                    zip(particles.parents.tolist(), angle.tolist(), strict=True)
                )
                if parent != row
            ]
        self._particles, self._pulls = particles, (0.0, list[tuple[Floats, Indices]](), np.empty(0))
        self._pull_matrix: Floats | None = None

    def pull(self, offsets: Floats, steps: float) -> Floats:
        """Draw each particle's offset from the pose towards its parent's, after that one. Roots have none."""
        if self._pulls[0] != steps:
            fraction: Floats = (1 - (1 - self.stiffness) ** steps) * self._particles.moves
            ancestors, leaps = self._particles.parents, []
            kept = 1 - fraction
            kept[: self._particles.root_count] = 0.0
            # Each pass reaches twice as far up, until what is left no longer counts.
            while fraction.max(initial=0.0) > 1e-13:
                leaps.append((fraction, ancestors))
                fraction, ancestors = fraction * fraction[ancestors], ancestors[ancestors]
            self._pulls = steps, leaps, kept
            if self._particles.surface and len(kept) <= _FEW_PARTICLES:
                self._pull_matrix = np.diag(kept[:, 0])
                for fraction, ancestors in leaps:
                    self._pull_matrix += self._pull_matrix[ancestors] * fraction[:, :1]
        if self._pull_matrix is not None:
            return self._pull_matrix.dot(offsets)
        offsets *= self._pulls[2]
        for fraction, ancestors in self._pulls[1]:
            above = offsets.take(ancestors, 0)
            above *= fraction
            offsets += above
        return offsets


class StepInput(NamedTuple):
    """What acts on the particles in one step, in the simulation's space."""

    targets: Floats
    #: Of the plane that each particle is kept in, if any.
    normals: Floats | None
    colliders: Sequence[Collider]
    #: Stops the particles at meshes, given them and where they were.
    sweep: Callable[[Floats, Floats], None] | None
    #: How far the forces move each particle.
    forced: Floats
    #: What the rig's own motion does to a point that stays behind: a move, and a rotation.
    translation: Vec | None = None
    rotation: Transform | None = None
    #: May move the particles, given them and where they were.
    custom: Callable[[Floats, Floats, Floats, float], None] | None = None
    #: The fraction of its velocity in the world that the air takes from each particle.
    drag: Floats | None = None
    #: Meets the colliders in place of the particles alone.
    collision: Collision | None = None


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
    targets, normals, colliders, sweep, forced, translation, rotation, custom, drag, collision = step_input
    roots, pace = particles.root_count, h / max(last_h, 1e-4)
    new = x - before
    new *= tuning.keeps if pace == 1 else tuning.keeps * pace
    new += x
    new += forced
    if translation:
        new += tuning.translation_gains * translation
    if rotation:
        new += (transformed(rotation, x) - x) * tuning.rotation_gains
    if drag is not None:
        moved = (x - before) * pace - (translation or 0.0)
        moved -= transformed(rotation, x) - x if rotation else 0.0
        new -= moved * np.minimum(drag, 1.0) * particles.moves
    if custom:
        custom(new, x, targets, h)
    new -= targets
    new = tuning.pull(new, settings.target_framerate * h if settings.stepping == "variable" else 1.0)
    new += targets

    subdivisions, bridges = particles.subdivisions, particles.bridges
    if subdivisions.count and settings.bone_subdivision_collision_only:
        new[subdivisions.rows] = subdivisions.positions(new)
    if bridges.count:
        new[bridges.rows] = spans = bridges.positions(new)
    early = settings.bone_constraint_iteration_count_before_collision
    late = settings.bone_constraint_iteration_count_after_collision
    if collision and particles.batches:
        # Collision has the last word, as links would pull cloth back into what it has hit.
        particles.batches.solve(new, max(early, 0) + max(late, 0), h)
    elif particles.links and early > 0:
        _solve_links(new, particles, early, h)
    restore = partial(limit, particles, tuning, targets=targets, normals=normals)
    if particles.count > roots:
        if collision:
            collision.sweep(new, x, Pull(targets, tuning.stiffness, forced), restore)
            if bridges.count:
                new[bridges.rows] = spans = bridges.positions(new)
        elif colliders:
            push(colliders, new[roots:], x[roots:], tuning.radii[roots:])
        if sweep:
            sweep(new, x)
    if bridges.count:
        _feed_back(
            new, particles, new[bridges.rows] - spans, settings.bone_constraint_subdivision_feedback_scale
        )
    if particles.links and late > 0 and not collision:
        _solve_links(new, particles, late, h)
    restore(new)
    if collision:
        collision.settle(new, restore)
    return new


def limit(
    particles: Particles, tuning: ParticleSettings, x: Floats, targets: Floats, normals: Floats | None
) -> None:
    """Keep angles, planes and lengths, from the roots down."""
    if tuning.joints and normals is None:
        _limit_each(tuning.joints, x, targets)
        return
    posed, has_limits = targets - targets.take(particles.parents, 0), tuning.has_limits
    lengths = np.sqrt(dots(posed, posed))
    # A particle that has come to lie on its parent goes back the posed way.
    nudge, ways = posed * 1e-12, posed / (lengths + TINY) if has_limits else posed
    if normals is None:
        x += nudge
    for rows, parents, tiny in particles.levels:
        start, out = x[parents] if type(parents) is slice else x.take(parents, 0), x[rows]
        out -= start
        if has_limits:
            _keep_in_cones(out, ways[rows], tuning.cosines[rows], tuning.sines[rows])
        if normals is not None:
            out += nudge[rows] - normals[rows] * dots(out, normals[rows])
        squares = (out * out).dot(SUM)
        squares += tiny
        out /= np.sqrt(squares, squares)
        out *= lengths[rows]
        out += start


def _limit_each(joints: Sequence[_Joint], x: Floats, targets: Floats) -> None:
    points, posed, hypot = x.tolist(), targets.tolist(), math.hypot
    for row, parent, cosine, sine in joints:
        (a, b, c), (p, q, r) = posed[row], posed[parent]
        a, b, c = a - p, b - q, c - r
        (u, v, w), (p, q, r) = points[row], points[parent]
        u, v, w = u - p + a * 1e-12, v - q + b * 1e-12, w - r + c * 1e-12
        length, distance = hypot(a, b, c), hypot(u, v, w) + 1e-100
        if sine is not None and (ahead := a * u + b * v + c * w) < cosine * length * distance:
            ahead /= length * length + TINY
            u, v, w = u - a * ahead, v - b * ahead, w - c * ahead
            distance, length = hypot(u, v, w) + 1e-100, length * sine
            p, q, r = p + a * cosine, q + b * cosine, r + c * cosine
        length /= distance
        points[row] = p + u * length, q + v * length, r + w * length
    x[...] = np.fromiter(chain.from_iterable(points), np.float64, x.size).reshape(-1, 3)


def _keep_in_cones(out: Floats, ways: Floats, cosines: Floats, sines: Floats) -> None:
    ahead, length = dots(out, ways), np.sqrt(dots(out, out))
    is_beyond = ahead < cosines * length
    if is_beyond.any():
        aside = out - ways * ahead
        aside *= sines / np.sqrt(dots(aside, aside) + TINY)
        np.copyto(out, (ways * cosines + aside) * length, where=is_beyond)


def _solve_links(x: Floats, particles: Particles, sweeps: int, h: float) -> None:
    """Each link sees what those before it did. A ring is so serial that plain numbers beat arrays."""
    points, links = x.take(particles.linked, 0).tolist(), particles.local_links
    pulled, softness, hypot = [0.0] * len(links), 1 / max(h, 1e-4) ** 2, math.hypot
    for _ in range(sweeps):
        for index, a, b, rest, compliance in links:
            ax, ay, az = points[a]
            bx, by, bz = points[b]
            dx, dy, dz = bx - ax, by - ay, bz - az
            if (length := hypot(dx, dy, dz)) > SMALL:
                alpha, before = compliance * softness, pulled[index]
                pull = (length - rest - alpha * before) / (2.0 + alpha)
                pulled[index] = before + pull
                pull /= length
                dx, dy, dz = dx * pull, dy * pull, dz * pull
                points[a] = ax + dx, ay + dy, az + dz
                points[b] = bx - dx, by - dy, bz - dz
    x.put(particles.linked_numbers, np.fromiter(chain.from_iterable(points), np.float64, 3 * len(points)))


def _feed_back(x: Floats, particles: Particles, pushes: Floats, scale: float) -> None:
    """Pass on to its link's ends what each bridge was pushed by."""
    is_moved = np.abs(pushes) > SMALL
    if not np.count_nonzero(is_moved):
        return
    bridges, is_pushed = particles.bridges, np.sign(is_moved.dot(SUM))
    second = bridges.fraction * is_pushed
    first = is_pushed - second
    weights = np.concatenate((first, second)).ravel()
    shares = np.concatenate((first * pushes, second * pushes)).ravel()
    summed, total = (np.bincount(particles.bridge_ends, each, x.size) for each in (shares, weights))
    x += (summed * scale / np.maximum(total, 1.0)).reshape(-1, 3)
