"""Baking takes to actions and NLA strips, beside the live graph."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bpy.types import Action

from ...runtime import Event, Problem
from ...runtime.analysis.seams import Seam
from .. import notices, versions
from ..bake.baked_curves import Target, action_names, write_actions, written_digests
from ..bake.options import Options
from ..bake.pipeline import prepare, rolled_back_on_error, switched_on
from ..bake.staging import Stage
from ..data.animation import animation_of, strips
from ..jobs import Job, part
from ..live.catching_up import last_frame
from ..live.session import scene_of, session
from ..storage import ownership
from ..storage.digests import CurveDigests, read_digests
from .editing import chosen_takes
from .sampling import SampledTake, sample_take

#: Gives the options for a rig.
OptionsOf = Callable[[Any], Options]


class TakeResult(NamedTuple):
    rig: Any
    name: str
    seconds: float
    #: Their frames count from the take's first.
    events: list[Event]
    #: None unless it is a loop.
    seam: Seam | None
    warnings: tuple[Problem, ...]
    #: Where it was baked or exported to.
    action: Action | None = None
    path: Any = None


def result_of(obj: Any, sampled: SampledTake) -> TakeResult:
    baked_curves, first = sampled.baked_curves, float(sampled.baked_curves.frames[0])
    events = [event._replace(frame=event.frame - first) for event in baked_curves.events]
    seconds = (float(baked_curves.frames[-1]) - first) / baked_curves.frame_rate
    warnings = (replace(each, message=f"{each.message} (take '{sampled.name}')") for each in sampled.warnings)
    return TakeResult(obj, sampled.name, seconds, events, sampled.seam, tuple(warnings))


def prepare_takes(chosen: Mapping[Any, Sequence[str]]) -> Job[None]:
    """Check the rigs, and record their inputs as far as the takes go."""
    takes = [obj.animgraph.takes[name] for obj, names in chosen.items() for name in names]
    end = max((take.frame_start if take.node else take.frame_end for take in takes), default=0)
    # A loop looks one sample beyond its end, and a sample may be many frames long.
    yield from prepare(list(chosen), max([end + 1, *(last_frame(scene_of(obj)) for obj in chosen)]))


def bake_takes(
    objects: Sequence[Any], names: Collection[str] | None, options_of: OptionsOf, use_nla: bool | None = None
) -> Job[list[TakeResult]]:
    """If any take cannot be baked, all stay as they were. By default, `use_nla` is each rig's setting."""
    chosen = chosen_takes(objects, names)
    count, baked = 2 + 2 * sum(map(len, chosen.values())), list[tuple[TakeResult, list[Target]]]()
    with rolled_back_on_error() as made, switched_on(list(chosen)), Stage() as stage:
        yield from part(prepare_takes(chosen), 0, count)
        for rig, (obj, wanted) in zip(session.each_rig(chosen), chosen.items(), strict=True):
            options = options_of(obj)
            with stage.staged(rig):
                for name in wanted:
                    take, done = obj.animgraph.takes[name], 1 + 2 * len(baked)
                    sampled = yield from part(sample_take(stage, rig, take, options), done, count)
                    writing = write_actions(sampled.baked_curves, ".Take", options.tolerance, made)
                    baked.append((result_of(obj, sampled), (yield from part(writing, done + 1, count))))
        earlier = (action for result, _ in baked for action in _earlier_bake(result))
        known = yield from part(read_digests(filter(ownership.is_stamped, earlier)), count - 1, count)
    return [
        _put_in_place(result, targets, result.rig.animgraph.take_nla if use_nla is None else use_nla, known)
        for result, targets in baked
    ]


def _earlier_bake(result: TakeResult) -> list[Any]:
    old = result.rig.animgraph.takes[result.name].action
    return [old, *(each.action for each in old.animgraph.companions if each.action)] if old else []


def _put_in_place(
    result: TakeResult, targets: Sequence[Target], use_nla: bool, known: CurveDigests
) -> TakeResult:
    """`known` are the digests of the earlier bake."""
    obj, take = result.rig, result.rig.animgraph.takes[result.name]
    old, earlier = take.action, _earlier_bake(result)
    # Strips go on playing a bake that was changed.
    replaced = earlier if all(ownership.is_untouched(action, known=known) for action in earlier) else []
    is_wanted = not replaced or any(_is_users(target.block, replaced, result.name) for target in targets)
    main: Any = targets[0].action
    take.action, main.animgraph.seam = main, str(result.seam or "")
    for target in targets:
        if not _play_instead(target, replaced) and use_nla:
            add_strip(target, result.name, take.frame_start)[0].mute = True
    for action in earlier if is_wanted else ():
        ownership.disown(action)
    if old and not is_wanted and not ownership.is_used(old):
        old.animgraph.companions.clear()
    names = action_names(targets, f"{obj.name} {result.name}")
    with notices.collected() as told:
        ownership.retire(earlier, f"The earlier bake of take '{result.name}'", names.values(), known)
    for made, name in names.items():
        made.name = name
        if made != main:
            main.animgraph.companions.add().action = made
        ownership.stamp(made, written_digests(targets))
    notes = (Problem(message, is_error=False) for message in told)
    return result._replace(action=main, warnings=(*result.warnings, *notes))


def _is_users(block: Any, earlier: Sequence[Any], name: str) -> bool:
    """Whether a data-block plays the earlier bake anywhere but on the muted track that came with it."""
    if not (data := animation_of(block)):
        return False
    tracks = (track for track in data.nla_tracks if not (track.mute and track.name == name))
    return data.action in earlier or any(strip.action in earlier for strip in strips(tracks))


def _play_instead(target: Target, earlier: Sequence[Any]) -> bool:
    """Replace the earlier bake wherever the target plays it. Tells whether any strip played it."""
    data = animation_of(target.block)
    if data and not data.use_tweak_mode and data.action in earlier:
        versions.assign(data, target.action, target.slot)
    found: list[Any] = [strip for strip in strips(data.nla_tracks if data else ()) if strip.action in earlier]
    for strip in found:
        is_whole = (strip.action_frame_start, strip.action_frame_end) == tuple(strip.action.frame_range)
        versions.assign(strip, target.action, target.slot)
        if is_whole:
            trim(strip, *strip.action.frame_range)
    return bool(found)


def trim(strip: Any, start: float, end: float) -> None:
    # Blender keeps the start before the end at every step.
    strip.action_frame_end = max(end, strip.action_frame_end)
    strip.action_frame_start, strip.action_frame_end = start, end


def add_strip(target: Target, name: str, first: int) -> tuple[Any, Any]:
    """On a new track."""
    track = target.block.animation_data_create().nla_tracks.new()
    track.name, strip = name, track.strips.new(name, first, target.action)
    strip.name = name
    versions.assign(strip, target.action, target.slot)
    return track, strip
