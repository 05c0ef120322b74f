"""Measure what the overlays add to playback in a real window, on a graph of 100 nodes.

python scripts/benchmark_overlays.py     needs `blender` on the PATH, and a display
"""

import statistics
import time
from typing import Any

from window import Steps, Window, main

ROUNDS, SECONDS = 12, 5.0
#: A frame rate that playback never reaches.
_UNCAPPED = 1000
SWITCHES = ("show_activity", "show_board", "show_lanes", "show_root_path", "show_targets")


def hundred_nodes(actions: list[str]) -> Any:
    """A state machine over eight trees of blends, a Look At, and the Output."""
    from animgraph.runtime import Graph, Link, NodeDescription, Parameter

    nodes = {"mix": NodeDescription("parameter", {"name": "mix"})}

    def add(kind: str, **settings: Any) -> Any:
        nodes[name := f"{kind} {len(nodes)}"] = NodeDescription(kind, settings)
        return Link(name)

    def blended(count: int) -> Any:
        if count == 1:
            return add("clip", action=actions[len(nodes) % len(actions)], root_horizontal=True)
        halves = [
            {"pose": blended(part), "position": at}
            for at, part in enumerate((count // 2, count - count // 2))
        ]
        return add("blend_1d", position=Link("mix"), inputs=halves)

    states = [{"name": f"S{i}", "pose": add("speed", pose=blended(6))} for i in range(8)]
    ways = [
        {"from": f"S{i}", "to": f"S{(i + 1) % 8}", "wait_for": "finished", "duration": 0.005}
        for i in range(8)
    ]
    machine = add("state_machine", inputs=states, transitions=ways)
    add("output", pose=add("look_at", pose=machine, bone_to_modify="head", look_at_location=(1, -2, 1.5)))
    assert len(nodes) == 100
    return Graph(nodes, {"mix": Parameter("number", 0.5)})


def frame_time(window: Window) -> Steps:
    """The frame time of Blender's own playback, as fast as it will go."""
    bpy, stamps = window.bpy, []

    def stamp(*_: object) -> None:
        stamps.append(time.perf_counter())

    with window.within("VIEW_3D"):
        bpy.ops.screen.animation_play()
    yield from window.wait(0.2)
    bpy.app.handlers.frame_change_post.append(stamp)
    yield from window.wait(SECONDS)
    bpy.app.handlers.frame_change_post.remove(stamp)
    with window.within("VIEW_3D"):
        bpy.ops.screen.animation_cancel()
    yield from window.wait(0.1)
    return (stamps[-1] - stamps[0]) / (len(stamps) - 1)


def measure(window: Window) -> Steps:
    import animgraph
    from animgraph.animgraph_addon.editor.editing.build import build_tree
    from animgraph.animgraph_addon.overlays import screen

    bpy, scene = window.bpy, window.context.scene
    yield from window.press("ESC")
    bpy.data.batch_remove(bpy.data.objects[:])
    rig: Any = animgraph.add_demo()
    # Without meshes, grid and smoothing a frame is as cheap as it gets, so that the overlays count for most.
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj != rig])
    overlay = window.area("VIEW_3D").spaces.active.overlay
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_outline_selected = False
    system = window.context.preferences.system
    system.viewport_aa, system.use_overlay_smooth_wire = "OFF", False
    for action in bpy.data.actions:
        action.animgraph.frame_rate = _UNCAPPED
    animgraph.attach(rig, tree := build_tree(hundred_nodes(["Walk", "Run"]), "Hundred"))
    for frame, rig["mix"] in ((1, 0.2), (scene.frame_end, 0.8)):
        rig.keyframe_insert('["mix"]', frame=frame)
    tree.nodes.active = next(node for node in tree.nodes if node.name.startswith("state_machine"))
    tree.nodes.active.select, scene.render.fps = True, _UNCAPPED
    with window.within("VIEW_3D"):
        bpy.ops.animgraph.open_editor()
    yield from window.wait(1)
    window.area("NODE_EDITOR").spaces.active.show_region_ui = False
    times: dict[str, list[float]] = {"shown": [], "hidden": [], "absent": []}
    for number in range(ROUNDS):
        for case, taken in list(times.items())[:: -1 if number % 2 else 1]:
            for name in SWITCHES:
                setattr(scene.animgraph, name, case == "shown")
            screen.unregister()
            if case != "absent":
                screen.register()
            taken.append((yield from frame_time(window)))
    print(f"A frame with no draw handlers: {1000 * statistics.median(times['absent']):.1f} ms")
    for case in ("shown", "hidden"):
        ratios = [own / bare - 1 for own, bare in zip(times[case], times["absent"], strict=True)]
        low, middle, high = statistics.quantiles(ratios)
        print(f"Overlays {case}: {middle:+.1%} (quartiles {low:+.1%} and {high:+.1%})")


if __name__ == "__main__":
    main(measure, __file__)
