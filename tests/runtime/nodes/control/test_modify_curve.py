"""Modify Curve, and curves that steer other nodes."""

import pytest

from support.controls import tree
from support.flow import messages, near
from support.matrices import assert_close

BODY = tree(curves={"smile": 0.4, "jaw": 0.5, "absent": None})


def modify(curve, **settings):
    return {"type": "modify_curve", "curve": curve, **settings}


@pytest.mark.parametrize(
    ("settings", "result"),
    [
        ({}, lambda old: 1),
        ({"value": 3}, lambda old: 3),
        ({"value": 3, "apply_mode": "add"}, lambda old: old + 3),
        ({"value": 3, "apply_mode": "scale"}, lambda old: old * 3),
        ({"value": 3, "source_curve": "jaw"}, lambda old: 1.5),
        ({"value": 3, "source_curve": "jaw", "apply_mode": "add"}, lambda old: old + 1.5),
        ({"value": 3, "source_curve": "absent"}, lambda old: 0),
    ],
)
@pytest.mark.parametrize("alpha", [1, 0.25, 0])
def test_a_curve_is_changed_by_its_mode_and_alpha(settings, result, alpha):
    for curve, index, old in (("smile", 0, 0.4), ("absent", 2, 0)):
        pose, expected = BODY.play(modify(curve, alpha=alpha, **settings)).pose(0), [0.4, 0.5, 0]
        expected[index] = old + (result(old) - old) * alpha
        assert pose.curves_over(0) == near(expected)
        assert_close(pose.data[:, :4], BODY.incoming.data[:, :4])


def test_at_no_strength_a_curve_that_the_pose_leaves_out_stays_the_rigs_own():
    assert BODY.play(modify("absent", alpha=0)).pose(0).curves_over(0.7) == near([0.4, 0.5, 0.7])


@pytest.mark.parametrize("node", [modify("gone"), modify("smile", source_curve="gone")])
def test_a_missing_curve_is_named(node):
    played = BODY.play(node)
    assert "'gone'" in messages(played)
    assert_close(played.pose(0).data, BODY.incoming.data)


def test_a_modified_curve_is_the_alpha_of_a_later_control():
    control = {
        "type": "modify_bone",
        "bone_to_modify": "d",
        "translation_mode": "add",
        "translation": [1, 0, 0],
    }
    control |= {"alpha_input_type": "curve", "alpha_curve_name": "absent"}
    found = BODY.after(modify("absent", value=0.6, alpha=0.5), control)
    assert found["d"][:3, 3] - BODY.before["d"][:3, 3] == near([0.3, 0, 0])
