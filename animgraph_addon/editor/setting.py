"""One setting of one node in the editor."""

from typing import Any, NamedTuple

from ...runtime.fields import Field, PoseInput
from . import properties


class Setting(NamedTuple):
    #: The property group that holds it: the node's, or that of an entry in one of its lists.
    settings: Any
    key: str
    field: Field[Any]
    #: For a setting of an entry, the list and the entry's index.
    entries: str = ""
    entry_index: int = 0

    @property
    def identifier(self) -> str:
        """The identifier of the setting's socket, which stays the same when an entry is moved."""
        return f"{self.entries}.{self.settings.uid}.{self.key}" if self.entries else self.key

    @property
    def label(self) -> str:
        own = properties.label_of(self.key, self.field)
        if not self.entries:
            return own
        if name := self.settings.name:
            return name if isinstance(self.field, PoseInput) or self.key == "value" else f"{name} {own}"
        return f"{own} {self.entry_index + 1}"

    @property
    def value(self) -> Any:
        return properties.read(self.settings, self.key, self.field)

    def write(self, value: Any) -> None:
        properties.write(self.settings, self.key, self.field, value)

    def is_needed(self, node: Any) -> bool:
        return properties.is_needed(self.field, self.settings, node.settings)
