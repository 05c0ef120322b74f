"""The skeleton of the open bone map, whose bones can be picked."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from ....runtime.maths.arrays import Floats, unit
from ....runtime.names import title
from ....runtime.rig.recognition.joints import JOINTS
from ...tools.bone_mapping import BoneMapReport, set_joint
from ..draw_list import DARK, DIM, PICKED, TEXT, Box, DrawList, Handle, faded, hand
from ..view_projection import ViewProjection
from .state import COLOURS, editor

#: How near to a bone the mouse must be, in pixels of the interface.
_REACH = 9.0


def posed_ends(report: BoneMapReport, rig: Any) -> Floats:
    """(bone, 2, 3) in the world: where each bone begins and ends."""
    bones = rig.pose.bones
    poses = [bones[name].matrix if name in bones else rest for name, rest in _rests(report)]
    return _ends(report, np.array(rig.matrix_world) @ np.array(poses))


def standing_ends(report: BoneMapReport, projection: ViewProjection, room: Box, pivot: Any) -> Floats:
    """For a skeleton with no object. When first drawn, it is stood in `room`, turned as its figure is."""
    if editor.placement is None:
        editor.placement = _placement(report, projection, room, pivot)
    return _ends(report, editor.placement @ report.body.stance)


def draw_bones(draw_list: DrawList, report: BoneMapReport, pixels: Floats, data: Any) -> None:
    """`pixels` are the (bone, 2, 2) ends."""
    names, parents = list(report.skeleton.index), report.skeleton.parents
    joints = {bone: joint for joint, bone in report.bones.items()}
    shown = [bone for bone in candidates(report) if np.isfinite(pixels[bone]).all()]
    links = [(pixels[parents[bone], 0], pixels[bone, 0]) for bone in shown if parents[bone] in shown]
    draw_list.lines(links, faded(DIM, 0.35))
    draw_list.lines(pixels[shown], faded(DARK, 0.7), 5)
    groups: dict[str, list[int]] = {status: [] for status in ("optional", "found", "doubtful")}
    for bone in shown:
        groups[report.status(joints[names[bone]]) if names[bone] in joints else "optional"].append(bone)
    for status, colour in COLOURS.items():
        draw_list.lines(pixels[groups.get(status, [])], colour, 2.5)
    for status, colour in COLOURS.items():
        for bone in groups.get(status, ()):
            draw_list.fill(draw_list.square(pixels[bone, 0], 3), colour, 3)

    # Of bones that lie on each other the first handle wins, so each click takes the next of them.
    present = report.skeleton.index.get(report.bones.get(editor.joint, ""), -1)
    for bone in sorted(shown, key=lambda bone: (bone <= present, bone)):
        name, joint = names[bone], joints.get(names[bone], "")
        is_picking = bool(editor.joint) and not data.library
        if is_picking or joint:
            act = (
                partial(set_joint, data, editor.joint, name) if is_picking else partial(editor.select, joint)
            )
            reach = _REACH * draw_list.scale
            draw_list.handles.append(Handle.along(f"bone {name}", pixels[bone], reach, act, is_picking))
        is_pointed = hand.over in (f"bone {name}", f"joint {joint}")
        if bone == present or is_pointed:
            colour, (x, y) = PICKED if bone == present else TEXT, pixels[bone].mean(axis=0)
            draw_list.lines(pixels[bone], colour, 5)
            draw_list.dot(pixels[bone, 0], 5.5, colour)
            if is_pointed or not hand.over.startswith(("bone ", "joint ")):
                text = f"{name} ({title(joint)})" if joint else name
                draw_list.tag(text, (x + 14 * draw_list.scale, y), align=0)


def candidates(report: BoneMapReport) -> list[int]:
    """The bones that could be joints. A control rig has several skeletons in one, and the map tells which."""
    bones, mapped = report.skeleton.bones, set(report.bones.values())
    layers = tuple({bone.name[:4] for bone in bones if bone.name in mapped and not bone.is_control})
    return [
        index
        for index, bone in enumerate(bones)
        if bone.name in mapped or (bone.name.startswith(layers) if layers else bone.is_control)
    ]


def _rests(report: BoneMapReport) -> list[tuple[str, Floats]]:
    return [(bone.name, bone.rest) for bone in report.skeleton.bones]


def _ends(report: BoneMapReport, matrices: Floats) -> Floats:
    tips = np.einsum("bij,bj->bi", matrices[:, :3], _tips(report))
    return np.stack((matrices[:, :3, 3], tips), axis=1)


@lru_cache(maxsize=1)
def _tips(report: BoneMapReport) -> Floats:
    """(bone, 4): where each bone ends, in its own space. An importer's tails may point anywhere."""
    skeleton, joints = report.skeleton, {bone: joint for joint, bone in report.body.joints.items()}
    heads, lengths = skeleton.rest[:, :3, 3], np.array([[bone.length] for bone in skeleton.bones])
    tails = heads + skeleton.rest[:, :3, 1] * lengths
    tips, shown = tails.copy(), set(candidates(report))
    # A bone leads on along the trunk, or else along a limb, or else to most of what hangs from it.
    weights = np.zeros(len(heads))
    for bone in range(len(heads)):
        weights[skeleton.ancestry(bone)] += (
            1e6 if joints.get(bone) in JOINTS["Trunk"] else 1e3 if bone in joints else 1
        )
    for bone in sorted(range(len(heads)), key=lambda bone: len(skeleton.ancestry(bone))):
        parent = skeleton.parents[bone]
        apart = [c for c in skeleton.children[bone] if c in shown and not np.allclose(heads[c], heads[bone])]
        if any(np.linalg.norm(heads[child] - tails[bone]) < 0.05 * lengths[bone] for child in apart):
            continue
        if apart:
            tips[bone] = heads[apart][weights[apart] >= weights[apart].max() / 2].mean(axis=0)
        elif parent >= 0 and not np.array_equal(tips[parent], tails[parent]):
            tips[bone] = heads[bone] + (heads[bone] - heads[parent]) / 2
    return np.einsum("bij,bj->bi", np.linalg.inv(skeleton.rest), np.column_stack((tips, np.ones(len(tips)))))


def _placement(report: BoneMapReport, projection: ViewProjection, room: Box, pivot: Any) -> Floats:
    body = report.body
    left = body.left - body.up * (body.left @ body.up)
    left = unit(left) if left.any() else np.roll(body.up, 1)
    own = np.array((left, np.cross(body.up, left), body.up))
    right = np.array(projection.right)
    up = np.array((0.0, 0.0, 1.0)) if abs(projection.up.z) > 0.5 else np.array(projection.up)
    away = unit(np.cross(up, right))
    # An animal is seen from the side, but not so squarely that one leg hides another.
    angle = np.radians(60 if body.kind == "quadruped" else 0)
    sideways = np.cross(away, up) * np.cos(angle) - away * np.sin(angle)
    turn = np.array((sideways, np.cross(up, sideways), up)).T @ own
    points = _ends(report, body.stance)[candidates(report)].reshape(-1, 3) @ turn.T
    centre = projection.point(room.centre, pivot)
    pixel = (projection.point((room.centre[0] + 1, room.centre[1]), pivot) - centre).length
    spans = np.ptp(points @ right) / max(room.width, 1), np.ptp(points @ up) / max(room.height, 1)
    scale = 0.75 * pixel / (max(spans) or 1.0)
    placement = np.identity(4)
    placement[:3, :3] = turn * scale
    placement[:3, 3] = np.array(centre) - (points.min(axis=0) + points.max(axis=0)) / 2 * scale
    return placement
