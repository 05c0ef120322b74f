import math

import bpy
import numpy as np
import pytest

from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.overlays import editors
from animgraph.animgraph_addon.tools.dynamics import outlines, set_up
from animgraph.runtime.dynamics.presets import PRESETS
from support.blender.scenes import (
    add_action,
    add_ramp,
    add_rig,
    attach,
    bone,
    go,
    location,
    matrices,
    messages,
    play,
)
from support.blender.screens import context_for
from support.graphs import clip, link

ops = bpy.ops.animgraph
#: The bearings of the skirt's chains, in twelfths of a turn and out of order.
BEARINGS = (0, 6, 2, 10, 4, 8)


def add_dancer(bearings=BEARINGS, scale=1.0):
    """Hips with a skirt, and two legs of radius 0.06 whose bones' tails point sideways."""
    rig = add_rig(bones=())
    heads = {"hip": (None, (0, 0, 1)), "leg": ("hip", (0.05, 0, 0.9)), "far": ("hip", (3, 0, 0.9))}
    for at in bearings:
        x, y = 0.2 * math.cos(at * math.pi / 6), 0.2 * math.sin(at * math.pi / 6)
        for level in range(3):
            heads[f"{at}.{level}"] = (f"{at}.{level - 1}" if level else "hip", (x, y, 1 - 0.15 * level))
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (parent, head) in heads.items():
        added = rig.data.edit_bones.new(name)
        added.head, added.tail = np.multiply(head, scale), np.add(head, (0.03, 0.05, 0.02)) * scale
        added.parent, added.roll = rig.data.edit_bones.get(parent or ""), 0.7
    bpy.ops.object.mode_set(mode="POSE")
    ring = [(0.06 * math.cos(angle), 0.06 * math.sin(angle)) for angle in np.arange(12) * math.pi / 6]
    for name in ("leg", "far"):
        points = [(heads[name][1][0] + x, y, z) for x, y in ring for z in np.linspace(0.5, 0.9, 5)]
        mesh = bpy.data.objects.new(name, bpy.data.meshes.new(name))
        mesh.data.from_pydata((np.array(points) * scale).tolist(), [], [])
        bpy.context.scene.collection.objects.link(mesh)
        mesh.modifiers.new("Skin", "ARMATURE").object = rig
        for group, weight in ((name, 0.7), ("hip", 0.3)):
            mesh.vertex_groups.new(name=group).add(range(len(points)), weight, "REPLACE")
    select("*.?")
    return rig


def select(pattern):
    bpy.ops.pose.select_all(action="DESELECT")
    bpy.ops.object.select_pattern(pattern=pattern)


def add_skirt(**options):
    rig = add_dancer(**options)
    ops.add_dynamics(preset="SKIRT")
    return rig, rig.animgraph.graph.nodes["Skirt"].settings


def drawn():
    return outlines.segments(session.rig(bpy.context.object))


def test_a_rig_without_a_graph_keeps_its_animation_and_swings():
    rig = add_dancer()
    play(rig, add_action("Sway", rig, {bone("hip"): {1: 0, 5: 0.3}}))
    before = matrices(rig, 5)
    ops.add_dynamics(preset="SKIRT")
    own = rig.animgraph.graph.nodes.active.settings
    assert {root.root_bone for root in (own, *own.additional_root_bones)} == {f"{at}.0" for at in BEARINGS}
    assert location(rig, 5) == pytest.approx(0.3, abs=1e-5) and not messages(rig)
    assert np.abs(matrices(rig, 5) - before)[:, :3, 3].max() > 0.03


def test_nodes_are_put_in_a_row_before_the_output():
    rig = add_dancer()
    add_ramp("Ramp", rig, rate=0.01)
    tree = attach(rig, {"ramp": clip("Ramp")})
    for pattern, preset in (("0.?", "TAIL"), ("6.1", "EARS")):
        select(pattern)
        ops.add_dynamics(preset=preset)
    nodes = describe(tree).nodes
    assert [nodes[name].settings["pose"].node for name in ("Tail", "Ears")] == ["ramp", "Tail"]
    assert location(rig, 11) == pytest.approx(0.1, abs=1e-5) and len(drawn()["chains"]) == 5
    with pytest.raises(RuntimeError, match="have dynamics already"):
        ops.add_dynamics()
    with pytest.raises(RuntimeError, match="no Bone Dynamics node 'ramp'"):
        ops.link_ring(node="ramp")
    tree.nodes.active = tree.nodes["ramp"]
    with pytest.raises(RuntimeError, match="Select a Bone Dynamics node"):
        ops.dynamics_preset()


def test_nothing_is_made_without_a_selection():
    assert not ops.add_dynamics.poll() and not ops.link_ring.poll()
    add_dancer()
    select("nothing")
    with pytest.raises(RuntimeError, match="has no bones selected"):
        ops.add_dynamics()
    assert not bpy.data.node_groups and not ops.fit_capsules.poll()


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_replaces_another_and_comes_to_rest_near_the_pose(preset):
    rig = add_dancer()
    play(rig, add_action("Sway", rig, {bone("hip"): {1: 0, 5: 0.3}}))
    posed = matrices(rig, 60)
    ops.add_dynamics(preset="TAIL")
    ops.dynamics_preset(preset=preset.upper())
    assert PRESETS[preset].keys() == PRESETS["tail"].keys()
    for key, value in PRESETS[preset].items():
        found = rig.animgraph.graph.nodes.active.setting(key).value
        assert found == value or np.allclose(found, value, atol=1e-5)
    assert np.abs(matrices(rig, 60) - posed)[:, :3, 3].max() < 0.005


