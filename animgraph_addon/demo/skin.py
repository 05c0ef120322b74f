"""Joining coloured, weighted parts into one skinned mesh."""

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import pairwise
from typing import Any, NamedTuple, cast

import bmesh
import bpy
import numpy as np
from bpy.types import Material, Object

from .bones import BONES, span
from .shapes import Array, smoothstep, unit

MAX_INFLUENCES = 4  # what glTF and game engines keep
Weights = dict[str, Array]  # for each bone, a weight at every point of a part's rings


class Paint(Enum):
    """The palette: an sRGB colour and a roughness."""

    SKIN = (0xF5BE9B, 0.6)
    BLUSH = (0xF5A48C, 0.6)
    LIPS = (0xB8443F, 0.6)
    HAIR = (0x8A3D1E, 0.45)
    INK = (0x2E1A18, 0.7)
    IRIS = (0x2F8A7C, 0.35)
    WHITE = (0xFCF7EE, 0.6)
    SWEATER = (0xF0AE35, 0.9)
    SKIRT = (0x1D8590, 0.8)
    TIGHTS = (0x383650, 0.75)
    CORAL = (0xE05548, 0.65)


class Part(NamedTuple):
    rings: Array
    paint: Paint | Sequence[Paint]  # one for the whole part, or one for each band between rings
    weights: Weights | str  # a bone's name binds the part rigidly

    def both_sides(self) -> tuple["Part", "Part"]:
        """This part of the left side, and its mirror image."""
        weights = {name.replace(".L", ".R"): w for name, w in self.bound().items()}
        return self, Part(self.rings * (-1.0, 1.0, 1.0), self.paint, weights)

    def bound(self) -> Weights:
        """The weights, spelt out for every point."""
        if isinstance(self.weights, str):
            return {self.weights: np.ones(self.rings.shape[:2])}
        return self.weights


def along_chain(rings: Array, bones: Sequence[str], blend: float) -> Weights:
    """Weights that pass from each bone to the next within `blend` metres either side of its head."""
    weights: Weights = {}
    remaining = np.ones(rings.shape[:2])
    for above, below in pairwise(bones):
        beyond = smoothstep(-blend, blend, (rings - BONES[below].head) @ unit(span(below)[:]))
        weights[above] = remaining * (1.0 - beyond)
        remaining = remaining * beyond
    return weights | {bones[-1]: remaining}


def new_material(name: str, colour: int, roughness: float) -> Material:
    """A plain Principled material of an sRGB colour, which looks the same in Solid mode."""
    material: Any = bpy.data.materials.new(name)
    if material.node_tree is None:
        material.use_nodes = True
    # By type, since the names of new nodes follow the interface language.
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    inputs = {socket.identifier: socket for socket in shader.inputs}
    material.diffuse_color = inputs["Base Color"].default_value = _linear(colour)
    material.roughness = inputs["Roughness"].default_value = roughness
    inputs["Specular IOR Level"].default_value = 0.25
    return cast(Material, material)


def new_skin(name: str, parts: Sequence[Part]) -> Object:
    """An unlinked mesh object of all the parts, with a vertex group for each bone that they use."""
    mesh = bpy.data.meshes.new(name)
    skin = bpy.data.objects.new(name, mesh)
    for paint in Paint:
        mesh.materials.append(new_material(f"Demo {paint.name.title()}", *paint.value))
    used = {bone for part in parts for bone in part.bound()}
    groups = {bone: skin.vertex_groups.new(name=bone).index for bone in BONES if bone in used}
    builder = bmesh.new()
    builder.verts.layers.deform.verify()
    for part in parts:
        _add_part(builder, part, groups)
    builder.to_mesh(mesh)
    builder.free()
    return skin


def _add_part(builder: Any, part: Part, groups: dict[str, int]) -> None:
    rings = list(_add_rings(builder, part, groups))
    paints = [part.paint] * (len(rings) - 1) if isinstance(part.paint, Paint) else part.paint
    winding = 1 if _winds_outwards(part.rings) else -1
    for upper, lower, paint in zip(rings[:-1], rings[1:], paints, strict=True):
        for i in range(len(upper)):
            corners = dict.fromkeys((upper[i - 1], upper[i], lower[i], lower[i - 1]))
            face = builder.faces.new(list(corners)[::winding])
            face.smooth = True
            face.material_index = list(Paint).index(paint)


def _winds_outwards(rings: Array) -> bool:
    """Judged by the sign of the volume, as Blender's recalculation misjudges open parts like the neck."""
    normals = np.cross(np.roll(rings, -1, axis=1) - np.roll(rings, 1, axis=1), np.gradient(rings, axis=0))
    return bool(np.sum(normals * (rings - rings.mean(axis=(0, 1)))) > 0.0)


def _add_rings(builder: Any, part: Part, groups: dict[str, int]) -> Iterator[list[Any]]:
    """The new vertices of each ring. A ring shrunk to a point repeats one vertex."""
    deform = builder.verts.layers.deform.active
    indices = [groups[bone] for bone in part.bound()]
    for ring, weights in zip(part.rings, np.stack(list(part.bound().values()), axis=-1), strict=True):
        is_pole = np.ptp(ring, axis=0).max() < 1e-6
        vertices = [builder.verts.new(point) for point in (ring[:1] if is_pole else ring)]
        for vertex, influences in zip(vertices, weights, strict=False):
            strongest = [i for i in np.argsort(-influences)[:MAX_INFLUENCES] if influences[i] > 1e-3]
            for i in strongest:
                vertex[deform][indices[i]] = influences[i] / influences[strongest].sum()
        yield vertices * len(ring) if is_pole else vertices


def _linear(colour: int) -> tuple[float, ...]:
    channels = (byte / 255.0 for byte in colour.to_bytes(3, "big"))
    return (*(c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels), 1.0)
