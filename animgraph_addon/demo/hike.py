"""The second demo: the figure walks and runs a winding path over a hill and up some stairs."""

import math
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ..editor.editing.build import build_tree
from ..editor.editing.walk_curve import walking_graph
from ..storage import parameters
from .clips import FRAME_RATE, SPEEDS, add_clips
from .figure import add_figure
from .graph import add_swing
from .skin import new_material

SECONDS = 15.0
#: The speed, by the second.
_PACE = {3.6: SPEEDS["Walk"], 4.4: SPEEDS["Run"], 6.0: SPEEDS["Run"], 6.8: SPEEDS["Walk"]}
#: In metres ahead: where the hill and the stairs begin and end, and the path's end.
_HILL, _STAIRS, _END = (1.0, 7.0), (12.0, 14.3), 16.0
_HILL_HEIGHT, _STEPS, _RISE, _WIDTH = 0.45, 4, 0.12, 3.0


def add_hike(scene: Any) -> Object:
    """Add the hike to a scene that has a stage. Its camera goes along with the figure."""
    rig: Any = add_figure(scene.collection)
    actions: dict[str, Any] = add_clips(rig)
    for action in actions.values():
        action.animgraph.frame_rate = FRAME_RATE
    names = (actions[name].name for name in SPEEDS)
    graph = walking_graph(names, _add_path(scene).name, SPEEDS["Walk"], _add_ground(scene).name)
    rig.animgraph.graph = build_tree(graph, "Hike Graph")
    add_swing(rig)
    keys = {scene.frame_start + second * FRAME_RATE: speed for second, speed in _PACE.items()}
    parameters.write_keys(rig, graph.parameters, {"speed": keys})
    following = scene.camera.constraints.new("COPY_LOCATION")
    following.target, following.subtarget, following.use_offset = rig, "hips", True
    scene.camera.location.z -= rig.data.bones["hips"].head_local.z
    return rig


def _add_path(scene: Any) -> Any:
    curve: Any = bpy.data.curves.new("Path", "CURVE")
    scene.collection.objects.link(path := bpy.data.objects.new("Path", curve))
    curve.dimensions, spline = "3D", curve.splines.new("BEZIER")
    positions = (0.0, 0.0), (0.2, 1.5), (1.2, 4.5), (-1.0, 8.5), (0.0, _STAIRS[0] - 0.5), (0.0, _END)
    spline.bezier_points.add(len(positions) - 1)
    for point, (aside, ahead) in zip(spline.bezier_points, positions, strict=True):
        point.co = aside, -ahead, 0.0
        point.handle_left_type = point.handle_right_type = "AUTO"
    return path


def _add_ground(scene: Any) -> Any:
    """The terrain lies just over the stage's floor."""
    hill = [
        (at, _HILL_HEIGHT * math.sin(math.pi * (at - _HILL[0]) / np.ptp(_HILL)) ** 2)
        for at in np.linspace(*_HILL, 41)
    ]
    edges = enumerate(np.linspace(*_STAIRS, _STEPS))
    stairs = [(at, _RISE * (step + side)) for step, at in edges for side in (0, 1)]
    profile = [(-2.0, 0.0), *hill, *stairs, (_END + 2, _RISE * _STEPS)]
    mesh: Any = bpy.data.meshes.new("Ground")
    faces = [(2 * i, 2 * i + 2, 2 * i + 3, 2 * i + 1) for i in range(len(profile) - 1)]
    mesh.from_pydata([(x, -ahead, z + 0.001) for ahead, z in profile for x in (-_WIDTH, _WIDTH)], [], faces)
    for colour in (0xB9CDB0, 0x9DB794):
        mesh.materials.append(new_material("Ground", colour, 1.0))
    mesh.polygons.foreach_set("material_index", [face // 2 % 2 for face in range(len(faces))])
    collection: Any = bpy.data.collections.new("Ground")
    scene.collection.children.link(collection)
    collection.objects.link(bpy.data.objects.new("Ground", mesh))
    return collection
