import math

from ...errors import AnimGraphError
from ...fields import Choice, Declared, Entries, InputName, Number, PoseInput
from ...graph.node import Weights
from ...maths import gradient_bands
from ...maths.arrays import EPSILON
from ...maths.triangulation import Triangulation
from .blend_space import BlendSpace


class Sample(Declared):
    name = InputName("What the input is called")
    pose = PoseInput("A pose to blend")
    x = Number("Where this pose plays alone: X, or the direction", pin=True, advanced=True, reshapes=True)
    y = Number("Where this pose plays alone: Y, or the magnitude", pin=True, advanced=True, reshapes=True)


class Blend2D(BlendSpace):
    """Blend poses that are placed on a plane, such as walks and strafes by velocity.

    Only the heaviest input's events go on, scaled by its weight.
    """

    type = "blend_2d"
    category = "Blend"
    axes = ("x", "y")

    input_mode = Choice(
        "What the two numbers mean, and how poses are weighted",
        "cartesian",
        options={
            "cartesian": "A point, weighted by gradient bands",
            "polar": "A direction in radians and a magnitude. The direction counts for more",
            "triangulated": "A point, between the three poses of its triangle, or on the nearest edge",
        },
    )
    x = Number("The point to play: X, or the direction", pin=True)
    y = Number("The point to play: Y, or the magnitude", pin=True)
    inputs = Entries(
        "The poses on the plane", entry=Sample, initial=({}, {"y": 1.0}, {"x": 1.0}), beside=("x", "y")
    )

    def prepare(self) -> None:
        if not self.inputs:
            raise AnimGraphError("There are no inputs to blend")
        self._is_polar = self.input_mode == "polar"
        super().prepare()
        if any(sample.linked for sample in self.inputs):
            return
        for index, sample in enumerate(self.inputs):
            if index not in self._order:
                position = f"{sample.x:g}, {sample.y:g}"
                self.warn(f"Input {index + 1} is ignored, as an earlier one is also at {position}")
        if self._is_polar and (gap := gradient_bands.widest_gap(self._points)) > math.pi - EPSILON:
            degrees = math.degrees(gap)
            self.warn(f"The directions leave a gap of {degrees:.0f}°, in which the weights can jump")
        if self._mesh and not self._mesh.triangles:
            self.warn("Triangles need three inputs that are not on one line")

    def reshape(self) -> None:
        super().reshape()
        points = [(sample.x, sample.y) for sample in self.inputs]
        positions = points
        if self._is_polar:
            points = [gradient_bands.normalized(*point) for point in points]
            positions = [
                (round(math.cos(a), 5) * r + 0.0, round(math.sin(a), 5) * r + 0.0) for a, r in points
            ]
        self._order = list(self.distinct(positions).values())
        self._points = [points[index] for index in self._order]
        self._mesh = Triangulation(self._points) if self.input_mode == "triangulated" else None

    def weigh(self) -> Weights:
        if self._mesh:
            found = self._mesh.weights((self.x, self.y))
        else:
            query = gradient_bands.normalized(self.x, self.y) if self._is_polar else (self.x, self.y)
            found = dict(enumerate(gradient_bands.weights(self._points, query, self._is_polar)))
        kept = {self._order[row]: found[row] for row in sorted(found) if found[row] > EPSILON}
        total = sum(kept.values())
        return {index: weight / total for index, weight in kept.items()} or {self._order[0]: 1.0}
