"""Running Blender's operators on a file, with one plain message when they fail."""

import re
from pathlib import Path
from typing import Any

from ...runtime import AnimGraphError

#: How Python prints an OSError, with the system's own words.
_SYSTEM_ERROR = re.compile(r"\[(?:Errno|WinError) \d+\] ([^:]+)")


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
