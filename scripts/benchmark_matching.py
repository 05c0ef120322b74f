"""The database on which the benchmark measures Motion Matching."""

import math
from typing import Any

import bpy
import numpy as np

from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.data.keys import write_curve
from animgraph.runtime import Graph, Link, NodeDescription, Parameter
from animgraph.runtime.locomotion.motion_database import RATE

MOMENTS, CLIPS = 20_000, 20


def long_takes(rig: Any, action: Any) -> list[str]:
    """The action, repeated and resampled at many rates, with so many moments in all."""
    first, last = action.frame_range
    curves, names = list(versions.all_fcurves(action)), []
    within = np.linspace(first, last, 64)
    tables = [[curve.evaluate(frame) for frame in within] for curve in curves]
    frames = np.arange(MOMENTS // CLIPS // 2 + 1)
    for rate in np.linspace(0.4, 1.3, CLIPS):
        take: Any = bpy.data.actions.new("Take")
        take.animgraph.frame_rate, slot = RATE / 2, versions.ensure_slot(take, rig)
        for curve, table in zip(curves, tables, strict=True):
            values = np.interp(first + frames * rate % (last - first), within, table)
            write_curve(take, slot, curve.data_path, curve.array_index, frames, values)
        names.append(take.name)
    return names


def matching_graph(scene: Any, clips: list[str]) -> Graph:
    """Round a circle, at a speed that the benchmark's keyed parameter keeps changing."""
    curve: Any = bpy.data.curves.new("Circle", "CURVE")
    scene.collection.objects.link(circle := bpy.data.objects.new("Circle", curve))
    spline = curve.splines.new("POLY")
    spline.points.add(99)
    for index, point in enumerate(spline.points):
        point.co = 8 * math.cos(index * math.tau / 100), 8 * math.sin(index * math.tau / 100), 0.0, 1.0
    spline.use_cyclic_u = True
    follow = {"pose": Link("match"), "object": circle.name, "speed": Link("speed")}
    nodes = {
        "mix": NodeDescription("parameter", {"name": "mix"}),
        "speed": NodeDescription("math", {"operation": "multiply", "a": Link("mix"), "b": 6.0}),
        "match": NodeDescription("motion_matching", {"clips": [{"action": name} for name in clips]}),
        "follow": NodeDescription("follow_path", follow),
        "out": NodeDescription("output", {"pose": Link("follow"), "root_motion": "object"}),
    }
    return Graph(nodes, {"mix": Parameter("number", 0.5)})
