"""Drawing a node's settings, on the node and in the sidebar."""

from typing import Any

from bpy.types import Context

from ...runtime.fields import (
    ActionName,
    BoneList,
    BoneWeights,
    Bundle,
    Choice,
    Curve,
    Entries,
    Formula,
    InputReference,
    PoseInput,
    SlotName,
)
from ...runtime.names import title
from ..clips.retarget_rigs import source_of
from .curve_widgets import node_of
from .messages import draw_problems
from .properties import label_of
from .setting import Setting
from .sockets import is_fed

_ADVANCED = "Advanced"


def draw_messages(node: Any, context: Context, layout: Any) -> None:
    draw_problems(layout, node.id_data.problems_of(node, context), node.width)


def draw_body(node: Any, layout: Any) -> None:
    if (fields := node.declaration.fields) and all(field.advanced for field in fields.values()):
        layout.label(text="Edit it in the sidebar", icon="MENU_PANEL")
    for key, field in node.declaration.fields.items():
        if isinstance(field, Entries) and field.advanced:
            if count := len(getattr(node.settings, key)):
                layout.label(text=f"{field.noun}: {count}")
        elif isinstance(field, Entries):
            if not any(isinstance(inner, PoseInput) for inner in field.entry.fields.values()):
                _draw_compact_entries(node, layout, key, field)
            _button(node, layout, "add_input", text=f"Add {field.noun}", icon="ADD").entries = key
        elif not field.pin and not field.advanced:
            _draw_compact(node, layout, Setting(node.settings, key, field))


def draw_input(node: Any, layout: Any, socket: Any, text: str) -> None:
    pin = node.setting(socket.identifier)
    if pin and not isinstance(pin.field, PoseInput | Bundle) and not is_fed(socket):
        if isinstance(pin.field, BoneWeights):
            _draw_mask_summary(node, layout, pin, text)
        elif pin.field.optional:
            _draw_optional(layout, pin, text)
        elif pin.field.kind == "text":
            layout.prop(pin.settings, pin.key, text="", placeholder=text)
        else:
            layout.column().prop(pin.settings, pin.key, text=text)
        return
    row = layout.row(align=True)
    beside = node.declaration.fields[pin.entries].beside if pin and pin.key == "pose" and pin.entries else ()
    if "name" not in beside:
        row.label(text=text)
    for key in beside:
        row.prop(pin.settings, key, text="", placeholder=text if key == "name" else "")


def draw_sidebar(node: Any, layout: Any) -> None:
    layout.use_property_split, layout.use_property_decorate = True, False
    sockets = {socket.identifier: socket for socket in node.inputs}
    sections: dict[str, list[Setting]] = {"": []}
    fields = node.declaration.fields
    order = {key: float(index) for index, key in enumerate(fields)}
    # A setting that a switch reveals comes after it, so that the switch stays under the mouse.
    order |= {key: max(order[key], order.get(f.needs[0], -1) + 0.5) for key, f in fields.items() if f.needs}
    for key in sorted(fields, key=order.__getitem__):
        setting = Setting(node.settings, key, field := fields[key])
        if setting.is_needed(node) and not isinstance(field, PoseInput):
            sections.setdefault(field.section or _ADVANCED * field.advanced, []).append(setting)
    for section in sorted(sections, key=lambda section: section == _ADVANCED):
        body = layout
        if section and sum(map(bool, sections.values())) > 1:
            header, body = layout.panel(f"animgraph_{node.declaration.type}_{section}", default_closed=True)
            header.label(text=section)
        for setting in sections[section] if body else ():
            if isinstance(setting.field, Entries):
                _draw_entries(node, body, setting.key, setting.field, sockets)
            else:
                _draw_full(node, body, setting, sockets)


def draw_picked(node: Any, layout: Any) -> None:
    """The settings of the transition that was picked in the diagram."""
    layout.use_property_split, layout.use_property_decorate = True, False
    sockets = {socket.identifier: socket for socket in node.inputs}
    settings = [each for each in node.all_settings() if each.entries == "transitions"]
    settings = [each for each in settings if each.settings.uid == node.picked]
    if not settings:
        layout.label(text="The transition is removed")
        return
    entry, row = settings[0].settings, layout.row()
    row.label(text=_summary(entry, node.declaration.fields["transitions"]), translate=False)
    _entry_button(node, row, "remove_input", "transitions", settings[0].entry_index, "TRASH")
    for setting in settings:
        if not isinstance(setting.field, InputReference):
            _draw_full(node, layout, setting, sockets)


