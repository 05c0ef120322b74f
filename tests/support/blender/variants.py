"""A character and its clips as plain arrays, which can be varied as other tools would have saved them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import bpy
import numpy as np
from mathutils import Matrix, Quaternion

from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.data.keys import write_curve
from animgraph.runtime.maths import rotations
from support.blender.scenes import bone, play, reset_pose, world_matrices

RATES = (24, 30, 60)
#: The joints of each side, in the order that `Character.limbs` has them.
PARTS = ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
_MIRROR = np.diag((-1.0, 1, 1, 1))


@dataclass(frozen=True)
class Character:
    """Matrices have no scale, and are in a space with Z up and the floor at 0."""

    names: list
    parents: list
    #: (side, part): the bones of the limbs, the left ones first.
    limbs: np.ndarray
    rest: np.ndarray
    #: (vertex, 3), and the bone that each follows.
    skin: np.ndarray
    owners: np.ndarray
    #: By frame rate and name: (frame, bone, 4, 4). The walk comes first.
    clips: dict
    rate: int = 24
    #: From the armature's space to that of the matrices, and from there to the world.
    space: Matrix = None
    placement: Matrix = None

    @property
    def walk(self):
        return next(iter(self.clips[self.rate].values()))

    def moved(self, change, rest=True):
        """With `change` applied to the arrays of matrices."""
        clips = {self.rate: {name: change(each) for name, each in self.clips[self.rate].items()}}
        return replace(self, rest=change(self.rest) if rest else self.rest, clips=clips)


def capture(rig, actions, limbs):
    """`limbs` names the left bones and then the right ones. The meshes are deleted."""
    names, scene = rig.pose.bones.keys(), bpy.context.scene
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH" and obj.find_armature() == rig]
    skin = [
        (mesh.matrix_world @ vertex.co, names.index(group))
        for mesh in meshes
        for vertex in mesh.data.vertices[:]
        for each in vertex.groups
        if each.weight > 0 and (group := mesh.vertex_groups[each.group].name) in names
    ]
    rest = _unscaled(np.array([rig.matrix_world @ each.bone.matrix_local for each in rig.pose.bones]))
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "MESH"])
    clips = {rate: {} for rate in RATES}
    for action in actions:
        reset_pose(rig)
        play(rig, action)
        rig.animation_data.use_nla = False
        first, last = action.frame_range
        seconds = min((last - first) / (own_rate := action.animgraph.frame_rate or scene.render.fps), 5)
        for rate in RATES:
            frames = np.linspace(first, first + seconds * own_rate, round(seconds * rate) + 1)
            clips[rate][action.name] = _unscaled(np.array([world_matrices(rig, frame) for frame in frames]))
    return Character(
        names,
        [names.index(each.parent.name) if each.parent else -1 for each in rig.pose.bones],
        np.reshape([names.index(name) for name in limbs], (2, -1)),
        rest,
        np.reshape([point for point, _ in skin], (-1, 3)),
        np.array([owner for _, owner in skin], int),
        clips,
    )


def build(character, name="Variant"):
    """The rig, which is active, and its actions."""
    space = character.space or Matrix()
    into = np.array(space.inverted())
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    rig.matrix_world = (character.placement or Matrix()) @ space
    rest = _unscaled(into @ character.rest)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [rig.data.edit_bones.new(each) for each in character.names]
    for each, matrix, parent in zip(bones, rest, character.parents, strict=True):
        each.tail = 0, 0.03 * np.ptp(rest[:, :3, 3]), 0
        each.matrix, each.parent = Matrix(matrix), bones[parent] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    rest = np.array([rig.data.bones[each].matrix_local for each in character.names])
    if len(character.skin):
        _add_skin(rig, character, character.skin @ into[:3, :3].T + into[:3, 3])
    actions = []
    for title, matrices in character.clips[character.rate].items():
        actions.append(action := bpy.data.actions.new(title))
        action.animgraph.frame_rate, slot = character.rate, versions.ensure_slot(action, rig)
        basis = np.linalg.inv(_local(rest, character.parents)) @ _local(
            _unscaled(into @ matrices), character.parents
        )
        turns = rotations.to_continuous_channels(rotations.from_matrix(basis[..., :3, :3]), "QUATERNION")
        for what, values in (("location", basis[..., :3, 3]), ("rotation_quaternion", turns)):
            for index, axis in np.ndindex(values.shape[1:]):
                path = bone(character.names[index], what)
                write_curve(action, slot, path, axis, np.arange(len(values)) + 1, values[:, index, axis])
    return rig, actions


def varied(character, rng):
    """With another frame rate, and about half of the other changes. Returns those changes' names too."""
    character = replace(character, rate=int(rng.choice(RATES)))
    chosen = [change for change in CHANGES if rng.random() < 0.5]
    for change in chosen:
        character = change(character, rng)
    return character, [change.__name__ for change in chosen]


