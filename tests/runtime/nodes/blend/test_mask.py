import numpy as np
import pytest

from animgraph.runtime import Layout, Rig
from support.graphs import blend, clip, link, player
from support.matrices import assert_close, from_quaternion, held, rotation

BONES = ("hips", "spine", "arm")
LAYOUT = Layout(BONES, curves=("arm.ik", "smile"), curve_owners=("arm", "smile"))
#: Every bone and curve is at 1, so the result shows the per-bone weights.
ONES = held(
    "ones", dict.fromkeys(BONES, ((1, 0, 0), (0, 0, 1), (2, 1, 1))), {"arm.ik": 1, "smile": 1}, [("hit", 5)]
)
FIVES = held("fives", dict.fromkeys(BONES, ((5, 0, 0), (0, 0, 0), (1, 1, 1))), {"arm.ik": 5, "smile": 5})


def mask(weights, source="ones", **settings):
    return {"type": "mask", "pose": link(source), "mask": weights, **settings}


def masked(nodes, *more, **settings):
    return player(
        {"ones": clip("ones"), "fives": clip("fives")} | nodes,
        [ONES, FIVES],
        *more,
        layout=LAYOUT,
        **settings,
    )


def shown(played, frame=0):
    pose = played.pose(frame)
    return [*pose.location[:, 0], *pose.curves_over(np.zeros(2))]


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"spine": 1}, [0, 1, 0, 0, 0]),
        ({"hips": 0.25, "arm": 0.5}, [0.25, 0, 0.5, 0.5, 0]),
        ({"smile": 0.75, "hips": 0}, [0, 0, 0, 0, 0.75]),
        ({}, [0, 0, 0, 0, 0]),
    ],
)
def test_each_bone_and_curve_has_its_own_weight_or_its_owners(weights, expected):
    assert_close(shown(masked({"mask": mask(weights)})), expected)
    assert_close(shown(masked({"mask": mask(weights, invert=True)})), 1 - np.array(expected))


def test_a_feathered_bone_goes_part_of_the_way_from_rest():
    pose = masked({"mask": mask({"hips": 0.25})}).pose(0)
    assert_close(from_quaternion(pose.rotation[0]), rotation((0, 0, 0.25)))
    assert_close(pose.scale[0], [1.25, 1, 1])


def test_a_bone_that_is_shut_out_is_exactly_at_rest():
    pose = masked({"mask": mask({"hips": 1})}).pose(0)
    assert np.array_equal(pose.data[:10, 1:3], LAYOUT.empty.data[:10, 1:3])


def test_chained_masks_multiply():
    nodes = {"one": mask({"hips": 0.5, "spine": 1, "arm": 0.5}), "two": mask({"hips": 0.5, "arm": 1}, "one")}
    assert_close(shown(masked(nodes)), [0.25, 0, 0.5, 0.5, 0])


def test_a_blend_counts_each_pose_only_where_it_is_let_through():
    nodes = {"one": mask({"hips": 1, "arm": 0.5}), "two": mask({"spine": 1, "arm": 1}, "fives")}
    arm = 0.75 * 0.5 + 0.25 * 5
    assert_close(shown(masked(nodes | {"mix": blend(0.25, {"one": 0, "two": 1})})), [0.75, 1.25, arm, arm, 0])


def test_a_masked_layer_leaves_other_switches_and_faces_as_they_were():
    nodes = {
        "mask": mask({"spine": 1}),
        "over": {"type": "over", "base": link("fives"), "over": link("mask")},
    }
    assert shown(masked(nodes)) == [5, 1, 5, 5, 5]


def test_a_curve_that_is_shut_out_keeps_the_rigs_own_value():
    pose = masked({"mask": mask({"spine": 1})}).pose(0)
    assert_close(pose.curves_over(np.array([0.3, 0.0])), [0.3, 0])


def test_invert_can_change_over_time_in_any_order_of_frames():
    played = masked(
        {"mask": mask({"hips": 1}, invert=link("flip"))}, {"flip": "boolean"}, lambda f: (f > 20,)
    )
    for frame in (40, 0, 21, 16, 32, 20):
        assert_close(shown(played, frame), [0, 1, 1, 1, 1] if frame > 20 else [1, 0, 0, 0, 0])


def test_one_bone_mask_serves_masks_and_layers():
    layer = {"pose": link("fives"), "mask": link("shared"), "invert": True}
    nodes = {
        "shared": {"type": "bone_mask", "mask": {"arm": 1, "spine": 0.5}},
        "mask": mask(link("shared")),
        "layers": {"type": "layers", "base": link("mask"), "inputs": [layer]},
    }
    played = masked(nodes)
    # The spine has a weight of 0.75, and a value two thirds of the way from 1 to 5.
    assert_close(shown(played), [5, 0.75 * (1 + 4 * 2 / 3), 1, 1, 5])
    assert not played.problems


@pytest.mark.parametrize(
    "source", [link("shared", mute=True, value={"hips": 1}), link("muted", value={"hips": 1})]
)
def test_a_muted_bone_mask_gives_way_to_the_nodes_own(source):
    shared = {"type": "bone_mask", "mask": {"arm": 1}}
    nodes = {"shared": shared, "muted": shared | {"mute": True}, "mask": mask(source)}
    assert_close(shown(masked(nodes)), [1, 0, 0, 0, 0])


def test_events_pass_a_mask_unchanged():
    assert [event[:2] for event in masked({"mask": mask({"hips": 0.1})}).events(0, 9)] == [("hit", 1)]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"mask": mask({})}, "Node 'mask': The mask has no bones yet"),
        ({"mask": mask({"tail": 1})}, "Node 'mask': The mask has bones that this rig lacks: 'tail'"),
        (
            {"shared": {"type": "bone_mask", "mask": {"tail": 1}}, "mask": mask(link("shared"))},
            "Node 'shared': The mask has bones that this rig lacks: 'tail'",
        ),
        (
            {
                "stack": {
                    "type": "layers",
                    "base": link("ones"),
                    "inputs": [{"pose": link("ones"), "mask": {"tail": 1}}],
                }
            },
            "Node 'stack': The mask has bones that this rig lacks: 'tail'",
        ),
    ],
)
def test_a_doubtful_mask_gives_one_warning(nodes, message):
    played = masked(nodes)
    played.pose(3)
    assert [(str(problem), problem.is_error) for problem in played.problems] == [(message, False)]


def test_a_mask_may_name_a_shape_key_that_no_clip_keys():
    assert not masked({"mask": mask({"frown": 1})}, rig=Rig(property_names=frozenset({"frown"}))).problems
