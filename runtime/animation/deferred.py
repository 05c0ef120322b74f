"""Work that the update puts off until a result is needed, so that many frames or rigs can share it."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

#: Steps that run together: enough to pay for numpy's calls, and few enough to stay in the processor's cache.
_MOST = 128


class DeferredStep:
    """One frame of one node's simulation. Once it has run, it never changes and holds no other step."""

    __slots__ = ("_is_kept", "earlier", "group", "is_wanted", "pending")

    def __init__(self, group: Hashable, earlier: "DeferredStep | None") -> None:
        #: Steps of equal groups can run together, unless one needs another's pose.
        self.group, self.earlier = group, earlier
        #: How many steps must run to give its result, itself included. 0 once it has run.
        self.pending: int = earlier.pending + 1 if earlier else 1
        #: False if nothing but the next step will ever read it, so that it need not make a pose.
        self.is_wanted, self._is_kept = True, False
        if earlier:
            earlier.is_wanted = earlier._is_kept

    def kept(self) -> Self:
        """Call it before the next step is made, if this one is to be read after that."""
        self._is_kept = True
        return self

    @staticmethod
    def run(steps: Sequence[Any]) -> None:
        """Run steps of one group. The step before each has either run, or comes earlier among these."""
        raise NotImplementedError

    def contents(self) -> tuple[object, ...]:
        """What it holds once it has run, or something of that size."""
        raise NotImplementedError

    def __deepcopy__(self, _memo: object) -> Self:
        """A snapshot shares it."""
        return self.kept()


def run_pending(steps: Iterable[DeferredStep]) -> None:
    """Run those of these steps that have not run, and all the steps before them."""
    groups: dict[Hashable, dict[DeferredStep, None]] = {}
    for last in steps:
        if last.pending:
            group, chain = groups.setdefault(last.group, {}), []
            step: DeferredStep | None = last
            while step and step.pending and step not in group:
                chain.append(step)
                step = step.earlier
            group.update(dict.fromkeys(reversed(chain)))
    for group in groups.values():
        # Another group may have needed some of them.
        waiting = [each for each in group if each.pending]
        for first in range(0, len(waiting), _MOST):
            waiting[0].run(waiting[first : first + _MOST])
