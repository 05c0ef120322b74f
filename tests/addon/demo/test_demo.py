import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import cli
from animgraph.animgraph_addon.demo import stage
from animgraph.animgraph_addon.files import characters
from support.blender.scenes import add_rig, difference, evaluated, matrices, messages, world_matrices


@pytest.mark.slow
def test_the_command_writes_the_live_file_its_bake_and_a_strip(tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "PANEL_SIZE", (41, 64))
    assert cli.run(["demo", "-o", str(tmp_path / "demo")]) == 0
    characters.open_file(tmp_path / "demo/hike.blend")
    report = animgraph.quality(rig := bpy.data.objects["Demo"])
    assert report.mean_slide < 0.01 and report.path_distance.value < 0.25 and not messages(rig)
    assert np.array(world_matrices(rig, 450)[0, 1:3, 3]) == pytest.approx((-16, 0.48), abs=0.25)

    characters.open_file(tmp_path / "demo/demo.blend")
    rig = bpy.data.objects["Demo"]
    assert rig.animgraph.enabled and not messages(rig)
    names, frames = rig.pose.bones.keys(), (15, 80, 160, 240)
    live = np.array([matrices(rig, frame)[:, :3, 3] for frame in frames])

    panels = np.array(bpy.data.images.load(str(tmp_path / "demo/demo.png")).pixels[:]).reshape(64, 8, 41, 4)
    assert min(np.abs(panels[:, i] - panels[:, i + 1]).max() for i in range(7)) > 0.2

    characters.open_file(tmp_path / "demo/demo.glb", 30)
    rig = bpy.data.objects["Demo"]
    order = [rig.pose.bones.find(name) for name in names]
    assert np.array([matrices(rig, frame)[order, :3, 3] for frame in frames]) == pytest.approx(live, abs=1e-4)


def test_it_waves_while_it_walks_and_then_jumps():
    bpy.context.scene.render.fps = 30
    rig = animgraph.add_demo()
    hand, foot = (rig.pose.bones.find(name) for name in ("hand.R", "foot.L"))
    waving = matrices(rig, 75)
    rig.animgraph.graph.nodes["Greet"].mute = True
    walking = matrices(rig, 75)
    assert waving[hand, 2, 3] > walking[hand, 2, 3] + 0.3 and waving[foot] == pytest.approx(
        walking[foot], abs=1e-6
    )
    names = [event.name for event in animgraph.events(rig, 235, 290)]
    assert names == ["Ground:left", "Jump:entered", "Takeoff", "Land", "Jump:left", "Ground:entered"]
    assert matrices(rig, 258)[foot, 2, 3] > 0.3


@pytest.mark.slow
def test_it_looks_at_the_moving_ball_and_reaches_for_it():
    bpy.context.scene.render.fps = 30
    rig = animgraph.add_demo()
    head, hand = (rig.pose.bones.find(name) for name in ("head", "hand.R"))
    ahead = np.linalg.inv(rig.data.bones["head"].matrix_local)[:3, :3] @ [0, -1, 0]
    for frame in (330, 350, 380):
        posed, ball = matrices(rig, frame), np.array(evaluated(bpy.data.objects["Ball"]).location)
        towards = ball - posed[head, :3, 3]
        assert posed[head, :3, :3] @ ahead == pytest.approx(towards / np.linalg.norm(towards), abs=1e-4)
        assert np.linalg.norm(posed[hand, :3, 3] - ball) == pytest.approx(0.12, abs=0.02)


@pytest.mark.slow
def test_the_operator_adds_it_beside_what_is_there_at_any_frame_rate():
    add_rig("Demo")
    poses = []
    for rate in (25, 50):
        bpy.context.scene.render.fps = rate
        bpy.ops.animgraph.add_demo()
        assert bpy.context.selected_objects == [bpy.context.object] and not messages(bpy.context.object)
        poses.append(matrices(bpy.context.object, 1 + 4 * rate))
    assert difference(*poses)[0] < 5
    assert len({obj.animgraph.graph for obj in bpy.data.objects if obj.type == "ARMATURE"}) == 3
