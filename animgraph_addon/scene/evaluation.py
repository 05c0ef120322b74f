"""Having Blender evaluate objects on other frames, and restoring the scene afterwards."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...runtime.animation.clip import TRANSFORMS
from ..data import animation, clock
from ..data.paths import PropertyRef
from ..data.temporary_changes import TemporaryChanges
from ..data.visibility import disabled
from ..storage.armature import pose_bones


@contextmanager
def in_temporary_scene(scene: Any, objects: Collection[Any]) -> Iterator[Any]:
    """A temporary scene in which Blender evaluates only these objects and their dependencies.

    The user's scene stays on its frame, with all that was changed there and not keyed.
    """
    with TemporaryChanges() as temporary:
        stage: Any = bpy.data.scenes.new(".AnimGraph")
        temporary.callback(bpy.data.batch_remove, [stage])
        for name in ("fps", "fps_base", "use_simplify", "simplify_subdivision"):
            setattr(stage.render, name, getattr(scene.render, name))
        link_into(stage, objects, temporary)
        yield stage


def link_into(scene: Any, objects: Collection[Any], temporary: TemporaryChanges) -> None:
    """Have Blender evaluate these objects in a temporary scene, even if they are hidden."""
    for obj in objects:
        scene.collection.objects.link(obj)
        temporary.callback(scene.collection.objects.unlink, obj)
        _enable(obj, temporary)


@contextmanager
def in_own_scene(scene: Any, layer: Any, objects: Collection[Any]) -> Iterator[Any]:
    """The scene itself, with these objects enabled in a view layer. Afterwards it is back on its frame."""
    frame, subframe, is_stretched = scene.frame_current, scene.frame_subframe, clock.is_stretched(scene)
    allow_nested_update(layer.depsgraph)
    try:
        with TemporaryChanges() as temporary, clock.unstretched(scene):
            for obj in objects:
                _enable(obj, temporary)
            for obj in disabled(objects, layer):
                scene.collection.objects.link(obj)
                temporary.callback(scene.collection.objects.unlink, obj)
            yield scene
    finally:
        if is_stretched or (scene.frame_current, scene.frame_subframe) != (frame, subframe):
            scene.frame_set(frame, subframe=subframe)


def allow_nested_update(depsgraph: Any) -> None:
    """Call this before evaluating a depsgraph from one of its own handlers.

    If the outer evaluation has copied the scene, the inner one copies it again without listing its objects,
    and Blender crashes on the next edit. A tag has them listed. `update_tag` would invalidate simulations
    too.
    """
    if depsgraph and depsgraph.id_type_updated("SCENE"):
        scene = depsgraph.scene
        if scene.library:
            scene.update_tag()
        else:
            scene.render.use_lock_interface = scene.render.use_lock_interface


@contextmanager
def unkeyed_restored(scene: Any, depsgraph: Any) -> Iterator[None]:
    """A change of frame drops what the user has moved and not yet keyed. This restores those values."""
    blocks = [block.original for block in depsgraph.ids if animation.animation_of(block)] if depsgraph else []
    refs = [(block, PropertyRef(address)) for block in blocks for address in animation.keyed(block)]
    held, frame = [ref.get(block) for block, ref in refs], scene.frame_current
    try:
        yield
    finally:
        pairs = zip(refs, held, strict=True)
        dropped = [(block, ref, own) for (block, ref), own in pairs if ref.get(block) != own]

        def put_back() -> None:
            for block, ref, own in dropped if scene.frame_current == frame else ():
                ref.set(block, own)
                block.update_tag()

        put_back()
        if dropped and not bpy.app.background:
            # A window evaluates the frame once more, just after the timers that are due now.
            bpy.app.timers.register(lambda: bpy.app.timers.register(put_back, first_interval=0.02))


@contextmanager
def pose_restored(rig: Any) -> Iterator[None]:
    bones = pose_bones(rig)
    held = {name: np.empty(len(bones) * size, np.float32) for name, (_, size) in TRANSFORMS.items() if bones}
    for name, values in held.items():
        bones.foreach_get(name, values)
    try:
        yield
    finally:
        for name, values in held.items():
            bones.foreach_set(name, values)
        rig.update_tag(refresh={"OBJECT"})


def _enable(obj: Any, temporary: TemporaryChanges) -> None:
    curves = [*animation.drivers(obj), *animation.active_curves(obj).values()]
    curves += [curve for strip in animation.playing_strips(obj) for curve in animation.strip_curves(strip)]
    for curve in (curve for curve in curves if curve.data_path == "hide_viewport"):
        temporary.change(curve, mute=True)
    temporary.change(obj, hide_viewport=False)
