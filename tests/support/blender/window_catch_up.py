"""Jumps far into the demo's shot and drags a hair setting there, in a real window.

Its arguments are the frame and, if wanted, a folder for pictures. It prints the longest waits for an event.
"""

import time
from pathlib import Path

from window import arguments, main

VIEWPORT, EDITOR = "VIEW_3D", "NODE_EDITOR"


def script(window):
    import numpy as np

    import animgraph
    from animgraph.animgraph_addon.live.scheduler import scheduler
    from animgraph.animgraph_addon.live.session import session

    bpy, (frame, *folder) = window.bpy, arguments()
    scene, frame = bpy.context.scene, int(frame)

    def pose():
        return np.array([bone.matrix_basis for bone in rig.pose.bones])

    def exact():
        animgraph.reinitialise(rig)
        scene.frame_set(scene.frame_current)
        assert not live.is_provisional
        return pose()

    def timed(what, steps):
        """In processor time, which leaves out the drawing by other threads and the sleep between events."""
        gaps = []
        for _ in steps:
            before = time.thread_time()
            yield
            gaps.append(time.thread_time() - before)
        print(f"{what}: {len(gaps)} rounds of events, the longest {max(gaps, default=0) * 1000:.0f} ms")

    def picture(name):
        for each in folder:
            yield from window.shot(Path(each, f"{name}.png"))

    def settled():
        return timed("Catching up", window.until(lambda: not live.is_provisional, 240))

    bpy.data.batch_remove(bpy.data.objects[:])
    yield from window.search(VIEWPORT, "animgraph demo")
    yield from window.wait(0.5)
    rig, scene.frame_end, scene.animgraph.show_lanes = bpy.data.objects["Demo"], frame, False
    scene.animgraph.show_root_path = False
    live, nodes = session.rig(rig), rig.animgraph.graph.nodes
    # It is running by then, so that the hair swings.
    animgraph.set_parameter(rig, "speed", 3.0, frame=400)
    animgraph.set_parameter(rig, "reach", False, frame=400)
    for node in nodes:
        node.select = node.name == "Ponytail"
    nodes.active = nodes["Ponytail"]
    yield from window.move(window.at(VIEWPORT, 0.5, 0.5))
    yield from timed("One frame on", window.press("RIGHT_ARROW"))

    yield from timed("The jump", window.press("RIGHT_ARROW", shift=True))
    assert scene.frame_current == frame and live.is_provisional
    yield from window.press("ESC")
    left = live.player.steps_to(frame)
    yield from window.wait(0.5)
    assert scheduler.is_stopped and live.is_provisional and live.player.steps_to(frame) == left
    yield from picture("stopped")
    # Blender adds a node from Python, which is no script of the user's.
    count = len(nodes)
    yield from window.search(EDITOR, "add priority select")
    assert len(nodes) == count + 1
    assert live.is_provisional
    yield from window.press("ESC")
    nodes.active, nodes["Ponytail"].select = nodes["Ponytail"], True
    yield from window.move(window.at(VIEWPORT, 0.5, 0.5))
    yield from window.press("LEFT_ARROW")
    yield from window.until(lambda: live.player.steps_to(frame) < left)
    yield from picture("catching-up")
    yield from settled()
    before = pose()

    x, y = yield from window.find(EDITOR, "stiffness")
    seen, stiffness = set(), nodes["Ponytail"].settings.stiffness
    window.send("LEFTMOUSE", "PRESS")
    for step in range(1, 11):
        yield from timed("A move of the slider", window.move((x + 6 * step, y)))
        seen.add(pose().tobytes())
    window.send("LEFTMOUSE", "RELEASE")
    assert nodes["Ponytail"].settings.stiffness > stiffness and live.is_provisional and len(seen) > 5
    guess = pose()
    yield from picture("dragged")
    yield from settled()
    after = pose()
    print(f"The provisional pose was off by {np.abs(guess - after).max():.4f}")
    assert np.abs(guess - after).max() < np.abs(before - after).max() / 4

    # Neither a script nor an operator that steps through the frames is given a provisional pose.
    assert np.array_equal(after, exact())
    yield from timed("Undo", window.press("Z", ctrl=True))
    rig, scene = bpy.data.objects["Demo"], bpy.context.scene
    assert live.is_provisional and rig.animgraph.graph.nodes["Ponytail"].settings.stiffness == stiffness
    animgraph.reinitialise(rig)
    scene.frame_set(1)
    scene.frame_start, scene.render.resolution_percentage = frame, 5
    scene.render.filepath, asked = str(Path(bpy.app.tempdir, "viewport")), []
    bpy.app.handlers.frame_change_post.append(
        lambda *_: asked.append((scene.frame_current, live.is_provisional))
    )
    yield from window.search(VIEWPORT, "viewport render animation")
    yield from window.until(lambda: frame in dict(asked))
    assert (frame, True) not in asked


if __name__ == "__main__":
    main(script, __file__, seconds=900)
