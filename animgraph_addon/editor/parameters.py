"""The parameters that a graph declares."""

from typing import Any

import bpy
from bpy import props
from bpy.types import Context, PropertyGroup

from ...runtime import Parameter
from ...runtime.expressions import renamed
from ...runtime.fields import LARGEST_INTEGER, Formula, ParameterName, title
from ...runtime.nodes.expression import ExpressionNode
from ...runtime.parameters import PARAMETER_TYPES
from ..scene import parameters as rig_parameters
from ..scene.settings import graph_of
from .groups import users_of, with_groups
from .names import settle_name, unique_name
from .properties import edited, tidy


def _renamed(parameter: Any, _context: Context) -> None:
    """Nodes, expressions, groups, and the values and keys on rigs follow the new name."""
    tree = parameter.id_data
    if old := settle_name(parameter, tree.parameters, "parameter"):
        new, users = parameter.name, users_of(tree)
        for obj in bpy.data.objects:
            if graph_of(obj) in (tree, *users):
                rig_parameters.rename(obj, old, new)
        _follow(tree, old, new)
        for other in (*with_groups(tree)[1:], *users):
            if other.library or new in other.parameters:
                continue
            if old in other.parameters:
                other.parameters[old].name = new
            else:
                _follow(other, old, new)
    tree.edited()


def _follow(tree: Any, old: str, new: str) -> None:
    for node in tree.graph_nodes():
        variables = (
            [entry.name for entry in node.settings.inputs] if node.declaration is ExpressionNode else []
        )
        for setting in node.all_settings():
            if isinstance(setting.field, ParameterName) and setting.value == old:
                setting.write(new)
            elif isinstance(setting.field, Formula) and old not in variables:
                setting.write(renamed(setting.value, old, new))


def _choice_names(parameter: Any, _context: Context, _text: str) -> list[str]:
    return [choice.name for choice in parameter.choices]


_LIVE: dict[str, Any] = {"update": edited, "options": set()}
_DEFAULT: dict[str, Any] = {"name": "Default", "description": "The value that a rig starts with", **_LIVE}


class AnimGraphChoice(PropertyGroup):
    name: props.StringProperty(name="Name", description="One of the names to choose from", **_LIVE)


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
        return Parameter(self.type, default, choices, low, high, self.description)

    def build(self, name: str, parameter: Parameter) -> None:
        self.name, self.type, self.description = name, parameter.type, parameter.description
        for choice in parameter.choices:
            self.choices.add().name = choice
        if parameter.default is not None:
            setattr(self, self.default_property, parameter.default)
        if parameter.minimum is not None:
            self.use_minimum, self.minimum = True, parameter.minimum
        if parameter.maximum is not None:
            self.use_maximum, self.maximum = True, parameter.maximum


def _whole(limit: float) -> int:
    return min(max(round(limit), -LARGEST_INTEGER), LARGEST_INTEGER)


CLASSES = [AnimGraphChoice, AnimGraphParameter]
