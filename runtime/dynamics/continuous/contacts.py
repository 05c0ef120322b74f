"""Where particles, edges and faces touch shapes, and the moves that part them.

The broad phase leaves so few pairs that plain numbers beat arrays.

Whatever lies flat on a shape has a contact at each end of where it lies. With one, it would rock for ever.
"""

from collections.abc import Sequence
from math import hypot, inf
from typing import NamedTuple

import numpy as np

from ...maths.arrays import TINY, Floats
from ...maths.transforms import Vec
from ..colliders import Collider
from ..particles import SMALL
from ..surface import BY_THE_ROOT, Surface
from .broad_phase import BroadPhase, Candidate, Capsule

Point = Sequence[float]
#: A point of the surface, as the particles that it lies between and their weights.
Shares = tuple[tuple[int, float], ...]
#: A point that is too near a collider: the collider's index, the point, its depth, the way out, and the
#: point in the middle of the collider that it is pushed away from.
Contact = tuple[int, Shares, float, Point, Point]
#: The fractions of an edge at which it is tested against a box.
_SAMPLES = np.linspace(0.0, 1.0, 9)
_SIDES = np.vstack((np.identity(3), -np.identity(3)))
#: The most turns that each contact gets.
_SWEEPS = 3


class Crossing(NamedTuple):
    """A capsule whose axis passes through a face."""

    #: As the surface lists it.
    face: tuple[int, ...]
    collider: int
    point: Vec
    #: The face's normal, and the ends of the axis behind it and before it.
    normal: Vec
    behind: Vec
    before: Vec


def position(shares: Shares, points: Sequence[Point]) -> Point:
    x = y = z = 0.0
    for row, weight in shares:
        a, b, c = points[row]
        x, y, z = x + a * weight, y + b * weight, z + c * weight
    return x, y, z


