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
}


def material(about: str, **options: Any) -> Choice:
    lines = {name: f"A compliance of {value:g}" for name, value in COMPLIANCES.items()}
    return Choice(about, "leather", options=lines, **options)


class Root(Declared):
    root_bone = BoneName("The top of another tree", label="Root")
    use_override_exclude_bones = Boolean("Leave out other bones than the node does", label="Own Exclusions")
    override_exclude_bones = BoneList(
        "Those bones", needs=("use_override_exclude_bones", True), label="Exclude"
    )


class Limit(Declared):
    driving_bone = BoneName("The bone that carries it", optional_name=True, label="Bone")
    driving_object = ObjectName("An object that carries it instead", label="Object")
    offset_location = Vector("Its centre, along the axes of what carries it", unit="length", label="Offset")
    offset_rotation = Vector("Its turn, as XYZ angles", unit="angle", label="Rotation")


class SphericalLimit(Limit):
    radius = Number("Its radius", 0.05, unit="length")
    limit_type = Choice(
        "The side that particles stay on", "outer", options={"outer": "Outside", "inner": "Inside"}
    )


class CapsuleLimit(Limit):
    radius = Number("Its radius", 0.05, unit="length")
    length = Number("Between the centres of its caps, along its Z axis", 0.1, unit="length")


class BoxLimit(Limit):
    extent = Vector("Half its size", (0.05, 0.05, 0.05), unit="length")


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
    bone1 = BoneName("One end", optional_name=True, label="From")
    bone2 = BoneName("The other end", optional_name=True, label="To")
    override_compliance = Boolean("Use another material than the node's", label="Own Material")
    compliance_type = material("That material", needs=("override_compliance", True), label="Material")
    exclude_from_subdivision = Boolean("Put no bridge particles on it", label="No Bridges")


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
    options = {
        "both": "Either way",
        "positive": "Only forwards",
        "negative": "Only backwards",
        "none": "Not at all",
    }
    return Choice(f"Which moves along {axis} count", "both", options=options, label=f"Along {axis}")


class SyncBone(Declared):
    bone = BoneName("The bone whose move from rest is passed on, such as a knee")
    target_root = BoneName("The simulated bone that is moved", label="Target")
    include_child_bones = Boolean("Move the bones beneath it too", True, label="With Children")
    scale_curve_by_bone_length_rate = Curve(
        "Scales the move from the target (0) to its end (1)", label="By Length"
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
        "Where that starts", unit="length", needs=("enable_distance_attenuation", True), label="Inner Radius"
    )
    attenuation_outer_radius = Number(
        "Where it is strongest",
        unit="length",
        needs=("enable_distance_attenuation", True),
        label="Outer Radius",
    )
    max_attenuation_rate = Number(
        "The share that is lost there",
        1.0,
        minimum=0.0,
        maximum=1.0,
        needs=("enable_distance_attenuation", True),
        label="Loss",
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
    is_enabled = Boolean("Whether it acts", True, pin=True, advanced=True, label="Enabled")
    external_force_space = Choice(
        "The axes of its direction",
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
        "The least that it is scaled by", 1.0, pin=True, advanced=True, label="Scale Min"
    )
    random_force_scale_max = Number(
        "The most that it is scaled by", 1.0, pin=True, advanced=True, label="Scale Max"
    )
    force_rate_by_bone_length_rate = Curve("Scales it from root (0) to tip (1)", label="By Length")
    apply_bone_filter = BoneList("The only bones that it acts on, if any are listed", label="Only")
    ignore_bone_filter = BoneList("Bones that it does not act on", label="Except")
    is_one_shot = Boolean("Act for one step only, each time that it is enabled", label="One Shot")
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
        "How they are read in a frame",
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
        "The readings in a frame, unless it is one", 10, minimum=1, maximum=100, **_of("curve")
    )
    use_override_gravity_direction = Boolean(
        "Pull in another direction than down", label="Own Direction", **_of("gravity")
    )
    override_gravity_direction = Vector(
        "That direction", needs=("use_override_gravity_direction", True), label="Direction"
    )
    use_character_gravity_direction = Boolean(
        "Pull as the scene's gravity does", label="Scene's Direction", **_of("gravity")
    )
    use_character_gravity_scale = Boolean(
        "Multiply by the scene's gravity", label="Scene's Strength", **_of("gravity")
    )
    wind_direction_noise_angle = Number(
        "How far the direction strays, for each particle",
        minimum=0.0,
        unit="angle",
        label="Noise",
        **_of("wind"),
    )
