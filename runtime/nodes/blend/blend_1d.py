from bisect import bisect_right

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

    def weigh(self) -> Weights:
        self._exaggerated = None
        if len(self._order) == 1:
            return {self._order[0]: 1.0}
        positions, position = self._positions, self.position
        above = bisect_right(positions, position, 1, len(positions) - 1)
        low, high, start = self._order[above - 1], self._order[above], positions[above - 1]
        factor = (position - start) / (positions[above] - start)
        if not self.clamp and not -EPSILON <= factor <= 1 + EPSILON:
            self._exaggerated = {low: 1 - factor, high: factor}
            # Both inputs play, but only the nearer one counts for timing and events.
            factor = min(max(factor, 0.0), 1.0)
        elif factor <= EPSILON:
            return {low: 1.0}
        elif factor >= 1 - EPSILON:
            return {high: 1.0}
        return {low: 1 - factor, high: factor} if low < high else {high: factor, low: 1 - factor}
