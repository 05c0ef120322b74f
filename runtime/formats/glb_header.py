"""The header of a binary glTF file, such as a .glb or .vrm one, with that of its first chunk, the JSON."""

import struct
from typing import BinaryIO

_HEADER = struct.Struct("<4sIII4s")


def read_json_size(file: BinaryIO) -> int | None:
    """Read up to the JSON, and return its size in bytes. None if the file is not binary glTF."""
    magic, _version, _total, size, kind = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
    return size if (magic, kind) == (b"glTF", b"JSON") else None


def with_header(text: bytes, chunks: bytes) -> bytes:
    """A whole file, from its JSON and the chunks that follow that."""
    text += b" " * (-len(text) % 4)
    total = _HEADER.size + len(text) + len(chunks)
    return _HEADER.pack(b"glTF", 2, total, len(text), b"JSON") + text + chunks
