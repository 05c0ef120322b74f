"""The quality report, on motion whose flaws are put in by known amounts."""

import json
import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import cli
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.tools.quality import measure
from animgraph.animgraph_addon.tools.quality_sampler import QualityOptions
from support.blender.courses import LEG, add_biped, add_line, add_slab, move
from support.blender.scenes import add_ramp, add_rig, attach, go, keys, open_rig, play
from support.graphs import clip, document, link
from support.processes import shared

FRAMES = np.arange(1, 26)
#: From 0 to 1 in the second that those last.
TIME = (FRAMES - 1) / 24


def near(value):
    return pytest.approx(value, rel=1e-3, abs=1e-5)


def slides(report, foot="L"):
    return [(each.first, each.last, each.slide.value) for each in report.contacts if each.foot == foot]


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_slide_is_the_summed_path_of_each_contact_in_any_unit(scale):
    rig = add_biped()
    rig.scale, rig.location.z = [scale] * 3, 3 * scale
    there_and_back = np.interp(FRAMES, [1, 4, 5, 9, 17, 25], [0, 0, 0.04, 0, 0.5, 0.58])
    move(rig, {"foot.L": (there_and_back, 0, 0.2 * ((FRAMES > 9) & (FRAMES < 17)))})
    report = animgraph.quality(rig, 1, 25)
    assert slides(report) == [(1, 9, near(0.08 * scale)), (17, 25, near(0.08 * scale))]
    assert slides(report, "R") == [(1, 25, 0)] and report.contacts[0].slide[1:] == (5, "foot.L")
    assert report.mean_slide == near(0.16 * scale / 3) and report.leg_length == near(LEG * scale)
    assert report.penetration.value < 1e-5 * scale and report.level == near(3 * scale)


def test_a_foot_that_rolls_from_heel_to_toe_does_not_slide():
    rig, pitch = add_biped(), np.interp(FRAMES, [1, 8, 16, 25], [-0.6, 0, 0, 0.9])
    cos, sin = np.cos(pitch.clip(0)), np.sin(pitch.clip(0))
    # From the toe to the ankle is (0.15, 0.06), and that turns about the toe as the heel lifts.
    ankle = (0, 0.15 * cos - 0.06 * sin - 0.15, 0.15 * sin + 0.06 * cos - 0.06)
    move(rig, {"foot.L": ankle}, {"foot.L": (pitch, 0, 0)})
    assert slides(animgraph.quality(rig, 1, 25)) == [(1, 25, near(0))]


def test_a_swing_that_skims_the_ground_is_no_slide_and_a_foot_held_up_has_no_contact():
    rig = add_biped()
    swing = (0, np.minimum(FRAMES, 6) * 0.1, 0.012 * (FRAMES < 6))
    move(rig, {"foot.L": swing, "foot.R": (TIME, 0, 0.4)})
    report = animgraph.quality(rig, 1, 25)
    assert slides(report) == [(6, 25, 0)] and not slides(report, "R")


def test_sub_frames_show_what_happens_between_frames():
    rig, halves = add_biped(), np.arange(1, 5.1, 0.5)
    move(rig, {"foot.L": (0.01 * (halves % 1 > 0), 0, -0.03 * (halves == 2.5))}, frames=halves)
    whole, fine = (animgraph.quality(rig, 1, 5, rate=rate) for rate in (None, 96))
    assert whole.slide.value == whole.penetration.value == near(0) and fine.rate == 96
    assert fine.slide.value == near(0.08) and fine.penetration[:2] == (near(0.03), 2.5)


