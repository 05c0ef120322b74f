import json
import re
import sys

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.bake.options import MOST_SAMPLES
from animgraph.runtime import Parameter, compile_graph, graph_from_json, limits, load_parameter_keys
from animgraph.runtime.expressions.parser import DEEPEST
from animgraph.runtime.expressions.values import LONGEST_TEXT
from animgraph.runtime.graph.parameters import LONGEST_NAME
from animgraph.runtime.limits import LAST_FRAME
from support.processes import ROOT, python, run


def examples(language):
    pages = "".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
    return re.findall(rf"```{language}\n(.*?)```", pages, re.DOTALL)


def test_the_node_reference_is_up_to_date(tmp_path):
    run(sys.executable, ROOT / "scripts/node_reference.py", tmp_path / "nodes.md")
    assert (tmp_path / "nodes.md").read_text() == (ROOT / "docs/nodes.md").read_text(), "run `dev.py docs`"


#: Each script takes a process of its own, so the versions of Blender take turns.
TURN = (bpy.app.version >= (4, 5)) + (bpy.app.version >= (5, 0))


@pytest.mark.parametrize("script", examples("python")[TURN::3], ids=lambda script: "script")
def test_the_scripts_run(script):
    assert "Done" in python(script + "print('Done')").stdout


def test_the_graphs_compile():
    graphs = [graph_from_json(json.loads(text)) for text in examples("json")]
    assert graphs and not any(compile_graph(graph).problems for graph in graphs)


def test_the_parameter_file_is_read(tmp_path):
    (tmp_path / "p.csv").write_text(*examples("csv"))
    declared = {"speed": Parameter(), "jump": Parameter("trigger"), "heading": Parameter("vector")}
    declared["mood"] = Parameter("choice", choices=("calm", "angry"))
    assert load_parameter_keys(tmp_path / "p.csv", declared)["mood"] == {1: 0, 31: 1}


def test_every_public_function_is_described():
    page = (ROOT / "docs/scripting.md").read_text()
    assert [name for name in animgraph._API if name not in page] == []


def test_the_stated_limits_are_those_of_the_code():
    stated = re.findall(r"\| ([\d,]+) \|$", (ROOT / "docs/formats.md").read_text(), re.MULTILINE)
    graphs = (limits.MOST_NODES_IN_TREE, limits.MOST_NODES, limits.MOST_WAYS, limits.MOST_DEPTH)
    graphs += (limits.MOST_LINKS_IN_A_ROW, limits.MOST_NESTING, limits.MOST_ITEMS, LONGEST_NAME)
    files = (size >> 20 for size in (limits.LARGEST_JSON, limits.LARGEST_TABLE, limits.LARGEST_FILE))
    actual = (*graphs, LONGEST_TEXT, DEEPEST, MOST_SAMPLES, LAST_FRAME, limits.MOST_TITLE_ROWS, *files)
    assert stated == [f"{limit:,}" for limit in actual]
