"""Judges a case in bf16: its error against float64 may be twice that of PyTorch's autocast.

Both errors are noise, so each kind of tensor is judged as a whole. A scalar can still be nearly
right by luck, and a flipped ReLU or class far off. So a kind that fails gets further draws of the
data, and must pass on most of those so far.
"""

import torch

from conformance.comparison import KEEP_GRADS, Mismatch, expected, family, observed, prepare, rms

MOST_DRAWS = 21


def by_kind(results, keys):
    joined = {}
    for key in keys:
        joined.setdefault(" ".join(family(key)).strip(), []).append(results[key].double().flatten())
    return {kind: torch.cat(tensors) for kind, tensors in joined.items()}


def error_ratios(case, folder, settings, build, number):
    """For each kind, the error that float32 does not explain, over autocast's."""
    case, weights, data = prepare(case, folder, settings.seed, number)
    exact = expected(case, weights, data, torch.float64)
    # On some processors oneDNN has no LSTM in bf16.
    without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with torch.autocast("cpu", torch.bfloat16, cache_enabled=False), without_onednn:
        peer = expected(case, weights, data, torch.float32)
    keys = [key for key in exact if KEEP_GRADS in build or not key.startswith("grad ")]
    ours = by_kind(observed(case, weights, data, folder, settings, build), keys)
    theirs, ratios = by_kind(peer, keys), {}
    for kind, want in by_kind(exact, keys).items():
        floor = case.tolerance * rms(want) + 1e-6
        ratios[kind] = (rms(ours[kind] - want) - floor) / (rms(theirs[kind] - want) + 1e-30)
    return ratios


def check_against_autocast(case, folder, settings):
    for build in settings.builds:
        doubts = None
        for number in range(MOST_DRAWS):
            ratios = error_ratios(case, folder, settings, build, number)
            doubts = {
                kind: [*earlier, ratios[kind]]
                for kind, earlier in (doubts or dict.fromkeys(ratios, ())).items()
                if 2 * sum(ratio <= 2 for ratio in [*earlier, ratios[kind]]) <= number + 1
            }
            if not doubts:
                break
        for kind, seen in doubts.items():
            times = ", ".join(f"{ratio:.2g}" for ratio in seen)
            raise Mismatch(f"{kind}: errors of {times} times autocast's").of(build)
