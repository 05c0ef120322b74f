"""The quality report on meshes, whose depths are put in by known amounts."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

import animgraph
from animgraph.animgraph_addon.scene import cloth_depth
from animgraph.animgraph_addon.tools.quality import measure
from animgraph.animgraph_addon.tools.quality_sampler import QualityOptions
from support.blender.courses import add_biped, add_slab, move
from support.blender.scenes import attach, go
from support.graphs import clip, link

#: Over the frames 1 to 5.
DIP = np.array([0, 0, 0.5, 1, 0])


def near(value):
    return pytest.approx(value, abs=1e-5)


def add_box(centre, half, rig=None, bone=None, cuts=0):
    bpy.ops.mesh.primitive_cube_add(location=centre)
    box = bpy.context.object
    box.scale = half
    if bone:
        box.vertex_groups.new(name=bone).add(range(8), 1.0, "REPLACE")
        box.modifiers.new("Armature", "ARMATURE").object = rig
    if cuts:
        finer = box.modifiers.new("Finer", "SUBSURF")
        finer.subdivision_type, finer.levels = "SIMPLE", cuts
    return box


def add_ground_box(centre, half):
    bpy.data.collections["Ground"].objects.link(box := add_box(centre, half))
    return box


def shod(cuts=0, **moves):
    """A biped with a left shoe, whose sole is at a height of 0 and whose tip is at a Y of -0.2."""
    rig = add_biped()
    move(rig, {"foot.L": tuple(moves.get(axis, 0) for axis in "xyz")}, frames=range(1, 6))
    return rig, add_box((0.1, -0.05, 0.05), (0.05, 0.15, 0.05), rig, "foot.L", cuts)


def dressed(cuts=0):
    """Its right thigh is a box from an X of -0.2 to 0, which a flap on its head's bone enters by 3 cm."""
    rig = add_biped()
    action = move(rig, {"head": (-0.05 * DIP, 0, 0)}, frames=range(1, 6))
    add_box((-0.1, 0, 0.7), (0.1, 0.1, 0.2), rig, "thigh.R", cuts)
    add_box((0.03, 0, 0.7), (0.01, 0.02, 0.02), rig, "head", cuts)
    return rig, action


def test_the_sole_is_measured_against_level_ground():
    rig, shoe = shod(z=-0.04 * DIP)
    report = animgraph.quality(rig, 1, 5)
    assert report.skin_penetration == (near(0.04), 4, "foot.L")
    assert [fault[:3] for fault in report.faults if "pen" in fault.kind] == [("skin_penetration", 3, 4)]
    assert report.as_json()["faults"][-1]["worst"]["frame"] >= 4 and "Skin in ground  " in str(report)
    assert animgraph.quality(rig, 1, 5, level=0.01).skin_penetration.value == near(0.05)
    assert not animgraph.quality(rig, 1, 5, tolerance=0.05).faults
    bones_alone = animgraph.quality(rig, 1, 5, skin=False)
    assert bones_alone.skin_penetration is None and "penetration" in [f.kind for f in bones_alone.faults]
    shoe.hide_viewport = True
    assert shoe.name in animgraph.quality(rig, 1, 5).notes[0]
    shoe.hide_viewport, shoe.hide_render = False, True
    assert animgraph.quality(rig, 1, 5).skin_penetration is None


def test_a_mesh_that_hangs_on_a_bone_counts():
    rig, shoe = shod(z=-0.04 * DIP)
    shoe.modifiers.clear()
    go(1)
    world = shoe.matrix_world.copy()
    shoe.parent, shoe.parent_type, shoe.parent_bone, shoe.matrix_world = rig, "BONE", "toe.L", world
    assert animgraph.quality(rig, 1, 5).skin_penetration == (near(0.04), 4, "toe.L")


@pytest.mark.parametrize("cuts", [0, 4])
def test_a_toe_in_a_riser_is_as_deep_as_its_way_out_and_a_roof_is_no_ground(cuts):
    rig, _ = shod(cuts, y=-0.13 * DIP)
    add_box((0, 0, 1.6), (0.1,) * 3, rig, "head")
    add_slab(0), add_slab(3), add_ground_box((0, 0, 0.5), (2, 2, 0.1))
    add_ground_box((0, -1.3, 0), (2, 1, 0.3))
    assert animgraph.quality(rig, 1, 5, ground="Ground").skin_penetration == (near(0.03), 4, "foot.L")


