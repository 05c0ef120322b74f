import math
from collections.abc import Iterator, Sequence

from ...animation.mirroring import Mirroring, root_motion_signs
from ...animation.plan import LazyPose, Plan
from ...animation.sync_track import SyncTrack
from ...errors import listing
from ...fields import Boolean, Choice, Declared, Entries, Number, PairedName, PoseInput
from ...graph.blend_stack import BlendStack, StackPlan
from ...graph.node import PoseNode, Weights
from ...graph.queries import cached_query
from ...graph.tick import Reflection, Tick
from ...graph.transitions import Fade
from ...maths.root_delta import RootDelta
from ...rig.sides import Sides


class Pair(Declared):
    first = PairedName("A bone, curve or event")
    second = PairedName("Its partner, or the same name to keep it on its side")


class Mirror(PoseNode):
    """Swap a pose's left and right, with its curves, events and root motion.

    Partners are found by their names, such as hand.L and hand.R, or LeftHand and RightHand. Others
    can be listed. A bone without a partner is mirrored onto itself.
    """

    type = "mirror"
    category = "Control"
    can_sleep = True

    pose = PoseInput("The pose to mirror")
    mirror = Boolean("Mirror the pose. When off, the pose passes unchanged", True, pin=True)
    blend_time = Number(
        "The blend time when Mirror changes", 0.2, minimum=0.0, unit="seconds", pin=True, advanced=True
    )
    reset_child = Boolean("Restart the input when Mirror changes", advanced=True)
    mirror_axis = Choice(
        "The armature's axis that runs from side to side",
        "x",
        options={axis: f"The {axis.upper()} axis" for axis in "xyz"},
        advanced=True,
    )
    bone_mirroring = Boolean("Mirror the bones and the root motion", True, advanced=True, label="Bones")
    curve_mirroring = Boolean("Swap shape keys and custom properties", True, advanced=True, label="Curves")
    event_mirroring = Boolean("Swap the names of events", True, advanced=True, label="Events")
    pairs = Entries("Partners whose names do not match", entry=Pair, noun="Pair", beside=("first", "second"))

    def prepare(self) -> None:
        context, layout, axis = self.context, self.context.layout, "xyz".index(self.mirror_axis)
        self._sides = sides = Sides((pair.first, pair.second) for pair in self.pairs)
        for name, partner in sides.table.items():
            for kind, names in (("bone", layout.bones), ("curve", layout.labels)):
                if name in names and partner not in names:
                    self.warn(f"Pairs: the rig has no {kind} '{partner}' to go with '{name}'")
        bones = sides.partners(layout.bones) if self.bone_mirroring else range(len(layout.bones))
        curves = sides.partners(layout.labels) if self.curve_mirroring else range(len(layout.curves))
        columns = [*bones, *(len(bones) + curve for curve in curves)]
        self._operation = Mirroring(context.skeleton if self.bone_mirroring else None, columns, axis)
        if self.bone_mirroring:
            self._check(bones, axis)
        moves = self.bone_mirroring and context.accumulator.is_used
        # Without root motion, the sign of the yaw still tells the nodes beneath that their sides are swapped.
        still = 1.0, 1.0, 1.0, -1.0 if self.bone_mirroring else 1.0
        signs = root_motion_signs(context.ground, axis) if moves else still
        self._reflection = Reflection(signs, sides.renamed if self.event_mirroring else str)
        self._blend_stack = BlendStack(context, self._plan_side, keeps_history="mirror" in self.linked)
        self.parts = (self._blend_stack,)

    def update(self, tick: Tick) -> None:
        blend_stack = self._blend_stack
        if blend_stack.state.active is None:
            blend_stack.cut(self.mirror)
        elif blend_stack.state.active != self.mirror:
            fade = Fade(self.blend_time, type="inertial_blend")
            blend_stack.switch(self.mirror, fade, self.pose.restart if self.reset_child else None)
        tick = tick.weighted(tick.dt, 1.0, 1.0, blend_stack.advance(tick))
        if self.mirror:
            tick = tick.but(reflections=(self._reflection, *tick.span.reflections))
        tick.update(self.pose)

    def post_update(self) -> None:
        self._blend_stack.post_update()

    def plan(self, plan: Plan) -> int:
        stack = self._blend_stack
        if stack.state.active is None:
            return self._plan_side(plan, {self.mirror: 1.0})
        if type(plan) is StackPlan and plan.is_additive == stack.state.is_additive:
            return plan.add(self._lazy_pose())
        return stack.plan(plan)

    @cached_query
    def sync_track(self) -> SyncTrack | None:
        sync_track = self.pose.sync_track()
        return sync_track.renamed(self._sides.renamed) if sync_track and self.mirror else sync_track

    def coming_root_deltas(self, seconds: float) -> Iterator[RootDelta]:
        deltas = super().coming_root_deltas(seconds)
        return map(self._reflection.of, deltas) if self.mirror else deltas

    def debug_line(self) -> str:
        return "mirrored" if self.mirror else "not mirrored"

    @cached_query
    def _lazy_pose(self) -> LazyPose:
        """All the blend stacks above it remember its pose, which is planned and evaluated only once."""
        return self._blend_stack.lazy_pose()

    def _plan_side(self, plan: Plan, weights: Weights) -> int:
        pose = self.pose.plan(plan)
        return plan.add(self._operation, (), pose) if weights.get(True) else pose

    def _check(self, partners: Sequence[int], axis: int) -> None:
        skeleton = self.context.skeleton
        if list(partners) == list(range(len(partners))):
            self.warn("No bone has a partner; name them for their sides, or list the pairs")
            return
        heads = skeleton.rest[:, :3, 3]
        images = heads[list(partners)] * [-1 if each == axis else 1 for each in range(3)]
        size = math.dist(heads.min(axis=0), heads.max(axis=0))
        paired = (bone for bone, partner in enumerate(partners) if bone != partner)
        if off := [skeleton.bones[b].name for b in paired if math.dist(heads[b], images[b]) > 0.1 * size]:
            self.warn(f"These bones do not face their partners across the Mirror Axis: {listing(off, 3)}")
