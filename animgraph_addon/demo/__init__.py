"""The demo: a character, its clips and its graph, all made by code."""

import shutil
from itertools import count
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ...runtime import AnimGraphError
from ...runtime.formats.text_files import replacing
from ..bake import bake
from ..data.frame_rates import set_rate
from ..editor.editing.build import build_tree
from ..files import characters
from ..jobs import finish
from ..storage import parameters
from ..storage.settings import scene_rate
from . import hike
from .ball import add_ball
from .clips import FRAME_RATE, add_clips
from .figure import add_figure
from .graph import BALL, PERFORMANCE, SECONDS, add_swing, demo_graph
from .stage import add_stage, render_strip

#: Standing, walking, waving, running, jumping, looking and reaching.
_STRIP_FRAMES = (15, 47, 73, 160, 175, 258, 292, 330)
#: Up the hill, down it at a run, round the bend, and up the stairs.
_HIKE_FRAMES = (75, 142, 190, 265, 285, 305)


def add_demo() -> Object:
    """Add the demo character to the open scene, live, selected and active."""
    context: Any = bpy.context
    if context.mode != "OBJECT":
        raise AnimGraphError("The demo can only be added in Object mode")
    rig: Any = add_figure(context.collection)
    actions: dict[str, Any] = add_clips(rig)
    for action in actions.values():
        action.animgraph.frame_rate = FRAME_RATE
    start, rate = context.scene.frame_start, scene_rate(context.scene)
    ball = add_ball(rig, {start + round(second * rate): position for second, position in BALL.items()})
    graph = demo_graph({name: action.name for name, action in actions.items()}, ball.name)
    rig.animgraph.graph = build_tree(graph, "Demo Graph")
    add_swing(rig)
    keys: dict[str, dict[float, Any]] = {
        name: {start + round(second * rate): value for second, value in values.items()}
        for name, values in PERFORMANCE.items()
    }
    parameters.write_keys(rig, graph.parameters, keys)
    for obj in context.selected_objects:
        obj.select_set(False)
    if rig.name in context.view_layer.objects:
        rig.select_set(True)
        context.view_layer.objects.active = rig
    return rig


def write_demo(folder: Path) -> list[Path]:
    """Replace the open file with the demos, and write them live, baked and in pictures."""
    scene = _empty_stage(hike.SECONDS)
    hike.add_hike(scene)
    written = _write(scene, folder / "hike", _HIKE_FRAMES)
    scene, rig = _empty_stage(SECONDS), add_demo()
    live, strip = _write(scene, folder / "demo", _STRIP_FRAMES)
    bpy.data.batch_remove(set(scene.objects) - {rig, *rig.children})
    finish(bake([rig]))
    characters.save_file(baked := folder / "demo.glb")
    return [live, baked, strip, *written]


def _empty_stage(seconds: float) -> Any:
    bpy.ops.wm.read_homefile(use_empty=True)
    scene: Any = bpy.context.scene
    set_rate(scene, FRAME_RATE)
    scene.frame_end = round(seconds * FRAME_RATE)
    add_stage(scene)
    return scene


def _write(scene: Any, stem: Path, frames: tuple[int, ...]) -> list[Path]:
    live, strip = stem.with_suffix(".blend"), stem.with_suffix(".png")
    keep_if_saved(live, strip)
    characters.save_file(live)
    with replacing(strip) as partial:
        render_strip(scene, frames, partial)
    return [live, strip]


def keep_if_saved(live: Path, strip: Path) -> None:
    """The picture is written last, so a .blend file that is newer has been saved by the user."""
    if live.exists() and not (strip.exists() and live.stat().st_mtime <= strip.stat().st_mtime):
        numbered = (live.with_suffix(f".{number:03}.blend") for number in count(1))
        with replacing(next(path for path in numbered if not path.exists())) as partial:
            shutil.copyfile(live, partial)