def _draw_compact(node: Any, layout: Any, setting: Setting) -> None:
    settings, key, field = setting[:3]
    # A Clip shows its action or its slot, whichever is in use, and both while neither is.
    if not setting.is_needed(node) or (isinstance(field, SlotName) and settings.action and not setting.value):
        return
    if isinstance(field, BoneWeights):
        _draw_mask_summary(node, layout, setting, label_of(key, field))
    elif isinstance(field, ActionName):
        _draw_action_field(node, layout, setting)
    elif isinstance(field, Choice) and (field.label or key.endswith("_space")):
        split = layout.split(factor=0.45)
        split.label(text=field.label or "Space")
        split.prop(settings, key, text="")
    elif field.kind == "text":
        # Any other menu, or a name, explains itself and needs the whole width.
        layout.prop(settings, key, text="", placeholder=_hint(key, field))
    else:
        layout.column().prop(settings, key)


def _draw_compact_entries(node: Any, layout: Any, key: str, field: Entries[Any]) -> None:
    """Entries that have no pose, and so no row among the sockets."""
    for index, entry in enumerate(getattr(node.settings, key)):
        column = layout.column(align=True)
        row = column.row(align=True)
        for name in field.beside:
            if isinstance(inner := field.entry.fields[name], ActionName):
                _draw_action_field(node, row, Setting(entry, name, inner, key, index))
            else:
                row.prop(entry, name, text="", placeholder=_hint(name, inner))
        _entry_button(node, row, "remove_input", key, index, "X")
        for name, inner in field.entry.fields.items():
            if isinstance(inner, Formula):
                waits = getattr(entry, "wait_for", "") == "finished"
                icon = "TIME" if waits else "NONE"
                column.prop(entry, name, text="", icon=icon, placeholder="When finished" * waits)


def _draw_entries(node: Any, layout: Any, key: str, field: Entries[Any], sockets: dict[str, Any]) -> None:
    for index, entry in enumerate(getattr(node.settings, key)):
        box = layout.box().column()
        row = box.row(align=True)
        row.use_property_split = False
        row.prop(
            entry, "is_open", text="", icon="DOWNARROW_HLT" if entry.is_open else "RIGHTARROW", emboss=False
        )
        if "name" in field.entry.fields:
            row.prop(entry, "name", text="", placeholder=f"{field.noun} {index + 1}")
        else:
            row.label(text=_summary(entry, field) or f"{field.noun} {index + 1}", translate=False)
        for step, icon in ((-1, "TRIA_UP"), (1, "TRIA_DOWN")):
            _entry_button(node, row, "move_input", key, index, icon).step = step
        _entry_button(node, row, "remove_input", key, index, "X")
        for name, inner in field.entry.fields.items() if entry.is_open else ():
            if name != "name":
                _draw_full(node, box, Setting(entry, name, inner, key, index), sockets)
    _button(node, layout, "add_input", text=f"Add {field.noun}", icon="ADD").entries = key


def _draw_full(node: Any, layout: Any, setting: Setting, sockets: dict[str, Any]) -> None:
    settings, key, field = setting[:3]
    socket = sockets.get(setting.identifier)
    if isinstance(field, PoseInput) or not setting.is_needed(node):
        return
    if socket and is_fed(socket):
        layout.label(text=f"{label_of(key, field)} is linked", icon="LINKED")
        if isinstance(field, Bundle):
            _draw_contents(layout, socket.links[0].from_node)
    elif isinstance(field, Bundle):
        return
    elif isinstance(field, BoneWeights):
        _draw_mask(node, layout, setting)
    elif isinstance(field, BoneList):
        _draw_bone_list(node, layout, setting)
    elif isinstance(field, Curve):
        _draw_curve(node, layout, setting)
    elif isinstance(field, ActionName):
        _draw_action_field(node, _labelled(layout, label_of(key, field)), setting)
        if action := getattr(settings, key):
            _draw_action(layout, action)
    else:
        row = layout.row(align=True, heading=label_of(key, field) if field.optional else "")
        if field.optional:
            _draw_optional(row, setting, "")
        else:
            # The settings of a target follow its menu, which names it.
            is_targets = key.rpartition("_")[0] in node.declaration.field_sets and not field.label
            text = title(key.rpartition("_")[2]) if is_targets else label_of(key, field)
            row.prop(settings, key, text=text, placeholder=getattr(field, "hint", ""))
        if socket and field.advanced:
            row.prop(socket, "hide", text="", icon="NODE", invert_checkbox=True)


def draw_action_button(layout: Any, holder: Any, key: str, empty: str) -> Any:
    """It opens the list of clips. Blender's own menu of actions could show only their names."""
    action, lost = getattr(holder, key), getattr(holder, f"{key}_name")
    row = layout.row(align=True)
    row.operator_context, row.alert = "INVOKE_DEFAULT", bool(lost and not action)
    text = action.name if action else lost or empty
    button = row.operator("animgraph.choose_clip", text=text, icon="ACTION", translate=text == empty)
    button.tree = holder.id_data.name
    return button


