"""Write docs/nodes.md from the nodes' declarations."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from animgraph.runtime.errors import shown
from animgraph.runtime.fields import Choice, Entries, Field, PoseInput
from animgraph.runtime.nodes import NODE_TYPES

PAGE = Path(__file__).resolve().parents[1] / "docs/nodes.md"
INTRODUCTION = """# Nodes

Written from the nodes' declarations by `python scripts/dev.py docs`. Settings have their names in
the [graph file](formats.md); the editor shows them in Title Case. A pin can be linked to another node.
A setting without a default is unset until it is given.
"""


def rows(fields: Mapping[str, Field[Any]], prefix: str = "") -> Iterator[str]:
    for key, field in fields.items():
        about = field.help
        if unit := getattr(field, "unit", ""):
            about += f" ({'radians' if unit == 'angle' else unit})"
        if isinstance(field, Choice):
            about += "".join(f"<br>`{name}`: {line}" for name, line in field.options.items())
        default = (
            "" if field.optional or isinstance(field, Entries | PoseInput) else f"`{shown(field.default)}`"
        )
        yield f"| `{prefix}{key}` | {field.kind if field.pin else ''} | {default} | {about} |"
        if isinstance(field, Entries):
            yield from rows(field.entry.fields, f"{prefix}{key}[].")


def sections() -> Iterator[str]:
    yield INTRODUCTION
    for category in dict.fromkeys(node.category for node in NODE_TYPES.values()):
        yield f"## {category}\n"
        for node in NODE_TYPES.values():
            if node.category == category:
                yield f"### {node.label()} (`{node.type}`)\n\n{inspect.getdoc(node)}\n"
                if node.fields:
                    header = ("| Setting | Pin | Default | Meaning |", "|---|---|---|---|")
                    yield "\n".join((*header, *rows(node.fields))) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else PAGE).write_text("\n".join(sections()), encoding="utf-8")
