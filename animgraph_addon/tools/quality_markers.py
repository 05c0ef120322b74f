"""The quality report's markers on the timeline. One that the user has changed is the user's."""

from typing import Any

from ...runtime import AnimGraphError
from ...runtime.analysis.quality_report import QualityReport

#: The custom property that says what one of our markers was made as.
_STAMP = "animgraph_fault"


def fault_markers(scene: Any) -> list[Any]:
    """In the order of their frames."""
    own = (each for each in scene.timeline_markers if each.get(_STAMP) == _stamp(each) and not each.camera)
    return sorted(own, key=lambda marker: marker.frame)


def scene_frame(scene: Any, frame: float) -> int:
    """The nearest frame of the timeline, which differs from a report's under Time Stretching."""
    return round(frame * scene.render.frame_map_new / scene.render.frame_map_old)


def mark_faults(scene: Any, report: QualityReport) -> None:
    """Put a marker on the worst frame of each fault, in place of those of the last report."""
    clear_markers(scene)
    labels: dict[int, dict[str, str]] = {}
    for fault in report.faults:
        labels.setdefault(scene_frame(scene, fault.worst.frame), {}).setdefault(fault.label, fault.worst.bone)
    for frame, own in labels.items():
        name = ", ".join(f"{label}: {bone}" for label, bone in own.items())
        marker = scene.timeline_markers.new(name, frame=frame)
        # A selected marker would move or be deleted with the user's own.
        marker.select, marker[_STAMP] = False, _stamp(marker)


def clear_markers(scene: Any) -> None:
    if scene.library:
        raise AnimGraphError(f"Scene '{scene.name}' is linked from another file, so it takes no markers")
    for marker in fault_markers(scene):
        # Blender would not free the properties of a marker that a script removes.
        marker.id_properties_clear()
        scene.timeline_markers.remove(marker)


def next_fault(scene: Any, is_backward: bool) -> Any:
    """The marker after the current frame, or before it. At the end it starts over."""
    markers, sign = fault_markers(scene), -1 if is_backward else 1
    if not markers:
        raise AnimGraphError("No faults are marked; make a Quality Report first")
    ahead = (each for each in markers[::sign] if sign * (each.frame - scene.frame_current) > 0)
    return next(ahead, markers[::sign][0])


def _stamp(marker: Any) -> str:
    return f"{marker.frame} {marker.name}"
