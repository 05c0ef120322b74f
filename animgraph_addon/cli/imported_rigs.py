"""Handing a rig that has just been imported over to a graph."""

from typing import Any

import bpy
from mathutils import Matrix

from .. import versions
from ..clips.actions import bone_channel, clips_for, find_action
from ..clips.retarget_rigs import source_of
from ..data.hierarchy import hierarchy_of
from ..files.importers import Unanimated
from ..jobs import finish
from ..scene.placement import lineage
from ..tools.importing.object_motion import origins_of, standing_placement
from ..tools.importing.sources import remember


def make_way_for(tree: Any, rig: Any, unanimated: Unanimated) -> None:
    """An importer leaves the first take playing, which would move the rig and its props under the graph."""
    action = rig.animation_data and rig.animation_data.action
    if not (action and any(map(bone_channel, versions.all_fcurves(action)))):
        return
    played = set(map(find_action, tree.definition().actions))
    own = [each for each in clips_for(rig) if not source_of(each)]
    carried = origins_of(own, rig) if rig in unanimated.poses else {}
    if action in played and not carried:
        return
    bpy.context.view_layer.update()  # type: ignore[union-attr]
    action.use_fake_user, rig.animation_data.action = True, None
    for obj in unanimated.placements.keys() & {*lineage(rig), *hierarchy_of(rig)}:
        if first := obj.animation_data.action:
            first.use_fake_user = True
        obj.animation_data.action, obj.matrix_basis = None, unanimated.placements[obj]
    if carried:
        # A graph does not play an object's keys, so the bones take over that motion.
        rig.matrix_basis = Matrix(standing_placement(rig).tolist())
        finish(
            remember([each for each in carried if each in played], rig, rig.name, pose=unanimated.poses[rig])
        )
