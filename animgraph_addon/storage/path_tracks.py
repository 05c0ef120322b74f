"""Letting an NLA track go on playing what is no concern of the graph, such as the object's path.

Its strips get copies of their actions, without the curves that would fight the graph.
"""

import json
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...runtime.animation.clip import TRANSFORMS
from .. import versions
from ..data.animation import address_of, playing, strips
from ..data.curves import keys_of, signature
from ..data.paths import Address, split_bone
from . import ownership
from .digests import part_digest
from .key_actions import note_made_for, origin_of, set_stowed


class Claim(NamedTuple):
    """What a graph animates on a data-block, besides the transforms of bones."""

    written: Collection[Address] = ()
    #: The clips in which the graph's root motion takes the place of the object's own travel.
    root_motion_clips: Collection[Any] = ()

    def covers(self, action: Any, curve: Any) -> bool:
        """Of a curve of an action, or a copy of that curve."""
        bone, name = split_bone(curve.data_path) or ("", curve.data_path)
        if name in TRANSFORMS or name == "rotation_mode":
            return bool(bone) or action in self.root_motion_clips
        return address_of(curve) in self.written

    def digest(self) -> int:
        return part_digest((sorted(self.written), sorted(clip.name for clip in self.root_motion_clips)))


NO_CLAIM = Claim()


def motion_in(action: Any, slot: str, claim: Claim) -> list[Any]:
    """The curves that must go on playing when an action is set aside.

    Not those that hold a value still, which importers add.
    """
    curves = [curve for curve in playing(action, slot) if not claim.covers(action, curve)]
    moving = {curve.data_path for curve in curves if _moves(curve)}
    return [curve for curve in curves if curve.data_path in moving]


def has_path(action: Any) -> bool:
    """Whether it moves the object itself."""
    curves = (curve for curve in versions.all_fcurves(action) if curve.data_path in TRANSFORMS)
    return any(not curve.is_empty and _moves(curve) for curve in curves)


def stand_in(track: Any, fights: Callable[[Any], bool], claim: Claim) -> list[str]:
    """Returns the names of the strips that now play a copy. If there are none, the track is to be muted."""
    found: list[Any] = list(filter(fights, strips([track])))
    if track.id_data.library or any(strip.is_property_readonly("action") for strip in found):
        return []
    if not any(motion_in(s.action, versions.slot_of(s), claim) for s in strips([track])):
        return []
    for strip in found:
        slot = versions.slot_of(strip)
        digest = _digest(motion_in(strip.action, slot, claim))
        copy = _edited_copy(strip, digest) or _new_copy(strip, claim, digest)
        versions.assign(strip, copy, slot)
    return [strip.name for strip in found]


def follow_claim(tracks: Iterable[Any], claim: Claim) -> None:
    """Give strips new copies where a live graph has come to write more or less. Edited ones stay."""
    found: list[Any] = list(strips(tracks))
    for strip in found:
        copy, slot = strip.action, versions.slot_of(strip)
        if (source := source_of(copy)) and not strip.id_data.library and ownership.is_untouched(copy):
            digest = _digest(motion_in(source, slot, claim))
            if digest != _stood_in(copy).get("source"):
                restore([strip])
                versions.assign(strip, _new_copy(strip, claim, digest), slot)


def restore(found: Iterable[Any]) -> None:
    """Let strips play their own actions again."""
    copies = []
    for strip in found:
        copy = strip.action
        if (source := source_of(copy)) and not strip.id_data.library:
            versions.assign(strip, source, versions.slot_of(strip))
            copies.append(copy)
            if not copy.library:
                copy.animgraph.stood_in = json.dumps(_stood_in(copy) | {"strip": _label(strip)})
    ownership.retire(copies, "The path that was changed while the graph was live")


def _moves(curve: Any) -> bool:
    return bool(curve.modifiers or np.ptp(keys_of(curve)[1]) > 1e-5)


def _new_copy(strip: Any, claim: Claim, digest: int) -> Any:
    source, slot = strip.action, versions.slot_of(strip)
    wanted, copy = set(map(address_of, motion_in(source, slot, claim))), source.copy()
    copy.name, copy.use_fake_user = f"{source.name} Path", False
    copy.use_frame_range, copy.frame_range = True, source.frame_range
    copy.animgraph.is_for_keys, copy.animgraph.stands_for = True, source
    copy.animgraph.stood_in = json.dumps({"source": digest})
    note_made_for(copy, strip.id_data, slot)
    curves = versions.fcurves(copy, slot)
    for curve in [curve for curve in curves or () if address_of(curve) not in wanted]:
        curves.remove(curve)
    set_stowed(copy)
    ownership.stamp(copy)
    return copy


def _edited_copy(strip: Any, digest: int) -> Any:
    """The one that the user changed when the graph was last live, unless its source has changed since."""
    wanted = {"source": digest, "strip": _label(strip)}
    copies: Any = (each for each in bpy.data.actions if source_of(each) == strip.action)
    return next((each for each in copies if _stood_in(each) == wanted), None)


def source_of(action: Any) -> Any:
    """The action that a strip's copy stands for. None for any other action."""
    return action.animgraph.stands_for if action.is_property_set("animgraph") else None


def _stood_in(copy: Any) -> dict[str, Any]:
    return dict(json.loads(copy.animgraph.stood_in or "{}"))


def _label(strip: Any) -> str:
    return f"{origin_of(strip.id_data)} {strip.name}"


def _digest(curves: Iterable[Any]) -> int:
    """Without the curves' paths, which change when a bone or a constraint is renamed."""
    return part_digest(sorted(part_digest(list(signature(curve))[1:]) for curve in curves))
