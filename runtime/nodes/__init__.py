"""The node types, in the order of the Add menu."""

from ..graph.node import Node
from .blend.blend_1d import Blend1D
from .blend.blend_2d import Blend2D
from .blend.layers import Layers
from .blend.mask import BoneMask, Mask
from .blend.over import Add, Over, Subtract
from .control.blend_bodies import BlendBodies
from .control.copy_bone import CopyBoneWithOffset
from .control.fabrik import Fabrik
from .control.look_at import LookAt
from .control.mirror import Mirror
from .control.modify_bone import ModifyBone
from .control.modify_curve import ModifyCurve
from .control.two_bone_ik import TwoBoneIK
from .dynamics.bone_dynamics import BoneDynamics
from .dynamics.sets import ColliderSet, LinkSet
from .flow.montage import Montage
from .flow.one_shot import OneShot
from .flow.priority_select import PrioritySelect
from .flow.random_sequence import RandomSequence
from .flow.select import Select
from .flow.sequence import Sequence
from .flow.slot import Slot
from .flow.state_machine import StateMachine
from .group import GroupInput, GroupNode, GroupOutput
from .input.clip import ClipNode
from .input.composite import Composite
from .input.constant import Constant
from .input.parameter import ParameterNode
from .input.rig_pose import RigPose
from .locomotion.follow_path import FollowPath
from .locomotion.foot_lock import FootLock
from .locomotion.lean import Lean
from .locomotion.motion_matching import MotionMatching
from .locomotion.orientation_warp import OrientationWarp
from .locomotion.path_value import PathValue
from .locomotion.spine_bend import SpineBend
from .locomotion.stride_warp import StrideWarp
from .output import Output
from .reroute import Reroute
from .time.cached_pose import CachedPose
from .time.speed import Speed
from .time.sync_group import SyncGroup
from .value.expression import ExpressionNode
from .value.map_range import MapRange
from .value.math import BooleanMath, Compare, Math
from .value.smooth import Smooth
from .value.vector_math import VectorMath

_MENU: tuple[tuple[type[Node], ...], ...] = (
    (ClipNode, Composite, RigPose, ParameterNode, Constant, BoneMask),
    (Output,),
    (Blend1D, Blend2D, Over, Add, Subtract, Mask, Layers),
    (Select, PrioritySelect, Sequence, RandomSequence, OneShot, StateMachine, Montage, Slot),
    (TwoBoneIK, Fabrik, LookAt, ModifyBone, CopyBoneWithOffset, Mirror, ModifyCurve, BlendBodies),
    (FollowPath, PathValue, MotionMatching, StrideWarp, OrientationWarp, Lean, SpineBend, FootLock),
    (BoneDynamics, ColliderSet, LinkSet),
    (Speed, SyncGroup, CachedPose),
    (Math, Compare, BooleanMath, VectorMath, MapRange, Smooth, ExpressionNode),
    (GroupNode, GroupInput, GroupOutput),
    (Reroute,),
)
NODE_TYPES: dict[str, type[Node]] = {node.type: node for category in _MENU for node in category}
