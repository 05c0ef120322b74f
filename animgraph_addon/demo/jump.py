"""A jump on the spot. Curves are keyed by frame, and angles are in degrees."""

from mathutils import Vector

from . import bones, idle
from .bones import SIDES
from .curves import Curve
from .gait import FRAME_RATE
from .posing import Pose, rotation
from .secondary import trail_ponytail, trail_skirt

FRAMES = 36
TAKEOFF = 11  # the last frame with the toes on the floor
LAND = 24  # the first with them back on it
MARKERS = {"Takeoff": TAKEOFF, "Land": LAND}
STEP = 0.5  # frames between poses. The legs move so fast that whole frames would dip the toes between keys

GRAVITY = 9.8 / FRAME_RATE**2  # metres a frame, each frame
LAUNCH = GRAVITY * (LAND - TAKEOFF) / 2.0  # metres a frame
TIPTOE = 0.049  # metres that the hips are above standing as the flight starts and ends

# The hips, in metres from standing. On the floor they meet the flight at its own speed.
HEIGHT = Curve(
    {0: 0, 6.5: -0.135, TAKEOFF: TIPTOE, LAND: TIPTOE, 28: -0.125, FRAMES: 0},
    slopes={TAKEOFF: LAUNCH, LAND: -LAUNCH},
)
BACK = Curve({0: 0, 6: 0.06, TAKEOFF: -0.012, LAND: -0.012, 28.5: 0.05, FRAMES: 0})

LEAN = Curve({0: 0, 6.5: 27, 12: 0, 15: -4, 20: 3, LAND: 7, 28.5: 23, FRAMES: 0})
CHEST_LAG = 0.7  # frames
NOD = Curve({0: 0, 6: 10, 12: -6, 16: -9, LAND: 4, 30: 14, FRAMES: 0})

HEEL = Curve({8: 0, 9: 4, 10: 20, TAKEOFF: 48, 13: 60, 18: 44, LAND: 42, 25: 13, 26: 0})  # raised
TOE = Curve({TAKEOFF: 48, 13: 4, 20: 0, 22: 12, LAND: 42})  # in the air; on the floor it lies flat
# Metres that the feet are drawn up and back in the air.
TUCK = Curve({TAKEOFF: 0, 13: 0.008, 18: 0.125, LAND: 0})
FEET_BACK = Curve({TAKEOFF: 0, 18: 0.11, LAND: 0})
TUCK_WEIGHT = {"L": 0.75, "R": 1.15}  # so that the legs differ

ARM = Curve({0: 0, 5.5: -44, 11.5: 52, 16: 66, 22: 30, LAND: 20, 28.5: 36, FRAMES - 1: 0})
ARM_SPREAD = Curve({0: 0, 5: 7, 10: 9, 14: 6, 21: 34, LAND: 32, 29: 10, FRAMES - 1: 0})
ELBOW = Curve({0: 0, 3: 10, 6.5: 3, 13: 54, 18: 50, LAND: 24, 30: 34, FRAMES: 0})
WRIST = Curve({0: 0, 4: 12, 8: -10, 11: -20, 16: 10, 23: 18, 28: -14, FRAMES: 0})
ARM_LAG = {"L": 0.0, "R": 0.6}

# Loose parts float while the body drops, and are pulled down as it rises or stops.
HAIR_LIFT = Curve({0: 0, 5: 10, 10: -10, 13: -10, 18: 18, 23.5: 50, 28: -11, 31: 3, 33: 0})
HAIR_SWAY = Curve({8: 0, 16: -4, 23: 7, 28: -5, 32: 0})
BILLOW = Curve({0: 0, 4: 4, 9: 0, 14: 0, 20: 11, 24: 15, 28: 0, 31: 2, 34: 0})


def poses(standing: Pose) -> list[Pose]:
    """A pose for each `STEP`, from `standing` and back to it."""
    clip = [_pose(standing, i * STEP) for i in range(round(FRAMES / STEP) + 1)]
    trail_ponytail(clip, HAIR_SWAY, HAIR_LIFT, STEP)
    trail_skirt(clip, BILLOW, STEP)
    return clip


def _flight(frame: float) -> float:
    """Metres that the body has risen since it left the floor."""
    return max(0.5 * GRAVITY * (frame - TAKEOFF) * (LAND - frame), 0.0)


def _pose(standing: Pose, frame: float) -> Pose:
    pose = standing.copy()
    flight = _flight(frame)
    pose.shift += Vector((0.0, BACK.at(frame), TIPTOE + flight if flight else HEIGHT.at(frame)))
    lean, nod = LEAN.at(frame), NOD.at(frame)
    # The chest catches up with the hips by the last frame.
    late = LEAN.at(frame - CHEST_LAG * min((FRAMES - frame) / 4.0, 1.0))
    pitches = {"hips": 0.7 * lean, "spine": lean, "chest": 1.15 * late, "neck": (late + nod) / 2, "head": nod}
    for name, pitch in pitches.items():
        pose.orient(name, rotation(pitch) @ standing.orientation(name))
    for side in SIDES:
        _swing_arm(pose, side, frame)
        _place_foot(pose, side, frame)
    return pose


def _swing_arm(pose: Pose, side: str, frame: float) -> None:
    sign, own = SIDES[side], frame - ARM_LAG[side]
    swing, spread = ARM.at(own), ARM_SPREAD.at(own)
    shrug = 0.08 * max(swing, 0.0) + 0.15 * spread
    pose.rotate(f"shoulder.{side}", rotation(0.0, -sign * shrug, -0.1 * sign * swing))
    pose.rotate(f"upper_arm.{side}", rotation(-swing, -sign * spread))
    pose.bend_arm(side, ELBOW.at(frame), WRIST.at(frame))


def _place_foot(pose: Pose, side: str, frame: float) -> None:
    """The foot rolls about its ball, which is planted where the idle has it."""
    sign, heel, flight = SIDES[side], HEEL.at(frame), _flight(frame)
    pivot = Vector(bones.BALL) - Vector(bones.ANKLE)
    ankle = Vector((sign * idle.TRACK, bones.ANKLE[1], bones.ANKLE[2]))
    ankle += rotation(yaw=sign * idle.TOE_OUT) @ (pivot - rotation(heel) @ pivot)
    ankle += Vector((0.0, FEET_BACK.at(frame), TUCK.at(frame))) * TUCK_WEIGHT[side]
    ankle.z += flight
    pose.place_foot(side, ankle, rotation(heel, yaw=sign * idle.TOE_OUT), TOE.at(frame) if flight else heel)
