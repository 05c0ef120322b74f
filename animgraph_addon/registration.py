"""Adding AnimGraph to Blender and taking it out again."""

import atexit
import ctypes
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import bpy

from . import cli
from .editor import (
    groups,
    migration,
    node_types,
    parameters,
    ports,
    properties,
    sets,
    sockets,
    stand_in,
    tree,
)
from .editor.editing import batching
from .editor.tracking import uses
from .files import stock_exports
from .live import handlers
from .overlays import dragging, screen
from .overlays import settings as overlay_settings
from .storage import settings
from .tools.crowd import settings as crowd_settings
from .tools.dynamics import drag_preview
from .ui import clip_list, menus, shortcuts, workspace
from .ui.operators import (
    assets,
    catching_up,
    clip_nodes,
    clips,
    crowds,
    dynamics,
    files,
    gait,
    graphs,
    importing,
    masks,
    nodes,
    perform,
    quality,
    rigs,
    start,
    takes,
    walk_curve,
)
from .ui.operators import groups as group_operators
from .ui.panels import crowd, debug, graph, rig
from .ui.panels import takes as take_panels

_undo: list[Callable[[], object]] = []


def register() -> None:
    if _undo:
        return
    try:
        _register(settings)
        # Evaluated copies of a tree would go on pointing at its node types after those are freed.
        # So while the types are unregistered, no rig may have a graph.
        detached: list[tuple[Any, int]] = []
        _undo.append(partial(settings.attach_graphs, detached))
        _register(properties, parameters, ports, sets, uses, tree, sockets, node_types, groups, stand_in)
        _register(migration, batching)
        _undo.append(lambda: detached.extend(settings.detach_graphs()))
        _register(files, importing, graphs, group_operators, masks, rigs, catching_up)
        _register(clips, dynamics, nodes, clip_list, clip_nodes, start, walk_curve, overlay_settings)
        _register(rig, graph, debug, menus, shortcuts, workspace)
        _register(takes, take_panels, assets)
        _register(gait, quality, handlers, screen, dragging, perform, drag_preview)
        _register(crowd_settings, crowds, crowd, stock_exports)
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


def _register(*modules: ModuleType) -> None:
    for module in modules:
        for cls in _classes_of(module):
            bpy.utils.register_class(cls)
            _undo.append(partial(bpy.utils.unregister_class, cls))
        if hasattr(module, "register"):
            module.register()
        if hasattr(module, "unregister"):
            _undo.append(module.unregister)


def _classes_of(module: ModuleType) -> list[type]:
    """The module's `CLASSES`, or else the Blender types that it defines, in their order."""
    own = [c for c in vars(module).values() if isinstance(c, type) and c.__module__ == module.__name__]
    return getattr(module, "CLASSES", [cls for cls in own if issubclass(cls, bpy.types.bpy_struct)])


def _at_exit() -> None:
    """The `bpy` module of Blender 4 hangs or crashes at exit if anything still refers to it then."""
    unregister()
    if not bpy.app.binary_path:
        # Blender puts it there for the first Python driver.
        bpy.app.driver_namespace.clear()
    # Blender never releases a property group's callbacks, and with them the globals of their modules, which
    # may be those of any add-on. Python empties the globals only of modules that are still alive at the very
    # end, so a reference that is never released keeps all others alive until then.
    modules = [module for module in list(sys.modules.values()) if module is not bpy]
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(modules))
