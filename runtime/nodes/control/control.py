"""The base of other add-ons' skeletal controls, whose `solve` reads its arguments from `self`."""

import copy
from functools import partial
from typing import Any

from ...errors import Problem
from ...fields import Entries
from ...rig.posture import Posture
from .control_operation import Solver
from .skeletal_control import SkeletalControl


class Control(SkeletalControl):
    """Declare the fields and write `solve`, which may run long after its frame.

    So `solve` runs on a copy of the node that holds that frame's pins, targets, `samples` and `reading`.
    """

    #: In `solve`, what `sample` returned when the pose was planned.
    samples: Any
    #: On the copy, the problems of the step that planned it.
    _problems: list[Problem] | None = None

    def sample(self) -> Any:
        """What `solve` needs of the present state."""
        return {}

    def is_valid(self) -> bool:
        """Return false to skip `solve` on a frame."""
        return True

    def solve(self, pose: Posture) -> None:
        """Change the pose at full alpha, and nothing else."""
        raise NotImplementedError

    def warn(self, message: str, is_error: bool = False, problems: list[Problem] | None = None) -> None:
        super().warn(message, is_error, self._problems if problems is None else problems)

    def bind_solver(self) -> Solver:
        samples, frozen = self.sample(), copy.copy(self)
        frozen.samples, frozen._problems = samples, self.context.problems
        frozen._reading = partial(tuple, self.reading)
        for target in self._targets:
            setattr(frozen, target.name, partial(target.locate, target.sample()))
        for key, field in self.fields.items():
            if isinstance(field, Entries):
                entries = [copy.copy(each) if each.linked else each for each in getattr(self, key)]
                setattr(frozen, key, entries)
        return partial(frozen._solve_if_valid)

    def _solve_if_valid(self, pose: Posture) -> None:
        if self.is_valid():
            self.solve(pose)
