"""What depends on what in a skeleton, computed once for all the skeletal controls on a rig."""

from collections.abc import Iterable
from functools import cached_property

from ..maths.transforms import IDENTITY, Transform
from .constraints import CHAINED, Constraint
from .skeleton import Skeleton


class ConstraintGraph:
    def __init__(self, skeleton: Skeleton, detailed: frozenset[int] = frozenset()) -> None:
        """The constraints of the bones in `detailed` take their detailed form, if they have one."""
        self.skeleton = skeleton
        self.rest = [Transform.from_rows(matrix) for matrix in skeleton.rest.tolist()]
        #: Each bone at rest, as its parent sees it.
        self.offsets = [
            (self.rest[parent].inverted() if parent >= 0 else IDENTITY) @ rest
            for parent, rest in zip(skeleton.parents, self.rest, strict=True)
        ]
        #: Each bone's own, and then the IK constraints further down that turn it.
        self.constraints: list[list[Constraint]] = [
            [each.detailed or each for each in bone.constraints] if i in detailed else list(bone.constraints)
            for i, bone in enumerate(skeleton.bones)
        ]
        #: Each IK constraint in its detailed form, with the chain that it rotates, root first.
        self.solved_chains: list[tuple[Constraint, list[int]]] = []
        self.solved_bones: set[int] = set()
        self._detailed: dict[frozenset[int], ConstraintGraph] = {}
        #: By their target bone, the IK constraints and the chain that each turns, its owner first.
        self.constraint_targets: dict[int, list[tuple[Constraint, list[int]]]] = {}
        self._users = [list(skeleton.children[bone]) for bone in range(len(skeleton.bones))]
        #: The bones that steer each chain, and those that it turns.
        self._chains: list[tuple[set[int], list[int]]] = []
        self._dependents: dict[int, frozenset[int]] = {}
        for owner, own in enumerate([tuple(each) for each in self.constraints]):
            for constraint in own:
                self._add(owner, constraint)
        #: The same constraints and chains, whatever their target.
        self.ik_chains = [pair for pairs in self.constraint_targets.values() for pair in pairs]
        constraints = [constraint for each in self.constraints for constraint in each]
        self.action_bones = {
            i for i, each in enumerate(self.constraints) if any(c.kind == "ACTION" for c in each)
        }
        self.is_constrained = bool(constraints)
        #: Whether any constraint depends on where the rig is.
        self.uses_world = any(c.uses_world for c in constraints)
        #: The objects outside the rig that constraints name.
        self.objects = list({query: None for c in constraints for query in c.objects})
        #: The custom properties that steer constraints.
        self.driven_values = list({value.curve: None for c in constraints for value in c.driven_values()})

    def detailed(self, owners: frozenset[int]) -> "ConstraintGraph":
        if owners not in self._detailed:
            self._detailed[owners] = ConstraintGraph(self.skeleton, owners)
        return self._detailed[owners]

    @cached_property
    def solving_ik(self) -> "ConstraintGraph":
        """With each IK constraint in its detailed form that needs nothing from the scene."""
        owners = frozenset(
            owner
            for owner, bone in enumerate(self.skeleton.bones)
            for form in (each.detailed for each in bone.constraints if each.kind == "IK")
            if form
            and not form.objects
            and all(each.curve in self.driven_values for each in form.driven_values())
        )
        return self if self.solved_chains or not owners else self.detailed(owners)

    def dependents(self, bone: int) -> frozenset[int]:
        """The bone, and all that may move when it does."""
        if bone not in self._dependents:
            found, waiting = {bone}, [bone]
            while waiting:
                new = set(self._users[waiting.pop()]) - found
                found |= new
                waiting += new
            self._dependents[bone] = frozenset(found)
        return self._dependents[bone]

    def moved_with(self, bones: Iterable[int]) -> set[int]:
        """Their dependents, and also the whole of each IK chain whose end, target or pole is among those."""
        found = set[int]().union(*map(self.dependents, bones))
        while more := {b for steering, chain in self._chains if steering & found for b in chain} - found:
            found.update(*map(self.dependents, more))
        return found

    def carries(self, top: int, bone: int) -> bool:
        """Whether a descendant simply turns with `top`: no constraint or inherit setting intervenes."""
        while not self.constraints[bone] and bone != top:
            about = self.skeleton.bones[bone]
            if not about.inherit_rotation or about.inherit_scale != "FULL":
                return False
            bone = self.skeleton.parents[bone]
        return not self.constraints[bone]

    @cached_property
    def unsure(self) -> frozenset[int]:
        """The bones that may depend on a constraint that only Blender can evaluate."""
        owners = (bone for bone, each in enumerate(self.constraints) if not all(c.is_supported for c in each))
        return frozenset().union(*map(self.dependents, owners))

    @cached_property
    def switches(self) -> dict[int, int]:
        """For each bone of the chains that an IK/FK switch chooses between, the one that copies it."""
        found = {}
        for owner, each in enumerate(self.constraints):
            copies = [constraint for constraint in each if constraint.replaces]
            if any(constraint.driven_values() for constraint in copies):
                for bone in (self.skeleton.index[constraint.target] for constraint in copies):
                    gap = self.rest[bone].location - self.rest[owner].location
                    if gap.length < 1e-3 * self.skeleton.bones[owner].length:
                        found[bone] = owner
        return found

    def counterpart(self, bone: int, below: int) -> int | None:
        """The ancestor of `below` that is `bone`, or else that starts where it does in a parallel chain."""
        above = self.skeleton.ancestry(below)[1:]
        if bone in above or not self.is_constrained:
            return bone if bone in above else None
        head, near = self.rest[bone].location, 1e-3 * self.skeleton.bones[bone].length
        return next((each for each in above if (self.rest[each].location - head).length < near), None)

    def _add(self, owner: int, constraint: Constraint) -> None:
        index = self.skeleton.index
        for name in filter(None, (constraint.space_bone, *(name for name, _ in constraint.targets))):
            self._users[index[name]].append(owner)
        if constraint.kind in CHAINED:
            chain = self.skeleton.ancestry(owner)[not constraint.settings.get("use_tail", True) :]
            chain = chain[: constraint.settings["chain_count"] or None]
            pole = index.get(constraint.settings.get("pole_subtarget", ""), owner)
            self._chains.append(({owner, pole}, chain))
            for bone in chain:
                if bone != owner:
                    self.constraints[bone].append(constraint)
            if constraint.is_detailed and chain:
                self.solved_chains.append((constraint, chain[::-1]))
                self.solved_bones.update(chain)
                for bone in (pole, *chain, *(index[name] for name, _ in constraint.targets)):
                    self._users[bone].append(chain[-1])
            if constraint.kind == "IK" and constraint.targets and chain:
                self.constraint_targets.setdefault(index[constraint.target], []).append((constraint, chain))
