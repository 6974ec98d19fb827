"""Random streams keyed by names, so that no draw depends on what else the study holds."""

import hashlib

import numpy as np
from numpy.random import Generator


def stream(seed: int, *key: str | int) -> Generator:
    digest = hashlib.sha256("/".join(map(str, (seed, *key))).encode()).digest()
    return Generator(np.random.SFC64(np.random.SeedSequence(int.from_bytes(digest))))
