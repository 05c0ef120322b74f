from ...animation.plan import Plan
from ...fields import Choice, CurveName, Number, PoseInput
from ...graph.node import PoseNode
from ...maths.arrays import Floats
from ...rig.pose import WEIGHT, Pose


class ModifyCurve(PoseNode):
    """Set or change a curve of the pose: a shape key, a custom property, or a value for other nodes.

    A curve that the pose leaves out counts as 0. Shape keys of that name are set on all the rig's meshes.
    """

    type = "modify_curve"
    category = "Control"

    pose = PoseInput("The pose to change")
    curve = CurveName("The curve to change")
    apply_mode = Choice(
        "How the value changes the curve",
        "blend",
        options={
            "blend": "The curve takes the value",
            "add": "The value is added",
            "scale": "The curve is multiplied by the value",
        },
    )
    source_curve = CurveName("A curve of the pose to multiply the value by, if any", label="Times Curve")
    value = Number("The value to set, add or multiply by", 1.0, pin=True)
    alpha = Number("The strength of the change", 1.0, minimum=0.0, maximum=1.0, pin=True)

    def prepare(self) -> None:
        self._columns = self.find_curve("curve")
        self._source = self.find_curve("source_curve")[:1] if self.source_curve else []

    def plan(self, plan: Plan) -> int:
        pose = self.pose.plan(plan)
        return plan.add(self._modify, (self.value, self.alpha), pose) if self.alpha else pose

    def debug_line(self) -> str:
        return f"alpha {self.alpha:.1%}, {self.curve}"

    def _modify(self, arguments: Floats, pose: Pose) -> Pose:
        data, columns = pose.data.copy(), self._columns
        value, alpha = arguments[..., :1], arguments[..., 1:]
        shown = data[..., 0, :] * data[..., WEIGHT, :]
        if self._source:
            value = value * shown[..., self._source]
        old = shown[..., columns]
        if self.apply_mode == "scale":
            data[..., 0, columns] *= 1 + (value - 1) * alpha
        else:
            curve_weights = alpha + data[..., WEIGHT, columns] * (1 - alpha)
            new = old + alpha * (value - old if self.apply_mode == "blend" else value)
            data[..., 0, columns], data[..., WEIGHT, columns] = new / curve_weights, curve_weights
        return Pose(data, pose.layout)
