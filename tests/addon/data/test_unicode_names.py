"""Blender's data is found by a name in the other Unicode form."""

import unicodedata

import pytest

import animgraph
from animgraph.animgraph_addon.clips import retarget_rigs
from support.blender.scenes import add_action, add_face, add_rig, attach, bone, go, location, messages
from support.graphs import clip, link


@pytest.fixture(params=[("NFC", "NFD"), ("NFD", "NFC")])
def forms(request):
    """A name as the rig has it, and as it is asked for."""
    return [unicodedata.normalize(form, "épée") for form in request.param]


def test_actions_bones_shape_keys_and_custom_properties(forms):
    own, asked = forms
    rig = add_rig(bones=("hip", own))
    face = add_face(rig, shapes=(own,))
    rig[own] = rig.pose.bones[own][own] = 0.0
    paths = (bone(asked), f'["{asked}"]', f'pose.bones["{asked}"]["{asked}"]')
    add_action(own, rig, {path: {0: 1, 9: 1} for path in paths})
    add_action(f"Take|{own}2", face, {f'key_blocks["{asked}"].value': {0: 1, 9: 1}})
    nodes = {"body": clip(asked), "face": clip(f"{asked}2")}
    nodes["both"] = {"type": "over", "base": link("body"), "over": link("face")}
    attach(rig, nodes | {"mask": {"type": "mask", "pose": link("both"), "mask": {asked: 0.5}}})
    go(3)
    shown = location(rig, name=own), rig[own], rig.pose.bones[own][own], face.key_blocks[own].value
    assert shown == pytest.approx([0.5] * 4, abs=1e-5)
    assert not messages(rig)


def test_a_clip_that_remembers_its_skeleton_plays_as_it_is(forms):
    own, asked = forms
    source, rig = add_rig("Source", ("hip", asked)), add_rig(bones=("hip", own))
    action = add_action("Shrug", source, {bone(asked): {0: 0, 10: 10}})
    action.animgraph.skeleton = retarget_rigs.remember(source, "Source")
    attach(rig, {"shrug": clip("Shrug")})
    assert location(rig, 4, own) == pytest.approx(3, abs=1e-5)
    assert not messages(rig)


def test_a_mask_follows_a_renamed_bone(forms):
    own, asked = forms
    rig = add_rig(bones=("hip", own))
    add_action("Shrug", rig, {bone(own): {0: 1, 10: 1}})
    tree = attach(rig, {"a": clip("Shrug"), "mask": {"type": "mask", "pose": link("a"), "mask": {asked: 1}}})
    go(2)
    rig.data.bones[own].name = "blade"
    rig.update_tag()
    animgraph.problems(rig)
    go(3)
    assert tree.nodes["mask"].settings.mask.keys() == ["blade"]
