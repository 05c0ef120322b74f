"""Filling a crowd's collection from its settings."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....runtime import AnimGraphError, Parameter, Transform
from ....runtime.animation.clip import TRANSFORMS
from ....runtime.errors import listing, suggestion
from ....runtime.locomotion.scatter_points import ScatterPoint, along_paths, over_surface
from ....runtime.maths.polyline import Polyline
from ....runtime.names import find, spelled
from ....runtime.nodes.locomotion.follow_path import FollowPath
from ...data.arrays import read_array
from ...data.hierarchy import hidden_parts, hierarchy_of, is_copy, shape_keys_of
from ...data.paths import DELTAS, custom_property
from ...jobs import Job, finish
from ...live import scene_edits
from ...live.session import scene_of, session
from ...live.timeline import record_missing
from ...scene import placement
from ...scene.curve_points import shown_curve_points
from ...storage import rig_backup
from ...storage.settings import is_enabled, root_motion_of, scene_rate
from ...storage.targets import find_object
from . import copies
from .inventory import CrowdCopy, Inventory, KeptCopy
from .keys import copy_keys, copy_prop_keys

#: The fractional parts of the golden ratio's multiples spread evenly, however many are taken.
_GOLDEN = (math.sqrt(5) - 1) / 2
#: How many scatter points one copy can be in the way of.
_MOST_NEIGHBOURS = 6


class Crowd(NamedTuple):
    rigs: list[Any]
    warnings: list[str]


def scatter(collection: Any) -> Job[Crowd]:
    """Replace the copies that nobody has changed or used. An error or a cancel changes nothing."""
    scatterer = _Scatterer(collection)
    character, scene = scatterer.character, scatterer.scene
    inventory = Inventory(collection, character, scene)
    points, new_copies = scatterer.free_points(inventory.kept), dict[int, CrowdCopy]()
    try:
        while (done := len(new_copies)) < len(points):
            yield done / len(points)
            # Each batch makes the session rescan all rigs, so the batches double in size.
            batch = list(points)[done : 2 * done + 8]
            with scene_edits.postponed():
                for index in batch:
                    new_copies[index] = CrowdCopy(*copies.copy_hierarchy(*character))
                    scatterer.set_up(new_copies[index].objects, index, points[index])
            for index in batch:
                scatterer.compensate_pre_roll(new_copies[index].objects[0], points[index])
    except BaseException:
        inventory.discard(list(new_copies.values()))
        raise
    inventory.remove_replaceable()
    for index, new_copy in new_copies.items():
        for block, source in zip(new_copy.blocks, character.blocks, strict=True):
            block.name = f"{collection.name} {index + 1:03} {source.name}"
        for rig in filter(is_enabled, new_copy.objects):
            if action := rig_backup.record_of(rig).own_action:
                action.name = f"{rig.name} Parameters"
    for layer in scene.view_layers:
        layer.update()
        new_objects = (obj for each in new_copies.values() for obj in each.objects)
        for obj in set(layer.objects.selected).intersection(new_objects):
            obj.select_set(False, view_layer=layer)
    session.mark_all_dirty()
    scene_edits.show_changes(scene)
    inventory.add(new_copies, {index: point.position for index, point in points.items()})
    rigs = {index: each.rig for index, each in sorted(inventory.kept.items())}
    names, wanted = [rig.name for rig in rigs.values()], collection.animgraph.count
    rigs |= {index: new_copy.objects[0] for index, new_copy in new_copies.items()}
    warnings = [f"Only {len(rigs)} of {wanted} copies fit at that spacing"] * (len(rigs) < wanted)
    if names:
        warnings.append(
            f"Kept {listing(names, 3)}, which may have been edited or used; delete a copy to have it replaced"
        )
    return Crowd([rigs[index] for index in sorted(rigs)], warnings)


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
        self.definition, self.hierarchy = live.definition, hierarchy_of(rig)
        self.character = CrowdCopy(self.hierarchy, copies.unshareable(self.hierarchy))
        self._check_variations()
        is_shown = self.scene == bpy.context.scene
        layer: Any = bpy.context.view_layer if is_shown else self.scene.view_layers[0]
        layer.update()
        self.hidden = {
            flag: hidden_parts(self.hierarchy, layer, flag) for flag in ("hide_viewport", "hide_render")
        }
        #: The character as it stands without root motion, on the world's origin.
        self.base = _standing(rig).to_3x3().to_4x4()
        self.ground = live.evaluator.ground if rig.pose else None
        self.curves, self.polylines = self._paths()
        followers = (node.settings for node in self.definition.nodes if node.type is FollowPath)
        #: The curve that the graph follows, at whose start all copies would otherwise begin.
        self.followed_curve = next((each["object"] for each in followers if each["mode"] == "curve"), "")
        self.triangles: Any = None if self.curves else self._triangles()

    def free_points(self, kept: Mapping[int, KeptCopy]) -> dict[int, ScatterPoint]:
        """The points to fill, by index in the crowd. A point that is too near a kept copy is replaced."""
        count, spacing, seed = self.settings.count, self.settings.spacing, self.settings.seed
        if self.curves:
            points = list(along_paths(self.polylines, count, spacing, seed))
        else:
            points = over_surface(self.triangles, count + _MOST_NEIGHBOURS * len(kept), spacing, seed)
        # A kept copy that stands on the point that it would get again blocks no other point.
        reserved = {point.position for index, point in enumerate(points[:count]) if index in kept}
        taken = {each.position for each in kept.values() if each.position} - reserved

        def is_clear(point: ScatterPoint) -> bool:
            return all(math.dist(point.position, other) >= spacing for other in taken)

        spare = filter(is_clear, points[count:])
        free = ((index, point) for index, point in enumerate(points[:count]) if index not in kept)
        found = {index: point if is_clear(point) else next(spare, None) for index, point in free}
        return {index: point for index, point in found.items() if point}

    def set_up(self, hierarchy: Sequence[Any], index: int, point: ScatterPoint) -> None:
        rig, settings, rng = hierarchy[0], self.settings, Random(f"{self.settings.seed}:{index}")
        for obj, source in zip(hierarchy, self.hierarchy, strict=True):
            self.collection.objects.link(obj)
            if _blows_everywhere(obj.field):
                obj.field.type = "NONE"
            for flag, hidden in self.hidden.items():
                setattr(obj, flag, source in hidden and obj != rig)
        fraction = (1 + (index * _GOLDEN + Random(settings.seed).random()) % 1) / 2
        early = round(fraction * settings.pre_roll * scene_rate(self.scene))
        own = rig.animgraph
        own.seed = rng.randrange(100_000)
        for each in filter(is_enabled, hierarchy):
            each.animgraph.start_frame, each.animgraph.recording = each.animgraph.start_frame - early, ""
        yaw = rng.uniform(-1, 1) * settings.turn
        size = 1 + rng.uniform(-1, 1) * settings.size
        chosen = rng.random()
        if settings.mix_sets and (sets := list(self.definition.sets)):
            own.default_set = sets[int(chosen * len(sets))]
        if self.followed_curve:
            own.path = (
                own.path or find_object(self.followed_curve, rig)
                if point.path is None
                else self.curves[point.path]
            )
        self._copy_keys(hierarchy, early)
        for variation in settings.variations:
            self._vary(hierarchy, variation, Random(f"{settings.seed}:{index}:{variation.name}"))
        rig.parent = None
        rig.constraints.clear()
        if point.path is not None:
            yaw = self._yaw_along(point.path, point.along)
        matrix = Matrix.LocRotScale(point.position, Matrix.Rotation(yaw, 3, "Z"), (size,) * 3)
        _set_matrix(rig, matrix @ self.base)

    def compensate_pre_roll(self, rig: Any, point: ScatterPoint) -> None:
        """Move the rig back, so that its root motion in the pre-roll brings it to its point."""
        if not self.ground or root_motion_of(rig) == "in_place":
            return
        live = session.rigs[rig.session_uid]
        if not live.is_running:
            raise AnimGraphError(str(live.problems()[0]))
        if live.needs_recording(start := self.rig.animgraph.start_frame):
            finish(record_missing([rig], start))
        root_delta = live.player.plan(start).root_delta
        matrix = Matrix(placement.basis(rig, None)[0].tolist())
        if self.followed_curve and point.path is not None:
            along = point.along - math.hypot(*root_delta[:2]) * matrix.median_scale
            yaw = self._yaw_along(point.path, along) - self._yaw_along(point.path, point.along)
            matrix = Matrix.Rotation(yaw, 4, "Z") @ matrix
            matrix.translation = self.polylines[point.path].at(along)
        else:
            matrix @= Matrix(self.ground.transform(root_delta).inverted().rows)
        _set_matrix(rig, matrix)
        live.forget_shown()

    def _yaw_along(self, path: int, along: float) -> float:
        polyline = self.polylines[path]
        ahead = self.base @ Vector(self.ground.forward if self.ground else (0, -1, 0))
        return polyline.heading(along, 1e-3 * polyline.length).yaw - math.atan2(ahead.y, ahead.x)

    def _copy_keys(self, hierarchy: Sequence[Any], early: int) -> None:
        """Copy the character's keys, except those that would undo a copy's own transform or variations."""
        names = list(map(self._name_of, self.settings.variations))
        own = {*TRANSFORMS, *DELTAS, *map(custom_property, names)}
        shape_names = (name for name in names if name not in self.definition.parameters)
        varied = (shape for name in shape_names for shape in _shapes(hierarchy, name))
        shapes = {shape.path_from_id("value") for shape in varied}
        copy_keys(hierarchy[0], early, own.__contains__)
        for block in (*filter(is_enabled, hierarchy[1:]), *shape_keys_of(hierarchy)):
            copy_keys(block, early, shapes.__contains__)
        copy_prop_keys((obj for obj in hierarchy if not is_enabled(obj)), early)

    def _vary(self, hierarchy: Sequence[Any], variation: Any, rng: Random) -> None:
        name, (low, high) = self._name_of(variation), sorted((variation.low, variation.high))
        if name in self.definition.parameters:
            hierarchy[0][name] = _random_value(self.definition.parameters[name], low, high, rng)
        else:
            value = rng.uniform(low, high)
            for shape in _shapes(hierarchy, name):
                shape.value = value

    def _name_of(self, variation: Any) -> str:
        return spelled(variation.name, self.definition.parameters)

    def _check_variations(self) -> None:
        parameters = self.definition.parameters
        for name in map(self._name_of, self.settings.variations):
            if name not in parameters and not _shapes(self.hierarchy, name):
                raise AnimGraphError(
                    f"The character has no parameter or shape key '{name}'{suggestion(name, parameters)}"
                )
            if name in parameters and parameters[name].type == "trigger":
                raise AnimGraphError(f"Parameter '{name}' is a trigger, which has no value to vary")

    def _paths(self) -> tuple[list[Any], list[Polyline]]:
        if not (top := self.settings.paths):
            return [], []
        curves, polylines = [obj for obj in (top, *top.children_recursive) if obj.type == "CURVE"], []
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for curve in curves:
            if isinstance(curve_points := shown_curve_points(curve.name_full, None, depsgraph), str):
                raise AnimGraphError(curve_points)
            polylines.append(curve_points.transformed(Transform.from_rows(curve.matrix_world)))
            if not polylines[-1].length:
                raise AnimGraphError(f"The curve '{curve.name}' has no length, as seen from above")
        if not curves:
            raise AnimGraphError(f"'{top.name}' is no curve, and has none under it")
        return curves, polylines

    def _triangles(self) -> Any:
        if not (surface := self.settings.surface) or surface.type != "MESH":
            raise AnimGraphError("A crowd needs a mesh or a curve to be scattered on")
        shown = surface.evaluated_get(bpy.context.evaluated_depsgraph_get())
        mesh, matrix = shown.data, np.array(shown.matrix_world)
        points = read_array(mesh.vertices, "co", 3)
        corners = read_array(mesh.loop_triangles, "vertices", 3, np.int32)
        triangles = (points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])[corners.reshape(-1, 3)]
        return triangles[:, ::-1] if shown.matrix_world.is_negative else triangles


def _blows_everywhere(field: Any) -> bool:
    """A copy of such a wind would make it stronger for all."""
    if not field or field.type != "WIND":
        return False
    is_narrow = field.falloff_type != "SPHERE" and (field.use_radial_max or field.radial_falloff)
    return not (is_narrow or field.use_max_distance or field.falloff_power)


def _standing(rig: Any) -> Matrix:
    """The rig's world matrix, without root motion."""
    if placement.is_plain(rig, without_root_motion=True):
        return Matrix(placement.world(rig, None)[0].tolist())
    return placement.evaluated_world(rig)


def _set_matrix(rig: Any, matrix: Matrix) -> None:
    """Blender would take the deltas off the matrix, and those may hold root motion."""
    for name in DELTAS:
        setattr(rig, name, rig.bl_rna.properties[name].default_array)
    rig.matrix_basis = matrix


def _shapes(hierarchy: Sequence[Any], name: str) -> list[Any]:
    return list(filter(None, (find(name, key.key_blocks) for key in shape_keys_of(hierarchy))))


def _random_value(parameter: Parameter, low: float, high: float, rng: Random) -> Any:
    if parameter.type == "vector":
        return [rng.uniform(low, high) for _ in range(3)]
    if parameter.type == "number":
        return min(max(rng.uniform(low, high), parameter.limits[0]), parameter.limits[1])
    least, most = {"boolean": (0, 1), "choice": (0, len(parameter.choices) - 1)}.get(
        parameter.type, parameter.limits
    )
    whole = rng.randint(*(round(min(max(end, least), most)) for end in (low, high)))
    return bool(whole) if parameter.type == "boolean" else whole
