"""Carrying a character along with the moving mesh that it stands on, by adding to its root motion.

All is measured against the vehicle: a moving parent of the rig that also moves some of the ground.
Without one, that is the world.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from ..errors import DegenerateError, Problem
from ..graph.context import Context
from ..graph.phases import Phase
from ..maths.root_delta import STILL, RootDelta
from ..maths.transforms import AXES, IDENTITY, ZERO, Transform, Vec
from ..rig.scene_query import SceneQuery
from .terrain import Surface, Terrain

#: In seconds: the time that a character takes to gain or lose the speed of a platform.
_BOARDING = 0.25
#: In leg lengths: a smaller move is none, and a foot whose ground is so much lower is over an edge.
_STILL, _OVERHANG = 1e-6, 0.5
#: The rig's own move is the platform's if they differ by less than this fraction.
_SAME = 0.1
_UP = AXES["z"]


class Passenger(NamedTuple):
    """What a Foot Lock tells of the character."""

    node: str
    terrain: Terrain
    #: At rest, in ground space.
    feet: Sequence[Vec]
    leg_length: float


class Keys(IntEnum):
    """What the rig's own animation does while the platform moves."""

    UNKNOWN = 0
    ADD_TO_IT = 1
    GO_WITH_IT = 2


class Places(NamedTuple):
    """Of ground space and of each mesh, as the vehicle sees them."""

    rig: Transform
    meshes: tuple[Transform, ...]


@dataclass
class State:
    #: After the last step. None if it has to start afresh.
    places: Places | None = None
    #: Where the character stood then, in ground space.
    contact: Vec = ZERO
    #: Of that point above the root.
    height: float = 0.0
    #: For each mesh, the fraction of the feet that were on it, and the fraction of its move that counts.
    loads: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()
    #: For the level move, the rise and the rotation.
    keys: tuple[Keys, ...] = (Keys.UNKNOWN,) * 3


