from ...animation.plan import Plan
from ...fields import BoneWeights, Boolean, Choice, Declared, Entries, InputName, Number, PoseInput
from ...graph.node import PoseNode
from ...graph.queries import cached_query
from ...graph.tick import Tick
from .layer import BLEND_MODES, Layering, check_mask, masking, rotation_space


class Layer(Declared):
    name = InputName("What the layer is called")
    pose = PoseInput("The layer's pose", optional=True)
    weight = Number("How much of the layer is applied", 1.0, pin=True)
    mask = BoneWeights("The layer's bones, or all if none are listed", pin=True, reshapes=True)
    invert = Boolean("Use the bones that the mask leaves out", pin=True, advanced=True, reshapes=True)
    blend_mode = Choice("How the layer combines with the layers before it", "over", options=BLEND_MODES)
    rotation_space = rotation_space()


class Layers(PoseNode):
    """Stack masked layers on a base, each on the result of those before it.

    A layer behaves as a Mask followed by an Over, Add or Subtract.
    """

    type = "layers"
    category = "Blend"

    base = PoseInput("The pose beneath all layers")
    inputs = Entries(
        "The layers, lowest first", entry=Layer, noun="Layer", initial=({},), beside=("blend_mode",)
    )

    def prepare(self) -> None:
        self._ways = [Layering.of(each.blend_mode, each.rotation_space, self.context) for each in self.inputs]
        for layer in self.inputs:
            if "mask" not in layer.linked:
                check_mask(self, layer.mask)
        self.reshape()

    def reshape(self) -> None:
        context = self.context
        self._masks = [masking(e.mask, e.invert, context) if e.mask else None for e in self.inputs]

    def update(self, tick: Tick) -> None:
        ticks, beneath = [], 1.0
        for index, layer in reversed(list(enumerate(self.inputs))):
            way = self._ways[index]
            left, motion = way.motion(self._root_weight(index), layer.pose, self.context)
            events = max(layer.weight, 0.0) if way.is_over else 1.0
            strength = min(abs(layer.weight), 1.0)
            ticks.append(way.top_tick(tick).weighted(tick.dt, strength, events, motion * beneath))
            beneath *= left
        ticks.append(tick.weighted(tick.dt, 1.0, 1.0, beneath))
        for source, own in zip(self.sources, reversed(ticks), strict=True):
            own.update(source)

    def plan(self, plan: Plan) -> int:
        pose = self.base.plan(plan)
        for layer, way, mask in zip(self.inputs, self._ways, self._masks, strict=True):
            pose = way.plan(plan, layer.weight, pose, layer.pose, mask)
        return pose

    @cached_query
    def root_bone_weight(self) -> tuple[int, float]:
        found = self.base.root_bone_weight()
        for index, layer in enumerate(self.inputs):
            found = self._ways[index].root_bone_weight(self._root_weight(index), found, layer.pose)
        return found

    def _root_weight(self, index: int) -> float:
        layer, mask = self.inputs[index], self._masks[index]
        if mask and self.context.accumulator.is_used:
            return layer.weight * float(mask.weights[layer.pose.root_bone_weight()[0]])
        return layer.weight
