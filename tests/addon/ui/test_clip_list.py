"""The list of clips in dialogs, and choosing a clip from it."""

from types import SimpleNamespace

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.tools.clip_measures import measures_of
from animgraph.animgraph_addon.tools.clip_preview import preview
from animgraph.animgraph_addon.ui import clip_list
from animgraph.animgraph_addon.ui.clip_list import browser
from support.blender.scenes import add_ramp, add_rig, attach, location
from support.blender.screens import Layout
from support.graphs import clip

ops = bpy.ops.animgraph


@pytest.fixture(autouse=True)
def closed():
    yield
    browser.close()


def open_list(operator, rig, names, fields=()):
    """The properties of a dialog, which Blender cannot open without a window."""
    given = bpy.context.window_manager.operator_properties_last(f"animgraph.{operator}")
    given.search = ""
    for rows, wanted in (("actions", names), ("fields", fields)):
        given.property_unset(rows) if wanted else None
        for name in wanted:
            getattr(given, rows).add().name = name
    browser.open(bpy.context, rig)
    return given


def row(given, name):
    texts = []
    clip_list.ANIMGRAPH_UL_actions.draw_item(
        None, None, Layout(texts), given, given.actions[name], 0, None, ""
    )
    return list(filter(None, texts))


def found(given, search):
    given.search, rows = search, SimpleNamespace(bitflag_filter_item=1)
    for _ in range(2):
        while browser.measure():
            pass
        flags, _ = clip_list.ANIMGRAPH_UL_actions.filter_items(rows, None, given, "actions")
    return [item.name for item, flag in zip(given.actions, flags, strict=True) if flag]


@pytest.mark.slow
def test_only_drawn_rows_are_measured_and_a_search_finds_names_and_classes():
    rig, actions = animgraph.add_demo(), bpy.data.actions
    (walk := actions["Walk"]).name = "Take 7"
    given = open_list("add_clips", rig, ["Idle", "Take 7", "Run"])
    length = f"{walk.frame_range.y - walk.frame_range.x + 1:.0f} frames"
    assert row(given, "Take 7") == ["Take 7", length, "…"]
    assert not browser.measure(60) and browser.measures(["Run"]) is None
    speed = animgraph.measure_clip(rig, walk).speed
    assert row(given, "Take 7") == ["Take 7", length, "Walk", f"{speed:.2f} m/s"]
    assert found(given, "7 TAK") == ["Take 7"]
    assert (found(given, "walk"), found(given, "walk 8")) == (["Take 7"], [])


def test_a_guess_among_many_clips_does_not_hold_up_the_dialog(monkeypatch):
    rig, guessed = add_rig(), []
    actions = [add_ramp(f"Take {index}", rig, frames=4) for index in range(3)]
    monkeypatch.setattr(clip_list, "_FIRST_SLICE", 0.0)
    browser.open(bpy.context, rig)

    def guess():
        guessed.extend((yield from measures_of(rig, actions)))

    browser.guess(guess())
    assert browser.guessing and not guessed
    while browser.measure():
        pass
    assert guessed == [action.name for action in actions] and not browser.guessing


def test_all_ticks_what_the_search_finds_and_a_click_previews_until_the_dialog_ends():
    rig = add_rig()
    names = [add_ramp(name, rig).name for name in ("Up", "Down")]
    attach(rig, {"a": clip("Up")})
    given = open_list("add_clips", rig, names)
    given.search, given.use_all, given.index = "dow", False, 1
    assert [item.use for item in given.actions] == [True, False] and preview.caption == "Preview: Down"
    ops.add_clips()
    assert not preview.caption and not browser.is_open


def test_a_click_gives_the_active_movement_its_clip_and_another_file_ends_the_preview():
    rig = add_rig()
    names = ["", *(add_ramp(name, rig).name for name in ("Up", "Down"))]
    given = open_list("build_locomotion", rig, names, ["idle", "walk"])
    given.idle, given.field_index, given.index = "Up", 1, 2
    assert (given.idle, given.walk, preview.caption) == ("Up", "Down", "Preview: Down")
    given.field_index = 0
    assert (given.index, preview.caption) == (1, "Preview: Up")
    given.index = 0
    assert (given.idle, preview.caption) == ("", "")
    given.index = 1
    preview.show()
    bpy.ops.wm.read_homefile(use_empty=True)
    assert not preview.caption and not browser.is_open


def test_a_clip_is_chosen_for_a_node_for_an_entry_and_for_a_set():
    rig = add_rig()
    add_ramp("X", rig), add_ramp("Y", rig, axis=1)
    nodes = {
        "b": {"type": "composite", "segments": [{}]},
        "c": {"type": "clip", "slot": "go"},
        "a": clip("X"),
    }
    tree = attach(rig, nodes, sets={"One": {"go": "X"}})
    given = open_list("choose_clip", rig, ["", "X", "Y"], ["action"])
    given.index, given.search = 1, "y"
    assert given.action == "Y"
    ops.choose_clip(node="a", action="Y")
    assert location(rig, 5, axis=1) == pytest.approx(4)
    ops.choose_clip(
        node="b", setting=f"segments.{tree.nodes['b'].settings.segments[0].uid}.action", action="X"
    )
    ops.choose_clip(clip_set="One", setting="go", action="Y")
    ops.choose_clip(node="a", action="")
    assert describe(tree).sets == {"One": {"go": "Y"}} and not describe(tree).nodes["a"].settings.get(
        "action"
    )
    assert tree.nodes["b"].settings.segments[0].action.name == "X"
    for wrong, message in (({"action": "Z"}, "no action 'Z'"), ({"setting": "speed"}, "no setting 'speed'")):
        with pytest.raises(RuntimeError, match=message):
            ops.choose_clip(node="a", **wrong)
