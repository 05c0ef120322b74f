"""What the lists of a Bone Dynamics node hold."""

from typing import Any

from ..fields import (
    BoneList,
    BoneName,
    Boolean,
    Choice,
    Curve,
    Declared,
    Entries,
    Integer,
    Number,
    ObjectName,
    Vector,
)

#: How far a link gives, in metres per newton.
COMPLIANCES = {
    "concrete": 4e-11,
    "wood": 1.6e-10,
    "leather": 1e-9,
    "tendon": 2e-9,
    "rubber": 1e-7,
    "muscle": 2e-5,
    "fat": 1e-4,
    "knit": 3e-3,
}
_FALLOFF: Any = ("enable_distance_attenuation", True)


def material(about: str, **options: Any) -> Choice:
    lines = {name: f"A compliance of {value:g}" for name, value in COMPLIANCES.items()}
    return Choice(about, "leather", options=lines, **options)


class Root(Declared):
    root_bone = BoneName("The top bone of another simulated tree", label="Root")
    use_override_exclude_bones = Boolean("Give this tree its own bones to leave out", label="Own Exclusions")
    override_exclude_bones = BoneList(
        "The bones to leave out of this tree", needs=("use_override_exclude_bones", True), label="Exclude"
    )


class Limit(Declared):
    driving_bone = BoneName("The bone that the collider is attached to", optional_name=True, label="Bone")
    driving_object = ObjectName("An object to attach the collider to, instead of a bone", label="Object")
    offset_location = Vector("The collider's centre, in its parent's space", unit="length", label="Offset")
    offset_rotation = Vector("The collider's rotation, as XYZ angles", unit="angle", label="Rotation")


class SphericalLimit(Limit):
    radius = Number("The collider's radius", 0.05, unit="length")
    limit_type = Choice(
        "The side that particles stay on", "outer", options={"outer": "Outside", "inner": "Inside"}
    )


class CapsuleLimit(Limit):
    radius = Number("The collider's radius", 0.05, unit="length")
    length = Number("The distance between the centres of the caps, along the Z axis", 0.1, unit="length")


class BoxLimit(Limit):
    extent = Vector("Half the size of the box", (0.05, 0.05, 0.05), unit="length")


def _limits(entry: type[Limit], noun: str) -> Entries[Any]:
    about = f"{noun} colliders"
    return Entries(
        about, entry=entry, noun=noun, beside=("driving_bone",), advanced=True, section="Colliders"
    )


class HasColliders(Declared):
    spherical_limits = _limits(SphericalLimit, "Sphere")
    capsule_limits = _limits(CapsuleLimit, "Capsule")
    box_limits = _limits(BoxLimit, "Box")
    planar_limits = _limits(Limit, "Plane")


class BoneConstraint(Declared):
    bone1 = BoneName("The bone at one end of the link", optional_name=True, label="From")
    bone2 = BoneName("The bone at the other end", optional_name=True, label="To")
    override_compliance = Boolean("Use another material than the node's", label="Own Material")
    compliance_type = material("How soft this link is", needs=("override_compliance", True), label="Material")
    exclude_from_subdivision = Boolean("Put no bridge particles on this link", label="No Bridges")


class HasLinks(Declared):
    bone_constraints = Entries(
        "Links that keep two bones at their distance",
        entry=BoneConstraint,
        noun="Link",
        beside=("bone1", "bone2"),
        advanced=True,
        section="Links",
    )


def _direction(axis: str) -> Choice:
    options = {"both": "Either way", "positive": "Forwards", "negative": "Backwards", "none": "Not at all"}
    return Choice(f"Which moves along {axis} count", "both", options=options, label=f"Along {axis}")


