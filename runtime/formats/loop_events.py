"""The events of a looping take, as a list that a game engine fires again on each cycle."""

from collections import Counter
from collections.abc import Sequence

from ..animation.playable import BEGIN, END
from ..graph.context import Event

#: In frames: an event this close to a seam is on it.
ON_SEAM = 1e-3
_TICK = ":tick"


def of_every_lap(events: Sequence[Event], length: float) -> list[Event]:
    """From the events that one cycle fired, on frames 0 to `length`. The two ends are one moment, which is 0.

    An event there is listed once, and a notify state begins and ends there only if it must to pair up.
    """
    inner = [event for event in events if ON_SEAM < event.frame < length - ON_SEAM]
    closing = [event for event in events if event.frame >= length - ON_SEAM]
    opening = [event for event in events if event.frame <= ON_SEAM]
    seam = {(event.node, event.name): event._replace(frame=0.0) for event in (*closing, *opening)}
    ends, begins = [], []
    for (node, state), example in _notify_states(events, length).items():
        begin, end = (seam.pop((node, state + edge), None) for edge in (BEGIN, END))
        edges = [e.name for e in inner if e.node == node and e.name in (state + BEGIN, state + END)]
        # With no edge in between, the state lasts for the whole cycle or for just that moment.
        must_end = edges[-1].endswith(BEGIN) if edges else True
        must_begin = edges[0].endswith(END) if edges else True
        if edges and must_end and must_begin:
            continue
        ends += [end or example._replace(name=state + END, frame=0.0)] * must_end
        begins += [begin or example._replace(name=state + BEGIN, frame=0.0)] * must_begin
    return [*ends, *begins, *seam.values(), *inner]


def _notify_states(events: Sequence[Event], length: float) -> dict[tuple[str, str], Event]:
    """An event of each notify state, by node and name. A lone marker with such a name does not count."""
    sent, found = Counter((event.node, event.name) for event in events), {}
    for event in events:
        state, node = event.name.rpartition(":")[0], event.node
        begins, ends, ticks = (sent[node, state + suffix] for suffix in (BEGIN, END, _TICK))
        is_state = sum(map(bool, (begins, ends, ticks))) > 1 or ticks >= length
        if event.name.endswith((BEGIN, END, _TICK)) and is_state:
            found[node, state] = event
    return found
