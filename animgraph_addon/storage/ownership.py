"""The one rule for what may be overwritten: only what we made, and nobody has changed or used since.

What we make gets a stamp, which is a digest of its name and content. A renamed data-block or a user's copy no
longer matches it, and what has none is the user's.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...runtime.errors import listing
from ...runtime.names import truncated
from .. import notices
from .digests import NO_CURVES, CurveDigests, content_digest, part_digest, property_digests


def stamp(block: Any, known: CurveDigests = NO_CURVES) -> None:
    """Mark a data-block as ours. Call it last, when it has its name and all its content."""
    block.animgraph_stamp = json.dumps([content_digest(block, known), property_digests(block)])


@contextmanager
def amending(block: Any) -> Iterator[None]:
    """A change of our own, which leaves a data-block as untouched as it was."""
    was_untouched = is_untouched(block)
    yield
    if was_untouched:
        stamp(block)


def stamp_parts(block: Any, digests: Iterable[int], kind: str = "curves") -> None:
    """Mark which of a kind of parts are ours, in a data-block that may be the user's."""
    parts = json.loads(block.animgraph_parts or "{}") | {kind: sorted(digests)}
    block.animgraph_parts = json.dumps(parts)


def stamped_parts(block: Any, kind: str = "curves") -> set[int]:
    return set(json.loads(block.animgraph_parts or "{}").get(kind, ()))


def is_stamped(block: Any) -> bool:
    """Also true of a user's copy, and of what has been changed."""
    return bool(block.animgraph_stamp)


def is_untouched(block: Any, added: Collection[str] = (), known: CurveDigests = NO_CURVES) -> bool:
    """Whether it is as we left it. The custom properties in `added` may have appeared since."""
    if not is_stamped(block) or block.library or block.override_library or block.asset_data:
        return False
    digest, properties = json.loads(block.animgraph_stamp)
    return digest == content_digest(block, known) and all(
        properties[name] == value if name in properties else name in added
        for name, value in property_digests(block).items()
    )


def is_used(block: Any, held: int = 0) -> bool:
    """Whether anything refers to it, besides `held` references of ours."""
    return bool(block.users - block.use_fake_user > held)


def unused_objects(objects: Iterable[Any], holders: Collection[Any]) -> set[Any]:
    """Those that only each other and the `holders`, such as their collection, refer to.

    Blender counts no user for a parent or a target, so `is_used` cannot tell.
    """
    unused = {obj for obj in objects if all(each in holders for each in obj.users_collection)}
    users: Any = bpy.data.user_map(subset=list(unused))
    # An object's mesh and shape keys go with it, and a scene refers to all that it shows.
    parts = {part for obj in unused for part in (obj.data, getattr(obj.data, "shape_keys", None))}
    ours = {*holders, *bpy.data.scenes, *(part for part in parts if part and part.users == 1)}
    while used := {obj for obj in unused if any(u not in unused and u not in ours for u in users[obj])}:
        unused -= used
    return unused


def disown(block: Any) -> None:
    """From now on it counts as the user's."""
    block.animgraph_stamp = ""


def keep(block: Any) -> None:
    """Leave it to the user for good, in a way that survives saving."""
    if not block.library:
        disown(block)
        block.use_fake_user = block.id_type != "OBJECT"


def discard(blocks: Iterable[Any], known: CurveDigests = NO_CURVES) -> list[Any]:
    """Be done with data-blocks that we no longer refer to, such as actions. Returns those that were changed.

    Those are kept. The others are deleted, unless something still uses them.
    """
    blocks = [block for block in dict.fromkeys(blocks) if block]
    changed = dict.fromkeys(block for block in blocks if not is_untouched(block, known=known))
    for block in changed:
        keep(block)
    if unused := [block for block in blocks if block not in changed and not is_used(block)]:
        bpy.data.batch_remove(unused)
    return list(changed)


def retire(
    blocks: Iterable[Any], what: str, names: Collection[str] = (), known: CurveDigests = NO_CURVES
) -> None:
    """As `discard`, and tell the user of those that are kept. They give up the `names`, unless in use."""
    blocks = [block for block in blocks if block]
    in_the_way = [b for b in blocks if b.name in names and not (b.library or b.use_fake_user or is_used(b))]
    if kept := discard(blocks, known):
        for block in (block for block in kept if block in in_the_way):
            block.name = f"{block.name} Earlier"
        notices.tell(kept_note(what, kept))


def write_text(name: str, content: str) -> Any:
    """In place of the one that we last wrote under that name."""
    # Blender 4 cuts a name off after 63 bytes.
    texts, name = bpy.data.texts, truncated(name, 63)
    ours = (
        each for each in texts if part_digest(name) in stamped_parts(each, "names") and is_untouched(each)
    )
    text: Any = next(ours, None) or texts.new(name)
    text.from_string(content)
    text.cursor_set(0)
    stamp_parts(text, [part_digest(name)], "names")
    stamp(text)
    return text


def kept_note(what: str, blocks: Iterable[Any]) -> str:
    """Tells the user where to find something, such as 'The earlier bake'."""
    return f"{what} is kept as {listing([block.name for block in blocks], 3)}"


def register() -> None:
    bpy.types.ID.animgraph_stamp = bpy.props.StringProperty(  # type: ignore[attr-defined]
        description="A digest of the data-block as AnimGraph made it", options={"HIDDEN"}
    )
    bpy.types.ID.animgraph_parts = bpy.props.StringProperty(  # type: ignore[attr-defined]
        description="Digests of the curves, markers or entries that AnimGraph made in it", options={"HIDDEN"}
    )


def unregister() -> None:
    del bpy.types.ID.animgraph_parts  # type: ignore[attr-defined]
    del bpy.types.ID.animgraph_stamp  # type: ignore[attr-defined]
