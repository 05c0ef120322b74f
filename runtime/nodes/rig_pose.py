import math

from ..clip import Sampler
from ..node import PoseNode
from ..plan import Plan
from ..tick import Tick


class RigPose(PoseNode):
    """Give the rig's own keyed bones, so that hand keys can lie over or under the graph.

    These are the keys made while the graph is live, never those of a source clip. They play at the
    scene's frame, whatever the graph does with time. Bones without keys are left uncovered.
    """

    type = "rig_pose"
    category = "Input"

    def prepare(self) -> None:
        #: Kept, as a clip does not keep its samplers alive.
        self._sampler: Sampler | None = None

    def update(self, tick: Tick) -> None:
        pass

    def plan(self, plan: Plan) -> int:
        sampler = self._present()
        return plan.add(sampler, (self.context.frame - self.context.shortfall,)) if sampler else plan.empty()

    def duration(self) -> float:
        return math.inf

    def phase(self) -> float:
        return 0.0

    def remaining(self) -> float:
        return math.inf

    def root_coverage(self) -> tuple[int, float]:
        """Hand keys adjust the pose and never stop the character."""
        return self.context.ground.root, 0.0

    def seek(self, phase: float) -> None:
        pass

    def _present(self) -> Sampler | None:
        context = self.context
        clip = context.rig.own_keys(context.frame - context.shortfall) if context.rig.own_keys else None
        self._sampler = clip.sampler(context.layout) if clip else None
        return self._sampler
