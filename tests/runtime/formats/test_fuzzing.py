"""Set ANIMGRAPH_FUZZ to a number to try so many times more inputs."""

import json
import os
import random

from support.everything import EVERYTHING
from support.fuzzing import (
    FORMULAS,
    TABLES,
    damaged_document,
    damaged_text,
    try_formula,
    try_graph,
    try_table,
)


def fuzz(count, attempt):
    """Enough must be accepted, and enough refused, for the run to say something of both."""
    accepted = []
    for seed in range(count * int(os.environ.get("ANIMGRAPH_FUZZ", "1"))):
        try:
            accepted.append(attempt(random.Random(seed)))
        except Exception as error:
            error.add_note(f"The seed is {seed}")
            raise
    assert 0.03 < sum(accepted) / len(accepted) < 0.97


def encoded(text, rng):
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"]), errors="replace")


def test_damaged_json_text(tmp_path):
    text = json.dumps(EVERYTHING, ensure_ascii=False)
    fuzz(100, lambda rng: try_graph(encoded(damaged_text(text, rng), rng), tmp_path))


def test_damaged_graphs(tmp_path):
    fuzz(25, lambda rng: try_graph(damaged_document(rng).encode(), tmp_path))


def test_damaged_tables(tmp_path):
    fuzz(100, lambda rng: try_table(encoded(damaged_text(rng.choice(TABLES), rng), rng), tmp_path))


def test_damaged_expressions():
    fuzz(100, lambda rng: try_formula(damaged_text(rng.choice(FORMULAS), rng)))
