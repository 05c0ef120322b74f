"""Keeping what stands on a moving mesh in its place there, from one step to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from ..maths.rows import anywhere, rarely, where
from ..maths.transforms import IDENTITY, Quat, Transform, Vec
from .terrain import GroundPlane


class Platforms(NamedTuple):
    """What the animated meshes have done in one step, in the world. They come first among the meshes."""

    before: Sequence[Transform]
    now: Sequence[Transform]
    #: The rig's up axis, before and now.
    was_up: Vec
    up: Vec

    def move_of(self, mesh: float) -> Transform:
        move = IDENTITY
        for index, (before, now) in enumerate(zip(self.before, self.now, strict=True)):
            if anywhere(is_it := mesh == index) and not rarely(before.volume * now.volume == 0):
                move = where(is_it, now @ before.inverted(), move)
        return move

    def move_over(self, plane: GroundPlane, position: Vec, side: Vec) -> Transform:
        """The move of something that stands on a plane and stays upright. `side` is a level direction."""
        move, was_up, up = self.move_of(plane.mesh), self.was_up, self.up
        if move is IDENTITY:
            return move
        sole, beside = (each + was_up * plane.height(each, was_up) for each in (position, position + side))
        tilt = Quat.between(was_up, up)
        angle = tilt.turn(side).angle_to(move.direction(beside - sole).across(up), up)
        turn = Quat.about(up, angle) @ tilt
        upright = Transform.of(move.point(sole) - turn.turn(sole), turn)
        return where((plane.mesh >= 0) & (plane.mesh < len(self.now)), upright, IDENTITY)
