"""Script functions that load, attach, inspect and bake graphs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bpy.types import Action, NodeTree, Object

from ...runtime import Problem, load_graph, save_graph
from .. import bake as baking
from .. import notices
from ..bake.options import Options
from ..data import clock
from ..editor.describe import describe
from ..editor.editing.build import build_tree
from ..editor.groups import with_groups
from ..jobs import finish
from ..live import catching_up, scene_edits, timeline
from ..live.session import scene_of, session
from .arguments import as_frame, as_graph, as_options, as_rig, as_rigs


def import_graph(path: str | Path) -> NodeTree:
    """Make a node tree from a graph file, named after the file."""
    return build_tree(load_graph(path), Path(path).stem)


def export_graph(graph: NodeTree, path: str | Path) -> None:
    save_graph(describe(as_graph(graph)), path)


def attach(rig: Object | Iterable[Object], graph: NodeTree) -> None:
    """Let a graph drive a rig. Many are far quicker given at once than one by one."""
    scene_edits.attach(as_rigs(rig), as_graph(graph))


def problems(rig: Object) -> list[Problem]:
    """What is wrong with the rig's graph, on the frame last shown."""
    live = session.found(as_rig(rig), verify=True)
    if live.is_running and (
        live.needs_posing or live.is_provisional or live.needs_recording(clock.now(scene_of(rig)))
    ):
        # Skeletal controls and hooks report errors only when they run.
        catching_up.after_edit(scene := scene_of(rig), session.catch_up(scene))
        scene_edits.show_changes(scene)
    with session.guarded(live):
        live.bring_up_to_date(may_guess=False)
    return list(live.problems())


def record_inputs(rigs: Object | Iterable[Object], last: int | None = None) -> None:
    """Record driven parameters up to the scene's last frame, or up to `last` if that is later."""
    finish(timeline.record_inputs(as_rigs(rigs), None if last is None else as_frame(last)))


def bake(
    rigs: Object | Iterable[Object], first: int | None = None, last: int | None = None, **options: Any
) -> list[Action]:
    """Bake a range of frames, by default the scene's, and switch the graphs off. One action per rig."""
    first, last = (None if frame is None else as_frame(frame) for frame in (first, last))
    work = baking.bake(as_rigs(rigs), first, last, as_options(options, Options()))
    results = finish(work)
    notices.tell(*(warning for result in results for warning in result.warnings))
    return [result.action for result in results]


def reinitialise(rig: Object) -> None:
    """Read the rig, its clips and its graph again, and drop all that was evaluated from them."""
    session.rig(as_rig(rig), verify=True).reinitialise()
    scene_edits.show_changes(scene_of(rig))


def dump(rig: Object, frame: int) -> str:
    """The nodes that play on a frame, one on a line, with their weights and what they are doing."""
    return session.rig(as_rig(rig)).player.dump(as_frame(frame))


def tagged_nodes(graph: NodeTree, tag: str) -> list[Any]:
    """The Bone Dynamics nodes with this tag, in a graph and its groups."""
    nodes = (node for tree in with_groups(as_graph(graph)) for node in tree.graph_nodes())
    return [node for node in nodes if getattr(node.settings, "kawaii_physics_tag", None) == tag]
