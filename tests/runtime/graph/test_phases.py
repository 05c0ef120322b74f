"""The order in which a step ends."""

from functools import partial

from animgraph.runtime.graph.phases import Phase
from support.graphs import clip, player, ramp


def test_callbacks_run_by_phase_and_one_that_joins_once_runs_in_one_step():
    played, calls = player({"a": clip("a")}, [ramp("a", 1)]), []
    for name, phase, options in (
        ("post", Phase.POST_UPDATE, {}),
        ("once", Phase.ROOT_MOTION, {"once": True}),
        ("root", Phase.ROOT_MOTION, {}),
        ("late", Phase.LATE_UPDATE, {}),
        ("first", Phase.LATE_UPDATE, {"first": True}),
    ):
        played.instance.context.phases.join(phase, partial(calls.append, name), **options)
    played.pose(1)
    assert calls == ["first", "late", "root", "once", "post", "first", "late", "root", "post"]