class SyncBone(Declared):
    bone = BoneName("The bone whose move from rest is passed on, such as a knee")
    target_root = BoneName("The simulated bone that is moved", label="Target")
    include_child_bones = Boolean("Move the target's children too", True, label="With Children")
    scale_curve_by_bone_length_rate = Curve(
        "Scales the move from the target (0) to the chain's end (1)", label="By Length"
    )
    global_scale = Vector("Scales the move, axis by axis", (1.0, 1.0, 1.0), label="Scale")
    scale_curve_by_delta_distance = Curve("Scales the move by its own length", label="By Distance")
    apply_direction_x = _direction("X")
    apply_direction_y = _direction("Y")
    apply_direction_z = _direction("Z")
    enable_distance_attenuation = Boolean(
        "Move particles less the further they are from the bone", label="Fall Off"
    )
    attenuation_inner_radius = Number(
        "Where the falloff starts", unit="length", needs=_FALLOFF, label="Inner Radius"
    )
    attenuation_outer_radius = Number(
        "Where the falloff is strongest", unit="length", needs=_FALLOFF, label="Outer Radius"
    )
    max_attenuation_rate = Number(
        "The fraction lost at the Outer Radius", 1.0, minimum=0.0, maximum=1.0, needs=_FALLOFF, label="Loss"
    )


def _of(*kinds: str) -> dict[str, Any]:
    return {"needs": ("type", *kinds)}


class ExternalForce(Declared):
    type = Choice(
        "The kind of force",
        "basic",
        options={
            "basic": "A steady or pulsing drift",
            "curve": "A drift that follows curves of time",
            "gravity": "A pull, whose strength is the Scale",
            "wind": "A drift with the scene's wind",
        },
    )
    is_enabled = Boolean("Switch the force on or off", True, pin=True, advanced=True, label="Enabled")
    external_force_space = Choice(
        "The space of the force's direction",
        "world_space",
        options={
            "world_space": "The world's",
            "component_space": "The armature's",
            "bone_space": "Each bone's own",
        },
        label="Space",
        **_of("basic", "curve"),
    )
    random_force_scale_min = Number(
        "The lowest random scale of the force", 1.0, pin=True, advanced=True, label="Scale Min"
    )
    random_force_scale_max = Number(
        "The highest random scale of the force", 1.0, pin=True, advanced=True, label="Scale Max"
    )
    force_rate_by_bone_length_rate = Curve("Scales the force from root (0) to tip (1)", label="By Length")
    apply_bone_filter = BoneList("The only bones that the force acts on, if any are listed", label="Only")
    ignore_bone_filter = BoneList("Bones that the force does not act on", label="Except")
    is_one_shot = Boolean("Act for one step only, each time that the force is enabled", label="One Shot")
    force_dir = Vector(
        "The drift, in metres a second", pin=True, advanced=True, label="Drift", **_of("basic")
    )
    interval = Number(
        "The time between pulses, or 0 for a steady drift", minimum=0.0, unit="seconds", **_of("basic")
    )
    force_curve_x = Curve("The drift along X, by the second", label="X", **_of("curve"))
    force_curve_y = Curve("The drift along Y, by the second", label="Y", **_of("curve"))
    force_curve_z = Curve("The drift along Z, by the second", label="Z", **_of("curve"))
    time_scale = Number("The rate at which the curves are played", 1.0, **_of("curve"))
    curve_evaluate_type = Choice(
        "How the curves are sampled within a frame",
        "single",
        options={
            "single": "Once",
            "average": "Their mean",
            "max": "Their highest value",
            "min": "Their lowest value",
        },
        label="Reading",
        **_of("curve"),
    )
    substep_count = Integer(
        "The samples in a frame, unless there is one", 10, minimum=1, maximum=100, **_of("curve")
    )
    use_override_gravity_direction = Boolean(
        "Pull in another direction than down", label="Own Direction", **_of("gravity")
    )
    override_gravity_direction = Vector(
        "The direction to pull in", needs=("use_override_gravity_direction", True), label="Direction"
    )
    use_character_gravity_direction = Boolean(
        "Pull as the scene's gravity does", label="Scene's Direction", **_of("gravity")
    )
    use_character_gravity_scale = Boolean(
        "Multiply by the scene's gravity", label="Scene's Strength", **_of("gravity")
    )
    wind_direction_noise_angle = Number(
        "How much each particle's direction varies", minimum=0.0, unit="angle", label="Noise", **_of("wind")
    )
