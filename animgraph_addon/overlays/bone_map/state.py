"""Which bone map is open. None of this is in the file, so undo leaves it alone."""

from dataclasses import dataclass
from typing import Any

import bpy

from ....runtime.maths.arrays import Floats
from ...data.arrays import read_array
from ...storage.armature import stored_map
from ...tools.bone_mapping import BoneMapReport, Status
from ..draw_list import DIM, ERROR, Colour

COLOURS: dict[Status, Colour] = {
    "found": (0.3, 0.78, 0.42, 1.0),
    "doubtful": (1.0, 0.76, 0.15, 1.0),
    "missing": ERROR,
    "optional": DIM,
}


@dataclass
class BoneMapEditor:
    #: The session ID of the armature, or 0 while the Bone Map is closed.
    uid: int = 0
    #: The joint whose bone is being picked.
    joint: str = ""
    #: The figure that the user has chosen in place of the body's own.
    kind: str = ""
    #: From armature space to the world, for a skeleton that has no object.
    placement: Floats | None = None
    _cached: tuple[object, BoneMapReport] | None = None

    def open(self, data: Any) -> None:
        self.close()
        self.uid = data.session_uid

    def close(self) -> None:
        self.uid, self.joint, self.kind, self.placement, self._cached = 0, "", "", None, None

    def select(self, joint: str) -> None:
        """Or deselect it, if it is selected."""
        self.joint = "" if joint == self.joint else joint

    @property
    def data(self) -> Any:
        """The armature. In Edit mode its bones are out of date, and undo would pass over a change of map."""
        found = (data for data in bpy.data.armatures if data.session_uid == self.uid) if self.uid else ()
        return next((data for data in found if len(data.bones) and not data.is_editmode), None)

    def report(self, data: Any) -> BoneMapReport:
        """Reading a skeleton takes too long to do for each redraw."""
        heads = read_array(data.bones, "head_local", 3).tobytes()
        samples = data.is_property_set("animgraph") and data.animgraph.samples
        key = data.bones.keys(), heads, stored_map(data), samples
        if self._cached is None or self._cached[0] != key:
            self._cached = key, BoneMapReport(data)
        return self._cached[1]


editor = BoneMapEditor()


def rig_with(data: Any, context: Any) -> Any:
    """The active object if it has this armature, or else any in the scene that does."""
    return next((obj for obj in (context.object, *context.scene.objects) if obj and obj.data == data), None)
