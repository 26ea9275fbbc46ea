"""What both GPU back ends must do."""

import json
import re
import types

import numpy as np
import pytest

from support.gpus import fake_cuda, impostor
from support.paths import ROOT
from support.programs import LIBC, run

GPUS = {
    "vulkan": types.SimpleNamespace(
        target="vulkan",
        environment=lambda memory=2**30: impostor(heap=memory),
        upload="vkCmdCopyBuffer",
        kernel="vkCmdDispatch",
        start="vkQueueSubmit",
    ),
    "cuda": types.SimpleNamespace(
        target="cuda",
        environment=lambda memory=2**30: fake_cuda(memory=memory),
        upload="cuMemcpyHtoDAsync_v2",
        kernel="cuGraphAddKernelNode",
        start="cuGraphLaunch",
    ),
}


@pytest.fixture(params=GPUS)
def gpu(request):
    return GPUS[request.param]


def assert_close(one, other):
    np.testing.assert_allclose(one.losses, other.losses[-len(one.losses) :], rtol=1e-4)
    for name, tensor in other.tensors.items():
        np.testing.assert_allclose(one.tensors[name], tensor, atol=1e-5, err_msg=name)


def test_a_run_draws_what_the_cpu_draws(gpu, library_for, train, rows):
    options = ["--seed", 5, "--eval-data", rows(37), "--eval-every", 5]
    on_gpu = train(library_for(gpu.target), gpu.environment(), *options)
    assert len(on_gpu.losses) == 12 + 3
    assert_close(on_gpu, train(library_for("cpu"), {}, *options))


@pytest.mark.parametrize("gpu_first", [True, False])
def test_a_run_goes_on_from_another_target(gpu, library_for, train, tmp_path, gpu_first):
    first, second = (gpu.target, "cpu") if gpu_first else ("cpu", gpu.target)
    checkpoint = tmp_path / "checkpoint.safetensors"
    train(library_for(first), gpu.environment(), "--stop-after", 7, "--checkpoint", checkpoint)
    resumed = train(library_for(second), gpu.environment(), "--resume", checkpoint)
    assert len(resumed.losses) == 5
    assert_close(resumed, train(library_for("cpu"), {}))


def test_a_step_is_one_submission_and_no_copy(gpu, library_for, train):
    short, long = (
        train(library_for(gpu.target), gpu.environment(), "--steps", steps).calls
        for steps in (10, 30)
    )
    assert long[gpu.start] - short[gpu.start] == 20
    assert long[gpu.upload] == short[gpu.upload] > 0
    assert long[gpu.kernel] == short[gpu.kernel] > 0


@pytest.mark.parametrize(
    "defines",
    [{}, {"sampler": "random", "accumulate": 2}, {"sampler": "sequential"}, {"accumulate": 3}],
    ids=str,
)
def test_data_that_does_not_fit_is_streamed_to_the_same_bits(
    gpu, library_for, train, tinyc_run, rows, defines
):
    library, data = library_for(gpu.target, **defines), rows(600)
    # More than an epoch, with evaluations between.
    options = ["--seed", 3, "--steps", 40, "--eval-data", rows(50), "--eval-every", 15]
    resident = train(library, gpu.environment(), *options, data=data)
    info = json.loads(tinyc_run("info", library, "--json", env=gpu.environment()).stdout)
    model_bytes = info["memory"]["arena_bytes"]
    streamed = train(library, gpu.environment(model_bytes + 60_000), *options, data=data)
    assert streamed.calls[gpu.upload] >= resident.calls[gpu.upload] + 2 * 40
    assert (streamed.losses, streamed.weights) == (resident.losses, resident.weights)


def test_too_little_memory_is_refused(gpu, library_for, refusal):
    message = refusal(library_for(gpu.target), gpu.environment(memory=10_000))
    assert "the model needs 1 MiB of device memory, and 0 MiB are free" in message


def test_a_missing_driver_is_refused(gpu, library_for, refusal, tinyc_run, tmp_path):
    for name in ("libvulkan.so.1", "libcuda.so.1"):
        (tmp_path / name).write_text("not a library")
    environment = {"LD_LIBRARY_PATH": str(tmp_path)}
    missing = re.compile("there is no (Vulkan loader|NVIDIA driver)")
    assert missing.search(refusal(library_for(gpu.target), environment))
    assert missing.search(tinyc_run("info", library_for(gpu.target), env=environment).stdout)


def test_a_device_that_does_not_exist_is_refused(gpu, library_for, refusal):
    message = refusal(library_for(gpu.target), gpu.environment(), "--device", 1)
    assert "there is no device 1: the last one is 0" in message


def test_a_library_needs_only_libc_and_has_one_back_end(gpu, library_for):
    library = library_for(gpu.target)
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", library).stdout)
    assert "libc.so.6" in needed and set(needed) <= {"libc.so.6", "libm.so.6"}
    assert re.findall(rb"lib(vulkan|cuda)\.so\.1", library.read_bytes()) == [gpu.target.encode()]


def test_a_cpu_library_knows_no_gpu(library_for, refusal):
    assert not re.search(rb"dlopen|libvulkan|libcuda|Feeder", library_for("cpu").read_bytes())
    assert "compiled for the CPU" in refusal(library_for("cpu"), {}, "--device", 0)


def test_an_executable_trains_like_the_library(gpu, library_for, train, rows, tmp_path):
    executable, weights = library_for(gpu.target, output="model"), tmp_path / "weights"
    run(executable, "train", "--data", rows(), "--save", weights, env=gpu.environment())
    assert weights.read_bytes() == train(library_for(gpu.target), gpu.environment()).weights


def test_the_profile_has_no_peaks_of_the_cpu(gpu, library_for, tinyc_run):
    options = ["--seconds", 0.01, "--profile"]
    output = tinyc_run("bench", library_for(gpu.target), *options, env=gpu.environment()).stdout
    result = json.loads(output)
    assert result["device"] and result["kernels"] and "peaks" not in result


@pytest.mark.parametrize(
    ("gpu", "output"), [("vulkan", "pendulum.o"), ("cuda", "pendulum.a")], indirect=["gpu"]
)
def test_the_c_sample_runs_unchanged(gpu, compile_model, tmp_path, output):
    samples = ROOT / "samples" / "embedding"
    library = compile_model(samples / "pendulum.json", "--target", gpu.target, output=output)
    host = tmp_path / "control"
    run("clang-22", samples / "control.c", "-I", library.parent, library, *LIBC, "-o", host)
    # The validation layer would take longer than these ten thousand tiny steps.
    printed = run(host, env=gpu.environment() | {"VK_INSTANCE_LAYERS": ""}).stdout
    errors = [float(error) for error in re.findall(r"by (\S+) rad", printed)]
    assert errors[-1] < 0.03 and errors[-1] < errors[0] / 5, printed
