import math
import random

import numpy as np
import pytest

from animgraph.animgraph_addon.data.curve_keys import CurveKeys
from support.blender.scenes import add_action, add_rig, bone, curve

FRAMES = np.arange(-20, 120, 0.5)


def keyed(keys, interpolation):
    return curve(add_action("Keys", add_rig(), {bone("hip"): keys}, interpolation), bone("hip"))


@pytest.mark.parametrize(
    ("interpolation", "value", "first"), [("CONSTANT", 5, 90), ("LINEAR", 5, 40), ("LINEAR", 2, 90)]
)
def test_a_new_last_key_counts_from_where_the_curve_leaves_its_old_value(interpolation, value, first):
    edited = keyed({0: 0, 20: 2, 40: 2}, interpolation)
    before = CurveKeys(edited)
    assert CurveKeys(edited).first_change(before) == math.inf
    edited.keyframe_points.insert(90, value)
    assert CurveKeys(edited).first_change(before) == first


def test_no_edit_changes_a_value_before_the_frame_that_is_told():
    rng, edited = random.Random(0), keyed({0: 0, 30: 1, 60: 1, 90: 0}, "BEZIER")
    points, firsts = edited.keyframe_points, set()
    edits = (
        lambda point: points.insert(rng.randrange(100), rng.randrange(2)),
        lambda point: len(points) > 2 and points.remove(point),
        lambda point: setattr(point, "co", (rng.randrange(100) + rng.random(), rng.randrange(2))),
        lambda point: setattr(
            point, "interpolation", rng.choice(["CONSTANT", "LINEAR", "BEZIER", "ELASTIC"])
        ),
        lambda point: setattr(point, "handle_left_type", rng.choice(["FREE", "VECTOR", "AUTO"])),
        lambda point: setattr(point, "handle_left", (point.co.x - 3, rng.random())),
        lambda point: setattr(edited, "extrapolation", rng.choice(["CONSTANT"] * 5 + ["LINEAR"])),
    )
    for _ in range(400):
        before, values = CurveKeys(edited), np.array(list(map(edited.evaluate, FRAMES)))
        rng.choice(edits)(rng.choice(points))
        edited.update()
        firsts.add(first := CurveKeys(edited).first_change(before))
        earlier = first > FRAMES
        assert list(map(edited.evaluate, FRAMES[earlier])) == values[earlier].tolist()
    assert len(firsts) > 20
