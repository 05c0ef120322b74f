"""The parameters that a graph declares."""

from typing import Any

import bpy
from bpy import props
from bpy.types import Context, PropertyGroup

from ...runtime import Parameter
from ...runtime.expressions import renamed, with_choice_renamed, with_constant
from ...runtime.fields import LARGEST_INTEGER, Formula, InputReference, ParameterName
from ...runtime.graph.parameters import EASED, PARAMETER_TYPES
from ...runtime.names import is_same, title
from ...runtime.nodes.input.constant import Constant
from ...runtime.nodes.input.parameter import ParameterNode
from ...runtime.nodes.value.expression import ExpressionNode
from ..storage import parameters as rig_parameters
from ..storage.settings import graph_of
from .editing.retyping import change_type
from .groups import users_of, with_groups
from .names import commit_name, unique_name
from .properties import edited, tidy
from .setting import Setting


def _renamed(parameter: Any, _context: Context) -> None:
    """Nodes, expressions, groups, and the values and keys on rigs follow the new name."""
    tree = parameter.id_data
    if old := commit_name(parameter, tree.parameters, "parameter"):
        new, users = parameter.name, users_of(tree)
        for obj in bpy.data.objects:
            if graph_of(obj) in (tree, *users):
                rig_parameters.rename(obj, old, new)
        _follow(tree, old, new)
        for other in (*with_groups(tree)[1:], *users):
            if other.is_locked or new in other.parameters:
                continue
            if old in other.parameters:
                other.parameters[old].name = new
            else:
                _follow(other, old, new)
    tree.edited()


def _follow(tree: Any, old: str, new: str) -> None:
    for _, setting in _readers(tree, old):
        setting.write(renamed(setting.value, old, new) if isinstance(setting.field, Formula) else new)


def _readers(tree: Any, name: str) -> list[tuple[Any, Setting]]:
    """The settings that name a parameter and the expressions that may, each with its node."""
    found = []
    for node in tree.graph_nodes():
        is_hidden = node.declaration is ExpressionNode and name in node.settings.inputs
        for setting in node.all_settings():
            is_named = isinstance(setting.field, ParameterName) and is_same(setting.value, name)
            if is_named or (isinstance(setting.field, Formula) and not is_hidden):
                found.append((node, setting))
    return found


def remove_parameter(tree: Any, index: int) -> None:
    """Its readers get the parameter's default and rigs lose its keys, unless another tree declares it."""
    name, parameter = tree.parameters[index].name, tree.parameters[index].describe()
    tree.parameters.remove(index)
    for each in with_groups(tree):
        if not each.is_locked and name not in each.visible_parameters():
            with each.editing():
                _put_default(each, name, parameter)
    for graph in (tree, *users_of(tree)):
        if not any(name in each.parameters for each in with_groups(graph)):
            if not graph.is_locked:
                with graph.editing():
                    _put_default(graph, name, parameter)
            for obj in bpy.data.objects:
                if graph_of(obj) == graph and not obj.library:
                    rig_parameters.remove(obj, name)


def _put_default(tree: Any, name: str, parameter: Parameter) -> None:
    for node, setting in _readers(tree, name):
        if isinstance(setting.field, Formula):
            setting.write(with_constant(setting.value, name, parameter.default))
        elif node.declaration is ParameterNode:
            # A choice goes to a pin for text by its name, and to any other by its number.
            is_named = all(
                getattr(link.to_socket, "kind", "text") == "text" for link in node.outputs[0].links
            )
            kind = parameter.kind if not parameter.choices else "text" if is_named else "integer"
            constant = change_type(node, Constant)
            constant.settings.data_type, constant.label = kind, constant.label or name
            setattr(constant.settings, kind, parameter.default if kind == "text" else parameter.initial)


def _choice_renamed(choice: Any, _context: Context) -> None:
    """The default, bound keys, comparisons in expressions, and inputs that it picks follow the new name."""
    tree = choice.id_data
    parameter = next(each for each in tree.parameters if choice in each.choices[:])
    if old := commit_name(choice, parameter.choices, "choice"):
        name, new = parameter.name, choice.name
        for each in (each for each in (*with_groups(tree), *users_of(tree)) if not each.is_locked):
            with each.editing():
                _follow_choice(each, name, old, new)
    tree.edited()


def _follow_choice(tree: Any, name: str, old: str, new: str) -> None:
    if declared := tree.parameters.get(name):
        holders = [(declared, "default_choice"), *((key, "choice") for key in declared.bound_keys)]
        if new not in declared.choices:
            holders += [(choice, "name") for choice in declared.choices]
        for holder, key in holders:
            if getattr(holder, key) == old:
                setattr(holder, key, new)
    for node, setting in _readers(tree, name):
        if isinstance(setting.field, Formula):
            setting.write(with_choice_renamed(setting.value, name, old, new))
        for link in node.outputs[0].links if node.declaration is ParameterNode else ():
            user = link.to_node
            pin = user.setting(link.to_socket.identifier) if hasattr(user, "setting") else None
            if pin and isinstance(pin.field, InputReference) and new not in user.settings.inputs:
                for entry in (entry for entry in user.settings.inputs if is_same(entry.name, old)):
                    entry.name = new


def _choice_names(parameter: Any, _context: Context, _text: str) -> list[str]:
    return [choice.name for choice in parameter.choices]


_LIVE: dict[str, Any] = {"update": edited, "options": set()}
_DEFAULT: dict[str, Any] = {"name": "Default", "description": "The value that a rig starts with", **_LIVE}


