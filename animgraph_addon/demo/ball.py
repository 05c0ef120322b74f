"""The ball that the demo figure looks at and reaches for."""

from collections.abc import Mapping
from typing import Any

import bmesh
import bpy

from .skin import new_material

_RADIUS, _COLOUR = 0.05, 0x3F7BF2


def add_ball(rig: Any, positions: Mapping[int, tuple[float, float, float]]) -> Any:
    """Add the ball under the rig, keyed to these positions by frame. It has no size before the first."""
    mesh: Any = bpy.data.meshes.new("Ball")
    sphere = bmesh.new()
    bmesh.ops.create_uvsphere(sphere, u_segments=24, v_segments=12, radius=_RADIUS)
    sphere.to_mesh(mesh)
    sphere.free()
    mesh.shade_smooth()
    mesh.materials.append(new_material("Ball", _COLOUR, 0.35))
    ball: Any = bpy.data.objects.new("Ball", mesh)
    ball.parent = rig
    for collection in rig.users_collection:
        collection.objects.link(ball)
    for frame, position in positions.items():
        ball.location = position
        ball.keyframe_insert("location", frame=frame)
    first, second, *_ = positions
    for frame, size in ((second, 1.0), (first, 0.0)):
        ball.scale = (size,) * 3
        ball.keyframe_insert("scale", frame=frame)
    return ball
