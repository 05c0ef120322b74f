"""Clips are authored here as armature-space matrices, which root motion must reproduce."""

import itertools
from math import pi, sin

import numpy as np
import pytest
from numpy.linalg import inv, matrix_power

from animgraph.runtime import Bone, Layout, Rig, Skeleton
from support.graphs import blend, clip, keyed_clip, link, player
from support.matrices import assert_close, quaternion, rotation_vector, transform

#: The parent and the rest matrix of each bone. No bone's axes are those of the rig.
BONES = {
    "root": (None, transform((0, 0, 0), (0.5, 0.2, -0.3))),
    "hips": ("root", transform((0, 0.1, 1), (1.4, 0, 0.2))),
    "spine": ("hips", transform((0, 0.1, 1.4), (1.5, 0, 0))),
    "thigh.L": ("hips", transform((0.2, 0, 0.9), (-1.5, 0, 0))),
    "thigh.R": ("hips", transform((-0.2, 0, 0.9), (-1.5, 0, 0))),
    "foot.L": ("thigh.L", transform((0.2, 0, 0.1), (0.2, 0, 0))),
    "foot.R": ("thigh.R", transform((-0.2, 0, 0.1), (0.2, 0, 0))),
}
ALL = {"root_horizontal": True, "root_vertical": True, "root_yaw": True}
CUTS = {"transition_in_duration": 0, "transition_out_duration": 0}


def matrix_of(x=0.0, y=0.0, z=0.0, yaw=0.0):
    return transform((x, y, z), (0, 0, yaw))


def swerve(t):
    """Where the character is after `t` seconds, as the arguments of `matrix_of`."""
    return 0.5 * t * t, -2 * t, 0.3 * t, 0.8 * t + 0.2 * sin(5 * t)


def path(t):
    return matrix_of(*swerve(t))


def captured(t):
    """The same, begun somewhere else and facing another way."""
    return matrix_of(3, -2, 0, 1.1) @ path(t)


class Character:
    def __init__(self, bones=BONES, space=None):
        """`space` turns the whole rig and its motion within the armature."""
        self.space = np.identity(4) if space is None else space
        self.rest = {name: rest for name, (_, rest) in bones.items()}
        self.skeleton = Skeleton(
            Bone(name, parent, self.space @ rest) for name, (parent, rest) in bones.items()
        )

    def action(self, name, motion, frames=10, bones=("root",)):
        """A clip that carries bones from rest by `motion`, with a key on each tenth of a second."""
        channels = {}
        for bone in bones:
            bases = [inv(self.rest[bone]) @ motion(f / 10) @ self.rest[bone] for f in range(frames + 1)]
            quaternions = np.array([quaternion(rotation_vector(basis)) for basis in bases])
            quaternions[1:] *= np.cumprod(np.sign((quaternions[1:] * quaternions[:-1]).sum(axis=1)))[:, None]
            channels |= {(bone, "location", i): [basis[i, 3] for basis in bases] for i in range(3)}
            channels |= {(bone, "rotation_quaternion", i): quaternions[:, i] for i in range(4)}
        return keyed_clip(name, channels, range(frames + 1))

    def play(self, nodes, clips, *more, mode="object", rate=10.0, sets=None, output=None, **rig):
        output = {"type": "output", "pose": link(list(nodes)[-1]), "root_motion": mode, **(output or {})}
        layout, rig = Layout(tuple(self.rest)), Rig(lambda: self.skeleton, **rig)
        return player(
            nodes | {"out": output}, clips, *more, layout=layout, rate=rate, rig=rig, sets=sets or {}
        )

    def moved(self, played, frame, bone="root"):
        """What takes a bone from rest to its transform in the pose."""
        matrix = self.skeleton.matrices(played.pose(frame))[self.skeleton.index[bone]]
        return inv(self.space) @ matrix @ inv(self.rest[bone])


HERO = Character()
SWERVE = HERO.action("go", path)
WALK = HERO.action("walk", lambda t: matrix_of(y=-t))
STRAFE = HERO.action("strafe", lambda t: matrix_of(x=3 * t), 5)
IDLE = HERO.action("idle", lambda t: matrix_of())
WAVE = HERO.action("wave", lambda t: transform(vector=(0.2 * t, 0, 0)), bones=("spine",))
GAITS = [WALK, STRAFE, IDLE, WAVE]
NODES = {each.name: clip(each.name, **ALL) for each in GAITS}


