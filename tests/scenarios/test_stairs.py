"""Foot Lock on stairs, slopes and obstacles, measured on the skin as Blender deforms it."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from support import strides
from support.blender.courses import add_biped, move
from support.blender.scenes import attach, messages, open_rig, world_matrices
from support.blender.soles import UNIT, add_strip, flight, leg_length, walk_of
from support.graphs import clip, link

FLOOR = [(-9, 0), (40, 0)]
COURSES = {"level": FLOOR, "uphill": [(-9, -1.8), (40, 8)], "downhill": [(-9, 1.8), (40, -8)]}
COURSES |= {"upstairs": flight(0.12, 0.5, start=0.8), "downstairs": flight(-0.12, 0.5, start=0.8)}


def walk(rig, action="Walk", ground="Ground", stride=1.0, **settings):
    nodes = {"walk": clip(action, root_horizontal=True, root_source="feet")}
    nodes["warp"] = {"type": "stride_warp", "pose": link("walk"), "stride_scale": stride}
    if ground is not None:
        nodes["feet"] = {"type": "foot_lock", "pose": link("warp"), "ground": ground} | settings
    attach(rig, nodes | {"out": {"type": "output", "pose": link(list(nodes)[-1]), "root_motion": "object"}})
    return rig


def add_figure():
    """A biped without skin, whose steps are 0.55 long."""
    rig, take = add_biped(), strides.stepping(2)
    channels = ({at[0]: xyz for at, xyz in take.items() if at[1][0] == kind} for kind in "lr")
    move(rig, *channels, frames=range(49)).name = "Walk"
    rig.animation_data_clear()
    return rig


def joints_of(rig, last):
    """The hips as (frame, 3), and the ankles and the toes as (frame, foot, 3)."""
    posed = np.array([world_matrices(rig, frame)[:, :3, 3] for frame in range(1, last)])
    find = rig.pose.bones.find
    return posed[:, find("hips")], *(
        posed[:, [find(f"{part}.L"), find(f"{part}.R")]] for part in ("foot", "toe")
    )


def are_planted(toes):
    return np.linalg.norm(np.diff(toes, axis=0), axis=-1) < 0.001


@pytest.mark.parametrize("rise", [0.17, pytest.param(-0.17, marks=pytest.mark.slow)])
def test_each_foot_stands_on_one_tread_and_clears_the_edges(rise):
    add_strip(flight(rise, 0.33, 6, 0.6))
    hips, ankles, toes = joints_of(walk(add_figure()), 62)

    def tread(points):
        return rise * np.searchsorted(0.6 + 0.33 * np.arange(6), -points[..., 1])

    heels, tips = np.add(ankles, (0, 0.05, -0.08)), np.add(toes, (0, -0.06, -0.02))
    assert min((each[..., 2] - tread(each)).min() for each in (heels, tips)) > -0.005
    # The heel or the toes may hang over an edge.
    supports = np.maximum(*(tread(heels + (tips - heels) * part) for part in (0.3, 0.75)))
    planted = are_planted(toes)
    assert planted.mean() > 0.3 and np.abs(tips[..., 2] - supports)[1:][planted].max() < 0.005
    assert np.abs(np.diff(hips[2:, 2], 2)).max() < 0.04 and abs(hips[-1, 2] - hips[0, 2]) > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("rise", [0.17, -0.17])
def test_stairs_are_taken_one_by_one_without_snapping_a_joint(rise):
    rig, frames = animgraph.add_demo(), range(1, 90)
    source = walk_of(walk(rig, ground=None), frames[:26], 1)
    add_strip(flight(rise, start=1.6))
    walked = walk_of(walk(rig), frames, 1)
    ankles = walked.legs[:, :, 2, :3, 3]
    is_still = np.linalg.norm(np.diff(ankles, axis=0), axis=-1) < 0.002
    assert set(np.round((ankles[1:, :, 2][is_still] - 0.09) / rise)) == {0, 1, 2, 3, 4}
    assert (walked.turns.max(axis=(0, 1)) < 1.55 * source.turns.max(axis=(0, 1))).all()
    full = walk_of(walk(rig, shorten_strides=False), [1, 26], 1)
    assert np.diff(full.hips[:, 1]) == pytest.approx(source.hips[25, 1] - source.hips[0, 1], abs=0.04)
    assert walked.hips[25, 1] > full.hips[1, 1] + 0.1


@pytest.mark.slow
def test_a_hole_is_stepped_over():
    add_strip([(-9, 0), (0.7, 0), (0.7, -3), (1.1, -3), (1.1, 0), (9, 0)])
    hips, ankles, toes = joints_of(walk(add_figure()), 50)
    middles = -((ankles + toes) / 2)[1:][are_planted(toes)][:, 1]
    assert not ((middles > 0.72) & (middles < 1.08)).any() and middles.max() > 1.5
    assert toes[..., 2].min() > 0.015 and np.ptp(hips[:, 2]) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize(("max_step", "height"), [(0.6, 0.4), (0.3, 0.0)])
def test_what_is_higher_than_a_step_is_not_climbed(max_step, height):
    add_strip(FLOOR)
    add_strip(flight(0.4, 1, 1, 0.7))
    _, _, toes = joints_of(walk(add_figure(), max_step=max_step), 60)
    assert toes[-1, :, 2].min() == pytest.approx(height + 0.02, abs=0.005)


@pytest.mark.slow
def test_beside_a_ramp_both_feet_keep_to_one_level_without_crossing():
    add_strip(FLOOR)
    add_strip([(0.3, 0), (4, 1.5), (9, 1.5)], left=-0.02, right=-2)
    hips, ankles, _ = joints_of(walk(add_figure()), 90)
    assert (hips[:, None, 2] - ankles[..., 2]).min() > 0.3 and (
        ankles[:, 0, 0] - ankles[:, 1, 0]
    ).min() > 0.05
    ramp = np.interp(-ankles[..., 1], (0.3, 4), (0, 1.5)) * (ankles[..., 0] < -0.02)
    assert (ankles[..., 2] > ramp).all()


@pytest.mark.slow
def test_off_a_ledge_the_body_comes_down_and_stands_up():
    add_strip(flight(-0.9, 1, 1, 0.7))
    hips, _, toes = joints_of(walk(add_figure()), 70)
    assert (hips[:, 2] - toes[..., 2].min(axis=1)).min() > 0.5
    assert hips[-1, 2] == pytest.approx(hips[0, 2] - 0.9, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "action", "courses"),
    [
        (None, "Walk", "level uphill downhill upstairs downstairs"),
        (None, "Run", "downhill upstairs"),
        ("Fox", "Walk", "uphill downstairs"),
        ("Knight", "Walking_A", "level uphill downhill"),
    ],
)
def test_the_skin_stays_out_of_level_ground_slopes_and_stairs(file, action, courses):
    rig = open_rig(f"data/gltf/{file}.glb") if file else animgraph.add_demo()
    action = min((each.name for each in bpy.data.actions if each.name.startswith(action)), key=len)
    frames, size = range(1, 30), leg_length(rig) / UNIT
    source = walk_of(walk(rig, action, None), frames, 20)
    for name in courses.split():
        strip = add_strip(COURSES[name], size=size, turn=math.radians(20) * ("stairs" in name))
        walked = walk_of(walk(rig, action), frames, 20)
        assert all(-0.01 < gaps.min() < 0.01 for gaps in walked.gaps()) and not messages(rig), name
        if "stairs" not in name and not file:
            assert (walked.turns[2:].max(axis=(0, 1)) < 1.5 * source.turns.max(axis=(0, 1))).all(), name
        bpy.data.objects.remove(strip)


@pytest.mark.slow
def test_the_sole_is_that_of_the_skin_as_it_was_when_the_graph_was_attached():
    rig = animgraph.add_demo()
    skin = max(bpy.data.objects, key=lambda each: len(each.vertex_groups))
    soles = [vertex for vertex in skin.data.vertices if vertex.co.z < 0.01]
    for vertex in soles:
        vertex.co.z -= 0.03
    rig.animgraph.enabled, rig.data.animgraph.samples = False, ""
    walked = walk_of(walk(rig, ground=""), [8], 1000)
    assert min(gaps.min() for gaps in walked.gaps()) == pytest.approx(0, abs=0.005)
    for vertex in soles:
        vertex.co.z += 0.03
    animgraph.reinitialise(rig)
    assert (walk_of(rig, [8]).legs == walked.legs).all()
