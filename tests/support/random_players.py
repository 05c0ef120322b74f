"""Players of seeded random graphs, with random clips and parameters."""

import math
import random

import numpy as np

from animgraph.runtime import Bone, Layout, Player, Rig, Skeleton, compile_graph, evaluate, graph_from_json
from support.graphs import keyed_clip
from support.random_graphs import ACTIONS, BONES, NEVER_STILL, random_document

FRAMES = 36
LAYOUT = Layout(
    BONES,
    ("QUATERNION", "QUATERNION", "ZXY", "QUATERNION", "XYZ"),
    ("smile", "switch"),
    frozenset({"switch"}),
    curve_owners=("smile", "arm"),
)
PARENTS = dict(zip(BONES, (None, "root", "hips", "spine", "hips"), strict=True))
EXTREMES = (0.0, 1e-30, -1e-7, 1e-5, 1.0, -1.0, 1e9, -1e9, 3.4e38, -3.4e38, math.inf, math.nan)


def skeleton():
    def rest(height):
        return np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, height], [0, 0, 0, 1]], dtype=float)

    return Skeleton(Bone(name, PARENTS[name], rest(i / 2)) for i, name in enumerate(BONES))


def random_clip(name, rng):
    """It keys some bones and curves. One in ten is a single frame."""
    is_still = rng.random() < 0.1 and name != NEVER_STILL
    frames = sorted({round(rng.uniform(0, 15), 1) for _ in range(1 if is_still else 5)})
    channels = {(curve,): (0, 1) for curve in rng.sample(LAYOUT.curves, rng.randint(0, 2))}
    for bone in rng.sample(BONES, rng.choice([2, 4, 5, 5])):
        is_euler = LAYOUT.rotation_modes[BONES.index(bone)] != "QUATERNION"
        rotation, count = ("rotation_euler", 3) if is_euler else ("rotation_quaternion", 4)
        channels |= {(bone, rotation, i): (-1, 1) for i in range(count)}
        channels |= {(bone, "location", i): (-1, 1) for i in range(3)} | {(bone, "scale", 1): (0.5, 2)}
    values = {channel: [rng.uniform(*limits) for _ in frames] for channel, limits in channels.items()}
    return keyed_clip(
        name, values, frames, [(name, frame) for frame in rng.sample(frames, len(frames) // 2 + 1)]
    )


def random_values(parameter, rng, number):
    """A function that draws a value for a parameter."""
    return {
        "number": number,
        "integer": lambda: rng.randint(-1, 3),
        "vector": lambda: (number(), number(), number()),
        "choice": lambda: rng.randrange(len(parameter.choices)),
    }.get(parameter.type, lambda: rng.random() < 0.5)


def random_player(seed, is_extreme=False, document=None):
    """Its parameters hold for a few frames and then jump."""
    rng = random.Random(seed)
    definition = compile_graph(graph_from_json(document or random_document(seed)))
    clips = {name: random_clip(name, rng) for name in (*ACTIONS, "own")}
    number = (lambda: rng.choice(EXTREMES)) if is_extreme else (lambda: rng.uniform(-1, 2))
    draws = [random_values(parameter, rng, number) for parameter in definition.parameters.values()]
    rows = [tuple(draw() for draw in draws)]
    for _ in range(FRAMES + 1):
        rows.append(
            tuple(draw() if rng.random() < 0.2 else old for draw, old in zip(draws, rows[-1], strict=True))
        )
    rig = Rig(skeleton, lambda frame: clips["own"], seed)
    return Player(definition, LAYOUT, clips.__getitem__, rows.__getitem__, 0, rng.choice([10, 24]), rig)


def bits(plan):
    return evaluate(plan).data.tobytes(), plan.root_delta
