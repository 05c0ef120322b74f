import cmath
import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from ...fields import Number
from ...locomotion.foot_plant import FootOffset
from ...locomotion.warping.body_curve import BodyCurve
from ...locomotion.warping.travel import TravelMeter
from ...maths.transforms import Quat, Vec
from ...rig.posture import Posture
from ...rig.recognition.joints import ARM, LEG, both
from ..control.control_operation import Solver
from .follow_path import leading_follower
from .whole_body import WholeBody

#: In lengths of the trunk: the way over which a curve that is known ahead is eased, and a measured one.
_KNOWN, _MEASURED = 0.1, 0.3
#: In lengths of the trunk: how far beyond the shoulders the neck looks, at least.
_GAZE = 0.75
#: In radians: a body that is turned further from its path does not lie along it.
_ASIDE = 0.3
#: In radians: a bend that no one could see.
_STRAIGHT = 1e-4


@dataclass
class State:
    #: None before the first step.
    curve: BodyCurve | None = None
    #: How the hips have lately moved for each unit of their way ahead: their turn, and their move left.
    curvature: float = 0.0
    drift: float = 0.0


class SpineBend(WholeBody):
    """Curve an animal's spine, neck and tail along its path, so that its front and hind feet keep to it.

    With a Follow Path on a curve, the head leads into each bend. Otherwise the node measures how the rig
    turns, by root motion or by the object's keys.
    """

    type = "spine_bend"

    max_bend = Number(
        "The most that the spine bends from hips to shoulders, and that the neck and the tail each do",
        math.radians(60),
        minimum=0.0,
        maximum=math.pi / 2,
        unit="angle",
    )
    neck = Number("How much the neck and the head follow the path", 1.0, minimum=0.0, maximum=2.0, pin=True)
    tail = Number("How much the tail follows the path", 1.0, minimum=0.0, maximum=2.0, pin=True)

    state: State

    def set_up(self) -> None:
        super().set_up()
        context, trunk, body = self.context, self.trunk, self.context.ground.body
        self.state, self._meter = State(), TravelMeter(context)
        self.parts = [*self.parts, self._meter]
        self._origin = context.ground.transform(context.ground.stance).location
        aheads = [self.ahead.dot(Vec(*head) - self._origin) for head in body.stance[:, :3, 3].tolist()]
        tops = [aheads[bone] for part in (LEG, ARM) for bone in both(body.joints, part[0])]
        #: The lengths of the body's parts. An upright body has next to none, and is given some.
        least = body.leg_length / 2
        self._length = max([least, *tops])
        self._neck = max([_GAZE * self._length, *(aheads[bone] - self._length for bone in trunk.neck)])
        self._tail = max([least, *(-aheads[bone] for bone in trunk.tail), *(-top for top in tops)])
        #: Each bone that is turned, with the one that it points at, and those that are moved too.
        self._links, self._moved = self._find_links(), [trunk.hips]
        if trunk.is_loose:
            self._moved += filter(trunk.can_move, context.skeleton.children[trunk.hips])
        if not (self.has_four_legs or trunk.tail):
            self.warn("The rig has neither four legs nor a tail, so there is little to bend")

    @property
    def is_at_rest(self) -> bool:
        return sum(map(abs, self.state.curve or ())) * self._length < _STRAIGHT

    def end_step(self, side: float) -> None:
        state, length, travel = self.state, self._length, self._meter.step()
        # All is eased over distance, so an animal that halts in a bend keeps its feet where they are.
        way = abs(travel.velocity) * self.context.tick.dt if travel else 0.0
        if travel and way:
            # Going sideways or spinning on the spot says nothing about a path to lie along.
            ahead, left = travel.velocity.real, travel.velocity.imag
            per_way = ahead / max(ahead * ahead, left * left, 1e-100)
            curvature, drift = self._within(travel.turn_rate * per_way, length), left * per_way
            share = _eased(way, _MEASURED * length)
            state.curvature += (curvature * side - state.curvature) * share
            state.drift += (drift * side - state.drift) * share
        trunk, neck = self._curvatures_ahead(side)
        if not (before := state.curve):
            state.curve = BodyCurve(0.0, trunk, neck)
            return
        share, trailing = _eased(way, _KNOWN * length), _eased(way, _MEASURED * self._tail)
        state.curve = BodyCurve(
            before.tail + (self._within(state.curvature, self._tail) - before.tail) * trailing,
            before.trunk + (trunk - before.trunk) * share,
            before.neck + (neck - before.neck) * share,
        )

    def bind_solver(self) -> Solver:
        state, curve = self.state, self.state.curve or BodyCurve()
        # The point of the body that does not move sideways is on the path, such as the origin of a keyed rig.
        square = state.curvature * state.curvature + (0.02 / self._length) ** 2
        pivot = min(max(-state.drift * state.curvature / square, -self._tail), self._length)
        return partial(
            self.solve, curve._replace(tail=curve.tail * self.tail, neck=curve.neck * self.neck), pivot
        )

    def solve(self, curve: BodyCurve, pivot: float, pose: Posture) -> None:
        up, ahead, left, origin = self.up, self.ahead, self.left, self._origin
        fixed = curve.at(pivot, self._length)
        back = Quat.about(up, -fixed.heading)

        def bent(point: Vec) -> tuple[Vec, Quat]:
            """Where a point of the straight body comes to, and how the body is turned there."""
            distance = ahead.dot(point - origin)
            place = curve.at(distance, self._length)
            turn = Quat.about(up, place.heading - fixed.heading)
            middle = back.turn(ahead * (place.ahead - fixed.ahead) + left * (place.left - fixed.left))
            return origin + ahead * pivot + middle + turn.turn(point - origin - ahead * distance), turn

        # A trunk that leans into the bend has the shorter way, and so comes further round it.
        gain = curve.trunk * left.dot(pose.head(self.trunk.hips) - origin)

        def further(point: Vec) -> Vec:
            return ahead * (ahead.dot(point - origin) * gain)

        turns, heads, steps, spans = {}, {}, [], self.solver.spans(pose)
        for bone, end in self._links.items():
            middle = pose.head(bone).mixed(pose.head(end), 0.5)
            heading = curve.at(ahead.dot(middle + further(middle) - origin), self._length).heading
            turns[bone] = Quat.about(up, heading - fixed.heading)
        for bone in self._moved:
            heads[bone] = bent(pose.head(bone) + further(pose.head(bone)))[0]
        for span in spans:
            point, turn = bent(span.foot + further(span.hip))
            steps.append(FootOffset(point - span.foot, turn))
        self.pose_body(pose, turns, heads, spans, steps)

    def debug_line(self) -> str:
        angle = math.degrees((self.state.curve or BodyCurve()).trunk * self._length)
        return f"{super().debug_line()}, {angle:.0f}° to the left"

    def _find_links(self) -> dict[int, int]:
        """The last bone of a line has none to point at but itself."""
        trunk, children = self.trunk, self.context.skeleton.children
        lines = [[trunk.hips, *trunk.spine, *trunk.neck], trunk.tail]
        if trunk.is_loose:
            lines = [[trunk.hips], lines[0][1:], trunk.tail]
            known = {bone for line in lines for bone in line}
            for bone in filter(trunk.can_move, set(children[trunk.hips]) - known):
                # A limb goes as a whole. A line of bones in the middle of the body bends.
                is_limb = not self._constraint_graph.dependents(bone).isdisjoint(
                    self.context.ground.body.joints.values()
                )
                lines.append([bone] if is_limb else [bone, *children[bone][:1]])
        links = {bone: end for line in lines for bone, end in pairwise(line + line[-1:])}
        return dict(sorted(links.items(), key=lambda link: len(self.context.skeleton.ancestry(link[0]))))

    def _curvatures_ahead(self, side: float) -> tuple[float, float]:
        """Those of the arcs that bring the shoulders and the head onto the path."""
        length, measured = self._length, self.state.curvature
        lead, follower = _KNOWN * length, leading_follower(self.context)
        points = follower and follower.curve_ahead((length + lead, length + lead + self._neck), length / 2)
        if not (follower and points) or abs(follower.state.aside) > _ASIDE:
            return measured, self._within(measured, self._neck)
        shoulders, head = points
        trunk = self._within(2 * cmath.phase(shoulders) / (length + lead), length)
        turn = cmath.phase((head - shoulders) * cmath.rect(1.0, -trunk * (length + lead)))
        return trunk * side, self._within(2 * turn / self._neck, self._neck) * side

    def _within(self, curvature: float, length: float) -> float:
        most = self.max_bend / length
        return min(max(curvature, -most), most)


def _eased(way: float, over: float) -> float:
    return -math.expm1(-way / over)