class Search:
    """Finds the contacts of the particles in one place."""

    def __init__(self, broad_phase: BroadPhase, x: Floats, margin: float = 0.0) -> None:
        """Gaps up to the margin are measured."""
        self._broad_phase, self._surface, self._radii = broad_phase, broad_phase.surface, broad_phase.listed
        self._x, self._margin, self.points = x, margin, x.tolist()
        self.contacts: list[Contact] = []
        self.crossings: list[Crossing] = []
        #: The depth of the deepest contact within a face.
        self.in_face = 0.0

    def meet(
        self,
        colliders: Sequence[Collider],
        capsules: Sequence[Capsule],
        listed: Sequence[Candidate] | None,
        has_faces: bool,
    ) -> None:
        """`capsules` are those among the colliders. Without a list, the broad phase makes one."""
        if listed is None:
            listed = self._broad_phase.candidates(self._x, capsules) if capsules else ()
        self.gaps(capsules, listed if has_faces else [each for each in listed if len(each[1]) < 3])
        for index, collider in enumerate(colliders) if len(capsules) < len(colliders) else ():
            if collider.kind == "box":
                self._meet_box(collider, index)

    def gaps(self, capsules: Sequence[Capsule], candidates: Sequence[Candidate]) -> list[float]:
        """Notes those that touch, and gives how far each one is from that at least."""
        tests = {1: self._particle, 2: self._edge, 7: self._face}
        return [tests[len(rows)](capsules[place], rows) for place, rows in candidates]

    def _meet_box(self, box: Collider, index: int) -> None:
        """Some points along each edge. Those inside all leave by one side, the nearest for the edge."""
        surface, matrix, extent = self._surface, np.array(box.transform).reshape(3, 4), np.array(box.size)
        starts, ends = ((self._x - matrix[:, 3]) @ matrix[:, :3]).take(surface.edges, 0)
        along = _SAMPLES + np.outer(surface.starts, 1 - _SAMPLES)
        points = starts[:, None] + (ends - starts)[:, None] * along[..., None]
        outside, (thin, thick) = (
            points - points.clip(-extent, extent),
            self._broad_phase.radii.take(surface.edges),
        )
        distances = np.linalg.norm(outside, axis=2)
        if (is_inside := distances <= SMALL).any():
            exits = (np.tile(extent, 2) - points @ _SIDES.T) * is_inside[..., None]
            sides = exits.max(axis=1).argmin(axis=1)
            distances -= exits[np.arange(len(sides)), :, sides]
            outside = np.where(is_inside[..., None], _SIDES[sides, None], outside)
        depths = thin[:, None] + (thick - thin)[:, None] * along - distances
        is_touching = depths > SMALL
        # Along a flat side, the points between two others add nothing.
        is_touching[:, 1:-1] &= np.diff(depths, 2) < -SMALL
        if not len((at := is_touching.nonzero())[0]):
            return
        normals = outside[at] @ matrix[:, :3].T / np.linalg.norm(outside[at], axis=1, keepdims=True)
        columns, found = (*surface.edges[:, at[0]], along[at], depths[at], normals), dict[Shares, Contact]()
        for a, b, part, depth, normal in zip(*(each.tolist() for each in columns), strict=True):
            shares = ((a, 1 - part), (b, part)) if 0 < part < 1 else ((b if part else a, 1.0),)
            found[shares] = index, shares, depth, normal, box.transform[3::4]
        self.contacts += found.values()

    def _particle(self, capsule: Capsule, rows: tuple[int, ...]) -> float:
        x, y, z = self.points[row := rows[0]]
        return self._point(capsule, ((row, 1.0),), x, y, z, self._radii[row])

    def _point(self, capsule: Capsule, shares: Shares, x: float, y: float, z: float, own: float) -> float:
        index, cx, cy, cz, ax, ay, az, half, radius = capsule
        level = (x - cx) * ax + (y - cy) * ay + (z - cz) * az
        level = half if level > half else -half if level < -half else level
        cx, cy, cz = cx + ax * level, cy + ay * level, cz + az * level
        x, y, z = x - cx, y - cy, z - cz
        distance = hypot(x, y, z)
        if (depth := own + radius - distance) > SMALL:
            # Right on the axis, any way across it leads out.
            normal = (x / distance, y / distance, z / distance) if distance > SMALL else _across(ax, ay, az)
            self.contacts.append((index, shares, depth, normal, (cx, cy, cz)))
        return -depth

    def _edge(self, capsule: Capsule, rows: tuple[int, ...]) -> float:
        """Between its particles: the deepest point, and those that are level with the capsule's ends."""
        (_, cx, cy, cz, ax, ay, az, half, radius), (a, b) = capsule, rows
        (x, y, z), (wx, wy, wz) = self.points[a], self.points[b]
        wx, wy, wz = wx - x, wy - y, wz - z
        ox, oy, oz = x - cx, y - cy, z - cz
        square, first = wx * wx + wy * wy + wz * wz + TINY, 0.0 if self._surface.is_free[a] else BY_THE_ROOT
        slope, height = wx * ax + wy * ay + wz * az, ox * ax + oy * ay + oz * az
        ahead = ox * wx + oy * wy + oz * wz
        along = (slope * height - ahead) / (square * (1 + 1e-6) - slope * slope)
        level = height + slope * (1.0 if along > 1 else first if along < first else along)
        level = half if level > half else -half if level < -half else level
        along = (level * slope - ahead) / square
        along = 1.0 if along > 1 else first if along < first else along
        level = height + slope * along
        level = half if level > half else -half if level < -half else level
        own, other = self._radii[a], self._radii[b]
        ox, oy, oz = ox + wx * along - ax * level, oy + wy * along - ay * level, oz + wz * along - az * level
        if (gap := hypot(ox, oy, oz) - radius - (own if own > other else other)) > 0:
            return gap
        parts = [along, first] if 0 < first < along else [along]
        if half and slope:
            parts += (half - height) / slope, (-half - height) / slope
        for part in parts:
            if 0 < part < 1 and part >= first:
                shares, thickness = ((a, 1 - part), (b, part)), own + (other - own) * part
                self._point(capsule, shares, x + wx * part, y + wy * part, z + wz * part, thickness)
        return gap

    def _face(self, capsule: Capsule, rows: tuple[int, ...]) -> float:
        """The capsule's ends that press into it between its edges, or the axis that passes through it."""
        index, cx, cy, cz, ax, ay, az, half, radius = capsule
        points, a, b, c = self.points, rows[0], rows[1], rows[2]
        (x, y, z), (fx, fy, fz), (sx, sy, sz) = points[a], points[b], points[c]
        fx, fy, fz = fx - x, fy - y, fz - z
        sx, sy, sz = sx - x, sy - y, sz - z
        cx, cy, cz = cx - x, cy - y, cz - z
        nx, ny, nz = fy * sz - fz * sy, fz * sx - fx * sz, fx * sy - fy * sx
        area = hypot(nx, ny, nz)
        middle, rise = cx * nx + cy * ny + cz * nz, (ax * nx + ay * ny + az * nz) * half
        reach, margin = radius + self._broad_phase.thickest, self._margin
        if area < 1e-12 or abs(middle) - abs(rise) > (reach + margin) * area:
            return inf
        nx, ny, nz, middle, rise = nx / area, ny / area, nz / area, middle / area, rise / area
        is_crossed, gap = abs(middle) < abs(rise), inf
        # Each is a fraction of half the axis.
        for part in (-1.0, 1.0, -middle / rise) if is_crossed else (-1.0, 1.0) if half else (0.0,):
            if abs(height := middle + rise * part) > reach + margin:
                continue
            level = half * part
            px, py, pz = cx + ax * level, cy + ay * level, cz + az * level
            px, py, pz = ny * pz - nz * py, nz * px - nx * pz, nx * py - ny * px
            u, v = (px * sx + py * sy + pz * sz) / area, (px * fx + py * fy + pz * fz) / -area
            w, radii, is_free = 1 - u - v, self._radii, self._surface.is_free
            if (is_beside := u < -1e-9 or v < -1e-9 or w < -1e-9) and not margin:
                continue
            depth = w * radii[a] + u * radii[b] + v * radii[c] + radius - abs(height)
            if margin:
                beside = -min(u, v, w) * area / (hypot(fx, fy, fz) + hypot(sx, sy, sz))
                gap = min(gap, max(beside, -depth))
            if is_beside:
                continue
            core = x + cx + ax * level, y + cy + ay * level, z + cz + az * level
            if is_crossed and -1 < part < 1:
                centre, way = Vec(*capsule[1:4]), Vec(ax, ay, az) * (half if rise > 0 else -half)
                self.crossings.append(
                    Crossing(rows, index, Vec(*core), Vec(nx, ny, nz), centre - way, centre + way)
                )
            elif depth > SMALL and w * is_free[a] + u * is_free[b] + v * is_free[c] > BY_THE_ROOT:
                normal = (nx, ny, nz) if height < 0 else (-nx, -ny, -nz)
                self.contacts.append((index, ((a, w), (b, u), (c, v)), depth, normal, core))
                self.in_face = max(self.in_face, depth)
        return gap


