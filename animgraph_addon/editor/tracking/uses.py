"""Listing on a tree the actions and the curve widgets that its nodes point at.

Blender 5 tells which action or curve was edited only if a tree points to it. Its nodes do not count.
"""

from typing import Any

import bpy
from bpy import props
from bpy.types import Action, NodeTree, PropertyGroup

from ....runtime.fields import ActionName, Curve
from ...clips.actions import action_name
from ..groups import all_trees, settings_in, with_groups
from ..sets import cells
from ..setting import Setting


class AnimGraphActionUse(PropertyGroup):
    action: props.PointerProperty(type=Action)


class AnimGraphCurveUse(PropertyGroup):
    holder: props.PointerProperty(type=NodeTree)


def action_settings(tree: Any) -> list[Setting]:
    """In the tree's nodes, groups and sets."""
    return [*settings_in(with_groups(tree), ActionName), *cells(tree)]


def list_actions(tree: Any) -> None:
    """Also has each setting remember the present name of its action."""
    actions: dict[Any, None] = {}
    for settings, key, *_ in action_settings(tree):
        if action := getattr(settings, key):
            actions[action] = None
            if getattr(settings, f"{key}_name") != (name := action_name(action)):
                setattr(settings, f"{key}_name", name)
    if [use.action for use in tree.action_uses] != list(actions):
        tree.action_uses.clear()
        for action in actions:
            tree.action_uses.add().action = action


def unshare_curves(tree: Any) -> None:
    """Of two trees or nodes that share a widget, the newer gets a copy."""
    _list_curves(tree)
    # A widget's first user is its setting, and its second is `curve_uses`.
    if any(group.users > 2 for group in bpy.data.node_groups if group.name.startswith(".AnimGraph")):
        seen: set[Any] = set()
        own = (each for each in all_trees() if not each.is_locked)
        for each in sorted(own, key=lambda each: each.session_uid):
            with each.unwatched():
                for settings, key, *_ in settings_in([each], Curve):
                    if (holder := getattr(settings, key)) and holder in seen:
                        setattr(settings, key, holder.copy())
                    seen.add(holder)
                _list_curves(each)


def _list_curves(tree: Any) -> None:
    pointers = (getattr(*setting[:2]) for setting in settings_in([tree], Curve))
    holders = list(dict.fromkeys(filter(None, pointers)))
    if [use.holder for use in tree.curve_uses] != holders:
        tree.curve_uses.clear()
        for holder in holders:
            tree.curve_uses.add().holder = holder
