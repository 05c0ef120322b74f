"""The example graphs, and layers against the NLA, on other people's rigs."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import cli, versions
from animgraph.animgraph_addon.clips.actions import find_action
from animgraph.animgraph_addon.files import characters
from animgraph.runtime import compile_graph, load_graph
from support.blender.scenes import attach, difference, matrices, messages, open_rig, play, reset_pose
from support.graphs import clip, link
from support.processes import ROOT, shared

EXAMPLES = ROOT / "examples"
LAST = 400


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.json")), ids=lambda path: path.name)
def test_an_example_compiles(path):
    assert not compile_graph(load_graph(path)).problems


def knight():
    rig = open_rig("data/gltf/Knight.glb")
    animgraph.attach(rig, animgraph.import_graph(EXAMPLES / "knight.json"))
    animgraph.import_parameters(rig, EXAMPLES / "knight.csv")
    return rig


@pytest.mark.slow
def test_the_knight_plays_scrubs_and_bakes_to_the_same_poses():
    rig = knight()
    assert not messages(rig)
    played = np.array([matrices(rig, frame) for frame in range(1, LAST + 1)])
    order = np.random.default_rng(0).permutation(LAST)[:120]
    assert (np.array([matrices(rig, int(index) + 1) for index in order]) == played[order]).all()
    (action,) = animgraph.bake(rig, 1, LAST)
    angle, distance = difference(np.array([matrices(rig, int(index) + 1) for index in order]), played[order])
    assert angle < 0.01 and distance < 1e-5
    entered = [
        marker.name.removesuffix(":entered") for marker in action.pose_markers if "entered" in marker.name
    ]
    assert entered == ["Idle", "Move", "Idle", "Take Off", "Air", "Land", "Idle"]


@pytest.mark.slow
@pytest.mark.parametrize("fired", [165, 235])
def test_a_strafing_knight_stabs_where_the_clip_does(fired, record_property):
    rig = knight()
    hips, aimed = rig.pose.bones.find("hips"), [rig.pose.bones.find(name) for name in ("chest", "handslot.r")]
    times = range(5, 32)

    def strafing():
        return np.array([matrices(rig, fired - 1 + time) for time in times])

    in_armature_space = strafing()
    rig.animgraph.graph.nodes["Strike"].settings.rotation_space = "local"
    in_local_space = strafing()
    rig.animgraph.enabled = False
    play(rig, find_action("1H_Melee_Attack_Stab"))
    authored = np.array([matrices(rig, time) for time in times])
    off_by = difference(in_armature_space[:, aimed], authored[:, aimed])[0]
    record_property("degrees", np.asarray(off_by).tolist())
    assert off_by < 5
    assert difference(in_armature_space[:, hips], authored[:, hips])[0] > 30
    assert difference(in_local_space[:, aimed], authored[:, aimed])[0] > 25


@pytest.mark.slow
@pytest.mark.parametrize(("species", "walk"), [("Fox", "Walk"), ("Knight", "Walking_A")])
def test_one_graph_drives_the_fox_and_the_knight(tmp_path, capfd, species, walk):
    (tmp_path / "p.csv").write_text("frame,pace\n1,1\n")
    words = [
        "attach",
        shared(f"data/gltf/{species}.glb"),
        "--graph",
        EXAMPLES / "two_species.json",
        "--set",
        species,
    ]
    assert (
        cli.run(list(map(str, (*words, "--params", tmp_path / "p.csv", "-o", tmp_path / "live.blend")))) == 0
    )
    assert not capfd.readouterr().err
    characters.open_file(tmp_path / "live.blend")
    rig = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    live = matrices(rig, 8)
    rig.animgraph.enabled = False
    reset_pose(rig)
    play(rig, find_action(walk))
    assert difference(live, matrices(rig, 7))[0] < 0.01


def take_the_short_way(action, other, frame):
    """The NLA turns the long way round between quaternions of opposite sign, so negate those keys."""

    def quaternions(action):
        found = {}
        for curve in versions.all_fcurves(action) if action else ():
            if curve.data_path.endswith("quaternion"):
                found.setdefault(curve.data_path, []).append(curve)
        return found

    others = quaternions(other)
    for path, curves in quaternions(action).items():
        start = [curve.evaluate(frame) for curve in others[path]] if path in others else [1, 0, 0, 0]
        if np.dot(start, [curve.evaluate(frame) for curve in curves]) < 0:
            for key in (key for curve in curves for key in curve.keyframe_points):
                key.co.y *= -1


@pytest.mark.slow
@pytest.mark.parametrize("weight", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("node", "pin", "blend_type"), [("over", "over", "REPLACE"), ("add", "additive", "COMBINE")]
)
@pytest.mark.parametrize(
    ("path", "names"), [("Knight.glb", ("Walking_A", "1H_Melee_Attack_Chop")), ("Fox.glb", ("Walk", "Run"))]
)
def test_over_and_add_agree_with_the_nla(path, names, node, pin, blend_type, weight, record_property):
    rig = open_rig(f"data/gltf/{path}")
    # These frames are on keys. Between keys, the NLA mixes quaternions that are not of unit length.
    animation, frames = rig.animation_data, range(0, 17, 4)
    animation.action = None
    for track in list(animation.nla_tracks):
        animation.nla_tracks.remove(track)
    for name in names:
        strip = animation.nla_tracks.new().strips.new(name, 0, find_action(name))
        if versions.HAS_SLOTS:
            strip.action_slot = strip.action.slots[0]
    strip.blend_type, strip.use_animated_influence, strip.influence = blend_type, True, weight
    for key in strip.fcurves.find("influence").keyframe_points:
        key.co.y = weight
    reset_pose(rig)
    expected = []
    for frame in frames:
        take_the_short_way(find_action(names[1]), find_action(names[0]) if node == "over" else None, frame)
        expected.append(matrices(rig, frame))
    expected = np.array(expected)
    nodes = {name: clip(name) for name in names}
    attach(
        rig, nodes | {"both": {"type": node, "base": link(names[0]), pin: link(names[1]), "weight": weight}}
    )
    rig.animgraph.start_frame = 0
    angle, distance = difference(np.array([matrices(rig, frame) for frame in frames]), expected)
    record_property("degrees", np.asarray(angle).tolist())
    assert angle < 0.01 and distance < 1e-5 * np.ptp(expected[..., 2, 3])
