"""Whatever one value of a good model is changed to, it is read or refused with its place."""

import copy
import os
import random

from conformance.suites import SUITES

COUNT = int(os.environ.get("TINYC_MUTATIONS", 100))
SIZES = [0, 1, -1, 2, 7, -7, 2**31, 2**62, 2**63 - 1, -(2**63)]
OTHERS = [0.5, 1e300, "=1e999", "=1e999 * 0", None, True, False, "", "a", "_", "=batch", [], {}]


def slots(container):
    for key in container if isinstance(container, dict) else range(len(container)):
        yield container, key
        if isinstance(container[key], dict | list):
            yield from slots(container[key])


def mutate(spec, rng):
    spec = copy.deepcopy(spec)
    anywhere = list(slots(spec))
    numbers = [(parent, key) for parent, key in anywhere if type(parent[key]) in (int, float)]
    parent, key = rng.choice(rng.choice([anywhere, numbers]))
    other, other_key = rng.choice(anywhere)
    size = rng.choice(SIZES)
    parent[key] = rng.choice(
        [size, size, [size], rng.choice(OTHERS), copy.deepcopy(other[other_key])]
    )
    return spec


def test_mutated_models(read):
    rng = random.Random(0)
    specs = [case.spec for cases in SUITES.values() for case in cases()]
    statuses = set()
    for _ in range(COUNT):
        spec = mutate(rng.choice(specs), rng)
        result = read(spec, status=None)
        statuses.add(result.returncode)
        if result.returncode:
            assert result.returncode == 1 and result.stderr.startswith("model.json:1:"), spec
            assert "'tiny." not in result.stderr, "only a verifier noticed"
    assert statuses == {0, 1}
