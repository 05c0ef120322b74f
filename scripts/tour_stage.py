"""What the chapters of the tour share: the window, the rig, and where things are drawn."""

from pathlib import Path
from typing import Any

from window import Point, Steps, Window, arguments

EDITOR, VIEWPORT, TIMELINE = "NODE_EDITOR", "VIEW_3D", "DOPESHEET_EDITOR"


class Stage:
    def __init__(self, window: Window) -> None:
        import animgraph
        from animgraph.animgraph_addon.overlays.screen import screen
        from animgraph.animgraph_addon.ui.clip_list import browser

        self.browser = browser
        self.w, self.bpy, self.animgraph, self.screen = window, window.bpy, animgraph, screen
        self.folder = Path(arguments()[0]) if arguments() else None

    @property
    def rig(self) -> Any:
        return self.bpy.data.objects["Demo"]

    @property
    def tree(self) -> Any:
        return self.rig.animgraph.graph

    @property
    def scene(self) -> Any:
        return self.bpy.context.scene

    def lay_out(self) -> Steps:
        """Without the outliner and the properties, and with a timeline that has room for lanes."""
        w = self.w
        for kind in ("OUTLINER", "PROPERTIES"):
            with w.within(kind):
                self.bpy.ops.screen.area_close()
            yield from w.wait()
        x, top = w.at(TIMELINE, 0.5, 0)[0], w.area(TIMELINE).y + w.area(TIMELINE).height + 1
        yield from w.drag((x, top), (x, top + 60))
        space = w.area(VIEWPORT).spaces.active
        space.show_region_toolbar = space.show_region_tool_header = space.show_gizmo_navigate = False
        space.overlay.show_text = space.overlay.show_cursor = space.overlay.show_relationship_lines = False
        space.overlay.show_outline_selected = False
        if not self.folder:
            # Without a graphics card, drawing takes most of the time.
            space.show_object_viewport_mesh = space.overlay.show_floor = False
            self.bpy.context.preferences.system.viewport_aa = "OFF"

    def confirm(self) -> Steps:
        """Press the last button of a dialog that has a list of clips."""
        yield from self.w.until(lambda: not self.browser.measure())
        yield from self.w.wait()
        dialog = self.browser.popup
        yield from self.w.click((dialog.x + dialog.width * 0.75, dialog.y + 28))
        assert not self.browser.is_open
        yield from self.w.wait(0.4)

    def look(self, at: tuple[float, float, float], distance: float) -> None:
        view = self.w.area(VIEWPORT).spaces.active.region_3d
        view.view_location, view.view_distance, view.view_rotation = at, distance, (0.72, 0.63, -0.19, -0.22)

    def picture(self, name: str, *editors: str) -> Steps:
        if self.folder:
            yield from self.w.shot(self.folder / f"{name}.png", *editors)

    def frame(self, *nodes: Any) -> Steps:
        from animgraph.animgraph_addon.ui.workspace import frame

        for node in self.tree.nodes:
            node.select = node in nodes
        yield from self.w.wait(0.2)
        with self.w.within(EDITOR):
            frame(only_selected=True)
        for node in nodes:
            node.select = False
        yield from self.w.wait()

    def select(self, node: Any) -> Steps:
        yield from self.w.click(self.header(node))
        assert self.tree.nodes.active == node

    def pixel(self, location: Point) -> Point:
        return self._in_window(EDITOR, self._canvas().pixel(location))

    def header(self, node: Any) -> Point:
        return self.pixel((node.location.x + node.width * 0.7, node.location.y - 10))

    def socket(self, socket: Any) -> Point:
        return self._in_window(EDITOR, self._canvas().socket(socket.node, socket))

    def handle(self, editor: str, name: str) -> Point:
        handles = self.screen.with_handles[self.w.region(editor).as_pointer()].handles
        return self._in_window(
            editor, next(handle for handle in reversed(handles) if handle.name == name).box.centre
        )

    def pose(self) -> list[float]:
        bones = self.rig.evaluated_get(self.bpy.context.evaluated_depsgraph_get()).pose.bones
        return [part for bone in bones for part in (*bone.head, *bone.tail)]

    def keys(self) -> int:
        from animgraph.animgraph_addon.data.animation import active_curves

        return sum(len(curve.keyframe_points) for curve in active_curves(self.rig).values())

    def _canvas(self) -> Any:
        from animgraph.animgraph_addon.overlays.canvas import Canvas

        return Canvas(self.w.region(EDITOR), self.bpy.context.preferences.system.ui_scale)

    def _in_window(self, editor: str, pixel: Point) -> Point:
        return self.w.region(editor).x + pixel[0], self.w.region(editor).y + pixel[1]
