"""The Vulkan target on lavapipe, watched by the validation layer."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.gpus import VALIDATED
from support.manual import run_commands
from support.programs import read_log
from support.samples import easy_data

STORAGE_BUFFER_RANGE = 128 << 20


@pytest.mark.parametrize(
    ("sample", "defines", "subgroup"),
    [("mlp", {}, 8), ("mlp", {}, 4), ("mnist", {"batch": 4}, 8)],
    ids=str,
)
def test_a_sample_trains_as_on_the_cpu(
    compile_model, tinyc_run, data_file, tmp_path, sample, defines, subgroup
):
    environment = VALIDATED | {"LP_NATIVE_VECTOR_WIDTH": str(32 * subgroup)}
    environment["MESA_SHADER_CACHE_DIR"] = str(tmp_path)  # Not code made for another width.

    def losses(target):
        library, log = compile_model(sample, "--target", target, **defines), tmp_path / target
        options = ["--data", data_file(**easy_data(sample, 100)), "--steps", 3, "--log", log]
        assert tinyc_run("train", library, *options, "--quiet", env=environment).stdout == ""
        return [record["loss"] for record in read_log(log, "train")]

    np.testing.assert_allclose(losses("vulkan"), losses("cpu"), rtol=1e-4)


def test_a_tensor_may_exceed_the_range_of_a_storage_buffer(
    compile_model, tinyc_run, data_file, tmp_path
):
    size = 6000
    assert 4 * size * size > STORAGE_BUFFER_RANGE
    model = {
        "inputs": {"a": {"shape": [1, size, 1]}, "b": {"shape": [1, 1, size]}},
        "graph": [{"op": "add", "name": "sum", "in": ["a", "b"]}],
        "outputs": ["sum"],
    }
    b = np.arange(size, dtype="f4").reshape(1, 1, size)
    a, out = 1000 * b.reshape(1, size, 1), tmp_path / "sum.safetensors"
    library = compile_model(model, "--target", "vulkan")
    result = tinyc_run(
        "predict", library, "--data", data_file(a=a, b=b), "--out", out, env=VALIDATED
    )
    assert "Validation" not in result.stdout
    assert np.array_equal(load_file(out)["sum"], a + b)


def test_a_data_set_may_exceed_it_too(compile_model, tinyc_run, data_file, tmp_path):
    rows = 2 * STORAGE_BUFFER_RANGE // (28 * 28)
    image = np.resize(np.arange(251, dtype="u1"), (rows, 1, 28, 28))
    data = data_file(image=image, label=np.arange(rows) % 10)

    def losses(target):
        library, log = compile_model("mlp", "--target", target), tmp_path / target
        tinyc_run("train", library, "--data", data, "--steps", 3, "--log", log, env=VALIDATED)
        return [record["loss"] for record in read_log(log, "train")]

    np.testing.assert_allclose(losses("vulkan"), losses("cpu"), rtol=1e-4)


def test_the_manuals_example_runs(tmp_path):
    printed = run_commands("gpu.md", tmp_path, VALIDATED).stdout
    assert '"device":"llvmpipe' in printed and "Validation" not in printed
