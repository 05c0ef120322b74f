"""Half a turn on the spot and on a turning deck, on real rigs, as Blender evaluates their bones."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from support.blender.scenes import difference, messages, open_rig
from support.blender.turns import add_deck, animate, legs_of, stand, steps_of
from support.graphs import clip


def fastest_joint(rig, steps):
    bones = [rig.pose.bones[leg.ankle] for leg in legs_of(rig).legs]
    joints = [each for bone in bones for each in (bone, *bone.parent_recursive[:2])]
    own, above = (
        [rig.pose.bones.find(b.name) for b in each] for each in (joints, [j.parent for j in joints])
    )
    local = np.linalg.inv(steps.posed[:, above]) @ steps.posed[:, own]
    return difference(local[1:], local[:-1])[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "idle", "walk", "order"),
    [
        (None, "Idle", "Walk", "L R L R"),
        ("gltf/mannequiny-0.3.0.glb", "idle", "run", "L R L R"),
        ("gltf/Fox.glb", "Survey", "Walk", "front.L R"),
        ("blend/fox.blend", "Idle", "Walk", "front.L R"),
    ],
)
def test_half_a_turn_by_steps_and_on_a_deck(file, idle, walk, order):
    rig = open_rig(f"data/{file}") if file else animgraph.add_demo()
    idle, walk = (
        clip(min((a.name for a in bpy.data.actions if a.name.startswith(n)), key=len)) for n in (idle, walk)
    )
    for mesh in (obj for obj in bpy.data.objects if obj.type == "MESH"):
        mesh.hide_viewport = True
    source = fastest_joint(rig, steps_of(stand(rig, walk, alpha=0.0), range(1, 26)))
    still = steps_of(stand(rig, idle), (1, 90))
    rig.rotation_mode, half_turn = "XYZ", {6: 0, 54: math.pi}

    deck = add_deck(9 / still.scale, (1 / still.scale, 0, 0), yaw=half_turn)
    riding = steps_of(stand(rig, idle, ground="Ground"), range(1, 77, 5), deck)
    assert not riding.order and riding.slides[1] < 0.005 and not messages(rig)

    steps = steps_of(animate(stand(rig, idle), "BEZIER", yaw=half_turn), range(1, 91))
    assert " ".join(steps.order).startswith(order) and steps.slides[1] < 0.005
    assert fastest_joint(rig, steps) < 1.5 * source and steps.lifts.min() > -0.01
    assert steps.joints[-1] * (-1, -1, 1) == pytest.approx(still.joints[-1], abs=0.015)
    # Of four feet, only diagonal ones are up together.
    for up in {tuple(np.array(steps.labels)[row]) for row in steps.are_up if row.sum() > 1}:
        assert sorted(up) in (["R", "front.L"], ["L", "front.R"])
