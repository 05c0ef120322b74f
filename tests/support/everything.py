"""A graph file that uses every part of the format, in the form in which it is written."""

from animgraph.runtime.formats.migration import current_version
from support.graphs import link


def at(x, y, **more):
    return {"editor": {"location": [x, y], **more}}


EVERYTHING = {
    "format": "animgraph",
    "version": current_version(),
    "parameters": {
        "speed": {"type": "number", "default": 0.1, "minimum": 0, "maximum": 3, "description": "In m/s"},
        "count": {"type": "integer", "default": 2, "minimum": 1},
        'is "back"\\': {"type": "boolean", "default": True},
        "jump": {"type": "trigger", "default": False},
        "向き": {"type": "vector", "default": [0, 1, 0.3]},
        "mood": {"type": "choice", "default": "sad, very", "choices": ["calm", "sad, very"]},
    },
    "nodes": {
        "back": {"type": "parameter", "name": 'is "back"\\', "mute": True, **at(-800, 10)},
        "bend": {"type": "reroute", "input": link("speed"), **at(-400, 30, frame="outer")},
        "idle": {
            "type": "clip",
            "action": "Idle",
            "play_mode": "ping_pong",
            "speed": link("speed", mute=True, value=0.7),
            "reverse": link("back"),
            **at(-500, 200, label="Rest", color=[0.1, 0.2, 0.3], frame="inner"),
        },
        "move": {
            "type": "blend_1d",
            "phase_sync": "unsynced",
            "position": link("bend"),
            "clamp": False,
            "inputs": [
                {"pose": link("walk"), "position": 1.1},
                {"position": 5},
                {"pose": link("idle"), "position": 0},
            ],
            **at(-200, 100, width=250),
        },
        "out": {"type": "output", "pose": link("move"), **at(100, 100, collapsed=True)},
        "speed": {"type": "parameter", "name": "speed", **at(-800, 90)},
        "walk": {
            "type": "clip",
            "action": "Not There",
            "trim": True,
            "trim_start": 0.1,
            "trim_end": 0.9,
            "close_loop": True,
            **at(-500, -100),
        },
    },
    "frames": {
        "outer": {"location": [-600, 300], "width": 400, "height": 400, "label": "Clips"},
        "inner": {"location": [-550, 250], "width": 300, "height": 200, "frame": "outer"},
    },
}