def test_heights_count_from_the_ground_under_the_foot_and_not_from_a_roof():
    rig = add_biped()
    add_slab(1.0), add_slab(4.0)
    move(rig, {"hips": (0, 0, 1), "toe.R": (0, 0, -0.05 * (FRAMES == 7))})
    for is_hidden in (False, True):
        bpy.data.collections["Ground"].hide_viewport = is_hidden
        report = animgraph.quality(rig, 1, 25, ground=bpy.data.collections["Ground"])
        assert report.penetration == (near(0.05), 7, "toe.R") and slides(report) == [(1, 25, 0)]
    assert "No foot stays on the ground" in animgraph.quality(rig, 1, 25).notes[0]
    assert animgraph.quality(rig, 1, 25, level=1.1).penetration.value == near(0.15)
    rig.location.x = 50
    assert "beside 'Ground', first on frame 1" in animgraph.quality(rig, 1, 25, ground="Ground").notes[0]


def test_a_tilted_rig_stands_on_a_slope_and_a_rising_floor_is_followed():
    rig, slab = add_biped(), add_slab(0.0)
    rig.rotation_euler.x = slab.rotation_euler.x = 0.5
    report = animgraph.quality(rig, 1, 4, ground="Ground")
    assert report.penetration.value == near(0) and len(report.contacts) == 2
    for frame, slab.location.z in ((1, 0), (4, 0.1)):
        slab.keyframe_insert("location", frame=frame)
    assert animgraph.quality(rig, 1, 4, ground="Ground").penetration[:2] == (near(0.1 * math.cos(0.5)), 4)


@pytest.mark.parametrize("frame", [2, 3, 12, 24, 25])
def test_a_pop_is_a_jump_and_not_speed_or_even_acceleration(frame):
    rig, after = add_biped(), frame <= FRAMES
    moves = {"hips": (3 * TIME + 5 * TIME**2, 0, 0), "head": (0, 0.07 * after, 0)}
    move(rig, moves, {"foot.R": (0, 0, TIME**2 + 0.2 * after)})
    report = animgraph.quality(rig, 1, 25)
    assert report.pop == (near(0.07), frame, "head")
    assert report.pop_angle == (pytest.approx(0.2, abs=0.01), frame, "foot.R")


def test_the_seam_leaves_out_the_roots_travel_and_yaw():
    rig, yaw = add_biped(), 2 * TIME
    circle = {"hips": (np.sin(yaw), 1 - np.cos(yaw), 0)}
    move(rig, circle, {"hips": (0, 0, yaw)})
    assert [each.value for each in animgraph.quality(rig, 1, 25).seam] == pytest.approx([0, 0, 0], abs=1e-4)
    move(rig, circle | {"head": (0.3 * TIME**2, 0, 0)}, {"hips": (0, 0, yaw), "toe.L": (0.4 * TIME, 0, 0)})
    seam = animgraph.quality(rig, 1, 25).seam
    assert seam == ((near(0.3), 25, "head"), (near(0.4), 25, "toe.L"), (near(0.6), 25, "head"))


def test_distance_from_the_path_is_that_of_the_hips_seen_from_above():
    rig, line = add_biped(), add_line((0, 0, 5), (0, -1, 5), (0, -9, 5))
    line.location.x, stray = 0.1, 0.4 * np.sin(math.pi * TIME)
    move(rig, {"hips": (-stray, -3 * TIME, 0)})
    report = animgraph.quality(rig, 1, 25, path=line)
    assert report.path_distance == (near(0.5), 13, "hips")
    assert report.mean_path_distance == near(0.1 + stray.mean())


def walker():
    rig = animgraph.add_demo()
    add_slab(0.3), add_line((0, 0, 0), (0, -9, 0))
    nodes = {"walk": clip("Walk", root_horizontal=True, root_source="feet")}
    nodes["follow"] = {"type": "follow_path", "pose": link("walk"), "object": "Path"}
    nodes["feet"] = {"type": "foot_lock", "pose": link("follow"), "ground": "Ground"}
    attach(rig, nodes | {"out": {"type": "output", "pose": link("feet"), "root_motion": "object"}})
    return rig


