"""The graph of the kept fixtures. Every type of node is in it, on the way to the Output."""

from typing import Any

from animgraph.runtime.formats.migration import current_version

PARAMETERS = {
    "speed": {"type": "number", "default": 0.5, "minimum": 0, "maximum": 2, "keys": {"W": 2}},
    "count": {"type": "integer", "default": 1, "description": "Of waves"},
    'is "on"\\': {"type": "boolean", "default": True},
    "jump": {"type": "trigger"},
    "向き": {"type": "vector", "default": [0.5, -1, 1.5]},
    "mood": {"type": "choice", "choices": ["calm", "=angry, very"]},
}
KEYS: dict[str, dict[float, Any]] = {
    "speed": {1: 0.25, 12: 1.5},
    "count": {1: 1, 9: 2},
    'is "on"\\': {1: True, 11: False},
    "jump": {1: False, 4: True, 5: False},
    "向き": {1: (-0.5, -1, 1.5), 12: (0.5, -1, 1.75)},
    "mood": {1: 0, 6: 1},
}


def link(name: str, **more: Any) -> dict[str, Any]:
    return {"link": name, **more}


def document() -> dict[str, Any]:
    nodes, last = _sources(), "walk"
    for kind, (pin, settings) in _row().items():
        nodes[kind] = {"type": kind, **settings}
        if pin == "inputs":
            nodes[kind]["inputs"][0]["pose"] = link(last)
        else:
            (nodes[kind].setdefault("inputs", {}) if kind == "group" else nodes[kind])[pin] = link(last)
        last = kind
    nodes["walk"]["editor"] = {"location": [-900, 900], "label": "Gait", "color": [1, 0, 0], "frame": "Notes"}
    group = {
        "inputs": {"Pose": {"type": "pose"}, "Rate": {"type": "number", "default": 2}},
        "outputs": {"Pose": {"type": "pose"}},
        "nodes": {
            "in": {"type": "group_input"},
            "speed": {"type": "speed", "pose": link("in"), "speed": link("in", output="Rate")},
            "out": {"type": "group_output", "outputs": {"Pose": link("speed")}},
        },
    }
    return {
        "format": "animgraph",
        "version": current_version(),
        "parameters": PARAMETERS,
        "sets": {"Calm": {"gait": "Walk"}, "Busy": {"gait": "Wave"}},
        "groups": {"Faster": group},
        "frames": {"Notes": {"location": [-950, 950], "width": 300, "height": 300}},
        "nodes": nodes,
    }


def _sources() -> dict[str, dict[str, Any]]:
    segments = [{"action": "Wave"}, {"action": "Walk"}]
    return {name: {"type": "parameter", "name": name} for name in PARAMETERS} | {
        "walk": {"type": "clip", "slot": "gait", "speed": link("speed", mute=True, value=1.25)},
        "wave": {"type": "clip", "action": "Wave", "play_mode": "ping_pong"},
        "both": {"type": "composite", "segments": segments},
        "own": {"type": "rig_pose"},
        "matched": {"type": "motion_matching", "clips": [{"action": "Walk"}], "follows": "velocity"},
        "cheer": {"type": "montage", "name": "cheer", "segments": segments, "play": link("jump")},
        "upper": {"type": "bone_mask", "mask": {"spine": 0.5, "head": 1}},
        "half": {"type": "constant", "number": 0.5},
        "product": {"type": "math", "operation": "multiply", "a": link("speed"), "b": link("half")},
        "is fast": {"type": "compare", "operation": "less_than", "a": 1.25, "b": link("speed")},
        "and": {"type": "boolean_math", "a": link("is fast"), "b": link('is "on"\\')},
        "aim": {"type": "vector_math", "operation": "add", "a": link("向き"), "b": [0, 0, 0.125]},
        "pace": {"type": "path_value", "gives": "speed"},
        "share": {"type": "map_range", "input": link("pace"), "to_min": 0.125, "to_max": 0.25},
        "eased": {"type": "smooth", "input": link("product")},
        "formula": {
            "type": "expression",
            "expression": "count * part / 4",
            "inputs": [{"name": "part", "value": link("count")}],
        },
        "body": {"type": "collider_set", "spherical_limits": [{"driving_bone": "hips", "radius": 0.125}]},
        "ties": {"type": "link_set", "bone_constraints": [{"bone1": "tail.1", "bone2": "tail.3"}]},
    }


