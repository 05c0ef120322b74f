"""A mask on the bones of a rig, each of which can be clicked or dragged to change its weight."""

from typing import Any

import numpy as np

from ...runtime.fields import JOINTS
from ...runtime.retarget.humanoid_mask import weights_on
from ..editor.editing.masks import with_children
from ..editor.setting import Setting
from ..editor.sockets import is_fed
from ..storage.armature import read_armature
from ..versions import is_bone_visible
from .draw_list import Colour, DrawList, Handle, Point, hand, mixed
from .view_projection import ViewProjection

#: Blender's colours for weights, from none to full.
_RAMP: tuple[Colour, ...] = (
    (0.1, 0.15, 0.7, 1),
    (0, 0.8, 0.8, 1),
    (0, 0.8, 0, 1),
    (1, 1, 0, 1),
    (1, 0.1, 0.05, 1),
)
#: The drag from no weight to full weight, in pixels of the interface.
_SWEEP = 150.0


def weight_colour(weight: float) -> Colour:
    below = min(int(weight * 4), 3)
    return mixed(_RAMP[below], _RAMP[below + 1], weight * 4 - below)


def shown_mask(node: Any) -> Setting | None:
    """The one that was last edited, or else the first. A linked one is shown by its own node."""
    unfed = (socket for socket in node.inputs if socket.kind == "mask" and not is_fed(socket))
    pins = (node.setting(socket.identifier) for socket in unfed)
    fields = node.declaration.fields
    own = (node.setting(key) for key, field in fields.items() if field.kind == "mask" and not field.pin)
    masks = [*own, *pins]
    return next((mask for mask in masks if mask.identifier == node.shown_mask), next(iter(masks), None))


def draw_mask(draw_list: DrawList, projection: ViewProjection, rig: Any, mask: Setting) -> None:
    given, bones = mask.value, [bone for bone in rig.pose.bones if is_bone_visible(bone)]
    weights = weights_on(read_armature(rig.data), given) if JOINTS in given else given
    ends = projection.pixels([(bone.head, bone.tail) for bone in bones], rig.matrix_world) if bones else ()
    # The heavier bones are drawn over the others.
    shown = [(weights.get(bone.name, 0.0), bone.name, line) for bone, line in zip(bones, ends, strict=True)]
    shown = sorted((each for each in shown if np.isfinite(each[2]).all()), key=lambda each: each[0])
    for weight, _, line in shown:
        draw_list.lines(line, weight_colour(weight), 4 if weight else 2)
    for weight, name, line in shown:
        x, y = line.mean(axis=0)
        draw_list.dot((x, y), 5 if weight else 3.5, weight_colour(weight))
        is_held = hand.handle is not None and hand.handle.name == f"bone {name}"
        if is_held or 0 < weight < 1:
            label = f"{name} " * is_held + f"{weight:.2f}"
            draw_list.tag(label, (x + 9 * draw_list.scale, y), size=10, align=0)
        if not mask.settings.id_data.library:
            draw_list.handles.append(_handle(draw_list, (x, y), rig, mask, given, name, weight))


def _handle(
    draw_list: DrawList, at: Point, rig: Any, mask: Setting, before: dict[str, Any], name: str, weight: float
) -> Handle:
    def write(weights: dict[str, Any]) -> None:
        with mask.settings.id_data.editing():
            mask.write(weights)

    def give(value: float) -> None:
        names = with_children(rig, [name]) if hand.is_shifted else [name]
        changed = before | dict.fromkeys(names, min(max(round(value, 2), 0.0), 1.0))
        # A bone of another rig than the mask's would take its joint's weight if it had no row.
        known = {bone for bones in before[JOINTS].values() for bone in bones} if JOINTS in before else names
        write({key: each for key, each in changed.items() if each or key not in names or key not in known})

    return Handle(
        f"bone {name}",
        draw_list.square(at, 7),
        move=lambda to: give(weight + (to[0] - at[0]) / (_SWEEP * draw_list.scale)),
        click=lambda _: give(float(weight < 0.5)),
        restore=lambda: write(before),
    )
