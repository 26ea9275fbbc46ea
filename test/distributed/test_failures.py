"""What goes wrong on one rank ends them all, with one message. A hang is a timeout."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from support.mpi import on_ranks, one_rank_each, said_by_ranks
from support.programs import read_log, run
from support.rank_models import FLATTEN, classifier, rows

# Its rows come in order, and a black pixel makes its loss NaN.
FRAGILE = classifier(
    {"op": "log"}, FLATTEN, optimizer={"type": "sgd", "lr": 1e-3}, sampler="sequential"
)


@pytest.fixture
def command(runner, compile_model):
    return [runner, "train", compile_model(FRAGILE), "--quiet"]


def bright_rows(count=96):
    data = rows(count)
    data["image"] |= 128
    return data


def message_of(*words, status=1, **settings):
    (line,) = said_by_ranks(run(*words, status=status, **settings).stderr).splitlines()
    return line.removeprefix("tinyc-run: error: ")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("label", 3, "step 3: a class of 'loss'"), ("image", 0, "step 3: the loss is NaN")],
)
def test_a_bad_row_saves_the_step_before(command, data_file, name, value, message):
    data = bright_rows()
    good = ["--data", data_file(**data), "--checkpoint", "good", "--stop-after", 2]
    run(*on_ranks(3, *command, *good, "--save", "good-weights"))
    data[name][2 * 24 + 17] = value  # The last rank's, in the third step.
    bad = ["--data", data_file(**data), "--checkpoint", "bad"]
    assert message in message_of(*on_ranks(3, *command, *bad, "--save", "weights"))
    np.testing.assert_equal(load_file("bad"), load_file("good"))
    assert Path("weights").read_bytes() == Path("good-weights").read_bytes()


def test_divergence_leaves_a_finite_checkpoint(runner, compile_model, data):
    command = [runner, "train", compile_model(classifier(FLATTEN)), "--data", data, "--quiet"]
    run(*on_ranks(2, *command, "--checkpoint", "state", "--stop-after", 1))
    before = Path("state").read_bytes()
    command += ["--resume", "state", "--checkpoint", "state", "--checkpoint-every", 1]
    message_of(*on_ranks(2, *command, "--lr-scale", 3e38, "--save", "weights"))
    assert Path("state").read_bytes() == before and not Path("weights").exists()


def test_a_forgotten_resume_and_a_full_log(command, data_file):
    command += ["--data", data_file(**bright_rows()), "--checkpoint", "state"]
    assert "/dev/full" in message_of(*on_ranks(2, *command, "--log", "/dev/full"))
    before = Path("state").read_bytes()
    assert "--overwrite" in message_of(*on_ranks(2, *command))
    assert Path("state").read_bytes() == before


def test_a_mapped_file_that_changes_under_one_rank(command, data_file):
    files = [data_file(**bright_rows(8000)) for _ in range(2)]
    assert files[1].stat().st_size > 2**20
    command += ["--steps", 10**9, "--lr-scale", 0, "--save", "weights", "--log", "log"]
    words = one_rank_each(*([*command, "--data", file] for file in files))
    with subprocess.Popen([*map(str, words)], stderr=subprocess.PIPE, text=True) as job:
        while job.poll() is None and not Path("log").exists():
            time.sleep(0.01)
        os.truncate(files[1], 100)
        _, errors = job.communicate(timeout=600)
    assert job.returncode == 1 and f"rank 1: {files[1]}: the file was changed" in errors
    assert load_file("weights")


def test_a_bad_row_in_one_ranks_evaluation(command, data_file):
    held_out = bright_rows(20)
    held_out["label"][8] = -1
    options = ["--data", data_file(**bright_rows()), "--eval-data", data_file(**held_out)]
    message = message_of(*on_ranks(2, *command, *options, "--save", "weights"))
    assert message.startswith("rank 1: ") and "in rows 7 to 13" in message
    assert load_file("weights")


def test_a_rank_reads_only_its_own_files(runner, compile_model, image_folder):
    """Rank 0 has good copies of the files that it needs, and nothing else."""
    own = image_folder.with_name("own")
    for row in range(48):
        name = f"{row % 3}/{row // 3:02}.png"
        (own / name).parent.mkdir(parents=True, exist_ok=True)
        (own / name).write_bytes((image_folder / name).read_bytes()[: None if row % 16 < 8 else 40])
    command = [runner, "train", compile_model(classifier(FLATTEN, sampler="sequential"))]
    run(*one_rank_each([*command, "--data", own], [*command, "--data", image_folder]))
    message = message_of(*on_ranks(2, *command, "--data", own))
    assert message.startswith(f"rank 1: {own}/2/02.png")


def test_a_file_that_one_rank_lacks(command, data_file):
    data = data_file(**bright_rows())
    message = message_of(*one_rank_each(*([*command, "--data", each] for each in (data, "gone"))))
    assert message.startswith("rank 1: gone: ")


def test_what_fails_on_all_ranks_is_said_once(command, data_file):
    assert "--steps" in message_of(*on_ranks(3, *command, "--steps", "many"), status=2)
    data = data_file(**bright_rows())
    options = ["--data", data, "--eval-data", data, "--require", "loss<=0"]
    assert message_of(*on_ranks(3, *command, *options), status=3).startswith("--require")
    too_few = data_file(**bright_rows(23))
    assert "fewer than the 24 of one step" in message_of(*on_ranks(3, *command, "--data", too_few))


def test_a_checkpoint_that_cannot_be_written(command, data_file):
    Path("at2").mkdir()
    options = ["--data", data_file(**bright_rows()), "--checkpoint-every", 1]
    message = message_of(*on_ranks(2, *command, *options, "--checkpoint", "at{step}"))
    assert message.startswith("rank 0: at2: ")
    assert load_file("at1") and not Path("at3").exists()


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        (["--seed", 5], "the seed: 0 on one, and 5 on another"),
        (["--steps", 3], "the run's length: 3 on one, and 12 on another"),
        (["--data", "more"], "the number of training rows: 96 on one, and 100 on another"),
        (["--load", "other"], "their weights"),
        (["--resume", "finished"], "the steps done so far: 0 on one, and 12 on another"),
    ],
)
def test_ranks_must_agree(command, data_file, options, difference):
    command += ["--data", data_file(**bright_rows())]
    save_file(bright_rows(4), "more")
    run(*command, "--save", "other", "--checkpoint", "finished")
    message = message_of(*one_rank_each(command, command + options))
    assert message.startswith(f"the ranks differ in {difference}")


def test_ranks_must_run_the_same_code(runner, library_for, data):
    libraries = library_for("dropout", batch=8), library_for("dropout", "--arch", "x86-64")
    commands = ([runner, "train", library, "--data", data] for library in libraries)
    assert "differ in their compiled model" in message_of(*one_rank_each(*commands))


@pytest.mark.parametrize(("wanted", "given"), [(1, 2), (2, 3), (2, 1)])
def test_a_recipe_may_state_its_ranks(runner, compile_model, data, wanted, given):
    library = compile_model({**FRAGILE, "config": {**FRAGILE["config"], "ranks": wanted}})
    message = message_of(*on_ranks(given, runner, "train", library, "--data", data))
    assert (
        f"for {wanted} rank" in message and f"has {given}; compile with -D ranks={given}" in message
    )


def signal_the_second_rank(command, number):
    """Returns the job's status and its output."""
    words = one_rank_each(command, ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *command])
    with subprocess.Popen([*map(str, words)], stdout=subprocess.PIPE, text=True) as job:
        while job.poll() is None and not Path("state").exists():
            time.sleep(0.01)
        os.kill(int(Path("pid").read_text()), number)
        output, _ = job.communicate(timeout=600)
    return job.returncode, output


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_one_rank(runner, library_for, train, data, number):
    library = library_for("dropout", batch=8)
    options = ["--data", data, "--steps", 10**9, "--lr-scale", 0.01]
    outputs = ["--checkpoint", "state", "--checkpoint-every", 3, "--log", "log"]
    status, output = signal_the_second_rank([runner, "train", library, *options, *outputs], number)
    assert status == 128 + number
    if number == signal.SIGTERM:
        assert f"interrupted after step {len(read_log('log', 'train'))};" in output

    options += ["--stop-after", Path("log").read_bytes().count(b"\n") + 2]
    resumed = train(2, library, *options, "--resume", "state")
    np.testing.assert_equal(resumed.tensors, train(2, library, *options).tensors)


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_rank_without_mpi_does_not_train_alone(command, data_file, variable):
    command += ["--data", data_file(**bright_rows()), "--save", "weights"]
    message = message_of(*command, env={variable: "4", "TINYC_MPI": "/absent/mpi.so"})
    assert f"{variable} says that this is one of 4 ranks, and MPI cannot be loaded" in message
    assert not Path("weights").exists()
    run(*command, env={variable: "4", "TINYC_MPI": "none"})


def test_a_launcher_that_mpi_does_not_know(command, data_file):
    command += ["--data", data_file(**bright_rows())]
    message = message_of(*on_ranks(1, "env", "OMPI_COMM_WORLD_SIZE=4", *command))
    assert "one of 4 ranks, and MPI finds 1" in message
