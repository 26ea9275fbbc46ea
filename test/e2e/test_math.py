"""Elementwise functions over the whole range of f32, which random normal inputs never reach."""

import itertools
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.numpy import load_file

from support.gpus import fake_cuda, impostor

NAMES = "exp expm1 log log1p sqrt rsqrt reciprocal sin cos tanh sigmoid erf floor sign".split()
FUNCTIONS = {name: getattr(torch, name) for name in NAMES}
FUNCTIONS |= {name: getattr(F, name) for name in ("relu", "silu", "softplus", "gelu")}
# 1 + erf(x) cancels for negative x, in PyTorch too.
ABSOLUTE_ERROR = {"gelu": 1e-6}
SMALLEST_NORMAL = float(np.finfo("f4").tiny)

MAGNITUDES = [*np.geomspace(1e-37, 3e38, 1500), *np.linspace(0, 110, 1500), 88.7, 88.8, np.inf]
INPUTS = np.array([*MAGNITUDES, *np.negative(MAGNITUDES), np.nan], "f4")
MODEL = {
    "inputs": {"x": {"shape": [1, len(INPUTS)]}},
    "graph": [{"op": name, "name": name, "in": "x"} for name in FUNCTIONS],
    "outputs": list(FUNCTIONS),
}


@pytest.mark.parametrize("flags", [[], ["-O0"], ["--arch", "x86-64-v2"]], ids=" ".join)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_agrees_with_float64(compile_model, tinyc_run, data_file, tmp_path, name, flags):
    library, outputs = compile_model(MODEL, *flags), tmp_path / "outputs.safetensors"
    tinyc_run(
        "predict", library, "--data", data_file(x=INPUTS[None]), "--out", outputs, "--allow-nan"
    )
    [got] = load_file(outputs)[name]
    wanted = FUNCTIONS[name](torch.from_numpy(INPUTS).double()).float().numpy()
    allowed = ABSOLUTE_ERROR.get(name, 100 * SMALLEST_NORMAL)  # subnormals may become 0
    wrong = ~np.isclose(got, wanted, rtol=2e-6, atol=allowed, equal_nan=True)
    assert not wrong.any(), np.stack([INPUTS, got, wanted], axis=1)[wrong]


@pytest.fixture(
    params=["", "-O0", "--arch x86-64-v2", "--arch x86-64-v3", "--target cuda", "--target vulkan"]
)
def flags(request):
    return request.param.split()


@pytest.fixture
def smallest(flags):
    """The least positive number that counts: the CPU flushes subnormals to zero."""
    limits = np.finfo("f4")
    return limits.smallest_subnormal if "cuda" in flags else limits.smallest_normal


@pytest.fixture
def evaluate(compile_model, tinyc_run, data_file, tmp_path, monkeypatch, flags):
    """evaluate(ops, name=array, ...) applies each op to all the arrays."""
    monkeypatch.setenv("TINYC_PTXAS", "")  # the stand-in driver reads only PTX

    def results_of(ops, **inputs):
        model = {
            "inputs": {name: {"shape": [1, len(array)]} for name, array in inputs.items()},
            "graph": [{"op": op, "name": op, "in": list(inputs)} for op in ops],
            "outputs": ops,
        }
        data = data_file(**{name: array[None] for name, array in inputs.items()})
        out = tmp_path / "outputs.safetensors"
        library = compile_model(model, *flags)
        env = impostor(lacks="accuracy") if "vulkan" in flags else fake_cuda()
        tinyc_run("predict", library, "--data", data, "--out", out, "--allow-nan", env=env)
        return {op: values for op, [values] in load_file(out).items()}

    return results_of


def ulps(got, wanted):
    return np.abs(got - wanted) / np.spacing(np.abs(wanted).astype("f4"))


