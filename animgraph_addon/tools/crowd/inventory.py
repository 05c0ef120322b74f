"""The copies in a crowd: which may be replaced, and which the user has edited or used."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....runtime import Vec
from ...data.hierarchy import is_copy
from ...storage import ownership
from ...storage.digests import property_digests
from ...storage.settings import graph_of
from . import copies
from .id_pointers import pieces
from .settings_digest import SettingsDigest

_STAMPED = ("OBJECT", "MESH", "ARMATURE")


class CrowdCopy(NamedTuple):
    """One copy of the character. The rig is the first object."""

    objects: list[Any]
    data: list[Any]

    @property
    def blocks(self) -> list[Any]:
        return [*self.objects, *self.data]


class KeptCopy(NamedTuple):
    rig: Any
    #: Where the copy was scattered, if that is known.
    position: Vec | None


class Inventory:
    """The copies that a crowd has before it is scattered again. `character` is the one to be copied."""

    def __init__(self, crowd: Any, character: CrowdCopy, scene: Any) -> None:
        self._crowd, self._character, self._scene = crowd, character, scene
        self._actions = copies.actions_by_user()
        #: The actions that copies may share with the character.
        self._shared = copies.actions_of(character.blocks, self._actions)
        self._custom = {each for block in character.blocks for each in property_digests(block).items()}
        rigs = [obj for obj in crowd.objects if is_copy(obj) and graph_of(obj)]
        entries = {obj: json.loads(obj.animgraph_member) for obj in crowd.objects if obj.animgraph_member}
        #: By their indices in the crowd, the copies that nobody has changed or used.
        self.replaceable = self._unused(dict(self._untouched(entries)))
        #: The other copies, by index.
        self.kept: dict[int, KeptCopy] = {}
        for rig in (*sorted({*entries, *rigs}, key=lambda obj: obj.session_uid), *self._taken_out()):
            index, position = _index_and_position(rig)
            if index is not None and index not in self.replaceable:
                self.kept.setdefault(index, KeptCopy(rig, position))

    def remove_replaceable(self) -> None:
        """Remove the replaceable copies, with the meshes, keys and bakes that were theirs alone."""
        crowd_copies = self.replaceable.values()
        actions = copies.actions_of((block for each in crowd_copies for block in each.blocks), self._actions)
        own = [action for action in actions - self._shared if ownership.is_untouched(action)]
        _remove(crowd_copies)
        for action in own:
            action.use_fake_user = False
        copies.remove_unused(own)

    def discard(self, crowd_copies: Sequence[CrowdCopy]) -> None:
        """Remove new copies that nobody has seen."""
        blocks = [block for crowd_copy in crowd_copies for block in crowd_copy.blocks]
        earlier = set().union(*self._actions.values())
        own = copies.actions_of(blocks, copies.actions_by_user()) - earlier
        _remove(crowd_copies)
        copies.remove_unused(own)

    def add(self, crowd_copies: Mapping[int, CrowdCopy], positions: Mapping[int, Vec]) -> None:
        """Store the digests of new copies. Any later change to a copy counts as the user's edit."""
        by_user, alike = copies.actions_by_user(), None
        names = [obj.name for obj in self._character.objects]
        for index, crowd_copy in crowd_copies.items():
            digest = SettingsDigest(dict(zip(crowd_copy.objects, names, strict=True)), crowd_copy.data)
            alike = alike or digest.of_settings()
            crowd_copy.objects[0].animgraph_member = json.dumps(
                {
                    "crowd": self._crowd.name,
                    "place": index,
                    "spot": positions[index],
                    "objects": {obj.name: name for obj, name in zip(crowd_copy.objects, names, strict=True)},
                    "data": [block.name for block in crowd_copy.data],
                    "actions": sorted(action.name for action in self._shared),
                    "digests": alike | digest.of_rigs(),
                }
            )
            own = copies.actions_of(crowd_copy.blocks, by_user) - self._shared
            for block in (*own, *(block for block in crowd_copy.blocks if block.id_type in _STAMPED)):
                ownership.stamp(block)

    def _untouched(self, entries: Mapping[Any, Any]) -> Iterator[tuple[int, CrowdCopy]]:
        character = SettingsDigest({obj: obj.name for obj in self._character.objects}, self._character.data)
        present = character.of_settings() | character.of_rigs() if entries else {}
        named = {obj.name: obj for obj in self._crowd.objects}
        for rig, entry in entries.items():
            objects = [named.get(name) for name in entry["objects"]]
            if objects[0] != rig or None in objects:
                continue
            crowd_copy = CrowdCopy(objects, copies.own_data(objects))
            if [block.name for block in crowd_copy.data] != entry["data"]:
                continue
            if not self._is_as_stamped(crowd_copy, entry["actions"]):
                continue
            digest = SettingsDigest(
                dict(zip(objects, entry["objects"].values(), strict=True)), crowd_copy.data
            )
            digests = digest.of_settings() | digest.of_rigs()
            if all(value in (entry["digests"].get(key), present.get(key)) for key, value in digests.items()):
                yield entry["place"], crowd_copy

    def _is_as_stamped(self, crowd_copy: CrowdCopy, shared: Sequence[str]) -> bool:
        actions = copies.actions_of(crowd_copy.blocks, self._actions) - self._shared
        own = [action for action in actions if action.name not in shared]
        own += [block for block in crowd_copy.blocks if block.id_type in _STAMPED]
        return all(ownership.is_untouched(block, self._harmless(block)) for block in own)

    def _harmless(self, block: Any) -> list[str]:
        """The custom properties that may have appeared unasked, as those of a disabled add-on do."""
        alike = (name for name, digest in property_digests(block).items() if (name, digest) in self._custom)
        return [*alike, *_new_parameters(block)]

    def _unused(self, crowd_copies: Mapping[int, CrowdCopy]) -> dict[int, CrowdCopy]:
        copied_data = [block for each in crowd_copies.values() for block in each.data]
        users: Any = bpy.data.user_map(subset=copied_data)
        holders = {self._crowd, *_world_collections(self._scene)}
        for crowd_copy in crowd_copies.values():
            own = {piece for block in crowd_copy.blocks for piece in pieces(block)}
            holders.update(block for block in crowd_copy.data if users[block] <= own)
        objects = (obj for each in crowd_copies.values() for obj in each.objects)
        unused = ownership.unused_objects(objects, holders)
        return {index: each for index, each in crowd_copies.items() if unused.issuperset(each.objects)}

    def _taken_out(self) -> list[Any]:
        """The copies that have been moved to another collection, unless that is a crowd too."""
        crowds = (each for each in bpy.data.collections if each.is_property_set("animgraph"))
        others = set(self._scene.objects).difference(*(crowd.objects for crowd in crowds))
        listed = (obj for obj in others if obj.animgraph_member)
        own = (obj for obj in listed if json.loads(obj.animgraph_member)["crowd"] == self._crowd.name)
        return sorted(own, key=lambda obj: obj.name)


def _world_collections(scene: Any) -> list[Any]:
    """The collections that make an object a rigid body or a rigid body constraint."""
    world = scene.rigidbody_world
    return [each for each in (world.collection, world.constraints) if each] if world else []


def _index_and_position(rig: Any) -> tuple[int | None, Vec | None]:
    """A copy without an entry has its number in its name."""
    if rig.animgraph_member:
        entry = json.loads(rig.animgraph_member)
        return entry["place"], Vec(*entry["spot"])
    number = None if rig.parent else re.search(r" (\d{3,}) ", rig.name)
    return int(number[1]) - 1 if number else None, None


def _new_parameters(block: Any) -> list[str]:
    """The parameters that still have their initial value."""
    if block.id_type != "OBJECT" or not (graph := graph_of(block)):
        return []
    parameters = graph.definition().parameters.items()
    return [n for n, each in parameters if n in block and np.allclose(block[n], each.initial)]


def _remove(crowd_copies: Any) -> None:
    data = [block for crowd_copy in crowd_copies for block in crowd_copy.data]
    bpy.data.batch_remove([obj for crowd_copy in crowd_copies for obj in crowd_copy.objects])
    copies.remove_unused(data)
