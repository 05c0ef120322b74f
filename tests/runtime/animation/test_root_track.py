"""Taking root motion out of one clip."""

import itertools
from math import pi, sin

import numpy as np
import pytest
from numpy.linalg import inv

from animgraph.runtime import Layout, Rig
from support.graphs import blend, clip, keyed_clip, link, player
from support.matrices import assert_close, transform
from support.travel import (
    ALL,
    BONES,
    HERO,
    SWERVE,
    Character,
    captured,
    looped,
    matrix_of,
    path,
    swerve,
    travelled,
)


@pytest.mark.parametrize("switches", list(itertools.product([False, True], repeat=3)))
def test_the_chosen_parts_leave_the_pose_and_become_travel(switches):
    horizontal, vertical, yaw = switches
    settings = {key: True for key, is_on in zip(ALL, switches, strict=True) if is_on}
    played = HERO.play({"go": clip("go", **settings)}, [SWERVE])
    for frame in (0, 1, 4, 9):
        kept = np.multiply(swerve(frame / 10), [horizontal, horizontal, vertical, yaw])
        assert_close(played.plan(frame).root_delta, kept)
        assert_close(HERO.moved(played, frame), inv(matrix_of(*kept)) @ path(frame / 10))


def test_a_lean_stays_in_the_pose():
    def lean(t):
        return transform(vector=(0.4 * t, 0.3 * t, 0))

    played = HERO.play({"go": clip("go", **ALL)}, [HERO.action("go", lambda t: path(t) @ lean(t))])
    assert_close(HERO.moved(played, 7), lean(0.7))
    assert_close(played.plan(7).root_delta, swerve(0.7))


@pytest.mark.parametrize("motion", [path, captured])
@pytest.mark.parametrize("bone", ["root", "hips"])
def test_travel_and_the_pose_in_place_make_the_authored_motion_over_loops(motion, bone):
    nodes, clips = {"go": clip("go", **ALL)}, [HERO.action("go", motion, bones=(bone,))]
    on_object, on_bone = (HERO.play(nodes, clips, mode=mode) for mode in ("object", "root_bone"))
    for frame in (0, 3, 9, 10, 11, 20, 47):
        expected = looped(motion, frame / 10) @ motion(0)
        assert_close(HERO.moved(on_object, frame, "foot.L"), motion(0))
        assert_close(travelled(on_object, frame) @ motion(0), expected)
        assert_close(HERO.moved(on_bone, frame, "foot.L"), expected)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"speed": 37}, lambda t: looped(path, 37 * t)),
        ({"speed": -1}, lambda t: looped(path, -t)),
        ({"speed": -23}, lambda t: looped(path, -23 * t)),
        ({"speed": 0}, lambda t: matrix_of()),
        ({"reverse": True}, lambda t: looped(lambda u: path(1 - u), t)),
        ({"play_mode": "ping_pong"}, lambda t: path(1 - abs(t % 2 - 1))),
        ({"play_mode": "ping_pong", "speed": 27}, lambda t: path(1 - abs(27 * t % 2 - 1))),
        ({"play_mode": "once_and_hold", "speed": 3}, lambda t: path(min(3 * t, 1))),
        ({"play_mode": "once_and_reset", "speed": 3}, lambda t: path(min(3 * t, 1))),
        ({"trim": True, "trim_start": 0.25, "trim_end": 0.25}, lambda t: matrix_of()),
        ({"trim": True, "trim_start": 0.2, "trim_end": 0.7}, lambda t: looped(path, t, 0.2, 0.7)),
    ],
)
def test_travel_follows_the_playhead(settings, expected):
    """`origin` is the time in the action at which play begins."""
    played = HERO.play({"go": clip("go", **ALL, **settings)}, [SWERVE])
    start = HERO.moved(played, 0)
    origin = 1 if settings.get("reverse") else settings.get("trim_start", 0)
    for frame in range(26):
        assert_close(HERO.moved(played, frame), start)
        relative = inv(path(origin)) @ expected(frame / 10) @ path(origin)
        assert_close(inv(start) @ travelled(played, frame) @ start, relative)


def test_reversing_in_mid_play_walks_back_along_the_path():
    nodes = {"go": clip("go", reverse=link("back"), **ALL)}
    played = HERO.play(nodes, [SWERVE], {"back": "boolean"}, lambda frame: (frame > 14,))
    for frame in range(14, 32):
        assert_close(travelled(played, frame), looped(path, (28 - frame) / 10))


