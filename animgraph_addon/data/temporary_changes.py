"""Temporary changes to the user's data, which are restored afterwards."""

from contextlib import ExitStack
from typing import Any

from .paths import Address, PropertyRef


class TemporaryChanges(ExitStack):
    """Restores each changed value on exit, in reverse order."""

    def change(self, owner: Any, **values: Any) -> None:
        for name, value in values.items():
            if (own := getattr(owner, name)) != value:
                self.callback(setattr, owner, name, own)
                setattr(owner, name, value)

    def note(self, block: Any, address: Address) -> None:
        ref = PropertyRef(address)
        if (own := ref.get(block)) is not None:
            self.callback(ref.set, block, own)
