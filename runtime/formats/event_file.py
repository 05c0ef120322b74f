"""The events of exported takes, as JSON or CSV."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..graph.context import Event
from .text_files import write_csv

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
    """Write JSON or CSV, according to the path's suffix."""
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
    rows = ((take.name, *row.values()) for take in takes for row in take.rows())
    write_csv(path, [("take", "event", "time", "frame", "weight", "node"), *rows])
