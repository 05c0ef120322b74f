"""How large an input may be. `docs/formats.md` states these, and a test holds it to them."""

from collections.abc import Collection, Mapping

from .errors import AnimGraphError

#: Of a graph, counting each use of a group or of a pose.
MOST_NODES = 20_000
#: The same, were each use of a Cached Pose a copy of it.
MOST_WAYS = 200_000
#: Of one node tree. Blender goes through them all for each that is added.
MOST_NODES_IN_TREE = 1_000
#: Nodes in a row, which must fit on Python's stack with the deepest expression on top.
MOST_DEPTH = 100
#: The same, with those that only pass a link on: reroutes, ports and muted nodes.
MOST_LINKS_IN_A_ROW = 1_000
#: Groups in groups, frames in frames, and brackets in a setting of another add-on's node.
MOST_NESTING = 50
#: Of each kind: parameters, choices, groups, ports, sets, slots, and the entries of a node's list.
MOST_ITEMS = 1_000
#: Blender's timeline runs from minus this frame to this one.
LAST_FRAME = 1_048_574
#: Between two neighbouring keys of a clip, all its curves counted.
MOST_FRAMES_WITHOUT_KEY = 20_000
#: Of a graph. Every frame from there on must be played to get to the shot.
EARLIEST_START = -10_000
#: Above the header of a parameter file.
MOST_TITLE_ROWS = 1_000
#: In bytes: a graph or a bone map, a parameter file, and any other.
LARGEST_JSON, LARGEST_TABLE, LARGEST_FILE = 32 * 2**20, 64 * 2**20, 256 * 2**20


def check_count(items: Collection[object], what: str, most: int = MOST_ITEMS) -> None:
    if len(items) > most:
        raise AnimGraphError(f"There are {len(items):,} {what}, and the limit is {most:,}")


def check_nesting(links: Mapping[str, Collection[str]], what: str) -> None:
    """`links` gives the names that lie next to each, all inwards or all outwards. Cycles do not count."""
    depths: dict[str, int] = {}
    for start in links:
        path = [(start, iter(links[start]))] if start not in depths else []
        while path:
            name, waiting = path[-1]
            depths.setdefault(name, 0)
            following = next((each for each in waiting if each in links and each not in depths), None)
            if following is not None:
                path.append((following, iter(links[following])))
                continue
            path.pop()
            depths[name] = 1 + max((depths.get(each, 0) for each in links[name]), default=0)
            if depths[name] > MOST_NESTING:
                raise AnimGraphError(f"The {what} are nested over {MOST_NESTING} deep, at '{name}'")
