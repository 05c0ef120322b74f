from ..fields import PoseInput
from ..graph.node import PoseNode


class Reroute(PoseNode):
    """Pass any link on unchanged.

    In the editor this is Blender's own reroute.
    """

    type = "reroute"
    category = "Layout"

    input = PoseInput("The pose or value to pass on")