@pytest.mark.slow
def test_a_graph_gives_its_ground_and_path_and_its_bake_measures_the_same():
    live = animgraph.quality(rig := walker(), 1, 36)
    assert (live.ground, live.path, live.notes) == ("Ground", "Path", [])
    assert live.slide.value < 0.02 and live.penetration.value < 0.005 and live.path_distance.value < 0.06
    animgraph.bake(rig, 1, 36)
    baked = animgraph.quality(rig, 1, 36)
    for name in ("slide", "penetration", "pop", "path_distance"):
        assert getattr(baked, name).value == near(getattr(live, name).value)
    assert animgraph.quality(rig, 1, 4, ground="", path="").as_json()["ground"] is None
    bpy.data.objects.remove(bpy.data.objects["Path"])
    assert "The graph's Path cannot be used" in animgraph.quality(rig, 1, 4).notes[0]


@pytest.mark.slow
def test_a_clip_on_the_spot_slides_at_its_speed_and_that_is_said():
    attach(rig := animgraph.add_demo(), {"walk": clip("Walk")})
    report = animgraph.quality(rig, 1, 25)
    first, last, slide = slides(report)[0]
    assert slide == pytest.approx(SPEEDS["Walk"] * (last - first) / 24, rel=0.05)
    assert "stays on the spot" in report.notes[0]


def test_driven_inputs_are_followed_from_the_start_without_saving_a_record():
    rig = add_rig()
    add_ramp("Ramp", rig, 500)
    attach(rig, {"ramp": clip("Ramp", speed=link("speed"))}, {"speed": "number"})
    rig.driver_add('["speed"]').driver.expression = "frame / 10"
    unrecorded = animgraph.quality(rig, 10, 14, rate=48, path=add_line((0, 0, 0), (0, 1, 0)))
    assert not rig.animgraph.recording
    assert unrecorded.path_distance == animgraph.quality(rig, 10, 14, rate=48, path="Path").path_distance


def test_a_rig_without_feet_gets_the_other_figures_until_they_are_named():
    rig = add_rig(bones=("hip", "middle", "tip"))
    play(rig, add_ramp("Ramp", rig, rate=0.5))
    report = animgraph.quality(rig, 1, 11)
    assert "No feet are found" in str(report) and report.slide is report.penetration is None
    assert report.pop.value == near(0) and report.seam
    assert animgraph.quality(rig, 1, 11, feet="hip").slide.value == near(5 / math.hypot(1, 0.1))
    assert "at least 4 samples" in animgraph.quality(rig, 3, 3).notes[-1]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_the_frame_the_keys_and_an_unkeyed_pose_are_left_as_they_were(is_stopped):
    rig, scene = add_biped(), bpy.context.scene
    action = move(rig, {"hips": (TIME, 0, 0)})
    go(7.25)
    rig.pose.bones["hips"].location.x, before = 9, keys(action)
    work = measure(rig, QualityOptions(1, 25))
    done = [next(work) for _ in range(5)] if is_stopped else list(work)
    work.close()
    assert done == sorted(done) and done[0] >= 0 and done[-1] <= 1
    assert (scene.frame_current_final, rig.pose.bones["hips"].location.x, keys(action)) == (7.25, 9, before)


def test_bad_input_is_said():
    rig = add_biped()
    add_slab(0), add_line((0, 0, 0)), bpy.data.collections.new("Bare")
    for options, told in (
        ({"first": 9, "last": 2}, "is before the first"),
        ({"last": 100_000, "rate": 1000}, "at most 100000 samples"),
        ({"rate": 0}, "The rate"),
        ({"level": math.nan}, "The level"),
        ({"contact_height": -1}, "The contact height"),
        ({"ground": "Grund"}, "did you mean 'Ground'"),
        ({"ground": "Bare"}, "has no mesh"),
        ({"ground": rig}, "of type Collection"),
        ({"path": rig}, "is not a curve"),
        ({"path": "Path"}, "has no length"),
        ({"feet": ["fot.L"]}, "did you mean 'foot.L'"),
        ({"feet": 3}, "by name"),
    ):
        with pytest.raises(animgraph.AnimGraphError, match=told):
            animgraph.quality(rig, **options)
    rig.hide_viewport = True
    with pytest.raises(animgraph.AnimGraphError, match="disabled in the viewport"):
        animgraph.quality(rig)