def _row() -> dict[str, tuple[str, dict[str, Any]]]:
    """Each type with the pin that takes the one before it, and its other settings."""
    wave = link("wave")

    def inputs(first: dict[str, Any], *others: dict[str, Any]) -> dict[str, Any]:
        return {"inputs": [first, *({"pose": wave} | other for other in others)]}

    transition = {"from": "a", "to": "b", "expression": "speed > 1.4"}
    sets = {"limits_data_asset": link("body"), "bone_constraints_data_asset": link("ties")}
    return {
        "sync_group": ("pose", {"group": "legs"}),
        "group": ("Pose", {"group": "Faster", "inputs": {"Rate": 1.5}}),
        "cached_pose": ("pose", {}),
        "reroute": ("input", {}),
        "blend_1d": ("inputs", {"position": link("eased"), **inputs({}, {"position": 2})}),
        "blend_2d": (
            "inputs",
            {"x": 0.125, "y": 0.125, **inputs({}, {"x": 1}, {"y": 1, "pose": link("both")})},
        ),
        "sequence": ("inputs", inputs({}, {})),
        "random_sequence": ("inputs", inputs({})),
        "select": (
            "inputs",
            {"selection": link("mood"), **inputs({"name": "calm"}, {"name": "=angry, very"})},
        ),
        "priority_select": ("inputs", inputs({"trigger": link('is "on"\\')}, {"trigger": True})),
        "state_machine": ("inputs", {"transitions": [transition], **inputs({"name": "a"}, {"name": "b"})}),
        "one_shot": ("base", {"one_shot": wave, "trigger": link("and")}),
        "slot": ("source", {"inputs": [{"pose": link("cheer")}]}),
        "over": ("base", {"over": link("matched"), "weight": link("share")}),
        "add": ("base", {"additive": wave, "weight": link("formula")}),
        "subtract": ("a", {"b": link("own"), "weight": 0.25}),
        "layers": ("base", {"inputs": [{"pose": wave, "weight": 0.25, "mask": link("upper")}]}),
        "mask": ("pose", {"mask": {"toe.L": 0.5}, "invert": True}),
        "mirror": ("pose", {}),
        "modify_curve": ("pose", {"curve": "glow", "value": link("speed")}),
        "follow_path": ("pose", {"object": "Path", "speed": 0.5}),
        "stride_warp": ("pose", {"stride_scale": 1.125}),
        "orientation_warp": ("pose", {"direction": 0.5}),
        "lean": ("pose", {}),
        "spine_bend": ("pose", {}),
        "foot_lock": ("pose", {}),
        "modify_bone": (
            "pose",
            {"bone_to_modify": "spine", "rotation_mode": "add", "rotation": [0.125, 0, 0]},
        ),
        "two_bone_ik": (
            "pose",
            {"ik_bone": "foot.L", "effector_location": [0.125, 0, 0.25], "alpha": 0.5}
            | {"joint_target_location": [0.125, -1, 0.5]},
        ),
        "fabrik": ("pose", {"tip_bone": "foot.R", "effector_location": [-0.125, 0, 0.25], "alpha": 0.5}),
        "look_at": ("pose", {"bone_to_modify": "head", "look_at_location": link("aim")}),
        "copy_bone_with_offset": ("pose", {"bone_to_copy": "head", "bone_to_modify": "hat"}),
        "blend_bodies": ("pose", {"bodies": [{"bone": "hat", "object": "Block"}], "alpha": 0.25}),
        "bone_dynamics": ("pose", {"root_bone": "tail.1", "damping_curve_data": [[0, 1], [1, 0.5]], **sets}),
        "output": ("pose", {"root_motion": "object"}),
    }
