"""Foot Lock on legs that are not a person's, measured on the bones as Blender evaluates them."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.storage.armature import read_skeleton
from animgraph.runtime import evaluate_batch
from animgraph.runtime.rig.recognition.body import body_of
from support.blender.scenes import attach, messages, open_rig, world_matrices
from support.blender.walks import add_loose_footed_demo, add_stub_walker
from support.graphs import clip, link
from support.processes import shared


def walked(rig, action, points, frames, push, lock):
    """(frame, point, 3) for points in a bone's space, under a body that is also pushed along."""
    nodes = {"walk": clip(action, root_horizontal=True, root_source="feet")}
    nodes["feet"] = {"type": "foot_lock", "pose": link("walk"), "lock": lock}
    attach(rig, nodes | {"out": {"type": "output", "pose": link("feet"), "root_motion": "object"}})
    if not rig.parent:
        rig.parent = carrier = bpy.data.objects.new("Carrier", None)
        bpy.context.scene.collection.objects.link(carrier)
        carrier.driver_add("location", 1).driver.expression = f"frame * {-push}"
    posed = np.array([world_matrices(rig, frame) for frame in frames])
    return np.stack([posed[:, rig.pose.bones.find(name), :3] @ (*at, 1) for name, at in points], axis=1)


def slides(tracks, is_down):
    """How far a point that is down goes over the ground from each frame to the next."""
    return np.linalg.norm(np.diff(tracks[..., :2], axis=0), axis=-1)[is_down[1:] & is_down[:-1]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "action", "heads", "tails", "last", "push"),
    [
        ("fox", "Walk", "Back_Toes.L Back_Toes.R Front_Toes_Tip.L Front_Toes_Tip.R", "", 40, 0.006),
        ("Velociraptor", "Velociraptor_Walk", "", "BackLowLeg.L BackLowLeg.R", 28, 0.02),
        ("godot_chan", "16_33_slow_walk_stop", "toes.l toes.r", "", 30, 0.01),
        ("red_robot", "Walk-cycle", "", "L-RearFoot R-RearFoot L-ForearmEmpty L-ForearmEmpty.001", 62, 0.003),
    ],
)
def test_the_ends_of_the_legs_stay_where_they_are_put_down(file, action, heads, tails, last, push):
    rig = open_rig(f"data/blend/{file}.blend")
    if action not in bpy.data.actions:
        animgraph.import_clips([shared(f"data/bvh/cmu16/{action}.bvh")])
    bones = rig.data.bones
    points = [(name, (0, 0, 0)) for name in heads.split()]
    points += [(name, (0, bones[name].length, 0)) for name in tails.split()]
    rest = np.array(
        [np.array(rig.matrix_world @ bones[name].matrix_local)[2] @ (*at, 1) for name, at in points]
    )
    loose, locked = (walked(rig, action, points, range(2, last), push, lock) for lock in (False, True))
    low = 0.025 * body_of(read_skeleton(rig)).leg_length
    before, after = (slides(each, each[..., 2] < rest + low) for each in (loose, locked))
    assert (locked[..., 2] < rest + low).mean(axis=0).min() > 0.1
    assert np.median(after) < 0.02 * np.median(before) and after.sum() < 0.4 * before.sum()
    assert not [problem for problem in animgraph.problems(rig) if problem.node == "feet"]


def test_a_stub_leg_stays_on_its_sole_and_is_lifted_on_its_way_forwards():
    rig, soles = add_stub_walker(), [(f"leg.{side}", (0, -0.5, 0)) for side in "LR"]
    loose, locked = (walked(rig, "Waddle", soles, range(1, 26), 0.005, lock) for lock in (False, True))
    is_down = locked[..., 2] < 0.001
    assert abs(loose[..., 2]).max() < 0.002 and 0.3 < is_down.mean() < 0.7 and not messages(rig)
    assert slides(locked, is_down).sum() < 0.1 * slides(loose, is_down).sum()


@pytest.mark.parametrize(
    ("make", "action"),
    [(add_stub_walker, "Waddle"), pytest.param(add_loose_footed_demo, "Walk", marks=pytest.mark.slow)],
)
def test_a_batch_of_frames_places_the_feet_as_single_frames_do(make, action):
    attach(rig := make(), {"walk": clip(action), "feet": {"type": "foot_lock", "pose": link("walk")}})
    played, batched = (session.rig(rig).evaluator.new_player(True) for _ in range(2))
    poses = evaluate_batch([batched.plan(frame) for frame in range(1, 11)])
    assert poses.data.tobytes() == np.array([played.pose(frame).data for frame in range(1, 11)]).tobytes()
