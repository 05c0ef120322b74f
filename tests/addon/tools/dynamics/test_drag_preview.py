"""The swing while something is dragged. tests/support/blender/window_swing.py does this with a real mouse."""

from functools import partial

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.tools.dynamics.drag_preview import drag_preview
from support.blender.rigs import add_empty, key
from support.blender.ropes import add_rope, tip
from support.blender.scenes import add_rig, attach, go, matrices, messages, reopen
from support.graphs import link

SPRINGY = {"stiffness": 0.1, "damping": 0.2, "gravity": [0, 0, -3]}
RATE = 30
SLOW = partial(pytest.param, marks=pytest.mark.slow)


class Viewport:
    """Does what a window does between its events."""

    def __init__(self, rig):
        self.rig, self.time = rig, 0.0

    def redraw(self):
        """How far from the frame's pose the rope's tip is drawn, in armature space."""
        self.time += 1 / RATE
        depsgraph = bpy.context.evaluated_depsgraph_get()
        last = self.rig.pose.bones[-1]
        exact, channels = np.array(last.tail), [each.matrix_basis.copy() for each in self.rig.pose.bones]
        drag_preview.notice(bpy.context.scene, self.time)
        drag_preview.show(depsgraph, self.time)
        offset = np.array(self.rig.evaluated_get(depsgraph).pose.bones[-1].tail) - exact
        assert channels == [each.matrix_basis for each in self.rig.pose.bones]
        assert drag_preview.is_shown or not offset.any()
        drag_preview.take_back()
        return offset

    def drag(self, obj, path="location", step=(0.05, 0, 0), count=8):
        self.redraw()
        for _ in range(count):
            setattr(obj, path, np.add(getattr(obj, path), step))
            offset = self.redraw()
        return offset

    def settle(self):
        offsets = [self.redraw()]
        while drag_preview.is_shown:
            offsets.append(self.redraw())
            assert len(offsets) < 3.2 * RATE
        return np.array(offsets)


@pytest.fixture(autouse=True)
def _stopped():
    yield
    drag_preview.stop()


@pytest.mark.slow
@pytest.mark.parametrize("space", ["component_space", "world_space", "base_bone_space"])
def test_a_dragged_rig_swings_its_chain_as_a_keyed_one_does_and_ends_in_the_frames_pose(space):
    bpy.context.scene.render.fps = RATE
    settings = {"stiffness": 0.1, "damping": 0.2, "simulation_space": space, "simulation_base_bone": "base"}
    keyed, rig = add_rope("Keyed", **settings), add_rope(**settings)
    key(keyed, location={frame: (0.03 * max(frame - 1, 0), 0, 0) for frame in range(10)})
    expected = tip(keyed, 7) - keyed.location - (0, 1, 1)
    before, viewport = matrices(rig), Viewport(rig)
    # The first two changes tell a drag from a typed value.
    assert viewport.drag(rig, step=(0.03, 0, 0)) == pytest.approx(expected, abs=1e-3) and expected[0] < -0.05
    offsets = viewport.settle()
    assert np.abs(offsets[-5:]).max() < 1e-3 and not offsets[-1].any()
    assert matrices(rig) == pytest.approx(before, abs=1e-6)


@pytest.mark.parametrize("moved", ["turned", *map(SLOW, ("parent", "target", "keyed target", "collider"))])
def test_all_that_moves_a_chain_swings_it(moved):
    handle, more = add_empty("Handle"), {}
    handle.location = (
        (-0.4, 0.7, 0.9) if moved == "collider" else (0, 1, 1) if "target" in moved else (0, 0, 0)
    )
    if moved == "keyed target":
        key(handle, location={1: (0, 1, 1)})
    if moved == "collider":
        more = {"spherical_limits": [{"driving_object": "Handle", "radius": 0.15}]}
    look = {"type": "look_at", "pose": link("clip"), "bone_to_modify": "base", "look_at_axis": "y"}
    look |= {"look_at_space": "object", "look_at_object": "Handle"}
    is_aimed = "target" in moved
    more |= {"pose": link("look"), "more": {"look": look}} if is_aimed else {}
    rig = add_rope(**SPRINGY | more)
    rig.parent = handle if moved in ("parent", "turned") else None
    go(1)
    viewport = Viewport(rig)
    drag = ("rotation_euler", (0, 0, 0.1)) if moved == "turned" else ("location", (0.05, 0, 0))
    assert np.linalg.norm(viewport.drag(handle, *drag)) > 0.03 and not messages(rig)
    assert not viewport.settle()[-1].any()


