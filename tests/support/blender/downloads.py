"""Files of the kinds that people download, made from one walking figure."""

import bpy
import numpy as np
from mathutils import Matrix

from animgraph.animgraph_addon import versions
from support.blender.exports import add_skin, edit_gltf
from support.blender.figures import BONES, write_bvh
from support.blender.scenes import add_rig, attach, go, messages, world_matrices
from support.graphs import clip

FRAMES = range(1, 9)
JOINTS = ("Hips", "Head", "LeftHand", "RightForeArm", "LeftLeg", "RightFoot")


def add_walker(folder):
    """Alone in a new file, playing its walk."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene, path = bpy.context.scene, write_bvh(folder / "source.bvh", len(FRAMES), 24)
    bpy.ops.import_anim.bvh(filepath=str(path), global_scale=0.01)
    path.unlink()
    scene.frame_start, scene.frame_end = FRAMES[0], FRAMES[-1]
    rig = bpy.context.object
    rig.name = "Walker"
    rig.data.transform(Matrix.Translation((0, 0, 0.95)))
    rig.data.update_tag()
    lift(rig, -0.95)
    return rig


def lift(rig, height):
    """Raise the hips in the rig's action."""
    shift = rig.data.bones["Hips"].matrix_local.to_3x3().inverted() @ Matrix.Identity(3)[2] * height
    for curve in versions.all_fcurves(rig.animation_data.action):
        for key in curve.keyframe_points if curve.data_path == 'pose.bones["Hips"].location' else ():
            key.co.y += shift[curve.array_index]


def joints(rig, names=JOINTS):
    """(frame, joint, 3) in the world."""
    order = [rig.pose.bones.find(name) for name in names]
    return np.array([world_matrices(rig, frame)[order, :3, 3] for frame in FRAMES])


def add_empty(name, parent=None, data=None):
    bpy.context.scene.collection.objects.link(obj := bpy.data.objects.new(name, data))
    obj.parent = parent
    return obj


def key(obj, path, values):
    for frame, value in values.items():
        setattr(obj, path, value)
        obj.keyframe_insert(path, frame=frame)
    for curve in versions.all_fcurves(obj.animation_data.action):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"


def as_empties(rig, unit=1.0, has_holder=True):
    """Replace the rig by an empty for each bone. With a `unit`, the topmost one is scaled by that."""
    poses = [go(frame) or {bone.name: bone.matrix.copy() for bone in rig.pose.bones} for frame in FRAMES]
    made, scale = {None: add_empty("Holder") if has_holder else None}, Matrix.Scale(unit, 4)
    if has_holder:
        made[None].matrix_basis = scale
    for bone in rig.pose.bones:
        parent = bone.parent and bone.parent.name
        made[bone.name] = empty = add_empty(bone.name, made[parent])
        empty.rotation_mode = "QUATERNION"
        for frame, pose in zip(FRAMES, poses, strict=True):
            above = pose[parent] @ scale if parent else scale if has_holder else Matrix()
            empty.matrix_basis = above.inverted() @ pose[bone.name] @ scale
            for path in ("location", "rotation_quaternion"):
                empty.keyframe_insert(path, frame=frame)
    bpy.data.objects.remove(rig)
    return made


def as_biped(rig, turn=None):
    """Give the hips' motion to the object, whose origin goes to the hips. `turn` turns the whole take."""
    rest = rig.data.bones["Hips"].matrix_local.copy()
    moves = [go(frame) or rig.pose.bones["Hips"].matrix @ rest.inverted() for frame in FRAMES]
    curves = versions.fcurves(rig.animation_data.action, versions.slot_of(rig.animation_data))
    for curve in [each for each in curves if '"Hips"' in each.data_path]:
        curves.remove(curve)
    rig.pose.bones["Hips"].matrix_basis.identity()
    centre = Matrix.Translation(rest.translation) @ Matrix.Rotation(-np.pi / 2, 4, "Z")
    rig.data.transform(centre.inverted())
    rig.data.update_tag()
    for frame, move in zip(FRAMES, moves, strict=True):
        rig.matrix_basis = (turn or Matrix()) @ move @ centre
        for path in ("location", "rotation_euler"):
            rig.keyframe_insert(path, frame=frame)


def export(path, **options):
    """All that the scene plays, as one take that has the exporter's default name."""
    go(FRAMES[0])
    if path.suffix.lower() == ".fbx":
        one_take = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}
        options = {"add_leaf_bones": False, "bake_anim_simplify_factor": 0.0} | one_take | options
        bpy.ops.export_scene.fbx(filepath=str(path), **options)
        return path
    is_text = path.suffix.lower() == ".gltf"
    options = {"export_animation_mode": "ACTIVE_ACTIONS", "export_anim_single_armature": False} | options
    written = path.with_name("export.gltf" if is_text else "export.glb")
    bpy.ops.export_scene.gltf(
        filepath=str(written),
        export_cameras=True,
        export_lights=True,
        export_format="GLTF_SEPARATE" if is_text else "GLB",
        **options,
    )
    return written.replace(path)


def name_takes(path, *names):
    """Give a .glb file these takes, which all are copies of its first."""
    edit_gltf(path, lambda file: file.update(animations=[file["animations"][0] | {"name": n} for n in names]))
    return path


def humanoid_table(file):
    """The `humanBones` of VRM 1.0, for a file with the figure's bones."""
    parts = {
        "Arm": "UpperArm",
        "ForeArm": "LowerArm",
        "UpLeg": "UpperLeg",
        "Leg": "LowerLeg",
        "ToeBase": "Toes",
    }
    table = {}
    for index, node in enumerate(file["nodes"]):
        if (name := node.get("name")) in BONES:
            side = next((side for side in ("Left", "Right") if name.startswith(side)), "")
            part = name.removeprefix(side)
            table[side.lower() + parts.get(part, part) if side else name.lower()] = {"node": index}
    return table


def write_vrm(path, version):
    """Version 0 faces backwards. Returns where the skin and a hat are on a figure that faces the front."""
    rig = add_walker(path.parent)
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    hat = add_empty("Hat", rig, add_skin(rig).data.copy())
    hat.parent_type, hat.parent_bone, hat.location = "BONE", "Head", (0.1, 0.2, 0.3)
    add_empty("secondary")
    expected = surfaces()
    rig.rotation_euler.z = np.pi * (version == 0)
    bpy.ops.object.select_all(action="SELECT")
    hat.select_set(False)
    bpy.ops.object.transform_apply()

    def add_table(file):
        table = humanoid_table(file)
        bones = table if version else [entry | {"bone": bone} for bone, entry in table.items()]
        file["extensions"] = {"VRMC_vrm" if version else "VRM": {"humanoid": {"humanBones": bones}}}
        file["extensionsUsed"] = file["extensionsRequired"] = list(file["extensions"])

    edit_gltf(export(path, export_animations=False), add_table)
    return expected


def surfaces():
    """Where the vertices of all meshes are in the world."""
    graph = bpy.context.evaluated_depsgraph_get()
    meshes = [obj.evaluated_get(graph) for obj in bpy.context.scene.objects if obj.type == "MESH"]
    return np.array([obj.matrix_world @ vertex.co for obj in meshes for vertex in obj.data.vertices])


def played(action):
    """The joints of a new figure that plays the action."""
    rig = add_rig("Figure", bones=())
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (parent, *head) in BONES.items():
        added = rig.data.edit_bones.new(name)
        added.head, added.tail, added.parent = head, np.add(head, 0.03), rig.data.edit_bones.get(parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    attach(rig, {"a": clip(action.name, play_mode="once_and_hold")})
    assert not messages(rig)
    return joints(rig)
