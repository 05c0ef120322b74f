import re

import pytest

from animgraph.runtime import AnimGraphError, compile_graph, graph_from_json
from support.graphs import blend, clip, document, keyed_clip, link, parameter, player, ramp, xs

CLIPS = [
    ramp("walk", 10, [("step", 3)]),
    keyed_clip("zero", {("bone", "location", 0): [0, 0]}, [0, 10]),
    keyed_clip("one", {("bone", "location", 0): [1, 1]}, [0, 10]),
]
POSE = {"type": "pose"}


def group(nodes, inputs=None, outputs=None, results=None, **more):
    """Its inputs come from the node 'in'. Without `results`, its last node gives its first output."""
    outputs = outputs or {"pose": POSE}
    results = {next(iter(outputs)): link(list(nodes)[-1])} if results is None else results
    ends = {"in": {"type": "group_input"}, "result": {"type": "group_output", "outputs": results}}
    return {"inputs": inputs or {}, "outputs": outputs, "nodes": nodes | ends, **more}


def use(name, **inputs):
    return {"type": "group", "group": name, "inputs": inputs}


def port(name):
    return link("in", output=name)


def gauge(source):
    """Nodes that show a number as the bone's location."""
    return {
        "zero": clip("zero"),
        "one": clip("one"),
        "gauge": blend(source, {"zero": 0, "one": 1}, clamp=False),
    }


def messages(played):
    return [str(problem) for problem in played.problems]


FASTER = group(
    {"speed": {"type": "speed", "pose": port("pose"), "speed": port("rate")}},
    {"rate": {"type": "number", "default": 2}, "pose": POSE},
)
WALK = {"walk": clip("walk")}


@pytest.mark.parametrize(
    ("inputs", "x"),
    [
        ({}, 2),
        ({"rate": 3}, 3),
        ({"rate": 0}, 0),
        ({"rate": link("pace")}, 4),
        ({"rate": link("pace", mute=True)}, 2),
        ({"rate": link("pace", mute=True, value=5)}, 5),
    ],
)
def test_an_input_takes_a_link_a_constant_or_its_default(inputs, x):
    nodes = WALK | {"use": use("Faster", pose=link("walk"), **inputs)}
    played = player(nodes, CLIPS, {"pace": {"type": "number", "default": 4}}, groups={"Faster": FASTER})
    assert (xs(played, [10]), played.problems) == (pytest.approx([x]), ())


@pytest.mark.parametrize(
    ("kind", "given", "x"),
    [
        ("number", 2.6, 2.6),
        ("integer", 2.6, 3),
        ("boolean", 2.6, 1),
        ("boolean", -1, 0),
        ("vector", 2, 12**0.5),
    ],
)
def test_a_port_converts_what_arrives_to_its_type(kind, given, x):
    groups = {"Gauge": group(gauge(port("value")), {"value": {"type": kind}})}
    played = player(
        {"use": use("Gauge", value=link("p"))},
        CLIPS,
        {"p": {"type": "number", "default": given}},
        groups=groups,
    )
    assert xs(played, [0]) == pytest.approx([x])


@pytest.mark.parametrize(("inputs", "x"), [({}, 1), ({"which": "zero"}, 0), ({"which": link("pick")}, 0)])
def test_a_text_port_takes_text_or_a_choice(inputs, x):
    entries = [{"name": name, "pose": link(name)} for name in ("walk", "zero", "one")]
    inner = {name: clip(name) for name in ("walk", "zero", "one")}
    inner["select"] = {"type": "select", "selection": port("which"), "inputs": entries}
    groups = {"Pick": group(inner, {"which": {"type": "text", "default": "one"}})}
    pick = {"type": "choice", "choices": ["zero", "one"]}
    assert xs(player({"use": use("Pick", **inputs)}, CLIPS, {"pick": pick}, groups=groups), [5]) == [x]


@pytest.mark.parametrize("given", [{"bone": 0.25}, link("shared"), link("library")])
def test_a_mask_goes_into_and_comes_out_of_groups(given):
    shared = {"shared": {"type": "bone_mask", "mask": {"bone": 0.25}}}
    inner = {"one": clip("one"), "mask": {"type": "mask", "pose": link("one"), "mask": port("bones")}}
    groups = {
        "Masked": group(inner, {"bones": {"type": "mask"}}),
        "Masks": group(shared, outputs={"arm": {"type": "mask"}}),
    }
    played = player(
        shared | {"library": use("Masks"), "use": use("Masked", bones=given)}, CLIPS, groups=groups
    )
    assert (xs(played, [0]), played.problems) == (pytest.approx([0.25]), ())


@pytest.mark.parametrize(("output", "x"), [({}, 7), ({"output": "same"}, 3), ({"output": "unlinked"}, 5)])
def test_a_link_takes_the_output_that_it_names_or_the_first(output, x):
    number = {"type": "number"}
    outputs = {"sum": number, "same": number, "unlinked": number | {"default": 5}}
    inner = {"sum": {"type": "math", "a": port("a"), "b": 4}}
    groups = {"Sums": group(inner, {"a": number}, outputs, {"sum": link("sum"), "same": port("a")})}
    assert xs(
        player({"use": use("Sums", a=3)} | gauge(link("use", **output)), CLIPS, groups=groups), [0]
    ) == [x]


