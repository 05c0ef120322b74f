"""What the node editor and the overlays keep about a running rig."""

import math

from ....runtime import Plan, RootDelta
from ....runtime.animation.deferred import DeferredStep
from ....runtime.animation.plan import SolvedTarget
from ....runtime.graph.parameters import Values
from ....runtime.playback.debug_info import DebugInfo
from .evaluator import RigEvaluator


class DebugState:
    def __init__(self) -> None:
        #: The node that the rig plays in place of the Output's input, if any.
        self.preview = ""
        #: Set by an overlay that will ask about the next frame, which is cheapest before that frame is shown.
        self.is_watched = False
        #: Of the pose last shown: the targets of its skeletal controls, and any parameters being dragged.
        self.targets: list[SolvedTarget] = []
        #: The steps that its simulations took.
        self.steps: list[DeferredStep] = []
        #: False while a pose is kept that the evaluator has not given, as after a rename or an opened file.
        self.is_current = True
        self.root_delta = RootDelta()
        self.dragged: Values | None = None
        self.cached: tuple[object, DebugInfo] | None = None

    def note(self, plan: Plan) -> None:
        """Take what the overlays draw from the plan of the pose that is shown."""
        self.targets, self.steps, self.root_delta = plan.targets, plan.deferred, plan.root_delta
        self.is_current = True

    def info(self, evaluator: RigEvaluator, frame: float) -> DebugInfo:
        end, values = asked = math.ceil(frame), self.dragged
        if self.cached is None or self.cached[0] != asked:
            self.cached = asked, evaluator.player.debug_info(end, values and evaluator.values(end, values))
        return self.cached[1]
