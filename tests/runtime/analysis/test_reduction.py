import numpy as np

from animgraph.runtime.analysis import reduction
from animgraph.runtime.maths import rotations


def test_straight_runs_keep_only_their_corners_and_a_loop_its_outer_steps():
    times = np.arange(11.0)
    tracks = np.stack((np.abs(times - 4), 0 * times))[..., None]
    kept = reduction.needed(times, tracks, reduction.straight, 1e-9)
    assert [np.flatnonzero(row).tolist() for row in kept] == [[0, 4, 10], [0, 10]]
    assert np.flatnonzero(reduction.needed(times, tracks, reduction.straight, 1e-9, 2)[1]).tolist() == [
        0,
        1,
        9,
        10,
    ]


def test_whole_turns_are_not_reduced_away():
    times = np.linspace(0, 4 * np.pi, 49)
    quaternions = rotations.from_vector(times[:, None] * [0, 0, 1])
    (kept,) = reduction.needed(times, quaternions[None], reduction.turning_anywhere, 0.01)
    joined = np.stack([np.interp(times, times[kept], column[kept]) for column in quaternions.T], axis=-1)
    assert kept.sum() < 25
    assert rotations.angle_between(rotations.from_channels(joined, "QUATERNION"), quaternions).max() <= 0.01
