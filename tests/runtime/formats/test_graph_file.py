import json

import pytest

from animgraph.runtime import (
    AnimGraphError,
    graph_from_json,
    graph_to_json,
    load_graph,
    save_graph,
)
from support.everything import EVERYTHING
from support.graphs import clip, document, link


def test_a_graph_comes_back_from_its_file(tmp_path):
    save_graph(graph_from_json(EVERYTHING), tmp_path / "g.json")
    assert json.loads((tmp_path / "g.json").read_text(encoding="utf-8")) == EVERYTHING
    assert graph_to_json(load_graph(tmp_path / "g.json")) == EVERYTHING


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_file_may_be_saved_in_any_usual_encoding(tmp_path, encoding):
    text = json.dumps(document({"a": clip("Café")}), ensure_ascii=False, indent=1).replace("\n", "\r\n")
    (tmp_path / "g.json").write_bytes(text.encode(encoding))
    assert load_graph(tmp_path / "g.json").nodes["a"].settings["action"] == "Café"


def with_node(**node):
    return json.dumps(document({"a": node}))


def with_parameter(**parameter):
    return json.dumps(document({"a": clip("x")}, {"p": parameter}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ('{"format": "animgraph",\n "version" 1}', "not valid JSON at line 2, column 12"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "not an AnimGraph file"),
        ('{"format": "animgraph"}', "'version' must be a number"),
        ('{"format": "animgraph", "version": 3, "new": 1}', "version 3, newer than this AnimGraph's 2"),
        ('{"format": "animgraph", "version": 1, "nodes": {"a": {}, "a": {}}}', "'a' is given twice"),
        ('{"format": "animgraph", "version": 1, "nodes": []}', "'nodes' must be an object"),
        (with_node(type="clip")[:-1] + ', "node": {}}', "did you mean 'nodes'?"),
        (with_node(type="blend1d"), "node 'a': 'type' cannot be 'blend1d'; did you mean 'blend_1d'?"),
        (with_node(type="clip", sped=2), "node 'a' has no setting 'sped'; did you mean 'speed'?"),
        (with_node(type="clip", speed="2"), "node 'a': 'speed' must be a number, not \"2\""),
        (with_node(type="clip", speed=float("nan")), "'speed' must be a finite number, not NaN"),
        (with_node(type="clip", speed=10**400), "'speed' must be at most"),
        (with_node(type="clip", reverse=1), "'reverse' must be true or false"),
        (with_node(type="clip", play_mode="Loop"), "did you mean 'loop'?"),
        (with_node(type="clip", action="a\0"), "a character that Blender cannot store"),
        (with_node(type="clip", close_loop=link("a")), "'close_loop' cannot be linked"),
        (with_node(type="clip", speed=link("b")), "is linked to 'b', which does not exist"),
        (with_node(type="clip", speed=link("out")), "is linked to 'out', which has no output"),
        (with_node(type="clip", editor={"frame": "f"}), "frame 'f', which does not exist"),
        (with_node(type="blend_1d", inputs=[{"pose": "a"}]), "'inputs' entry 1: 'pose' must be a link"),
        (with_parameter(type="choice"), "'choices' must list at least one name"),
        (with_parameter(type="choice", choices=["a"], default="b"), "'default' cannot be 'b'"),
        (with_parameter(type="integer", default=1.5), "must be a whole number"),
        (with_parameter(type="vector", default=[1, 2]), "must be a list of three numbers"),
        (with_parameter(type="number", minimum=2, maximum=1), "'minimum' is above 'maximum'"),
        (with_parameter(type="number", maximum=1, default=2), "'default' must be at most 1"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_broken_file_names_its_error(tmp_path, text, message):
    (tmp_path / "g.json").write_text(text)
    with pytest.raises(AnimGraphError) as error:
        load_graph(tmp_path / "g.json")
    assert message in str(error.value) and "g.json" in str(error.value)


def test_a_missing_file_and_an_unwritable_one_are_named(tmp_path):
    with pytest.raises(AnimGraphError, match=r"Cannot read .*none\.json"):
        load_graph(tmp_path / "none.json")
    with pytest.raises(AnimGraphError, match="Cannot write"):
        save_graph(graph_from_json(EVERYTHING), tmp_path)
    assert not list(tmp_path.parent.glob(".*partial*"))


LINES = """{"format": "animgraph", "version": 1,
 "parameters": {"p": {"type": "number",
                      "default": 0.5}},
 "groups": {"G": {"inputs": {"In": {"type": "pose"}},
                  "nodes": {"a": {"type": "clip", "action": "{[\\"x\\\\", "speed": 2}}}},
 "nodes": {
  "a": {"type": "clip", "reverse": true},
  "b": {"type": "blend_1d", "inputs": [
    {"pose": {"link": "a"}, "position": 3},
    {"position": 4}]},
  "out": {"type": "output",
          "pose": {"link": "b"}}}}
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ('"animgraph"', '"AnimGraph"', 1, 'and has "format": "AnimGraph"'),
        ('{"format"', 'Shot 12\n{"format"', 1, "must begin with '{'"),
        ("0.5", "0,5", 3, "decimals take a point"),
        ("0.5", '"0,5"', 3, "'default' must be a number"),
        ("0.5", "9" * 5000, 3, "the number is too long"),
        ('"In": {"type"', '"In": {"Type"', 4, "has no 'type', but 'Type'"),
        ('"speed": 2', '"Speed": 2', 5, "group 'G': node 'a' has no setting 'Speed'; did you mean 'speed'?"),
        ("true", "TRUE", 7, "write true or false"),
        ("true", "yes", 7, "write true or false"),
        ("true", "1", 7, "must be true or false"),
        ("true},", "true};", 7, "not semicolons"),
        ("true},", "true}, // note", 7, "no comments"),
        ('"reverse"', "\u201creverse\u201d", 7, "straight double quotes"),
        ('"reverse"', "reverse", 7, "a name goes in double quotes"),
        (' "reverse"', '\xa0"reverse"', 7, "no-break space"),
        ('"reverse": true', '"action": "C:\\Walk"', 7, "a backslash in a name is written twice"),
        ('"position": 4', '"position": null', 10, "entry 2: 'position' must be a number"),
        ('"position": 4}', '"position": 4},', 10, "no comma may follow the last item"),
        ('"position": 4', '"position": 4, "position": 4', 10, "'position' is given twice"),
        ('"link": "b"', '"link": "c"', 12, "which does not exist"),
        ("}}}}\n", "}}}", 12, "cut off"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_is_told_with_its_cause_and_line(tmp_path, old, new, line, cause):
    (tmp_path / "g.json").write_text(LINES.replace(old, new), encoding="utf-8")
    with pytest.raises(AnimGraphError, match=rf"g\.json: .*line {line}\b") as error:
        load_graph(tmp_path / "g.json")
    assert cause in str(error.value)


def test_what_the_editor_could_not_keep_is_refused():
    frames = {"f": {"frame": "g"}, "g": {"frame": "f"}}
    with pytest.raises(AnimGraphError, match="is inside itself"):
        graph_from_json(document({"a": clip("a")}) | {"frames": frames})
    with pytest.raises(AnimGraphError, match="a choice has a name of over 63 bytes"):
        graph_from_json(document({"a": clip("a")}, {"p": {"type": "choice", "choices": ["速" * 22]}}))
