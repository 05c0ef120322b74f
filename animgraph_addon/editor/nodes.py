"""The editor's nodes, generated from the runtime's declarations."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import bpy
from bpy.types import Context, NodeTree, UILayout

from ...runtime.fields import ActionName, Entries, Field, ParameterName, PoseInput, title
from ...runtime.node import Node
from ...runtime.nodes import NODE_TYPES
from ...runtime.nodes.reroute import Reroute
from . import properties
from .messages import draw_problems
from .sockets import socket_type

TREE_TYPE = "AnimGraphTree"


class Setting(NamedTuple):
    #: The property group that holds it: the node's, or that of an entry in one of its lists.
    settings: Any
    key: str
    field: Field[Any]
    #: For a setting of an entry, the list and the place in it.
    entries: str = ""
    place: int = 0

    @property
    def identifier(self) -> str:
        """Of its socket. It stays with an entry that is moved."""
        return f"{self.entries}.{self.settings.uid}.{self.key}" if self.entries else self.key

    @property
    def label(self) -> str:
        return f"{title(self.key)} {self.place + 1}" if self.entries else title(self.key)


def node_type(declaration: type[Node]) -> str:
    return "NodeReroute" if declaration is Reroute else "AnimGraphNode" + declaration.label().replace(" ", "")


class GraphNode:
    declaration: ClassVar[type[Node]]
    #: Named as in the graph file.
    settings: Any
    id_data: Any
    inputs: Any
    outputs: Any
    name: str
    width: float
    bl_width_default = 180

    @classmethod
    def poll(cls, tree: NodeTree) -> bool:
        return tree.bl_idname == TREE_TYPE

    def init(self, context: Context) -> None:
        for key, field in self.declaration.fields.items():
            for initial in field.initial if isinstance(field, Entries) else ():
                self.add_entry(key, initial)
        self.sync_sockets()

    def all_settings(self) -> Iterator[Setting]:
        for key, field in self.declaration.fields.items():
            if not isinstance(field, Entries):
                yield Setting(self.settings, key, field)
                continue
            for place, entry in enumerate(getattr(self.settings, key)):
                for name, inner in field.entry.fields.items():
                    yield Setting(entry, name, inner, key, place)

    def pins(self) -> dict[str, Setting]:
        return {setting.identifier: setting for setting in self.all_settings() if setting.field.pin}

    def add_entry(self, key: str, values: Mapping[str, object]) -> Any:
        """Append to one of the node's lists. Call `sync_sockets` when done."""
        entries = getattr(self.settings, key)
        uid = max((entry.uid for entry in entries), default=0) + 1
        entry = entries.add()
        entry.uid = uid
        for name, value in values.items():
            setattr(entry, name, value)
        return entry

    def sync_sockets(self) -> None:
        """Match the sockets to the settings, keeping every link that still has a place."""
        pins = self.pins()
        for socket in [socket for socket in self.inputs if socket.identifier not in pins]:
            self.inputs.remove(socket)
        for place, (identifier, pin) in enumerate(pins.items()):
            present = [socket.identifier for socket in self.inputs]
            if identifier not in present:
                socket = self.inputs.new(socket_type(pin.field.kind), pin.label, identifier=identifier)
                socket.description = pin.field.help
                present.append(identifier)
            if present[place] != identifier:
                self.inputs.move(present.index(identifier), place)
            if self.inputs[place].name != pin.label:
                self.inputs[place].name = pin.label
        self._sync_output()

    def _sync_output(self) -> None:
        own = {s.key: properties.read(*s[:3]) for s in self.all_settings() if not s.entries}
        kind = self.declaration.output_kind(own, self.id_data.declared_parameters())
        if kind is None or (self.outputs and self.outputs[0].bl_idname == socket_type(kind)):
            return
        targets = [(link.to_socket, link.is_muted) for output in self.outputs for link in output.links]
        self.outputs.clear()
        output = self.outputs.new(socket_type(kind), "Pose" if kind == "pose" else "Value")
        for target, is_muted in targets:
            self.id_data.links.new(output, target).is_muted = is_muted

    def draw_label(self) -> str:
        """A node that stands for an action or a parameter is titled after it."""
        named = (s for s in self.all_settings() if isinstance(s.field, ActionName | ParameterName))
        return next((properties.read(*setting[:3]) for setting in named), "") or self.declaration.label()

    def draw_buttons(self, context: Context, layout: UILayout) -> None:
        problems = [problem for problem in self.id_data.problems(context) if problem.node == self.name]
        draw_problems(layout, problems, self.width)
        for key, field in self.declaration.fields.items():
            if isinstance(field, Entries):
                self._entry_button(layout, "add", key, text="Add Input", icon="ADD")
            elif not field.pin and not field.advanced:
                _draw_setting(layout, self.settings, key, field, is_compact=True)

    def draw_buttons_ext(self, context: Context, layout: UILayout) -> None:
        layout.use_property_split, layout.use_property_decorate = True, False
        for key, field in self.declaration.fields.items():
            if isinstance(field, Entries):
                self._draw_entries(layout, key, field)
            elif not field.pin:
                _draw_setting(layout, self.settings, key, field)
            if isinstance(field, ActionName) and (action := getattr(self.settings, key)):
                layout.prop(action.animgraph, "frame_rate")

    def draw_input(self, layout: UILayout, socket: Any, text: str) -> None:
        pin = self.pins().get(socket.identifier)
        is_fed = socket.is_linked and not all(link.is_muted for link in socket.links)
        if pin and not is_fed and not isinstance(pin.field, PoseInput):
            layout.column().prop(pin.settings, pin.key, text=text)
            return
        row = layout.row(align=True)
        row.label(text=text)
        if pin and pin.entries and isinstance(pin.field, PoseInput):
            for setting in self.all_settings():
                if setting.settings == pin.settings and not setting.field.pin and not setting.field.advanced:
                    row.prop(setting.settings, setting.key, text="")

    def _draw_entries(self, layout: UILayout, key: str, field: Entries[Any]) -> None:
        for place, entry in enumerate(getattr(self.settings, key)):
            box = layout.box()
            row = box.row(align=True)
            row.label(text=f"Input {place + 1}")
            for step, icon in ((-1, "TRIA_UP"), (1, "TRIA_DOWN")):
                button = self._entry_button(row, "move", key, text="", icon=icon)
                button.index, button.step = place, step
            self._entry_button(row, "remove", key, text="", icon="X").index = place
            for name, inner in field.entry.fields.items():
                if not inner.pin:
                    _draw_setting(box, entry, name, inner)
        self._entry_button(layout, "add", key, text="Add Input", icon="ADD")

    def _entry_button(self, layout: UILayout, verb: str, key: str, **look: Any) -> Any:
        button: Any = layout.operator(f"animgraph.{verb}_input", **look)
        button.tree, button.node, button.entries = self.id_data.name, self.name, key
        return button


def _draw_setting(
    layout: UILayout, settings: Any, key: str, field: Field[Any], is_compact: bool = False
) -> None:
    row = layout.row()
    row.active = properties.is_needed(settings, field)
    # On the node, a menu or a name explains itself and needs the whole width.
    row.prop(settings, key, **({"text": ""} if is_compact and not field.kind else {}))  # type: ignore[arg-type]


def node_classes(declaration: type[Node]) -> list[type]:
    """The Blender classes for one type of node, in the order to register them."""
    name = node_type(declaration)
    groups = properties.settings_classes(f"{name}Settings", declaration.fields)
    members = {
        "__doc__": declaration.help(),
        "__annotations__": {"settings": bpy.props.PointerProperty(type=groups[-1])},
        "bl_idname": name,
        "bl_label": declaration.label(),
        "declaration": declaration,
    }
    return [*groups, type(name, (GraphNode, bpy.types.Node), members)]


CLASSES = [cls for node in NODE_TYPES.values() if node is not Reroute for cls in node_classes(node)]
