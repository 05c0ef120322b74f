from ...fields import Boolean, Number
from ...graph.node import ValueNode
from ...maths.arrays import smoothstep


class MapRange(ValueNode):
    """Map a number from one range to another."""

    type = "map_range"
    category = "Value"

    input = Number("The number to map", pin=True)
    from_min = Number("The start of the input range", pin=True)
    from_max = Number("The end of the input range", 1.0, pin=True)
    to_min = Number("The result at the start of the input range", pin=True)
    to_max = Number("The result at the end of the input range", 1.0, pin=True)
    clamp = Boolean("Keep the result between To Min and To Max", True, pin=True, advanced=True)
    ease = Boolean("Start and stop gently", pin=True, advanced=True)

    def value(self, dt: float) -> float:
        width = self.from_max - self.from_min
        fraction = (self.input - self.from_min) / width if width else float(self.input >= self.from_min)
        within = min(max(fraction, 0.0), 1.0)
        fraction = smoothstep(within) if self.ease else within if self.clamp else fraction
        return self.finite(self.to_min + (self.to_max - self.to_min) * fraction)
