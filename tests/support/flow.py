"""Graphs written as nested calls, and clips from whose pose the weights and clocks can be read."""

import numpy as np
import pytest

from .graphs import keyed_clip, link, player, ramp


class Node(dict):
    """A node that stands where a link to it belongs. It is named after its action, or else its type."""


def node(kind, /, **settings):
    return Node(type=kind, **settings)


def loop(action, **settings):
    return node("clip", action=action, **settings)


def once(action, **settings):
    return loop(action, play_mode="once_and_hold", **settings)


def entry(pose, **settings):
    """An input of a switching node. A name stands for that looping clip."""
    if isinstance(pose, dict) and not isinstance(pose, Node):
        return pose | settings
    pose = loop(pose) if isinstance(pose, str) else pose
    return {"name": pose.get("action", pose["type"]), "pose": pose, **settings}


def switching(kind, inputs, fade, **settings):
    """A `fade` of None leaves the default."""
    if fade is not None:
        settings["default_transition_duration"] = fade
    return node(kind, inputs=[entry(each) for each in inputs], **settings)


def select(*inputs, fade=0, **settings):
    return switching("select", inputs, fade, **{"selection": link("pick"), **settings})


def sequence(*inputs, fade=0, **settings):
    return switching("sequence", inputs, fade, **settings)


def random_sequence(*inputs, fade=0, **settings):
    return switching("random_sequence", inputs, fade, **settings)


def machine(states, *transitions, **settings):
    return node("state_machine", inputs=[entry(s) for s in states], transitions=list(transitions), **settings)


def way(source, target, expression="", duration=0, **settings):
    """A transition that waits for its expression, or for the end if it has none."""
    wait_for = "trigger" if expression else "finished"
    fields = {"wait_for": wait_for, "expression": expression, "duration": duration, **settings}
    return {"from": source, "to": target, **fields}


def mix(position, *poses, **settings):
    """A Blend 1D with its inputs at 0, 1, 2 and so on."""
    inputs = [{"pose": entry(pose)["pose"], "position": at} for at, pose in enumerate(poses)]
    return node("blend_1d", position=position, inputs=inputs, **settings)


def ramps(*seconds, **markers):
    """Clips a, b and c, for which x, y and z are the weight times the clip's time.

    A clip's markers are given as their frames by name.
    """
    return [
        ramp(name, length, markers.get(name, {}).items(), axis)
        for axis, (name, length) in enumerate(zip("abc", seconds, strict=False))
    ]


def flats(*seconds):
    """Clips a, b and c, for which x, y and z are the weight."""
    return [
        keyed_clip(name, {("bone", "location", axis): [1, 1]}, [0, length * 10])
        for axis, (name, length) in enumerate(zip("abc", seconds, strict=False))
    ]


FLATS, RAMPS = flats(10, 10, 10), ramps(10, 10, 10)


def play(top, clips, rate=10.0, rig=None, declared=None, **keys):
    """Each of `keys` is a parameter, with its values by the frame from which they hold."""
    nodes, names = {}, {}

    def flatten(value):
        if isinstance(value, list):
            return [flatten(each) for each in value]
        if not isinstance(value, dict):
            return value
        if id(value) in names:
            return link(names[id(value)])
        settings = {key: flatten(each) for key, each in value.items()}
        if not isinstance(value, Node):
            return settings
        name = value.get("action", value["type"])
        while name in nodes:
            name += "+"
        names[id(value)], nodes[name] = name, settings
        return link(name)

    def inputs(frame):
        return tuple(held[max(at for at in held if at <= frame)] for held in keys.values())

    flatten(top)
    kinds = {bool: "boolean", tuple: "vector"}
    parameters = {name: kinds.get(type(held[0]), "number") for name, held in keys.items()}
    return player(nodes, clips, parameters | (declared or {}), inputs, rate=rate, rig=rig)


def on(*frames):
    """Keys for a Boolean that is true on just these frames."""
    return {0: False} | {frame + 1: False for frame in frames} | dict.fromkeys(frames, True)


def since(frame):
    return {0: False, frame: True}


def track(played, frames):
    return np.array([played.pose(frame).location[0] for frame in frames])


def near(expected):
    return pytest.approx(np.array(expected, dtype=float), abs=1e-6)


def heaviest(played, count):
    """The letter of the clip that leads on each of the first frames, for `flats`."""
    return "".join("abc"[axis] for axis in track(played, range(count)).argmax(axis=1))


def heard(played, last):
    """The events as 'name frame', with '*weight' unless that is 1."""
    return ", ".join(
        f"{event.name} {event.frame:g}" + ("" if abs(event.weight - 1) < 1e-9 else f"*{event.weight:.4g}")
        for event in played.events(0, last)
    )


def messages(played, frame=0):
    played.pose(frame)
    return "; ".join(map(str, played.problems))
