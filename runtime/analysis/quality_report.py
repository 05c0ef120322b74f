"""The figures of a quality report, and how they read as text and as JSON."""

import math
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

#: What each kind of fault is called. A kind is named after the report's field for its worst case.
_FAULTS = {
    "slide": "Slide",
    "penetration": "Foot in ground",
    "skin_penetration": "Skin in ground",
    "cloth_penetration": "Cloth in body",
    "pop": "Pop",
    "pop_angle": "Pop",
}


class Figure(NamedTuple):
    """The worst of something, in the world's units or in radians, and where that is."""

    value: float
    frame: float
    bone: str


class Contact(NamedTuple):
    #: 'L' or 'R', after 'front.' for a quadruped's front foot. For a foot that was named, its bone.
    foot: str
    first: float
    last: float
    #: The whole way that it slides, with the frame and the joint of the fastest step.
    slide: Figure


class Seam(NamedTuple):
    """How the last frame differs from the first."""

    distance: Figure
    angle: Figure
    #: In units a second.
    velocity: Figure


class Fault(NamedTuple):
    """A run of frames on which something is beyond the tolerance."""

    kind: str
    first: float
    last: float
    worst: Figure

    @property
    def label(self) -> str:
        return _FAULTS[self.kind]


class Row(NamedTuple):
    """A figure as it is shown."""

    label: str
    text: str
    #: The frame to look at, if there is one.
    frame: float | None = None


@dataclass
class QualityReport:
    """A figure that could not be measured is None."""

    rig: str
    first: int
    last: int
    #: Samples a second.
    rate: float
    leg_length: float | None = None
    #: The collection under the feet, and the height of the ground where that has none.
    ground: str | None = None
    level: float | None = None
    path: str | None = None
    contacts: list[Contact] = field(default_factory=list)
    slide: Figure | None = None
    mean_slide: float | None = None
    penetration: Figure | None = None
    skin_penetration: Figure | None = None
    cloth_penetration: Figure | None = None
    pop: Figure | None = None
    pop_angle: Figure | None = None
    seam: Seam | None = None
    path_distance: Figure | None = None
    mean_path_distance: float | None = None
    #: In the order of their worst frames.
    faults: list[Fault] = field(default_factory=list)
    #: What was not measured and why, and what else a reader should know.
    notes: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {each.name: _plain(getattr(self, each.name)) for each in fields(self)}

    def heading(self) -> str:
        return f"'{self.rig}', frames {self.first} to {self.last}, at {self.rate:.4g} samples a second"

    def rows(self) -> list[Row]:
        rows = []
        if self.leg_length is not None:
            ground = f"'{self.ground}'" if self.ground else f"level, at a height of {self.level:.4g}"
            rows += [Row("Leg length", f"{self.leg_length:.4g}"), Row("Ground", ground)]
        if self.slide and self.mean_slide is not None:
            mean = f"{self._length(self.mean_slide)} over {len(self.contacts)} contact(s)"
            rows += [self._row("Worst slide", self.slide), Row("Mean slide", mean)]
        depths = {
            "Penetration": self.penetration,
            _FAULTS["skin_penetration"]: self.skin_penetration,
            _FAULTS["cloth_penetration"]: self.cloth_penetration,
        }
        rows += [self._row(label, depth) for label, depth in depths.items() if depth]
        if self.pop and self.pop_angle:
            rows += [
                self._row("Largest pop", self.pop),
                self._row("Pop in angle", self.pop_angle, is_angle=True),
            ]
        if self.seam:
            speed = _located(self.seam.velocity, f"{self.seam.velocity.value:.3g} a second")
            rows += [Row("Loop seam", self._distance(self.seam.distance))]
            rows += [Row("Seam in angle", _angle(self.seam.angle)), Row("Seam in velocity", speed)]
        if self.path_distance and self.mean_path_distance is not None:
            rows += [Row("Path", f"'{self.path}'"), self._row("Furthest from path", self.path_distance)]
            rows += [Row("Mean from path", self._length(self.mean_path_distance))]
        counts = Counter(fault.label.lower() for fault in self.faults)
        return [*rows, Row("Faults", ", ".join(f"{label}: {n}" for label, n in counts.items()) or "none")]

    def __str__(self) -> str:
        contacts = [
            f"{each.foot:<8} {_frame(each.first):>8} to {_frame(each.last):<8} {self._distance(each.slide)}"
            for each in self.contacts
        ]
        faults = [
            f"{each.label:<15}{_frame(each.first):>8} to {_frame(each.last):<8} "
            + self._row("", each.worst, is_angle=each.kind == "pop_angle").text
            for each in self.faults
        ]
        parts = (
            [f"Quality of {self.heading()}"],
            [f"{label:<20}{text}" for label, text, _ in self.rows()],
            [f"Note: {note}" for note in self.notes],
            ["Each fault", *faults] * bool(faults),
            ["Slide of each contact", *contacts] * bool(contacts),
        )
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def _row(self, label: str, figure: Figure, is_angle: bool = False) -> Row:
        text = _angle(figure) if is_angle else self._distance(figure)
        return Row(label, text, None if text == "none" else figure.frame)

    def _length(self, value: float) -> str:
        return f"{value:.3g}" + (f" ({value / self.leg_length:.1%} of a leg)" if self.leg_length else "")

    def _distance(self, figure: Figure) -> str:
        is_rounding = figure.value < 1e-5 * (self.leg_length or 0.0)
        return "none" if is_rounding else _located(figure, self._length(figure.value))


def _angle(figure: Figure) -> str:
    return _located(figure, f"{math.degrees(figure.value):.3g} degrees")


def _located(figure: Figure, amount: str) -> str:
    return f"{amount}, '{figure.bone}' on frame {_frame(figure.frame)}" if figure.value else "none"


def _frame(frame: float) -> str:
    return f"{frame:.2f}".rstrip("0").rstrip(".")


def _plain(value: Any) -> Any:
    if isinstance(value, Figure | Contact | Seam | Fault):
        return {name: _plain(part) for name, part in value._asdict().items()}
    return list(map(_plain, value)) if isinstance(value, list) else value