@pytest.mark.parametrize("kind", ["flipped", "disabled", "rising", "swelling"])
def test_any_kind_of_floor_is_ground(kind):
    (rig, _), floor = shod(), add_slab(0.02 if kind in ("flipped", "disabled") else 0)
    if kind == "flipped":
        floor.data.flip_normals()
    elif kind == "disabled":
        floor.hide_viewport = True
    else:
        owner, path = (
            (floor, "location") if kind == "rising" else (floor.modifiers.new("", "DISPLACE"), "strength")
        )
        for frame, height in ((1, 0), (5, 0.02)):
            setattr(owner, path, (0, 0, height) if kind == "rising" else 2 * height)
            owner.keyframe_insert(path, frame=frame)
    assert animgraph.quality(rig, 1, 5, ground="Ground").skin_penetration.value == near(0.02)


@pytest.mark.parametrize("cuts", [0, 3])
def test_cloth_is_measured_inside_the_body_also_when_it_is_thinned_out(cuts, monkeypatch):
    monkeypatch.setattr(cloth_depth, "_MOST_BODY", 200)
    report = animgraph.quality(dressed(cuts)[0], 1, 5, cloth="head")
    assert report.cloth_penetration == (near(0.03), 4, "head")
    assert [fault[:3] for fault in report.faults if "cloth" in fault.kind] == [("cloth_penetration", 4, 4)]


def test_cloth_is_what_the_graph_swings_and_measuring_changes_no_pose():
    rig, action = dressed()
    assert animgraph.quality(rig, 1, 5).cloth_penetration is None
    attach(
        rig,
        {
            "a": clip(action.name),
            "hair": {"type": "bone_dynamics", "pose": link("a"), "root_bone": "head", "alpha": 0},
        },
    )
    assert animgraph.quality(rig, 1, 5).cloth_penetration.value == near(0.03)
    assert animgraph.quality(rig, 4, 4).cloth_penetration.value == near(0.03)
    assert rig.data.pose_position == "POSE"
    with pytest.raises(animgraph.AnimGraphError, match="did you mean 'head'"):
        animgraph.quality(rig, cloth=["haed"])


def test_what_is_modelled_inside_or_goes_behind_a_loose_layer_is_no_fault():
    rig, _ = dressed()
    # A root of hair, which sticks out of the thigh at rest.
    add_box((-0.005, 0, 0.58), (0.01,) * 3, rig, "head")
    bpy.ops.mesh.primitive_plane_add(size=0.3, location=(0.06, 0, 0.7), rotation=(0, np.pi / 2, 0))
    jacket = bpy.context.object
    jacket.vertex_groups.new(name="hips").add(range(4), 1.0, "REPLACE")
    jacket.modifiers.new("Armature", "ARMATURE").object = rig
    add_box((0.07, 0, 0.8), (0.005,) * 3, rig, "head")
    assert animgraph.quality(rig, 1, 3, cloth="head").cloth_penetration.value == near(0.005)


def test_a_mesh_whose_vertices_come_and_go_is_told():
    rig, _ = dressed()
    build = bpy.context.object.modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration, build.use_reverse = 2, 2, True
    report = animgraph.quality(rig, 1, 5, cloth="head")
    assert report.cloth_penetration is None and "gains or loses vertices" in report.notes[0]


def test_it_pauses_within_a_frame_and_can_be_stopped_at_each_pause():
    rig, _ = dressed()
    options = QualityOptions(1, 1, cloth=["head"])
    done = list(measure(rig, options))
    assert done == sorted(done) and len(done) > 8
    for count in range(1, len(done)):
        work = measure(rig, options)
        assert [next(work) for _ in range(count)] and rig.data.pose_position == "POSE"
        work.close()


def test_the_search_on_rough_ground_finds_what_asking_every_vertex_does():
    (rig, shoe), floor = shod(cuts=5), add_slab(0)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=20, y_subdivisions=20, size=1)
    floor.data, random = bpy.context.object.data, np.random.default_rng(1)
    for vertex in floor.data.vertices:
        vertex.co.z = random.uniform(-0.03, 0.02)
    report = animgraph.quality(rig, 1, 1, ground="Ground")
    tree = BVHTree.FromObject(floor, depsgraph := bpy.context.evaluated_depsgraph_get())
    points = [shoe.matrix_world @ vertex.co for vertex in shoe.evaluated_get(depsgraph).data.vertices]
    depth = max(tree.find_nearest(point)[3] for point in points if tree.ray_cast(point, (0, 0, 1))[0])
    assert depth > 0.005 and report.skin_penetration.value == pytest.approx(depth, abs=1e-3)
