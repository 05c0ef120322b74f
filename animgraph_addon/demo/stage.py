"""A studio for the demo figure, and a strip of pictures taken in it."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Object, Scene, SunLight
from mathutils import Euler, Vector
from numpy.typing import NDArray

from ...runtime.formats.text_files import ends_in, raise_truncated
from .skin import new_material

_PNG_END = b"IEND\xaeB`\x82"
FLOOR_COLOUR = 0xD9DFE6
FLOOR_REACH = 50.0  # far enough to fill the picture, so that it has no horizon
SKY = (0.58, 0.6, 0.66)

# Bearings run from the figure's front towards its left. Angles are in degrees.
# Suns light the figure equally wherever it walks: bearing, elevation, strength, softness, colour.
SUNS = {
    "Key": (-20.0, 42.0, 1.9, 20.0, (1.0, 0.94, 0.85)),
    "Rim": (175.0, 30.0, 0.9, 40.0, (1.0, 0.97, 0.95)),
}
CAMERA_BEARING = -48.0
CAMERA_ELEVATION = 10.0
CAMERA_DISTANCE = 8.0
CAMERA_AIM = (0.0, 0.04, 0.97)
VIEW_HEIGHT = 2.2  # metres in the picture, at the figure

PANEL_SIZE = (328, 512)  # pixels in each picture of a strip
SAMPLES = 10
SAMPLES_WITHOUT_DENOISER = 32


def add_stage(scene: Scene) -> None:
    """Give a fresh scene a floor, lights, a world and a camera on the figure."""
    floor = bpy.data.meshes.new("Floor")
    corners = [(x * FLOOR_REACH, y * FLOOR_REACH, 0.0) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    floor.from_pydata(corners, [], [(0, 1, 2, 3)])
    floor.materials.append(new_material("Floor", FLOOR_COLOUR, 1.0))
    _add_object(scene, floor)

    for name, (bearing, elevation, strength, softness, colour) in SUNS.items():
        sun = cast(SunLight, bpy.data.lights.new(name, "SUN"))
        sun.energy, sun.angle, sun.color = strength, math.radians(softness), colour
        _aim(_add_object(scene, sun), bearing, elevation)

    camera = bpy.data.cameras.new("Camera")
    # Fitting the height frames the figure alike in a wide picture and in a narrow panel.
    camera.sensor_fit = "VERTICAL"
    camera.lens = camera.sensor_height * CAMERA_DISTANCE / VIEW_HEIGHT
    scene.camera = _add_object(scene, camera)
    _aim(scene.camera, CAMERA_BEARING, CAMERA_ELEVATION)

    world: Any = bpy.data.worlds.new("Studio")
    if world.node_tree is None:
        world.use_nodes = True
    background = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
    background.inputs[0].default_value = (*SKY, 1.0)
    world.color = SKY
    scene.world = world
    # The default view transform would wash the palette out.
    cast(Any, scene.view_settings).view_transform = "Standard"


def render_strip(scene: Scene, frames: Sequence[int], path: Path) -> None:
    """Render `frames` through the scene's camera, side by side in one PNG. The scene is left as it was."""
    if not frames:
        raise ValueError("A picture strip needs at least one frame")
    with ExitStack() as undo:
        undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        panel = Path(undo.enter_context(tempfile.TemporaryDirectory())) / "panel.png"
        _set_up_render(undo, scene, panel)
        panels = []
        for frame in frames:
            scene.frame_set(frame)
            with _written_whole(panel):
                bpy.ops.render.render(write_still=True, scene=scene.name)
            panels.append(_read_picture(panel))
    _write_picture(np.hstack(panels), path)


def _add_object(scene: Scene, data: ID) -> Object:
    added = bpy.data.objects.new(data.name, data)
    scene.collection.objects.link(added)
    return added


def _aim(viewer: Object, bearing: float, elevation: float) -> None:
    angles = Euler((math.radians(90.0 - elevation), 0.0, math.radians(bearing)))
    viewer.rotation_euler = angles
    viewer.location = Vector(CAMERA_AIM) + angles.to_quaternion() @ Vector((0.0, 0.0, CAMERA_DISTANCE))


def _override(undo: ExitStack, owner: Any, **settings: object) -> None:
    for name, value in settings.items():
        before = getattr(owner, name)
        setattr(owner, name, value)
        undo.callback(setattr, owner, name, before)


def _set_up_render(undo: ExitStack, scene: Scene, output: Path) -> None:
    render, cycles, picture = scene.render, cast(Any, scene).cycles, scene.render.image_settings
    width, height = PANEL_SIZE
    _override(undo, render, engine="CYCLES", filepath=str(output), use_border=False)
    _override(undo, render, resolution_x=width, resolution_y=height, resolution_percentage=100)
    # Changing the format can change the depth and the channels, so they are restored after it.
    _override(undo, picture, color_depth=picture.color_depth, color_mode=picture.color_mode)
    if hasattr(picture, "media_type"):
        _override(undo, picture, file_format=picture.file_format, media_type="IMAGE")
    _override(undo, picture, file_format="PNG", color_depth="8")
    _override(undo, cycles, device="CPU", max_bounces=3, filter_width=1.2)
    try:
        _override(undo, cycles, denoiser="OPENIMAGEDENOISE")
    except TypeError:  # this build has no denoiser
        _override(undo, cycles, use_denoising=False, samples=SAMPLES_WITHOUT_DENOISER)
    else:
        _override(undo, cycles, use_denoising=True, denoising_prefilter="FAST", samples=SAMPLES)


def _read_picture(path: Path) -> NDArray[np.float32]:
    image: Any = bpy.data.images.load(str(path))
    try:
        pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(image)
    return pixels


def _write_picture(pixels: NDArray[np.float32], path: Path) -> None:
    image: Any = bpy.data.images.new("Strip", pixels.shape[1], pixels.shape[0])
    try:
        image.pixels.foreach_set(pixels.ravel())
        image.file_format = "PNG"
        with _written_whole(path):
            image.save(filepath=str(path.resolve()))
    finally:
        bpy.data.images.remove(image)


@contextmanager
def _written_whole(path: Path) -> Iterator[None]:
    """On a full disk, Blender cuts a picture off, with an error of its own or none."""
    try:
        yield
    except RuntimeError:
        if not path.exists() or ends_in(path, _PNG_END):
            raise
    if not ends_in(path, _PNG_END):
        raise_truncated(path)
