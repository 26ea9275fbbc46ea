"""The kernels of cooperation.cu, compiled by nvcc, give their known results in either order."""

import functools
from pathlib import Path

import numpy as np
import pytest
import torch

LANES = np.arange(32)


@pytest.fixture(scope="module")
def ptx(nvcc):
    return nvcc(Path(__file__).with_name("cooperation.cu").read_text())


@pytest.fixture(scope="module", params=[0, 1], ids=["forward", "reverse"])
def run(request, open_gpu, ptx):
    gpu = open_gpu(REVERSE=request.param)
    function = functools.partial(gpu.function, gpu.load(ptx))
    return lambda name, *arrays, **shape: gpu.run(function(name), *arrays, **shape)


def whole_numbers(*shape, dtype=np.float32, below=50):
    """Sums of their products are exact in any order."""
    return np.random.default_rng(shape).integers(-below, below, shape).astype(dtype)


def test_threads_know_their_place(run):
    got = run("coordinates", np.zeros((24, 45), np.uint32), grid=(2, 3, 4), block=(5, 3, 3))
    block, thread = np.indices(got.shape)
    assert (got == block * 10000 + thread * 100 + thread % 32).all()


def test_lanes_meet_again_after_a_divergent_loop(run):
    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    got = run("collatz", np.zeros(96, np.int32), block=(96, 1, 1))
    assert got.tolist() == [steps((thread ^ 1) + 1) for thread in range(96)]


def test_shuffles_and_votes(run):
    up, down, butterfly, indexed, ballot, votes, odd = run("shuffles", np.zeros((7, 32), np.uint32))
    assert (up == np.where(LANES % 8 < 3, LANES, LANES - 3)).all()
    assert (down == np.where(LANES % 16 > 10, LANES, LANES + 5)).all()
    assert (butterfly == LANES ^ 9).all()
    assert (indexed == LANES // 4 * 4 + 7 * LANES % 4).all()
    assert (ballot == 0x49249249).all()
    assert (votes == np.where(LANES < 16, 2, 1)).all()
    assert (odd == LANES % 2 * (LANES ^ 2)).all()


def test_scan_and_sum_from_nvidias_library(run):
    values = whole_numbers(160)
    got = run("scanAndSum", np.zeros(161, np.float32), values, block=(160, 1, 1))
    assert got.tolist() == [*values.cumsum(), values[:150].sum()]


def test_local_memory_is_each_threads_own(run):
    rows = whole_numbers(70, 24, dtype=np.int16)
    assert (run("sortRows", rows, block=(70, 1, 1)) == np.sort(rows)).all()


def test_generic_pointers_reach_every_space(run):
    got = run("genericPointers", np.zeros(32, np.int32), LANES.astype(np.int32))
    choices = [LANES, 131 - LANES, 200 + LANES // 16 * 100 + LANES, np.repeat([2, 3, 5, 7], 8)]
    assert (got == np.choose(LANES % 4, choices)).all()


def test_atomics_in_dynamic_shared_and_global_memory(run):
    values = whole_numbers(3, 1024, dtype=np.uint8)
    shape = {"grid": (3, 1, 1), "block": (256, 1, 1), "shared": 1024}
    counts = np.array([np.bincount(row, minlength=256) for row in values])
    got = run("histogram", np.zeros(257, np.uint32), values, **shape)
    assert got.tolist() == [*counts.sum(0), counts.max()]


def test_asynchronous_copies_in_three_stages(run):
    tiles = whole_numbers(7, 64, 4)
    got = run("pipeline", np.zeros_like(tiles), tiles, 7, block=(64, 1, 1))
    assert (got == tiles[:, ::-1] * [1, 1, 1, 0]).all()


def test_tf32_product_ignores_the_low_bits(run):
    a, b, c = whole_numbers(16, 8), whole_numbers(8, 8), whole_numbers(16, 8, below=9)
    noisy = [np.where(x == 0, 0, x.view(np.uint32) | 0x1FFF) for x in (a, b)]
    assert (run("multiplyTf32", c, *noisy) == c + 2 * a @ b).all()


def test_bf16_product_of_loaded_matrices(run):
    a, b, c = whole_numbers(16, 16, below=900), whole_numbers(16, 8), whole_numbers(16, 8, below=9)
    rounded = torch.from_numpy(a).bfloat16().float().numpy()
    assert (rounded != a).any()
    assert (run("multiplyBf16", c, a, b) == c + rounded @ b).all()


def test_tiled_product(run):
    a, b = whole_numbers(2, 128, 128)
    got = run("multiplyTiles", np.zeros_like(a), a, b, 128, grid=(2, 2, 1), block=(128, 1, 1))
    assert (got == a @ b).all()
