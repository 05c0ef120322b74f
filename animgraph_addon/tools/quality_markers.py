"""The quality report's markers on the timeline. One that the user has changed is the user's."""

import json
from typing import Any

from ...runtime import AnimGraphError
from ...runtime.analysis.quality_report import QualityReport
from ...runtime.names import truncated

#: In bytes, of a marker.
_LONGEST_NAME = 63


def fault_markers(scene: Any) -> list[Any]:
    """In the order of their frames. Of a marker and its copy, only the first counts."""
    made = dict(json.loads(scene.animgraph_fault_markers or "[]"))
    own = (each for each in scene.timeline_markers if made.get(each.frame) == each.name and not each.camera)
    first = {marker.frame: marker for marker in reversed(list(own))}
    return [first[frame] for frame in sorted(first)]


def scene_frame(scene: Any, frame: float) -> int:
    """The nearest frame of the timeline, which differs from a report's under Time Stretching."""
    return round(frame * scene.render.frame_map_new / scene.render.frame_map_old)


def mark_faults(scene: Any, report: QualityReport) -> None:
    """Put a marker on the worst frame of each fault, in place of those of the last report."""
    clear_markers(scene)
    labels: dict[int, dict[str, str]] = {}
    for fault in report.faults:
        labels.setdefault(scene_frame(scene, fault.worst.frame), {}).setdefault(fault.label, fault.worst.bone)
    made, users = [], {(marker.frame, marker.name) for marker in scene.timeline_markers}
    for frame, own in labels.items():
        name = truncated(", ".join(f"{label}: {bone}" for label, bone in own.items()), _LONGEST_NAME)
        if (frame, name) not in users:
            # A selected marker would move or be deleted with the user's own.
            scene.timeline_markers.new(name, frame=frame).select = False
            made.append((frame, name))
    scene.animgraph_fault_markers = json.dumps(made)


def clear_markers(scene: Any) -> None:
    if scene.library:
        raise AnimGraphError(f"Scene '{scene.name}' is linked from another file, so it takes no markers")
    for marker in fault_markers(scene):
        scene.timeline_markers.remove(marker)
    scene.property_unset("animgraph_fault_markers")


def next_fault(scene: Any, is_backward: bool) -> Any:
    """The marker after the current frame, or before it. At the end it starts over."""
    markers, sign = fault_markers(scene), -1 if is_backward else 1
    if not markers:
        raise AnimGraphError("No faults are marked; make a Quality Report first")
    ahead = (each for each in markers[::sign] if sign * (each.frame - scene.frame_current) > 0)
    return next(ahead, markers[::sign][0])
