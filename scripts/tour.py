"""The five-minute tutorial, played in a real window, with each result checked.

python scripts/tour.py [DIR]     also writes the pictures of the README and the manual, as to docs/images

It needs `blender` on the PATH and a display. Cutting the pictures needs ImageMagick and xdotool.
"""

import tempfile
from pathlib import Path

from tour_demo import DemoChapters
from tour_stage import EDITOR, TIMELINE, VIEWPORT
from window import Steps, main


class Tour(DemoChapters):
    def play(self) -> Steps:
        for chapter in (
            self.curve,
            self.character,
            self.bone_map,
            self.by_hand,
            self.locomotion,
            self.perform,
            self.bake,
            self.demo,
            self.crowd,
        ):
            print(f"{chapter.__name__}: {chapter.__doc__}", flush=True)
            yield from chapter()

    def curve(self) -> Steps:
        """From an empty file to a character that walks a curve, in five actions."""
        from tour_downloads import write_downloads

        w = self.w
        yield from w.press("ESC")
        yield from self.lay_out()
        with tempfile.TemporaryDirectory() as folder:
            with w.within(VIEWPORT):
                character, walk = write_downloads(Path(folder))
            self.bpy.ops.ed.undo_push()
            yield from w.open_file(VIEWPORT, "animgraph vrm char", character)
            yield from w.open_file(VIEWPORT, "animgraph clips", walk)
        yield from w.search(VIEWPORT, "add curve path")
        self.look((0.8, 0, 0.7), 3.4)
        yield from w.click(w.at(VIEWPORT, 0.75, 0.9), "RIGHTMOUSE")
        yield from w.press("UP_ARROW")
        yield from w.press("RET")
        yield from w.until(lambda: self.browser.motion("Walking")[0] == "Walk")
        yield from self.picture("walk_dialog", VIEWPORT)
        yield from self.confirm()
        rig = self.bpy.data.objects["Character"]
        assert not self.animgraph.problems(rig), self.animgraph.problems(rig)
        yield from w.move(w.at(VIEWPORT, 0.3, 0.3))
        yield from w.press("SPACE")
        yield from w.until(lambda: self.scene.frame_current > 5)
        yield from w.press("SPACE")
        self.scene.frame_set(42)
        self.look((0, 0, 0.85), 2.2)
        yield from self.picture("walk", VIEWPORT, EDITOR)
        self.scene.frame_set(250)
        x, y, _ = rig.matrix_world @ rig.pose.bones["hips"].head
        assert abs(x - 2) < 0.25 and abs(y) < 0.15, (x, y)
        with w.within(EDITOR):
            self.bpy.ops.screen.area_close()
        yield from w.wait()

    def character(self) -> Steps:
        """A rig with actions and no graph, as an import leaves it."""
        from animgraph.animgraph_addon.demo.clips import FRAME_RATE, add_clips
        from animgraph.animgraph_addon.demo.figure import add_figure

        w = self.w
        data = self.bpy.data
        data.batch_remove([*data.objects, *data.actions, *data.node_groups, *data.armatures])
        self.scene.frame_set(1)
        self.scene.render.fps = FRAME_RATE
        rig = add_figure(self.scene.collection)
        for action in add_clips(rig).values():
            action.use_fake_user = True
        rig.select_set(True)
        self.bpy.context.view_layer.objects.active = rig
        self.look((0, 0, 0.85), 2.6)
        yield from w.move(w.at(VIEWPORT, 0.3, 0.5))
        yield from w.press("N")
        w.region(VIEWPORT, "UI").active_panel_category = "AnimGraph"
        w.area(VIEWPORT).tag_redraw()
        self.bpy.ops.ed.undo_push()
        yield from self.picture("start", VIEWPORT)

    def bone_map(self) -> Steps:
        """A wrong bone is picked for a joint, which shows, and is undone."""
        w, guess = self.w, self.animgraph.bone_map(self.rig)
        yield from w.push(VIEWPORT, "edit_bone_map")
        for name in ("joint left_shin", "bone foot.L"):
            yield from w.click(self.handle(VIEWPORT, name))
        assert self.animgraph.bone_map(self.rig)["left_shin"] == "foot.L"
        yield from w.press("Z", ctrl=True)
        assert self.animgraph.bone_map(self.rig) == guess
        for name in ("joint left_forearm", "bone shin.R"):
            yield from w.click(self.handle(VIEWPORT, name))
        yield from self.picture("bone_map", VIEWPORT)
        for name in ("Reset", "Close"):
            yield from w.click(self.handle(VIEWPORT, name))
        assert self.animgraph.bone_map(self.rig) == guess and not self.screen.with_handles
        self.look((0, 0, 0.85), 2.6)

    def by_hand(self) -> Steps:
        """A new graph, nodes and links, a parameter, the plot and a preview."""
        w = self.w
        yield from w.push(VIEWPORT, "new_graph")
        yield from w.wait(0.4)
        assert w.area(EDITOR).spaces.active.edit_tree == self.tree
        w.area(VIEWPORT).spaces.active.region_3d.view_distance = 1.7
        yield from w.push(EDITOR, "add_clips")
        standing, dialog = self.pose(), self.browser.popup
        yield from w.click((dialog.x + dialog.width * 0.3, dialog.y + dialog.height * 0.45))
        yield from w.until(lambda: self.pose() != standing)
        yield from w.until(lambda: not self.browser.measure())
        yield from self.picture("clips", VIEWPORT, EDITOR)
        yield from self.confirm()
        assert self.pose() == standing
        nodes = self.tree.nodes
        assert {"Idle", "Walk", "Run", "Jump", "Wave"} < set(nodes.keys())
        for name in ("Jump", "Wave", "Run"):
            nodes.remove(nodes[name])
        nodes["Idle"].location, nodes["Walk"].location, nodes["Output"].location = (
            (-380, 90),
            (-380, -110),
            (200, 0),
        )
        yield from self.frame(*nodes)

        yield from w.move(self.pixel((-110, 30)))
        yield from w.press("A", shift=True)
        yield from w.type("blend 1")
        yield from w.press("RET")
        yield from w.click(self.pixel((-110, 30)))
        blend = nodes["Blend 1D"]
        for source, target in (
            ("Idle", blend.inputs["Pose 1"]),
            ("Walk", blend.inputs["Pose 2"]),
            (blend.name, nodes["Output"].inputs[0]),
        ):
            yield from w.drag(self.socket(nodes[source].outputs[0]), self.socket(target))
            assert target.links[0].from_node.name == source
        assert not self.animgraph.problems(self.rig)

        x, y = self.socket(blend.inputs["Position"])
        yield from w.click((x + 60, y), "RIGHTMOUSE")
        yield from self.picture("parameter", EDITOR)
        yield from w.press("UP_ARROW")
        yield from w.press("RET")
        assert self.tree.parameters.keys() == ["position"] and blend.inputs["Position"].is_linked

        self.scene.frame_set(12)
        yield from self.select(blend)
        (idle, _), (walk, _), point = (
            self.handle(EDITOR, name) for name in ("sample 0", "sample 1", "point")
        )
        # A node beneath the plot must not get the mouse.
        clip, home = nodes["Walk"], nodes["Walk"].location.copy()
        away = zip(point, self.header(clip), strict=True)
        clip.location += type(home)([(to - at) / self._canvas().zoom for to, at in away])
        yield from w.drag(point, (idle + 0.7 * (walk - idle), point[1]))
        assert abs(self.rig["position"] - 0.7) < 0.02, self.rig["position"]
        clip.location = home
        yield from self.picture("plot", VIEWPORT, EDITOR)
        sample = self.handle(EDITOR, "sample 1")
        yield from w.drag(sample, ((idle + walk) / 2, sample[1]), ending="ESC")
        assert blend.settings.inputs[1].position == 1
        yield from w.drag(sample, ((idle + walk) / 2, sample[1]))
        assert abs(blend.settings.inputs[1].position - 0.5) < 0.02
        yield from w.press("Z", ctrl=True)
        assert self.tree.nodes["Blend 1D"].settings.inputs[1].position == 1

        blended = self.pose()
        for is_previewed in (True, False):
            yield from w.click(self.header(self.tree.nodes["Idle"]), ctrl=True, shift=True)
            assert (
                ("Walk" not in self.animgraph.dump(self.rig, 12)) == is_previewed == (self.pose() != blended)
            )

    def locomotion(self) -> Steps:
        """A whole graph in one step, and its diagram."""
        w = self.w
        yield from w.search(EDITOR, "build locomotion")
        yield from w.until(lambda: not self.browser.measure())
        yield from self.picture("locomotion")
        yield from self.confirm()
        assert set(self.tree.parameters.keys()) == {"speed", "direction", "jump"}
        assert not self.animgraph.problems(self.rig)
        yield from self.select(self.tree.nodes["States"])
        yield from self.picture("diagram", EDITOR)
        yield from w.drag(self.handle(EDITOR, "from -1"), self.handle(EDITOR, "state 0"))
        added = self.tree.nodes["States"].settings.transitions[2]
        assert (getattr(added, "from"), added.to) == ("", "Ground")
        yield from w.press("ESC")
        yield from w.press("Z", ctrl=True)
        assert len(self.tree.nodes["States"].settings.transitions) == 2
        yield from w.click(self.handle(EDITOR, "transition 1"))
        states = self.tree.nodes["States"]
        assert states.picked == states.settings.transitions[1].uid
        yield from w.press("ESC")

    def perform(self) -> Steps:
        """Perform, which leaves nothing, and record, which the timeline repeats."""
        w, seen = self.w, {}
        self.scene.frame_set(1)
        yield from w.push(EDITOR, "perform(")
        w.send("W", "PRESS")
        yield from w.until(lambda: self.rig["speed"] == 1)
        w.send("W", "RELEASE")
        yield from w.press("ESC")
        assert (self.scene.frame_current, self.rig["speed"], self.keys()) == (1, 0, 0)

        yield from w.push(EDITOR, "perform(")
        w.send("W", "PRESS")
        yield from w.until(lambda: self.rig["speed"] > 0)
        w.send("W", "RELEASE")
        with tempfile.TemporaryDirectory() as folder:
            self.bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/performing.blend", copy=True)
        assert (self.scene.frame_current, self.rig["speed"]) == (1, 0), "Saving ends a performance"
        yield from w.until(lambda: not w.window.modal_operators, 5)

        slider = yield from w.find(EDITOR, '["speed"]')
        record = yield from w.find(EDITOR, "record=True")
        yield from w.click(record)
        yield from w.drag(slider, (slider[0] + 40, slider[1]))
        # The button is now Stop Recording.
        yield from w.click(record)
        yield from w.until(self.keys, 5)
        yield from w.press("Z", ctrl=True)
        assert (self.scene.frame_current, self.rig["speed"], self.keys()) == (1, 0, 0)

        yield from w.click(record)
        for key, value, frames in (
            ("W", "PRESS", 30),
            ("LEFT_SHIFT", "PRESS", 40),
            ("LEFT_SHIFT", "RELEASE", 0),
            ("W", "RELEASE", 25),
            ("SPACE", "PRESS", 0),
            ("SPACE", "RELEASE", 55),
        ):
            w.send(key, value)
            until = self.scene.frame_current + frames
            while self.scene.frame_current < until:
                yield
                assert w.window.modal_operators, "The recording has ended"
                seen[self.scene.frame_current] = self.pose()
        yield from w.press("RET")
        assert 0 < (count := self.keys()) < 20, count
        events = self.animgraph.events(self.rig, 1, max(seen))
        jump = next(event.frame for event in events if event.name == "Jump:entered")
        for frame in reversed(seen):
            self.scene.frame_set(frame)
            assert max(abs(a - b) for a, b in zip(self.pose(), seen[frame], strict=True)) < 1e-4, frame

        yield from w.move(w.at(EDITOR, 0.4, 0.8))
        yield from w.press("Z", ctrl=True)
        assert self.keys() == 0
        yield from w.press("Z", ctrl=True, shift=True)
        assert self.keys() == count
        self.scene.frame_set(round(jump) + 2)
        yield from w.wait(0.5)
        yield from self.picture("recorded", VIEWPORT, EDITOR, TIMELINE)

    def bake(self) -> Steps:
        """Esc stops a long bake and leaves nothing. A short one gives the live pose."""
        w, live, actions = self.w, self.pose(), self.bpy.data.actions.keys()
        last, self.scene.frame_end = self.scene.frame_end, 200_000
        button = yield from w.find(EDITOR, "animgraph.bake")
        for key in ("ESC", "RET"):
            yield from w.click(button)
            yield from w.press(key)
        yield from w.wait(0.3)
        assert [operator.bl_idname for operator in w.window.modal_operators] == ["ANIMGRAPH_OT_bake"]
        yield from w.press("ESC")
        assert self.rig.animgraph.enabled and self.bpy.data.actions.keys() == actions
        assert not w.window.modal_operators
        self.scene.frame_end = last
        yield from w.click(button)
        yield from w.press("RET")
        yield from w.until(lambda: not self.rig.animgraph.enabled)
        self.scene.frame_set(self.scene.frame_current)
        assert self.rig.animation_data.action.name == "Demo Baked"
        assert max(abs(a - b) for a, b in zip(self.pose(), live, strict=True)) < 1e-4


if __name__ == "__main__":
    main(lambda window: Tour(window).play(), __file__, seconds=1200)
