"""Filling a crowd's collection from its settings."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...runtime import AnimGraphError, Parameter, Transform
from ...runtime.clip import TRANSFORMS
from ...runtime.nodes.follow_path import FollowPath
from ...runtime.problems import listing, suggestion
from ...runtime.spots import Spot, along_paths, over_surface
from ...runtime.trail import Trail
from ..live import handlers
from ..live.session import scene_of, session
from ..scene import placement, takeover
from ..scene.family import family_of, hidden_parts, is_copy, shape_keys_of
from ..scene.members import find_object
from ..scene.paths import custom_property
from ..scene.routes import read_route
from ..scene.settings import is_enabled, root_motion_of, scene_rate
from ..work import Work
from . import copies
from .keys import take_keys

#: Its multiples fall evenly between whole numbers, however many are taken.
_GOLDEN = (math.sqrt(5) - 1) / 2
_DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")


class Crowd(NamedTuple):
    rigs: list[Any]
    warnings: list[str]


def scatter(collection: Any) -> Work[Crowd]:
    """Replace the copies in a collection. What else is in it stays, and a fault or a stop changes nothing."""
    scatterer = _Scatterer(collection)
    earlier, families = list(filter(is_copy, collection.objects)), list[list[Any]]()
    try:
        while (done := len(families)) < len(spots := scatterer.spots):
            yield done / len(spots)
            # Each round has all rigs looked at again, so the rounds grow.
            with handlers.postponed():
                for index, spot in enumerate(spots[done : 2 * done + 8], done):
                    families.append(copies.copy_family(scatterer.family))
                    scatterer.set_up(families[-1], index, spot)
            for family, spot in zip(families[done:], spots[done:], strict=False):
                scatterer.set_back(family[0], spot)
    except BaseException:
        copies.remove(obj for family in families for obj in family)
        raise
    copies.remove(earlier)
    for index, family in enumerate(families, 1):
        for obj, source in zip(family, scatterer.family, strict=True):
            obj.name = f"{collection.name} {index:03} {source.name}"
        for rig in filter(is_enabled, family):
            takeover.record_of(rig).own_action.name = f"{rig.name} Parameters"
    for layer in scatterer.scene.view_layers:
        layer.update()
        for obj in set(layer.objects.selected).intersection(obj for family in families for obj in family):
            obj.select_set(False, view_layer=layer)
    session.suspect_everything()
    handlers.show_changes(scatterer.scene)
    wanted = collection.animgraph.count
    warnings = [f"Only {len(families)} of {wanted} copies fit at that spacing"] * (len(families) < wanted)
    if shared := scatterer.shared_parts():
        warnings.append(f"The graph points at {listing(shared, 3)}, so all copies use the character's own")
    return Crowd([family[0] for family in families], warnings)


class _Scatterer:
    def __init__(self, collection: Any) -> None:
        self.collection, self.settings = collection, collection.animgraph
        self.rig = rig = self.settings.character
        if collection.library or collection.override_library:
            raise AnimGraphError(f"Crowd '{collection.name}' belongs to another file")
        if not (rig and is_enabled(rig)):
            raise AnimGraphError("A crowd needs a character with a live graph")
        for obj in (rig, self.settings.paths or self.settings.surface):
            # Deleting an object only takes it out of the scene, as long as the crowd points at it.
            if obj and not obj.users_collection:
                raise AnimGraphError(f"'{obj.name}' has been deleted; choose another for '{collection.name}'")
        if is_copy(rig):
            raise AnimGraphError(f"'{rig.name}' is a copy in a crowd; choose the character itself")
        if rig.mode == "EDIT":
            raise AnimGraphError(f"Rig '{rig.name}' is in Edit mode")
        live, self.scene = session.rig(rig, verify=True), scene_of(rig)
        if live.playing_clip:
            raise AnimGraphError(
                f"The graph of '{rig.name}' is paused while '{live.playing_clip}' is its action"
            )
        self.definition, self.family = live.definition, family_of(rig)
        self._check_variations()
        is_shown = self.scene == bpy.context.scene
        layer: Any = bpy.context.view_layer if is_shown else self.scene.view_layers[0]
        layer.update()
        self.hidden = {
            flag: hidden_parts(self.family, layer, flag) for flag in ("hide_viewport", "hide_render")
        }
        self.probes = live.player.instance.context.probes
        #: The character as it stands without root motion, on the world's origin.
        self.base = _standing(rig).to_3x3().to_4x4()
        self.ground = live.player.instance.context.ground if rig.pose else None
        self.curves, self.trails = self._paths()
        followers = (node.settings for node in self.definition.nodes if node.type is FollowPath)
        #: The curve that the graph follows, at whose start all copies would otherwise begin.
        self.led = next(
            (find_object(each["object"], rig) for each in followers if each["mode"] == "curve"), None
        )
        asked = self.settings.count, self.settings.spacing, self.settings.seed
        self.spots = (
            list(along_paths(self.trails, *asked)) if self.curves else over_surface(self._triangles(), *asked)
        )

    def set_up(self, family: Sequence[Any], index: int, spot: Spot) -> None:
        rig, settings, draws = family[0], self.settings, Random(f"{self.settings.seed}:{index}")
        for obj, source in zip(family, self.family, strict=True):
            self.collection.objects.link(obj)
            for flag, hidden in self.hidden.items():
                setattr(obj, flag, source in hidden and obj != rig)
        share = (1 + (index * _GOLDEN + Random(settings.seed).random()) % 1) / 2
        early = round(share * settings.pre_roll * scene_rate(self.scene))
        own = rig.animgraph
        own.seed = draws.randrange(100_000)
        own.stands_for = self.rig if self.rig.override_library else None
        for each in filter(is_enabled, family):
            each.animgraph.start_frame, each.animgraph.recording = each.animgraph.start_frame - early, ""
        turn, size, chosen = (
            draws.uniform(-1, 1) * settings.turn,
            1 + draws.uniform(-1, 1) * settings.size,
            draws.random(),
        )
        if settings.mix_sets and (sets := list(self.definition.sets)):
            own.default_set = sets[int(chosen * len(sets))]
        if self.led:
            own.path = own.path or self.led if spot.path is None else self.curves[spot.path]
        self._take_keys(family, early)
        for variation in settings.variations:
            self._vary(family, variation, Random(f"{settings.seed}:{index}:{variation.name}"))
        rig.parent = None
        rig.constraints.clear()
        if spot.path is not None:
            turn = self._turn_along(spot.path, spot.along)
        _place(rig, Matrix.LocRotScale(spot.place, Matrix.Rotation(turn, 3, "Z"), (size,) * 3) @ self.base)

    def set_back(self, rig: Any, spot: Spot) -> None:
        """Start it where its root motion in the pre-roll brings it to its spot."""
        if not self.ground or root_motion_of(rig) == "in_place":
            return
        live = session.rigs[rig.session_uid]
        if not live.is_running:
            raise AnimGraphError(str(live.problems()[0]))
        travel = live.player.plan(self.rig.animgraph.start_frame).travel
        placed = Matrix(placement.basis(rig, None)[0].tolist())
        if self.led and spot.path is not None:
            along = spot.along - math.hypot(*travel[:2]) * placed.median_scale
            turn = self._turn_along(spot.path, along) - self._turn_along(spot.path, spot.along)
            placed = Matrix.Rotation(turn, 4, "Z") @ placed
            placed.translation = self.trails[spot.path].at(along)
        else:
            placed @= Matrix(self.ground.transform(travel).inverted().rows)
        _place(rig, placed)
        live.forget_shown()

    def shared_parts(self) -> list[str]:
        """The parts of the character that its graph reads, such as a target or a collider."""
        read = {
            find_object(probe.name, self.rig) for probe in self.probes if probe.kind in ("object", "body")
        }
        return [obj.name for obj in self.family if obj in read]

    def _turn_along(self, path: int, along: float) -> float:
        trail = self.trails[path]
        ahead = self.base @ Vector(self.ground.forward if self.ground else (0, -1, 0))
        return trail.heading(along, 1e-3 * trail.length).yaw - math.atan2(ahead.y, ahead.x)

    def _take_keys(self, family: Sequence[Any], early: int) -> None:
        """But for those that would place or set all copies alike."""
        names = [variation.name for variation in self.settings.variations]
        own = {*TRANSFORMS, *_DELTAS, *map(custom_property, names)}
        shapes = {
            f"key_blocks{custom_property(n)}.value" for n in names if n not in self.definition.parameters
        }
        take_keys(family[0], early, own.__contains__)
        for block in (*filter(is_enabled, family[1:]), *shape_keys_of(family)):
            take_keys(block, early, shapes.__contains__)

    def _vary(self, family: Sequence[Any], variation: Any, draws: Random) -> None:
        name, (low, high) = variation.name, sorted((variation.low, variation.high))
        if name in self.definition.parameters:
            family[0][name] = _drawn(self.definition.parameters[name], low, high, draws)
        else:
            value = draws.uniform(low, high)
            for shape in _shapes(family, name):
                shape.value = value

    def _check_variations(self) -> None:
        parameters = self.definition.parameters
        for name in (variation.name for variation in self.settings.variations):
            if name not in parameters and not _shapes(self.family, name):
                raise AnimGraphError(
                    f"The character has no parameter or shape key '{name}'{suggestion(name, parameters)}"
                )
            if name in parameters and parameters[name].type == "trigger":
                raise AnimGraphError(f"Parameter '{name}' is a trigger, which has no value to vary")

    def _paths(self) -> tuple[list[Any], list[Trail]]:
        if not (top := self.settings.paths):
            return [], []
        curves, trails = [obj for obj in (top, *top.children_recursive) if obj.type == "CURVE"], []
        for curve in curves:
            if isinstance(route := read_route(curve.name_full), str):
                raise AnimGraphError(route)
            trails.append(Trail.along(route, Transform.from_rows(curve.matrix_world)))
            if not trails[-1].length:
                raise AnimGraphError(f"The curve '{curve.name}' has no length, as seen from above")
        if not curves:
            raise AnimGraphError(f"'{top.name}' is no curve, and has none under it")
        return curves, trails

    def _triangles(self) -> Any:
        if not (surface := self.settings.surface) or surface.type != "MESH":
            raise AnimGraphError("A crowd needs a mesh or a curve to be scattered on")
        shown = surface.evaluated_get(bpy.context.evaluated_depsgraph_get())
        mesh, placed = shown.data, np.array(shown.matrix_world)
        points, corners = (
            np.empty(3 * len(mesh.vertices), np.float32),
            np.empty(3 * len(mesh.loop_triangles), np.int32),
        )
        mesh.vertices.foreach_get("co", points)
        mesh.loop_triangles.foreach_get("vertices", corners)
        triangles = (points.reshape(-1, 3) @ placed[:3, :3].T + placed[:3, 3])[corners.reshape(-1, 3)]
        return triangles[:, ::-1] if shown.matrix_world.is_negative else triangles


def _standing(rig: Any) -> Matrix:
    """Where it is in the world, without root motion."""
    if placement.is_plain(rig, without_root_motion=True):
        return Matrix(placement.world(rig, None)[0].tolist())
    return (
        rig.matrix_world @ rig.matrix_basis.inverted_safe() @ Matrix(placement.basis(rig, None)[0].tolist())
    )


def _place(rig: Any, matrix: Matrix) -> None:
    """Blender would take the deltas off the matrix, and those may hold root motion."""
    for name in _DELTAS:
        setattr(rig, name, rig.bl_rna.properties[name].default_array)
    rig.matrix_basis = matrix


def _shapes(family: Sequence[Any], name: str) -> list[Any]:
    return [key.key_blocks[name] for key in shape_keys_of(family) if name in key.key_blocks]


def _drawn(parameter: Parameter, low: float, high: float, draws: Random) -> Any:
    if parameter.type == "vector":
        return [draws.uniform(low, high) for _ in range(3)]
    if parameter.type == "number":
        return min(max(draws.uniform(low, high), parameter.limits[0]), parameter.limits[1])
    least, most = {"boolean": (0, 1), "choice": (0, len(parameter.choices) - 1)}.get(
        parameter.type, parameter.limits
    )
    whole = draws.randint(*(round(min(max(end, least), most)) for end in (low, high)))
    return bool(whole) if parameter.type == "boolean" else whole
