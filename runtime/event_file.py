"""The events of exported takes, as JSON or CSV."""

import csv
import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .context import Event

EVENT_FORMATS = ("json", "csv")


class TakeEvents(NamedTuple):
    name: str
    seconds: float
    loops: bool
    #: Their frames count from the take's start, at this rate.
    frame_rate: float
    events: Sequence[Event]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "event": event.name,
                "time": round(event.frame / self.frame_rate, 6),
                "frame": round(event.frame, 4),
                "weight": round(event.weight, 6),
                "node": event.node,
            }
            for event in self.events
        ]


def write_events(path: Path, takes: Sequence[TakeEvents]) -> None:
    """In the format that the name ends in."""
    if path.suffix == ".json":
        listed = [
            {
                "name": take.name,
                "duration": round(take.seconds, 6),
                "loop": take.loops,
                "frame_rate": round(take.frame_rate, 4),
                "events": take.rows(),
            }
            for take in takes
        ]
        document = {"format": "animgraph-events", "version": 1, "takes": listed}
        path.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        return
    # Without the byte order mark, Excel takes the file for the system's own encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(("take", "event", "time", "frame", "weight", "node"))
        for take in takes:
            table.writerows(map(_inert, (take.name, *row.values())) for row in take.rows())


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, quoted or not, unless an apostrophe comes first."""
    if isinstance(cell, str) and unicodedata.normalize("NFKC", cell).lstrip().startswith(tuple("=+-@'")):
        return "'" + cell
    return cell
