"""The node types, in the order of the Add menu."""

from ..node import Node
from .blend_1d import Blend1D
from .blend_2d import Blend2D
from .blend_bodies import BlendBodies
from .bone_dynamics import BoneDynamics
from .cached_pose import CachedPose
from .clip import ClipNode
from .composite import Composite
from .constant import Constant
from .copy_bone import CopyBoneWithOffset
from .dynamics_sets import ColliderSet, LinkSet
from .expression import ExpressionNode
from .fabrik import Fabrik
from .follow_path import FollowPath, PathValue
from .foot_lock import FootLock
from .group import GroupInput, GroupNode, GroupOutput
from .layers import Layers
from .look_at import LookAt
from .map_range import MapRange
from .mask import BoneMask, Mask
from .math import BooleanMath, Compare, Math
from .mirror import Mirror
from .modify_bone import ModifyBone
from .modify_curve import ModifyCurve
from .montage import Montage
from .motion_matching import MotionMatching
from .one_shot import OneShot
from .output import Output
from .over import Add, Over, Subtract
from .parameter import ParameterNode
from .priority_select import PrioritySelect
from .random_sequence import RandomSequence
from .reroute import Reroute
from .rig_pose import RigPose
from .select import Select
from .sequence import Sequence
from .slot import Slot
from .smooth import Smooth
from .speed import Speed
from .state_machine import StateMachine
from .stride_warp import StrideWarp
from .sync_group import SyncGroup
from .two_bone_ik import TwoBoneIK
from .vector_math import VectorMath

_MENU: tuple[tuple[type[Node], ...], ...] = (
    (ClipNode, Composite, RigPose, ParameterNode, Constant, BoneMask),
    (Output,),
    (Blend1D, Blend2D, Over, Add, Subtract, Mask, Layers),
    (Select, PrioritySelect, Sequence, RandomSequence, OneShot, StateMachine, Montage, Slot),
    (TwoBoneIK, Fabrik, LookAt, ModifyBone, CopyBoneWithOffset, Mirror, ModifyCurve, BlendBodies),
    (FollowPath, PathValue, MotionMatching, StrideWarp, FootLock),
    (BoneDynamics, ColliderSet, LinkSet),
    (Speed, SyncGroup, CachedPose),
    (Math, Compare, BooleanMath, VectorMath, MapRange, Smooth, ExpressionNode),
    (GroupNode, GroupInput, GroupOutput),
    (Reroute,),
)
NODE_TYPES: dict[str, type[Node]] = {node.type: node for category in _MENU for node in category}
