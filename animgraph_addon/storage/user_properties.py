"""The user's own custom properties, which parameters of the same names borrow while a graph is live."""

import json
from collections.abc import Collection
from typing import Any

from ..data import animation
from ..data.paths import custom_property
from .backup_record import record_of

#: By the name of each parameter, None if we made its property, or else what the user's was like.
Backups = dict[str, dict[str, Any] | None]


def is_ours(rig: Any, name: str) -> bool:
    """Whether the property was made for a parameter."""
    record = record_of(rig)
    # Release 0.1.0 kept no list, and had overwritten whatever it found.
    return _backups(rig).get(name, {}) is None if record.properties else bool(record.pose)


def parameter_names(rig: Any) -> Collection[str]:
    """The properties that serve as parameters, or did when the graph last ran."""
    return _backups(rig).keys()


def had_animation(rig: Any, name: str) -> bool:
    """Whether the property's keys and drivers may be from before it served as a parameter."""
    return not is_ours(rig, name) and bool((_backups(rig).get(name) or {}).get("is_animated", True))


def borrow(rig: Any, names: Collection[str]) -> None:
    """Call it before the properties of these parameters are made or changed. Any others are restored."""
    if not record_of(rig).properties:
        _store(rig, dict.fromkeys(names))
    restore(rig, _backups(rig).keys() - names)
    backups = _backups(rig)
    for name in names:
        earlier = backups.get(name, {})
        if name not in rig and not (earlier and earlier["is_borrowed"]):
            backups[name] = None
        elif earlier is not None and not earlier.get("is_borrowed"):
            backups[name] = _backup(rig, name)
            # The parameter goes on from where it was, unless the property has been set meanwhile.
            if earlier and earlier["value"] == _value(rig, name):
                _set(rig, name, earlier["live_value"])
    _store(rig, backups)


def restore(rig: Any, names: Collection[str] | None = None) -> None:
    """Restore the user's properties of these names, by default all."""
    backups = _backups(rig)
    for name, backup in backups.items():
        if backup and backup["is_borrowed"] and (names is None or name in names):
            backup |= {"is_borrowed": False, "live_value": _value(rig, name, backup["value"])}
            _store(rig, backups)
            # Text or the like in its place is no parameter's, but something newer of the user's.
            if name not in rig or _value(rig, name) is not None:
                _restore(rig, name, backup)


def parameter_value(rig: Any, name: str) -> Any:
    """Also while the property is restored."""
    backup = _backups(rig).get(name)
    return backup["live_value"] if backup and not backup["is_borrowed"] else _value(rig, name)


def claim(rig: Any, name: str) -> None:
    """Note that a property has been made for a parameter."""
    if record_of(rig).properties:
        _store(rig, _backups(rig) | {name: None})


def forget(rig: Any, name: str) -> None:
    """Its parameter is gone."""
    restore(rig, [name])
    if name in (backups := _backups(rig)):
        del backups[name]
        _store(rig, backups)


def _backup(rig: Any, name: str) -> dict[str, Any]:
    path = custom_property(name)
    return {
        "is_borrowed": True,
        "value": _value(rig, name),
        "look": rig.id_properties_ui(name).as_dict(),
        "is_overridable": rig.is_property_overridable_library(path),
        "is_animated": any(at[0] == path for at in animation.keyed(rig) | animation.indirect(rig)),
    }


def _restore(rig: Any, name: str, backup: dict[str, Any]) -> None:
    _set(rig, name, backup["value"])
    look, ui = dict(backup["look"]), rig.id_properties_ui(name)
    if "items" in look:
        # Blender takes the items of an enum only as tuples, which JSON does not have.
        look["items"] = list(map(tuple, look["items"]))
    ui.clear()
    ui.update(**look)
    rig.property_overridable_library_set(custom_property(name), backup["is_overridable"])


def _value(rig: Any, name: str, default: Any = None) -> Any:
    stored = rig.get(name, default)
    value = stored.to_list() if hasattr(stored, "to_list") else stored
    return value if isinstance(value, int | float | list) else default


def _set(rig: Any, name: str, value: Any) -> None:
    """Blender would keep the type that the property has. It rounds an integer's curves, so they are told."""
    if repr(_value(rig, name)) != repr(value):
        rig.pop(name, None)
        rig[name] = value
        for curve in (*animation.active_curves(rig).values(), *animation.drivers(rig)):
            if curve.data_path == custom_property(name):
                curve.update_autoflags(rig)


def _backups(rig: Any) -> Backups:
    backups: Backups = json.loads(record_of(rig).properties or "{}")
    return backups


def _store(rig: Any, backups: Backups) -> None:
    if (text := json.dumps(backups)) != record_of(rig).properties:
        record_of(rig).properties = text
