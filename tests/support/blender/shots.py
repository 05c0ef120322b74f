"""A small shot to render."""

import bpy
import numpy as np

import animgraph
from support.blender.rigs import key
from support.blender.ropes import add_rope


def add_shot(last):
    """Five ropes, each with a cube at its end, under motion blur. They make a batch, and one is recorded."""
    scene, first = bpy.context.scene, add_rope(shake=0.3, gravity=[0, 0, -9.8])
    rigs = [first, *(first.copy() for _ in range(4))]
    for number, rig in enumerate(rigs):
        if number:
            scene.collection.objects.link(rig)
        rig.animgraph.start_frame = 1 - 4 * number
        key(rig, location={1: (number - 2, 0, 0), last: (number - 2, 0, 0.1 * number)})
        bpy.ops.mesh.primitive_cube_add(size=0.3)
        cube = bpy.context.object
        cube.parent, cube.parent_type, cube.parent_bone = rig, "BONE", "d"
    rigs[-1].driver_add("location", 1).driver.expression = "sin(sqrt(frame * frame) / 3)"
    bpy.ops.object.camera_add(location=(0, -8, 0.8), rotation=(np.pi / 2, 0, 0))
    scene.camera, scene.frame_end, render = bpy.context.object, last, scene.render
    render.engine, render.film_transparent, render.use_motion_blur = "CYCLES", True, True
    render.resolution_x, render.resolution_y, render.motion_blur_shutter = 96, 32, 0.5
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    animgraph.record_inputs(rigs)
    return rigs
