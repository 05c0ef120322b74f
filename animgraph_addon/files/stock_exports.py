"""Keeping our own actions out of the files that Blender's glTF exporter writes."""

from typing import Any

import bpy

from ..data.animation import active_curves
from ..storage.inherited_keys import is_inherited
from ..storage.key_actions import is_made_for_keys

_ADD_ON = __name__.rsplit(".", 3)[0]
#: Non-empty while AnimGraph is among the add-ons only because `register` has listed it.
_listed: list[str] = []


class GltfExtension:
    """The exporter makes one for each export, from `glTF2ExportUserExtension` of each add-on."""

    def gather_gltf_hook(self, _active: int, _scenes: Any, animations: list[Any], _settings: Any) -> None:
        ours = {action.name for action in bpy.data.actions if is_made_for_keys(action)}
        for obj in bpy.data.objects:
            action = obj.animation_data and obj.animation_data.action
            if action and action.name in ours and _has_own_motion(obj):
                ours.remove(action.name)
        animations[:] = [animation for animation in animations if animation.name not in ours]


def _has_own_motion(obj: Any) -> bool:
    """Whether the user has keyed the object or its bones in the action, which no other action then shows."""
    curves = active_curves(obj).values()
    return any(not curve.data_path.startswith("[") and not is_inherited(obj, curve) for curve in curves)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _list_as_add_on(*_: object) -> None:
    """A script that imports AnimGraph has not enabled it. Without a window, no preferences are saved."""
    preferences: Any = bpy.context.preferences
    if bpy.app.background and _ADD_ON not in preferences.addons:
        preferences.addons.new().module = _ADD_ON
        _listed[:] = [_ADD_ON]


def register() -> None:
    _list_as_add_on()
    bpy.app.handlers.load_factory_startup_post.append(_list_as_add_on)


def unregister() -> None:
    bpy.app.handlers.load_factory_startup_post.remove(_list_as_add_on)
    preferences: Any = bpy.context.preferences
    if _listed and (entry := preferences.addons.get(_listed.pop())):
        preferences.addons.remove(entry)