def test_yaw_adds_up_past_whole_turns():
    played = HERO.play({"go": clip("go", **ALL)}, [HERO.action("go", lambda t: matrix_of(yaw=7.5 * t))])
    assert [played.plan(frame).root_delta.yaw for frame in (9, 35)] == pytest.approx([6.75, 26.25])


@pytest.mark.parametrize(("frames", "close_loop"), [(10, False), (9, True)])
@pytest.mark.parametrize("speed", [1, -1])
def test_a_loop_travels_evenly_over_its_seam_with_and_without_a_repeated_last_key(frames, close_loop, speed):
    clips = [HERO.action("go", lambda t: matrix_of(y=-2 * t), frames)]
    played = HERO.play({"go": clip("go", close_loop=close_loop, speed=speed, **ALL)}, clips)
    for frame in np.arange(0, 32, 0.5):
        assert_close(played.plan(frame).root_delta, [0, -0.2 * frame * speed, 0, 0])
        assert_close(HERO.moved(played, frame), matrix_of())


def test_a_closed_loop_keeps_to_its_circle():
    def circle(t):
        return matrix_of(2, 0, 0, t) @ matrix_of(-2)

    played = HERO.play({"go": clip("go", close_loop=True, **ALL)}, [HERO.action("go", circle, 9)])
    for frame in range(32):
        assert_close(travelled(played, frame), circle(frame / 10))


@pytest.mark.parametrize("bone", ["root", "hips"])
def test_an_aligned_clip_starts_over_the_rest_pose_and_faces_its_way(bone):
    clips = [HERO.action("go", captured, bones=(bone,))]
    played = HERO.play({"go": clip("go", root_align=True, **ALL)}, clips, mode="root_bone")
    for frame in (0, 6, 23):
        assert_close(HERO.moved(played, frame, "hips"), looped(path, frame / 10))


def test_aligned_clips_whose_still_roots_are_far_apart_blend_on_the_spot():
    roots = {"a": matrix_of(3, -2, 0, 1.1), "b": matrix_of(-4, 1, 0, -1.5)}
    clips = [HERO.action(name, lambda t, root=root: root) for name, root in roots.items()]
    nodes = {name: clip(name, root_align=True, root_source="hips", **ALL) for name in roots}
    played = HERO.play(nodes | {"mix": blend(0.5, {"a": 0, "b": 1})}, clips)
    assert_close(HERO.moved(played, 3, "hips"), np.identity(4))


@pytest.mark.parametrize(
    ("source", "x"), [({}, 0), ({"root_source": "root"}, 0), ({"root_source": "hips"}, 0.5)]
)
def test_the_source_is_the_root_if_it_moves_unless_the_hips_are_chosen(source, x):
    def keys(bone, axis):
        return {(bone, "location", i): [0, step] for i, step in enumerate(HERO.rest[bone][axis, :3])}

    clips = [keyed_clip("go", keys("root", 1) | keys("hips", 0), [0, 10])]
    played = HERO.play({"go": clip("go", **ALL, **source)}, clips)
    assert_close(played.plan(5).root_delta, [x, 0.5, 0, 0])
    assert_close(HERO.moved(played, 5, "hips"), matrix_of(0.5 - x))


def test_a_root_that_stands_still_gives_no_travel_if_it_is_chosen():
    played = HERO.play(
        {"go": clip("go", root_source="root", **ALL)}, [HERO.action("go", path, bones=("hips",))]
    )
    assert_close(played.plan(5).root_delta, 0)
    assert_close(HERO.moved(played, 5, "hips"), path(0.5))


@pytest.mark.parametrize("parent", ["root", None])
def test_ik_feet_beside_the_hips_stay_with_the_body(parent):
    bones = BONES | {"foot_ik.L": (parent, transform((0.2, 0, 0.1), (0, 1, 0)))}
    bones |= {"pole.L": (parent, transform((0.2, -1, 0.5)))}
    rig = Character(bones)
    nodes, clips = {"go": clip("go", **ALL)}, [rig.action("go", path, bones=("hips", "foot_ik.L", "pole.L"))]
    in_place, moving = (rig.play(nodes, clips, mode=mode) for mode in ("in_place", "root_bone"))
    for bone in ("hips", "foot_ik.L", "pole.L"):
        assert_close(rig.moved(in_place, 14, bone), matrix_of())
        assert_close(rig.moved(moving, 14, bone), looped(path, 1.4))


