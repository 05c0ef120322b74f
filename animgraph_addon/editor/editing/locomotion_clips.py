"""The settings with which Clip nodes make a set of actions play as one character's locomotion."""

from collections.abc import Mapping
from typing import Any

from ....runtime.analysis.cuts import NEAR, Cut, leap, mid_stride, standing, steady_cycle
from ....runtime.analysis.locomotion_set import (
    DIRECTIONS,
    SLIGHT,
    Motions,
    angle_to,
    common_facing,
    direction_of,
)
from ....runtime.analysis.motion import Motion

#: In seconds: a shorter stand would show its repeating, so one pose of it is held.
_BRIEF = 1.0
#: In radians: how far an idle or a jump may face aside on purpose, as a fighter does.
_ASIDE = 0.9
_HELD = {
    "speed": 0.0,
    "play_mode": "once_and_hold",
    "trim": True,
    "root_horizontal": True,
    "root_align": True,
}


class LocomotionClips:
    """An action that is right as it is keeps its place, its facing and its range."""

    def __init__(self, actions: Mapping[str, str], motions: Motions) -> None:
        self._actions, self._motions = actions, motions
        self._cuts = {
            part: _cut(part, motion) for part, name in actions.items() if (motion := motions.get(name))
        }
        self._facing = common_facing(self._cuts.values())
        self._main = "walk" if "walk" in actions else "run"
        cycles = [self._cuts.get(part) for part in actions.keys() - {"idle", "jump"}]
        self.are_synced_by_feet = len(cycles) > 1 and all(cut and cut.has_footsteps for cut in cycles)

    def settings(self, part: str) -> dict[str, Any]:
        settings: dict[str, Any] = {"action": self._actions[part]}
        if not (cut := self._cuts.get(part)):
            return settings
        if part in ("idle", "jump"):
            settings |= _placed(cut, self._standing_turn(cut))
            # A jump waits before and after, so its travel is not even.
            settings |= (
                {"root_horizontal": True, "root_steady": False} if part == "jump" and cut.travels else {}
            )
            return settings | _trimmed(cut) | (_looped(cut) if part == "idle" else {})
        if not cut.motion.has_legs:
            return settings | ({"root_horizontal": True, "root_steady": True} if cut.travels else {})
        settings |= {"root_horizontal": True, "root_steady": True} | _placed(cut, self._going_turn(part))
        settings |= {"root_source": "automatic" if cut.travels else "feet"}
        return settings | _trimmed(cut) | _looped(cut) | {"sync_by_feet": self.are_synced_by_feet}

    def stand(self) -> list[dict[str, Any]]:
        """In place of an idle: the longest stand in any take, or else two poses of the walk to blend."""
        found = {name: cut for name, motion in self._motions.items() if motion and (cut := _stand_in(motion))}
        if found:
            name, cut = max(found.items(), key=lambda item: item[1].track.length)
            settings = {"action": name} | _placed(cut, self._standing_turn(cut))
            if cut.track.length > _BRIEF:
                return [settings | _trimmed(cut) | _looped(cut)]
            return [settings | _HELD | {"root_steady": False, "trim_start": (cut.start + cut.end) / 2}]
        main = self._cuts.get(self._main)
        if not (main and main.has_footsteps):
            return []
        middle, leg = mid_stride(main), main.track.body.ground.body.leg_length
        settings = {
            "action": self._actions[self._main],
            "root_source": "hips",
            "root_lift": middle.lift * leg,
        }
        settings |= {"root_turn": self._going_turn(self._main)} | _HELD
        return [settings | {"trim_start": seconds} for seconds in middle.seconds]

    def _going_turn(self, part: str) -> float:
        cut = self._cuts[part]
        is_right = direction_of(cut, self._facing) == (part if part in DIRECTIONS else "ahead")
        if not (cut.has_footsteps and is_right):
            return 0.0 if cut.is_set else angle_to(self._facing, cut.facing)
        turn = angle_to(self._facing + DIRECTIONS.get(part, 0.0), cut.heading)
        if cut.is_set and abs(turn) < SLIGHT:
            # Only travel tells the direction that exactly.
            return turn * cut.travels
        is_strafe = cut.is_set and part in DIRECTIONS and abs(turn) < _ASIDE
        return 0.0 if is_strafe else turn

    def _standing_turn(self, cut: Cut) -> float:
        if not cut.motion.has_legs:
            return 0.0
        main, turn = self._cuts.get(self._main), angle_to(self._facing, cut.facing)
        shared = self._going_turn(self._main) if main and main.is_set else 0.0
        shared *= abs(shared) > SLIGHT
        return shared if cut.is_set and abs(angle_to(turn, shared)) < _ASIDE else turn


def _cut(part: str, motion: Motion) -> Cut:
    if part == "jump":
        return leap(motion)
    if part != "idle":
        return steady_cycle(motion)
    calm = None if motion.kind == "idle" or motion.is_loop else standing(motion)
    return calm if calm and calm.track.length > _BRIEF else Cut(motion)


def _stand_in(motion: Motion) -> Cut | None:
    cut = None if motion.kind == "idle" else standing(motion)
    is_doubtful = cut and motion.kind == "other" and (motion.name.doubts or cut.track.length < _BRIEF)
    return None if is_doubtful else cut


def _placed(cut: Cut, turn: float) -> dict[str, Any]:
    """Empty if it can stay where it is."""
    is_away, leg = cut.offset > NEAR and cut.motion.has_legs, cut.track.body.ground.body.leg_length
    if not (is_away or turn or cut.lift):
        return {}
    moved = {"root_align": is_away, "root_turn": round(turn, 4), "root_lift": cut.lift * leg}
    return {"root_horizontal": True, "root_steady": True} | moved


def _trimmed(cut: Cut) -> dict[str, Any]:
    return {"trim": True, "trim_start": cut.start, "trim_end": cut.end} if cut.is_trimmed else {}


def _looped(cut: Cut) -> dict[str, Any]:
    if not cut.motion.has_legs or cut.seam == "closed":
        return {}
    return {"close_loop" if cut.seam == "open" else "loop_pose": True}
