"""Scattering a character, and showing many rigs at once."""

import math
from itertools import combinations

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import animgraph
from animgraph import AnimGraphError
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.live import batches
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.tools.crowd import scatter
from support.blender.crowds import add_surface, rigs_of
from support.blender.rigs import add_empty
from support.blender.scenes import (
    add_action,
    add_face,
    add_mixer,
    add_ramp,
    add_rig,
    attach,
    evaluated,
    go,
    location,
    matrices,
    messages,
    play,
    reopen,
    world_matrices,
)
from support.blender.takes import add_hero
from support.blender.walks import add_curve, gaps, positions_of
from support.graphs import blend, clip, link


def walker(**follow):
    rig, nodes = animgraph.add_demo(), {"walk": clip("Walk", root_horizontal=True, root_source="feet")}
    if follow:
        nodes["follow"] = {"type": "follow_path", "pose": link("walk")} | follow
    attach(rig, nodes | {"out": {"type": "output", "pose": link([*nodes][-1]), "root_motion": "root_bone"}})
    return rig


def test_copies_stand_apart_on_the_surface_each_with_its_own_values_and_time():
    rig, surface = add_mixer(), add_surface(slope=0.2)
    animgraph.set_parameter(rig, "mix", 1.0, frame=1)
    rig.keyframe_insert("location", frame=1)
    rigs = rigs_of(animgraph.add_crowd(rig, surface, {"mix": (0.2, 0.6)}, count=12, spacing=1.5))
    go(1)
    starts = np.array([evaluated(each).matrix_world.translation for each in rigs])
    assert len(rigs) == 12 and starts[:, 2] == pytest.approx(0.2 * starts[:, 0], abs=1e-5)
    assert (
        0 <= starts.min() <= starts.max() <= 10
        and min(math.dist(*pair) for pair in combinations(starts, 2)) >= 1.5
    )
    mixes, ages = ([location(each, name=name) for each in rigs] for name in ("hip", "knee"))
    assert 2 <= min(mixes) < max(mixes) <= 6 and 48 <= round(min(ages)) < round(max(ages)) <= 96
    for values in (
        mixes,
        np.round(ages),
        [each.animgraph.seed for each in rigs],
        [each.scale.x for each in rigs],
    ):
        assert len(set(values)) == 12
    assert location(rig) == pytest.approx(10) and not any(map(messages, rigs))


def test_keys_that_are_not_varied_come_as_much_earlier_as_the_copy_starts():
    rig = add_mixer()
    for frame, mix in ((1, 0.0), (101, 1.0)):
        animgraph.set_parameter(rig, "mix", mix, frame=frame)
    for each in rigs_of(animgraph.add_crowd(rig, add_surface(), count=3)):
        assert location(each, 1) == pytest.approx(location(each, name="knee") / 10, abs=1e-4)


@pytest.mark.parametrize("is_pushed_down", [False, True])
def test_a_props_keys_and_strips_come_as_much_earlier_too(is_pushed_down):
    rig, ball = add_mixer(), add_empty()
    ball.parent, action = rig, add_action("Roll", ball, {"location": {1: 0, 1001: 1000}})
    if is_pushed_down:
        ball.animation_data_create().nla_tracks.new().strips.new("Roll", 1, action)
    else:
        play(ball, action)
    for each in (rig, *rigs_of(animgraph.add_crowd(rig, add_surface(), count=2))):
        age = location(each, 5, "knee")
        assert evaluated(each.children[0]).location.x == pytest.approx(age, abs=1e-3)


def test_each_copy_has_its_own_set_face_and_props(tmp_path):
    rig = add_rig()
    face = add_face(rig)
    for name, rate in (("Up", 1), ("Down", -1)):
        add_ramp(name, rig, 1000, rate=rate)
    add_action("Smile", face, {'key_blocks["Smile"].value': {0: 0, 1000: 1}})
    nodes = {"body": {"type": "clip", "slot": "move"}, "face": clip("Smile")}
    nodes["both"] = {"type": "over", "base": link("body"), "over": link("face")}
    attach(rig, nodes, sets={"Up": {"move": "Up"}, "Down": {"move": "Down"}})
    for name in ("Hat", "Sword"):
        bpy.context.scene.collection.objects.link(bpy.data.objects.new(name, None))
    hat, held = bpy.data.objects["Hat"], bpy.data.objects["Sword"].constraints.new("COPY_TRANSFORMS")
    hat.parent, hat.parent_type, hat.parent_bone = rig, "BONE", "foot"
    hat.matrix_parent_inverse, held.target, held.subtarget = Matrix.Translation((0, -1, 0)), rig, "knee"
    animgraph.add_crowd(rig, add_surface(), {"Blink": (0.1, 0.9)}, count=6)
    reopen(tmp_path)
    go(5)
    rigs, blinks = rigs_of(bpy.data.collections["Crowd"]), set()
    assert {math.copysign(1, location(each)) for each in rigs} == {1, -1}
    for each in rigs:
        hat, sword, face = (evaluated(bpy.data.objects[each.name[:-3] + n]) for n in ("Hat", "Sword", "Face"))
        assert np.array(sword.matrix_world) == pytest.approx(world_matrices(each)[1], abs=1e-4)
        assert hat.parent.original == each and hat.matrix_parent_inverse.translation.y == -1
        shapes = face.original.data.shape_keys.key_blocks
        assert shapes["Smile"].value == pytest.approx(abs(location(each)) / 1000, abs=1e-5)
        blinks.add(shapes["Blink"].value)
    assert len(blinks) == 6


