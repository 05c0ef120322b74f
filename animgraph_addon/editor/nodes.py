"""The editor's nodes, generated from the runtime's declarations."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, ClassVar

import bpy
import numpy as np
from bpy.types import Context, NodeTree, UILayout

from ...runtime.expressions import renamed
from ...runtime.fields import (
    JOINTS,
    ActionName,
    BoneList,
    BoneName,
    BoneWeights,
    CurveName,
    Entries,
    Field,
    Formula,
    InputReference,
    Number,
    PairedName,
    ParameterName,
    SlotName,
)
from ...runtime.graph.node import Node, PoseNode
from ...runtime.names import is_same, title
from ...runtime.nodes.group import GroupInput, GroupNode, GroupOutput
from ...runtime.nodes.reroute import Reroute
from ...runtime.nodes.value.expression import ExpressionNode
from ..data.arrays import read_array
from . import drawing, properties
from .names import unique_name
from .setting import Setting
from .sockets import SocketSpec, match_sockets

TREE_TYPE = "AnimGraphTree"
#: One or several classes of field.
Kind = type[Field[Any]] | tuple[type[Field[Any]], ...]
#: The name of the list whose entries have a field, if any, the field's key, and the field.
FoundField = tuple[str, str, Field[Any]]
#: The nodes that are not generated: Blender's reroute, and those of groups.
OTHER_TYPES: dict[type[Node], str] = {
    Reroute: "NodeReroute",
    GroupInput: "AnimGraphNodeGroupInput",
    GroupOutput: "AnimGraphNodeGroupOutput",
    GroupNode: "AnimGraphNodeGroup",
}


def node_type(declaration: type[Node]) -> str:
    if "." in declaration.type:
        return "AnimGraphNode_" + declaration.type.replace(".", "__")
    return OTHER_TYPES.get(declaration) or "AnimGraphNode" + re.sub(r"\W", "", declaration.label())


def _fields_of_kind(declaration: type[Node], kind: Kind) -> list[FoundField]:
    found = []
    for key, field in declaration.fields.items():
        if isinstance(field, Entries):
            found += [(key, name, inner) for name, inner in field.entry.fields.items()]
        else:
            found.append(("", key, field))
    return [each for each in found if isinstance(each[2], kind)]


fields_of_kind: Callable[[type[Node], Kind], list[FoundField]] = cache(_fields_of_kind)  # type: ignore[assignment]


class GraphNode:
    declaration: ClassVar[type[Node]]
    #: The settings that can title the node. The first that is set is used.
    titling: ClassVar[list[tuple[str, Field[Any]]]]
    #: The keys of the settings that are lists of entries.
    lists: ClassVar[list[str]]
    #: Named as in the graph file.
    settings: Any
    id_data: Any
    inputs: Any
    outputs: Any
    name: str
    mute: bool
    width: float
    bl_width_default = 200

    @classmethod
    def poll(cls, tree: NodeTree) -> bool:
        return tree.bl_idname == TREE_TYPE

    def init(self, context: Context) -> None:
        with self.id_data.unwatched():
            for key, field in self.declaration.fields.items():
                for initial in field.initial if isinstance(field, Entries) else ():
                    self.add_entry(key, initial)
            self.sync_sockets()

    def all_settings(self) -> Iterator[Setting]:
        for key, field in self.declaration.fields.items():
            if not isinstance(field, Entries):
                yield Setting(self.settings, key, field)
                continue
            for index, entry in enumerate(getattr(self.settings, key)):
                for name, inner in field.entry.fields.items():
                    yield Setting(entry, name, inner, key, index)

    def settings_of_kind(self, kind: Kind) -> Iterator[Setting]:
        for entries, key, field in fields_of_kind(self.declaration, kind):
            for index, owner in enumerate(getattr(self.settings, entries) if entries else (self.settings,)):
                yield Setting(owner, key, field, entries, index)

    def holds(self, part: Any) -> bool:
        """Whether these are the node's settings, or an entry in one of its lists."""
        own = self.settings
        return part == own or any(part in getattr(own, key)[:] for key in self.lists)

    def has_sockets_from(self, part: Any) -> bool:
        """Whether an edit to a part of the tree may change the node's sockets, as a parameter's type does."""
        return bool(fields_of_kind(self.declaration, ParameterName)) or self.holds(part)

    def pins(self) -> dict[str, Setting]:
        return {setting.identifier: setting for setting in self.all_settings() if setting.field.pin}

    def setting(self, identifier: str) -> Setting | None:
        """Look up a setting without a scan, as this is called for each socket on each redraw."""
        key, *inner = identifier.split(".")
        field = self.declaration.fields.get(key)
        if not isinstance(field, Entries):
            return Setting(self.settings, key, field) if field and not inner else None
        for index, entry in enumerate(getattr(self.settings, key)):
            if len(inner) == 2 and str(entry.uid) == inner[0] and inner[1] in field.entry.fields:
                return Setting(entry, inner[1], field.entry.fields[inner[1]], key, index)
        return None

    def add_entry(self, key: str, values: Mapping[str, object]) -> Any:
        """Append to one of the node's lists. Call `sync_sockets` when done."""
        entries = getattr(self.settings, key)
        uid = int(read_array(entries, "uid", dtype=np.int32).max(initial=0)) + 1
        entry = entries.add()
        entry.uid = uid
        for name, value in values.items():
            setattr(entry, name, value)
        return entry

    def input_name(self, index: int) -> str:
        """The name of one of the node's `inputs`, or else of the node that is linked to it."""
        entry = self.settings.inputs[index]
        pin = next(socket for socket in self.inputs if socket.identifier == f"inputs.{entry.uid}.pose")
        if entry.name or not pin.is_linked:
            return entry.name or pin.name
        source = pin.links[0].from_node
        shown = source.draw_label() if hasattr(source, "draw_label") else source.name
        return source.label or shown.removeprefix(f"{source.bl_label}: ")

    def add_next_entry(self, key: str) -> Any:
        """The numbers in which a new node's entries differ, such as their positions, go on counting."""
        field: Any = self.declaration.fields[key]
        entries, last = getattr(self.settings, key), (field.initial or [{}])[-1]
        counted = [name for name in last if isinstance(field.entry.fields[name], Number)]
        values: dict[str, Any] = {
            name: max((getattr(entry, name) for entry in entries), default=-1) + 1 for name in counted
        }
        if "name" in field.beside:
            values["name"] = unique_name(field.noun, entries.keys())
        return self.add_entry(key, values)

    def follow_rename(self, old: str, new: str) -> None:
        """Update references to a renamed input, unless another input still has the old name."""
        if new and old not in (entry.name for entry in self.settings.inputs):
            for setting in self.all_settings():
                if isinstance(setting.field, InputReference) and is_same(setting.value, old):
                    setting.write(new)
                elif isinstance(setting.field, Formula) and self.declaration is ExpressionNode:
                    setting.write(renamed(setting.value, old, new))

    def follow_rig_rename(self, old: str, new: str, is_bone: bool) -> None:
        """Of a bone, or else of a shape key."""

        def followed(name: str) -> str:
            return new if is_same(name, old) else name

        for setting in self.all_settings():
            value = setting.value
            # A target in Object space names a bone of that object.
            is_elsewhere = (
                getattr(setting.settings, setting.key.removesuffix("bone") + "space", "") == "object"
            )
            naming_fields = (PairedName, BoneName) if is_bone else PairedName
            if isinstance(setting.field, naming_fields) and not is_elsewhere:
                changed: Any = followed(value)
            elif isinstance(setting.field, CurveName):
                bone, slash, name = value.rpartition("/")
                changed = followed(bone) + slash + name if is_bone else followed(value)
            elif isinstance(setting.field, BoneList) and is_bone:
                changed = tuple(map(followed, value))
            elif isinstance(setting.field, BoneWeights):
                changed = {followed(name): weight for name, weight in value.items()}
                if JOINTS in value:
                    changed[JOINTS] = {j: list(map(followed, bones)) for j, bones in value[JOINTS].items()}
            else:
                continue
            if changed != value:
                setting.write(changed)

    def sync_sockets(self) -> None:
        """Match the sockets to the settings, keeping every link that still has a socket."""
        pins = self.pins()
        wanted = {name: SocketSpec(pin.field.kind, pin.label, pin.field.help) for name, pin in pins.items()}
        for identifier, socket in match_sockets(self.id_data, self.inputs, wanted).items():
            if pins[identifier].field.advanced:
                socket.hide = True
        for socket, pin in zip(self.inputs, pins.values(), strict=True):
            if socket.enabled != (is_needed := socket.is_linked or pin.is_needed(self)):
                socket.enabled = is_needed
        own, reads = {}, set()
        if not issubclass(self.declaration, PoseNode):
            own = {setting.key: setting.value for setting in self.all_settings() if not setting.entries}
            reads = {setting.value for setting in self.settings_of_kind(ParameterName)}
        if kind := self.declaration.output_kind(own, self.id_data.visible_parameters(reads) if reads else {}):
            name = title(kind) if kind in ("pose", "mask", "colliders", "links") else "Value"
            match_sockets(self.id_data, self.outputs, {name: SocketSpec(kind, name)})

    def draw_label(self) -> str:
        """A node that stands for a slot, an action, a parameter or an operation is titled after it."""
        for key, field in self.titling:
            if name := properties.read(self.settings, key, field):
                return title(name) if key == "operation" else name
        # A name that says more than the type, as those of a graph file do, is shown too.
        label = self.declaration.label()
        return label if self.name.casefold().startswith(label.casefold()) else f"{label}: {self.name}"

    def draw_buttons(self, context: Context, layout: UILayout) -> None:
        drawing.draw_messages(self, context, layout)
        drawing.draw_body(self, layout)

    def draw_buttons_ext(self, context: Context, layout: UILayout) -> None:
        drawing.draw_sidebar(self, layout)

    def draw_input(self, layout: UILayout, socket: Any, text: str) -> None:
        drawing.draw_input(self, layout, socket, text)


def node_classes(declaration: type[Node]) -> list[type]:
    """The Blender classes for one type of node, in the order to register them."""
    name = node_type(declaration)
    groups = properties.settings_classes(f"{name}Settings", declaration.fields)
    declared = declaration.fields.items()
    title_kinds = SlotName, ActionName, ParameterName
    titling = [each for kind in title_kinds for each in declared if isinstance(each[1], kind)]
    namespace = {
        "__doc__": declaration.help(),
        "__annotations__": {
            "settings": bpy.props.PointerProperty(type=groups[-1]),
            "picked": bpy.props.IntProperty(
                description="The transition that is picked, by its ID", options=set()
            ),
            "shown_mask": bpy.props.StringProperty(description="The mask that is shown on the bones"),
        },
        "bl_idname": name,
        "bl_label": declaration.label(),
        "declaration": declaration,
        "lists": [key for key, field in declared if isinstance(field, Entries)],
        "titling": titling + [each for each in declared if each[0] == "operation"],
    }
    if namespace["lists"]:
        namespace["bl_width_default"] = 220
    return [*groups, type(name, (GraphNode, bpy.types.Node), namespace)]
