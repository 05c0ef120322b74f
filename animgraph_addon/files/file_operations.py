"""Reading a file or running Blender's operators on it, with one plain message when that fails."""

import json
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...runtime import AnimGraphError

#: How Python prints an OSError, with the system's own words.
_SYSTEM_ERROR = re.compile(r"\[(?:Errno|WinError) \d+\] ([^:]+)")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """For a block that takes the file's structure on trust."""
    try:
        yield
    except OSError as error:
        raise AnimGraphError(f"Cannot read {path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error) as error:
        reasons: dict[type, str] = {
            ValueError: str(error),
            KeyError: f"{error} is missing",
            json.JSONDecodeError: f"its JSON is not valid: {error}",
            struct.error: "it is cut short",
        }
        reason = reasons.get(type(error), "its structure is not that of its format")
        raise AnimGraphError(f"Cannot read {path}: the file is damaged ({reason})") from None


def run_file_operator(path: Path, operator: Any, verb: str = "read", **options: Any) -> None:
    try:
        result = operator(**{"filepath": str(path.absolute()), **options})
    except RuntimeError as error:
        raise AnimGraphError(f"Cannot {verb} {path}: {cause(error, verb)}") from None
    except AttributeError:
        raise AnimGraphError(
            f"Cannot {verb} {path}: Blender's add-on for that format is not enabled"
        ) from None
    if "FINISHED" not in result:
        raise AnimGraphError(f"Cannot {verb} {path}")


def cause(error: Exception, verb: str = "read") -> str:
    """The one line that matters in an operator's report, which may be a whole traceback."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
    if "Traceback" not in str(error):
        return lines[0].removeprefix("Error: ") if lines else "Blender gave no reason"
    if system := _SYSTEM_ERROR.search(lines[-1]):
        return system[1]
    blame = "the file is damaged or not supported" if verb == "read" else "Blender's exporter failed"
    return f"{blame} ({lines[-1].strip()})"
