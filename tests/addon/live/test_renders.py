"""A frame is a frame: played, jumped to, reopened, rendered and baked."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.files import characters
from support.blender.scenes import add_action, attach, difference, go, matrices
from support.graphs import blend, clip, link
from support.processes import python, shared

FRAME, LAST = 40, 60
#: Prints nothing. Saves the bones' matrices on the frames given, in that order, and a picture.
ELSEWHERE = """
    import sys, bpy, numpy as np
    path, with_add_on, *frames = sys.argv[1:]
    if with_add_on == "True":
        import animgraph
        animgraph.register()
    bpy.ops.wm.open_mainfile(filepath=path)
    scene = bpy.context.scene
    scene.frame_start = scene.frame_end = 40
    scene.render.filepath = path + "."
    bpy.ops.render.render(animation=True)
    poses = []
    for frame in frames:
        scene.frame_set(int(frame))
        poses.append([np.array(bone.matrix) for bone in bpy.data.objects["Rig"].pose.bones])
    np.save(path + ".npy", poses)
"""


def fox():
    characters.open_file(shared("data/gltf/Fox.glb"))
    rig = bpy.data.objects["root"]
    nodes = {name: clip(name) for name in ("Survey", "Walk", "Run")}
    attach(
        rig,
        nodes | {"move": blend(link("speed"), {"Survey": 0, "Walk": 1.15, "Run": 3})},
        {"speed": "number"},
    )
    return rig, 190


def demo():
    return animgraph.add_demo(), 2


def set_up_camera(size):
    scene, camera = bpy.context.scene, bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(camera)
    scene.camera, camera.data.type, camera.data.ortho_scale = camera, "ORTHO", size
    camera.location, camera.rotation_euler = (size, 0, size * 0.35), (np.pi / 2, 0, np.pi / 2)
    render = scene.render
    render.engine, render.film_transparent, render.use_motion_blur = "CYCLES", True, True
    render.resolution_x = render.resolution_y = 96
    render.motion_blur_shutter, scene.cycles.samples, scene.cycles.use_denoising = 1, 16, False


def silhouette(path):
    image = bpy.data.images.load(str(path))
    return np.array(image.pixels[:])[3::4]


def rendered(folder, name, frame=FRAME):
    """With the viewport on another frame."""
    scene = bpy.context.scene
    go(3)
    scene.frame_start = scene.frame_end = frame
    scene.render.filepath = str(folder / name)
    bpy.ops.render.render(animation=True)
    scene.frame_start, scene.frame_end = 1, LAST
    return silhouette(folder / f"{name}{frame:04}.png")


def elsewhere(path, with_add_on, frames):
    go(3)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    python(ELSEWHERE, path, with_add_on, *frames)
    return np.load(f"{path}.npy"), silhouette(f"{path}.{FRAME:04}.png")


def off_by(picture, reference):
    """As a fraction of the figure's area."""
    return np.abs(picture - reference).sum() / reference.sum()


@pytest.mark.slow
@pytest.mark.parametrize("character", [fox, demo])
def test_every_way_to_a_frame_gives_the_same_pose(tmp_path, character, record_property):
    rig, size = character()
    rig.name = "Rig"
    (tmp_path / "speed.csv").write_text("frame,speed\n1,0\n20,1.15\n50,3\n")
    animgraph.import_parameters(rig, tmp_path / "speed.csv")
    set_up_camera(size)
    played = np.array([matrices(rig, frame) for frame in range(1, LAST + 1)])
    order = np.random.default_rng(0).permutation(LAST)
    assert difference(played[10], played[FRAME])[0] > 10
    assert (np.array([matrices(rig, int(index) + 1) for index in order]) == played[order]).all()

    live = rendered(tmp_path, "live")
    poses, picture = elsewhere(tmp_path / "live.blend", True, order + 1)
    assert (poses == played[order]).all() and (picture == live).all()

    animgraph.bake(rig)
    poses, baked = elsewhere(tmp_path / "baked.blend", False, order + 1)
    angle, distance = difference(poses, played[order])
    assert angle < 1e-3 and distance < 1e-6 * size
    # Between frames the bake goes straight where the clips curve, so the blur is a little different.
    next_frame = off_by(rendered(tmp_path, "next", FRAME + 1), baked)
    bpy.context.scene.render.use_motion_blur = False
    sharp = rendered(tmp_path, "sharp")
    assert off_by(live, baked) < min(0.01, next_frame / 10, off_by(sharp, baked) / 5)
    rig.animgraph.enabled = True
    assert off_by(rendered(tmp_path, "sharp live"), sharp) < 1e-4
    record_property("pixels", np.array((off_by(live, baked), next_frame, off_by(sharp, baked))).tolist())


@pytest.mark.slow
@pytest.mark.parametrize("is_recorded", [True, False])
def test_other_keyed_values_do_not_freeze_in_the_render(tmp_path, is_recorded):
    """The object's path and a bone's own key must show, also when a driver makes us write late."""
    rig, size = demo()
    set_up_camera(size)
    bpy.context.scene.render.use_motion_blur, bpy.context.scene.frame_end = False, LAST
    bone = 'pose.bones["head"].scale'
    own_keys = {("location", 1): {3: -0.5, FRAME: 0.4}, (bone, 2): {3: 1, FRAME: 2}}
    add_action("", rig, own_keys, action=rig.animation_data.action).update_tag()
    rig.driver_add('["speed"]').driver.expression = f"sqrt(0.25) * (frame >= {FRAME})"
    if is_recorded:
        animgraph.record_inputs(rig)
    live = rendered(tmp_path, "live")
    animgraph.bake(rig)
    assert off_by(live, rendered(tmp_path, "baked")) < 1e-4


def test_hand_keys_and_a_travelling_object_render_as_their_bake(tmp_path):
    rig, size = demo()
    set_up_camera(size)
    bpy.context.scene.render.use_motion_blur, bpy.context.scene.frame_end = False, LAST
    walk = clip("Walk", root_horizontal=True, root_yaw=True, root_source="hips")
    layer = {"type": "add", "base": link("walk"), "additive": link("own")}
    out = {"type": "output", "pose": link("layer"), "root_motion": "object"}
    attach(rig, {"walk": walk, "own": {"type": "rig_pose"}, "layer": layer, "out": out})
    bow = {
        ('pose.bones["spine"].rotation_quaternion', 1): {3: 0, FRAME: 0.5},
        ("location", 1): {3: -0.5, FRAME: 0.4},
    }
    upright = rendered(tmp_path, "upright")
    add_action("", rig, bow, action=rig.animation_data.action).update_tag()
    live = rendered(tmp_path, "live")
    animgraph.bake(rig)
    assert off_by(live, rendered(tmp_path, "baked")) < 1e-3 < 0.2 < off_by(live, upright)
