"""Looking into exported files."""

import json
import shutil
import struct

import bpy
import numpy as np
import pytest

from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.files import characters
from support.blender.scenes import add_face, evaluated, go, play
from support.processes import ROOT, run

_VALIDATE = """
const [module, ...paths] = process.argv.slice(1);
const read = (path) => new Uint8Array(require("fs").readFileSync(path));
Promise.all(paths.map((path) => require(module).validateBytes(read(path))))
    .then((reports) => console.log(JSON.stringify(reports.map((report) => report.issues))));
"""


def khronos_errors(*paths):
    module = ROOT / ".tools/node/node_modules/gltf-validator"
    if not (shutil.which("node") and module.exists()):
        pytest.skip("needs node, and the validator that `scripts/dev.py validator` installs")
    reports = json.loads(run("node", "-e", _VALIDATE, module, *paths).stdout)
    found = [message for report in reports for message in report["messages"]]
    return [each for each in found if each["severity"] == 0 or each["pointer"].startswith("/animations")]


def gltf(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def spans(path):
    """The first and last time of each animation in a .glb file, and its most keys on any channel."""
    document, found = gltf(path), {}
    for animation in document["animations"]:
        times = [document["accessors"][sampler["input"]] for sampler in animation["samplers"]]
        ((first, last),) = {(each["min"][0], each["max"][0]) for each in times}
        found[animation["name"]] = (first, last, max(each["count"] for each in times))
    return found


def add_skin(rig):
    """A mesh with shape keys, and a triangle on each bone that deforms."""
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    keys = add_face(rig, shapes=())
    skin = bpy.data.objects[keys.name]
    skin.shape_key_clear()
    corners = [bone.matrix_local @ type(bone.head)(at) for bone in bones for at in np.identity(3) * 0.3]
    skin.data.clear_geometry()
    skin.data.from_pydata(corners, [], np.arange(len(corners)).reshape(-1, 3).tolist())
    for index, bone in enumerate(bones):
        skin.vertex_groups.new(name=bone.name).add(list(range(3 * index, 3 * index + 3)), 1, "REPLACE")
    skin.shape_key_add(name="Basis")
    smile = skin.shape_key_add(name="Smile")
    smile.value, smile.data[0].co.z = 0, smile.data[0].co.z + 0.2
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    return skin


def surface(frame):
    """Where the skin's vertices are in the world. Unlike bones, no importer lays them out anew."""
    go(frame)
    skin = evaluated(next(obj for obj in bpy.data.objects if obj.find_armature()))
    return np.array([skin.matrix_world @ vertex.co for vertex in skin.data.vertices])


def apart(a, b):
    """Of two sets of points, in any order."""
    return np.linalg.norm(a[:, None] - b, axis=-1).min(axis=1).max()


def imported(path, take):
    """Open a file and play one take. Returns its first and last frame."""
    characters.open_file(path, 24)
    rig = next(obj for obj in bpy.data.objects if obj.pose)
    for block in (*bpy.data.objects, *bpy.data.shape_keys):
        named = [a for a in bpy.data.actions if take in a.name and _fits(a, block)]
        if named:
            block.animation_data_create().use_nla = False
            play(block, named[0])
    return tuple(rig.animation_data.action.frame_range)


def _fits(action, block):
    if block.id_type == "OBJECT" and not block.pose:
        names = [
            *action.name.replace("_", "|").split("|"),
            *(slot[2:] for slot in versions.slots(action, "OBJECT")),
        ]
        return block.name in names
    start = "pose." if block.id_type == "OBJECT" else "key_blocks"
    return any(curve.data_path.startswith(start) for curve in versions.all_fcurves(action))


def channel(path, name, kind):
    """The times and the values that a .glb file's first animation gives a node."""
    data, document = path.read_bytes(), gltf(path)
    binary, animation = data[28 + struct.unpack_from("<I", data, 12)[0] :], document["animations"][0]
    target = {"node": [node["name"] for node in document["nodes"]].index(name), "path": kind}
    (sampler,) = (animation["samplers"][c["sampler"]] for c in animation["channels"] if c["target"] == target)

    def read(accessor):
        view = document["bufferViews"][accessor["bufferView"]]
        numbers = np.frombuffer(binary, "<f4", view["byteLength"] // 4, view["byteOffset"])
        return numbers.reshape(accessor["count"], -1)

    times, values = (read(document["accessors"][sampler[part]]) for part in ("input", "output"))
    return times[:, 0], values


def edit_gltf(path, edit):
    """Have a function change the JSON part of a .glb file."""
    data, document = path.read_bytes(), gltf(path)
    edit(document)
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + data[20 + struct.unpack_from("<I", data, 12)[0] :]
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
