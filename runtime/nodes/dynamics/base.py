"""What the parts of a Bone Dynamics node know of it."""

from ...dynamics.chains import Chains
from ...dynamics.settings import Settings
from ..control.stateful_control import StatefulControl


class DynamicsNode(Settings, StatefulControl):
    chains: Chains
    #: The armature's units in a metre.
    unit: float