def mirrored(character, rng):
    """The names stay, so that they tell the wrong sides."""
    character = character.moved(lambda matrices: _MIRROR @ matrices @ _MIRROR)
    return replace(character, limbs=character.limbs[::-1], skin=character.skin * (-1, 1, 1))


def with_twist_bones(character, rng):
    """Halfway along each segment of the limbs, as links of the chain or beside it."""
    is_link = rng.random() < 0.5
    for upper, lower in (pair for limb in character.limbs.reshape(4, 3) for pair in pairwise(limb)):
        if character.parents[lower] != upper:
            continue
        step = np.identity(4)
        step[:3, 3] = (np.linalg.inv(character.rest[upper]) @ character.rest[lower])[:3, 3] / 2
        parents, added = [*character.parents, upper], len(character.names)
        parents[lower] = added if is_link else upper
        is_taken = (character.owners == upper) & (rng.random(len(character.owners)) < 0.5)
        character = replace(
            character.moved(
                lambda m, at=upper, step=step: np.concatenate((m, m[..., [at], :, :] @ step), -3)
            ),
            names=[*character.names, f"twist_{added}"],
            parents=parents,
            owners=np.where(is_taken, added, character.owners),
        )
    return character


def with_roots(character, rng):
    """One or two bones that stay at the origin."""
    for _ in range(rng.integers(1, 3)):
        added = len(character.names)
        character = replace(
            character.moved(lambda m: np.concatenate((m, 0 * m[..., :1, :, :] + np.identity(4)), -3)),
            names=[*character.names, f"Reference{added}"],
            parents=[*(added if parent < 0 else parent for parent in character.parents), -1],
        )
    return character


def rerolled(character, rng):
    """Rolled about the bones, or pointing anywhere."""
    axes = rng.normal(size=(len(character.names), 3)) * (1 if rng.random() < 0.5 else (0, 1, 0))
    turns = np.array([Quaternion(2 * axis).to_matrix().to_4x4() for axis in axes])
    return character.moved(lambda matrices: matrices @ turns)


def renamed(character, rng):
    """The bones and the clips."""
    clips = {f"Take {index}": each for index, each in enumerate(character.clips[character.rate].values())}
    names = [f"joint{number}" for number in rng.permutation(len(character.names))]
    return replace(character, names=names, clips={character.rate: clips})


def offset_and_turned(character, rng):
    """Each clip in its own way, and the object too."""

    def somewhere():
        position = (*rng.uniform(-2, 2, 2) * np.ptp(character.rest[:, 2, 3]), 0)
        return Matrix.Translation(position) @ Matrix.Rotation(rng.uniform(-np.pi, np.pi), 4, "Z")

    return replace(character.moved(lambda m: np.array(somewhere()) @ m, rest=False), placement=somewhere())


def rescaled(character, rng):
    """Another unit in the armature. Its object may make up for that, or leave it a giant or a dwarf."""
    scale = Matrix.Scale(rng.choice((0.01, 0.0254, 0.1, 100)), 4)
    placement = (character.placement or Matrix()) @ (scale.inverted() if rng.random() < 0.5 else Matrix())
    return replace(character, space=scale, placement=placement)


def with_other_axes(character, rng):
    """Its object stands it up again."""
    axis, quarters = [("X", 1), ("X", -1), ("Y", 1), ("X", 2)][rng.integers(4)]
    turn = Matrix.Rotation(rng.integers(4) * np.pi / 2, 4, "Z") @ Matrix.Rotation(
        quarters * np.pi / 2, 4, axis
    )
    return replace(character, space=turn @ (character.space or Matrix()))


CHANGES = (
    mirrored,
    with_twist_bones,
    with_roots,
    rerolled,
    renamed,
    offset_and_turned,
    rescaled,
    with_other_axes,
)


def _add_skin(rig, character, points):
    mesh = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    bpy.context.scene.collection.objects.link(mesh)
    mesh.data.from_pydata(points.tolist(), [], [])
    for owner, name in enumerate(character.names):
        group = mesh.vertex_groups.new(name=name)
        group.add(np.flatnonzero(character.owners == owner).tolist(), 1, "REPLACE")
    mesh.parent, mesh.hide_viewport = rig, True
    mesh.modifiers.new("Armature", "ARMATURE").object = rig


def _unscaled(matrices):
    matrices = matrices.copy()
    left, _, right = np.linalg.svd(matrices[..., :3, :3])
    matrices[..., :3, :3] = left @ right
    return matrices


def _local(matrices, parents):
    above = np.where(np.less(parents, 0)[:, None, None], np.identity(4), matrices[..., parents, :, :])
    return np.linalg.inv(above) @ matrices
