from collections.abc import Mapping
from typing import Any

from ..arrays import Floats
from ..blending import resolve
from ..fields import PoseInput
from ..node import PoseNode
from ..parameters import Parameter
from ..plan import Plan
from ..pose import Pose


def _resolve(_arguments: Floats, pose: Pose) -> Pose:
    return resolve(pose)


class Output(PoseNode):
    """Give the pose to the rig."""

    type = "output"
    category = "Output"

    pose = PoseInput("The rig's final pose")

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> None:
        return None

    def plan(self, plan: Plan) -> int:
        return plan.add(_resolve, (), self.pose.plan(plan))