def test_groups_nest_and_events_name_the_path_to_their_node():
    twice = group(
        WALK | {"a": use("Faster", pose=link("walk")), "b": use("Faster", pose=link("a"), rate=1.5)}
    )
    played = player({"use": use("Twice")}, CLIPS, groups={"Twice": twice, "Faster": FASTER})
    assert xs(played, [10]) == pytest.approx([3])
    assert [(event.name, event.node, event.frame) for event in played.events(0, 5)] == [
        ("step", "use/walk", 1)
    ]


@pytest.mark.parametrize("is_cached", [False, True])
def test_each_use_has_its_own_clock(is_cached):
    inner = {"walk": clip("walk", speed=port("rate"))}
    inner |= {"cache": {"type": "cached_pose", "pose": link("walk")}} if is_cached else {}
    nodes = {
        "a": use("Walk", rate=1),
        "b": use("Walk", rate=3),
        "sum": {"type": "add", "base": link("a"), "additive": link("b")},
    }
    played = player(nodes, CLIPS, groups={"Walk": group(inner, {"rate": {"type": "number"}})})
    assert xs(played, [10]) == pytest.approx([4])


def test_each_use_has_its_own_smoothed_value():
    inner = {"smooth": {"type": "smooth", "mode": "linear", "input": port("goal"), "rate": port("rate")}}
    number = {"type": "number"}
    groups = {"Follow": group(inner, {"goal": number, "rate": number}, {"value": number})}
    nodes = {name: use("Follow", goal=link("goal"), rate=rate) for name, rate in (("a", 1), ("b", 3))}
    nodes |= {"sum": {"type": "math", "a": link("a"), "b": link("b")}} | gauge(link("sum"))
    played = player(nodes, CLIPS, {"goal": "number"}, lambda frame: (9.0 * (frame > 0),), groups=groups)
    assert xs(played, [10]) == pytest.approx([4])


def test_a_node_named_like_one_in_a_group_stays_apart():
    nodes = {
        "use/walk": clip("one"),
        "use": use("Walk"),
        "sum": {"type": "add", "base": link("use/walk"), "additive": link("use")},
    }
    assert xs(player(nodes, CLIPS, groups={"Walk": group(WALK)}), [5]) == pytest.approx([1.5])


def test_a_group_named_like_one_in_a_group_stays_apart():
    groups = {"Faster": FASTER, "Outer": group(WALK | {"inner": use("Faster", pose=link("walk"))})}
    nodes = {"use": use("Outer"), "use/inner": use("Faster", pose=link("use"), rate=3)}
    assert xs(player(nodes, CLIPS, groups=groups), [10]) == pytest.approx([6])


def test_a_muted_group_passes_on_its_first_pose():
    nodes = WALK | {"use": use("Faster", pose=link("walk")) | {"mute": True}}
    played = player(nodes, CLIPS, groups={"Faster": FASTER})
    assert (xs(played, [10]), played.problems) == (pytest.approx([1]), ())


def test_a_muted_group_of_values_leaves_the_pin_its_own_value():
    groups = {
        "Three": group({"three": {"type": "constant", "number": 3}}, outputs={"value": {"type": "number"}})
    }
    nodes = {"use": use("Three") | {"mute": True}, "walk": clip("walk", speed=link("use", value=2))}
    assert xs(player(nodes, CLIPS, groups=groups), [10]) == pytest.approx([2])


@pytest.mark.parametrize(("own", "x"), [({}, 3), ({"pace": {"type": "number", "default": 5}}, 5)])
def test_a_graph_gains_the_parameters_of_its_groups_unless_it_has_its_own(own, x):
    inner = group(
        {"pace": parameter("pace")} | gauge(link("pace")),
        parameters={"pace": {"type": "number", "default": 3}},
    )
    groups = {"Outer": group({"use": use("Inner")}), "Inner": inner}
    played = player({"use": use("Outer")}, CLIPS, own, groups=groups)
    assert (xs(played, [0]), list(played.instance.context.parameters)) == ([x], ["pace"])


def test_muting_a_group_keeps_its_parameters():
    groups = {"Walk": group(WALK, parameters={"pace": {"type": "number"}})}
    graph = graph_from_json(document({"use": use("Walk") | {"mute": True}}) | {"groups": groups})
    assert list(compile_graph(graph).parameters) == ["pace"]


def test_a_slot_in_a_group_is_filled_by_the_graphs_sets():
    groups = {"Move": group({"move": {"type": "clip", "slot": "move"}})}
    assert xs(player({"use": use("Move")}, CLIPS, groups=groups, sets={"Set": {"move": "one"}}), [0]) == [1]


def passing(name):
    return group({"again": use(name, pose=port("pose"))}, {"pose": POSE})