def travelled(played, frame):
    return matrix_of(*played.plan(frame).root_delta)


def looped(motion, t, start=0.0, end=1.0):
    """The travel after `t` seconds, which may be negative, of a loop over a part of `motion`."""
    cycles, rest = divmod(round(t, 9), end - start)
    return (
        matrix_power(motion(end) @ inv(motion(start)), int(cycles))
        @ motion(start + rest)
        @ inv(motion(start))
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


def over(base, top, **settings):
    return {"type": "over", "base": link(base), "over": link(top), **settings}


def mask(source, weights, **settings):
    return {"type": "mask", "pose": link(source), "mask": weights, **settings}


def layers(**layer):
    return {"type": "layers", "base": link("walk"), "inputs": [{"pose": link("strafe"), **layer}]}


PLANE = [
    {"pose": link(name), "x": x, "y": y} for name, x, y in (("idle", 0, 0), ("walk", 1, 0), ("strafe", 0, 1))
]


@pytest.mark.parametrize(
    ("nodes", "strafing", "walking"),
    [
        ({"mix": blend(0.25, {"walk": 0, "strafe": 1}, phase_sync="unsynced")}, 0.25, 0.75),
        ({"mix": blend(0.5, {"walk": 0, "strafe": 1})}, 0.5 * 2 / 3, 0.5 * 4 / 3),
        ({"mix": blend(1.5, {"idle": 0, "walk": 1}, clamp=False)}, 0, 1.5),
        (
            {"mix": {"type": "blend_2d", "x": 0.25, "y": 0.25, "inputs": PLANE, "phase_sync": "unsynced"}},
            0.2,
            0.2,
        ),
        ({"mix": over("walk", "strafe")}, 1, 0),
        ({"mix": over("walk", "strafe", weight=0.25)}, 0.25, 0.75),
        ({"mix": over("walk", "strafe", weight=1.5)}, 1.5, -0.5),
        ({"mix": over("walk", "wave")}, 0, 1),
        ({"plain": clip("wave"), "mix": over("walk", "plain")}, 0, 1),
        ({"plain": clip("idle"), "mix": over("walk", "plain", weight=0.25)}, 0, 0.75),
        ({"mix": over("wave", "walk", weight=0.5)}, 0, 0.5),
        ({"mix": mask("walk", {"root": 0.5})}, 0, 0.5),
        ({"mix": mask("walk", {"root": 1}, invert=True)}, 0, 0),
        ({"top": mask("strafe", {"spine": 1}), "mix": over("walk", "top")}, 0, 1),
        ({"top": mask("strafe", {"root": 0.5}), "mix": over("walk", "top", weight=0.5)}, 0.25, 0.75),
        (
            {"top": blend(0.5, {"wave": 0, "strafe": 1}, phase_sync="unsynced"), "mix": over("walk", "top")},
            0.5,
            0.5,
        ),
        ({"top": over("wave", "strafe", weight=0.5), "mix": over("walk", "top")}, 0.5, 0.5),
        ({"mix": {"type": "add", "base": link("walk"), "additive": link("strafe")}}, 0, 1),
        ({"mix": {"type": "subtract", "a": link("walk"), "b": link("strafe")}}, 0, 1),
        ({"mix": layers(weight=0.25)}, 0.25, 0.75),
        ({"mix": layers(mask={"spine": 1})}, 0, 1),
        ({"mix": layers(mask={"root": 0.75}, invert=True)}, 0.25, 0.75),
        ({"mix": layers(blend_mode="add")}, 0, 1),
        ({"mix": {"type": "speed", "pose": link("walk"), "speed": -2}}, 0, -2),
        (
            {"once": {"type": "cached_pose", "pose": link("walk")}, "mix": over("once", "once", weight=0.3)},
            0,
            1,
        ),
    ],
)
def test_travel_is_blended_as_the_root_bone_is(nodes, strafing, walking):
    played = HERO.play(NODES | nodes, GAITS)
    for frame in (1, 12.5, 23):
        assert_close(played.plan(frame).root_delta, np.array([3 * strafing, -walking, 0, 0]) * frame / 10)


@pytest.mark.parametrize(("bone", "y"), [("hips", 0), ("spine", -1)])
def test_a_mask_judges_travel_that_is_taken_from_the_hips_by_the_hips(bone, y):
    clips = [
        HERO.action(name, lambda t, v=v: matrix_of(y=v * t), bones=("hips",))
        for name, v in (("walk", -1), ("idle", 0))
    ]
    played = HERO.play(NODES | {"top": mask("idle", {bone: 1}), "mix": over("walk", "top")}, clips)
    assert_close(played.plan(10).root_delta, [0, y, 0, 0])


def test_an_input_that_joins_a_blend_in_step_does_not_leap():
    nodes = NODES | {"mix": blend(link("go"), {"idle": 0, "walk": 1})}
    played = HERO.play(nodes, GAITS, {"go": "number"}, lambda frame: (float(frame > 7),))
    assert_close([played.plan(frame).root_delta.y for frame in (7, 8, 9)], [0, -0.1, -0.2])


def test_a_swap_of_sets_does_not_leap():
    sets = {"Walk": {"move": "walk"}, "Strafe": {"move": "strafe"}}
    played = HERO.play(
        {"move": clip("", slot="move", **ALL)}, GAITS, None, lambda f: (2 * (f > 17),), sets=sets
    )
    assert_close(played.plan(20).root_delta, [0.9, -1.7, 0, 0])


def select(**settings):
    inputs = [{"pose": link("walk")}, {"pose": link("strafe")}]
    return {"type": "select", "selection": link("which"), "inputs": inputs, **settings}


def test_a_fade_shifts_travel_with_the_weights_of_the_pose():
    nodes = NODES | {"mix": select(default_transition_duration=0.4)}
    played = HERO.play(nodes, GAITS, {"which": "integer"}, lambda frame: (int(frame > 5),))
    steps = np.diff([played.plan(frame).root_delta for frame in range(4, 11)], axis=0)
    fractions = np.array([0, 0.25, 0.5, 0.75, 1, 1])
    assert_close(steps[:, :2], np.stack((0.3 * fractions, -0.1 * (1 - fractions)), axis=1))


@pytest.mark.parametrize("kind", ["cross_fade", "inertial_blend", "dead_blend"])
def test_a_transition_between_equal_gaits_keeps_the_pace(kind):
    nodes = {"walk": NODES["walk"], "strafe": NODES["walk"]}
    nodes["mix"] = select(default_transition_duration=0.4, default_transition_type=kind)
    played = HERO.play(nodes, GAITS, {"which": "integer"}, lambda frame: (int(frame in (5, 6) or frame > 8),))
    assert_close([played.plan(frame).root_delta.y for frame in range(20)], -np.arange(20) / 10)


@pytest.mark.parametrize("rate", [2, 24, 30, 60])
def test_travel_is_the_same_at_any_frame_rate(rate):
    played = HERO.play({"go": clip("go", **ALL)}, [SWERVE], rate=rate)
    assert_close(travelled(played, 3.5 * rate), looped(path, 3.5))


TURN = HERO.action("turn", lambda t: matrix_of(y=-t, yaw=t / 0.7 * pi / 2), 7)


@pytest.mark.parametrize("rate", [3, 10, 24, 29.97, 60])
@pytest.mark.parametrize("mode", ["loop", "once_and_hold", "once_and_reset"])
def test_four_turns_through_a_one_shot_face_forward_again(rate, mode):
    shot = {"type": "one_shot", "base": link("idle"), "one_shot": link("turn"), "trigger": link("go"), **CUTS}
    nodes, gap = NODES | {"turn": clip("turn", play_mode=mode, **ALL), "shot": shot}, round(2 * rate)
    played = HERO.play(nodes, [IDLE, TURN], {"go": "trigger"}, lambda frame: (frame % gap == 1,), rate=rate)
    assert_close(played.plan(4 * gap).root_delta, [0, 0, 0, 2 * pi])


@pytest.mark.parametrize("rate", [2, 10, 24, 60])
def test_a_sequence_travels_the_whole_of_each_clip_in_order(rate):
    inputs = [{"pose": link("turn")}, {"pose": link("walk")}]
    order = {"type": "sequence", "inputs": inputs, "default_transition_duration": 0}
    played = HERO.play(NODES | {"turn": clip("turn", **ALL), "order": order}, [WALK, TURN], rate=rate)
    turn, walk = matrix_of(y=-0.7, yaw=pi / 2), matrix_of(y=-1)
    assert_close(travelled(played, 3 * rate), turn @ walk @ turn @ matrix_of(y=-0.6))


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
