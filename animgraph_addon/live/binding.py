"""Everything that a rig's poses depend on, apart from the inputs that change from frame to frame."""

from collections.abc import Mapping
from typing import NamedTuple

from ...runtime import AnimGraphError, Clip, Definition, Layout, Rig
from .hooks import Hook


class RigBinding(NamedTuple):
    """A rig keeps its evaluator, and so its checkpoints, for as long as edits leave its binding equal."""

    definition: Definition
    #: The clip that each action name stands for, or the reason why there is none.
    clips: Mapping[str, Clip | str]
    layout: Layout
    start: int
    frame_rate: float
    settings: Rig
    #: A hash of the keys on the rig's own bones, if any node reads them.
    own_keys_hash: bytes
    hooks: Mapping[str, list[Hook]]

    def clip(self, name: str) -> Clip:
        if isinstance(clip := self.clips[name], str):
            raise AnimGraphError(clip)
        return clip
