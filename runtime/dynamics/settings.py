"""The settings of a Bone Dynamics node. Lengths are in metres, of which the rig's units may be a multiple."""

import math
from typing import Any

from ..fields import (
    BoneList,
    BoneName,
    Boolean,
    Choice,
    CollectionName,
    ColliderBundle,
    Curve,
    Entries,
    Integer,
    LinkBundle,
    Number,
    Text,
    Vector,
)
from .entries import ExternalForce, HasColliders, HasLinks, Root, SyncBone, material

#: The settings that each have a curve along the chain.
PHYSICS = (
    "damping",
    "stiffness",
    "world_damping_location",
    "world_damping_rotation",
    "radius",
    "limit_angle",
)


def _in(section: str, label: str = "", needs: Any = None, pin: bool = False) -> dict[str, Any]:
    return {"section": section, "label": label, "needs": needs, "pin": pin, "advanced": True}


def _along(label: str) -> Curve:
    return Curve("Multiplies the setting, from the root (0) to the farthest tip (1)", **_in("Curves", label))


class Settings(HasLinks, HasColliders):
    root_bone = BoneName("The top of the simulated tree, which follows the animation", label="Root")
    exclude_bones = BoneList("Bones that are left out, with all beneath them", **_in("Bones", "Exclude"))
    additional_root_bones = Entries(
        "More trees of bones to simulate", entry=Root, noun="Root", beside=("root_bone",), **_in("Bones")
    )
    tip_mode = Choice(
        "Where to put the tip: the extra particle that a chain's last bone aims at",
        "automatic",
        options={
            "automatic": "On in the chain's direction, and nowhere after a bone that only marks the end",
            "forward_axis": "Along the Forward Axis, if it has a length",
            "none": "Nowhere",
        },
        **_in("Bones", "Tips"),
    )
    dummy_bone_length = Number(
        "The tip's distance from the last bone. With automatic tips, 0 repeats the last segment",
        minimum=0.0,
        unit="length",
        **_in("Bones", "Tip Length"),
    )
    bone_forward_axis = Choice(
        "The bone's axis that a tip lies on",
        "y_positive",
        options={
            f"{axis}_{sign}": f"{sign.title()} {axis.upper()}"
            for axis in "xyz"
            for sign in ("positive", "negative")
        },
        **_in("Bones", "Forward Axis", ("tip_mode", "forward_axis")),
    )
    bone_subdivision_count = Integer(
        "More particles on each segment", minimum=0, maximum=10, **_in("Bones", "Subdivisions")
    )
    bone_subdivision_collision_only = Boolean(
        "Subdivisions only collide, and have no inertia", True, **_in("Bones", "Collision Only")
    )
    bone_subdivision_densify_by_radius = Boolean(
        "Add subdivisions until their spheres touch", **_in("Bones", "Densify")
    )

    damping = Number("The fraction of speed that is lost in a step", 0.1, minimum=0.0, maximum=1.0, pin=True)
    stiffness = Number("The pull towards the pose", 0.05, minimum=0.0, maximum=1.0, pin=True)
    radius = Number("The radius of each particle, for collisions", 0.03, unit="length", pin=True)
    limit_angle = Number(
        "How far a bone may swing from its posed direction, or 0 for no limit",
        minimum=0.0,
        maximum=math.pi,
        unit="angle",
        **_in("Motion", pin=True),
    )
    world_damping_location = Number(
        "Reduces the sway from moving the rig. At 1 there is none",
        0.8,
        minimum=0.0,
        maximum=1.0,
        **_in("Motion", "Travel Damping", pin=True),
    )
    world_damping_rotation = Number(
        "Reduces the sway from rotating the rig. At 1 there is none",
        0.8,
        minimum=0.0,
        maximum=1.0,
        **_in("Motion", "Turn Damping", pin=True),
    )
    skel_comp_move_scale = Vector(
        "Scales the rig's travel along its axes", (1.0, 1.0, 1.0), **_in("Motion", "Travel Scale", pin=True)
    )
    planar_constraint = Choice(
        "Keeps each particle in the plane across this axis of its parent",
        "none",
        options={"none": "No plane", **{axis: f"The {axis.upper()} axis" for axis in "xyz"}},
        **_in("Motion", "Plane"),
    )
    update_physics_settings_in_game = Boolean(
        "Follow linked settings, rather than read them on a reset", True, **_in("Motion", "Live Settings")
    )
    damping_curve_data = _along("Damping")
    stiffness_curve_data = _along("Stiffness")
    world_damping_location_curve_data = _along("Travel Damping")
    world_damping_rotation_curve_data = _along("Turn Damping")
    radius_curve_data = _along("Radius")
    limit_angle_curve_data = _along("Limit Angle")

    simulation_space = Choice(
        "The space that the particles are simulated in",
        "component_space",
        options={
            "component_space": "The armature. Travel Damping and Turn Damping scale the rig's motion",
            "world_space": "The world. The rig's motion counts in full",
            "base_bone_space": "A bone, such as the root of a rig that travels on it",
        },
        **_in("Simulation", "Space"),
    )
    simulation_base_bone = BoneName(
        "The bone whose space the particles are simulated in",
        optional_name=True,
        **_in("Simulation", "Base Bone", ("simulation_space", "base_bone_space")),
    )
    stepping = Choice(
        "How time is cut into steps",
        "own_clock",
        options={
            "own_clock": "Even steps, interpolated between, so that the frame rate makes no difference",
            "fixed": "KawaiiPhysics' fixed steps, exactly",
            "variable": "One step a frame, as in KawaiiPhysics without fixed steps",
        },
        **_in("Simulation"),
    )
    target_framerate = Integer(
        "Steps in a second", 60, minimum=1, maximum=1000, **_in("Simulation", "Step Rate")
    )
    max_substeps = Integer(
        "The most steps a frame", 4, minimum=1, maximum=16, **_in("Simulation", needs=("stepping", "fixed"))
    )
    unit_scale = Number(
        "The armature's units in a metre of these settings. 0 takes 0.01, 1 or 100 by the rig's size",
        minimum=0.0,
        **_in("Simulation"),
    )
    teleport_distance_threshold = Number(
        "A longer move in one frame is a teleport, unless the frames around it move alike. 0 is never",
        3.0,
        unit="length",
        **_in("Simulation", "Teleport Move"),
    )
    teleport_rotation_threshold = Number(
        "A larger rotation in one frame is a teleport. Own Clock counts it per step",
        math.radians(10),
        unit="angle",
        **_in("Simulation", "Teleport Turn"),
    )
    teleport = Boolean("While true, the rig's motion causes no sway", **_in("Simulation", pin=True))
    reset = Boolean("While true, all motion is dropped", **_in("Simulation", pin=True))
    need_warm_up = Boolean(
        "Settle at the start, and again each time that this turns true",
        **_in("Simulation", "Warm Up", pin=True),
    )
    warm_up_frames = Integer(
        "The steps that settling takes", minimum=0, maximum=1000, **_in("Simulation", "Warm-Up Steps")
    )
    use_warm_up_when_reset_dynamics = Boolean(
        "Also settle on a reset or a keyed teleport", True, **_in("Simulation", "Warm Up on Reset")
    )
    kawaii_physics_tag = Text("The name that scripts find the node by", **_in("Simulation", "Tag"))

    continuous_collision = Boolean(
        "Whole bones and the cloth between linked chains collide, at any speed, and come back from the wrong "
        "side. Without it only the particles collide, as in KawaiiPhysics",
        True,
        **_in("Colliders", "Continuous"),
    )
    limits_data_asset = ColliderBundle(
        "More colliders, from a Collider Set", label="Colliders", section="Colliders"
    )
    physics_asset_for_limits = CollectionName(
        "Rigid bodies that collide too", **_in("Colliders", "Rigid Bodies")
    )
    shared_collision_group_tag = Text(
        "Nodes with the same tag share colliders, also between rigs", **_in("Colliders", "Shared Tag")
    )
    shared_collision_source = Boolean(
        "Give this node's colliders to the nodes with the same tag", **_in("Colliders", "Share")
    )
    use_shared_collision = Boolean(
        "Collide with the colliders shared under the same tag",
        **_in("Colliders", "Use Shared", ("shared_collision_source", False)),
    )
    allow_world_collision = Boolean("Collide with meshes", **_in("Colliders", "World Collision"))
    collision_collection = CollectionName(
        "The collection of meshes to collide with. With none and Ignore Own off, it is the character's skin",
        **_in("Colliders", "Meshes", ("allow_world_collision", True)),
    )
    ignore_self_component = Boolean(
        "Ignore the rig's own meshes. Untick it to collide with the character's skin",
        True,
        **_in("Colliders", "Ignore Own", ("allow_world_collision", True)),
    )
    ignore_bones = BoneList(
        "Ignore the meshes and the skin on these bones",
        **_in("Colliders", needs=("ignore_self_component", False)),
    )
    ignore_bone_name_prefix = BoneList(
        "Ignore the meshes and the skin on bones whose names start with one of these",
        **_in("Colliders", "Ignore Prefixes", ("ignore_self_component", False)),
    )

    bone_constraints_data_asset = LinkBundle("More links, from a Link Set", label="Links", section="Links")
    bone_constraint_global_compliance_type = material("How soft links are", **_in("Links", "Material"))
    bone_constraint_iteration_count_before_collision = Integer(
        "Solver passes over the links before collision", 1, maximum=100, **_in("Links", "Before Collision")
    )
    bone_constraint_iteration_count_after_collision = Integer(
        "Solver passes over the links after collision. With Continuous on, these too come before it",
        1,
        maximum=100,
        **_in("Links", "After Collision"),
    )
    auto_add_child_dummy_bone_constraint = Boolean(
        "Also link the tips and subdivisions below linked bones", True, **_in("Links", "Link Tips")
    )
    bone_constraint_subdivision_count = Integer(
        "Bridge particles that collide for each link", minimum=0, maximum=10, **_in("Links", "Bridges")
    )
    bone_constraint_subdivision_feedback_scale = Number(
        "How much of a bridge's collision is passed on to the link's ends",
        1.0,
        minimum=0.0,
        maximum=2.0,
        **_in("Links", "Feedback"),
    )

    gravity = Vector(
        "In metres a second squared. The Earth's gravity is -9.8 along Z", **_in("Forces", pin=True)
    )
    use_world_space_gravity = Boolean(
        "Gravity is along the world's axes, not the armature's", True, **_in("Forces", "World Axes")
    )
    use_default_gravity_z_project_setting = Boolean(
        "Multiply gravity by the strength of the scene's gravity", **_in("Forces", "Times Scene's")
    )
    use_legacy_gravity = Boolean(
        "Apply gravity at half strength, as early KawaiiPhysics did", **_in("Forces", "Legacy Gravity")
    )
    enable_wind = Boolean("Blow with the scene's Wind force fields", **_in("Forces", "Wind"))
    wind_scale = Number("Scales the wind", 1.0, **_in("Forces", needs=("enable_wind", True), pin=True))
    wind_gust = Number(
        "How much the wind's strength varies. 1 is from none to double",
        1.0,
        minimum=0.0,
        maximum=1.0,
        **_in("Forces", "Gusts", ("enable_wind", True)),
    )
    wind_direction_noise_angle = Number(
        "How far the wind veers", minimum=0.0, unit="angle", **_in("Forces", "Noise", ("enable_wind", True))
    )
    simple_external_force = Vector("A drift, in metres a second", **_in("Forces", "Drift", pin=True))
    use_world_space_simple_external_force = Boolean(
        "The drift is along the world's axes, not the simulation's", True, **_in("Forces", "World Drift")
    )
    external_forces = Entries(
        "More forces", entry=ExternalForce, noun="Force", beside=("type",), **_in("Forces")
    )
    sync_bones = Entries(
        "Bones that push the chain ahead of them, as a knee pushes a skirt",
        entry=SyncBone,
        noun="Sync Bone",
        beside=("bone", "target_root"),
        **_in("Sync Bones"),
    )