@pytest.mark.parametrize(
    ("groups", "message", "x"),
    [
        ({"A": passing("A")}, "Node 'use/again': Group 'A' contains itself", 1),
        (
            {"A": passing("B"), "B": passing("A")},
            "Node 'use/again/again': Group 'A' contains itself, through 'B'",
            1,
        ),
        (
            {"A": {"inputs": {"pose": POSE}, "outputs": {"pose": POSE}}},
            "Node 'use': Group 'A' has no Group Output node",
            1,
        ),
        (
            {"A": group({"lost": clip("lost")}, {"pose": POSE})},
            "Node 'use/lost': Action 'lost' is missing",
            0,
        ),
        ({"A": group({}, {"pose": POSE}, results={})}, "Node 'use': Output 'pose' is not linked", 0),
        (
            {"A": group({"out": {"type": "output"}}, {"pose": POSE}, results={"pose": port("pose")})},
            "Node 'use/out': An Output in a group does nothing",
            1,
        ),
    ],
)
def test_an_error_in_a_group_gives_one_message_on_its_node(groups, message, x):
    played = player({"one": clip("one"), "use": use("A", pose=link("one"))}, CLIPS, groups=groups)
    assert (xs(played, [0]), messages(played)) == ([x], [message])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "Input 'pose' is not linked"),
        ({"pose": link("p")}, "Input 'pose' needs a pose, but 'p' gives a number"),
        (
            {"pose": link("walk"), "rate": link("walk")},
            "Input 'rate' needs a number, but 'walk' gives a pose",
        ),
        ({"pose": link("use")}, "Input 'pose' closes a cycle of links through 'use', 'use/speed'"),
    ],
)
def test_a_wrong_link_to_a_group_names_the_input(inputs, message):
    played = player(
        WALK | {"use": use("Faster", **inputs)}, CLIPS, {"p": "number"}, groups={"Faster": FASTER}
    )
    assert messages(played) == [f"Node 'use': {message}"]


@pytest.mark.slow
@pytest.mark.parametrize("has_ports", [True, False])
def test_groups_that_multiply_without_end_are_refused(has_ports):
    groups = {str(i): group({"a": use(str(i + 1)), "b": use(str(i + 1))}) for i in range(40)} | {
        "40": group(WALK)
    }
    if not has_ports:
        groups = {
            name: {"nodes": each["nodes"] | {"result": {"type": "group_output"}}}
            for name, each in groups.items()
        }
        groups["40"] = {}
    [message] = messages(player({"use": use("0")} | WALK, CLIPS, groups=groups))
    assert message.startswith("The graph has over 20000 nodes")


@pytest.mark.parametrize(
    ("nodes", "sections", "message"),
    [
        (
            {"use": use("Fastr")},
            {},
            "node 'use' uses group 'Fastr', which does not exist; did you mean 'Faster'?",
        ),
        (
            {"use": use("Faster", rat=1)},
            {},
            "node 'use': 'inputs' has no setting 'rat'; did you mean 'rate'?",
        ),
        ({"use": use("Faster", rate="x")}, {}, "node 'use': 'inputs': 'rate' must be a number, not \"x\""),
        (
            {"use": use("Faster"), "a": clip("a", speed=link("use", output="pse"))},
            {},
            "has no output 'pse'; did you mean 'pose'?",
        ),
        (WALK, {"groups": []}, "'groups' must be an object"),
        (WALK, {"groups": {"A": 3}}, "group 'A' must be an object"),
        (WALK, {"groups": {" ": {}}}, "a group needs a name"),
        (WALK, {"groups": {"A": {"node": {}}}}, "group 'A' has no setting 'node'; did you mean 'nodes'?"),
        (WALK, {"groups": {"A": {"inputs": {"x": {}}}}}, "group 'A': input 'x' has no 'type'"),
        (
            WALK,
            {"groups": {"A": {"inputs": {"x": {"type": "float"}}}}},
            "group 'A': input 'x': 'type' cannot be 'float'",
        ),
        (
            WALK,
            {"groups": {"A": {"outputs": {"x": POSE | {"default": 1}}}}},
            "output 'x' has no setting 'default'",
        ),
        (
            WALK,
            {"groups": {"A": {"inputs": {"x": {"type": "boolean", "default": 1}}}}},
            "'default' must be true or false",
        ),
        (
            WALK,
            {"groups": {"A": group({"a": clip("a", speed=link("walk"))})}},
            "group 'A': node 'a' is linked to 'walk', which does not exist",
        ),
        (
            WALK,
            {"groups": {"A": group(WALK, results={"other": link("walk")})}},
            "group 'A': node 'result': 'outputs' has no setting 'other'",
        ),
        (WALK, {"sets": {"A": ["walk"]}}, "set 'A' must be an object"),
        (WALK, {"sets": {"A": {"move": 1}}}, "set 'A': 'move' must be text in quotes, not 1"),
        (WALK, {"sets": {"A": {"": "walk"}}}, "a slot of set 'A' needs a name"),
        (WALK, {"sets": {"(default)": {}}}, "set '(default)' needs another name"),
    ],
)
def test_a_broken_file_is_refused_with_the_location_of_its_error(nodes, sections, message):
    with pytest.raises(AnimGraphError, match=re.escape(message)):
        graph_from_json(document(nodes) | {"groups": {"Faster": FASTER}} | sections)
