"""Whole runs under mpirun: the samples, checkpoints, cores, the profile and the sample host."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.manual import examples
from support.mpi import MPIRUN, on_ranks
from support.paths import ROOT
from support.programs import run
from support.samples import SMALL, easy_data


@pytest.mark.parametrize("sample", ["cifar", "resnet50"])
def test_a_resumed_run_equals_an_uninterrupted_one(train, compile_model, data_file, sample):
    library = compile_model(sample, **SMALL[sample], ranks=2)
    data, held_out = (data_file(**easy_data(sample, count)) for count in (130, 20))
    options = ["--data", data, "--eval-data", held_out, "--steps", 7, "--eval-every", 5]
    whole = train(2, library, *options)
    train(2, library, *options, "--stop-after", 3, "--checkpoint", "state")
    resumed = train(2, library, *options, "--resume", "state")
    assert (resumed.weights, resumed.evaluations) == (whole.weights, whole.evaluations)
    assert [each["loss"] for each in resumed.steps] == [each["loss"] for each in whole.steps[3:]]
    assert whole.steps[-1]["loss"] < whole.steps[0]["loss"]


def test_one_process_of_a_larger_batch_can_take_over(train, library_for, data, assert_alike):
    whole = train(2, library_for("dropout", batch=8), "--data", data, "--checkpoint", "at{step}",
                  "--checkpoint-every", 5)  # fmt: skip
    resumed = train(1, library_for("dropout", batch=16), "--data", data, "--resume", "at5")
    assert "the run had 2 ranks, and now has 1" in resumed.stderr
    del whole.steps[:5]
    assert_alike(resumed, whole)


def test_the_first_rank_alone_writes_files(runner, library_for, data):
    library = library_for("dropout", batch=8)
    outputs = "--save weights --checkpoint state --log log --tensorboard events"
    script = f'mkdir $OMPI_COMM_WORLD_RANK; cd $OMPI_COMM_WORLD_RANK; exec "$@" {outputs}'
    run(*on_ranks(2, "sh", "-c", script, "sh", runner, "train", library, "--data", data))
    assert {path.name for path in Path("0").iterdir()} == {"weights", "state", "log", "events"}
    assert not any(Path("1").iterdir())


@pytest.mark.parametrize("cores", [1, 2])
def test_ranks_share_the_cores_that_they_may_use(runner, library_for, cores):
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = on_ranks(2, runner, "bench", library_for("dropout", batch=8), "--seconds", 0.01)
    assert json.loads(run("taskset", "-c", allowed, *command).stdout)["threads"] == 1


def test_tensorboard_gets_the_time_in_all_reduce(train, library_for, data):
    train(2, library_for("dropout", batch=8), "--data", data, "--steps", 3, "--tensorboard", "runs")
    waits = EventAccumulator("runs").Reload().Scalars("speed/all_reduce_ms")
    assert [wait.step for wait in waits] == [1, 2, 3]


def test_the_profile_shows_each_all_reduce(runner, library_for):
    library = library_for("dropout", batch=8)
    # Through a file, since mpirun 5.0.7 drops parts of a long line.
    into_file = ["sh", "-c", 'exec "$@" >>figures', "sh"]
    result = run(*on_ranks(2, *into_file, runner, "bench", library, "--seconds", 0.05, "--profile"))
    figures = json.loads(Path("figures").read_text())
    waits = [kernel for kernel in figures["kernels"] if kernel["name"].startswith("all_reduce")]
    assert len(waits) > 1 and all(wait["ms"] > 0 for wait in waits)
    assert "all_reduce0" in result.stderr and figures["all_reduce_ms"] > 0

    info = json.loads(run(runner, "info", library, "--json").stdout)
    assert figures["all_reduce_bytes"] == info["train"]["all_reduce_bytes"]
    assert 1 <= figures["all_reduce_bytes"] / (4 * info["parameter_count"]) < 1.07


def test_one_process_runs_what_a_recipe_for_one_rank_does(runner, compile_model, train, data_file):
    """The distributed step costs a single process no kernel, no memory and no bit."""
    model = json.loads((ROOT / "samples/models/mnist.json").read_text())
    model["config"]["batch"] = 48
    either = compile_model(model)
    model["config"]["ranks"] = 1
    only_one = compile_model(model)
    infos = [json.loads(run(runner, "info", each, "--json").stdout) for each in (either, only_one)]
    assert infos[0]["kernels"] == infos[1]["kernels"] and infos[0]["memory"] == infos[1]["memory"]
    options = ["--data", data_file(**easy_data("mnist", 100)), "--steps", 2]
    assert train(1, either, *options).weights == train(1, only_one, *options).weights


def test_an_executable_finds_mpi_by_a_variable(library_for, build_dir, data):
    program = library_for("dropout", output="model")
    environment = os.environ | {"TINYC_MPI": str(build_dir / "lib/tinyc/mpi.so")}
    assert "2 ranks" in run(*on_ranks(2, program, "train", "--data", data), env=environment).stdout


def test_a_host_passes_its_own_communicators(build_dir):
    output = run(*on_ranks(4, build_dir / "samples/embedding/teams")).stdout
    losses = dict(re.findall(r"rate x (\d) on 2 ranks: loss (.*)", output))
    assert losses.keys() == {"1", "3"} and losses["1"] != losses["3"]
    assert all(float(loss) < 0.001 for loss in losses.values())


def test_the_manuals_example_runs(bin_dir):
    Path("samples").symlink_to(ROOT / "samples")
    launcher = " ".join(MPIRUN).replace("--bind-to none", "")  # The example has that itself.
    script = f'mpirun() {{ command {launcher} "$@"; }}\n'
    script += "".join(examples("distributed.md", "sh"))
    path = f"{bin_dir}:{os.environ['PATH']}"
    output = run("bash", "-ec", script, env=os.environ | {"PATH": path}).stdout
    assert "2 ranks of" in output and Path("weights.safetensors").exists()


def test_the_benchmark_compares_ranks_with_one(build_dir):
    script = [sys.executable, ROOT / "tools/bench/ranks.py", "--build", build_dir]
    options = ["--model", "mlp", "--seconds", 0.05, "--rounds", 1, f"--mpirun={' '.join(MPIRUN)}"]
    assert re.search(r"\| 2 ranks \|.*\| \d+% \|", run(*script, *options).stdout)
