"""Rewriting the glTF files that Blender's importer would refuse.

The format lets an index be written as 1.0, and Windows editors add a byte-order mark. The importer refuses
both.
"""

import json
import re
from pathlib import Path
from urllib.parse import quote

from ...runtime.formats.glb_header import read_json_size, with_header

_REFUSED = re.compile(rb'\A\xef\xbb\xbf|"(byteLength|byteOffset|count|node|mesh|skin|scene)"\s*:\s*\d+[.eE]')


def plain_gltf(path: Path) -> bytes | None:
    """The file rewritten, with absolute URIs. None if it needs no change, or is damaged."""
    try:
        with path.open("rb") as file:
            if (size := read_json_size(file)) is None:
                file.seek(0)
            if not _REFUSED.search(text := file.read(size)):
                return None
            document, rest = json.loads(text, parse_float=whole_or_float), file.read()
        for part in (*document.get("buffers", ()), *document.get("images", ())):
            if not part.get("uri", "data:").startswith("data:"):
                part["uri"] = f"{quote(path.absolute().parent.as_posix())}/{part['uri']}"
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return None
    text = json.dumps(document).encode()
    return text if size is None else with_header(text, rest)


def whole_or_float(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number
