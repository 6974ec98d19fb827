import json

import pytest

from sparse_minimax.study.data import describe
from sparse_minimax.study.sampling import Sampler


@pytest.fixture
def sampler_of():
    def make(path, n, seed=0, **parameters):
        settings = {"import": f"sparse_minimax.classes.{path}", "parameters": parameters}
        targets = describe(settings | {"seed": seed, "noise": 0.25, "sizes": [n]})
        return Sampler(json.loads(json.dumps(targets)), n)

    return make
