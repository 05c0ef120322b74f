"""Randomness that is the same in every process."""

import hashlib


def draw(key: str) -> float:
    """A number from 0 up to 1 that depends on the key alone."""
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=6).digest()) / 2**48
