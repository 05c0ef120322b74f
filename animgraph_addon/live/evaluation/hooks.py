"""Functions of scripts that take part in a rig's frames. They must depend on their arguments alone."""

from collections.abc import Callable, Mapping
from typing import Any

from ....runtime import AnimGraphError, Parameter
from ....runtime.graph.parameters import Values

KINDS = ("initialise", "update", "evaluate", "post_evaluate", "force")
Hook = Callable[..., Any]
#: Each with its kind, and the session ID of its rig or None for all.
added: list[tuple[str, Hook, int | None]] = []


def clear() -> None:
    added.clear()


def of(rig: Any) -> dict[str, list[Hook]]:
    """By kind, for the kinds that the rig has any of."""
    found: dict[str, list[Hook]] = {}
    for kind, hook, uid in added:
        if uid in (None, rig.session_uid):
            found.setdefault(kind, []).append(hook)
    return found


def call(hook: Hook, *arguments: Any) -> Any:
    try:
        return hook(*arguments)
    except Exception as error:
        raise AnimGraphError(f"The hook '{getattr(hook, '__name__', hook)}' failed: {error!r}") from error


def updated(
    hooks: list[Hook], rig: Any, frame: int, declared: Mapping[str, Parameter], values: Values
) -> Values:
    """The parameters as the update hooks leave them."""
    named = {name: each.decode(value) for (name, each), value in zip(declared.items(), values, strict=True)}
    changed = dict(named)
    for hook in hooks:
        call(hook, rig, frame, changed)
    encoded = list(values)
    for name, value in changed.items():
        if name not in declared:
            raise AnimGraphError(f"An update hook set '{name}', which is not a parameter of the graph")
        if value is not named[name]:
            try:
                encoded[list(declared).index(name)] = declared[name].encode(value)
            except AnimGraphError as error:
                raise AnimGraphError(f"As an update hook set it, parameter '{name}' {error}") from None
    return tuple(encoded)
