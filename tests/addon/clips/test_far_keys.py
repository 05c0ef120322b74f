"""A key far from the others costs next to nothing, or is refused at once."""

import sys

import pytest

from animgraph.animgraph_addon.live.session import session
from support.blender.scenes import add_action, add_rig, attach, bone, curve, location, messages
from support.graphs import clip
from support.processes import ROOT, python


@pytest.mark.parametrize(
    "modes", ["REPEAT REPEAT_OFFSET", "REPEAT_OFFSET MIRROR", "MIRROR NONE", "NONE REPEAT"]
)
def test_cycles_on_the_way_to_a_stray_key_play_as_in_blender_and_take_no_room(modes):
    rig = add_rig()
    keys = {bone("hip"): {1: 0, 4: 2, 11: 0.5}, bone("knee"): {-3000: 0, 3000: 1}}
    action = add_action("A", rig, keys, "BEZIER")
    cycles = curve(action, bone("hip")).modifiers.new("CYCLES")
    cycles.mode_before, cycles.mode_after = modes.split()
    attach(rig, {"clip": clip("A", play_mode="once_and_hold")})
    spline = session.rig(rig).binding.clips["A"].spline
    frames = [*range(-3000, -2970), *range(-45, 55), *range(2970, 3001), -1234.5, 777.25]
    wanted = [curve(action, bone("hip")).evaluate(frame) for frame in frames]
    assert [spline.sample(float(frame))[0] for frame in frames] == pytest.approx(wanted, rel=1e-6, abs=1e-4)
    assert location(rig, 31) == pytest.approx(curve(action, bone("hip")).evaluate(-2970), rel=1e-5, abs=1e-4)
    assert len(spline.coefficients) < 200


@pytest.mark.parametrize("far", [1e6, -1e6])
def test_a_key_beyond_any_shot_is_refused_until_a_frame_range_leaves_it_out(far):
    rig = add_rig()
    action = add_action(
        "A", rig, {bone("hip"): {0: 0, 10: 10}, bone("knee"): dict.fromkeys(sorted((0, far)), 1)}
    )
    attach(rig, {"clip": clip("A")})
    (message,) = messages(rig)
    assert f"{far:,.0f}" in message and message.endswith("Delete the stray key, or set a Manual Frame Range")
    action.use_frame_range, action.frame_range = True, (0, 10)
    assert not messages(rig) and location(rig, 4) == pytest.approx(3)


def test_a_long_clip_with_keys_all_through_is_not_refused():
    rig = add_rig()
    add_action("A", rig, {bone("hip"): {frame: frame for frame in range(0, 100_001, 10_000)}})
    attach(rig, {"clip": clip("A")})
    assert not messages(rig) and location(rig, 4) == pytest.approx(3)


FAR_KEYS = """
    import os, resource, sys, warnings
    sys.path.append(sys.argv[1])
    import bpy, animgraph
    from animgraph.animgraph_addon import versions
    from animgraph.animgraph_addon.jobs import finish
    from animgraph.animgraph_addon.tools.clip_measures import measures_of
    from support.blender.figures import altered_copy
    from support.blender.scenes import attach, go, messages
    from support.graphs import clip, link

    animgraph.register()
    rig = animgraph.add_demo()
    other, _ = altered_copy(rig, is_renamed=False)
    animgraph.set_source(bpy.data.actions["Walk"], rig)
    with open("/proc/self/statm") as sizes:
        cap = int(sizes.read().split()[0]) * resource.getpagesize() + 2**29
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

    for far in (1e6, -1e6):
        action = bpy.data.actions["Walk"].copy()
        curves = list(versions.all_fcurves(action))
        curves[0].keyframe_points.insert(far, 0.5)
        walk = {"walk": clip(action.name, root_horizontal=True)}
        locked = walk | {"lock": {"type": "foot_lock", "pose": link("walk")}}
        matched = {"match": {"type": "motion_matching", "clips": [{"action": action.name}]}}
        for _ in ("plain", "cyclic"):
            for player, nodes in ((rig, walk), (other, walk), (rig, locked), (rig, matched)):
                attach(player, nodes)
                go(3)
                assert "stray key" in messages(player)[0], messages(player)
            assert finish(measures_of(rig, [action])) == {action.name: None}
            for curve in curves[1:]:
                if not curve.modifiers:
                    curve.modifiers.new("CYCLES")
        action.animgraph.skeleton = None
        constraint = other.pose.bones[0].constraints.new("LIMIT_SCALE")
        try:
            animgraph.set_source(action, other)
            raise AssertionError("It was keyed frame by frame")
        except animgraph.AnimGraphError as error:
            assert "stray key" in str(error)
        other.pose.bones[0].constraints.remove(constraint)

        nodes = {"walk": clip("Walk", speed=link("pace")), "own": {"type": "rig_pose"}}
        nodes["over"] = {"type": "over", "base": link("walk"), "over": link("own")}
        attach(rig, nodes, {"pace": "number"})
        for frame in (1, far):
            animgraph.set_parameter(rig, "pace", 1 + (frame != 1), frame=frame)
            rig.pose.bones["hand.L"].scale.x = 1 + (frame != 1)
            rig.pose.bones["hand.L"].keyframe_insert("scale", frame=frame)
            rig.keyframe_insert("location", frame=frame)
        for _ in ("plain", "cyclic"):
            go(5)
            assert not messages(rig), messages(rig)
            with warnings.catch_warnings(action="ignore"):
                animgraph.bake(rig, 1, 5)
            rig.animgraph.enabled = True
            for curve in versions.all_fcurves(rig.animation_data.action):
                if not curve.modifiers:
                    curve.modifiers.new("CYCLES")
    os._exit(0)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_far_keys_in_clips_bones_and_parameters_need_little_memory_and_time():
    python(FAR_KEYS, ROOT / "tests", timeout=120)
