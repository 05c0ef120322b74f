from bisect import bisect_right

from ...animation.blending import extrapolate
from ...animation.plan import Plan
from ...errors import AnimGraphError
from ...fields import Boolean, Declared, Entries, InputName, Number, PoseInput
from ...graph.node import Weights
from ...maths.arrays import EPSILON
from .blend_space import BlendSpace


class Sample(Declared):
    name = InputName("What the input is called")
    pose = PoseInput("A pose to blend")
    position = Number("Where on the line this pose plays alone", pin=True, advanced=True, reshapes=True)


class Blend1D(BlendSpace):
    """Blend poses that are placed along a line, such as idle, walk and run by speed.

    The two inputs nearest to the position are mixed. Only the heavier one's events go on, scaled
    by its weight.
    """

    type = "blend_1d"
    category = "Blend"
    axes = ("position",)

    position = Number("The point on the line to play", pin=True)
    clamp = Boolean(
        "Stop at the outermost poses instead of extrapolating", True, pin=True, advanced=True, reshapes=True
    )
    inputs = Entries(
        "The poses", entry=Sample, initial=({"position": 0.0}, {"position": 1.0}), beside=("position",)
    )

    def prepare(self) -> None:
        if not self.inputs:
            raise AnimGraphError("There are no inputs to blend")
        super().prepare()
        for index, sample in enumerate(self.inputs):
            if index not in self._order and not any(each.linked for each in self.inputs):
                self.warn(f"Input {index + 1} is ignored, as an earlier one is also at {sample.position:g}")

    def reshape(self) -> None:
        super().reshape()
        first_at = self.distinct([sample.position for sample in self.inputs])
        self._positions = sorted(first_at)
        self._order = [first_at[position] for position in self._positions]

    def point(self) -> float:
        return self.position

    def weigh(self) -> Weights:
        self._exaggerated = None
        if len(self._order) == 1:
            return {self._order[0]: 1.0}
        low, high, factor = self._pair()
        if not self.clamp and not -EPSILON <= factor <= 1 + EPSILON:
            self._exaggerated = {low: 1 - factor, high: factor}
            # Both inputs play, but only the nearer one counts for timing and events.
            factor = min(max(factor, 0.0), 1.0)
        elif factor <= EPSILON:
            return {low: 1.0}
        elif factor >= 1 - EPSILON:
            return {high: 1.0}
        return {low: 1 - factor, high: factor} if low < high else {high: factor, low: 1 - factor}

    def plan(self, plan: Plan) -> int:
        if not self.clamp and self.weights() and (beyond := self._exaggerated):
            poses = (self.sources[index].plan(plan) for index in beyond)
            return plan.add(extrapolate, tuple(beyond.values()), *poses)
        return super().plan(plan)

    def _pair(self) -> tuple[int, int, float]:
        """The two inputs nearest to the position, and how far it lies from the first to the second."""
        above = bisect_right(self._positions, self.position, 1, len(self._positions) - 1)
        low, high = self._positions[above - 1], self._positions[above]
        return self._order[above - 1], self._order[above], (self.position - low) / (high - low)
