"""Bone Dynamics against the motion that KawaiiPhysics' own solver computed."""

import json
import math
import re

import numpy as np
import pytest

from animgraph.runtime import (
    Bone,
    Channel,
    Clip,
    Layout,
    Quat,
    Rig,
    Skeleton,
    Spline,
    Transform,
    compile_graph,
    evaluate,
    graph_from_json,
)
from animgraph.runtime.maths import rotations
from animgraph.runtime.playback.instance import Instance
from support.graphs import document, link
from support.processes import SHARED, shared

SCENARIOS = sorted(path.name for path in SHARED.glob("spec/dynamics-reference/[0-9]*.json"))
CENTIMETRES = {
    "dummy_bone_length",
    "radius",
    "length",
    "extent",
    "offset_location",
    "simple_external_force",
    "force_dir",
    "attenuation_inner_radius",
    "attenuation_outer_radius",
}


def snake(name):
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=Z)(?=P)", "_", re.sub(r"^b(?=[A-Z])", "", name)).lower()


def converted(given):
    """Upstream's settings in our names and units."""
    settings = {}
    for name, value in (given | given.get("PhysicsSettings", {})).items():
        key = snake(name)
        if key in CENTIMETRES or (key == "gravity" and "bUseDefaultGravityZProjectSetting" not in given):
            settings[key] = (np.array(value) / 100).tolist()
        elif key == "limit_angle":
            settings[key] = math.radians(value)
        elif key == "offset_rotation_quat":
            settings["offset_rotation"] = rotations.to_channels(
                np.array(value) / np.linalg.norm(value), "XYZ"
            ).tolist()
        elif key == "force_curve":
            settings |= {
                f"{key}_{axis}": [[t, v / 100] for t, v in keys]
                for axis, keys in zip("xyz", value, strict=True)
            }
        elif key == "random_force_scale_range":
            settings |= {
                f"random_force_scale_{end}": v / (100 if given["Type"] == "Gravity" else 1)
                for end, v in zip(("min", "max"), value, strict=True)
            }
        elif key == "scale_curve_by_delta_distance":
            settings[key] = [[at / 100, scale] for at, scale in value]
        elif key == "sync_bones":
            pairs = [(each, root) for each in value for root in each["TargetRoots"]]
            settings[key] = [converted(root | each | {"TargetRoot": root["Bone"]}) for each, root in pairs]
        elif isinstance(value, list) and value and isinstance(value[0], dict) and key != "target_roots":
            settings[key] = list(map(converted, value))
        elif key not in ("physics_settings", "offset_rotation", "target_roots"):
            is_option = isinstance(value, str) and (
                key.endswith(("type", "space", "axis", "constraint")) or "direction" in key
            )
            settings[key] = snake(value) if is_option else value
    return settings


def transform(numbers):
    return Transform.of(
        np.array(numbers[:3]) / 100, Quat(*np.array(numbers[3:]) / np.linalg.norm(numbers[3:]))
    )


class SimInput:
    """The scenario's component and wind, as a scene."""

    def __init__(self, scenario):
        wind = scenario["environment"].get("wind", {"direction": [0, 0, 0], "speed": 0})
        self.scene_forces = (*np.multiply(wind["direction"], wind["speed"] / 100), 0, 0, -9.8)
        self.transforms = [
            transform(frame.get("component", [0, 0, 0, 1, 0, 0, 0])) for frame in scenario["frames"]
        ]

    def error(self, query):
        return ""

    def collision_objects(self, collection):
        return []

    def read(self, frame):
        return [
            self.scene_forces if query.kind == "weather" else self.transforms[frame] for query in self.queries
        ]


def rig_of(scenario):
    """Its own keys are the scenario's input poses."""
    bones, rests, channels, columns = [], [], [], []
    for bone in scenario["skeleton"]:
        rest = transform(bone["rest"])
        rests.append(rests[bone["parent"]] @ rest if bone["parent"] >= 0 else rest)
        bones.append(
            Bone(
                bone["name"],
                bones[bone["parent"]].name if bone["parent"] >= 0 else None,
                np.array(rests[-1].rows),
            )
        )
        posed = [
            (rest.inverted() @ transform(f.get("local", {}).get(bone["name"], bone["rest"]))).parts()
            for f in scenario["frames"]
        ]
        channels += [
            Channel(bone["name"], name, i)
            for name, count in (("location", 3), ("rotation_quaternion", 4))
            for i in range(count)
        ]
        columns += list(np.array([(*each.location, *each.rotation) for each in posed]).T)
    times = np.arange(len(scenario["frames"]), dtype=float)
    keys = Clip(
        "",
        tuple(channels),
        Spline.stack([Spline.through(times, c) for c in columns], 0, times[-1]),
        0,
        times[-1],
        1,
    )
    return Rig(lambda: Skeleton(bones), lambda frame: keys, scene=SimInput(scenario))


@pytest.mark.parametrize("name", SCENARIOS or ["none"])
def test_a_scenario_matches(name, record_property):
    scenario = json.loads(shared(f"spec/dynamics-reference/{name}").read_text())
    stepping = "fixed" if scenario["environment"]["bUseFixedSubstepping"] else "variable"
    node = {
        "type": "bone_dynamics",
        "pose": link("own"),
        "tip_mode": "forward_axis",
        "stepping": stepping,
        "wind_gust": 0,
        "continuous_collision": False,
    }
    node |= {
        "unit_scale": 1,
        "reset": link("reset"),
        "teleport": link("jump"),
        **converted(scenario["settings"]),
    }
    nodes = {"own": {"type": "rig_pose"}, "swing": node}
    definition = compile_graph(graph_from_json(document(nodes, {"reset": "boolean", "jump": "boolean"})))
    rig = rig_of(scenario)
    skeleton = rig.skeleton()
    instance = Instance(definition, Layout(tuple(skeleton.index)), None, rig)
    rig.scene.queries = instance.context.queries
    assert not instance.problems
    shown, worst = [skeleton.index[bone] for bone in scenario["output_bones"]], np.zeros(2)
    for number, frame in enumerate(scenario["frames"]):
        instance.step(
            number,
            (frame.get("event") == "ResetPhysics", frame.get("event") == "TeleportPhysics", False),
            frame["dt"],
        )
        matrices, result = (
            skeleton.matrices(evaluate(instance.plan()), shown),
            instance.root.pose.state.result,
        )
        particles = result.sim_state.particles
        positions = np.vstack(
            (
                matrices[:, :3, 3],
                result.points[[row for row in particles.listed if particles.kinds[row] != "bone"]],
            )
        )
        distance = np.linalg.norm(
            positions * 100 - [*frame["pos"], *frame.get("virtual_pos", [])], axis=1
        ).max()
        angle = rotations.angle_between(
            rotations.from_matrix(matrices[:, :3, :3]), np.array(frame["rot"])
        ).max()
        worst = np.maximum(worst, (distance, math.degrees(angle)))
        assert (
            worst[0] < scenario["tolerance"]["position_cm"]
            and worst[1] < scenario["tolerance"]["rotation_deg"]
        ), (number, worst)
    record_property("worst", worst.tolist())
