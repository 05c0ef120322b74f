"""What a rig needs when it is a library override."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from ..data import animation
from ..data.paths import PropertyRef, custom_property
from . import rig_backup

_GROUPS = ("animgraph", "animgraph.takeover")


def make_keyable(rig: Any) -> None:
    """A linked action takes no keys. One that the library has keyed stays linked, to follow its changes."""
    action = _is_editable(rig) and rig.animation_data and rig.animation_data.action
    if action and action.library and rig_backup.is_made_for_keys(action) and not animation.active_curves(rig):
        rig_backup.use_own_action(rig, action.copy())


def make_savable(blocks: Iterable[Any]) -> None:
    """Where the original lacks our settings, Blender 5 would save them as one change that it cannot load."""
    for block in blocks:
        if (made := block.override_library) and not block.library and block.is_property_set("animgraph"):
            if made.reference:
                # Reading them adds them, for this session.
                rig_backup.record_of(made.reference)
            for change in [change for change in made.properties if change.rna_path in _GROUPS]:
                made.properties.remove(change)


def keep_values(rig: Any, names: Collection[str]) -> None:
    """Store the values of those of these parameters that Blender would drop on loading the file."""
    if not _is_editable(rig):
        return
    reference, record = rig.override_library.reference, rig_backup.record_of(rig)
    animated = {path for path, _ in animation.keyed(rig) | animation.indirect(rig)}
    values = {
        name: _plain(rig[name])
        for name in names
        if name in rig and custom_property(name) not in animated and not _is_saved(reference, name)
    }
    text = json.dumps(
        {name: value for name, value in values.items() if isinstance(value, int | float | list)}
    )
    if text != (record.kept_values or "{}"):
        record.kept_values = text


def restore_values(rig: Any, names: Collection[str], known: Collection[str]) -> None:
    """Undo what loading the file or its library did to the kept values. The `known` were seen to before."""
    if _is_editable(rig):
        reference = rig.override_library.reference
        for name, value in json.loads(rig_backup.record_of(rig).kept_values or "{}").items():
            is_reset = name not in known and _plain(rig.get(name)) == _plain(reference.get(name))
            if name in names and (is_reset or name not in rig):
                rig[name] = value


def restore_own_values(blocks: Iterable[Any]) -> None:
    """Of overrides whose graph is off and whose original's is on.

    A custom property that is not overridable comes from the library, with what the graph last wrote there.
    """
    for block in blocks:
        original = block.override_library and not block.library and block.override_library.reference
        if original and rig_backup.is_taken(original) and not rig_backup.is_taken(block):
            for address, value in rig_backup.own_values(original).items():
                shown = PropertyRef(address).get(block)
                is_linked = shown not in (None, value) and shown == PropertyRef(address).get(original)
                if is_linked and not _is_overridable(original, address[0]):
                    PropertyRef(address).set(block, value)


def _is_editable(rig: Any) -> bool:
    return bool(rig.override_library and not rig.override_library.is_system_override and not rig.library)


def _is_overridable(block: Any, path: str) -> bool:
    owner, bracket, name = path.rpartition('["')
    if not path.endswith('"]'):
        return True
    return bool(
        (block.path_resolve(owner) if owner else block).is_property_overridable_library(bracket + name)
    )


def _is_saved(reference: Any, name: str) -> bool:
    return name in reference and reference.is_property_overridable_library(custom_property(name))


def _plain(stored: Any) -> Any:
    return stored.to_list() if hasattr(stored, "to_list") else stored
