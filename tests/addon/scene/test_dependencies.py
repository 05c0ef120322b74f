"""An edit to what a recorded input depends on shows, also if the present frame stays as it is."""

import bpy
import pytest

from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.scene import vertex_weights
from support.blender.rigs import add_empty, key
from support.blender.scenes import add_action, add_face, add_rig, add_runner, evaluated, go, location, play

THERE_AND_BACK = {1: 0, 10: 1, 20: 0}


def read(rig, block, path="", kind="SINGLE_PROP"):
    driver = rig.driver_add('["speed"]').driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type, target = kind, variable.targets[0]
    if kind == "SINGLE_PROP":
        target.id_type = block.id_type
    if block:
        target.id = block
    target.data_path = path
    return target


def keyed(block, path):
    """Returns an edit that halves the keys."""
    play(block, action := add_action("Move", block, {path: THERE_AND_BACK}))

    def edit():
        for curve in versions.all_fcurves(action):
            curve.keyframe_points[1].co.y /= 2
        action.update_tag()

    return edit


def through_shape_keys(rig):
    shapes = add_face(add_rig("Other"))
    read(rig, bpy.data.objects[shapes.user.name], 'data.shape_keys.key_blocks["Smile"].value')
    return keyed(shapes, 'key_blocks["Smile"].value')


def through_the_scenes_camera(rig):
    bpy.context.scene.camera = camera = add_empty()
    read(rig, None, "camera.location.x", "CONTEXT_PROP")
    return keyed(camera, "location")


def by_python(rig):
    edit = keyed(add_empty("Dial"), "location")
    rig.driver_add('["speed"]').driver.expression = "dial(frame)"
    (curve,) = versions.all_fcurves(bpy.data.actions["Move"])
    bpy.app.driver_namespace["dial"] = curve.evaluate
    return edit


def inherited_rotation(rig):
    other = add_rig("Other")
    other.pose.bones["hip"].rotation_mode = "XYZ"
    key(other.pose.bones["hip"], rotation_euler={at: (-angle, 0, 0) for at, angle in THERE_AND_BACK.items()})
    target = read(rig, other, kind="TRANSFORMS")
    target.bone_target, target.transform_type = "foot", "LOC_Y"
    return lambda: setattr(other.data.bones["knee"], "use_inherit_rotation", False)


def ik_lock(rig):
    other, ball = add_rig("Other"), add_empty(location=(0, 0, 3))
    keyed(ball, "location")
    other.pose.bones["foot"].constraints.new("IK").target = ball
    read(rig, other, kind="TRANSFORMS").bone_target = "foot"
    hip = other.pose.bones["hip"]
    return lambda: [setattr(hip, f"lock_ik_{axis}", True) for axis in "xyz"]


def weights(rig):
    other, empty = add_rig("Other"), add_empty()
    key(other.pose.bones["hip"], location={at: (x, 0, 0) for at, x in THERE_AND_BACK.items()})
    empty.parent = mesh = bpy.data.objects[add_face(other).user.name]
    empty.parent_type = "VERTEX"
    mesh.modifiers.new("Skin", "ARMATURE").object = other
    (group := mesh.vertex_groups.new(name="hip")).add([0], 1, "REPLACE")
    read(rig, empty, kind="TRANSFORMS")
    return lambda: (group.remove([0]), mesh.data.update())


@pytest.mark.parametrize(
    "set_up", [through_shape_keys, through_the_scenes_camera, by_python, inherited_rotation, ik_lock, weights]
)
def test_an_edit_that_leaves_the_present_frame_alone_changes_the_pose(set_up, request):
    paths = bpy.context.preferences.filepaths
    earlier, paths.use_scripts_auto_execute = paths.use_scripts_auto_execute, True
    request.addfinalizer(lambda: setattr(paths, "use_scripts_auto_execute", earlier))
    edit = set_up(rig := add_runner())
    before = location(rig, 20)
    edit()
    after = location(rig, 20)
    rig.animgraph.enabled, travel = False, 0
    for frame in range(2, 21):
        go(frame)
        travel += evaluated(rig)["speed"]
    assert after == pytest.approx(travel, abs=1e-4) and abs(after - before) > 0.1


def test_weights_are_read_again_only_when_their_mesh_is_edited():
    edit = weights(rig := add_runner())
    mesh = bpy.data.objects["Face"].data
    location(rig, 5)
    known = vertex_weights.weights_of(mesh)
    rig.location.y += 1
    bpy.context.view_layer.update()
    assert vertex_weights.weights_of(mesh) is known
    edit()
    bpy.context.view_layer.update()
    assert vertex_weights.weights_of(mesh) != known
