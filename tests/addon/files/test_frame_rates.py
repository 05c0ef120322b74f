"""Times in files are seconds, whatever the scene's frame rate."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import cli
from animgraph.animgraph_addon.files import characters
from support.blender.exports import add_skin, channel, spans
from support.blender.scenes import add_action, add_ramp, add_rig, attach, bone, location, play
from support.graphs import clip

RATES = pytest.mark.parametrize(("fps", "base"), [(30, 1.001), (24, 1.001), (25, 2)])


def set_rate(fps, base=1):
    render = bpy.context.scene.render
    render.fps, render.fps_base = fps, base
    return fps / render.fps_base


def add_slider():
    """Its hip moves a hundredth on each frame."""
    add_skin(rig := add_rig())
    add_ramp("Ramp", rig, 1000, rate=0.01)
    attach(rig, {"ramp": clip("Ramp")})
    return rig


def assert_slides(path, frames, rate):
    times, positions = channel(path, "hip", "translation")
    assert np.ptp(times) == pytest.approx(frames / rate, abs=1e-5)
    assert np.linalg.norm(positions - positions[0], axis=1) == pytest.approx(
        (times - times[0]) * rate / 100, abs=1e-4
    )
    return len(times)


@RATES
def test_a_take_has_each_pose_at_its_time(tmp_path, fps, base):
    rate, rig = set_rate(fps, base), add_slider()
    animgraph.add_take(rig, "Long", 1, 301)
    animgraph.export_takes(rig, tmp_path / "a.glb")
    assert assert_slides(tmp_path / "a.glb", 300, rate) == 301
    assert (bpy.context.scene.render.fps, bpy.context.scene.render.fps_base) == (fps, pytest.approx(base))


@pytest.mark.parametrize(
    ("fps", "base", "sampled", "count"),
    [(30, 1.001, 0, 42), (25, 2, 0, 42), (24, 1, 12.5, 23), (25, 2, 29.97, 100)],
)
def test_a_bake_and_a_take_are_exact_at_any_sample_rate(tmp_path, fps, base, sampled, count):
    rate = set_rate(fps, base)
    animgraph.add_take(add_slider(), "Part", 5, 46)
    characters.save_file(source := tmp_path / "a.blend")
    for words in (["bake", "--frames", "5:46"], ["export"]):
        more = ["--rate", str(sampled)] if sampled else []
        assert cli.run([*words, str(source), *more, "-o", str(tmp_path / "a.glb")]) == 0
        assert assert_slides(tmp_path / "a.glb", 41, rate) == count


@RATES
@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_clip_lasts_as_long_as_in_its_file(tmp_path, fps, base, suffix):
    rate = set_rate(fps, base)
    animgraph.add_take(rig := add_slider(), "Go", 1, 51)
    animgraph.export_takes(rig, path := tmp_path / f"a{suffix}")
    (action,) = (each for each in animgraph.import_clips(path) if each.animgraph.skeleton)
    assert np.ptp(action.frame_range) == pytest.approx(50, abs=1e-3)
    assert action.animgraph.frame_rate == pytest.approx(rate)
    attach(rig, {"go": clip(action.name)})
    assert location(rig, 41) == pytest.approx(0.4, abs=1e-4)


def test_a_clip_that_blender_must_play_keeps_keys_between_the_scenes_frames(tmp_path):
    set_rate(30)
    add_skin(rig := add_rig())
    zigzag = {frame: frame % 2 for frame in range(11)}
    play(rig, add_action("Go", rig, {bone("hip"): zigzag, ("location", 2): {0: 0, 10: 1}}))
    characters.save_file(path := tmp_path / "a.glb", (0, 10))
    assert spans(path)["Baked"][2] == 11
    bpy.ops.wm.read_homefile(use_empty=True)
    set_rate(25, 2)
    (action,) = animgraph.import_clips(path)
    assert action.animgraph.solved
    set_rate(30)
    attach(rig := add_rig(), {"go": clip(action.name)})
    sideways = rig.data.bones["hip"].matrix_local[0][0]
    for frame in range(10):
        bpy.context.scene.frame_set(frame + 1)
        assert rig.pose.bones["hip"].head.x == pytest.approx(frame % 2 * sideways, abs=1e-3)
