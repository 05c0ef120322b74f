"""Script functions that import clips and set them up for retargeting."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bpy.types import Action, Armature, Object

from ...runtime import AnimGraphError
from ...runtime.formats.bone_map_file import load_map
from .. import notices
from ..clips import retarget_rigs
from ..files.vrm_file import read_humanoid
from ..jobs import finish
from ..tools import bone_mapping, importing
from ..tools.importing.sources import remember


def import_clips(paths: str | Path | Iterable[str | Path], drop_t_pose: bool = True) -> list[Action]:
    """Bring in the actions of many files or folders. One that cannot be read gives a Python warning."""
    listed = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    imported = finish(importing.import_clips(listed, drop_t_pose))
    notices.tell(*imported.errors)
    return imported.actions


def set_source(action: Action, rig: Object | None) -> None:
    """Say which armature an action was made for, so that it is retargeted to others. None forgets it."""
    if not isinstance(action, Action) or action.library:
        raise AnimGraphError(f"{getattr(action, 'name', action)!r} is not an action of this file")
    if rig is not None and getattr(rig, "type", "") != "ARMATURE":
        raise AnimGraphError(f"{getattr(rig, 'name', rig)!r} is not an armature")
    settings: Any = action.animgraph  # type: ignore[attr-defined]
    settings.skeleton = settings.solved = None
    if rig:
        finish(remember([action], rig, rig.name))


def bone_map(skeleton: Object | Armature | Action) -> dict[str, str]:
    """The bone of each joint, as set or guessed. An action stands for the skeleton that it remembers."""
    return dict(retarget_rigs.of_source(armature_of(skeleton)).bone_map)


def bone_map_doubts(skeleton: Object | Armature | Action) -> dict[str, str]:
    """The joints of `bone_map` whose bone may be wrong, each with the reason."""
    return bone_mapping.BoneMapReport(armature_of(skeleton)).doubts


def set_bone_map(skeleton: Object | Armature | Action, bones: Mapping[str, str] | str | Path) -> None:
    """Set a bone map from a mapping, a bone map file or a VRM file. An empty mapping is guessed again."""
    data = armature_of(skeleton)
    if isinstance(bones, str | Path):
        path = Path(bones)
        if not (
            bones := load_map(path)
            if path.suffix.lower() not in (".vrm", ".vrma", ".glb")
            else read_humanoid(path)
        ):
            raise AnimGraphError(f"{path} maps no bones")
    bone_mapping.set_map(data, bones)


def armature_of(skeleton: Any) -> Any:
    is_action = isinstance(skeleton, Action)
    data = retarget_rigs.source_of(skeleton) if is_action else getattr(skeleton, "data", skeleton)
    if not isinstance(data, Armature):
        name = getattr(skeleton, "name", skeleton)
        raise AnimGraphError(f"{name!r} is neither an armature nor an action that remembers one")
    return data
