import math

from ...animation.plan import Plan
from ...graph.node import PoseNode
from ...graph.own_keys import OwnKeys
from ...graph.tick import Tick


class RigPose(PoseNode):
    """Give the rig's own keyed bones, so that hand keys can be layered with other poses.

    These are the keys made while the graph is live, never those of a source clip. They play at the
    scene's frame, whatever the graph does with time. Bones without keys have no weight.
    """

    type = "rig_pose"
    category = "Input"

    def prepare(self) -> None:
        self._keys = OwnKeys(self.context)

    def update(self, tick: Tick) -> None:
        pass

    def plan(self, plan: Plan) -> int:
        keys = self._keys.plan(plan)
        return plan.empty() if keys is None else keys

    def duration(self) -> float:
        return math.inf

    def phase(self) -> float:
        return 0.0

    def remaining(self) -> float:
        return math.inf

    def root_bone_weight(self) -> tuple[int, float]:
        """Hand keys adjust the pose and never stop the character."""
        return self.context.ground.root, 0.0

    def seek(self, phase: float) -> None:
        pass