def linked(own, level):
    ends = ((each.bone1.split("."), each.bone2.split(".")) for each in own.bone_constraints)
    return sorted(tuple(sorted((int(a[0]), int(b[0])))) for a, b in ends if a[1] == b[1] == str(level))


def test_a_ring_joins_neighbours_below_the_roots_and_replaces_itself():
    rig, own = add_skirt()
    ops.link_ring(closed=False)
    assert len(own.bone_constraints) == 10
    ops.link_ring(closed=True)
    assert linked(own, 1) == linked(own, 2) == [(0, 2), (0, 10), (2, 4), (4, 6), (6, 8), (8, 10)]
    assert len(own.bone_constraints) == 12 and not messages(rig)


@pytest.mark.parametrize("bearings", [(4, 1, 7, 2, 6), (3, 2, 4), (5, 2)])
def test_an_open_ring_leaves_out_the_widest_gap(bearings):
    _, own = add_skirt(bearings=bearings)
    ops.link_ring(closed=False)
    assert linked(own, 1) == list(zip(sorted(bearings), sorted(bearings)[1:], strict=False))


def test_one_root_is_a_ring_only_if_it_branches():
    _, own = add_skirt(bearings=(0, 4, 8))
    own.additional_root_bones.clear()
    with pytest.raises(RuntimeError, match="two or more chains"):
        ops.link_ring()
    own.root_bone = "Hip"
    with pytest.raises(RuntimeError, match="did you mean 'hip'"):
        ops.link_ring()
    set_up.write(own.id_data.nodes["Skirt"], {"root_bone": "hip", "exclude_bones": ["leg", "far"]})
    ops.link_ring()
    assert linked(own, 0) == linked(own, 2) == [(0, 4), (0, 8), (4, 8)]


@pytest.mark.parametrize("scale", [1, 100])
def test_a_capsule_lies_along_the_flesh_near_the_chains(scale):
    rig, own = add_skirt(scale=scale)
    own.radius = 0.02
    ops.fit_capsules()
    ops.fit_capsules()
    (capsule,) = own.capsule_limits
    assert (capsule.driving_bone, capsule.radius) == ("leg", pytest.approx(0.06, abs=1e-3))
    go(1)
    outline = drawn()["colliders"].reshape(-1, 3) / scale
    assert outline.min(axis=0) == pytest.approx((-0.01, -0.06, 0.44), abs=0.005)
    assert outline.max(axis=0) == pytest.approx((0.11, 0.06, 0.96), abs=0.005)
    assert not messages(rig)


def test_capsules_go_on_the_selected_bones_and_leave_resting_chains_alone():
    _, own = add_skirt()
    own.radius = 0.1
    for name in ("far", "leg"):
        select(name)
        ops.fit_capsules()
    radii = {each.driving_bone: each.radius for each in own.capsule_limits}
    assert radii == pytest.approx({"far": 0.06, "leg": 0.05}, abs=1e-3)
    select("hip")
    with pytest.raises(RuntimeError, match="Too few vertices follow 'hip'"):
        ops.fit_capsules()
    bpy.data.batch_remove(list(bpy.data.meshes))
    with pytest.raises(RuntimeError, match="deforms no mesh"):
        ops.fit_capsules()


@pytest.mark.parametrize("root_motion", ["IN_PLACE", "ROOT_BONE"])
def test_the_overlay_lies_on_the_bones_of_a_travelling_rig_after_any_seek(root_motion):
    rig = add_dancer()
    add_ramp("Ramp", rig, rate=0.05)
    attach(rig, {"ramp": clip("Ramp", root_horizontal=True)})
    rig.animgraph.root_motion = root_motion
    ops.add_dynamics(preset="SKIRT")
    ops.link_ring()
    for frame in (30, 12, 13, 30):
        heads, lines = matrices(rig, frame)[3:, :3, 3], drawn()
        ends = lines["chains"].reshape(-1, 1, 3)
        assert np.linalg.norm(ends - heads, axis=2).min(axis=0).max() < 1e-4
    assert (len(lines["chains"]), len(lines["links"])) == (18, 18)
    assert np.ptp(lines["radii"][-24:].reshape(-1, 3), axis=0).max() == pytest.approx(
        2 * PRESETS["skirt"]["radius"]
    )


def test_every_collider_is_drawn_but_only_for_selected_rigs_that_want_it():
    rig = add_rig()
    on_hip = [{"driving_bone": "hip"}]
    shapes = dict.fromkeys(("spherical_limits", "capsule_limits", "box_limits", "planar_limits"), on_hip)
    swing = {"type": "bone_dynamics", "pose": link("own"), "root_bone": "knee", **shapes}
    attach(rig, {"own": {"type": "rig_pose"}, "swing": swing})
    go(2)
    assert len(drawn()["colliders"]) == 72 + 100 + 12 + 5 and "links" not in drawn()
    for is_selected, rig.animgraph.show_dynamics in ((True, True), (False, True), (True, False)):
        rig.select_set(is_selected)
        draw_list = editors.scene(context_for(rig.animgraph.graph, "VIEW_3D"))
        assert bool(draw_list.strokes) == (is_selected and rig.animgraph.show_dynamics)


def test_links_and_capsules_that_were_tuned_by_hand_stay():
    _, own = add_skirt()
    for _ in range(2):
        ops.link_ring()
        ops.fit_capsules()
        assert (len(own.bone_constraints), len(own.capsule_limits)) == (12, 1)
        tuned = own.capsule_limits[0].radius, own.bone_constraints[0].exclude_from_subdivision
        own.capsule_limits[0].radius, own.bone_constraints[0].exclude_from_subdivision = 0.5, True
    assert tuned == (0.5, True)
