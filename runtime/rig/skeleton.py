"""A rig's bones at rest, and the way from a pose to armature space."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..errors import AnimGraphError
from ..maths import rotations
from ..maths.arrays import TINY, Floats, dot, length, unit
from ..names import find, spelled
from .constraints import Constraint
from .pose import Pose


@dataclass(frozen=True, eq=False)
class Bone:
    name: str
    parent: str | None = None
    #: 4x4, in armature space.
    rest: Floats = field(default_factory=lambda: np.identity(4))
    #: A connected bone ignores its location channels.
    connected: bool = False
    inherit_rotation: bool = True
    #: 'FULL', 'FIX_SHEAR', 'ALIGNED', 'AVERAGE', 'NONE' or 'NONE_LEGACY', as in Blender.
    inherit_scale: str = "FULL"
    #: Whether location is along the bone's own axes, rather than its parent's.
    local_location: bool = True
    length: float = 1.0
    #: Only skeletal controls take these into account.
    constraints: tuple[Constraint, ...] = ()
    #: Whether an animator is meant to pose it, and whether also to move it.
    is_control: bool = True
    is_movable: bool = True


@dataclass(frozen=True, eq=False)
class RigSamples:
    """A little of a rig's skin and motion, which helps to recognise its body. Any part may be empty."""

    #: (vertex, 3): vertices of its meshes at rest, in armature space.
    skin: Floats = field(default_factory=lambda: np.empty((0, 3)))
    #: The bones that move some vertex.
    deforming: frozenset[str] = frozenset()
    #: By bone, (pose, 7): its location and quaternion in poses from the rig's own clips.
    poses: Mapping[str, Floats] = field(default_factory=dict)
    #: By bone, (vertex, 3): the outermost of the vertices that it moves most, at rest in armature space.
    hulls: Mapping[str, Floats] = field(default_factory=dict)

    @cached_property
    def key(self) -> Hashable:
        """Equal for equal samples."""
        poses, hulls = (tuple((b, p.tobytes()) for b, p in each.items()) for each in (self.poses, self.hulls))
        return self.skin.tobytes(), self.deforming, poses, hulls

    def renamed(self, names: Mapping[str, str]) -> "RigSamples":
        poses = {names[bone]: channels for bone, channels in self.poses.items()}
        hulls = {names[bone]: vertices for bone, vertices in self.hulls.items()}
        return RigSamples(self.skin, frozenset(names[bone] for bone in self.deforming), poses, hulls)


class Skeleton:
    """Bones in any order. Poses that go with it list them in the same order."""

    def __init__(
        self,
        bones: Iterable[Bone],
        bone_map: Mapping[str, str] | None = None,
        former_names: Mapping[str, str] | None = None,
        driven_values: Mapping[str, float] | None = None,
        samples: RigSamples | None = None,
    ) -> None:
        self.bones, self.samples = tuple(bones), samples or RigSamples()
        #: The bone of each joint of a humanoid, where the user has said so. Empty if that is left to a guess.
        self.bone_map = dict(bone_map or {})
        #: By each name that a bone once had and none has now, its present one.
        self.former_names = dict(former_names or {})
        #: The rig's own values of the properties that steer its constraints, as far as they are known.
        self.driven_values = dict(driven_values or {})
        self.index = {bone.name: i for i, bone in enumerate(self.bones)}
        self.parents = [-1 if bone.parent is None else self.index[bone.parent] for bone in self.bones]
        self.rest = np.array([bone.rest for bone in self.bones], dtype=np.float64).reshape(-1, 4, 4)
        # Row -1 stands for the armature itself, as the parent of the roots.
        self._parent_rest = np.concatenate((self.rest, np.identity(4)[None]))[self.parents]
        #: Each bone at rest, as its parent sees it.
        self.offsets = _product(np.linalg.inv(self._parent_rest), self.rest)
        self._movable = np.array([[not bone.connected] for bone in self.bones]).reshape(-1, 1)
        self._passes: dict[tuple[int, ...], list[list[int]]] = {}

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """Those of -1 are the bones that have no parent."""
        children: dict[int, list[int]] = {i: [] for i in range(-1, len(self.bones))}
        for bone, parent in enumerate(self.parents):
            children[parent].append(bone)
        return children

    @cached_property
    def key(self) -> Hashable:
        """Equal for skeletons with equal bones, bone maps and samples."""
        bones = repr([vars(bone) | {"rest": None} for bone in self.bones])
        return bones, self.rest.tobytes(), tuple(sorted(self.bone_map.items())), self.samples.key

    def matches(self, other: "Skeleton") -> bool:
        notes = [(each.former_names, each.driven_values) for each in (self, other)]
        return self.key == other.key and notes[0] == notes[1]

    def present_name(self, name: str) -> str:
        """Of a bone that is given in another Unicode form or by a former name. Any other stays as it is."""
        name = spelled(name, self.index)
        return str(find(name, self.former_names, name))

    def ancestry(self, bone: int) -> list[int]:
        """The bone and its ancestors, root last."""
        chain = [bone]
        while (parent := self.parents[chain[-1]]) >= 0:
            if parent in chain:
                raise AnimGraphError(f"Bone '{self.bones[parent].name}' is its own ancestor")
            chain.append(parent)
        return chain

    def matrices(self, pose: Pose, bones: Sequence[int] | None = None) -> Floats:
        """Armature-space matrices (..., bone, 4, 4) of a resolved pose, for all bones or for `bones`.

        They equal `PoseBone.matrix` on a rig without constraints.
        """
        wanted = tuple(range(len(self.bones)) if bones is None else bones)
        location = pose.location * self._movable
        matrices = np.empty((*location.shape[:-2], len(self.bones) + 1, 4, 4))
        matrices[...] = np.identity(4)
        for group in self._passes_for(wanted):
            bone = self.bones[group[0]]
            parent = matrices[..., [self.parents[i] for i in group], :, :]
            posed = _product(parent, self.offsets[group])
            parent_rest, offsets = self._parent_rest[group, :3, :3], self.offsets[group, :3, :3]
            axes, post_scale = _inherited_axes(bone, parent[..., :3, :3], parent_rest, offsets)
            own = rotations.to_matrix(pose.rotation[..., group, :])
            along = (posed if bone.local_location else parent)[..., :3, :3]
            posed[..., :3, 3:] += _product(along, location[..., group, :, None])
            posed[..., :3, :3] = _product(axes, own) * pose.scale[..., group, None, :] * post_scale
            matrices[..., group, :, :] = posed
        return matrices[..., wanted, :, :]

    def inherited_axes(self, bone: int, parent: Floats) -> tuple[Floats, Floats | float]:
        """Given its parent's 3x3 axes: those that a bone rotates in, and the scale along its own."""
        parent_rest, offset = self._parent_rest[bone, :3, :3], self.offsets[bone, :3, :3]
        return _inherited_axes(self.bones[bone], parent, parent_rest, offset)

    def _passes_for(self, wanted: tuple[int, ...]) -> list[list[int]]:
        """The bones needed, parents first, in groups that have one depth and inherit alike."""
        if wanted not in self._passes:
            groups: dict[tuple[int, bool, str, bool], list[int]] = {}
            for i in sorted({ancestor for bone in wanted for ancestor in self.ancestry(bone)}):
                bone = self.bones[i]
                kind = (len(self.ancestry(i)), bone.inherit_rotation, bone.inherit_scale, bone.local_location)
                groups.setdefault(kind, []).append(i)
            self._passes[wanted] = [groups[kind] for kind in sorted(groups)]
        return self._passes[wanted]


