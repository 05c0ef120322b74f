"""The demo figure from the neck down. Limbs are modelled on the left and mirrored."""

from collections.abc import Iterator

import numpy as np

from . import bones
from .bones import FORWARD, SKIRT_CHAINS, STANCE, UP
from .shapes import Array, bearings, column, ellipsoid, sausage, smoothstep, spline, tube, unit
from .skin import Paint, Part, Weights, along_chain

# Level sections: height, half width, front and back.
TORSO = (
    (0.95, 0.094, -0.072, 0.07),
    (1.0, 0.098, -0.08, 0.072),
    (1.06, 0.106, -0.092, 0.075),
    (1.12, 0.113, -0.098, 0.078),
    (1.175, 0.114, -0.078, 0.074),
    (1.218, 0.088, -0.05, 0.06),
    (1.243, 0.036, -0.026, 0.042),
)
NECK = ((1.21, 0.038, -0.03, 0.046), (1.27, 0.032, -0.026, 0.04), (1.34, 0.038, -0.034, 0.044))
ROLL_NECK = (
    (1.212, 0.046, -0.048, 0.054),
    (1.24, 0.058, -0.054, 0.064),
    (1.262, 0.05, -0.042, 0.058),
    (1.266, 0.03, -0.022, 0.038),
)
BELT = (
    (0.99, 0.09, -0.072, 0.066),
    (0.988, 0.106, -0.088, 0.082),
    (0.972, 0.111, -0.093, 0.088),
    (0.954, 0.116, -0.098, 0.095),
    (0.952, 0.098, -0.08, 0.076),
)
LEG = (
    (0.89, 0.0, 0.0, 0.0),
    (0.84, 0.056, -0.058, 0.06),
    (0.72, 0.063, -0.068, 0.062),
    (0.58, 0.053, -0.063, 0.046),
    (0.5, 0.044, -0.057, 0.034),
    (0.44, 0.041, -0.051, 0.034),
    (0.35, 0.045, -0.046, 0.05),
    (0.22, 0.033, -0.029, 0.04),
    (0.1, 0.026, -0.016, 0.04),
)
SOCK = (
    (0.19, 0.028, -0.022, 0.036),
    (0.186, 0.036, -0.03, 0.045),
    (0.16, 0.036, -0.029, 0.046),
    (0.13, 0.032, -0.023, 0.044),
    (0.09, 0.03, -0.022, 0.044),
)
SOLE = (
    (0.0, 0.0, bones.BALL[1], bones.BALL[1]),
    (0.0, 0.043, -0.156, bones.HEEL[1]),
    (0.004, 0.047, -0.161, 0.067),
    (0.022, 0.047, -0.161, 0.067),
    (0.026, 0.042, -0.155, 0.062),
)
UPPER = (
    (0.022, 0.043, -0.156, 0.063),
    (0.052, 0.042, -0.14, 0.063),
    (0.074, 0.038, -0.075, 0.059),
    (0.106, 0.036, -0.036, 0.055),
    (0.112, 0.026, -0.018, 0.042),
)
LACES = ((-0.088, 0.071), (-0.066, 0.08), (-0.048, 0.094))  # Y and Z on the instep

# From the shoulder (0) by the elbow (1) to the wrist (2), and the radius there.
SLEEVE = ((0.32, 0.042), (0.7, 0.04), (1.0, 0.038), (1.45, 0.041), (1.72, 0.038), (1.82, 0.024))
# The sleeve starts inside the chest and curves over the shoulder: a point and the radius there.
YOKE = (((0.03, 0.005, 1.19), 0.04), ((0.085, 0.005, 1.181), 0.042), ((0.126, 0.005, 1.157), 0.043))
CUFF = ((1.76, 0.024), (1.79, 0.029), (1.93, 0.027), (1.95, 0.016))
HAND_SCALE = 1.08
FINGERS = ((0.023, 0.04), (0.008, 0.047), (-0.007, 0.044), (-0.021, 0.034))  # towards the thumb, length

PLEATS = 16
PLEAT_DEPTH = 0.055  # as a fraction of the hem's radius
# The skirt's rings, from its first joint (0) to the hem (1), and the one at which the stripe starts.
SKIRT_RINGS = (0.0, 0.11, 0.22, 0.33, 0.5, 0.66, 0.83, 0.88, 1.0)
SKIRT_STRIPE = 0.83


def body_parts() -> Iterator[Part]:
    """Everything below the head."""
    yield from _trunk()
    yield _skirt()
    for part in (*_arm(), *_hand(), *_leg(), *_shoe()):
        yield from part.both_sides()


def _trunk() -> Iterator[Part]:
    for rings, paint in ((column(TORSO, 24, 2), Paint.SWEATER), (column(BELT, 24), Paint.TIGHTS)):
        yield Part(rings, paint, along_chain(rings, ("hips", "spine", "chest"), 0.06))
    neck = column(NECK, 12, 2)
    yield Part(neck, Paint.SKIN, along_chain(neck, ("chest", "neck", "head"), 0.025))
    yield Part(column(ROLL_NECK, 16, 2), Paint.WHITE, "chest")
    yield Part(ellipsoid((0.0, 0.0, 0.85), (0.115, 0.08, 0.1)), Paint.TIGHTS, "hips")