def test_sine_and_cosine_of_any_size(evaluate, smallest):
    rng = np.random.default_rng(0)
    any_float = rng.integers(smallest.view("u4"), 0x7F800000, size=8000, dtype="u4").view("f4")
    near_zeros = np.arange(1, 2000) * np.pi / 2
    hardest = 16367173 * 2.0**72  # no float is nearer to a multiple of π/2
    x = np.concatenate([any_float, near_zeros, rng.uniform(0, 8, 4000), [hardest, 0]]).astype("f4")
    x = np.concatenate([x, -x, np.float32([np.inf, -np.inf, np.nan])])
    got = evaluate(["sin", "cos"], x=x)
    for op in ("sin", "cos"):
        assert ulps(got[op][:-3], getattr(np, op)(x[:-3].astype("f8"))).max() < 3
        assert np.isnan(got[op][-3:]).all()


def test_the_error_function_is_accurate_and_ends_at_one(evaluate):
    x = np.concatenate([np.geomspace(1e-30, 1, 2000), np.linspace(0, 4, 8000)]).astype("f4")
    x = np.concatenate([x, -x, np.float32([4, -1e30, np.inf, np.nan])])
    got = evaluate(["erf"], x=x)["erf"]
    assert ulps(got[:-4], np.vectorize(math.erf)(x[:-4].astype("f8"))).max() < 6
    np.testing.assert_array_equal(got[-4:], [1, -1, 1, np.nan])


def test_power_is_accurate_over_the_whole_range(evaluate, smallest):
    rng = np.random.default_rng(0)
    any_float = rng.integers(smallest.view("u4"), 0x7F800000, size=5000, dtype="u4").view("f4")
    x = np.concatenate([any_float, rng.uniform(0.5, 2, 5000), rng.uniform(0.999, 1, 5000)]).astype(
        "f4"
    )
    y = (rng.uniform(-87, 88, len(x)) / np.log(x.astype("f8"))).astype("f4")
    assert ulps(evaluate(["pow"], x=x, y=y)["pow"], x.astype("f8") ** y).max() < 4


def test_power_has_the_special_cases_of_c(evaluate, smallest):
    sizes = [0, 0.25, 1, 4, smallest, 2.0**100, np.inf]
    exponents = [0, 0.5, 1, 2, 3, 2.0**24 - 1, 2.0**30, np.inf]
    signed = ([*values, *(-float(v) for v in values), np.nan] for values in (sizes, exponents))
    x, y = np.float32(list(itertools.product(*signed))).T
    with np.errstate(all="ignore"):
        wanted = (x.astype("f8") ** y.astype("f8")).astype("f4")
    wanted[np.abs(wanted) < smallest] *= 0
    got, numbers = evaluate(["pow"], x=x, y=y)["pow"], ~np.isnan(wanted)
    np.testing.assert_array_equal(got, wanted)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(wanted[numbers]))


def test_whole_quotients_and_roots_are_exact(evaluate):
    n, times = np.random.default_rng(0).integers(1, 4096, (2, 4000)).astype("f4")
    scale = np.exp2(np.linspace(-120, 103, len(n)).round()).astype("f4")
    got = evaluate(["div", "floor_divide"], x=n * times * scale, y=n * scale)
    np.testing.assert_array_equal(got["div"], times)
    np.testing.assert_array_equal(got["floor_divide"][scale > 2**-90], times[scale > 2**-90])
    root = n * np.exp2(np.linspace(-62, 51, len(n)).round()).astype("f4")
    np.testing.assert_array_equal(evaluate(["sqrt"], x=root * root)["sqrt"], root)


def test_quotients_are_rounded_to_the_nearest(evaluate):
    x, y = np.random.default_rng(0).integers(0x800000, 0x7F800000, (2, 8000), "u4").view("f4")
    exact = x.astype("f8") / y
    is_normal = (exact > 2 * SMALLEST_NORMAL) & (exact < 2.0**127)
    assert ulps(evaluate(["div"], x=x, y=y)["div"][is_normal], exact[is_normal]).max() < 0.51


def test_division_has_its_special_cases(evaluate):
    sizes = [0, 2.0**-120, 1, 2.0**127, np.inf]
    x, y = np.float32([*itertools.product([*sizes, *np.negative(sizes), np.nan], repeat=2)]).T
    with np.errstate(all="ignore"):
        wanted = x / y
    got, counts = evaluate(["div"], x=x, y=y)["div"], np.abs(wanted) != 2.0**-127
    np.testing.assert_array_equal(got[counts], wanted[counts])
    numbers = ~np.isnan(wanted)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(wanted[numbers]))