@pytest.mark.slow
def test_a_chain_without_stiffness_swings_about_a_pose_in_mid_air_and_fades_to_it():
    rig = add_rope(shake=0.3, stiffness=0, damping=0.03, gravity=[0, 0, -9.8])
    go(6)
    viewport = Viewport(rig)
    viewport.drag(rig, step=(0.004, 0, 0), count=4)
    offsets = viewport.settle()
    assert offsets[:, 0].min() < -0.005 and offsets[:, 0].max() > 0.005, "it swings back through the pose"
    assert np.abs(offsets).max() < 0.15 and np.abs(offsets[-2]).max() < 0.005


@pytest.mark.parametrize("reader", ["script", "frame", "save", "bake", "undo"])
def test_nothing_else_sees_the_swing(reader, tmp_path):
    rig = add_rope(shake=0.2, **SPRINGY)
    following, before = matrices(rig, 9), matrices(rig, 8)
    bpy.ops.ed.undo_push()
    assert Viewport(rig).drag(rig)[0] < -0.05
    if reader == "frame":
        before = following
        go(9)
        assert not Viewport(rig).redraw().any()
    elif reader == "save":
        reopen(tmp_path)
    elif reader == "bake":
        animgraph.bake(rig, 1, 9)
    elif reader == "undo":
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
    assert matrices(bpy.data.objects["Rig"]) == pytest.approx(before, abs=1e-5)
    assert drag_preview.is_shown == (reader == "script")


@pytest.mark.slow
def test_a_render_has_the_frames_pose():
    rig, scene, rendered = add_rope(**SPRINGY), bpy.context.scene, []
    scene.collection.objects.link(camera := bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera")))
    scene.camera, scene.render.engine, scene.cycles.samples = camera, "CYCLES", 1
    scene.render.resolution_x, scene.render.resolution_y, scene.cycles.use_denoising = 4, 4, False
    before = matrices(rig, 8)[-1]
    assert Viewport(rig).drag(rig).any()
    bpy.app.handlers.frame_change_post.append(
        lambda _, depsgraph: rendered.append(np.array(rig.evaluated_get(depsgraph).pose.bones[-1].matrix))
    )
    try:
        bpy.ops.render.render()
    finally:
        bpy.app.handlers.frame_change_post.pop()
    assert rendered[-1] == pytest.approx(before, abs=1e-6) and not drag_preview.is_shown


def test_other_handlers_do_not_hear_of_the_swing():
    rig, heard = add_rope(**SPRINGY), set()
    bpy.app.handlers.depsgraph_update_post.append(lambda *_: heard.add(rig.pose.bones[-1].tail[:]))
    try:
        assert Viewport(rig).drag(rig).any()
    finally:
        bpy.app.handlers.depsgraph_update_post.pop()
    assert len(heard) == 1


@pytest.mark.parametrize("why", ["switched off", "no alpha", "typed", "no dynamics"])
def test_what_does_not_swing(why):
    if why == "no dynamics":
        attach(rig := add_rig(), {"rest": {"type": "rig_pose"}})
    else:
        rig = add_rope(alpha=float(why != "no alpha"), **SPRINGY)
    rig.animgraph.swing_on_drag = why != "switched off"
    viewport = Viewport(rig)
    assert not viewport.drag(rig, count=1 if why == "typed" else 4).any() and not drag_preview.is_shown


def test_a_rig_that_is_deleted_or_edited_in_mid_swing_is_no_error():
    rig = add_rope(**SPRINGY)
    viewport = Viewport(rig)
    viewport.drag(rig)
    rig.animgraph.graph.nodes["swing"].settings.root_bone = "c"
    assert viewport.drag(rig).any() and not messages(rig)
    bpy.data.objects.remove(rig)
    drag_preview.stop()
    bpy.context.view_layer.update()
    assert not session.rigs


@pytest.mark.parametrize("root_motion", ["OBJECT", "ROOT_BONE"])
@pytest.mark.slow
def test_during_playback_only_the_drag_adds_to_the_swing(root_motion, monkeypatch):
    monkeypatch.setattr("animgraph.animgraph_addon.tools.dynamics.drag_preview._plays_on", lambda: True)
    monkeypatch.setattr("animgraph.animgraph_addon.tools.dynamics.drag_preview._is_dragging", lambda: True)
    rig = animgraph.add_demo()
    rig.animgraph.root_motion, viewport, most = root_motion, Viewport(rig), {}
    for frame in range(55, 64):
        go(frame)
        rig.location.x += 0.08 * (frame > 58)
        most[frame] = np.linalg.norm(viewport.redraw())
    assert not any(most[frame] for frame in range(55, 59)) and 0.02 < most[63] < 0.5