def _arm() -> Iterator[Part]:
    shoulder, elbow, wrist = np.array((bones.SHOULDER, bones.ELBOW, bones.WRIST))
    sleeve, cuff = (
        [
            (elbow + (t - 1.0) * (elbow - shoulder if t < 1.0 else wrist - elbow), radius)
            for t, radius in profile
        ]
        for profile in (SLEEVE, CUFF)
    )
    for sections, steps, paint in (([*YOKE, *sleeve], 2, Paint.SWEATER), (cuff, 1, Paint.WHITE)):
        path, radii = zip(*sections, strict=True)
        rings = tube(path, radii, FORWARD, 14, steps)
        yield Part(
            rings, paint, along_chain(rings, ("chest", "shoulder.L", "upper_arm.L", "forearm.L"), 0.04)
        )


def _hand() -> Iterator[Part]:
    """A relaxed hand, laid out along the fingers, towards the thumb and out of the palm."""
    along = unit(bones.span("hand.L")[:])
    palm = unit(np.cross(along, FORWARD))
    axes = HAND_SCALE * np.array((along, np.cross(palm, along), palm))
    path = np.outer((-0.03, 0.0, 0.025, 0.055, 0.072), (1.0, 0.0, 0.0))
    radii = ((0.02, 0.018), (0.02, 0.016), (0.03, 0.016), (0.032, 0.013), (0.0, 0.0))
    rings = tube(path, radii, UP, 10, 2) @ axes + bones.WRIST
    yield Part(rings, Paint.SKIN, along_chain(rings, ("forearm.L", "hand.L"), 0.02))
    digits = [sausage(((0.018, 0.016, 0.004), (0.038, 0.036, 0.012), (0.06, 0.04, 0.02)), 0.01, UP)]
    for offset, length in FINGERS:
        curl = np.array(((0.0, 0.0, 0.0), (0.6, 0.0, 0.14), (1.0, 0.0, 0.5))) * length
        digits.append(sausage(curl + np.array((0.058, offset, 0.0)), 0.0088, UP))
    for digit in digits:
        yield Part(digit @ axes + bones.WRIST, Paint.SKIN, "hand.L")


def _leg() -> Iterator[Part]:
    leg = column(LEG, 14, 2, STANCE)
    yield Part(leg, Paint.TIGHTS, along_chain(leg, ("thigh.L", "shin.L"), 0.055))
    sock = column(SOCK, 14, 1, STANCE)
    yield Part(sock, Paint.WHITE, _foot_weights(sock))


def _shoe() -> Iterator[Part]:
    pieces = [
        (column(SOLE, 24, 1, STANCE, boxiness=0.25), Paint.WHITE),
        (column(UPPER, 24, 2, STANCE, boxiness=0.2), Paint.CORAL),
    ]
    for y, z in LACES:
        lace = np.array(((-0.017, 0.002, -0.002), (0.0, 0.0, 0.001), (0.017, 0.002, -0.002)))
        pieces.append((sausage(lace + np.array((STANCE, y, z)), 0.004, UP, 4), Paint.WHITE))
    for rings, paint in pieces:
        yield Part(rings, paint, _foot_weights(rings))


def _foot_weights(rings: Array) -> Weights:
    # All of the blend lies behind the ball. Ahead of it, a raised heel would press the sole into the floor.
    toe = smoothstep(bones.BALL[1] + 0.035, bones.BALL[1], rings[..., 1])
    shin = smoothstep(bones.ANKLE[2] - 0.015, bones.ANKLE[2] + 0.035, rings[..., 2])
    return {"toe.L": toe * (1.0 - shin), "foot.L": (1.0 - toe) * (1.0 - shin), "shin.L": shin}


def _skirt() -> Part:
    outline = spline(np.linspace(0.0, 1.0, len(bones.SKIRT)), bones.SKIRT, SKIRT_RINGS)
    rings = column([BELT[2], *((z, width, -depth, depth) for width, depth, z in outline)], 4 * PLEATS)
    rings[0, :, :2] *= 0.92  # tucked under the belt
    around = bearings(4 * PLEATS)
    drop = np.array((0.0, *SKIRT_RINGS))[:, None]
    rings[..., :2] *= (1.0 + PLEAT_DEPTH * drop**0.7 * np.cos(PLEATS * around))[..., None]

    # Each point hangs between the two nearest chains.
    weights: Weights = {"hips": np.zeros(rings.shape[:2])}
    for chain in range(SKIRT_CHAINS):
        apart = np.abs((around - bones.skirt_bearing(chain) + np.pi) % (2.0 * np.pi) - np.pi)
        falloff = np.maximum(1.0 - apart * SKIRT_CHAINS / (2.0 * np.pi), 0.0)
        # Judged on the chain's own seam, a ring passes from bone to bone all at once.
        seam = np.repeat(rings[:, (2 * chain + 1) * 2 * PLEATS // SKIRT_CHAINS, None], len(around), axis=1)
        for bone, weight in along_chain(seam, ("hips", *bones.skirt_bones(chain)), 0.04).items():
            weights[bone] = weights.get(bone, 0.0) + weight * falloff
    return Part(rings, [Paint.WHITE if t == SKIRT_STRIPE else Paint.SKIRT for t in drop[:-1, 0]], weights)