class AnimGraphChoice(PropertyGroup):
    name: props.StringProperty(
        name="Name", description="One of the names to choose from", update=_choice_renamed, options=set()
    )
    settled_name: props.StringProperty(description="The name before the one being typed", options={"HIDDEN"})


_ASKED: dict[str, Any] = {"name": "Value", "description": "What the key asks for", **_LIVE}


def _own_choices(key: Any, context: Context, text: str) -> list[str]:
    owner = next(each for each in key.id_data.parameters if key in each.bound_keys[:])
    return _choice_names(owner, context, text)


class AnimGraphKey(PropertyGroup):
    """Has a value for each type of parameter, under that type's name."""

    name: props.StringProperty(name="Key", description="Blender's name for the key", **_LIVE)
    number: props.FloatProperty(default=1.0, **_ASKED)
    integer: props.IntProperty(default=1, **_ASKED)
    boolean: props.BoolProperty(default=True, **_ASKED)
    trigger: props.BoolProperty(default=True, **_ASKED)
    vector: props.FloatVectorProperty(default=(0.0, 1.0, 0.0), precision=1, **_ASKED)
    choice: props.StringProperty(search=_own_choices, search_options=set(), **_ASKED)

    def asked(self, kind: str, choices: tuple[str, ...]) -> Any:
        value = getattr(self, kind)
        if kind == "choice":
            return value if value in choices else choices[0]
        return tuple(map(tidy, value)) if kind == "vector" else tidy(value) if kind == "number" else value


class AnimGraphParameter(PropertyGroup):
    name: props.StringProperty(name="Name", description="Also the rig's custom property", update=_renamed)
    settled_name: props.StringProperty(description="The name before the one being typed", options={"HIDDEN"})
    type: props.EnumProperty(
        name="Type",
        description="The kind of value",
        items=[(name, title(name), about) for name, about in PARAMETER_TYPES.items()],
        **_LIVE,
    )
    description: props.StringProperty(name="Tooltip", description="Shown on the rig's slider", **_LIVE)
    default_number: props.FloatProperty(**_DEFAULT)
    default_integer: props.IntProperty(**_DEFAULT)
    default_boolean: props.BoolProperty(**_DEFAULT)
    default_vector: props.FloatVectorProperty(subtype="XYZ", **_DEFAULT)
    default_choice: props.StringProperty(search=_choice_names, search_options=set(), **_DEFAULT)
    choices: props.CollectionProperty(type=AnimGraphChoice, name="Choices")
    use_minimum: props.BoolProperty(name="Limit Below", description="Allow no lower value", **_LIVE)
    use_maximum: props.BoolProperty(name="Limit Above", description="Allow no higher value", **_LIVE)
    minimum: props.FloatProperty(name="Min", description="The lowest value", **_LIVE)
    maximum: props.FloatProperty(name="Max", description="The highest value", default=1.0, **_LIVE)
    bound_keys: props.CollectionProperty(type=AnimGraphKey, name="Keys")
    response: props.FloatProperty(
        name="Response",
        description="The time in which keys take the parameter from its default to the farthest value",
        default=Parameter.response,
        min=0.0,
        unit="TIME_ABSOLUTE",
        **_LIVE,
    )

    @property
    def default_property(self) -> str:
        return "default_boolean" if self.type == "trigger" else f"default_{self.type}"

    def describe(self) -> Parameter:
        """Always a valid declaration, whatever state the editing is in."""
        default, choices, low, high = getattr(self, self.default_property), (), None, None
        if self.type in ("number", "integer"):
            exact: Any = tidy if self.type == "number" else _whole
            low = exact(self.minimum) if self.use_minimum else None
            high = exact(max(self.maximum, self.minimum) if self.use_minimum else self.maximum)
            high = high if self.use_maximum else None
            limited = Parameter(self.type, minimum=low, maximum=high).field
            default = limited.convert(tidy(default) if self.type == "number" else default)
        elif self.type == "vector":
            default = tuple(map(tidy, default))
        elif self.type == "choice":
            names: list[str] = []
            for choice in self.choices:
                names.append(unique_name(choice.name or "choice", names))
            choices = tuple(names or ["choice"])  # type: ignore[assignment]
            default = default if default in choices else choices[0]  # type: ignore[misc]
        keys = {key.name: key.asked(self.type, choices) for key in self.bound_keys if key.name}
        response = tidy(self.response) if self.type in EASED else Parameter.response
        return Parameter(
            self.type, default, choices, low, high, self.description, tuple(keys.items()), response
        )

    def bind(self, key: str, value: Any = None) -> None:
        bound = self.bound_keys.get(key) or self.bound_keys.add()
        bound.name = key
        if value is not None:
            setattr(bound, self.type, value)

    def build(self, name: str, parameter: Parameter) -> None:
        self.name, self.type, self.description = name, parameter.type, parameter.description
        for choice in parameter.choices:
            self.choices.add().name = choice
        for key, value in parameter.keys:
            self.bind(key, value)
        self.response = parameter.response
        if parameter.default is not None:
            setattr(self, self.default_property, parameter.default)
        if parameter.minimum is not None:
            self.use_minimum, self.minimum = True, parameter.minimum
        if parameter.maximum is not None:
            self.use_maximum, self.maximum = True, parameter.maximum


def _whole(limit: float) -> int:
    return min(max(round(limit), -LARGEST_INTEGER), LARGEST_INTEGER)
