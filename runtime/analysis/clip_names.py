"""What a clip's name says of its motion. That is only ever evidence."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from unicodedata import normalize

#: The words for each kind of motion, the likeliest first. Those in other scripts may be part of a word.
_KINDS = {
    "jump": "jump jumping hop leap ジャンプ 跳",
    "idle": "idle idling stand standing survey breathe breathing wait 待機 待机 立ち",
    "run": "run running jog jogging sprint sprinting trot canter gallop 走り 走る 走行 跑",
    "walk": "walk walking stroll 歩 走路 行走",
}
_SIDES = {"back": "back backward backwards bwd", "left": "left l", "right": "right r"}
#: Words that make no variant of a motion.
_PLAIN = frozenset(("cycle", "loop", "forward", "fwd"))
#: Words for a part of a movement, or for another one.
_OTHER = frozenset(
    "aim aiming attack block blocking carry clap clapping crawl crouch crouching dance dead death die dodge "  # noqa: SIM905
    "eat eating emote end fall falling fight fly hit hold holding kick land lie melee no pose punch reload "
    "roll shoot shooting sit sitting sleep sneak start stop swim talk talking to turn up wave yes".split()
)


class ClipName(NamedTuple):
    #: "idle", "walk", "run", "jump" or empty.
    kind: str
    #: "back", "left", "right" or empty.
    side: str
    #: How many of its words speak of some other motion.
    doubts: int
    #: Lower for a plainer name.
    rank: tuple[int, int]


def read_name(name: str) -> ClipName:
    name = normalize("NFKC", name)
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]

    def found(table: Mapping[str, str]) -> dict[str, int]:
        return {
            key: rank
            for key, keywords in table.items()
            for rank, word in reversed(list(enumerate(keywords.split())))
            if word in (words if word.isascii() else name)
        }

    kinds = found(_KINDS) or ({"walk": 0} if "strafe" in words else {})
    kind = next(iter(kinds), "")
    doubts = len(_OTHER.intersection(words)) + len(kinds) - bool(kinds)
    rank = kinds.get(kind, 0), sum(word not in _PLAIN for word in words)
    return ClipName(kind, next(iter(found(_SIDES)), ""), doubts, rank)