def _draw_action_field(node: Any, layout: Any, setting: Setting) -> None:
    button = draw_action_button(layout, setting.settings, setting.key, "Choose Clip")
    button.node, button.setting = node.name, setting.identifier


def _labelled(layout: Any, text: str) -> Any:
    """A row for buttons, in line with the properties around it."""
    split = layout.split(factor=0.4)
    label = split.row()
    label.alignment = "RIGHT"
    label.label(text=text)
    return split.row(align=True)


def _draw_action(layout: Any, action: Any) -> None:
    """Draw the settings that belong to the action, and so to every node that plays it."""
    layout.prop(action.animgraph, "frame_rate")
    row, skeleton = _labelled(layout, "Made For"), source_of(action)
    if skeleton:
        row.operator("animgraph.edit_bone_map", text=skeleton.name, translate=False).armature = skeleton.name
    button = row.operator(
        "animgraph.set_source", **{"text": "", "icon": "X"} if skeleton else {"text": "This Rig"}
    )
    button.action = action.name
    if skeleton:
        button.rig = ""
        layout.prop(action.animgraph, "keep_distances")
        if action.animgraph.keep_distances:
            layout.prop(skeleton.animgraph, "unit")


def _draw_contents(layout: Any, source: Any) -> None:
    """List the entries of a linked Collider Set or the like."""
    for key, field in getattr(getattr(source, "declaration", None), "fields", {}).items():
        for entry in getattr(source.settings, key) if isinstance(field, Entries) else ():
            layout.label(text=f"{field.noun}: {_summary(entry, field)}", icon="DOT")


def _summary(entry: Any, field: Entries[Any]) -> str:
    """A short text that tells an entry from the others in its list."""
    parts = (Setting(entry, name, field.entry.fields[name]) for name in field.beside)
    texts = (
        title(part.value) if isinstance(part.field, Choice) else part.value or getattr(part.field, "hint", "")
        for part in parts
    )
    return " → ".join(map(str, filter(None, texts)))


def _hint(key: str, field: Any) -> str:
    return getattr(field, "hint", "") or label_of(key, field)


def _draw_bone_list(node: Any, layout: Any, setting: Setting) -> None:
    row = layout.row(align=True)
    row.label(text=label_of(setting.key, setting.field))
    for name, icon in (("add_mask_bone", "ADD"), ("fill_mask", "MOD_MASK")):
        _button(node, row, name, text="", icon=icon).mask = setting.identifier
    for entry in getattr(setting.settings, setting.key):
        layout.prop(entry, "name", text="", icon="BONE_DATA")


def _draw_curve(node: Any, layout: Any, setting: Setting) -> None:
    widget, row = node_of(getattr(setting.settings, setting.key)), layout.row()
    row.label(text=label_of(setting.key, setting.field))
    _button(node, row, "toggle_curve", text="", icon="X" if widget else "FCURVE").setting = setting.identifier
    if widget:
        layout.template_curve_mapping(widget, "mapping")


def _draw_optional(layout: Any, setting: Setting, text: str) -> None:
    row = layout.row(align=True)
    row.prop(setting.settings, f"use_{setting.key}", text="")
    value = row.row(align=True)
    value.active = setting.value is not None
    value.prop(setting.settings, setting.key, text=text)


def _draw_mask_summary(node: Any, layout: Any, setting: Setting, text: str) -> None:
    count = len(getattr(setting.settings, setting.key))
    label = f"{text}: {count} bone{'s' * (count != 1)}" if count else f"Fill {text}"
    _button(node, layout, "fill_mask", text=label, icon="MOD_MASK").mask = setting.identifier


def _draw_mask(node: Any, layout: Any, setting: Setting) -> None:
    settings, key = setting[:2]
    if node.shown_mask != setting.identifier and setting.entries:
        _button(node, layout, "show_mask", text="Show on Bones", icon="BONE_DATA").mask = setting.identifier
    row = layout.row()
    row.template_list(
        "ANIMGRAPH_UL_bone_weights", setting.identifier, settings, key, settings, f"{key}_index"
    )
    buttons = row.column(align=True)
    for name, icon in (("add_mask_bone", "ADD"), ("remove_mask_bone", "REMOVE"), ("fill_mask", "MOD_MASK")):
        _button(node, buttons, name, text="", icon=icon).mask = setting.identifier


def _entry_button(node: Any, layout: Any, operator: str, key: str, index: int, icon: str) -> Any:
    button = _button(node, layout, operator, text="", icon=icon)
    button.entries, button.index = key, index
    return button


def _button(node: Any, layout: Any, operator: str, **look: Any) -> Any:
    button = layout.operator(f"animgraph.{operator}", **look)
    button.tree, button.node = node.id_data.name, node.name
    return button