def _across(*axis: float) -> Vec:
    least = min(axis, key=abs)
    return Vec(*axis).cross(Vec(*np.identity(3)[axis.index(least)].tolist())).unit()


def push_out(surface: Surface, x: Floats, points: Sequence[Point], contacts: Sequence[Contact]) -> None:
    """Take the particles, which are at `points`, out of all their contacts by the least moves.

    The contacts take turns, and each may take back what it gave if others have since done its work.
    """
    is_free, given, turns = surface.is_free, [0.0] * len(contacts), []
    moves = dict[int, list[float]]()
    for at, (_, shares, depth, (nx, ny, nz), _) in enumerate(contacts):
        own, total = [], 0.0
        for row, weight in shares:
            if is_free[row]:
                own.append((moves.setdefault(row, [0.0, 0.0, 0.0]), weight))
                total += weight * weight
        turns.append((at, own, total, depth, nx, ny, nz))
    for _ in range(_SWEEPS if len(contacts) > 1 else 1):
        is_done = True
        for at, own, total, left, nx, ny, nz in turns:
            for (a, b, c), weight in own:
                left -= (a * nx + b * ny + c * nz) * weight
            if (push := left / total) < -given[at]:
                push = -given[at]
            if push > SMALL or push < -SMALL:
                given[at], is_done = given[at] + push, False
                for move, weight in own:
                    part = push * weight
                    move[0] += nx * part
                    move[1] += ny * part
                    move[2] += nz * part
        if is_done:
            break
    for row, (a, b, c) in moves.items():
        px, py, pz = points[row]
        x[row, 0], x[row, 1], x[row, 2] = px + a, py + b, pz + c
