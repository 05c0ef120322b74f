"""Moving the feet of any rig, and lowering the hips so that the legs still reach."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import compress
from typing import NamedTuple

from ..analysis.feet import Foot
from ..animation.clip import Clip
from ..ik.chains import move_by_control
from ..maths.rows import anywhere, clamp, divisor, maximum, minimum, where
from ..maths.transforms import ZERO, Vec
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout
from ..rig.posture import Posture
from .body_tilt import Footing, Tilt, Tilting
from .foot_plant import FootOffset
from .leg import Leg, find_leg, usual_bends
from .leg_posing import LegPosing, other_side

#: A foot that is out of reach keeps its height until it has come this much of the way to under its hip.
_DRAWN_IN = 0.5
#: An animal's leg is not folded to less than this fraction of its length, unless the pose has it so.
_FOLDED = 0.4
#: A body that is tilted by no more than rounding errors is left as it is.
_LEVEL = 1e-7


class LegSpan(NamedTuple):
    """A leg as a pose has it, in armature space."""

    hip: Vec
    foot: Vec
    #: How far from the hip the leg's end may be put.
    reach: float
    #: The last part of that, in which the leg straightens more and more slowly.
    easing: float = 0.0
    #: From the foot to that end, which is the toe if the ankle is a hock.
    cannon: Vec | None = None
    #: How far the body's tilt has raised the hip.
    raised: float = 0.0

    def end(self, step: FootOffset) -> Vec:
        """Where a step puts the leg's end."""
        foot = self.foot + step.shift
        return foot + step.rotation.turn(self.cannon) if self.cannon else foot

    def reach_for(self, distance: float) -> float:
        """How long the leg may get for an end that is so far away. It comes to no sudden stop, or pop."""
        past = distance - (self.reach - self.easing)
        return self.reach - self.easing * self.easing / divisor(self.easing + maximum(past, 0.0))


