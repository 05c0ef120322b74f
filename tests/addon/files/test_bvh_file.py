"""BVH files as their many exporters write them."""

import re

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.files import characters
from animgraph.animgraph_addon.files.bvh_file import read_capture
from animgraph.runtime import AnimGraphError
from support.blender.figures import write_bvh
from support.blender.scenes import go

FORMS = {
    "braces after names": lambda text: re.sub(r"\n\{", " {", text),
    "braces without spaces": lambda text: re.sub(r"\s*([{}])\s*", r"\1", text),
    "one line": lambda text: text.replace("\n", " "),
    "a word on each line": lambda text: (
        text.replace(" ", "\n").replace("End\n", "End ").replace("e\nT", "e T")
    ),
    "channels first": lambda text: re.sub(r"(OFFSET.*\n)(CHANNELS.*\n)", r"\2\1", text),
    "named end sites": lambda text: text.replace("End Site", "End site tip"),
    "comments": lambda text: (
        "Take 3\n" + text.replace("\n}", "\n# done }\n}").replace("0.016667", "0.016667 s")
    ),
    "loose colons": lambda text: text.replace("Frames:", "Frames :").replace("Frame Time: ", "FrameTime:"),
    "decimal commas": lambda text: text.replace(".", ","),
}
ARM = """HIERARCHY ROOT top { OFFSET 0 0 0 CHANNELS 2 Zrotation Xposition
JOINT fixed { OFFSET 1 0 0
JOINT 手 { OFFSET 1 0 0 CHANNELS 2 Yposition Xscale End Site { OFFSET 1 0 0 } } } }
MOTION Frames: 2 Frame Time: 0.04
0 0 0 1
90 5 3 1
"""


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_writing_gives_the_same_capture(tmp_path, form):
    plain = write_bvh(tmp_path / "a.bvh", frames=3)
    (other := tmp_path / "b.bvh").write_text(FORMS[form](plain.read_text()))
    assert read_capture(other) == read_capture(plain)


def test_joints_with_some_channels_or_none_and_any_name_go_where_the_file_says(tmp_path):
    (path := tmp_path / "腕.bvh").write_text(ARM, "utf-8")
    assert read_capture(path).text.isascii()
    characters.open_file(path)
    assert bpy.data.actions.keys() == ["腕"]
    for frame, position in ((1, (2, 0, 0)), (2, (2, 0, 2))):
        go(frame)
        assert np.array(bpy.data.objects["腕"].pose.bones["手"].head) == pytest.approx(position, abs=1e-5)


@pytest.mark.parametrize(
    ("word", "rate"),
    {
        **{"0.08": 12.5, "0.06": 50 / 3, "0.080000": 12.5, "0.075": 40 / 3, "0.045": 200 / 9, "0.008": 125},
        **{"0.033": 30, "0.0083": 120, "0.017": 60, "0.0166": 60, "3.333333e-02": 30, "0.142857": 7},
        **{"0.0333667": 30 / 1.001, "0.041708": 24 / 1.001, "0.1": 10, "1": 1, "8e-2": 12.5},
    }.items(),
)
def test_a_frame_time_is_taken_as_written_unless_it_is_a_rounded_rate(tmp_path, word, rate):
    (path := tmp_path / "a.bvh").write_text(ARM.replace("0.04", word), "utf-8")
    assert read_capture(path).rate == pytest.approx(rate, rel=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("JOINT fixed", "JOINT", "line 2 has a joint without a name"),
        ("fixed { OFFSET 1 0 0", "fixed", "a '{' is missing after line 2"),
        ("fixed { OFFSET 1 0 0", "fixed {", "the joint on line 2 has no OFFSET"),
        ("} } } }", "} } } } }", "line 3 has a '}' that closes nothing"),
        ("Zrotation Xposition", "Xposition Xposition", "lists the channel 'xposition' twice"),
        ("90 5 3 1", "90 5 3 2", "change their scale"),
        ("0 0 0 1\n90 5 3 1", "0 0 0\n1 90 5\n3", "line 5 has 3 numbers in place of 4"),
        ("HIERARCHY", "", "no HIERARCHY section"),
    ],
)
def test_an_error_is_told_with_its_line(tmp_path, old, new, message):
    (path := tmp_path / "a.bvh").write_text(ARM.replace(old, new), "utf-8")
    with pytest.raises(AnimGraphError, match=re.escape(message)):
        animgraph.import_clips(path)
