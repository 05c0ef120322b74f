"""World collision: meshes that stop particles."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..maths.arrays import Floats, row_dots
from ..maths.transforms import Transform, Vec
from .deforming_meshes import DeformingMesh
from .particles import SMALL, Particles

#: Given a point and a distance, the nearest point of a surface within that distance and its normal, if any.
Nearest = Callable[[Vec, float], tuple[Vec, Vec] | None]
#: The fraction of its radius within which a sphere touches.
_TOUCH = 1e-3
#: The most surfaces that a sphere is pushed off at once, and the most moves that a slide takes.
_MOST_SIDES, _MOST_MOVES = 4, 64
#: Particles seldom get into a mesh, so it is searched for them only once in so many steps.
_EXPEL_INTERVAL = 4


class RigidMesh(NamedTuple):
    """One that keeps its shape, as one moment has it."""

    nearest: Nearest
    #: From the simulation's space to the mesh's, and back.
    into: Transform
    back: Transform
    #: The bone of the chains that it hangs on, whose own particles pass through it, or -1.
    bone: int = -1

    @property
    def placement(self) -> Floats:
        """Numbers that change as it moves."""
        return np.array(self.back)

    def towards(self, other: Any, fraction: float) -> "RigidMesh":
        later: RigidMesh = other
        if self.back == later.back:
            return later
        back = self.back.mixed(later.back, fraction)
        return later._replace(into=back.inverted(), back=back)

    def stop(self, start: Vec, end: Vec, radius: float, earlier: "RigidMesh | None" = None) -> Vec | None:
        """Where a sphere ends up, if the mesh is in its way. `earlier` is the mesh when it set out."""
        start, end = (earlier or self).into.point(start), self.into.point(end)
        radius *= self.into.axes[1].length
        position = self._stop(start, end, radius)
        return None if position is None else self.back.point(position)

    def is_near(self, centre: Vec, reach: float, earlier: "RigidMesh") -> bool:
        """Whether it may have met anything within reach of a point."""
        position, scale = self.into.point(centre), self.into.axes[1].length
        rotation = math.hypot(*map(math.dist, self.into.axes, earlier.into.axes))
        moved = math.dist(position, earlier.into.point(centre))
        return bool(self.nearest(position, reach * (scale + rotation) + moved))

    def _stop(self, start: Vec, end: Vec, radius: float) -> Vec | None:
        way, done = end - start, 0.0
        # The sphere can always go as far as the surface is from it.
        for attempt in range(32):
            centre = start + way * done
            if not (found := self._away(centre, radius + way.length * (1 - done))):
                return None
            out, gap = found[0], found[1] - radius
            if gap < _TOUCH * radius:
                return centre - out * gap if done else self._slide(start, end, radius)
            # That never arrives at a glancing angle, so in the end the surface is taken to be flat.
            closing = -way.dot(out) if attempt > 24 else 0.0
            done += gap / (closing if closing > 0 else way.length or gap)
            if done >= 1:
                break
        return None

    def _slide(self, start: Vec, end: Vec, radius: float) -> Vec | None:
        """From contact, in moves too short to take the centre through any surface."""
        position = self._freed(start, radius)
        way, left = (end - position).unit(), math.dist(position, end)
        for _ in range(_MOST_MOVES):
            found = self._away(position, radius + left)
            move = min(left, max(found[1] - radius / 2, radius / 8)) if found else left
            position, left = self._freed(position + way * move, radius), left - move
            if left <= 0:
                break
        return position if math.dist(position, end) > 1e-9 * radius else None

    def _freed(self, centre: Vec, radius: float) -> Vec:
        for _ in range(_MOST_SIDES):
            found = self._away(centre, radius)
            if not found or found[1] > radius * (1 - _TOUCH / 10):
                break
            centre += found[0] * (radius - found[1])
        return centre

    def _away(self, centre: Vec, reach: float) -> tuple[Vec, float] | None:
        """The way from the nearest surface, and the distance."""
        if not (found := self.nearest(centre, reach)):
            return None
        away = centre - found[0]
        return away.unit() if any(away) else found[1], away.length


Obstacle = RigidMesh | DeformingMesh


class Contact(NamedTuple):
    """What one step's sweep hands to the next."""

    obstacles: Sequence[Obstacle]
    #: Where it left the particles, before their lengths were restored.
    clear: Floats
    #: How many sweeps came before it.
    number: int = 0


def sweep(
    obstacles: Sequence[Obstacle],
    last: Contact | None,
    particles: Particles,
    radii: Floats,
    x: Floats,
    before: Floats,
) -> Contact:
    """Stop the particles on their way from `before` to `x`, as each mesh sees that way."""
    earlier = obstacles
    if last and len(last.obstacles) == len(obstacles):
        # Keeping its length may have drawn a particle through a surface. It gives way only a segment deep.
        drawn, earlier = before - last.clear, last.obstacles
        is_held = row_dots(drawn, drawn) < np.square(particles.lengths)[:, None]
        before = np.where(is_held, last.clear, before)
    pairs: list[tuple[Any, Any]] = list(zip(obstacles, earlier, strict=True))
    number = last.number + 1 if last else 0
    for now, then in (pair for pair in pairs if isinstance(pair[0], DeformingMesh)):
        _sweep_deforming(now, then, particles, radii, x, before, expels=not number % _EXPEL_INTERVAL)
    if rigid := [pair for pair in pairs if isinstance(pair[0], RigidMesh)]:
        _sweep_rigid(rigid, particles, radii, x, before)
    return Contact(obstacles, x.copy(), number)


def _sweep_deforming(
    now: DeformingMesh,
    then: DeformingMesh,
    particles: Particles,
    radii: Floats,
    x: Floats,
    before: Floats,
    expels: bool,
) -> None:
    radii = radii if now.clearances is None else np.minimum(radii, now.clearances)
    collides = (radii > SMALL) & (particles.bones != now.bone)
    collides[: particles.root_count] = False
    if len(rows := np.flatnonzero(collides)):
        stopped = now.stop(before[rows], x[rows], radii[rows], then)
        x[rows] = now.expel(stopped, radii[rows], x[: particles.root_count]) if expels else stopped


def _sweep_rigid(
    pairs: Sequence[tuple[RigidMesh, RigidMesh]],
    particles: Particles,
    radii: Floats,
    x: Floats,
    before: Floats,
) -> None:
    points = np.vstack((x, before))
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    reach = float(np.linalg.norm(points - centre, axis=1).max() + radii.max())
    middle = Vec(*centre.tolist())
    near = [(now, then) for now, then in pairs if now.is_near(middle, reach, then)]
    for row in range(particles.root_count, particles.count) if near else ():
        if (radius := float(radii[row])) > SMALL:
            others = [pair for pair in near if pair[0].bone != particles.bones[row]]
            x[row] = _stopped(others, Vec(*before[row].tolist()), Vec(*x[row].tolist()), radius)


def _stopped(pairs: Sequence[tuple[RigidMesh, RigidMesh]], start: Vec, end: Vec, radius: float) -> Vec:
    """One mesh may push a sphere into another, so this goes round the meshes until none moves it."""
    content = 0
    for now, then in [*pairs] * _MOST_SIDES:
        position = now.stop(start, end, radius, then)
        content = content + 1 if position is None or math.dist(position, end) < _TOUCH * radius else 1
        end = position or end
        if content == len(pairs):
            break
    return end
