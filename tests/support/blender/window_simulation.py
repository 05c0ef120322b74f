"""Jumps far into a shot in which a rig follows a falling body, and interrupts the slow simulation."""

import time

from window import main

VIEWPORT, LATE = "VIEW_3D", 150


def script(window):
    import animgraph
    from animgraph.animgraph_addon.live.recorder import recorder
    from animgraph.animgraph_addon.live.scheduler import scheduler
    from animgraph.animgraph_addon.live.view import rigs_behind

    bpy = window.bpy
    bpy.data.batch_remove(bpy.data.objects[:])
    scene, rig = bpy.context.scene, animgraph.add_demo()
    rig.animation_data.action = None
    with window.within(VIEWPORT):
        bpy.ops.mesh.primitive_cube_add(location=(3, 0, 0))
        bpy.ops.rigidbody.object_add()
    scene.frame_end = scene.rigidbody_world.point_cache.frame_end = LATE
    scene.gravity = (0, 0, -0.1)
    driver = rig.driver_add('["speed"]').driver
    driver.expression, variable = "-z", driver.variables.new()
    variable.name, variable.type = "z", "TRANSFORMS"
    variable.targets[0].id, variable.targets[0].transform_type = bpy.data.objects["Cube"], "LOC_Z"
    bpy.app.handlers.frame_change_pre.append(lambda *_: time.sleep(0.02))
    for child in rig.children:
        child.hide_viewport = True
    yield from window.move(window.at(VIEWPORT, 0.5, 0.5))

    def is_under_way():
        return recorder.is_busy and 1 < scene.frame_current < LATE

    yield from window.press("RIGHT_ARROW", shift=True)
    yield from window.until(is_under_way)
    yield from window.move(window.at(VIEWPORT, 0.6, 0.5))
    assert is_under_way()
    yield from window.press("ESC")
    yield from window.wait(1)
    assert scene.frame_current == LATE and scheduler.is_stopped and rigs_behind() and not recorder.is_busy

    yield from window.press("LEFT_ARROW")
    yield from window.until(is_under_way)
    # The key finds the scene back on its frame.
    yield from window.press("LEFT_ARROW")
    yield from window.until(lambda: not (recorder.is_busy or rigs_behind()), 240)
    assert scene.frame_current == LATE - 2
    settled = [bone.matrix_basis.copy() for bone in rig.pose.bones]
    animgraph.record_inputs(rig, LATE - 2)
    scene.frame_set(LATE - 2)
    assert settled == [bone.matrix_basis for bone in rig.pose.bones]
    assert animgraph.get_parameter(rig, "speed", LATE - 2) > 0.1


if __name__ == "__main__":
    main(script, __file__, seconds=600)
