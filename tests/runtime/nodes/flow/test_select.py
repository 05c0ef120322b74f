import pytest

from support.flow import (
    FLATS,
    entry,
    flats,
    heaviest,
    messages,
    near,
    node,
    on,
    play,
    select,
    since,
    switching,
    track,
)
from support.graphs import link


def choice(*names):
    return {"pick": {"type": "choice", "choices": list(names)}}


def priority(*inputs, fade=0, **settings):
    return switching("priority_select", inputs, fade, **settings)


def asking(name, **settings):
    """An input whose trigger is the parameter of its name in capitals."""
    return entry(name, trigger=link(name.upper()), **settings)


@pytest.mark.parametrize("selection", ["b", node("constant", data_type="text", text="b")])
def test_select_by_name(selection):
    played = play(select("a", "b", "c", selection=selection), FLATS)
    assert (heaviest(played, 2), messages(played)) == ("bb", "")


def test_an_empty_selection_plays_the_first_input():
    assert heaviest(play(select("a", "b", selection=""), FLATS), 2) == "aa"


def test_a_choice_parameter_selects_by_name_whatever_the_order():
    played = play(select("a", "b", "c"), FLATS, declared=choice("c", "a", "b"), pick={0: 0, 1: 1, 2: 2})
    assert heaviest(played, 3) == "cab"


@pytest.mark.parametrize(
    ("number", "expected"), [(-3, "a"), (0.49, "a"), (0.5, "b"), (1.49, "b"), (1.5, "c"), (1e30, "c")]
)
def test_a_number_is_rounded_and_kept_within_the_list(number, expected):
    assert heaviest(play(select("a", "b", "c"), FLATS, pick={0: number}), 1) == expected


@pytest.mark.parametrize(
    ("names", "expected"), [(("x", "y"), "ba"), (("false", "true"), "ab"), (("False", "True"), "ab")]
)
def test_true_is_the_first_input_unless_the_names_say_otherwise(names, expected):
    inputs = [entry(clip, name=name) for clip, name in zip("ab", names, strict=True)]
    assert heaviest(play(select(*inputs), FLATS, pick=since(1)), 2) == expected


def test_an_unknown_name_keeps_the_input_and_says_so_while_it_lasts():
    keys = {0: 0, 1: 1, 2: 0, 4: 1}
    played = play(select("a", "b"), FLATS, declared=choice("swim", "b"), pick=keys)
    assert heaviest(played, 5) == "abbbb"
    for frame in (0, 3):
        assert messages(played, frame).startswith("Node 'select'")
        assert "'swim'" in messages(played, frame)
    assert messages(played, 4) == ""


@pytest.mark.parametrize("kind", ["cross_fade", "inertial_blend", "dead_blend"])
def test_finish_fade_puts_off_a_choice(kind):
    top = select("a", "b", "c", fade=0.2, finish_fade=True, default_transition_type=kind)
    played = play(top, FLATS, pick={0: 0, 3: 1, 4: 2})
    found = track(played, range(3, 7))
    assert found[:, 2] == near([0, 0, 0.5, 1])
    assert found[1] == near([0, 1, 0])


def test_finish_fade_forgets_a_choice_that_is_withdrawn():
    played = play(select("a", "b", "c", fade=0.4, finish_fade=True), FLATS, pick={0: 0, 1: 1, 2: 2, 4: 1})
    assert track(played, range(8))[:, 2] == near([0] * 8)


@pytest.mark.parametrize(
    "kind", ["select", "priority_select", "sequence", "random_sequence", "state_machine"]
)
@pytest.mark.parametrize("inputs", [[], [{"name": "x"}], [{"name": "x"}, {"name": "y"}]])
def test_a_switching_node_with_nothing_to_play_gives_the_rest_pose(kind, inputs):
    assert track(play(node(kind, inputs=inputs), []), [0, 2.5, 5]) == near([[0, 0, 0]] * 3)


def test_an_unlinked_input_can_be_selected_to_fade_to_nothing():
    played = play(select("a", {"name": "off"}, fade=0.2), FLATS, pick={0: 0, 1: 1})
    assert track(played, range(3))[:, 0] == near([1, 0.5, 0])


def test_the_topmost_true_trigger_wins_and_with_none_the_input_stays():
    played = play(priority(*map(asking, "abc")), FLATS, A=on(2, 7), B=on(1, 2, 3), C=on(5, 7))
    assert heaviest(played, 9) == "cbabbccaa"


def test_priority_select_passes_over_unlinked_inputs():
    unlinked = {"name": "x", "trigger": True}
    assert heaviest(play(priority(unlinked, entry("b", trigger=True), "c"), FLATS), 2) == "bb"
    assert track(play(priority("a", "b", {"name": "x"}), FLATS), [0]) == near([[0, 1, 0]])


def test_priority_select_fades():
    played = play(priority(asking("a"), "b", fade=None), FLATS, rate=20, A=since(2))
    assert track(played, range(4))[:, 0] == near([0, 0, 0.5, 1])


@pytest.mark.parametrize(
    ("default", "override", "expected"),
    [
        ("always", None, "bbaaaaaaa"),
        ("finished", None, "bbbbbaaaa"),
        ("trigger", None, "bbbbbbbaa"),
        ("trigger", "always", "bbaaaaaaa"),
        ("always", "finished", "bbbbbaaaa"),
        ("finished", "trigger", "bbbbbbbaa"),
    ],
)
def test_when_a_higher_input_may_interrupt(default, override, expected):
    more = {"transition_override_interruptible": override} if override else {}
    active = entry("b", trigger=True, interruptible_trigger=link("may"), **more)
    top = priority(asking("a"), active, default_interruptible=default)
    assert heaviest(play(top, flats(10, 0.45), A=since(2), may=on(1, 7)), 9) == expected


def test_the_nodes_interruptible_trigger_stands_in_for_one_that_is_not_linked():
    for own, expected in (({}, "bbbaa"), ({"interruptible_trigger": link("own")}, "bbbbb")):
        top = priority(
            asking("a"),
            entry("b", trigger=True, **own),
            default_interruptible="trigger",
            default_interruptible_trigger=link("may"),
        )
        assert heaviest(play(top, FLATS, A=since(1), may=on(3), own=on()), 5) == expected


def test_a_blocked_request_is_not_kept():
    top = priority(asking("a"), entry("b", trigger=True), default_interruptible="finished")
    assert heaviest(play(top, flats(10, 0.45), A=on(2, 3)), 9) == "b" * 9


def test_a_lower_input_takes_over_at_once_whatever_the_rule():
    top = priority(asking("a"), entry("b", trigger=True), default_interruptible="trigger")
    assert heaviest(play(top, FLATS, A=on(0, 1)), 4) == "aabb"


def test_a_lower_input_takes_over_also_while_a_higher_one_is_blocked():
    top = priority(asking("a"), asking("b"), entry("c", trigger=True), default_interruptible="trigger")
    assert heaviest(play(top, FLATS, A=since(1), B=on(0, 1, 2)), 4) == "bbbc"
