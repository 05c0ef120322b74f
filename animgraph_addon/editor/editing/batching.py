"""Making many changes to node trees for the price of one update.

Blender goes through a whole tree after each new node, socket or link, so that building one takes time by the
square of its size. It puts that off only while it is updating a tree. So the changes are made from the update
of an empty tree that exists for that moment.
"""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any, TypeVar

import bpy
from bpy.types import Context, NodeTree

Result = TypeVar("Result")
_waiting: list[tuple[Callable[[], Any], Future[Any]]] = []


class AnimGraphBatch(NodeTree):
    """Exists only while many nodes are changed"""

    bl_label, bl_icon = "AnimGraph Batch", "NONE"

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        return False

    def update(self) -> None:
        _run_waiting()


def batched(trees: Collection[Any], work: Callable[[], Result]) -> Result:
    """As `editing` each of the trees. During the work, `is_linked` does not follow the links."""
    outcome: Future[Result] = Future()
    with ExitStack() as stack:
        for tree in trees:
            stack.enter_context(tree.editing())
        _waiting.append((work, outcome))
        scratch: Any = bpy.data.node_groups.new(".AnimGraph Batch", "AnimGraphBatch")  # type: ignore[arg-type]
        bpy.data.node_groups.remove(scratch)
        # Within another update, Blender does not start one.
        _run_waiting()
        for tree in trees:
            tree.interface_update(bpy.context)
        return outcome.result()


def _run_waiting() -> None:
    while _waiting:
        work, outcome = _waiting.pop()
        try:
            outcome.set_result(work())
        except BaseException as error:
            # Blender would only print it.
            outcome.set_exception(error)