def test_a_rig_whose_topmost_bone_is_the_hips_travels():
    rig = Character(
        {
            name: (None if parent == "root" else parent, rest)
            for name, (parent, rest) in BONES.items()
            if parent
        }
    )
    played = rig.play({"go": clip("go", **ALL)}, [rig.action("go", path, bones=("hips",))], mode="root_bone")
    assert_close(rig.moved(played, 26, "foot.R"), looped(path, 2.6))


@pytest.mark.parametrize(
    ("vector", "up_axis"),
    [
        ((-pi / 2, 0, 0), ""),
        ((-pi / 2, 0, 0), "Y"),
        ((pi / 2, 0, 0), ""),
        ((0, pi / 2, 0), "X"),
        ((pi, 0, 0), "-Z"),
    ],
)
def test_a_rig_may_have_any_axis_up(vector, up_axis):
    rig = Character(space=transform(vector=vector))
    nodes, clips = {"go": clip("go", root_horizontal=True, root_yaw=True)}, [rig.action("go", path)]
    in_place, moving = (
        rig.play(nodes, clips, mode=mode, up_axis=up_axis) for mode in ("in_place", "root_bone")
    )
    assert_close(rig.moved(in_place, 7), matrix_of(z=swerve(0.7)[2]))
    assert_close(rig.moved(moving, 7), path(0.7))
    assert moving.plan(7).root_delta.yaw == pytest.approx(swerve(0.7)[3])


def test_the_output_stays_in_place_by_default_and_a_rig_can_overrule_it():
    layout, nodes = Layout(tuple(BONES)), {"go": clip("go", **ALL)}
    for mode, expected in (("", matrix_of()), ("root_bone", path(0.5))):
        played = player(nodes, [SWERVE], layout=layout, rig=Rig(lambda: HERO.skeleton, root_motion=mode))
        assert_close(HERO.moved(played, 5), expected)
        assert_close(played.plan(5).root_delta, swerve(0.5))


def test_the_root_bone_can_be_named_by_the_output_or_the_rig():
    rig = Character(BONES | {"mover": (None, transform((1, 0, 0)))})
    nodes, clips = {"go": clip("go", **ALL)}, [rig.action("go", path, bones=("mover",))]
    for settings in (
        {"output": {"root_bone": "mover"}},
        {"output": {"root_bone": "root"}, "root_bone": "mover"},
    ):
        assert_close(rig.play(nodes, clips, **settings).plan(5).root_delta, swerve(0.5))


@pytest.mark.parametrize(
    ("settings", "rig", "message"),
    [
        ({}, {}, "No Clip gives root motion"),
        (ALL, {"root_bone": "rot"}, "no root bone 'rot'; did you mean 'root'?"),
    ],
)
def test_root_motion_that_cannot_work_says_why(settings, rig, message):
    played = HERO.play({"go": clip("go", **settings)}, [SWERVE], mode="root_bone", **rig)
    assert_close(played.plan(5).root_delta, 0)
    assert any(message in problem.message for problem in played.problems)


@pytest.mark.parametrize("facing", [0, -pi / 2, 3])
@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (0.9, 0.3, 0.3)])
def test_the_root_does_not_spin_in_a_roll_and_turns_only_as_the_body_ends_up(facing, axis):
    def roll(t):
        over = np.divide(axis, np.linalg.norm(axis)) * 2 * pi * np.clip((t - 0.5) / 3, 0, 1)
        wobble = transform(vector=(0.05 * sin(9 * t), 0.05 * sin(7 * t), 0))
        return matrix_of(y=-t, yaw=facing + 0.1 * t) @ wobble @ transform(vector=over)

    action = HERO.action("roll", roll, 40, ("hips",))
    played = HERO.play({"roll": clip("roll", **ALL, play_mode="once_and_hold")}, [action])
    yaws = np.array([played.plan(frame).root_delta.yaw for frame in range(41)])
    assert yaws[-1] == pytest.approx(0.4, abs=0.01) and np.abs(yaws - 0.01 * np.arange(41)).max() < 0.3
    for frame in range(0, 41, 5):
        assert_close(travelled(played, frame) @ HERO.moved(played, frame, "hips"), roll(frame / 10))


@pytest.mark.parametrize("pitch", [pi / 2, 3.1])
def test_a_body_that_crawls_or_stands_on_its_hands_still_turns(pitch):
    action = HERO.action("go", lambda t: matrix_of(yaw=t) @ transform(vector=(pitch, 0, 0)), bones=("hips",))
    assert HERO.play({"go": clip("go", **ALL)}, [action]).plan(7).root_delta.yaw == pytest.approx(0.7)
