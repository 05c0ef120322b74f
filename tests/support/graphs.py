"""Graphs and clips for tests, without Blender."""

import numpy as np

from animgraph.runtime import (
    AnimGraphError,
    Channel,
    Clip,
    Layout,
    Marker,
    Player,
    Spline,
    compile_graph,
    graph_from_json,
)
from animgraph.runtime.formats.migration import current_version

VERSION = current_version()
ONE_BONE = Layout(("bone",))


def link(name, **more):
    return {"link": name, **more}


def clip(action, **settings):
    return {"type": "clip", "action": action, **settings}


def parameter(name):
    return {"type": "parameter", "name": name}


def blend(position, inputs, **settings):
    """`inputs` gives the position of each linked node."""
    entries = [{"pose": link(name), "position": at} for name, at in inputs.items()]
    return {"type": "blend_1d", "position": position, "inputs": entries, **settings}


def document(nodes, parameters=None):
    """A graph file whose last node feeds the Output, unless it has one. Each parameter gets a node."""
    parameters = {k: {"type": v} if isinstance(v, str) else v for k, v in (parameters or {}).items()}
    if not any(node["type"] == "output" for node in nodes.values()):
        nodes = nodes | {"out": {"type": "output", "pose": link(list(nodes)[-1])}}
    nodes = {name: parameter(name) for name in parameters} | nodes
    return {"format": "animgraph", "version": VERSION, "parameters": parameters, "nodes": nodes}


def keyed_clip(name, channels, frames, markers=(), rate=10.0):
    """`channels` gives the values of each at the frames, which are joined linearly."""
    times = np.array(frames, dtype=float)
    splines = [Spline.through(times, np.array(values, dtype=float)) for values in channels.values()]
    spline = Spline.stack(splines, frames[0], frames[-1])
    marks = tuple(Marker(*marker) for marker in markers)
    return Clip(name, tuple(Channel(*c) for c in channels), spline, frames[0], frames[-1], rate, marks)


def ramp(name, seconds, markers=(), axis=0):
    """A clip at 10 frames a second whose bone's location is the clip's time."""
    return keyed_clip(name, {("bone", "location", axis): [0, seconds]}, [0, seconds * 10], markers)


def player(nodes, clips, parameters=None, inputs=None, layout=ONE_BONE, rate=10.0, start=0, rig=None, **more):
    """By default at 10 frames a second from frame 0, so that frame n is n tenths of a second.

    `more` are further sections of the graph file.
    """
    by_name = {each.name: each for each in clips}

    def find(name):
        if name not in by_name:
            raise AnimGraphError(f"Action '{name}' is missing")
        return by_name[name]

    definition = compile_graph(graph_from_json(document(nodes, parameters) | more))
    return Player(definition, layout, find, inputs, start, rate, rig)


def xs(played, frames, axis=0):
    return [played.pose(frame).location[0, axis] for frame in frames]


def axis_rotation(axis, degrees):
    """The quaternion for a rotation about axis 0, 1 or 2."""
    q = np.zeros(4)
    q[0], q[1 + axis] = np.cos(np.radians(degrees) / 2), np.sin(np.radians(degrees) / 2)
    return q
