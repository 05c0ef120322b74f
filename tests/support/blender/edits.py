"""Edits to a shot, and the check that they leave nothing stale."""

import bpy
import numpy as np

import animgraph
from animgraph.animgraph_addon.clips.library import ClipLibrary
from animgraph.animgraph_addon.live.rig import LiveRig
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.versions import all_fcurves
from animgraph.runtime import evaluate


def fresh(rig):
    """Another live rig for the same object, which has kept nothing but the recorded inputs."""
    other = LiveRig(rig, session.rig(rig).animated_ids)
    other.refresh(ClipLibrary(), bpy.context.scene)
    other.inputs.recording = session.rig(rig).inputs.recording
    return other


def assert_recorded_right(rig, last):
    """What was kept of its recorded inputs, and what is added to that, equals a new recording."""
    if recording := session.rig(rig).inputs.recording:
        animgraph.evaluate(rig, last)
        kept = recording.rows(frames := np.arange(last + 1))
        animgraph.record_inputs(rig, last)
        assert np.allclose(kept, recording.rows(frames), atol=1e-5)


def bits(live, frame):
    return evaluate(live.evaluator.plan(frame)).data.tobytes(), live.player.sent(frame, frame)


def assert_exact(rig, *frames):
    """Returns the fresh rig that it was compared with."""
    kept, other = session.rig(rig), fresh(rig)
    for frame in frames:
        assert bits(kept, frame) == bits(other, frame), frame
    return other


def node(rig, name):
    return next(each for each in rig.animgraph.graph.nodes if each.name.startswith(name))


def named(collection, name):
    return next(each for each in collection if each.name.startswith(name))


def rename(thing):
    thing.name += "x"


def key(owner, path, value, frame):
    setattr(owner, path, value)
    owner.keyframe_insert(path, frame=frame)


def mark(action, frame):
    action.pose_markers.new("step").frame = frame
    action.update_tag()


def move_key(action, rng):
    curve = rng.choice(list(all_fcurves(action)))
    point = rng.choice(curve.keyframe_points)
    point.co.y += rng.random()
    point.interpolation = rng.choice(["LINEAR", "BEZIER", "CONSTANT", "BOUNCE"])
    curve.update()
    action.update_tag()


def undo(_rig, _rng):
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