def test_scattering_again_replaces_only_the_copies_and_leaves_nothing_behind():
    rig = add_mixer()
    add_face(rig)
    crowd = animgraph.add_crowd(rig, add_surface(), count=5)
    crowd.objects.link(bpy.data.objects.new("Mine", None))

    def state():
        blocks = (*bpy.data.objects, *bpy.data.actions)
        return [each.name for each in blocks], len(bpy.data.meshes), [o.location[:] for o in rigs_of(crowd)]

    before = state()
    animgraph.scatter(crowd)
    assert state() == before
    work = scatter.scatter(crowd)
    next(work)
    work.close()
    assert state() == before
    crowd.animgraph.count = 7
    animgraph.scatter(crowd)
    assert state()[2][:5] == before[2] and len(rigs_of(crowd)) == 7


@pytest.mark.slow
def test_walkers_are_at_their_positions_when_the_pre_roll_is_over():
    rig, surface = walker(), add_surface(4)
    rigs = rigs_of(animgraph.add_crowd(rig, surface, count=4, pre_roll=0))
    starts = [positions_of(each, [1], "root") for each in rigs]
    crowd = rigs[0].users_collection[0]
    crowd.animgraph.pre_roll = 4
    rigs = animgraph.scatter(crowd)
    assert np.array([positions_of(each, [1], "root") for each in rigs]) == pytest.approx(
        np.array(starts), abs=1e-4
    )
    assert all(math.dist(each.location, start[0]) > 2 for each, start in zip(rigs, starts, strict=True))


@pytest.mark.slow
def test_each_walks_the_path_that_it_was_put_on():
    lines = [[(x, 3 * lane + math.sin(x / 3), 0) for x in range(30)] for lane in range(2)]
    first, second = map(add_curve, lines)
    second.parent = first
    rigs = rigs_of(animgraph.add_crowd(walker(object=first.name), first, count=4, pre_roll=1, spacing=12))
    for index, each in enumerate(rigs):
        walked = positions_of(each, (1, 25, 49), "root")
        assert gaps(walked, lines[index // 2]).max() < 0.1
        assert math.dist(walked[0], walked[2]) == pytest.approx(2 * SPEEDS["Walk"], rel=0.08)
    assert animgraph.quality(rigs[3], 1, 3).path == second.name
    assert positions_of(rigs[1], [1])[0, 0] > positions_of(rigs[0], [1])[0, 0] + 10


def test_copies_stand_on_a_path_where_its_shape_keys_put_it():
    path = add_curve([(0, 0, 0), (20, 0, 0)])
    path.shape_key_add()
    (moved := path.shape_key_add()).value = 1
    for point in moved.data:
        point.co.y = 5
    rigs = rigs_of(animgraph.add_crowd(add_mixer(), path, count=2))
    assert [each.location.y for each in rigs] == pytest.approx([5, 5], abs=1e-4)


@pytest.mark.slow
def test_copies_on_a_surface_do_not_all_begin_at_the_start_of_their_graphs_curve():
    rig = walker(object=add_curve([(20, 0, 0), (30, 0, 0)]).name)
    rigs = rigs_of(animgraph.add_crowd(rig, add_surface(), count=3, pre_roll=0))
    assert all(positions_of(each, [1])[0, 0] < 10.1 for each in rigs)


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ({"vary": {"mx": (0, 1)}}, "no parameter or shape key 'mx'"),
        ({"count": 10**6}, "count cannot be 1000000"),
        ({"cuont": 3}, "no setting 'cuont'"),
        ({"on": None}, "needs a mesh or a curve"),
        ({"slope": 9}, "level enough"),
    ],
)
def test_a_crowd_that_cannot_be_made_is_refused_and_leaves_nothing(more, told):
    more = dict(more)
    rig, surface = add_mixer(), add_surface(slope=more.pop("slope", 0))
    with pytest.raises(AnimGraphError, match=told):
        animgraph.add_crowd(rig, **{"on": surface} | more)
    assert len(bpy.data.objects) == 2 and not bpy.data.collections


