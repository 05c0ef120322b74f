"""The cache of the open file's clips, fitted to each rig. Asking for a clip does not read its values."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from ...runtime import Clip, Marker
from ...runtime.animation.clip import ClipError
from ...runtime.names import normal
from ..data.animated_ids import mask_name, property_names
from . import visual_keying
from .actions import Slots, choose_slots
from .fitting import Fitter
from .reading import ActionReader
from .visual_keying_update import rekey_visually


@dataclass
class _Entry:
    reader: ActionReader
    #: The action's version when the reader was last found to hold.
    version: int
    #: What has been made of its clip for rigs, keyed by all that the result depends on.
    made: "WeakValueDictionary[Hashable, Clip]" = field(default_factory=WeakValueDictionary)
    #: The version at which its visually keyed action was last checked, and whether that was out of date.
    stale: tuple[int, bool] | None = None


class _Fitted(NamedTuple):
    #: The clip, or why there is none.
    clip: Clip | str
    #: The entries and clips that it was made from. The library holds each only while a rig does.
    sources: list[object]


class ClipLibrary:
    """Each action is read once, for all rigs, and again only when it has really changed.

    A rig gets the very same clip after any edit that leaves it right. An edit to the keys of a clip
    that has not been read is such an edit, unless it changes the range or the channels.
    """

    def __init__(self) -> None:
        self._entries: WeakValueDictionary[tuple[int, Slots, float], _Entry] = WeakValueDictionary()
        self._clock = count(1)
        #: When each action was last edited, by session ID, when any was, and when any may have been.
        self._edited: dict[int, int] = {}
        self._any_edited = self._doubted = 0

    def mark_dirty(self, uids: Iterable[int] | None = None) -> None:
        """Note that these actions, given by session ID, have been edited. By default, that some have."""
        if uids is None:
            self._any_edited = self._doubted = next(self._clock)
        else:
            self._edited |= dict.fromkeys(uids, next(self._clock))

    def doubt(self) -> None:
        """Note that a script may have edited any action without Blender's notice."""
        self._doubted = next(self._clock)

    def version(self, action: Any) -> int:
        """A number that rises whenever the action may have been edited."""
        return max(self._doubted, self._edited.get(action.session_uid, 0))

    def fitted(self, action: Any, fitter: Fitter, scene_rate: float) -> _Fitted:
        slots, warnings = choose_slots(action, fitter.animated_ids)
        sources: list[object] = []
        try:
            sources.append(entry := self._entry(action, slots, scene_rate))
            clip = entry.reader.clip
            if fitter.source_of(action):
                clip, stale = self._retargeted(action, entry, fitter, scene_rate, sources)
                warnings += stale
        except ClipError as error:
            return _Fitted(str(ClipError(action.name, error.reason)), sources)
        if (spelled := fitter.spelled(action, clip)) is not clip:
            sources.append(clip := entry.made.setdefault((clip, spelled.channels, spelled.muted), spelled))
        labels = action.name, tuple(Marker(each.name, each.frame) for each in action.pose_markers), warnings
        return _Fitted(entry.made.setdefault((clip, *labels), clip.labelled(*labels)), sources)

    def _retargeted(
        self, action: Any, entry: _Entry, fitter: Fitter, scene_rate: float, sources: list[object]
    ) -> tuple[Clip, tuple[str, ...]]:
        """With its warnings. What it is made from is added to `sources`."""
        settings, clip = action.animgraph, fitter.in_present_names(action, entry.reader.clip)
        if clip is not entry.reader.clip:
            sources.append(
                clip := entry.made.setdefault((entry.reader.clip, clip.channels, clip.muted), clip)
            )
        if fitter.plays_as_it_is(action, clip):
            return clip, ()
        solved, warnings = None, tuple[str, ...]()
        if settings.solved:
            if self._is_stale(action, entry):
                warnings = (
                    f"Action '{action.name}' plays as it did on its own rig, without the edits since; "
                    "choose that rig again under Made For",
                )
            slots = choose_slots(settings.solved, fitter.animated_ids[:1])[0]
            sources.append(keyed := self._entry(settings.solved, slots, scene_rate))
            solved = keyed.reader.clip
        key = clip, solved, fitter.skeletons_key(settings.skeleton), fitter.travel(action)
        made = entry.made.get(key) or entry.made.setdefault(key, fitter.retargeted(action, clip, solved))
        sources.append(made)
        return made, warnings

    def _is_stale(self, action: Any, entry: _Entry) -> bool:
        """Whether its visually keyed action is out of date, and cannot be made again."""
        if not entry.stale or entry.stale[0] != entry.version:
            entry.stale = entry.version, visual_keying.is_stale(action) and not rekey_visually(action)
        return entry.stale[1]

    def _entry(self, action: Any, slots: Slots, scene_rate: float) -> _Entry:
        own_rate = action.animgraph.frame_rate if action.is_property_set("animgraph") else 0.0
        key, version = (action.session_uid, slots, own_rate or scene_rate), self.version(action)
        entry = self._entries.pop(key, None)
        if entry and entry.version != version:
            is_edited = max(self._any_edited, self._edited.get(key[0], 0)) > entry.version
            entry.version = version
            entry = entry if entry.reader.holds_for(action, is_edited) else None
        entry = self._entries[key] = entry or _Entry(ActionReader(action, *key[1:]), version)
        return entry


class RigClips:
    """The clips of one rig. A refresh looks only into the actions whose clips may have changed."""

    def __init__(self) -> None:
        #: The names of the curves that the clips key.
        self.curves: set[str] = set()
        self._rig_key: Hashable = None
        self._properties = frozenset[str]()
        #: By the session ID of each action, what its clip depended on, and the clip.
        self._known: dict[int, tuple[Hashable, _Fitted]] = {}

    def refresh(
        self, library: ClipLibrary, actions: Mapping[str, Any], animated_ids: Sequence[Any], scene_rate: float
    ) -> dict[str, Clip | str]:
        """The clip that each action is for this rig, or the reason that there is none."""
        fitter, clips, known = Fitter(animated_ids), dict[str, Clip | str](), {}
        rig_key, properties = (fitter.names_key, scene_rate), property_names(animated_ids)
        # A property that has come or gone, such as a parameter, matters only to clips that key it.
        changed = set(map(normal, properties ^ self._properties))
        is_keyed = bool(changed) and not changed.isdisjoint(normal(mask_name(each)) for each in self.curves)
        earlier = self._known if rig_key == self._rig_key and not is_keyed else {}
        if self._known and not earlier:
            # Blender tells nothing when it has the paths in actions follow a rename.
            library.mark_dirty()
        for name, action in actions.items():
            if action is None:
                clips[name] = f"Action '{name}' is missing"
                continue
            key: Hashable = library.version(action), action.name
            if data := fitter.source_of(action):
                solved = action.animgraph.solved
                key = (
                    key,
                    fitter.skeletons_key(data),
                    fitter.travel(action),
                    solved and library.version(solved),
                )
            found = earlier.get(uid := action.session_uid)
            if not found or found[0] != key:
                found = key, library.fitted(action, fitter, scene_rate)
            known[uid], clips[name] = found, found[1].clip
        self._rig_key, self._properties, self._known = rig_key, properties, known
        self.curves = set[str]().union(*{clip.curves for clip in clips.values() if isinstance(clip, Clip)})
        return clips
