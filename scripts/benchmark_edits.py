"""What an edit or a jump costs late in a long shot of the demo character, in played frames."""

import statistics
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any
from unittest.mock import patch

import bpy

import animgraph
from animgraph.animgraph_addon.live.scheduler import scheduler
from animgraph.animgraph_addon.live.session import session

LATE, ROUNDS = 20_000, 5
Edit = Callable[[int], object]


def cost(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def harmless_edits(rig: Any) -> dict[str, Edit]:
    """Each is given a number that is new."""
    tree, idle, hand = rig.animgraph.graph, bpy.data.actions["Idle"], rig.pose.bones["hand.L"]
    gait, walk = tree.nodes["Gait"], bpy.data.actions["Walk"]
    operators: Any = bpy.ops

    def mark(number: int) -> None:
        idle.pose_markers.new(f"Blink {number}").frame = 5
        idle.update_tag()

    def key_bone(number: int) -> None:
        hand.scale = (1 + number,) * 3
        hand.keyframe_insert("scale", frame=2 * LATE + number)

    return {
        "Moving a node": lambda number: setattr(gait, "location", (number, 0)),
        "A loose node": lambda _: tree.nodes.new("AnimGraphNodeBlend1D"),
        "Renaming a node": lambda number: setattr(gait, "name", f"Gait {number}"),
        "Renaming a parameter": lambda number: setattr(tree.parameters[0], "name", f"pace{number}"),
        "Renaming an action": lambda number: setattr(walk, "name", f"Walk {number}"),
        "An unused parameter": lambda _: operators.animgraph.add_parameter(tree=tree.name),
        "A marker": mark,
        "A later key on a parameter": lambda number: animgraph.set_parameter(
            rig, "look", False, 2 * LATE + number
        ),
        "A later key on a bone": key_bone,
        "Moving the rig": lambda number: setattr(rig, "location", (number, 0, 0)),
    }


def waits(change: Callable[[], object]) -> Iterator[float]:
    """The seconds until the viewport shows a pose, and those of each slice of catching up."""
    context: Any = bpy.context
    with patch.object(scheduler, "is_for_viewport", return_value=True):
        yield cost(lambda: (change(), context.view_layer.update()))
        while any(rig.provisional for rig in session.rigs.values()):
            yield cost(scheduler.run)
        yield cost(context.view_layer.update)


def report_edits() -> None:
    context: Any = bpy.context
    bpy.ops.wm.read_homefile(use_empty=True)
    rig: Any = animgraph.add_demo()
    scene, numbers, frames = context.scene, count(1), count(LATE + 1)
    for frame in (LATE + 5000, LATE + 6000):
        rig.pose.bones["hand.L"].keyframe_insert("scale", frame=frame)
    # It runs to the end, so that the hair never comes to rest.
    animgraph.set_parameter(rig, "speed", 3.0, 400)
    scene.frame_set(2)

    def played() -> float:
        return statistics.fmean(cost(lambda: scene.frame_set(next(frames))) for _ in range(32))

    def added_by(edit: Edit) -> float:
        frame, number = played(), next(numbers)
        return (
            cost(lambda: (edit(number), context.view_layer.update(), scene.frame_set(next(frames)))) / frame
            - 1
        )

    def report_wait(what: str, change: Callable[[], object]) -> None:
        spent, frame = list(waits(change)), played()
        first, *slices = (each / frame for each in spent)
        over = sum(each > 20 for each in slices)
        print(
            f"  {what}: {first:.1f} to the first pose. Of {len(slices)} slices, {over} take over 20;", end=" "
        )
        print(f"the median takes {statistics.median(slices):.1f} and the longest {max(slices):.1f}")

    print(f"The longest wait at frame {LATE:,} of the demo, in played frames (target 20 at most)")
    report_wait("The jump there", lambda: scene.frame_set(LATE))
    nodes = rig.animgraph.graph.nodes
    report_wait(
        "Changing the hair's stiffness", lambda: setattr(nodes["Ponytail"].settings, "stiffness", 0.1)
    )
    report_wait("Changing a clip's speed", lambda: setattr(nodes["Idle"].settings, "speed", 1.1))

    print("An edit there that cannot change the pose, in played frames (target 5 at most)")
    for what, edit in harmless_edits(rig).items():
        print(f"  {what}: {statistics.median(added_by(edit) for _ in range(ROUNDS)):.1f}")
