"""One rig whose chains swing in the viewport: reading its bones, and posing them for one evaluation."""

from typing import Any

from ....runtime import Pose, Transform
from ....runtime.animation.clip import TRANSFORMS, rotation_property
from ....runtime.maths import rotations
from ....runtime.maths.transforms import IDENTITY
from ....runtime.nodes.control.stateful_control import SimulationStep
from ....runtime.nodes.dynamics.sim_result import SimResult
from ....runtime.nodes.dynamics.swing import Swing
from ....runtime.rig.pose import LOCATION, ROTATION, SCALE, WEIGHT
from ...data.arrays import read_array
from ...data.temporary_changes import TemporaryChanges
from ...live.evaluation.shared_colliders import dynamics_of
from ...live.output.pose_writer import are_locked, bones_by_mode, write_channel
from ...live.rig import LiveRig
from ...scene import placement


class SwingingRig:
    def __init__(self, rig: LiveRig) -> None:
        self._rig = rig
        #: By the name of the node.
        self._swings: dict[str, Swing] = {}
        #: The frame that it was last on, and where it stood then without its root motion.
        self._frame, self._placed = rig.frame, _placed(rig.obj)
        #: The pose to show, and the bones that swing in it.
        self._pose: Pose | None = None
        self._bones: list[int] = []

    @property
    def is_shown(self) -> bool:
        """Whether it is off the frame's pose."""
        return bool(self._bones)

    @property
    def results(self) -> dict[str, SimResult]:
        return {name: swing.shown for name, swing in self._swings.items() if swing.shown}

    def advance(self, dt: float) -> None:
        """Call it when Blender has evaluated the frame's pose."""
        rig, placed = self._rig, _placed(self._rig.obj)
        rig.bring_up_to_date(may_guess=True)
        evaluator, delta = rig.shown, rig.debug.root_delta
        travel = IDENTITY if evaluator.root_motion in ("", "in_place") else evaluator.ground.transform(delta)
        played_to = None
        if rig.frame != self._frame:
            played_to = (
                placed if placement.may_move(rig.obj, without_root_motion=True) else self._placed
            ) @ travel
        self._frame, self._placed, self._bones = rig.frame, placed, []
        steps = _simulated_steps(rig)
        nodes = [node for node in dynamics_of(evaluator.player) if node.node_name in steps]
        self._swings = {node.node_name: self._swings.get(node.node_name) or Swing() for node in nodes}
        if not nodes:
            return
        pose = self._read_pose(steps[nodes[-1].node_name].pose)
        if evaluator.root_motion == "root_bone":
            pose = evaluator.moved(Pose(pose.data[None], pose.layout), [delta.inverse()]).row(0)
        for node in nodes:
            swing, exact = self._swings[node.node_name], steps[node.node_name].result
            pose = swing.advance(node, exact, pose, placed @ travel, dt, played_to)
            self._bones += node.chains.bones.tolist() if swing.shown else ()
        if evaluator.root_motion == "root_bone":
            pose = evaluator.moved(Pose(pose.data[None], pose.layout), [delta]).row(0)
        self._pose = pose

    def write(self, temporary: TemporaryChanges) -> None:
        """The bones get their own values back untagged, so that what Blender has evaluated stays."""
        if not (self._pose and self._bones):
            return
        obj, bones = self._rig.obj, self._rig.obj.pose.bones
        is_locked = are_locked(bones)
        for name, values in self._rig.writer.channels(self._pose).items():
            own = read_array(bones, name, size := TRANSFORMS[name][1])
            swung = own.reshape(-1, size).copy()
            swung[self._bones] = values.reshape(-1, size)[self._bones]
            temporary.callback(write_channel, bones, name, own, is_locked)
            write_channel(bones, name, swung.ravel(), is_locked)
        obj.update_tag(refresh={"OBJECT"})

    def _read_pose(self, simulated: Pose | None) -> Pose:
        """As the bones have it, with the rig's own keys and what was posed by hand."""
        layout, bones = self._rig.binding.layout, self._rig.obj.pose.bones
        data = (simulated or layout.empty).data.copy()
        columns = data[:, : len(bones)]
        columns[LOCATION], columns[SCALE] = (_channel(bones, name).T for name in ("location", "scale"))
        for mode, indices in bones_by_mode(layout).items():
            channels = _channel(bones, rotation_property(mode))[indices]
            columns[ROTATION, indices] = rotations.from_channels(channels, mode).T
        columns[WEIGHT] = 1.0
        return Pose(data, layout)


def _simulated_steps(rig: LiveRig) -> dict[str, SimulationStep]:
    """The steps that gave the pose that is shown, by the name of their Bone Dynamics node."""
    steps: list[Any] = [step for step in rig.debug.steps if isinstance(step, SimulationStep)]
    return {step.node_name: step for step in steps if isinstance(step.result, SimResult)}


def _channel(bones: Any, name: str) -> Any:
    return read_array(bones, name, TRANSFORMS[name][1]).reshape(len(bones), -1).astype(float)


def _placed(obj: Any) -> Transform:
    is_plain = placement.is_plain(obj, without_root_motion=True)
    return Transform.from_rows(placement.world(obj, None)[0] if is_plain else placement.evaluated_world(obj))
