"""One pose in armature space, for skeletal controls and scripts to read and change."""

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import AnimGraphError, DegenerateError, suggestion
from ..maths.arrays import EPSILON, Floats
from ..maths.rows import anywhere, everywhere, is_finite, rarely, sign, sqrt, usually, where
from ..maths.transforms import IDENTITY, ZERO, Parts, Quat, Transform, Vec
from ..names import find
from .constraint_channels import with_channels
from .constraint_graph import ConstraintGraph
from .constraint_ik import solve_ik
from .constraint_offsets import OFFSETTING, corrected, leading_rotation
from .constraint_spaces import apply_constraint
from .constraints import CHAINED, Constraint, DrivenValue
from .pose import WEIGHT, Pose
from .scene_query import SceneQuery

#: A bone by its name, or by its index in the skeleton.
BoneKey = int | str
_OFFSET_PASSES = 8


class ParentSpace(NamedTuple):
    """What a bone's channels count from."""

    #: The space that it turns in, whose origin is its head when its location is zero.
    space: Transform
    #: The axes of its location.
    along: Transform
    #: Scale that it inherits along its own axes.
    scale: Vec | None = None


class Posture:
    """`pose[bone]` is where a bone ends up, constraints included. Bones are evaluated on demand."""

    def __init__(
        self,
        constraint_graph: ConstraintGraph,
        pose: Pose,
        world: Transform = IDENTITY,
        driven_values: Mapping[str, float] | None = None,
        objects: Mapping[SceneQuery, Transform] | None = None,
    ) -> None:
        self.constraint_graph, self.skeleton = constraint_graph, constraint_graph.skeleton
        #: From armature space to the world.
        self.world = world
        #: Where the objects that the rig's constraints name are, in the world.
        self.objects = objects or {}
        #: The channels that each changed bone had before.
        self.before: dict[int, Parts] = {}
        #: Why a result may not be what Blender will show.
        self.doubts: dict[str, None] = {}
        #: Where Blender has put bones that only it can evaluate, and all such bones that were asked for.
        self.evaluated: Mapping[int, Transform] = {}
        self.blender_only: set[int] = set()
        #: Why the changes made here are better dropped, as a constraint overrides them.
        self.refusal = ""
        #: Where a skeletal control has found its targets, by their names.
        self.targets: dict[str, Transform] = {}
        self._suspended: tuple[Constraint, ...] = ()
        self._pose, self._driven_values = pose, driven_values or {}
        self._locals: dict[int, Parts] = {}
        self._parent_spaces: dict[int, ParentSpace] = {}
        self._finals: dict[int, Transform] = {}
        self._heads: dict[int, Vec] = {}
        self._pending: set[int] = set()

    def restarted(
        self,
        constraint_graph: ConstraintGraph,
        driven_values: Mapping[str, float],
        objects: Mapping[SceneQuery, Transform],
    ) -> "Posture":
        """The incoming pose again, under a graph that may need more values and objects."""
        values = {**self._driven_values, **driven_values}
        posture = Posture(constraint_graph, self._pose, self.world, values, {**self.objects, **objects})
        posture.targets = self.targets
        return posture

    def index(self, bone: BoneKey) -> int:
        if not isinstance(bone, str):
            return bone
        if (index := find(bone, self.skeleton.index)) is None:
            raise AnimGraphError(f"The rig has no bone '{bone}'{suggestion(bone, self.skeleton.index)}")
        return index

    def __getitem__(self, key: BoneKey) -> Transform:
        bone = key if type(key) is int else self.index(key)
        final = self._finals.get(bone)
        if final is None:
            plain = not self.constraint_graph.constraints[bone]
            final = self.as_armature(bone, self.local(bone)) if plain else self._constrained(bone)
            self._finals[bone] = final
        return final

    def __setitem__(self, key: BoneKey, wanted: Transform) -> None:
        """Put a bone somewhere. If it only copies another, that one is moved."""
        bone = self.index(key)
        control = self.control_of(bone)
        goal = wanted if control == bone else wanted @ self[bone].inverted() @ self[control]
        local = self.as_local(control, goal)
        if (about := self.skeleton.bones[control]).connected:
            if rarely(goal.location.distance(self[control].location) > EPSILON * about.length):
                self.doubts[f"Bone '{self.name(control)}' is connected, so it cannot be moved"] = None
            local = local._replace(location=self.local(control).location)
        self.set_local(control, local)
        if (active := self.active(control)) and all(
            each.kind in (*OFFSETTING, "DRIVER") for each, _ in active
        ):
            self._undo_offset(control, active[0][0], goal)
        if (active or control != bone) and not _is_near(self[bone], wanted):
            self.overruled(bone)

    def only(self, condition: bool) -> AbstractContextManager[None]:
        """Within `if anywhere(condition)`: in a batch, changes reach only the rows for which it holds."""
        return nullcontext()

    def assume(self, bone: int, final: Transform) -> None:
        """Take a bone to end up here, as Blender has evaluated it. No channel changes."""
        self._forget(bone)
        self._finals[bone] = final

    @contextmanager
    def without(self, constraint: Constraint, top: int) -> Iterator[None]:
        """Switch an IK constraint off for a while. `top` is the root of its chain."""
        suspended, self._suspended = self._suspended, (*self._suspended, constraint)
        self._forget(top)
        try:
            yield
        finally:
            self._suspended = suspended
            self._forget(top)

    def changes(self) -> dict[int, Parts]:
        """The channels of the bones that have been changed, for `restore`."""
        return {bone: self._locals[bone] for bone in self.before}

    def restore(self, changes: Mapping[int, Parts]) -> None:
        for bone, parts in {**self.before, **changes}.items():
            if parts != self._locals[bone]:
                self.set_local(bone, parts)

    def head(self, bone: int) -> Vec:
        """The same as `pose[bone].location`, with less work."""
        return self[bone].location if self.constraint_graph.constraints[bone] else self.own_head(bone)

    def own_head(self, bone: int) -> Vec:
        """Before the bone's own constraints."""
        head = self._heads.get(bone)
        if head is None:
            about, parent = self.skeleton.bones[bone], self.skeleton.parents[bone]
            offset = self._offset(bone)
            head = offset.location
            if not about.connected:
                location = self.local(bone).location
                head = offset.point(location) if about.local_location else head + location
            head = self._heads[bone] = self[parent].point(head) if parent >= 0 else head
        return head

    def name(self, bone: int) -> str:
        return self.skeleton.bones[bone].name

    def local(self, key: BoneKey) -> Parts:
        """A bone's own channels, relative to rest."""
        bone = key if type(key) is int else self.index(key)
        parts = self._locals.get(bone)
        if parts is None:
            column = self._column(bone)
            parts, weight = _parts(column), column[WEIGHT]
            if anywhere(weight < 1):
                unkeyed = _parts(self._pose.layout.empty.data[:, bone].tolist())
                mixed = unkeyed.mixed(parts, weight) if anywhere(weight > 1e-12) else unkeyed
                parts = where(weight < 1, where(weight > 1e-12, mixed, unkeyed), parts)
            self._locals[bone] = parts
        return parts

    def set_local(self, key: BoneKey, parts: Parts) -> None:
        bone = key if type(key) is int else self.index(key)
        if bone not in self.before:
            self.before[bone] = self.local(bone)
        self._locals[bone] = parts
        cached = (*self._parent_spaces, *self._finals, *self._heads)
        for moved in self.constraint_graph.dependents(bone).intersection(cached):
            self._finals.pop(moved, None)
            self._heads.pop(moved, None)
            if moved != bone or bone in self.constraint_graph.solved_bones:
                self._parent_spaces.pop(moved, None)

    def move(self, bone: int, shift: Vec) -> None:
        """Move a bone by a vector in armature space."""
        if self.constraint_graph.constraints[bone] or self.skeleton.bones[bone].connected:
            self[bone] = self[bone].at(self[bone].location + shift)
        else:
            location, rotation, scale = self.local(bone)
            shift = self.parent_space(bone).along.inverted().direction(shift)
            self.set_local(bone, Parts(location + shift, rotation, scale))

    def turn(self, bone: int, rotation: Quat) -> None:
        """Turn a bone about its head, along the axes of its `parent_space`."""
        location, own, scale = self.local(bone)
        if bone in self.constraint_graph.action_bones:
            lead = leading_rotation(self, bone, self.active(bone))
            rotation = lead.inverted() @ rotation @ lead
        self.set_local(bone, Parts(location, rotation @ own, scale))

    def swing(self, bone: int, start: Vec, end: Vec, fraction: float = 1.0) -> None:
        """Turn a bone by the shortest arc that takes one direction to another, exactly under any scale."""
        into = self.parent_space(bone).space.inverted()
        arc = Quat.between(into.direction(start), into.direction(end))
        self.turn(bone, arc if fraction == 1 else arc.scaled(fraction))

    def curve(self, name: str) -> float:
        """The value of a shape key or property in the pose, which is 0 where the pose leaves it out."""
        columns, data = self._pose.layout.columns_named(name), self._pose.data
        return float(data[0, columns[0]] * data[WEIGHT, columns[0]]) if columns else 0.0

    def applied_to(self, pose: Pose, alpha: float = 1.0) -> Pose | None:
        """A pose with the changes made here blended in by alpha, or None if they are not finite."""
        data = pose.data.copy()
        for bone, before in self.before.items():
            after = self._locals[bone]
            if not everywhere(alpha == 1):
                after = where(alpha == 1, after, before.mixed(after, alpha))
            location, (w, x, y, z), scale = after
            size = sqrt(w * w + x * x + y * y + z * z)
            if not usually(is_finite(size + sum(location) + sum(scale)) & (size != 0)):
                return None
            self._write(data, bone, (*location, w / size, x / size, y / size, z / size, *scale, 1.0))
        return Pose(data, self._pose.layout, pose.is_full)

    def parent_space(self, bone: int) -> ParentSpace:
        parent_space = self._parent_spaces.get(bone)
        if parent_space is None:
            about, parent = self.skeleton.bones[bone], self.skeleton.parents[bone]
            above = self[parent] if parent >= 0 else IDENTITY
            space = above @ self._offset(bone) if parent >= 0 else self._offset(bone)
            parent_space = ParentSpace(space, space if about.local_location else above)
            inherits_fully = about.inherit_rotation and (about.inherit_scale == "FULL" or _is_rigid(above))
            if not usually(inherits_fully):
                axes, scale = self.skeleton.inherited_axes(bone, np.array(above.rows)[:3, :3])
                space = Transform.from_rows(np.column_stack((axes, space.location)))
                inherited = Vec(*(scale * np.ones((1, 3)))[0].tolist())
                parent_space = ParentSpace(space, parent_space.along, inherited)
            self._parent_spaces[bone] = parent_space
        return parent_space

    def as_armature(self, bone: int, parts: Parts) -> Transform:
        location, rotation, scale = parts
        is_connected = self.skeleton.bones[bone].connected
        return self.from_basis(bone, Transform.of(ZERO if is_connected else location, rotation, scale))

    def as_local(self, bone: int, transform: Transform) -> Parts:
        # A bone that is mirrored along one axis stays so, rather than along all three.
        (_, like, (x, y, z)), basis = self.local(bone), self.as_basis(bone, transform)
        if not anywhere((x < 0) | (y < 0) | (z < 0)):
            return basis.parts(like)
        signs = sign(x), sign(y), sign(z)
        location, rotation, scale = basis.scaled(signs).parts(like)
        return Parts(location, rotation, scale.times(signs))

    def from_basis(self, bone: int, basis: Transform) -> Transform:
        """From the space of a bone's channels to armature space."""
        space, along, inherited = self.parent_space(bone)
        if along is space:
            return space @ basis
        turned = space @ basis @ Transform.of(scale=inherited) if inherited else space @ basis
        return turned.at(space.location + along.direction(basis.location))

    def as_basis(self, bone: int, transform: Transform) -> Transform:
        space, along, inherited = self.parent_space(bone)
        basis = space.inverted() @ transform
        if inherited:
            if not all(inherited):
                raise DegenerateError
            basis @= Transform.of(scale=[1 / size for size in inherited])
        if along is space:
            return basis
        return basis.at(along.inverted().direction(transform.location - space.location))

    def to_world(self, transform: Transform) -> Transform:
        return self.world @ transform if self._from_world else transform

    def from_world(self, transform: Transform) -> Transform:
        return self._from_world @ transform if self._from_world else transform

    @cached_property
    def _from_world(self) -> Transform | None:
        """A rig that is scaled to nothing cannot be seen, so its constraints do without the world."""
        return self.world.inverted() if self.world != IDENTITY and self.world.volume else None

    def number(self, number: float | DrivenValue) -> float:
        if not isinstance(number, DrivenValue):
            return number
        return number.at(self.curve_over(number.curve, self._driven_values.get(number.curve, 0.0)))

    def curve_over(self, curve: str, own: float) -> float:
        """The value that a rig shows whose own value of one of the layout's curves is this."""
        curves = self._pose.layout.curves
        return float(self._pose.curves_over(np.array(own))[curves.index(curve)]) if curve in curves else own

    def active(self, bone: int) -> list[tuple[Constraint, float]]:
        """The constraints that act on a bone, with their influence, from the last that replaces it whole."""
        found: list[tuple[Constraint, float]] = []
        for constraint in self.constraint_graph.constraints[bone]:
            influence = min(self.number(constraint.influence), 1.0)
            if influence > EPSILON and self.number(constraint.mute) < 0.5:
                found = [] if constraint.replaces and influence == 1 else found
                found.append((constraint, influence))
        if self._suspended:
            return [pair for pair in found if not any(pair[0] is each for each in self._suspended)]
        return found

    def control_of(self, bone: int) -> int:
        """The bone to move in order to move this one."""
        for _ in self.skeleton.bones:
            copied = [c.target for c, influence in self.active(bone) if c.replaces and influence > 0.5]
            if not copied:
                break
            bone = self.skeleton.index[copied[-1]]
        return bone

    def overruled(self, bone: int, overriding: tuple[str, ...] = CHAINED) -> None:
        """Note that constraints keep a bone from where it was put. The `overriding` kinds leave it no say."""
        blamed = self.active(self.control_of(bone)) or self.active(bone)
        for constraint, influence in (*self.active(bone), *blamed):
            if influence == 1 and constraint.kind in overriding:
                self.refusal = f"Bone '{self.name(bone)}' is overridden by the constraint '{constraint.name}'"
        by = f"the constraint '{blamed[-1][0].name}'" if blamed else "the rig's constraints"
        self.doubts[f"Bone '{self.name(bone)}' is held back by {by}; choose a control bone"] = None

    def unsupported(self, bone: int) -> list[Constraint]:
        """The constraints that act on a bone and that only Blender can evaluate."""
        return [constraint for constraint, _ in self.active(bone) if not self._can_evaluate(constraint)]

    def _can_evaluate(self, constraint: Constraint) -> bool:
        if not constraint.is_detailed:
            return constraint.is_supported
        # A driver's value is recorded from the finished pose, so it is of no use if it reads what is changed.
        moved = self.constraint_graph.moved_with(self.before) if constraint.driver_bones else ()
        if any(self.skeleton.index[name] in moved for name in constraint.driver_bones):
            return False
        # Blender solves chains that share a bone together.
        chains = (bones for each, bones in self.constraint_graph.solved_chains if each is constraint)
        return all(sum(c.kind in CHAINED for c, _ in self.active(b)) < 2 for bones in chains for b in bones)

    def _undo_offset(self, bone: int, constraint: Constraint, wanted: Transform) -> None:
        """Take out of a bone's channels what its constraints will add again."""
        for _ in range(_OFFSET_PASSES if constraint.kind in OFFSETTING else 0):
            if _is_near(final := self[bone], wanted, 1e-7):
                break
            own = self.as_armature(bone, self.local(bone))
            self.set_local(bone, self.as_local(bone, corrected(constraint, own, final, wanted)))

    def _offset(self, bone: int) -> Transform:
        return self.constraint_graph.offsets[bone]

    def _column(self, bone: int) -> list[float]:
        return self._pose.data[:, bone].tolist()

    def _write(self, data: Floats, bone: int, column: tuple[float, ...]) -> None:
        # The sign of a zero is all that could differ between a batch and one rig.
        data[..., bone] = [number + 0.0 for number in column]

    def _forget(self, bone: int) -> None:
        cached = (*self._parent_spaces, *self._finals, *self._heads)
        for moved in self.constraint_graph.dependents(bone).intersection(cached):
            self._finals.pop(moved, None)
            self._heads.pop(moved, None)
            self._parent_spaces.pop(moved, None)

    def _solved(self, bone: int, constraint: Constraint, influence: float) -> Transform | None:
        """A bone as an IK constraint leaves it. An owner that is not in its own chain gives None."""
        chains = (bones for each, bones in self.constraint_graph.solved_chains if each is constraint)
        if bone not in (bones := next(chains, [])):
            return None
        with self.without(constraint, bones[0]):
            finals = solve_ik(constraint, self, bones, influence)
        self._finals.update(zip(bones, finals, strict=True))
        return self._finals[bone]

    def _constrained(self, bone: int) -> Transform:
        if bone in self._pending:
            raise AnimGraphError(f"The constraints of bone '{self.name(bone)}' depend on one another")
        active, about = self.active(bone), self.skeleton.bones[bone]
        if not all(self._can_evaluate(constraint) for constraint, _ in active):
            self.blender_only.add(bone)
            if bone in self.evaluated:
                return self.evaluated[bone]
        last, influence = active[-1] if active else (None, 0.0)
        is_solved = last and last.kind == "IK" and self._can_evaluate(last)
        if last and is_solved and (solved := self._solved(bone, last, influence)):
            return solved
        self._pending.add(bone)
        is_replaced = bool(active) and active[0][0].replaces and active[0][1] == 1
        # A connected copy goes where its parent takes it. Where only Blender knows that, as below
        # an IK chain, it is taken to arrive on the bone that it copies.
        is_parent_unsure = is_replaced and self.skeleton.parents[bone] in self.constraint_graph.unsure
        is_tied = about.connected and not is_parent_unsure
        final = (
            IDENTITY if is_replaced and not is_tied else self.as_armature(bone, self._channels(bone, active))
        )
        head = final.location
        for constraint, influence in active:
            if not (
                self._can_evaluate(constraint) and all(each in self.objects for each in constraint.objects)
            ):
                doubt = f"This may be off, as only Blender can evaluate '{constraint.name}' on '{about.name}'"
                self.doubts[doubt] = None
            elif constraint.kind not in ("IK", "DRIVER"):
                final = apply_constraint(constraint, self, bone, final, influence)
        self._pending.remove(bone)
        return final.at(head) if is_tied else final

    def _channels(self, bone: int, active: list[tuple[Constraint, float]]) -> Parts:
        """A bone's own, with those that drivers set."""
        for constraint, _ in active:
            if constraint.kind == "DRIVER" and constraint.is_detailed:
                values = {name: self.number(value) for name, value in constraint.keyed.items()}
                return with_channels(self.local(bone), values, constraint.settings["rotation_mode"])
        return self.local(bone)


def _parts(column: list[float]) -> Parts:
    return Parts(Vec(*column[:3]), Quat(*column[3:7]), Vec(*column[7:10]))


def _is_rigid(transform: Transform) -> bool:
    x, y, z = transform.axes
    return abs(x.dot(x) - 1) + abs(y.dot(y) - 1) + abs(z.dot(z) - 1) + abs(x.cross(y).dot(z) - 1) < 1e-9


def _is_near(a: Transform, b: Transform, tolerance: float = 1e-3) -> bool:
    return math.dist(a, b) <= tolerance * math.hypot(*b)
