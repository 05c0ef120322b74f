"""The chapters of the tour that show the demo character, and make the README's film."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tour_stage import EDITOR, TIMELINE, VIEWPORT, Stage
from window import Steps


class DemoChapters(Stage):
    def demo(self) -> Steps:
        """The mask on the bones, a collider's handles, and the moving picture."""
        w, data = self.w, self.bpy.data
        data.batch_remove([*data.objects, *data.actions, *data.node_groups])
        self.scene.frame_end = 250
        yield from w.search(VIEWPORT, "animgraph demo")
        yield from w.wait(0.5)
        self.rig.animgraph.show_dynamics = False
        self.scene.frame_set(75)
        mask = self.tree.nodes["Right Arm"]
        yield from self.frame(mask, self.tree.nodes["Wave"], self.tree.nodes["Greet"])
        yield from self.select(mask)
        yield from self.picture("mask", VIEWPORT, EDITOR)
        yield from w.click(self.handle(VIEWPORT, "bone forearm.R"))
        assert "forearm.R" not in mask.settings.mask
        yield from w.press("Z", ctrl=True)

        self.rig.animgraph.show_dynamics = True
        hair = self.tree.nodes["Ponytail"]
        yield from self.frame(hair)
        yield from self.select(hair)
        yield from self.picture("dynamics", VIEWPORT, EDITOR)
        x, y = self.handle(VIEWPORT, "capsule_limits 0 radius")
        radius = hair.settings.capsule_limits[0].radius
        yield from w.drag((x, y), (x + 15, y))
        assert 0.01 < abs(hair.settings.capsule_limits[0].radius - radius) < 0.07
        yield from w.press("Z", ctrl=True)
        yield from self.reach()
        if self.folder and shutil.which("convert"):
            yield from self.film(self.folder / "demo.gif")

    def reach(self) -> Steps:
        """The demo's skeletal controls, on a frame on which both act."""
        nodes = self.tree.nodes
        self.rig.animgraph.show_dynamics = False
        self.scene.frame_set(335)
        yield from self.frame(nodes["Look"], nodes["Reach"])
        yield from self.select(nodes["Reach"])
        yield from self.picture("reach", VIEWPORT, EDITOR)

    def crowd(self) -> Steps:
        """Copies of the demo character that stand, walk and run."""
        w = self.w
        yield from w.move(w.at(VIEWPORT, 0.2, 0.2))
        yield from w.press("SPACE", ctrl=True)
        with w.within(VIEWPORT):
            self.bpy.ops.mesh.primitive_plane_add(size=5)
        ground = self.bpy.data.objects["Plane"]
        self.rig.animgraph.show_dynamics = False
        crowd = self.animgraph.add_crowd(
            self.rig, ground, vary={"speed": (0, 3)}, count=9, spacing=1.1, pre_roll=1
        )
        assert sum(obj.type == "ARMATURE" for obj in crowd.objects) == 9
        for obj in (ground, self.rig, *self.rig.children_recursive):
            obj.hide_set(True)
        self.scene.frame_set(20)
        space = w.area(VIEWPORT).spaces.active
        space.overlay.show_bones = space.show_region_ui = False
        space.region_3d.view_location, space.region_3d.view_distance = (0, 0, 0.6), 6
        yield from w.wait(0.5)
        yield from self.picture("crowd", VIEWPORT)

    def film(self, path: Path) -> Steps:
        nodes = self.tree.nodes
        self.rig.animgraph.show_dynamics = self.w.area(EDITOR).spaces.active.show_region_ui = False
        yield from self.frame(*(nodes[name] for name in ("Speed", "Run", "Wave Now", "Greet")))
        nodes.active = None
        with tempfile.TemporaryDirectory() as folder:
            for frame in range(21, 291, 3):
                self.scene.frame_set(frame)
                yield from self.w.shot(Path(folder) / f"{frame:04}.png", VIEWPORT, EDITOR, TIMELINE)
            frames = sorted(Path(folder).iterdir())
            shrink: list[Any] = [
                "-resize",
                "1000x",
                "+dither",
                "-remap",
                frames[20],
                "-layers",
                "OptimizeTransparency",
            ]
            subprocess.run(["convert", "-delay", "10", *frames, *shrink, path], check=True)
