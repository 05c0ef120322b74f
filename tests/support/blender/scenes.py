"""Rigs, actions and graphs in real Blender, and the measuring of poses."""

import bpy
import numpy as np

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.data.curves import signature
from animgraph.animgraph_addon.data.keys import write_curve
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.animgraph_addon.files import characters
from animgraph.runtime import graph_from_json
from support.graphs import blend, clip, document, link
from support.processes import shared


def add_rig(name="Rig", bones=("hip", "knee", "foot"), modes=None):
    """A bent chain. It is selected and active."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    rig.select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for i, bone_name in enumerate(bones):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.roll = (0.1 * (i % 2), 0, i), (0.1 * (1 - i % 2), 0, i + 1), 0.3 * i
        bone.parent, parent = parent, bone
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone, mode in zip(rig.pose.bones, modes or (), strict=False):
        bone.rotation_mode = mode
    return rig


def add_face(rig, name="Face", shapes=("Smile", "Blink")):
    """A triangle with shape keys, under the rig. Returns its shape keys."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (0, 0, 1)], [], [(0, 1, 2)])
    face = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(face)
    face.parent = rig
    for shape in ("Basis", *shapes):
        face.shape_key_add(name=shape).value = 0
    mesh.shape_keys.name = name
    return mesh.shape_keys


def bone(name, what="location"):
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"].{what}'


def add_action(name, owner, curves, interpolation="LINEAR", action=None):
    """`curves` gives the keys, by frame, of each path or (path, index)."""
    action = action or bpy.data.actions.new(name)
    slot = versions.ensure_slot(action, owner)
    for address, keys in curves.items():
        path, index = (address, 0) if isinstance(address, str) else address
        write_curve(action, slot, path, index, list(keys), list(keys.values()), interpolation)
    return action


def add_ramp(name, rig, frames=100, axis=0, rate=1.0):
    """The hip's location is the action's frame times `rate`."""
    return add_action(name, rig, {(bone("hip"), axis): {0: 0, frames: frames * rate}})


def play(owner, action):
    """Have Blender itself play an action."""
    slots = versions.slots(action, owner.id_type)
    named = [slot for slot in slots if slot[2:] == owner.name]
    versions.assign(owner.animation_data_create(), action, (named or slots)[0])


def add_graph(nodes, parameters=None, name="Graph", **more):
    return build_tree(graph_from_json(document(nodes, parameters) | more), name)


def attach(rig, nodes, parameters=None, **more):
    animgraph.attach(rig, add_graph(nodes, parameters, **more))
    return rig.animgraph.graph


def add_mixer(name="Rig"):
    """A rig whose hip is at (mix * 10, 0, 0), and whose knee's x tells the time that the graph has run."""
    rig = add_rig(name)
    clock = {bone("knee"): {0: 0, 1000: 1000}}
    low = add_action("Low", rig, {bone("hip"): {0: 0, 1000: 0}, **clock})
    high = add_action("High", rig, {bone("hip"): {0: 10, 1000: 10}, **clock})
    nodes = {
        "low": clip(low.name),
        "high": clip(high.name),
        "blend": blend(link("mix"), {"low": 0, "high": 1}),
    }
    attach(rig, nodes, {"mix": "number"})
    return rig


def add_runner():
    """A rig whose hip's x is the sum of its `speed` over all frames so far, which a seek must replay."""
    rig = add_rig()
    add_ramp("Ramp", rig, 5000)
    attach(rig, {"ramp": clip("Ramp", speed=link("speed"))}, {"speed": {"type": "number", "default": 1}})
    return rig


def go(frame):
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)


def evaluated(obj):
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get())


def location(rig, frame=None, name="hip", axis=0):
    """Of a bone relative to rest, as Blender's evaluated matrices have it. Without a frame, while paused."""
    if frame is not None:
        go(frame)
    posed = evaluated(rig).pose.bones[name]
    return rig.convert_space(
        pose_bone=rig.pose.bones[name], matrix=posed.matrix, from_space="POSE", to_space="LOCAL"
    )[axis][3]


def matrices(rig, frame=None):
    if frame is not None:
        go(frame)
    bones = evaluated(rig).pose.bones
    flat = np.empty(len(bones) * 16, np.float32)
    bones.foreach_get("matrix", flat)
    return flat.reshape(-1, 4, 4).swapaxes(1, 2).astype(np.float64)


def difference(a, b):
    """The largest angle in degrees, and the largest distance, between two sets of matrices."""
    axes = [m[..., :3, :3] / np.linalg.norm(m[..., :3, :3], axis=-2, keepdims=True) for m in (a, b)]
    chord = np.linalg.norm(axes[0] - axes[1], axis=(-1, -2)).max()
    angle = np.degrees(2 * np.arcsin(min(chord / np.sqrt(8), 1)))
    return angle, np.linalg.norm(a[..., :3, 3] - b[..., :3, 3], axis=-1).max()


def reset_pose(rig):
    for posed in rig.pose.bones:
        posed.location, posed.scale, posed.rotation_euler = (0, 0, 0), (1, 1, 1), (0, 0, 0)
        posed.rotation_quaternion, posed.rotation_axis_angle = (1, 0, 0, 0), (0, 0, 1, 0)


def keys(action):
    return [b"".join(signature(curve)) for curve in versions.all_fcurves(action)]


def curve(action, path, index=0):
    return next(c for c in versions.all_fcurves(action) if (c.data_path, c.array_index) == (path, index))


def messages(rig):
    return [str(problem) for problem in animgraph.problems(rig)]


def reopen(folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "reopened.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "reopened.blend"))


def open_rig(path):
    characters.open_file(shared(path))
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    return next((obj for obj in bpy.data.objects if obj.type == "ARMATURE"), None)


def world_matrices(rig, frame=None):
    local = matrices(rig, frame)
    return np.array(evaluated(rig).matrix_world) @ local
