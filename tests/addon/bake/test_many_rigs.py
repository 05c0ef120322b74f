"""Work on many rigs, or on a long shot, grows no faster than its size. It is counted, not timed."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import bake, versions
from animgraph.animgraph_addon.bake.options import Options
from animgraph.animgraph_addon.live.recorder import recorder
from animgraph.animgraph_addon.live.rig import LiveRig
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.storage import digests, ownership
from support.blender.exports import add_skin, imported, surface
from support.blender.rigs import add_empty, key
from support.blender.scenes import add_mixer, add_rig, location, matrices


def calls_to(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def bake_takes(rigs):
    for rig in rigs:
        animgraph.add_take(rig, "Take", 1, 2)
    animgraph.bake_takes(rigs)


WORK = {
    "bake": lambda rigs: [animgraph.bake(rigs, 1, 2) for _ in range(2)],
    "final": lambda rigs: animgraph.bake(rigs, 1, 2, final=True),
    "takes": bake_takes,
    "keys": lambda rigs: [animgraph.set_parameter(rig, "mix", 1, 5) for rig in rigs],
    "off": lambda rigs: [setattr(rig.animgraph, "enabled", False) for rig in rigs],
}


@pytest.mark.parametrize(
    "work", ["keys", "off", *(pytest.param(each, marks=pytest.mark.slow) for each in list(WORK)[:3])]
)
def test_each_rig_of_a_crowd_is_refreshed_only_a_few_times(work, monkeypatch):
    graph, rigs = add_mixer().animgraph.graph, [add_rig(f"Rig {index}") for index in range(10)]
    animgraph.attach(rigs, graph)
    bpy.context.view_layer.update()
    refreshed = calls_to(monkeypatch, LiveRig, "refresh")
    WORK[work](rigs)
    assert len(refreshed) <= 4 * (len(rigs) + 1)


def add_crowd(count):
    """Each has a constraint to an empty of its own, and a take."""
    rigs = [add_mixer(f"Rig {index}") for index in range(count)]
    for index, rig in enumerate(rigs):
        rig["mix"] = index / count
        key(target := add_empty(), location={1: (0, 0, 0), 3: (index, 1, 2)})
        rig.pose.bones["foot"].constraints.new("DAMPED_TRACK").target = target
        animgraph.add_take(rig, "Take", 1, 3)
    return rigs


@pytest.mark.parametrize(
    "work", ["final", *(pytest.param(w, marks=pytest.mark.slow) for w in ("takes", "fbx"))]
)
def test_a_crowd_is_not_posed_or_evaluated_anew_for_each_of_its_rigs(work, monkeypatch, tmp_path):
    rigs, scene, frames = add_crowd(6), bpy.context.scene, []
    shown = calls_to(monkeypatch, LiveRig, "show")

    # Another script's handler would keep the work in the scene.
    monkeypatch.setattr(recorder, "needs_scene", lambda rigs: False)
    bpy.app.handlers.frame_change_post.append(count := lambda changed, _: frames.append(changed == scene))
    try:
        if work == "fbx":
            animgraph.export_takes(rigs, tmp_path / "crowd.fbx")
        else:
            animgraph.bake(rigs, 1, 3, final=True) if work == "final" else animgraph.bake_takes(rigs)
    finally:
        bpy.app.handlers.frame_change_post.remove(count)
    assert 0 < sum(frames) <= 2 and len(shown) <= 3 * len(rigs)
    assert list(bpy.data.scenes) == [scene]


@pytest.mark.parametrize("needs_scene", [False, True])
def test_final_transforms_follow_the_rig_that_a_constraint_aims_at(needs_scene):
    leader, follower = add_mixer("Leader"), add_mixer("Follower")
    follower.location.y = 2
    aim = follower.pose.bones["foot"].constraints.new("DAMPED_TRACK")
    aim.target, aim.subtarget = leader, "knee"
    if needs_scene:
        bpy.context.scene["aim"], driver = 0.5, aim.driver_add("influence").driver
        driver.type, variable = "SUM", driver.variables.new()
        variable.type, variable.targets[0].data_path = "CONTEXT_PROP", '["aim"]'
    live = [matrices(follower, frame) for frame in (1, 30)]
    animgraph.bake(follower, 1, 30, final=True)
    assert np.allclose([matrices(follower, frame) for frame in (1, 30)], live, atol=1e-5)


@pytest.mark.slow
def test_a_rig_of_a_crowd_is_exported_as_it_is_alone(tmp_path):
    rigs, scene = add_crowd(2), bpy.context.scene
    scene.name, scene.unit_settings.scale_length = "Street", 0.5
    add_skin(rigs[1])
    bpy.context.window.view_layer = layer = scene.view_layers.new("Second")
    for suffix in (".glb", ".fbx"):
        (alone,) = animgraph.export_takes(rigs[1], tmp_path / f"alone{suffix}")
        together = animgraph.export_takes(rigs, tmp_path / f"crowd{suffix}")[1]
        if suffix == ".glb":
            assert together.path.read_bytes() == alone.path.read_bytes()
        assert (bpy.context.scene, scene.name, bpy.context.view_layer) == (scene, "Street", layer)
        assert list(bpy.data.scenes) == [scene]
    surfaces = [[surface(frame) for frame in imported(each.path, "Take")] for each in (alone, together)]
    assert np.array_equal(*surfaces)


def test_rigs_that_a_script_keys_in_turn_all_play_their_keys():
    graph, rigs = add_mixer().animgraph.graph, [add_rig(f"Rig {index}") for index in range(3)]
    animgraph.attach(rigs, graph)
    for index, rig in enumerate(rigs):
        animgraph.set_parameter(rig, "mix", index / 2, 1)
    assert [animgraph.get_parameter(rig, "mix", 3) for rig in rigs] == [0, 0.5, 1]
    assert [location(rig, 3) for rig in rigs] == pytest.approx([0, 5, 10])


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_bake_that_copies_of_a_rig_share_is_replaced_once_or_kept(is_edited, recwarn):
    (shared,) = animgraph.bake(rig := add_mixer(), 1, 5)
    bpy.context.scene.collection.objects.link(copy := rig.copy())
    if is_edited:
        next(versions.all_fcurves(shared)).keyframe_points[2].co.y += 1
    animgraph.bake([rig, copy], 1, 5)
    baked = {action.name for action in bpy.data.actions if "Baked" in action.name}
    assert baked == {"Rig Baked", "Rig.001 Baked", *["Rig Baked Earlier"] * is_edited}
    assert len(recwarn) == is_edited


@pytest.mark.parametrize("options", [{}, {"rate": 7}, {"reduce": True}, {"final": True}])
def test_a_bake_is_stamped_without_being_read_and_with_the_digest_of_its_keys(options, monkeypatch):
    rig = add_mixer()
    rig.keyframe_insert("location", frame=1)
    read = calls_to(monkeypatch, digests, "curve_digest")
    (action,) = animgraph.bake(rig, 1, 9, **options)
    assert not [curve for (curve,) in read if curve.data_path.startswith("pose.")]
    assert ownership.is_untouched(action)
    next(versions.all_fcurves(action)).keyframe_points[-1].type = "BREAKDOWN"
    assert not ownership.is_untouched(action)


def test_a_bake_can_be_stopped_between_samples_that_are_far_apart():
    player, frames = session.rig(rig := add_mixer()).player, []
    for _ in bake.bake([rig], 1, 1000, Options(rate=0.5)):
        frames.append(player.history.until)
    assert frames[-1] >= 1000 and max(b - a for a, b in zip([0, *frames], frames, strict=False)) <= 64
