"""Build Locomotion, on takes as they come."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import animgraph
from animgraph.animgraph_addon.jobs import finish
from animgraph.animgraph_addon.tools.clip_measures import measures_of
from animgraph.animgraph_addon.tools.locomotion import candidates, choose, shortcomings
from support.blender.courses import add_biped
from support.blender.scenes import add_action, add_graph, bone, keys, messages, open_rig, world_matrices
from support.graphs import clip
from support.processes import shared
from support.strides import RUN, breathing, jumping, stepping

build = bpy.ops.animgraph.build_locomotion


def add_takes(*takes):
    rig = bpy.context.view_layer.objects.active = add_biped()
    for index, take in enumerate(takes):
        curves = {
            (bone(*at), i): dict(enumerate(each)) for at, xyz in take.items() for i, each in enumerate(xyz)
        }
        add_action(f"Take{index}", rig, curves)
    return rig


def perform(rig, speeds, frames):
    for frame, speed in speeds.items():
        animgraph.set_parameter(rig, "speed", speed, frame=frame)
    heads = np.array([world_matrices(rig, frame)[:, :3, 3] for frame in frames])
    return dict(zip(rig.pose.bones.keys(), heads.swapaxes(0, 1), strict=True))


def test_raw_takes_and_loops_on_the_spot_make_one_character_who_goes_straight_ahead():
    raw = stepping(6, travels=True, vigour=(0, 0, 1, 1, 1, 0, 0), yaw=2.5, place=4 - 3j, rise=0.25)
    rig = add_takes(breathing(yaw=-1.2, place=2j), raw, stepping(2 / 3, RUN, phase=0.6), jumping())
    before = {action: keys(action) for action in bpy.data.actions}
    build(root_motion="object")
    assert not messages(rig) and {action: keys(action) for action in before} == before
    places = perform(rig, {10: 0, 20: 1, 70: 1, 85: 2}, range(1, 126))
    hips, toes = places["hips"], np.array([places["toe.L"], places["toe.R"]])
    assert np.abs(hips[:9, :2]).max() < 0.01 and np.abs(hips[:, 0]).max() < 0.05
    assert (hips[20, 1] - hips[68, 1], hips[90, 1] - hips[114, 1]) == pytest.approx((2.2, 3.3), rel=0.04)
    assert np.abs(np.diff(hips, 2, axis=0)).max() < 0.025
    assert (places["thigh.L"] - places["thigh.R"])[:, 0].min() > 0.199
    lowest = toes[..., 2].min(axis=0)
    assert [*lowest[:9], *lowest[20:70]] == pytest.approx([0.02] * 59, abs=0.005) and lowest.min() > -0.01
    assert np.median(np.abs(np.diff(toes[:, 22:70, 1])).min(axis=0)) < 0.002


@pytest.mark.parametrize("vigour", [(1, 1), (0, 0, 1, 1, 1)])
def test_without_an_idle_it_stands_in_its_place_on_both_feet(vigour):
    rig = add_takes(stepping(5.3, travels=True, vigour=vigour, yaw=-2, place=5j))
    build(root_motion="object")
    places = perform(rig, {}, [1, 20, 100])
    assert np.abs(places["hips"][:, :2]).max() < 0.02 and not messages(rig)
    left, right = places["foot.L"], places["foot.R"]
    assert left - right == pytest.approx(np.tile((0.2, 0, 0), (3, 1)), abs=0.03)
    assert left[:, 2] == pytest.approx(0.08, abs=0.01) and np.abs(left[:, 1]).max() < 0.1


def test_loops_that_all_face_another_way_than_the_rig_keep_that_way():
    rig = add_takes(breathing(yaw=np.pi / 2), stepping(1, yaw=np.pi / 2))
    build(root_motion="object")
    assert np.diff(perform(rig, {1: 1}, [1, 25])["hips"], axis=0)[0] == pytest.approx((1.1, 0, 0), abs=0.03)


def test_a_rig_that_stands_on_the_floor_by_a_posed_root_stays_there():
    rig = add_takes(breathing(), stepping(1))
    rig.data.transform(Matrix.Translation((0, 0, -1)))
    rig.pose.bones["root"].location.z = 1
    build()
    assert perform(rig, {}, [5])["toe.L"][0, 2] == pytest.approx(0.02, abs=1e-3)


@pytest.mark.slow
def test_a_rig_that_stands_by_its_pose_does_so_with_a_graph_that_is_chosen_in_the_panel():
    rig = open_rig("data/gltf/RobotExpressive.glb")
    rig.animgraph.graph = add_graph({"walk": clip("Walking")})
    assert world_matrices(rig, 1)[rig.pose.bones.find("Foot.L"), 2, 3] == pytest.approx(0.1, abs=0.4)


@pytest.mark.slow
@pytest.mark.parametrize("has_clips", [True, False])
def test_a_retargeted_walk_is_on_the_floor_although_the_rest_pose_is_under_it(has_clips):
    rig = bpy.context.view_layer.objects.active = open_rig("data/gltf/RobotExpressive.glb")
    bpy.data.batch_remove([] if has_clips else list(bpy.data.actions))
    build(walk=animgraph.import_clips([shared("data/bvh/cmu16/16_15_walk.bvh")])[0].name)
    places = perform(rig, {10: 0, 20: 1}, range(1, 50))
    assert np.minimum(places["Foot.L"], places["Foot.R"])[:, 2] == pytest.approx(0.03, abs=0.1)


def test_what_is_missing_is_said_before_anything_is_built():
    rig = add_takes(breathing(), jumping())
    add_action("Paws", rig, {bone("paw"): {0: 0, 9: 1}})
    for chosen, told in (
        ({}, r"\(1 idle, 1 jump\) walks or runs"),
        ({"walk": "Paws"}, "keys no bone of rig"),
    ):
        with pytest.raises(RuntimeError, match=told):
            build(**chosen)
    assert not bpy.data.node_groups
    assert next(shortcomings({"idle": "Take0"}, {})) == ("There is no walk and no run", True)
    measures = finish(measures_of(rig, bpy.data.actions))
    told = [
        each.text.partition(":")[0] for each in shortcomings({"walk": "Take0", "jump": "Take1"}, measures)
    ]
    assert told == ["Walk", "No idle", "No run"]


def measured(rig, action):
    return finish(measures_of(rig, [action]))[action.name]


def test_measures_follow_the_action_and_the_rig():
    rig, action = add_takes(stepping(1, travels=True, way=-1, place=-2 - 3j)), bpy.data.actions[0]
    found = measured(rig, action)
    assert found == animgraph.measure_clip(rig, action)
    assert (found.kind, found.is_loop, found.is_in_place) == ("walk", True, False)
    assert (abs(found.direction), *found.offset) == pytest.approx((np.pi, 2, 3), abs=0.03)
    rig.scale = 2, 2, 2
    bpy.context.view_layer.update()
    assert measured(rig, action).speed == pytest.approx(2 * found.speed)
    action.animgraph.frame_rate = 48
    assert measured(rig, action).speed == pytest.approx(4 * found.speed, rel=0.02)
    assert measured(rig, add_action("Paws", rig, {bone("paw"): {0: 0, 9: 1}})) is None


@pytest.mark.slow
def test_the_plainest_idle_is_chosen_although_it_crouches():
    rig = open_rig("data/blend/red_robot.blend")
    assert choose(finish(candidates(rig, bpy.data.actions, {})), {})["idle"] == "Idle-cycle"


def test_clips_whose_names_say_nothing_are_measured_only_if_the_others_fall_short():
    rig = add_takes(breathing(), stepping(1), stepping(2 / 3, RUN), jumping())
    for action, name in zip(list(bpy.data.actions), ("Idle", "Walk", "Take", "Punch"), strict=True):
        action.name = name
    assert finish(candidates(rig, bpy.data.actions, {}, {"idle", "walk"})).keys() == {"Idle", "Walk"}
    assert choose(finish(candidates(rig, bpy.data.actions, {})), {}) == {
        "idle": "Idle",
        "walk": "Walk",
        "run": "Take",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "kinds"),
    [
        ("gltf/Fox.glb", {"Survey": "idle", "Walk": "walk", "Run": "run"}),
        (
            "gltf/RobotExpressive.glb",
            {"Idle": "idle", "Walking": "walk", "Running": "run", "Jump": "jump", "WalkJump": "jump"},
        ),
        (
            "downloads/quaternius_cow/Cow.fbx",
            {"Idle": "idle", "Walk": "walk", "WalkSlow": "walk", "Run": "run", "Jump": "jump"},
        ),
    ],
)
def test_downloaded_clips_are_classed_without_their_names(path, kinds):
    rig, found = open_rig(f"data/{path}"), {}
    for index, action in enumerate(list(bpy.data.actions)):
        name, action.name = action.name.split("|")[-1].removesuffix(f"_{rig.name}"), f"Take{index}"
        if (measures := measured(rig, action)) and measures.kind != "other":
            found[name] = measures.kind
    assert found == kinds
