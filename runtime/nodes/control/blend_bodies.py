from functools import partial

from ...errors import AnimGraphError
from ...fields import BoneName, Declared, Entries, Number, ObjectName
from ...maths.transforms import IDENTITY, Transform
from ...rig.posture import Posture
from ...rig.scene_query import SceneQuery
from .control_operation import Solver
from .skeletal_control import SkeletalControl


class Body(Declared):
    bone = BoneName("The bone that follows the body")
    object = ObjectName("The rigid body")
    weight = Number("The body's influence", 1.0, minimum=0.0, maximum=1.0, pin=True, advanced=True)


class BlendBodies(SkeletalControl):
    """Let bones follow simulated rigid bodies, as in a ragdoll.

    A body that is parented to its bone keeps that offset; any other keeps the one that it has to the
    bone at rest. While a body is Animated, its bone keeps the incoming pose.
    """

    type = "blend_bodies"
    uses_world = True

    bodies = Entries("The bodies", entry=Body, noun="Body", initial=({},), beside=("bone", "object"))

    def set_up(self) -> None:
        self._readers = []
        for number, body in enumerate(self.bodies, 1):
            if not body.object:
                raise AnimGraphError(f"Body {number}: no object is chosen")
            query = SceneQuery("body", body.object, body.bone, (*IDENTITY, 0.0))
            self._readers.append(self.context.query(query))

    def bind_solver(self) -> Solver:
        readings = zip(self.bodies, (read() for read in self._readers), strict=True)
        bodies = {body.bone: (Transform(read[:12]), body.weight) for body, read in readings if read[12] == 1}
        return partial(self.solve, bodies)

    def solve(self, bodies: dict[str, tuple[Transform, float]], pose: Posture) -> None:
        into = pose.world.inverted()
        for name in sorted(bodies, key=lambda name: len(pose.skeleton.ancestry(pose.index(name)))):
            placed, weight = bodies[name]
            bone = pose.control_of(pose.index(name))
            location, rotation, _ = pose.as_local(bone, into @ placed)
            own = pose.local(bone)
            location = own.location if pose.skeleton.bones[bone].connected else location
            pose.set_local(bone, own.mixed(own._replace(location=location, rotation=rotation), weight))