def test_the_buttons_scatter_on_what_is_selected_and_keep_the_spacing():
    rig, surface = add_mixer(), add_surface(3)
    with pytest.raises(RuntimeError, match="Select one mesh or curve"):
        bpy.ops.animgraph.add_crowd()
    surface.select_set(True)
    bpy.ops.animgraph.add_crowd(count=50)
    crowd = bpy.data.collections["Crowd"]
    assert 1 < len(rigs_of(crowd)) < 10 and set(bpy.context.selected_objects) == {rig, surface}
    bpy.context.view_layer.objects.active = rigs_of(crowd)[1]
    for _ in range(2):
        bpy.ops.animgraph.add_variation()
    bpy.ops.animgraph.remove_variation(index=0)
    crowd.animgraph.variations[0].name = "mix"
    bpy.ops.animgraph.scatter()
    assert bpy.context.object in rigs_of(crowd) and bpy.context.object["mix"] != rig["mix"]


@pytest.mark.slow
def test_a_rig_in_a_batch_has_the_very_pose_that_it_has_alone(monkeypatch):
    rig = animgraph.add_demo()
    rig.pose.bones["chest"].rotation_mode = "ZXY"
    nodes = {name: clip(name, root_horizontal=True, root_source="feet") for name in SPEEDS}
    nodes["gait"] = blend(link("speed"), SPEEDS)
    nodes["out"] = {"type": "output", "pose": link("gait"), "root_motion": "root_bone"}
    attach(rig, nodes, {"speed": "number"})
    rigs = rigs_of(animgraph.add_crowd(rig, add_surface(), {"speed": (-1, 3)}, count=12, pre_roll=1))
    sizes, evaluate_batch = [], batches.evaluate_batch
    monkeypatch.setattr(
        batches, "evaluate_batch", lambda plans: sizes.append(len(plans)) or evaluate_batch(plans)
    )
    together = [matrices(each, 9.5) for each in rigs]
    monkeypatch.setattr(batches, "_FEWEST", 99)
    go(3)
    assert set(sizes) == {13} and np.array_equal(together, [matrices(each, 9.5) for each in rigs])


def test_one_rig_with_a_wild_pose_does_not_stop_its_batch():
    rig = add_rig()
    add_action("Low", rig, {'pose.bones["hip"].location': {0: 0, 9: 0}})
    add_action("High", rig, {'pose.bones["hip"].location': {0: 10, 9: 10}})
    nodes = {"low": clip("Low"), "high": clip("High")}
    attach(
        rig, nodes | {"b": blend(link("mix"), {"low": 0, "high": 1}) | {"clamp": False}}, {"mix": "number"}
    )
    rigs = rigs_of(animgraph.add_crowd(rig, add_surface(), {"mix": (0.5, 0.5)}, count=4))
    rig["mix"] = 1e38
    assert [location(each, 2) for each in rigs] == pytest.approx([5] * 4) and "too large" in messages(rig)[0]


@pytest.mark.slow
def test_all_rigs_share_the_scenes_cache():
    rig = add_rig()
    add_ramp("Ramp", rig, 3).pose_markers.new("Step").frame = 1
    attach(rig, {"ramp": clip("Ramp")})
    animgraph.add_crowd(rig, add_surface(), count=3)
    bpy.context.scene.animgraph_cache = 1
    bpy.context.view_layer.update()
    go(12_000)
    players = [each.player for each in session.rigs.values()]
    assert 2**19 < sum(each.checkpoints.size + each.history.fit(2**30) for each in players) < 1.02 * 2**20
    assert location(rig, 5000) == pytest.approx(4999 % 3, abs=1e-4)


@pytest.mark.parametrize("carrier", ["deltas", "bone", "constraint"])
def test_copies_stand_as_the_character_does_whatever_carries_it_and_however_far_it_has_walked(carrier):
    rig, horse = add_hero(), add_rig("Horse")
    rig.animgraph.root_motion, horse.scale = "OBJECT", (2, 2, 2)
    if carrier == "deltas":
        rig.delta_scale = (2, 2, 2)
    elif carrier == "bone":
        rig.parent, rig.parent_type, rig.parent_bone = horse, "BONE", "knee"
    else:
        rig.constraints.new("COPY_SCALE").target = horse
    standing = world_matrices(rig, 1)[0]
    crowd = animgraph.add_crowd(rig, add_surface(), count=2, pre_roll=0, turn=0, size=0)
    starts = np.array([world_matrices(each)[0] for each in rigs_of(crowd)])
    assert starts[0, :3, :3] == pytest.approx(standing[:3, :3], abs=1e-5)
    go(30)
    crowd.animgraph.pre_roll = 2
    rigs = animgraph.scatter(crowd)
    shown = np.array([world_matrices(each)[0] for each in rigs])
    assert np.array([world_matrices(each, 1)[0] for each in rigs]) == pytest.approx(starts, abs=1e-4)
    assert np.array([world_matrices(each, 30)[0] for each in rigs]) == pytest.approx(shown, abs=1e-4)