class Rider:
    def __init__(self, context: Context, passengers: Sequence[Passenger]) -> None:
        self.state, self._context, self._passenger = State(), context, passengers[0]
        self._terrains = list({tuple(each.terrain.objects): each.terrain for each in passengers}.values())
        self._objects = [obj for terrain in self._terrains for obj in terrain.objects]
        self._rig, vehicle = context.query(SceneQuery("rig")), self._objects[0].vehicle
        self._vehicle = context.query(SceneQuery("object", vehicle)) if vehicle else lambda: IDENTITY
        self._to_armature = context.ground.from_armature.inverted()
        context.phases.join(Phase.ROOT_MOTION, self._carry)
        context.phases.join(Phase.POST_UPDATE, self._find_footing)

    def _carry(self) -> None:
        state, motion = self.state, self._context.accumulator.state
        before, state.places = state.places, self._places()
        if not (before and state.places) or self._context.is_teleporting:
            state.loads = state.shares = ()
            return
        now, into, length = state.places, state.places.rig.inverted(), self._passenger.leg_length
        # The rig's own rotation turns the character where it has been carried to, not round its old place.
        origin, contact = Vec(*motion.carried[:3]), before.rig.point(state.contact)
        is_turned = now.rig.axes != before.rig.axes
        kept = into.direction(before.rig.direction(origin)) - origin if is_turned else ZERO
        own = _move(into, before.rig, now.rig, now.rig.point(state.contact + kept) - contact)
        if math.hypot(*own[:3]) > length:
            state.loads = state.shares = ()
        ease = abs(self._context.tick.dt) / _BOARDING
        pairs = zip(state.shares, state.loads, strict=True)
        state.shares = tuple(min(max(load, share - ease), share + ease) for share, load in pairs)
        move = self._added(self._platform_move(before, now, into, contact), own)
        pivot = state.contact + kept
        carry = RootDelta(*pivot).plus(move).then(RootDelta(*kept - pivot))
        if (any(move) or any(kept)) and math.isfinite(sum(carry)):
            motion.total, motion.carried = carry.then(motion.total), carry.then(motion.carried)

    def _platform_move(self, before: Places, now: Places, into: Transform, contact: Vec) -> RootDelta:
        total = STILL
        for obj, share, was, mesh in zip(
            self._objects, self.state.shares, before.meshes, now.meshes, strict=False
        ):
            if share and obj.is_platform and was != mesh and was.volume:
                shift = mesh.point(was.inverted().point(contact)) - contact
                total = total.plus(_move(into, was, mesh, shift).scaled(share))
        return total

    def _added(self, move: RootDelta, own: RootDelta) -> RootDelta:
        """The parts of the platform's move that the rig does not make by itself."""
        state, length, parts = self.state, self._passenger.leg_length, []
        load = sum(share for obj, share in zip(self._objects, state.shares, strict=False) if obj.is_platform)
        for keys, part, by_itself in zip(state.keys, _parts(move, length), _parts(own, length), strict=True):
            parts.append(_judged(keys, part / (load or 1.0), by_itself))
        state.keys = tuple(keys for keys, _ in parts)
        slides, rises, turns = (is_added for _, is_added in parts)
        if self._context.rig.root_motion == "in_place":
            # Nothing shows root motion, so it is left to Foot Lock to lift the body.
            rises = False
            if (slides or turns) and not self._context.rig.stays_in_place:
                message = "The character is not carried by the ground, as Root Motion is In Place"
                self._context.problems.append(Problem(message, self._passenger.node, False))
        return RootDelta(move.x * slides, move.y * slides, move.z * rises, move.yaw * turns)

    def _find_footing(self) -> None:
        state, total = self.state, self._context.accumulator.state.total
        if not state.places:
            return
        into, length = state.places.rig.inverted(), self._passenger.leg_length
        casts = (cast for terrain in self._terrains for cast, _ in terrain.capture())
        surface = Surface.of(zip(casts, (into @ mesh for mesh in state.places.meshes), strict=True), _UP)
        level = total.z + (state.height if state.loads else 0.0)
        feet = [Vec(*total.then(RootDelta(*foot))[:2], level) for foot in self._passenger.feet]
        hits = [hit for foot in feet if (hit := surface.beneath(foot + _UP * length)).is_found]
        if not (hits or state.loads):
            hits = [hit for foot in feet if (hit := surface.beneath(foot + _UP * (100 * length))).is_found]
        top = max((hit.point.z for hit in hits), default=level)
        hits = [hit for hit in hits if hit.point.z >= top - _OVERHANG * length]
        points, meshes = [hit.point for hit in hits] or feet, [hit.mesh for hit in hits]
        state.contact = sum(points, ZERO) / len(points)
        state.height = state.contact.z - total.z
        state.loads = tuple(meshes.count(mesh) / (len(hits) or 1) for mesh in range(len(self._objects)))
        state.shares = state.shares or state.loads

    def _places(self) -> Places | None:
        """None if the rig or the vehicle has no size."""
        try:
            into = Transform(self._vehicle()).inverted()
        except DegenerateError:
            return None
        rig = into @ Transform(self._rig()) @ self._to_armature
        meshes = tuple(into @ placed for terrain in self._terrains for _, placed in terrain.capture())
        return Places(rig, meshes) if rig.volume and math.isfinite(sum(rig)) else None


def _move(into: Transform, before: Transform, after: Transform, shift: Vec) -> RootDelta:
    """In ground space. The heading is that of one level axis, so rocking to and fro adds up to no turn."""
    axes = [[into.direction(axis) for axis in each.axes] for each in (before, after)]
    upright = max(range(3), key=lambda axis: abs(axes[0][axis].unit().z))
    was, now = (each[upright == 0].across(_UP) for each in axes)
    return RootDelta(*into.direction(shift), was.angle_to(now, _UP))


def _parts(move: RootDelta, leg_length: float) -> tuple[Vec, Vec, Vec]:
    return Vec(move.x, move.y) / leg_length, Vec(move.z / leg_length), Vec(move.yaw)


def _judged(keys: Keys, move: Vec, own: Vec) -> tuple[Keys, bool]:
    """What the rig's animation does, and whether a part of the platform's move is to be added to it.

    A rig that sets off with the platform is animated to go with it, until it stops.
    """
    if move.length < _STILL:
        return Keys.UNKNOWN, False
    if own.length < _STILL:
        keys = Keys.ADD_TO_IT
    elif keys is Keys.UNKNOWN:
        goes_along = own.dot(move) > move.length * min(own.length, move.length) / 2
        keys = Keys.GO_WITH_IT if goes_along else Keys.ADD_TO_IT
    return keys, keys is Keys.ADD_TO_IT and own.distance(move) > _SAME * move.length
