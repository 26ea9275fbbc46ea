"""Ranks on GPUs: CUDA and NCCL on their stand-ins, and Vulkan on lavapipe, through the host."""

import collections
import shutil
from pathlib import Path

import pytest

from support.cuda import FAKE_DRIVER
from support.gpus import VALIDATED, fake_cuda, impostor
from support.mpi import on_ranks, one_rank_each, said_by_ranks
from support.programs import run
from support.rank_models import FLATTEN, TANH, classifier, linear, rows

TWO_GPUS = fake_cuda(devices=2)


@pytest.fixture
def command(runner, library_for, data):
    return [runner, "train", library_for("dropout", "--target=cuda"), "--data", data, "--quiet"]


def calls_in(trace):
    return collections.Counter(line.split()[0] for line in Path(trace).read_text().splitlines())


@pytest.mark.parametrize(
    ("target", "model", "accumulate", "ranks", "environment"),
    [
        ("cuda", "dropout", 1, 2, TWO_GPUS),
        ("cuda", "convnet", 1, 3, fake_cuda(devices=3, reverse=1)),
        ("cuda", "recipe", 2, 2, TWO_GPUS),
        ("vulkan", "convnet", 1, 3, VALIDATED),
    ],
    ids=lambda value: "" if isinstance(value, dict) else None,
)
def test_gpu_ranks_equal_one_larger_batch(
    train, library_for, data, data_file, assert_alike, target, model, accumulate, ranks, environment
):
    options = ["--data", data, "--eval-data", data_file(**rows(30)), "--eval-every", 5, "--quiet"]
    defines = {"accumulate": accumulate} if accumulate > 1 else {}
    library = library_for(model, f"--target={target}", **defines)
    several = train(ranks, library, *options, env=environment)
    assert several.stdout == several.stderr == ""
    assert_alike(several, train(1, library_for(model, batch=8 * ranks, **defines), *options))


def test_buckets_may_span_vulkans_allocations(train, compile_model, data, assert_alike):
    """Each large gradient takes 5 MB on either side, and no allocation may have more than 8."""
    model = classifier(FLATTEN, linear("l1", 6400), TANH, linear("l2", 192), TANH, steps=2)
    library, small = compile_model(model, "--target=vulkan"), impostor(allocation=8 << 20)
    several = train(2, library, "--data", data, "--quiet", env=small)
    assert several.stdout == ""
    assert_alike(several, train(1, compile_model(model, batch=16), "--data", data))


def test_streamed_rows_are_each_ranks_own(train, library_for, data_file):
    library = library_for("recipe", "--target=cuda", accumulate=2)
    options = ["--data", data_file(**rows(2500)), "--steps", 3]
    resident = train(2, library, *options, env=fake_cuda(devices=2, trace="resident"))
    streamed = train(
        2, library, *options, env=fake_cuda(devices=2, trace="streamed", memory=700_000)
    )
    upload = "cuMemcpyHtoDAsync_v2"
    assert calls_in("streamed")[upload] > calls_in("resident")[upload] + 20
    assert streamed.weights == resident.weights


def test_nccl_is_loaded_only_when_ranks_train(command, runner, tmp_path):
    shutil.copy(FAKE_DRIVER, tmp_path)
    (tmp_path / "libnccl.so.2").write_text("not a library")
    without = ["env", f"LD_LIBRARY_PATH={tmp_path}"]
    run(*without, *command, env=TWO_GPUS)
    run(*on_ranks(2, *without, runner, "eval", *command[2:5]), env=TWO_GPUS)
    message = said_by_ranks(
        run(*one_rank_each(command, without + command), env=TWO_GPUS, status=1).stderr
    )
    assert message.count("\n") == 1 and "rank 1: " in message and "needs NCCL" in message


def test_a_run_leaves_nothing_behind(command):
    run(*on_ranks(2, *command), env=fake_cuda(devices=2, trace="trace"))
    calls = calls_in("trace")
    assert calls["ncclAllReduce"] >= 2 * 2 * 12 and "leak" not in Path("trace").read_text()
    assert calls["ncclCommDestroy"] == 2


def test_nccl_may_be_told_not_to_block(train, library_for, data):
    blocking, polled = (
        train(2, library_for("dropout", "--target=cuda"), "--data", data, env=TWO_GPUS | setting)
        for setting in ({}, {"NCCL_COMM_BLOCKING": "0"})
    )
    assert polled.stderr == "" and polled.weights == blocking.weights


def with_faulty_mpi(source, command):
    """The command, with a function of MPI's replaced."""
    run("clang-22", "-shared", "-fPIC", "-xc", "-", "-o", "faulty.so", input=source)
    return on_ranks(2, "env", f"LD_PRELOAD={Path('faulty.so').resolve()}", *command)


def test_mpi_makes_progress_while_a_gpu_waits_for_nccl(command):
    job = with_faulty_mpi("int MPI_Iprobe() { return 13; }", command)
    assert "an all-reduce gave error 13" in run(*job, env=TWO_GPUS, status=1).stderr


def test_queued_sums_are_given_up_once_mpi_has_failed(command):
    source = """
        int PMPI_Wait(void *, void *), calls;
        int MPI_Wait(void *request, void *status) {
          return PMPI_Wait(request, status) || ++calls == 12 ? 13 : 0;
        }"""
    traced = fake_cuda(devices=2, trace="trace")
    assert "error 13" in run(*with_faulty_mpi(source, command), env=traced, status=1).stderr
    assert calls_in("trace")["ncclCommAbort"] == 2


def test_each_rank_needs_its_own_gpu(command):
    message = said_by_ranks(run(*on_ranks(2, *command), env=fake_cuda(devices=1), status=1).stderr)
    assert message.count("\n") == 1 and "each rank needs a GPU of its own" in message


def test_a_bad_row_stops_the_queued_steps_of_every_gpu(command, data_file):
    data = rows(96)
    data["label"][50] = 3
    command[4] = data_file(**data)
    message = said_by_ranks(run(*on_ranks(2, *command), env=TWO_GPUS, status=1).stderr)
    assert message.count("\n") == 1 and "a class of 'loss'" in message


@pytest.mark.parametrize(
    ("verb", "setting", "cause"),
    [
        ("train", "FAKE_NCCL_BREAK=9", "the link is down"),
        ("train", "FAKE_CUDA_FAIL=cuGraphLaunch:20:719", "719"),
        ("bench", "FAKE_NCCL_BREAK=3", "the link is down"),
    ],
)
def test_a_rank_that_cannot_tell_the_others_ends_them(command, verb, setting, cause):
    command = [command[0], verb, *command[2:5]]
    job = one_rank_each(command, ["env", setting, *command])
    message = said_by_ranks(run(*job, env=TWO_GPUS, status=1).stderr)
    assert message.count("\n") == 1 and "rank 1: device 1" in message and cause in message
