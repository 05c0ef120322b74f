"""From a choice of bones to nodes that are ready to play, with their presets, links and colliders."""

from collections.abc import Collection
from typing import Any

from ....runtime import AnimGraphError
from ....runtime.dynamics.presets import CLOTH, PRESETS
from ....runtime.errors import listing
from ...storage.settings import graph_of
from . import set_up
from .capsules import fit_near_chains
from .kinds import Figure, Part
from .links import link_cloth


def add_dynamics(rig: Any, names: Collection[str], preset: str = "") -> list[tuple[str, Any]]:
    """Simulate the topmost of these bones. Returns each new node after the name of its preset.

    Without a preset, each kind of part among the bones gets a node.
    """
    tops = [rig.data.bones[name] for name in set_up.topmost(rig, dict.fromkeys(names))]
    simulated = set_up.simulated_bones(rig, graph_of(rig))
    if taken := [bone.name for bone in tops if bone.name in simulated]:
        raise AnimGraphError(f"These bones have dynamics already: {listing(taken, 3)}")
    # A bone that only holds several chains together has no direction to swing in.
    roots = [root for top in tops for root in (top.children if len(top.children) > 1 else [top])]
    figure = Figure(rig)
    parts = [Part(preset, roots)] if preset else figure.parts(roots)
    values = [_settings(figure, part) for part in parts]
    with set_up.extending(rig) as tree:
        nodes = [set_up.insert(tree, part.kind.title(), own) for part, own in zip(parts, values, strict=True)]
        for part, node in zip(parts, nodes, strict=True):
            if part.kind in CLOTH:
                link_cloth(rig, node, figure.joins(part.roots))
            fit_near_chains(figure, node)
    return [(part.kind, node) for part, node in zip(parts, nodes, strict=True)]


def _settings(figure: Figure, part: Part) -> dict[str, Any]:
    values = PRESETS[part.kind] | set_up.roots_settings([root.name for root in part.roots])
    if base := figure.travelling_bone(part.roots):
        # Within the armature, Damping would turn that travel into a gale.
        values |= {"simulation_space": "base_bone_space", "simulation_base_bone": base}
    return values | {"unit_scale": figure.unit_scale()}
