"""The demo figure's face and hair."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .bones import FORWARD, PONYTAIL, PONYTAIL_BONES, UP
from .shapes import Array, bearings, column, ellipsoid, refined, smoothstep, tube, unit
from .skin import Paint, Part

CENTRE = np.array((0.0, -0.004, 1.43))
RADII = np.array((0.138, 0.138, 0.152))
JAW_TAPER = 0.13  # how much narrower than an ellipsoid the head is at the chin
JAW_JUT = 0.034  # how far the chin lies ahead of the centre

# The face is drawn as seen from the front, in (X, Z) from the head's centre.
EYE = np.array((0.056, -0.03))
EYE_SIZE = np.array((0.027, 0.029))
LAYER = 0.0007  # between one patch of the face and the next

HAIR_RADII = RADII + np.array((0.013, 0.014, 0.014))
HAIR_STRANDS = 14
# How far the hair reaches from the band, in degrees, from over the forehead round to the nape.
HAIRLINE = (108.0, 112.0, 114.0, 102.0, 92.0, 93.0, 93.0)
# Locks lie on the hair: (bearing from the front, elevation) in degrees, and their half width.
LOCKS = (
    (((24, 66), (4, 50), (-24, 32), (-48, 14), (-64, 0)), 0.04),
    (((24, 62), (16, 45), (2, 29), (-14, 16), (-31, 7)), 0.033),
    (((20, 68), (-16, 60), (-48, 42), (-66, 20), (-76, 0)), 0.036),
    (((20, 66), (34, 50), (44, 33), (54, 15), (66, 0)), 0.036),
    (((22, 68), (52, 56), (66, 38), (74, 18), (78, 0)), 0.03),
    (((62, 36), (67, 14), (69, -8), (67, -28), (58, -48)), 0.018),
    (((-62, 36), (-67, 14), (-69, -8), (-67, -28), (-58, -48)), 0.018),
)


def head_parts() -> Iterator[Part]:
    """Everything above the neck."""
    heights = np.cos(np.linspace(0.0, np.pi, 21)) * RADII[2]
    yield Part(column(np.column_stack((heights, *_section(heights))), 32) + CENTRE, Paint.SKIN, "head")
    yield Part(ellipsoid(_on_face((0.0, -0.06), -0.003), (0.012, 0.012, 0.0095)), Paint.SKIN, "head")
    yield from _mouth()
    for part in (*_eye(), _ear(), _patch((0.08, -0.073), (0.019, 0.011), Paint.BLUSH, 1)):
        yield from part.both_sides()
    yield _hair_cap()
    for path, width in LOCKS:
        yield _lock(path, width)
    yield from _ponytail()


def _section(z: Array) -> tuple[Array, Array, Array]:
    """The head's half width, front and back at heights from its centre."""
    level = np.clip(z / RADII[2], -1.0, 1.0)
    jaw = np.minimum(level, 0.0) ** 2
    # A higher power below the centre fills the cheeks.
    girth = np.sqrt(1.0 - np.abs(level) ** np.where(level < 0.0, 2.6, 2.0)) * (1.0 - JAW_TAPER * jaw)
    return RADII[0] * girth, -RADII[1] * girth - JAW_JUT * jaw, RADII[1] * girth - JAW_JUT * jaw


def _on_face(drawn: ArrayLike, lift: float) -> Array:
    """Points drawn from the front, laid on the face and lifted off it."""
    x, z = np.moveaxis(np.asarray(drawn, float), -1, 0)
    width, front, back = _section(z)
    y = (front + back) / 2.0 + (front - back) / 2.0 * np.sqrt(1.0 - (x / width) ** 2)
    points = np.stack((x, y, z), axis=-1)
    return np.asarray(CENTRE + points + lift * unit(points))


def _patch(centre: ArrayLike, size: ArrayLike, paint: Paint, layer: int, curl: float = 0.0) -> Part:
    """An oval on the face. `curl` raises its two ends by that many metres."""
    x, z = np.sin(bearings(18)), np.cos(bearings(18))
    outline = np.column_stack((x, z)) * np.asarray(size) + np.outer(x * x, (0.0, curl))
    drawn = np.asarray(centre) + np.linspace(0.0, 1.0, 3)[:, None, None] * outline
    return Part(_on_face(drawn, layer * LAYER), paint, "head")


def _stroke(drawn: ArrayLike, widths: ArrayLike, paint: Paint) -> Part:
    """A raised line on the face."""
    radii = np.outer(np.asarray(widths), (1.0, 0.5))
    return Part(tube(_on_face(drawn, 3 * LAYER), radii, FORWARD, 6, 2), paint, "head")