class LegSolver:
    def __init__(
        self,
        ground: GroundSpace,
        constraint_graph: ConstraintGraph,
        layout: Layout,
        feet: Sequence[Foot],
        clips: Iterable[Clip],
        max_extension: float = 1.0,
        softness: float = 0.0,
    ) -> None:
        """The clips show which way the joints bend."""
        self._ground, self._max_extension, self._softness = ground, max_extension, softness
        self.feet, self.up = feet, Vec(*ground.axes[2].tolist())
        self.legs = [find_leg(ground, Posture(constraint_graph, layout.empty), foot) for foot in feet]
        above = (ground.skeleton.ancestry(bone)[1:] for leg in self.legs for bone in (leg.thigh, leg.ankle))
        self._hang_from_hips = not constraint_graph.is_constrained and all(
            ground.hips in each for each in above
        )
        # A rig's own IK knows its sides, and is slow to sample.
        is_free = [not any(constraint_graph.constraints[bone] for bone in leg.joints) for leg in self.legs]
        self._bends = {
            **dict(usual_bends(ground, [leg for leg in self.legs if leg.cannon], (), layout)),
            **dict(usual_bends(ground, list(compress(self.legs, is_free)), clips, layout)),
        }
        #: By thigh: how near to its hip a leg brings its foot.
        self._tightest = {leg.thigh: _tightest(leg, constraint_graph) for leg in self.legs}
        self._tilting = Tilting(ground, constraint_graph, self.legs) if len(self.legs) > 3 else None

    @property
    def signature(self) -> Hashable:
        """What it has learnt from the clips."""
        return tuple(self._bends.items())

    def with_feet_solved(self, pose: Posture) -> Posture:
        """The pose, with the rig's own IK evaluated if a foot hangs from it."""
        for leg in self.legs if pose.constraint_graph.unsure else ():
            leg.ball(pose)
        return pose.restarted(pose.constraint_graph.solving_ik, {}, {}) if pose.blender_only else pose

    def spans(self, pose: Posture) -> tuple[LegSpan, ...]:
        spans = []
        for leg in self.legs:
            hip, foot = leg.hip(pose), leg.foot(pose)
            end = pose.head(leg.toe) if leg.cannon else foot
            now, whole = hip.distance(end), leg.length + leg.cannon
            reach = maximum(now, self._max_extension * whole)
            easing = minimum(reach - now, self._softness * whole)
            spans.append(LegSpan(hip, foot, reach, easing, end - foot if leg.cannon else None))
        return tuple(spans)

    def tilt_for(
        self,
        earlier: Tilt | None,
        spans: Sequence[LegSpan],
        steps: Sequence[FootOffset],
        footings: Iterable[Footing],
        max_drop: float,
        lift: float,
        dt: float,
    ) -> Tilt | None:
        """How a body on four or more legs is tilted, a step later. Without footings, the ground is level."""
        if not self._tilting:
            return None
        hips = [span.hip for span in spans]
        plane = self._tilting.ground_plane(hips, list(footings), lift)
        drops = self.drops(self.tilted(spans, self._tilting.tilt(plane, hips)), steps, max_drop, lift)
        return self._tilting.followed(earlier, hips, plane, list(drops), dt)

    def tilted(self, spans: Sequence[LegSpan], tilt: Tilt | None) -> Sequence[LegSpan]:
        """With the hips where a tilt takes them."""
        if not tilt:
            return spans
        pairs = zip(spans, tilt.carried([span.hip for span in spans]), strict=True)
        return [span._replace(hip=hip, raised=(hip - span.hip).dot(self.up)) for span, hip in pairs]

    def drop_for(
        self, spans: Sequence[LegSpan], steps: Sequence[FootOffset], max_drop: float, lift: float = 0.0
    ) -> float:
        """How far the hips must sink, once the body is lifted, for every foot to be in reach."""
        drop: float = reduce(maximum, self.drops(spans, steps, max_drop, lift), 0.0)
        return drop

    def place(
        self,
        pose: Posture,
        steps: Sequence[FootOffset],
        drop: float,
        lift: float = 0.0,
        tilt: Tilt | None = None,
    ) -> None:
        """A foot that is still out of reach is drawn in."""
        spans, lifted, goals = self.spans(pose), self.up * lift, []
        # Legs that simply hang from the hips are bent before the body moves, so they are evaluated only once.
        rise, is_body_first = self.up * (lift - drop), not self._hang_from_hips
        for leg, own, span, step in zip(self.legs, spans, self.tilted(spans, tilt), steps, strict=True):
            out = span.end(step) - span.hip
            out = self._drawn_in(out - rise, span.reach_for(out.distance(lifted)))
            out = self._unfolded(out, leg, own) if tilt else self._swung_out(out, leg, own, spans)
            posing = LegPosing(self._ground, pose, leg, self._bends.get(leg), step.rotation)
            goals.append((posing, (span.hip + rise if is_body_first else span.hip) + out))
        if tilt and self._tilting and anywhere(is_tilted := tilt.plane.length > _LEVEL):
            with pose.only(is_tilted):
                self._tilting.apply(pose, tilt, [span.hip for span in spans])
        if is_body_first:
            self._move_body(pose, drop, lift)
        for posing, goal in goals:
            posing.reach(goal)
        if not is_body_first:
            self._move_body(pose, drop, lift)

    def drops(
        self, spans: Sequence[LegSpan], steps: Sequence[FootOffset], max_drop: float, lift: float
    ) -> Iterator[float]:
        """What each leg needs, which is below 0 if it has length to spare."""
        for leg, span, step in zip(self.legs, spans, steps, strict=True):
            wanted = span.hip + self.up * lift - span.end(step)
            rise = other_side(span.reach_for(wanted.length), wanted.across(self.up).length)
            most = lift + span.raised - step.shift.dot(self.up) + max_drop * leg.length
            yield minimum(wanted.dot(self.up) - rise, most)

    def _unfolded(self, out: Vec, leg: Leg, span: LegSpan) -> Vec:
        """While the tilt lags behind rising ground, a paw must not pass through its shoulder and flip."""
        least = _FOLDED * (leg.length + leg.cannon)
        if not anywhere(is_near := out.dot(out) < least * least):
            return out
        least = minimum(least, span.hip.distance(span.end(FootOffset())))
        push = other_side(least, out.across(self.up).length) - abs(out.dot(self.up))
        return where(is_near, out - self.up * maximum(push, 0.0), out)

    def _swung_out(self, out: Vec, leg: Leg, span: LegSpan, spans: Sequence[LegSpan]) -> Vec:
        """A foot that is nearer to its hip than a short shin can fold passes it on the outside."""
        least = self._tightest[leg.thigh]
        if not anywhere(is_near := out.dot(out) < least * least):
            return out
        side = sum((span.hip - other.hip for other in spans), ZERO).across(self.up).unit()
        least = minimum(least, span.hip.distance(span.foot))
        push = other_side(least, out.across(side).length) - out.dot(side)
        return where(is_near, out + side * maximum(push, 0.0), out)

    def _drawn_in(self, out: Vec, reach: float) -> Vec:
        """From the hip to the leg's end. A leg that straightened beyond its reach would pop."""
        if not anywhere(is_far := out.dot(out) > reach * reach):
            return out
        aside, most = out.across(self.up), other_side(reach, out.dot(self.up))
        near = out - aside * clamp(1 - most / divisor(aside.length), 0.0, _DRAWN_IN)
        return where(is_far, near * minimum(reach / divisor(near.length), 1.0), out)

    def move_roots(self, pose: Posture, shift: Vec) -> None:
        for root in self._roots:
            pose.move(root, shift)

    def _move_body(self, pose: Posture, drop: float, lift: float) -> None:
        if anywhere(lift != 0):
            with pose.only(lift != 0):
                self.move_roots(pose, self.up * lift)
        if anywhere(drop != 0):
            with pose.only(drop != 0):
                move_by_control(pose, self._ground.hips, pose.head(self._ground.hips) - self.up * drop)

    @cached_property
    def _roots(self) -> list[int]:
        return self._ground.independent(self._ground.skeleton.children[-1])


def _tightest(leg: Leg, constraint_graph: ConstraintGraph) -> float:
    if len(leg.joints) != 3:
        return 0.0
    hip, knee = (constraint_graph.rest[bone].location for bone in leg.joints[:2])
    return abs(2 * hip.distance(knee) - leg.length)
