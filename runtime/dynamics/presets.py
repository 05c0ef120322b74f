"""Starting points for a Bone Dynamics node.

Gravity makes a segment's end sag by about gravity / 3600 / stiffness metres from a pose that already shows
how the part hangs, so parts that keep their shape get little of it.
"""

import math
from typing import Any


def _preset(
    damping: float,
    stiffness: float,
    at_tip: float,
    gravity: float,
    limit: float,
    radius: float,
    world_damping: float,
    is_cloth: bool = False,
) -> dict[str, Any]:
    """`at_tip` is the fraction of the stiffness that is left at the tip. `limit` is in degrees."""
    return {
        "damping": damping,
        "stiffness": stiffness,
        "stiffness_curve_data": ((0.0, 1.0), (1.0, at_tip)),
        "gravity": (0.0, 0.0, -gravity),
        "limit_angle": math.radians(limit),
        "radius": radius,
        # Cloth lies close to the body where it is held.
        "radius_curve_data": ((0.0, 0.2), (0.6, 1.0)) if is_cloth else (),
        # Cloth that cannot give is gathered up by a long stride.
        "bone_constraint_global_compliance_type": "knit" if is_cloth else "leather",
        "continuous_collision": True,
        # On the first frame the chains already hang as they will, and lie over the legs.
        "need_warm_up": True,
        "warm_up_frames": 20,
        "world_damping_location": world_damping,
        "world_damping_rotation": world_damping,
        "bone_constraint_subdivision_count": 0,
        "bone_constraint_iteration_count_after_collision": 0 if is_cloth else 1,
    }


#: All have the same keys, so that one leaves nothing of another.
PRESETS: dict[str, dict[str, Any]] = {
    "hair": _preset(0.2, 0.18, 0.75, gravity=2.0, limit=25, radius=0.015, world_damping=0.92),
    "ponytail": _preset(0.16, 0.05, 0.7, gravity=3.0, limit=50, radius=0.03, world_damping=0.92),
    "skirt": _preset(0.22, 0.1, 0.7, gravity=5.0, limit=0, radius=0.035, world_damping=0.94, is_cloth=True),
    "cape": _preset(0.16, 0.04, 0.6, gravity=4.0, limit=0, radius=0.035, world_damping=0.92, is_cloth=True),
    "tail": _preset(0.14, 0.06, 0.5, gravity=0.5, limit=35, radius=0.04, world_damping=0.9),
    "ears": _preset(0.12, 0.28, 0.7, gravity=0.0, limit=20, radius=0.015, world_damping=0.92),
}
#: The presets whose chains are linked.
CLOTH = ("skirt", "cape")
ABOUT = {
    "hair": "Short strands that keep their style and settle quickly",
    "ponytail": "A long, heavy strand that swings freely",
    "skirt": "Cloth that hangs, and that legs can push as far as they need",
    "cape": "Cloth that hangs from the shoulders, and trails behind",
    "tail": "A limb that trails behind its animation",
    "ears": "Stiff parts that bounce",
}