def _product(a: Floats, b: Floats) -> Floats:
    """`a @ b`, but with the same bits whatever the batch size, which `matmul` does not promise."""
    return (a[..., :, :, None] * b[..., None, :, :]).sum(axis=-2)


def _inherited_axes(
    bone: Bone, parent: Floats, parent_rest: Floats, offset: Floats
) -> tuple[Floats, Floats | float]:
    """The 3x3 frame that a bone rotates in, and the scale that then applies along its own axes."""
    mode = bone.inherit_scale
    if mode == "FULL" and bone.inherit_rotation:
        return _product(parent, offset), 1.0
    size = _sizes(parent)
    volume = np.abs(np.linalg.det(parent))[..., None, None]
    post_scale: Floats | float = 1.0
    if not bone.inherit_rotation:
        unsheared = size * np.cbrt(volume / (size.prod(axis=-1, keepdims=True) + TINY))
        axes = parent_rest * {"FULL": size, "FIX_SHEAR": unsheared}.get(mode, 1.0)
        post_scale = unsheared if mode == "ALIGNED" else 1.0
    elif mode == "FIX_SHEAR":
        axes = parent
    else:
        axes = parent if mode == "NONE_LEGACY" else _without_shear(parent)
        size = _sizes(axes)
        axes = axes / (size + TINY)
        post_scale = size if mode == "ALIGNED" else 1.0
    axes = _product(axes * np.cbrt(volume) if mode == "AVERAGE" else axes, offset)
    return (_without_shear(axes) if mode == "FIX_SHEAR" else axes), post_scale


def _sizes(axes: Floats) -> Floats:
    """The lengths of the three columns, as a row."""
    return length(axes.swapaxes(-1, -2)).swapaxes(-1, -2)


def _without_shear(axes: Floats) -> Floats:
    """Square up the columns. Y and the volume stay; X and Z give way equally."""
    x, y, z = axes[..., 0], axes[..., 1], axes[..., 2]
    along = unit(y)
    x, z = x - along * dot(x, along), z - along * dot(z, along)
    between, across = unit(unit(x) + unit(z)), unit(unit(x) - unit(z))
    sine = length(np.cross(unit(x), unit(z)))
    # Where X and Z span no plane (a zero scale), there is nothing to square up.
    new_x = np.where(sine > 1e-6, (between + across) * length(x) * np.sqrt(sine / 2), x)
    new_z = np.where(sine > 1e-6, (between - across) * length(z) * np.sqrt(sine / 2), z)
    return np.stack((new_x, y, new_z), axis=-1)
