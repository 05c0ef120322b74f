"""Drags the demo's rig, a parent, a target, a collider and a bone with the mouse, in a real window.

Its argument, if wanted, is a folder for pictures.
"""

from pathlib import Path

from window import arguments, main

VIEWPORT = "VIEW_3D"


def script(window):
    import numpy as np
    from mathutils import Quaternion

    import animgraph
    from animgraph.animgraph_addon.tools.dynamics.drag_preview import drag_preview

    bpy, drawn, overheard = window.bpy, [], []
    scene = bpy.context.scene

    def rig():
        return bpy.data.objects["Demo"]

    def tip():
        return np.array(rig().pose.bones["ponytail.5"].tail)

    def channels():
        return np.array([bone.matrix_basis for bone in rig().pose.bones])

    def exact():
        bone = animgraph.evaluate(rig(), bpy.context.scene.frame_current)["ponytail.5"]
        return np.array(bone.point((0, rig().data.bones["ponytail.5"].length, 0)))

    def picture(name):
        for folder in arguments():
            area = window.area(VIEWPORT)
            window.capture(Path(folder, f"{name}.png"), (area.x, area.y, area.width, area.height))

    def select(obj):
        for each in bpy.context.scene.objects:
            each.select_set(each == obj)
        bpy.context.view_layer.objects.active = obj

    def drag(key, name, way=(35, 0), ending="LEFTMOUSE"):
        """A script that evaluates the scene on the way gets the frame's pose."""
        x, y = window.at(VIEWPORT, 0.45, 0.8)
        yield from window.move((x, y))
        yield from window.press(key)
        swung = 0.0
        for step in range(1, 8):
            window.pointer = x + way[0] * step, y + way[1] * step
            window.send("MOUSEMOVE", "NOTHING")
            yield
            if step == 7:
                picture(name)
            if not window.window.screen.is_animation_playing:
                yield
                bpy.context.view_layer.update()
                assert np.abs(tip() - overheard[-1]).max() == 0
            swung = max(swung, drawn[-1][0])
        yield from window.press(ending)
        print(f"{name}: the tip was drawn up to {swung * 100:.1f} cm off the frame's pose")
        assert swung > 0.02 and drag_preview.is_shown

    def settled():
        yield from window.until(lambda: not drag_preview.is_shown, 120)
        yield from window.wait()
        assert drawn[-1] == (0, False) and all(is_told for off, is_told in drawn if off)

    bpy.data.batch_remove(bpy.data.objects[:])
    yield from window.search(VIEWPORT, "animgraph demo")
    yield from window.wait(0.5)
    scene.animgraph.show_lanes = scene.animgraph.show_root_path = False
    # Drawing in software takes most of the time.
    bpy.context.preferences.system.viewport_aa = "OFF"
    for area in window.window.screen.areas:
        area.type = area.type if area.type == VIEWPORT else "INFO"
    rig().animgraph.show_dynamics = bool(arguments())
    scene.frame_set(1)
    view = window.area(VIEWPORT).spaces.active.region_3d
    view.view_rotation, view.view_location, view.view_distance = (0.5, 0.5, 0.5, 0.5), (0, 0.7, 1.1), 4
    bpy.app.handlers.depsgraph_update_post.append(lambda *_: overheard.append(tip()))
    bpy.app.handlers.frame_change_post.append(lambda *_: overheard.append(tip()))
    bpy.types.SpaceView3D.draw_handler_add(
        lambda: drawn.append((np.linalg.norm(tip() - overheard[-1]), drag_preview.is_shown)),
        (),
        "WINDOW",
        "POST_VIEW",
    )
    select(rig())
    rig().update_tag()
    yield from window.wait(0.2)
    before, at_rest = channels(), tip()

    yield from drag("G", "moved")
    assert np.array_equal(channels(), before)
    yield from settled()
    assert np.array_equal(channels(), before) and np.array_equal(tip(), at_rest)
    count = len(overheard)
    yield from window.wait(0.8)
    assert len(overheard) == count, "nothing is evaluated while nothing moves"
    picture("settled")

    yield from drag("R", "turned", (0, -40))
    yield from window.press("Z", ctrl=True)
    assert not drag_preview.is_shown and np.array_equal(tip(), at_rest)

    bpy.context.scene.collection.objects.link(cart := bpy.data.objects.new("Cart", None))
    rig().parent = cart
    select(cart)
    yield from drag("G", "parent", (-35, 0))
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(Path(bpy.app.tempdir, "swing.blend"))), copy=True)
    assert not drag_preview.is_shown
    with bpy.data.libraries.load(path) as (_, loaded):
        loaded.objects = ["Demo"]
    assert np.array_equal([bone.matrix_basis for bone in loaded.objects[0].pose.bones], before)
    loaded.objects[0].name = "Saved"
    bpy.data.objects.remove(loaded.objects[0])

    nodes = rig().animgraph.graph.nodes
    target = next(obj for obj in bpy.data.objects if "Ball" in obj.name)
    bpy.context.scene.frame_set(11 * bpy.context.scene.render.fps)
    view.view_location = rig().matrix_world @ rig().pose.bones["head"].head
    select(target)
    yield from drag("G", "target", (0, -30))
    yield from window.press("RIGHT_ARROW")
    assert not drag_preview.is_shown and drawn[-1] == (0, False)

    bpy.context.scene.frame_set(1)
    view.view_location = (0, 0.7, 1.1)
    bpy.context.scene.collection.objects.link(ball := bpy.data.objects.new("Fist", None))
    ball.location = rig().matrix_world @ rig().pose.bones["ponytail.4"].head
    ball.location.y += 0.25
    sphere = nodes["Ponytail"].settings.spherical_limits.add()
    sphere.driving_object, sphere.radius = ball, 0.1
    select(ball)
    yield from window.wait(0.2)
    yield from drag("G", "collider", (-9, 0))
    bpy.context.scene.frame_set(2)

    select(rig())
    yield from window.press("SPACE")
    yield from drag("G", "playing")
    yield from settled()
    yield from window.press("SPACE")
    assert np.abs(tip() - exact()).max() < 1e-5

    scene = bpy.context.scene
    scene.frame_set(1)
    view.view_location, before = rig().matrix_world @ rig().pose.bones["hips"].head, channels()
    with window.within(VIEWPORT):
        bpy.ops.object.mode_set(mode="POSE")
    held, index = rig().pose.bones["ponytail.3"], rig().pose.bones.find("ponytail.3")
    held.lock_rotation, held.lock_rotation_w, held.lock_rotations_4d = (True,) * 3, True, True
    for bone in rig().data.bones:
        bone.select = bone.name in ("head", held.name)
    scene.tool_settings.use_keyframe_insert_auto = True
    scene.tool_settings.transform_pivot_point = "INDIVIDUAL_ORIGINS"
    bpy.context.preferences.edit.use_auto_keyframe_insert_needed = False
    yield from drag("R", "bone", (40, -20))
    curves, path = rig().animation_data.action.fcurves, held.path_from_id("rotation_quaternion")
    keyed = Quaternion([curves.find(path, index=part).evaluate(1) for part in range(4)])
    assert np.allclose(keyed.to_matrix(), before[index, :3, :3], atol=1e-5), "auto-key has the frame's pose"


if __name__ == "__main__":
    main(script, __file__, seconds=600)