def _eye() -> Iterator[Part]:
    iris = EYE + np.array((-0.003, 0.001))
    yield _patch(EYE, EYE_SIZE, Paint.WHITE, 1)
    yield _patch(iris, EYE_SIZE * (0.74, 0.88), Paint.INK, 2)
    yield _patch(iris - (0.0, 0.002), EYE_SIZE * (0.64, 0.74), Paint.IRIS, 3)
    yield _patch(iris + np.array((0.0, 0.004)), EYE_SIZE * (0.48, 0.58), Paint.INK, 4)
    yield _patch(iris + np.array((0.007, 0.011)), (0.0055, 0.006), Paint.WHITE, 5)
    lid = np.radians((-85.0, -55.0, -20.0, 20.0, 55.0, 75.0))
    lash = [
        *(EYE + EYE_SIZE * np.column_stack((np.sin(lid), np.cos(lid))) * 0.97),
        EYE + np.array((0.037, 0.012)),
    ]
    yield _stroke(lash, (0.0, 0.0025, 0.004, 0.0046, 0.005, 0.0042, 0.0), Paint.INK)
    brow = EYE + np.array(((-0.023, 0.045), (-0.013, 0.05), (0.008, 0.052), (0.029, 0.043)))
    yield _stroke(brow, (0.0, 0.0034, 0.003, 0.0), Paint.HAIR)


def _mouth() -> Iterator[Part]:
    yield _patch((0.0, -0.096), (0.029, 0.0085), Paint.LIPS, 1, curl=0.013)
    yield _patch((0.0, -0.0925), (0.023, 0.0036), Paint.WHITE, 2, curl=0.0075)


def _ear() -> Part:
    return Part(
        ellipsoid(CENTRE + np.array((0.136, 0.004, -0.036)), (0.017, 0.018, 0.028)), Paint.SKIN, "head"
    )


def _hair_cap() -> Part:
    """Hair combed from the hairline back to the band, in shallow ridges."""
    around = bearings(4 * HAIR_STRANDS)
    pole = unit(PONYTAIL[0] - CENTRE)
    left = np.array((1.0, 0.0, 0.0))
    away = np.outer(np.cos(around), np.cross(left, pole)) + np.outer(np.sin(around), left)
    hairline = refined(np.radians(HAIRLINE)[:, None], 4)[:, 0]
    reach = np.interp(np.pi - np.abs(np.pi - around), np.linspace(0.0, np.pi, len(hairline)), hairline)
    fraction = np.array((0.0, 0.12, 0.25, 0.38, 0.5, 0.62, 0.74, 0.85, 0.94, 0.99, 1.0))[:, None]
    angle = (fraction * reach)[..., None]
    ridges = 0.028 * np.abs(np.sin(around * HAIR_STRANDS / 2.0)) * smoothstep(0.0, 0.2, fraction)
    tucked = 0.3 * smoothstep(0.97, 1.03, fraction) + 0.025 * smoothstep(0.8, 1.0, fraction)
    directions = np.cos(angle) * pole + np.sin(angle) * away
    return Part(CENTRE + directions * HAIR_RADII * (1.0 + ridges - tucked)[..., None], Paint.HAIR, "head")


def _lock(path: ArrayLike, width: float) -> Part:
    bearing, elevation = np.radians(np.asarray(path, float)).T
    flat = np.cos(elevation)
    outward = np.column_stack((np.sin(bearing) * flat, -np.cos(bearing) * flat, np.sin(elevation)))
    height = np.array((0.95, 1.01, 1.02, 0.99, 0.96))[:, None]
    radii = np.outer((0.0, 0.85, 1.0, 0.68, 0.0), (width, 0.42 * width))
    return Part(tube(CENTRE + outward * HAIR_RADII * height, radii, outward, 8, 3), Paint.HAIR, "head")


def _ponytail() -> Iterator[Part]:
    strands, steps = 6, 4
    radii = (0.026, 0.042, 0.06, 0.058, 0.038, 0.0)
    rings = tube(PONYTAIL, radii, (1.0, 0.0, 0.0), 4 * strands, steps)
    centres = rings.mean(axis=1, keepdims=True)
    ridges = 0.86 + 0.2 * np.abs(np.sin(bearings(4 * strands) * strands / 2.0))
    rings = centres + (rings - centres) * ridges[:, None]
    # Weighted by ring: the tail curls back on itself, so no plane parts one bone's region from the next.
    along = np.linspace(0.0, len(PONYTAIL_BONES), len(rings))[:, None].repeat(4 * strands, axis=1)
    middles = np.minimum(along, len(PONYTAIL_BONES) - 0.5) + 0.5
    weights = {
        bone: np.maximum(1.0 - np.abs(middles - i), 0.0) for i, bone in enumerate(("head", *PONYTAIL_BONES))
    }
    yield Part(rings, Paint.HAIR, weights)
    root, direction = np.array(PONYTAIL[0]), unit(np.subtract(PONYTAIL[1], PONYTAIL[0]))
    band = root + np.outer((0.002, 0.008, 0.022, 0.036, 0.042), direction)
    yield Part(tube(band, (0.02, 0.04, 0.046, 0.041, 0.02), UP, 16), Paint.SKIRT, "head")
