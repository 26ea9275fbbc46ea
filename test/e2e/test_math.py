"""Elementwise functions over the whole range of f32, which random normal inputs never reach."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.numpy import load_file

NAMES = "exp log log1p sqrt rsqrt reciprocal sin cos tanh sigmoid erf floor sign".split()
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
    tinyc_run("predict", library, "--data", data_file(x=INPUTS[None]), "--out", outputs)
    [got] = load_file(outputs)[name]
    wanted = FUNCTIONS[name](torch.from_numpy(INPUTS).double()).float().numpy()
    allowed = ABSOLUTE_ERROR.get(name, 100 * SMALLEST_NORMAL)  # subnormals may become 0
    wrong = ~np.isclose(got, wanted, rtol=2e-6, atol=allowed, equal_nan=True)
    assert not wrong.any(), np.stack([INPUTS, got, wanted], axis=1)[wrong]