def test_the_operator_keeps_one_text_for_a_rig():
    operator = bpy.ops.animgraph.quality_report
    assert not operator.poll()
    rig, bpy.context.scene.frame_end = add_biped(), 25
    move(rig, {"foot.L": (0.1 * TIME, 0, 0)})
    operator()
    assert bpy.data.texts[0].as_string() == f"{animgraph.quality(rig)}\n"
    operator(frame_end=13, rate=48, use_level=True, level=0.25, feet="foot.L, foot.R")
    (text,) = bpy.data.texts
    for part in ("frames 1 to 13, at 48 samples", "Worst slide         0.05 ", "Penetration         0.25 "):
        assert part in text.as_string()
    with pytest.raises(RuntimeError, match="There is no curve 'Road'"):
        operator(path="Road")


def test_the_command_line_measures_what_plays_an_action_or_a_graph(tmp_path, capfd):
    rig, bpy.context.scene.frame_end = add_biped(), 13
    for name, far in (("Far", 0.2), ("Near", 0.1)):
        action = move(rig, {"foot.L": (far * TIME, 0, 0)})
        action.name, action.use_fake_user = name, True
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "rig.blend"))
    (graph := tmp_path / "g.json").write_text(json.dumps(document({"far": clip("Far")})))

    def run(*words, status=0):
        capfd.readouterr()
        assert cli.run(["report", str(path), *map(str, words)]) == status
        return capfd.readouterr()[bool(status)]

    assert "0.05 (5.1% of a leg), 'foot.L' on frame" in run()
    for words, slide in ((["--action", "Far"], 0.2), (["--graph", graph, "--frames", "1:7"], 0.05)):
        assert json.loads(run(*words, "--rate", 48, "--json"))["slide"]["value"] == near(slide)
    assert "needs a graph" in run("--set", "A", status=1) and "missing" in run("--action", "X", status=1)
    assert "cannot go with" in run("--action", "Far", "--graph", graph, status=2)


@pytest.mark.slow
def test_a_rigify_rig_is_measured_on_its_deform_bones(rigify_file):
    bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    rig = bpy.data.objects["rig"]
    move(rig, {"foot_ik.L": (0.05 * TIME, 0, 0), "torso": (0, 0, -0.1), "root": (0, 0, -0.02)})
    report = animgraph.quality(rig, 1, 25)
    assert slides(report) == [(1, 25, near(0.05))] and report.penetration.value == pytest.approx(
        0.02, abs=1e-4
    )
    assert report.slide.bone.startswith("DEF-") and report.seam.distance.bone.startswith("DEF-")


def test_a_quadruped_has_contacts_on_four_feet():
    rig = open_rig("data/gltf/Fox.glb")
    play(rig, next(action for action in bpy.data.actions if action.name.startswith("Walk")))
    report = animgraph.quality(rig, 0, 17, rate=120)
    assert {each.foot for each in report.contacts} == {"L", "R", "front.L", "front.R"}
    assert report.seam.distance.value < 1e-3 * report.leg_length


@pytest.mark.slow
def test_a_captured_walk_hardly_slides_and_a_t_pose_before_a_capture_is_a_pop(capfd):
    def run(name, *words):
        assert cli.run(["report", str(shared(f"data/bvh/{name}")), "--json", *words]) == 0
        return json.loads(capfd.readouterr().out)

    walk = run("cmu16/16_15_walk.bvh")
    assert walk["last"] == 117 and [each["foot"] for each in walk["contacts"]] == list("LRLRLRL")
    assert walk["mean_slide"] < 0.08 * walk["leg_length"]
    assert run("05_20-mb.bvh", "--frames", "1:20")["pop"]["frame"] == 2
