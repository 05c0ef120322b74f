"""Continuous collision, beside KawaiiPhysics' own. The chains run along Y, level with TOP."""

import math

import numpy as np
import pytest

from animgraph.runtime import graph_from_json
from animgraph.runtime.dynamics.continuous.shortlist import Shortlist
from support.dynamics import (
    LIMP,
    SPACES,
    STEP,
    TOP,
    Shot,
    action,
    assert_near,
    bone,
    chain,
    held,
    in_space,
    lengths,
    swing,
    transform_of,
)
from support.graphs import clip, document

ALONG_X, ALONG_Y = (0, math.pi / 2, 0), (math.pi / 2, 0, 0)
SHAPES = {
    "spherical_limits": {"radius": 0.05},
    "capsule_limits": {"radius": 0.05, "length": 0.6, "offset_rotation": ALONG_X},
    "box_limits": {"extent": (0.3, 0.05, 0.05)},
}
#: A leg from just under the chains' roots, which lies along them at rest.
LEG = {"driving_bone": "leg", "offset_location": (0, 0.4, 0), "offset_rotation": ALONG_Y, "length": 0.6}


def both(make):
    return make(continuous_collision=True), make(continuous_collision=False)


def carrying(shape, path):
    return {shape: [SHAPES[shape] | {"driving_object": "it"}], "paths": {"it": path}, "radius": 0.02}


def sheet(width=0.4, count=3, x=0.0):
    """Two linked chains, and a leg under the middle of them."""
    bones = [*chain(count, x=-width / 2), *chain(count, "d", x=width / 2), bone("leg", "head", (x, 0, 1.35))]
    links = [{"bone1": f"c{at}", "bone2": f"d{at}"} for at in range(1, count)]
    return {"bones": bones, "additional_root_bones": [{"root_bone": "d0"}], "bone_constraints": links}


def height_over_leg(shot, frame, angle):
    """Of the lowest point of the chains' middle line, across a leg that is raised by the angle."""
    middles = shot.points(frame).reshape(4, -1, 3).mean(axis=1)[1:]
    return ((middles - (0, 0, 1.35)) @ (0, -math.sin(angle), math.cos(angle))).min()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("stepping", ["own_clock", "fixed", "variable"])
def test_a_collider_that_crosses_a_chain_within_one_step_takes_it_along(shape, stepping):
    path = carrying(shape, lambda t: transform_of((0, 2 * STEP, 1.3 if t < 0.04 else 1.6)))
    new, old = both(lambda **more: Shot(stepping=stepping, **LIMP, **path, **more))
    assert old.points(4)[2, 2] == pytest.approx(1.5) and new.points(4)[2, 2] > 1.6
    assert_near(lengths(new.joints(4)), STEP)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("space", SPACES)
def test_a_bone_rests_on_what_lies_between_its_particles(shape, space):
    still = carrying(shape, lambda t: transform_of((0, 0.13, 1.43)))
    still |= in_space(space, simple_external_force=(0, 0, -0.5), **LIMP)
    shot = Shot(chain(1), **still)
    assert_near(shot.tip(12), np.add(TOP, (0, STEP, 0)), 2e-3)
    assert Shot(chain(1), continuous_collision=False, **still).tip(12)[2] < 1.49


@pytest.mark.parametrize("y", [2 * STEP, 1.5 * STEP], ids=["at a link", "between links"])
def test_a_knee_does_not_slip_between_linked_chains(y):
    rising = carrying("spherical_limits", lambda t: transform_of((0.03, y, 1.4 + min(t, 0.2))))
    new, old = both(lambda **more: Shot(**sheet(), **rising, **LIMP, **more))
    assert old.points(14)[:, 2].max() == pytest.approx(1.5)
    assert (new.points(14)[4:6, 2] > 1.55).all()


def test_a_link_without_bridges_does_not_collide():
    settings = sheet() | carrying("spherical_limits", lambda t: transform_of((0, 2 * STEP, 1.4 + t)))
    settings["bone_constraints"] = [
        each | {"exclude_from_subdivision": True} for each in settings["bone_constraints"]
    ]
    assert_near(Shot(**settings).points(12)[:, 2], 1.5)


@pytest.mark.parametrize("x", [0.0, 0.2], ids=["between the chains", "under a chain"])
def test_cloth_that_starts_with_a_leg_through_it_is_lifted_over_the_leg(x):
    raised = {"clips": [held(leg=transform_of(angles=(0.9, 0, 0)))], "capsule_limits": [LEG]}
    new, old = both(lambda **more: Shot(**sheet(x=x), **raised, **more))
    assert height_over_leg(old, 3, 0.9) < -0.2 and height_over_leg(new, 3, 0.9) > 0


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_leg_that_kicks_through_the_pose_goes_on_carrying_the_cloth(is_linked):
    kick = action(seconds=1, leg=lambda t: transform_of(angles=(min(t * 30, 1.0), 0, 0)))
    settings = sheet(0.6) if is_linked else {"bones": [*chain(3), bone("leg", "head", (0, 0, 1.35))]}
    shot = Shot(clips=[kick], capsule_limits=[LEG], rate=24, **settings)
    assert min(height_over_leg(shot, frame, 1.0) for frame in range(1, 22)) > 0


def hooked(shape, **settings):
    """An object comes down through the pose, and takes the chain with it."""
    path = carrying(shape, lambda t: transform_of((0, 0.3, 1.65 - min(t * 3, 0.3))))
    return Shot(**path, **settings)


