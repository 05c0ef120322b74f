"""Rewriting the glTF files that Blender's importer would refuse.

The format lets an index be written as 1.0, and Windows editors add a byte-order mark. The importer refuses
both.
"""

import json
import re
import struct
from pathlib import Path
from urllib.parse import quote

_REFUSED = re.compile(rb'\A\xef\xbb\xbf|"(byteLength|byteOffset|count|node|mesh|skin|scene)"\s*:\s*\d+[.eE]')


def plain_gltf(path: Path) -> bytes | None:
    """The file rewritten, with absolute URIs. None if it needs no change, or is damaged."""
    try:
        with path.open("rb") as file:
            header = file.read(20)
            is_binary = header.startswith(b"glTF")
            text = file.read(int.from_bytes(header[12:16], "little")) if is_binary else header + file.read()
            if not _REFUSED.search(text):
                return None
            document, rest = json.loads(text, parse_float=whole_or_float), file.read()
        for part in (*document.get("buffers", ()), *document.get("images", ())):
            if not part.get("uri", "data:").startswith("data:"):
                part["uri"] = f"{quote(path.absolute().parent.as_posix())}/{part['uri']}"
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return None
    text = json.dumps(document).encode()
    if not is_binary:
        return text
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(rest), len(text), b"JSON") + text + rest


def whole_or_float(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number
