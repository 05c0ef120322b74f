"""Adding AnimGraph to Blender and taking it out again."""

import atexit
import sys
from collections.abc import Callable
from functools import partial

import bpy

from . import cli
from .editor import nodes, parameters, sockets, tree
from .live import handlers
from .scene import settings
from .ui import file_operators, graph_operators, graph_panels, menus, rig_operators, rig_panels

_CLASSES: list[type] = [
    cls
    for module in (
        *(settings, parameters, tree, sockets, nodes),
        *(file_operators, graph_operators, rig_operators, rig_panels, graph_panels, menus),
    )
    for cls in module.CLASSES
]
_undo: list[Callable[[], object]] = []


def register() -> None:
    if _undo:
        return
    try:
        for cls in _CLASSES:
            bpy.utils.register_class(cls)
            _undo.append(partial(bpy.utils.unregister_class, cls))
        for module in (settings, menus, handlers):
            module.register()
            _undo.append(module.unregister)
        command = bpy.utils.register_cli_command("animgraph", cli.run)
        _undo.append(partial(bpy.utils.unregister_cli_command, command))
    except BaseException:
        unregister()
        raise
    atexit.unregister(_at_exit)
    atexit.register(_at_exit)


def unregister() -> None:
    while _undo:
        _undo.pop()()


def _at_exit() -> None:
    """The `bpy` module of Blender 4 hangs or crashes at exit if anything still refers to it then."""
    unregister()
    # Blender never lets go of a property group's callbacks, and with them our modules' globals.
    # Python empties the globals of the modules that are still alive, so have those keep them alive.
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}."):
            vars(module)["_self"] = module
