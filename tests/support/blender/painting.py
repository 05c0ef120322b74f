"""A script that runs the draw handlers on the demo. Without a window, only a render has a GPU context."""

import os
import sys
from unittest.mock import patch

import bpy
import gpu
import numpy as np
from mathutils import Matrix

import animgraph
from animgraph.animgraph_addon.overlays import dragging, screen
from support.blender.screens import context_for, select

painted = []


def painted_fraction(handler, context):
    """The fraction of the pixels that a handler paints."""
    offscreen = gpu.types.GPUOffScreen(800, 800)
    with offscreen.bind(), gpu.matrix.push_pop_projection(), patch.object(bpy, "context", context):
        gpu.matrix.load_projection_matrix(
            Matrix.Translation((-1, -1, 0)) @ Matrix.Diagonal((1 / 400, 1 / 400, 1, 1))
        )
        target = gpu.state.active_framebuffer_get()
        target.clear(color=(0, 0, 0, 0))
        handler()
        return np.mean(np.array(target.read_color(0, 0, 800, 800, 4, 0, "UBYTE")) > 0)


class Painter(bpy.types.RenderEngine):
    bl_idname = bl_label = "PAINTER"
    bl_use_gpu_context = True

    def render(self, depsgraph):
        for name, handler, context in jobs:
            tree.nodes.active = tree.nodes[name]
            assert painted_fraction(getattr(screen.screen, handler), context) > 1e-4, (name, handler)
            painted.append(name)
        handle = screen.screen.with_handles[hash("VIEW_3D")].handles[0]
        assert dragging.ANIMGRAPH_GT_handles.test_select(None, context, handle.box.centre) == 0


animgraph.register()
for cls in (Painter, *dragging.GIZMOS):
    bpy.utils.register_class(cls)
tree = animgraph.add_demo().animgraph.graph
bpy.context.scene.frame_set(195)
select(tree.nodes["States"])
for node in tree.nodes:
    node.select = True
editor, viewport = context_for(tree), context_for(tree, "VIEW_3D")
jobs = [
    ("States", "under_nodes", editor),
    ("States", "over_nodes", editor),
    ("Gait", "over_nodes", editor),
    ("States", "over_timeline", context_for(tree, "DOPESHEET_EDITOR", (0, 0, 300, 1))),
    ("States", "over_scene", viewport),
    ("Right Arm", "over_scene", viewport),
    ("Ponytail", "over_scene", viewport),
]
# A render has all rigs read again, which drawing would wait for.
bpy.app.handlers.render_init.clear()
bpy.context.scene.render.engine = "PAINTER"
bpy.ops.render.render()
print("Painted", len(painted))
sys.stdout.flush()
os._exit(0)
