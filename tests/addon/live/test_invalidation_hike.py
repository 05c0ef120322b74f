"""Random edits to the hike, with its path, terrain, Foot Lock and hair. ANIMGRAPH_EDITS gives more."""

import os
import random

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.demo.hike import add_hike
from animgraph.animgraph_addon.demo.stage import add_stage
from animgraph.animgraph_addon.live.scheduler import scheduler
from support.blender.edits import assert_exact, key, mark, move_key, named, rename, undo
from support.blender.scenes import go, matrices

LAST = 80


def thing(name):
    return named(bpy.data.objects, name)


def action(rng):
    return named(bpy.data.actions, rng.choice(["Idle", "Walk", "Run"]))


def nudge(vector, rng):
    vector[rng.randrange(3)] += rng.uniform(-0.05, 0.05)


def raise_ground(_rig, rng):
    mesh = thing("Ground").data
    for vertex in mesh.vertices[:16]:
        vertex.co.z += rng.uniform(0, 0.03)
    mesh.update()


def add_or_remove_a_slab(_rig, rng):
    ground = named(bpy.data.collections, "Ground")
    if slab := bpy.data.objects.get("Slab"):
        bpy.data.objects.remove(slab)
    else:
        ground.objects.link(slab := bpy.data.objects.new("Slab", thing("Ground").data))
        slab.location.z = rng.uniform(0.01, 0.1)


def change_a_number(rig, rng):
    settings = rng.choice([each for each in rig.animgraph.graph.nodes if hasattr(each, "settings")]).settings
    for each in rng.sample(list(settings.bl_rna.properties), len(settings.bl_rna.properties)):
        if isinstance(value := getattr(settings, each.identifier), float) and value:
            setattr(settings, each.identifier, value * 0.8)
            break


def add_or_change_wind(rig, rng):
    if "Wind" not in bpy.data.objects:
        bpy.ops.object.effector_add(type="WIND", rotation=(1, 0, 0))
        named(rig.animgraph.graph.nodes, "Skirt").settings.enable_wind = True
    thing("Wind").field.strength = rng.uniform(1, 20)


EDITS = (
    raise_ground,
    add_or_remove_a_slab,
    change_a_number,
    change_a_number,
    add_or_change_wind,
    undo,
    lambda rig, rng: nudge(rng.choice(thing("Path").data.splines[0].bezier_points[:3]).co, rng),
    lambda rig, rng: nudge(rng.choice([rig, thing("Path"), thing("Ground")]).location, rng),
    lambda rig, rng: nudge(rng.choice([rig, thing("Path"), thing("Ground")]).scale, rng),
    lambda rig, rng: key(
        thing(rng.choice(["Path", "Ground"])), "location", (0, 0, rng.random() / 9), rng.randrange(LAST)
    ),
    lambda rig, rng: animgraph.set_parameter(rig, "speed", rng.uniform(0, 3), rng.randrange(LAST)),
    lambda rig, rng: move_key(action(rng), rng),
    lambda rig, rng: mark(action(rng), rng.randrange(9)),
    lambda rig, rng: setattr(action(rng).animgraph, "frame_rate", rng.choice([24, 30])),
    lambda rig, rng: rename(rng.choice([thing("Path"), thing("Ground"), action(rng)])),
    lambda rig, rng: rename(rng.choice([*rig.animgraph.graph.nodes, named(bpy.data.collections, "Ground")])),
    lambda rig, rng: setattr(rng.choice(rig.animgraph.graph.nodes), "mute", rng.random() < 0.3),
    lambda rig, rng: setattr(bpy.context.scene, "gravity", (0, 0, -rng.uniform(5, 10))),
    lambda rig, rng: setattr(bpy.context.scene.render, "fps", rng.choice([24, 30])),
    lambda rig, rng: setattr(rig.animgraph, "root_motion", rng.choice(["OBJECT", "ROOT_BONE"])),
)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("ANIMGRAPH_EDITS", "80")) // 80))
def test_after_any_edits_to_the_hike_what_was_kept_equals_a_fresh_start(seed, monkeypatch):
    add_stage(bpy.context.scene)
    rng, name = random.Random(seed), add_hike(bpy.context.scene).name
    bpy.ops.ed.undo_push()
    for edit in rng.sample(EDITS, len(EDITS) if seed else 6):
        with monkeypatch.context() as patch:
            patch.setattr(scheduler, "is_for_viewport", lambda *_: rng.random() < 0.5)
            # Playing evaluates the next frames ahead.
            for frame in range(first := rng.randrange(40, LAST), first + 7):
                go(frame)
            bpy.ops.ed.undo_push()
            edit(bpy.data.objects[name], rng)
            if rng.random() < 0.7:
                bpy.context.view_layer.update()
        shown = matrices(rig := bpy.data.objects[name], frame + 1)
        other = assert_exact(rig, frame + 1)
        other.show(frame + 1)
        bpy.context.view_layer.update()
        assert np.array_equal(shown, matrices(rig)), EDITS.index(edit)