@pytest.mark.parametrize("setting", ["character", "surface"])
def test_a_crowd_outlives_what_it_was_made_from_and_can_be_given_another(setting):
    spare = add_mixer("Spare") if setting == "character" else add_surface()
    crowd = animgraph.add_crowd(add_hero(), add_surface(), count=2)
    gone, before = getattr(crowd.animgraph, setting), set(crowd.objects)
    with bpy.context.temp_override(selected_objects=[gone, *gone.children]):
        bpy.ops.object.delete()
    with pytest.raises(AnimGraphError, match="has been deleted"):
        animgraph.scatter(crowd)
    bpy.data.objects.remove(gone)
    bpy.context.view_layer.objects.active = rigs_of(crowd)[0]
    with pytest.raises(RuntimeError, match="A crowd needs a"):
        bpy.ops.animgraph.scatter()
    assert set(crowd.objects) == before
    setattr(crowd.animgraph, setting, spare)
    assert len(animgraph.scatter(crowd)) == 2


@pytest.mark.parametrize("is_put_away", [False, True])
def test_hidden_parts_stay_hidden_but_a_hidden_character_gives_a_crowd_that_shows(is_put_away):
    rig, scene, layer = add_hero(), bpy.context.scene, bpy.context.view_layer
    for name in ("Cage", "Spare", "Widget", "Proxy"):
        scene.collection.children.link(collection := bpy.data.collections.new(name))
        collection.objects.link(part := bpy.data.objects.new(name, bpy.data.meshes.new(name)))
        part.parent = rig
    layer.update()
    rig.pose.bones[0].custom_shape = bpy.data.objects["Widget"]
    bpy.data.collections["Cage"].hide_render = layer.layer_collection.children["Spare"].exclude = True
    bpy.data.objects["Proxy"].hide_set(True)
    for obj in (rig, *rig.children):
        obj.hide_render = is_put_away
    copies = animgraph.add_crowd(rig, add_surface(), count=1).objects
    assert {obj.name.split()[-1]: (obj.visible_get(), not obj.hide_render) for obj in copies} == {
        "Rig": (True, True),
        "Face": (True, True),
        "Cage": (True, False),
        "Spare": (False, False),
        "Proxy": (False, True),
    }


def test_no_strip_or_key_undoes_a_position_or_a_variation_and_no_key_or_bake_is_left_behind():
    rig = add_mixer()
    face = add_face(rig)
    for shape in face.key_blocks[1:]:
        for frame, shape.value in ((-100, 0), (100, 1)):
            shape.keyframe_insert("value", frame=frame)
    path = add_action("Path", rig, {"location": {1: 0, 50: 5}})
    rig.animation_data.nla_tracks.new().strips.new("Path", 1, path)
    animgraph.add_take(rig, "Take", 1, 3)
    crowd = animgraph.add_crowd(rig, add_surface(), {"Blink": (0.1, 0.9)}, count=3)
    go(9)
    rigs, count = rigs_of(crowd), len(bpy.data.actions)
    assert len({evaluated(each).location.x for each in rigs}) == 3
    for name in ("Blink", "Smile"):
        assert len({each.children[0].data.shape_keys.key_blocks[name].value for each in rigs}) == 3
    assert evaluated(rig).location.x == pytest.approx(40 / 49)
    animgraph.bake_takes(rigs)
    animgraph.bake(rigs, 1, 3)
    animgraph.scatter(crowd)
    assert len(bpy.data.actions) == count


def test_a_rider_starts_as_early_as_its_mount_and_a_paused_character_is_refused():
    rig, rider = add_hero(), add_mixer("Rider")
    rider.parent = rig
    crowd = animgraph.add_crowd(rig, add_surface(), count=2)
    for each in rigs_of(crowd)[::2]:
        assert location(each, 1, "knee") == pytest.approx(1 - each.parent.animgraph.start_frame, abs=1e-3)
    play(rig, bpy.data.actions["Run Clip"])
    with pytest.raises(AnimGraphError, match="paused while 'Run Clip'"):
        animgraph.scatter(crowd)
