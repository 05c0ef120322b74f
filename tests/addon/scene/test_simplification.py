"""Dense meshes that change shape, compared with Blender's own evaluated surface."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.scene.collision_objects import collision_objects_in
from animgraph.animgraph_addon.scene.mesh_arrays import vertices
from support.blender.rigs import key
from support.blender.ropes import add_rope, tip
from support.blender.scenes import add_rig, evaluated, go, messages


def add_body(how):
    """A ball with the area of a human body, on a slab of six faces. It grows taller from frame 1 to 5."""
    rings = 100 if how == "dense" else 24
    bpy.ops.mesh.primitive_cube_add(size=1, location=(1, 0, -1))
    bpy.ops.mesh.primitive_uv_sphere_add(segments=rings, ring_count=rings, radius=0.4, location=(1, 0, 0))
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.join()
    bpy.ops.object.transform_apply()
    body = bpy.context.object
    if how == "mirrored":
        body.modifiers.new("Mirror", "MIRROR")
    key(body.modifiers.new("Grow", "SIMPLE_DEFORM"), factor={1: 0, 5: 0.2})
    body.modifiers["Grow"].deform_method = "STRETCH"
    if how != "dense":
        fine = body.modifiers.new("Fine", "SUBSURF")
        fine.levels, fine.subdivision_type = 2, "SIMPLE"
    return body


@pytest.mark.parametrize("how", ["dense", "subdivided", "mirrored"])
def test_the_simplified_surface_is_within_millimetres_and_the_same_on_any_frame(how):
    body, rig = add_body(how), add_rig()
    first, last = (go(frame) or collision_objects_in(body.users_collection[0], rig)[0] for frame in (1, 5))
    points = vertices(evaluated(body).data)
    kept = points[np.frombuffer(last.query.kept, "i")]
    assert first == last and len(kept) <= 5000 < len(points) / 1.5
    surface, exact = last.shaped(kept), BVHTree.FromObject(body, bpy.context.evaluated_depsgraph_get())
    hits = [(point, surface.nearest(point, 10)) for point in (*points[::7], *points[points[:, 2] < -0.45])]
    assert max(np.linalg.norm(point - hit[0]) for point, hit in hits) < 0.005
    rays = np.random.default_rng(0).normal(size=(500, 3))
    assert all(exact.find_nearest(surface.cast((1, 0, 0), ray)[0])[3] < 0.005 for ray in rays)


@pytest.mark.parametrize("modifier", ["SUBSURF", "SOLIDIFY"])
def test_a_dense_floor_that_rises_lifts_a_rope_up_to_its_rim(modifier):
    cuts = 3 if modifier == "SUBSURF" else 50
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cuts, y_subdivisions=cuts, size=2, location=(0.97, 0, 0.5))
    floor, props = bpy.context.object, bpy.data.collections.new("Props")
    props.objects.link(floor)
    key(floor.modifiers.new("Lift", "DISPLACE"), strength={4: 0, 6: 0.4})
    fine = floor.modifiers.new("Fine", modifier)
    if modifier == "SUBSURF":
        fine.levels, fine.subdivision_type = 5, "SIMPLE"
    bpy.context.scene.frame_end = 20
    go(1)
    falling = {"gravity": [0, 0, -9.8], "stiffness": 0, "damping": 0.2}
    rig = add_rope(allow_world_collision=True, collision_collection="Props", **falling)
    assert len(evaluated(floor).data.vertices) > 5000
    assert tip(rig, 20)[2] == pytest.approx(0.73, abs=0.005) and not messages(rig)


def test_no_piece_of_a_mesh_of_many_loose_pieces_is_lost():
    corners = [(0, 0, 0), (0.01, 0, 0), (0, 0.01, 0)]
    points = np.array([np.add(corner, (0, 0, leaf / 10)) for leaf in range(3000) for corner in corners])
    mesh = bpy.data.meshes.new("Leaves")
    mesh.from_pydata(points, [], np.arange(len(points)).reshape(-1, 3).tolist())
    bpy.context.scene.collection.objects.link(leaves := bpy.data.objects.new("Leaves", mesh))
    leaves.modifiers.new("Wave", "WAVE")
    (found,) = collision_objects_in(bpy.context.scene.collection, add_rig())
    surface = found.shaped(points[np.frombuffer(found.query.kept, "i")] if found.query.kept else points)
    assert all(surface.nearest(point, 1e-3) for point in points[::10])


def test_a_render_that_subdivides_further_is_no_error(tmp_path):
    bpy.ops.mesh.primitive_plane_add()
    floor, props, scene = bpy.context.object, bpy.data.collections.new("Props"), bpy.context.scene
    props.objects.link(floor)
    floor.modifiers.new("Wave", "WAVE"), floor.modifiers.new("Fine", "SUBSURF")
    bpy.ops.object.camera_add()
    scene.camera, scene.render.engine, scene.cycles.samples = bpy.context.object, "CYCLES", 1
    scene.render.resolution_x = scene.render.resolution_y = 4
    scene.render.filepath, scene.cycles.use_denoising, scene.frame_end = str(tmp_path / "frame"), False, 2
    rig, seen = add_rope(allow_world_collision=True, collision_collection="Props"), []
    go(2)

    def note(*_):
        seen.extend(session.rigs[rig.session_uid].problems())

    bpy.app.handlers.render_post.append(note)
    try:
        bpy.ops.render.render(animation=True)
    finally:
        bpy.app.handlers.render_post.remove(note)
    assert not seen and len(list(tmp_path.glob("frame*"))) == 2


def add_sheet(cuts, is_split=False):
    """A grid of two metres whose points lie on a wave, which a Wave modifier has recorded."""
    line = np.linspace(-1, 1, cuts + 1)
    points = np.array([(x, y, 0.1 * np.sin(3 * x)) for x in line for y in line])
    first = (np.arange(cuts)[:, None] * (cuts + 1) + np.arange(cuts)).reshape(-1, 1)
    faces = first + np.array((0, cuts + 1, cuts + 2, 1))
    if is_split:
        points, faces = points[faces.ravel()], np.arange(faces.size).reshape(-1, 4)
    mesh = bpy.data.meshes.new("Sheet")
    mesh.from_pydata(points, [], faces.tolist())
    bpy.context.scene.collection.objects.link(sheet := bpy.data.objects.new("Sheet", mesh))
    sheet.modifiers.new("Wave", "WAVE").height = 0.01
    return sheet


@pytest.mark.parametrize("how", [pytest.param("solidified", marks=pytest.mark.slow), "split"])
def test_a_mesh_of_split_faces_or_of_unknown_shape_at_rest_is_simplified_too(how):
    sheet = add_sheet(40, is_split=True) if how == "split" else add_sheet(160)
    if how == "solidified":
        sheet.modifiers.new("Thick", "SOLIDIFY")
    go(1)
    (found,) = collision_objects_in(bpy.context.scene.collection, add_rig())
    points = vertices(evaluated(sheet).data)
    kept = points[np.frombuffer(found.query.kept, "i")]
    assert not found.caveat and len(kept) <= 20_000 and len(points) > (6000 if how == "split" else 50_000)
    surface, inner = found.shaped(kept), points[(np.abs(points[:, :2]) < 0.95).all(axis=1)]
    assert max(np.linalg.norm(point - surface.nearest(point, 1)[0]) for point in inner[::23]) < 0.005


def test_of_too_many_loose_pieces_an_even_selection_collides():
    sheet = add_sheet(1)
    sheet.modifiers.new("Many", "ARRAY").count = 14_000
    go(1)
    (found,) = collision_objects_in(bpy.context.scene.collection, add_rig())
    pieces = np.frombuffer(found.query.kept, "i") // 4
    assert found.is_solid and "loose pieces" in found.caveat and len(found.triangles) == 25_000
    assert np.diff(pieces).max() <= 3
