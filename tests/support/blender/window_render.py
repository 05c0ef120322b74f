"""Renders a file's animation in a real window, while the user goes on working, and checks each picture."""

from pathlib import Path

from window import arguments, main


def script(window):
    import numpy as np

    import animgraph

    bpy, path = window.bpy, Path(arguments()[0])
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False)
    yield from window.wait()
    bpy.context.preferences.view.render_display_type = "NONE"
    scene = bpy.data.scenes[0]
    scene.render.filepath = str(path.with_name("window"))
    # The render's own thread must now record.
    next(obj for obj in scene.objects if obj.animgraph.recording).animation_data.drivers[
        0
    ].driver.expression += " / 2"
    with window.within("VIEW_3D"):
        bpy.ops.render.render("INVOKE_DEFAULT", animation=True)
    assert bpy.app.is_job_running("RENDER")
    while bpy.app.is_job_running("RENDER"):
        yield from window.move(window.at("VIEW_3D", 0.5, 0.5))
        yield from window.press("RIGHT_ARROW")

    def pixels(name):
        return np.array(bpy.data.images.load(str(path.with_name(name))).pixels[:])

    for frame in range(scene.frame_end, scene.frame_start - 1, -1):
        animgraph.reinitialise(bpy.data.objects["Rig"])
        scene.frame_set(frame)
        scene.render.filepath = str(path.with_name(f"still{frame}.png"))
        bpy.ops.render.render(write_still=True)
        picture = pixels(f"window{frame:04}.png")
        assert picture.any() and np.array_equal(picture, pixels(f"still{frame}.png")), frame
    assert not np.array_equal(picture, pixels(f"window{scene.frame_end:04}.png"))
    yield from undo_during_playback(window)
    yield from catch_up(window, path.with_name("saved.blend"))


def undo_during_playback(window):
    bpy = window.bpy

    def is_moving():
        seen = set()
        for _ in range(6):
            yield from window.wait(0.05)
            seen.add(bpy.data.objects["Rig"].pose.bones["base"].location.x)
        return len(seen) > 1

    with window.within("VIEW_3D"):
        bpy.ops.screen.animation_play()
        bpy.ops.ed.undo_push(message="Start")
        nodes = bpy.data.node_groups["Graph"].nodes
        nodes.remove(nodes["clip"])
        bpy.ops.ed.undo_push(message="Delete")
    assert not (yield from is_moving())
    for is_redo in (False, True, False):
        yield from window.press("Z", ctrl=True, shift=is_redo)
        assert window.window.screen.is_animation_playing and (yield from is_moving()) != is_redo


def catch_up(window, path):
    """After a move with the mouse, a driven rig comes right by itself, and what is not keyed stays."""
    import animgraph
    from animgraph.animgraph_addon.live.session import session

    bpy = window.bpy
    with window.within("VIEW_3D"):
        bpy.ops.screen.animation_cancel()
    yield from window.press("Z", ctrl=True)
    scene = bpy.context.scene
    rig, camera = next(obj for obj in scene.objects if obj.animgraph.recording), scene.camera
    tie = rig.constraints.new("COPY_LOCATION")
    tie.target, tie.use_offset = bpy.data.objects.new("Handle", None), True
    scene.collection.objects.link(handle := tie.target)
    handle.driver_add("location", 2).driver.expression = "frame / 50"
    handle.constraints.new("LIMIT_SCALE")
    camera.keyframe_insert("location")
    scene.frame_set(scene.frame_end)

    def pose():
        return [bone.matrix.copy() for bone in rig.pose.bones]

    def problems():
        return session.rigs[rig.session_uid].problems()

    for handlers in ([], [lambda *_: None]):
        bpy.app.handlers.frame_change_post.extend(handlers)
        yield from window.wait(0.3)
        camera.location.x, before = 5, pose()
        for obj in scene.objects:
            obj.select_set(obj == handle)
        yield from window.move(window.at("VIEW_3D", 0.5, 0.5))
        yield from window.press("G")
        yield from window.move(window.at("VIEW_3D", 0.6, 0.7))
        yield from window.wait(0.4)
        assert "catching up" in str(problems())
        yield from window.press("RET")
        yield from window.until(lambda: not problems())
        yield from window.wait(0.5)
        shown = pose()
        assert (camera.location.x, shown != before, len(bpy.data.scenes)) == (5, True, 1)
        scene.frame_end += 5
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
        yield from window.wait(0.5)
        assert camera.location.x == 5
        animgraph.reinitialise(rig)
        scene.frame_set(scene.frame_current)
        assert pose() == shown


if __name__ == "__main__":
    main(script, __file__)
