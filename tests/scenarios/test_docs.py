"""The manual's samples run, and its links and names resolve."""

import inspect
import json
import re
import sys
from functools import reduce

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

PAGES = {page: page.read_text("utf-8") for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
#: The other pages are generated, or name the code's own modules.
MANUAL = "\n".join(
    text for page, text in PAGES.items() if page.stem not in ("nodes", "architecture", "development")
)
SCRIPTING = PAGES[ROOT / "docs/scripting.md"]


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", "".join(PAGES.values()), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", PAGES[page], flags=re.DOTALL)


def links(page):
    """The file and the anchor of each link or picture that stays within the project."""
    targets = (target.partition("#") for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    """GitHub makes these from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def calls_in_tables(text):
    """The name and the arguments of each call in the first column of a table."""
    cells = " ".join(re.findall(r"^\| (`.*?) \|", text, re.MULTILINE))
    return re.findall(r"`(\w+)(?:\((.*?)\))?`", cells)


def section(title):
    return SCRIPTING.split(f"\n## {title}\n")[1].split("\n## ")[0]


@pytest.mark.slow
def test_the_node_reference_is_up_to_date(tmp_path):
    run(sys.executable, ROOT / "scripts/node_reference.py", tmp_path / "nodes.md")
    assert (tmp_path / "nodes.md").read_text() == (ROOT / "docs/nodes.md").read_text(), "run `dev.py docs`"


#: Each script takes a process of its own, so the versions of Blender take turns.
SHARD = (bpy.app.version >= (4, 5)) + (bpy.app.version >= (5, 0))


@pytest.mark.slow
@pytest.mark.parametrize("script", examples("python")[SHARD::3], ids=lambda script: "script")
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
    assert [name for name in animgraph._API if name not in SCRIPTING] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_and_anchors_resolve(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [
        (path.name, anchor) for path, anchor in links(page) if anchor and anchor not in anchors(path)
    ] == []


@pytest.mark.parametrize("index", ["README.md", "docs/README.md"])
def test_the_indexes_list_every_page(index):
    assert set(PAGES) - {path for path, _ in links(ROOT / index)} == {ROOT / index}


def test_every_picture_is_shown():
    assert set(ROOT.glob("docs/images/*")) <= {path for page in PAGES for path, _ in links(page)}


def test_dotted_names_resolve():
    """A name after a dot belongs to a property, and `.zip` is the extension's file."""
    names = set(re.findall(r"(?<![\w./])animgraph\.(?!zip)(\w+(?:\.\w+)*)", MANUAL))
    assert {"add_demo", "runtime.Skeleton"} <= names
    for name in names:
        reduce(getattr, name.split("."), animgraph)


def test_functions_take_the_arguments_that_are_shown():
    titles = ("Functions", "Steering", "Takes", "Reading poses and events", "Measuring")
    tables = "".join(map(section, (*titles, "Importing and retargeting")))
    shown = [(name, arguments) for name, arguments in calls_in_tables(tables) if arguments]
    assert shown
    for name, arguments in shown:
        named = re.findall(r"(?:^|, )(\w+)", arguments)
        inspect.signature(getattr(animgraph, name)).bind(**dict.fromkeys(named))


def test_every_operator_is_shown_with_properties_that_it_has():
    shown = calls_in_tables(section("Operators"))
    assert {name for name, _ in shown} == set(dir(bpy.ops.animgraph))
    for name, arguments in shown:
        properties = getattr(bpy.ops.animgraph, name).get_rna_type().properties
        assert set(re.findall(r"\w+", arguments)) <= set(properties.keys()), name


def test_the_stated_limits_are_those_of_the_code():
    stated = re.findall(r"\| ([\d,]+) \|$", (ROOT / "docs/formats.md").read_text(), re.MULTILINE)
    graphs = (limits.MOST_NODES_IN_TREE, limits.MOST_NODES, limits.MOST_WAYS, limits.MOST_DEPTH)
    graphs += (limits.MOST_LINKS_IN_A_ROW, limits.MOST_NESTING, limits.MOST_ITEMS, LONGEST_NAME)
    files = (size >> 20 for size in (limits.LARGEST_JSON, limits.LARGEST_TABLE, limits.LARGEST_FILE))
    actual = (*graphs, LONGEST_TEXT, DEEPEST, MOST_SAMPLES, LAST_FRAME, limits.MOST_FRAMES_WITHOUT_KEY)
    actual += (limits.MOST_TITLE_ROWS, *files)
    assert stated == [f"{limit:,}" for limit in actual]