@pytest.mark.parametrize("shape", ["capsule_limits", "box_limits"])
def test_a_chain_that_a_collider_keeps_from_its_pose_comes_back(shape):
    shot = hooked(shape, stiffness=0.2, damping=0.4)
    assert shot.points(15)[2, 2] < 1.35
    assert_near(shot.points(70)[:, 2], 1.5, 2e-3)


def test_a_chain_that_has_swung_round_a_bones_collider_comes_back_to_the_side_that_it_rests_on():
    """The pose takes it round the end of a bar and down, and then jumps back."""
    bar = {
        "driving_bone": "root",
        "offset_location": (0, 0.3, 1.35),
        "offset_rotation": ALONG_X,
        "length": 0.3,
    }
    way = [(0, 0, 0), (0, 0, 1.4), (-1.4, 0, 1.4), (-1.4, 0, 0), (0, 0, 0)]
    turns = action(
        c0=lambda t: transform_of(
            angles=[np.interp(t, (0, 0.2, 0.4, 0.6, 0.8), each) for each in np.transpose(way)]
        )
    )
    shot = Shot(clips=[turns], capsule_limits=[bar], stiffness=0.3, damping=0.5, radius=0.06)
    assert shot.points(52)[2, 2] < 1.35
    assert max(time for frame in range(52, 80) for time in shot.result(frame).sim_state.caught.values()) > 0.4
    assert_near(shot.points(110)[:, 2], 1.5, 2e-3)


def test_a_chain_stays_on_a_collider_that_its_pose_passes_through():
    shot = Shot(**carrying("capsule_limits", lambda t: transform_of((0, 2 * STEP, 1.65 - min(t, 0.18)))))
    assert max(shot.points(frame)[2, 2] for frame in range(20, 60)) < 1.43


@pytest.mark.parametrize(
    ("shape", "collider"),
    [
        ("box_limits", {"offset_location": (0, 0.5, 1.35), "extent": (0.5, 0.5, 0.05)}),
        ("box_limits", {"offset_location": (0, 0.32, 1.34), "extent": (0.5, 0.23, 0.05)}),
        ("capsule_limits", LEG | {"offset_location": (0, 0.5, 1.36), "radius": 0.05}),
    ],
    ids=["flat", "over an edge", "along a capsule"],
)
def test_a_chain_that_lies_on_a_collider_comes_to_rest(shape, collider):
    limp = {"gravity": (0, 0, -9.8), "stiffness": 0, "damping": 0.3, "radius": 0.03}
    shot = Shot(**{shape: [collider | {"driving_bone": "root"}]}, **limp)
    points = [shot.points(frame) for frame in range(220, 226)]
    assert points[0][2, 2] > 1.4 and np.ptp(points, axis=0).max() < 2e-5


def test_a_limp_chain_that_slides_off_a_collider_is_not_sent_back_to_its_pose():
    bar = SHAPES["capsule_limits"] | {"driving_bone": "root", "offset_location": (0, 0.33, 1.35)}
    shot = Shot(capsule_limits=[bar], gravity=(0, 0, -9.8), stiffness=0, damping=0.2, radius=0.03)
    assert not any(shot.result(frame).sim_state.caught for frame in range(0, 200, 5))


def swaying():
    sway = action(seconds=1, leg=lambda t: transform_of(angles=(0.1 * t, 0, 0.1 * t)))
    return Shot(clips=[sway], capsule_limits=[LEG], gravity=(0, 0, -3), rate=24, **sheet())


def test_the_shortlist_misses_no_contact_and_a_seek_has_the_same_one(monkeypatch):
    played, sought = swaying(), swaying()
    points = [played.points(frame) for frame in range(24)]
    assert played.result(20).sim_state.shortlist.candidates
    assert all(np.array_equal(sought.points(frame), points[frame]) for frame in (23, 19))
    monkeypatch.setattr(Shortlist, "within_reach", lambda *_: None)
    assert_near(swaying().points(23), points[23], 1e-4)


def test_a_particle_far_behind_a_plane_comes_back():
    floor = {
        "paths": {
            "it": lambda t: transform_of((0 if t > 0.3 else 9, 0, 1.45), (0, 0 if t > 0.3 else -1.57, 0))
        }
    }
    floor |= {
        "planar_limits": [{"driving_object": "it"}],
        "simple_external_force": (0, 0, -1),
        "stepping": "variable",
    }
    new, old = both(lambda **more: Shot(chain(1), **floor, **LIMP, **more))
    assert old.tip(30)[2] < 1.35 and new.tip(30)[2] == pytest.approx(1.48, abs=2e-3)


def test_a_seek_gives_what_playing_does_while_a_chain_is_on_its_way_back():
    played, sought = (hooked("capsule_limits", rate=24) for _ in range(2))
    points = [played.points(frame) for frame in range(18)]
    assert any(played.result(frame).sim_state.caught for frame in (10, 13))
    for frame in (17, 9, 13):
        assert np.array_equal(sought.points(frame), points[frame])


@pytest.mark.parametrize("more", [{}, {"editor": {}}])
def test_a_node_of_format_version_1_keeps_the_collision_of_kawaii_physics(more):
    file = document({"move": clip("move"), "swing": swing(**more)})
    assert "continuous_collision" not in graph_from_json(file).nodes["swing"].settings
    assert graph_from_json(file | {"version": 1}).nodes["swing"].settings["continuous_collision"] is False
