"""Wind fields with Blender's shapes, falloff, absorption, flow and noise. All is in the world."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...dynamics.rows import transformed
from ...dynamics.wind import FieldWind
from ...graph.context import Context
from ...maths.arrays import TINY, Floats, unit
from ...maths.transforms import Transform, Vec
from ...rig.scene_query import CollisionObject, SceneQuery

#: These stand for the scene's Wind fields, and for the meshes that absorb wind. No collection is named so.
WIND_FIELDS, WIND_ABSORBERS = "", "\n"
#: The shapes of a field that blows from its mesh.
ON_MESH = ("SURFACE", "POINTS")
#: A reading holds the index of a field's setting in each of these.
FALLOFFS, SHAPES, SIDES = (
    ("SPHERE", "TUBE", "CONE"),
    ("POINT", "LINE", "PLANE", *ON_MESH),
    ("NEGATIVE", "BOTH", "POSITIVE"),
)
#: Its location, Z axis and strength, a `_fade` along it and one across, those three settings, and then its
#: flow, its noise and its seed.
_STILL = (0.0,) * 23
#: Further than any surface, and still a number that Blender can square in 32 bits.
_FAR = 1e18


class PlacedMesh(NamedTuple):
    mesh: CollisionObject
    #: The transform of its object.
    world: Transform
    #: The share of the wind that it absorbs.
    absorption: float = 0.0

    def nearest(self, points: Floats) -> tuple[Floats, Floats]:
        """For each point, the nearest one on the surface, and the normal there."""
        back, nearest = self.world @ self.mesh.offset, self.mesh.nearest
        inside = transformed(back.inverted(), points).tolist()
        hits = np.array([(nearest and nearest(Vec(*at), _FAR)) or (at, Vec()) for at in inside])
        # Blender takes the normals from the faces as they lie in the world, which a mirror turns over.
        return transformed(back, hits[:, 0]), _turned(back, hits[:, 1]) * math.copysign(1, back.volume)

    def blocks(self, points: Floats, sources: Floats) -> Floats:
        """Whether it lies between each point and its source."""
        into, cast = (self.world @ self.mesh.offset).inverted(), self.mesh.cast
        blocked = []
        for point, source in zip(
            *(transformed(into, each).tolist() for each in (points, sources)), strict=True
        ):
            way = Vec(*source) - point
            hit = cast and way.length and cast(Vec(*point), way.unit())
            blocked.append(bool(hit and math.dist(hit[0], point) <= way.length))
        return np.array(blocked)


class WindFields:
    def __init__(self, context: Context, warn: Callable[[str], None]) -> None:
        fields = context.collision_objects(WIND_FIELDS)
        absorbers = context.collision_objects(WIND_ABSORBERS) if any(f.is_absorbed for f in fields) else ()
        for field in (field for field in fields if field.caveat):
            warn(f"The Wind field '{field.name}' blows as from a point, as it {field.caveat}")
        for mesh in (mesh for mesh in absorbers if mesh.caveat):
            warn(f"Wind blows through '{mesh.name}', which {mesh.caveat}")
        self._fields = [
            (
                field,
                context.query(SceneQuery("fan", field.name, default=_STILL)),
                _mesh_reader(context, field),
            )
            for field in fields
        ]
        self._absorbers = [
            (_mesh_reader(context, mesh), context.query(SceneQuery("absorption", mesh.name, default=(0.0,))))
            for mesh in absorbers
        ]

    def __bool__(self) -> bool:
        return bool(self._fields)

    def capture(self) -> list[Callable[[Floats], FieldWind]]:
        """For each field as it is now, a function that gives its wind at some points."""
        meshes = ((read_mesh(), read()[0]) for read_mesh, read in self._absorbers)
        absorbers = [mesh._replace(absorption=share) for mesh, share in meshes if mesh and share]
        winds: list[Callable[[Floats], FieldWind]] = []
        for field, read, read_mesh in self._fields:
            in_the_way = [each for each in absorbers if field.is_absorbed and each.mesh.name != field.name]
            winds.append(partial(field_wind, read(), own=read_mesh(), absorbers=in_the_way))
        return winds


def _mesh_reader(context: Context, mesh: CollisionObject) -> Callable[[], PlacedMesh | None]:
    """The function gives None while there is no surface, or it is scaled to nothing."""
    if not mesh.is_solid:
        return lambda: None
    shape, read = context.shape_reader(mesh), context.query(SceneQuery("object", mesh.name))
    return lambda: PlacedMesh(shape(), world) if (world := Transform(read())).volume else None


def field_wind(
    reading: Sequence[float],
    points: Floats,
    own: PlacedMesh | None = None,
    absorbers: Sequence[PlacedMesh] = (),
) -> FieldWind:
    """`own` is the field's mesh, if it blows from that."""
    centre, axis, shape = np.array(reading[:3]), np.array(reading[3:6]), SHAPES[round(reading[18])]
    if own and own.mesh.every_point and shape == "POINTS":
        vertices, normals = own.mesh.every_point()
        sources, normals = transformed(own.world, vertices), _turned(own.world, normals)
        repeated = (np.broadcast_to(point, sources.shape) for point in points)
        shares = np.array([_falloff(reading, each, sources, normals, absorbers) for each in repeated])
        falloff = shares.sum(axis=1)
        axis = shares @ normals / (falloff[:, None] + TINY)
    else:
        sources, ahead = np.broadcast_to(centre, points.shape), ((points - centre) @ axis)[:, None] * axis
        if own and shape == "SURFACE":
            sources, axis = own.nearest(points)
        elif shape in ("LINE", "PLANE"):
            sources = centre + ahead if shape == "LINE" else points - ahead
        falloff = _falloff(reading, points, sources, axis, absorbers)
    flow, noise, seed = reading[20:]
    return FieldWind(falloff[:, None], axis, reading[6], flow, noise, round(seed))


def _falloff(
    reading: Sequence[float], points: Floats, sources: Floats, axis: Floats, absorbers: Sequence[PlacedMesh]
) -> Floats:
    """How much of the wind from each source reaches its point. Only a sphere is measured from the source."""
    kind, shape, side = map(round, reading[17:20])
    away = points - reading[:3]
    ahead = (away * axis).sum(axis=1)
    aside = np.linalg.norm(away - ahead[:, None] * axis, axis=1)
    if FALLOFFS[kind] == "SPHERE":
        distances = np.hypot(ahead, aside), aside, np.abs(ahead)
        is_on_mesh = SHAPES[shape] in ON_MESH
        falloff = _fade(
            np.linalg.norm(points - sources, axis=1) if is_on_mesh else distances[shape], *reading[7:12]
        )
    else:
        across = aside if FALLOFFS[kind] == "TUBE" else np.degrees(np.arctan2(aside, ahead + TINY))
        falloff = _fade(np.abs(ahead), *reading[7:12]) * _fade(across, *reading[12:17])
    for mesh in absorbers:
        falloff = falloff * (1 - mesh.absorption * mesh.blocks(points, sources))
    return falloff * (ahead * (side - 1) >= 0)


def _turned(transform: Transform, directions: Floats) -> Floats:
    return unit(transformed(transform.at(Vec()), directions))


def _fade(at: Floats, has_least: float, least: float, has_most: float, most: float, power: float) -> Floats:
    falloff = (1 + np.maximum(at - least * bool(has_least), 0.0)) ** -power
    return falloff * (at <= most) if has_most else falloff
