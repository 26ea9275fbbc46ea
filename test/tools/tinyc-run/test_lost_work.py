"""Neither a slip on the command line nor a failure in mid-run destroys what was trained."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file

from support.programs import read_log

LINE = {
    "inputs": {"x": {"shape": [2, 1]}, "y": {"shape": [2, 1]}},
    "graph": [
        {"op": "linear", "name": "fit", "in": "x", "out_features": 1},
        {"op": "mse_loss", "name": "loss", "in": ["fit", "y"]},
    ],
    "train": {
        "loss": "loss",
        "optimizer": {"type": "sgd", "lr": 0.1},
        "steps": 50,
        "sampler": "sequential",
    },
}
OUTPUTS = ["--checkpoint", "state", "--save", "weights"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not list(tmp_path.glob(".*"))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def metadata_of(path):
    with safe_open(path, "numpy") as file:
        return file.metadata()


def step_of(checkpoint):
    return int(metadata_of(checkpoint)["tinyc.step"])


@pytest.fixture
def line(tinyc_run, compile_model):
    """line(*arguments) fits a line to rows.npz, which it writes unless the test has."""

    def call(*arguments, command="train", **options):
        if not Path("rows.npz").exists():
            np.savez("rows.npz", x=np.float32([1, 2]), y=np.float32([2, 4]))
        return tinyc_run(command, compile_model(LINE), "--data", "rows.npz", *arguments, **options)

    return call


@pytest.fixture
def assert_saved(tinyc_run):
    """assert_saved(step, *command): the outputs are those of `command`, stopped after `step`."""

    def check(step, *command):
        assert step_of("state") == step
        alone = ["--checkpoint", "state-alone", "--save", "weights-alone", "--stop-after", step]
        tinyc_run(*command, *alone)
        for name in ("state", "weights"):
            np.testing.assert_equal(load_file(name), load_file(f"{name}-alone"))

    return check


# ---- The same command again ----


@pytest.mark.parametrize(("name", "latest"), [("state", "state"), ("s{step}0.st", "s250.st")])
def test_a_forgotten_resume_touches_nothing(train, name, latest):
    command = ["--checkpoint", name, "--log", "log", "--tensorboard", "events"]
    command += ["--save", "best", "--save-best", "loss:min"]
    train(*command, "--stop-after", 25)
    before = files()
    message = train(*command, "--stop-after", 1, status=1).stderr
    assert f"--resume {latest}," in message and "--overwrite" in message
    assert files() == before
    train(*command, "--stop-after", 1, "--overwrite")
    assert len(read_log("log", "train")) == 1


def test_other_names_and_empty_files_are_no_checkpoints(train):
    for name in ("state-x", "state-07", "state-"):
        Path(name).write_text("mine")
    Path("state-10").touch()
    train("--checkpoint", "state-{step}", "--stop-after", 10)
    assert step_of("state-10") == 10


@pytest.mark.parametrize(
    "arguments",
    [
        ["--resume", "mine", "--checkpoint", "theirs"],
        ["--resume", "mine", "--checkpoint", "at{step}"],
        ["--resume", "mine", "--save", "their-best", "--save-best", "loss:min"],
        ["--checkpoint", "new", "--save", "their-best", "--save-best", "loss:min"],
        ["--checkpoint", "their-best"],
        ["--save", "theirs"],
        ["--log", "theirs"],
    ],
    ids=" ".join,
)
def test_another_runs_files_need_overwrite(train, arguments):
    best = ["--save-best", "loss:min", "--stop-after", 15]
    train("--checkpoint", "mine", "--save", "my-best", *best)
    train("--checkpoint", "theirs", "--save", "their-best", *best, "--seed", 1)
    os.link("theirs", "at15")
    before = files()
    assert "--overwrite" in train(*arguments, status=1).stderr
    assert files() == before
    train(*arguments, "--overwrite")


def test_a_copy_of_the_checkpoint_may_be_resumed_over_it(train):
    train("--checkpoint", "state", "--stop-after", 5)
    Path("backup").write_bytes(Path("state").read_bytes())
    train("--resume", "backup", "--checkpoint", "state")
    assert step_of("state") == 40


def test_a_run_without_a_checkpoint_replaces_its_outputs_once_it_has_any(line):
    command = ["--save", "weights", "--log", "log"]
    line(*command)
    Path("weights").chmod(0o600)
    line(*command, "--steps", 3)
    assert len(read_log("log", "train")) == 3 and Path("weights").stat().st_mode & 0o777 == 0o600
    np.savez("rows.npz", x=np.float32([1, np.nan]), y=np.float32([2, 4]))
    before = files()
    assert "step 1: the loss is NaN" in line(*command, status=1).stderr
    assert files() == before


# ---- What stops a healthy run ----


def test_a_nan_that_spoils_the_evaluation_is_found_before_the_first_step(line):
    np.savez("held.npz", x=np.float32([1, np.nan]), y=np.float32([2, 4]))
    message = line("--eval-data", "held.npz", *OUTPUTS, "--log", "log", status=1).stderr
    assert "held.npz" in message and "row 1" in message
    assert {path.name for path in files()} == {"held.npz", "rows.npz"}


def test_a_nan_that_the_model_deals_with_is_accepted(tinyc_run, compile_model, data_file):
    filling = [
        {"op": "eq", "name": "known", "in": ["x", "x"]},
        {"op": "where", "name": "filled", "in": ["known", "x", 0]},
        {**LINE["graph"][0], "in": "filled"},
        LINE["graph"][1],
    ]
    data = data_file(x=np.float32([1, np.nan]), y=np.float32([2, 0]))
    given = ["--data", data, "--eval-data", data, "--steps", 200, "--require", "loss<0.01"]
    tinyc_run("train", compile_model({**LINE, "graph": filling}), *given)


@pytest.mark.parametrize(
    ("use", "value"), [("training", np.nan), ("training", 1e30), ("evaluation", 1e30)]
)
def test_a_row_that_spoils_the_loss(line, compile_model, assert_saved, use, value):
    good = {"x": np.float32([1, 2] * 4), "y": np.float32([2, 4] * 4)}
    np.savez("good.npz", **good)
    good["x"][7] = value
    np.savez("rows.npz" if use == "training" else "held.npz", **good)
    held = ["--eval-data", "held.npz", "--eval-every", 3] if use == "evaluation" else []
    result = line(*held, *OUTPUTS, status=1)
    assert "loss is" in result.stderr and "the last checkpoint is state" in result.stdout
    assert_saved(3, "train", compile_model(LINE), "--data", "good.npz")


def test_a_bad_label_in_the_evaluation(tinyc_run, train, colours, data_file, assert_saved):
    wrong = data_file(image=colours["image"], label=colours["label"] + 1)
    command = train.words[:4]
    assert wrong.name in tinyc_run(*command, "--eval-data", wrong, *OUTPUTS, status=1).stderr
    assert_saved(10, *command)
    train("--resume", "state", "--log", "log")
    assert [record["step"] for record in read_log("log", "eval")] == [10, 20, 30, 40]


@pytest.mark.parametrize("fault", ["label", "picture"])
def test_a_bad_training_row(tinyc_run, classifier, colours, data_file, assert_saved, fault):
    def write(name, row):
        """The rows, with a fault in one of them."""
        if fault == "label":
            return data_file(**colours | {"label": colours["label"] + 3 * (np.arange(30) == row)})
        for at, (image, label) in enumerate(zip(*colours.values(), strict=True)):
            Path(f"{name}/{label}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(f"{name}/{label}/{at:02}.png")
        for path in Path(name).glob(f"*/{row:02}.png"):
            path.write_bytes(path.read_bytes()[:60])
        return name

    command, bad = ["train", classifier(), "--data"], write("bad", 17)
    assert str(bad) in tinyc_run(*command, bad, *OUTPUTS, "--log", "log", status=1).stderr
    assert_saved(len(read_log("log", "train")), *command, write("good", 99))


def test_a_full_log(train, assert_saved):
    assert "/dev/full: cannot write" in train(*OUTPUTS, "--log", "/dev/full", status=1).stderr
    assert_saved(1, *train.words)


def test_events_that_outgrow_the_disk(line, compile_model, assert_saved):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    message = line(*OUTPUTS, "--tensorboard", "events", status=1, preexec_fn=limit).stderr
    assert "events.out" in message and "File too large" in message
    assert 1 < step_of("state") < 50
    assert_saved(step_of("state"), "train", compile_model(LINE), "--data", "rows.npz")


def test_a_full_standard_output_stops_nothing(bin_dir, train, assert_saved):
    with Path("/dev/full").open("w") as full:
        subprocess.run([bin_dir / "tinyc-run", *train.words, *OUTPUTS], stdout=full, check=True)
    assert_saved(40, *train.words)


def test_a_checkpoint_that_fails_leaves_the_weights(train):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12000, 12000))

    (message,) = train(*OUTPUTS, status=1, preexec_fn=limit).stderr.splitlines()
    assert "error: state: cannot write: File too large" in message
    train("--save", "alone", "--stop-after", 10)
    assert Path("weights").read_bytes() == Path("alone").read_bytes()


# ---- Files that change under a run ----

WIDTH = 2**20
WIDE = {
    "inputs": {"x": {"shape": [2, WIDTH], "dtype": "u8"}},
    "parameters": {"w": {"shape": [1]}},
    "graph": [
        {"op": "slice", "name": "last", "in": "x", "dim": 1, "start": WIDTH - 1, "end": WIDTH},
        {"op": "sub", "in": ["w", "last"]},
        {"op": "square", "name": "loss"},
    ],
    "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.01}, "steps": 10**9},
}


def write_wide(path, rows, first, mode="w+"):
    """A sparse file, whose rows end in the numbers from `first` on."""
    array = np.lib.format.open_memmap(path, mode, "u1", (rows, WIDTH))
    with Path(path).open("r+b", buffering=0) as file:
        for row in range(rows):
            file.seek(array.offset + (row + 1) * WIDTH - 1)
            file.write(bytes([first + row % 100]))


@pytest.mark.parametrize("rows", [4, 300], ids=["copied", "read in batches"])
@pytest.mark.parametrize("change", ["cut", "overwritten"])
def test_a_mapped_file_that_changes(bin_dir, compile_model, assert_saved, rows, change):
    write_wide("x.npy", rows, 1)
    os.utime("x.npy", (0, 0))
    command = ["train", compile_model(WIDE), "--data", "x.npy", "--threads", "2"]
    words = [bin_dir / "tinyc-run", *command, *OUTPUTS, "--log", "/dev/stdout", "--quiet"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        first = run.stdout.readline()
        if change == "cut":
            os.truncate("x.npy", 200)
        else:
            write_wide("x.npy", rows, 150, "r+")
        last, message = (first + run.stdout.read()).splitlines()[-1], run.stderr.read()
    assert run.returncode == 1 and "x.npy: the file was changed" in message
    write_wide("x.npy", rows, 1)
    assert_saved(json.loads(last)["step"], *command)


def test_rows_read_in_batches_are_those_of_a_copy(tinyc_run, compile_model):
    write_wide("x.npy", 300, 1)
    np.save("ends.npy", np.uint8(1 + np.arange(300) % 100))
    narrow = WIDE | {"inputs": {"last": {"shape": [2, 1], "dtype": "u8"}}}
    narrow["graph"] = WIDE["graph"][1:]
    for model, data in ((WIDE, "x.npy"), (narrow, "ends.npy")):
        given = ["--data", data, "--eval-data", data, "--steps", 160, "--log", f"{data}.log"]
        tinyc_run("train", compile_model(model), *given)
    for event in ("train", "eval"):
        logs = (read_log(f"{name}.npy.log", event) for name in ("x", "ends"))
        np.testing.assert_allclose(*([record["loss"] for record in log] for log in logs), 1e-5)


def test_a_file_cut_under_the_kernels_is_named(bin_dir, compile_model):
    np.save("x.npy", np.ones(2**19, "f4")), np.save("y.npy", np.ones(2**19, "f4"))
    os.mkfifo("pipe")
    library = compile_model(LINE | {"config": {"eval_batch": 2**18}})
    words = [bin_dir / "tinyc-run", "eval", library, "--data", "x=x.npy", "--data", "y=pipe"]
    with subprocess.Popen([*words, "--threads", "4"], stderr=subprocess.PIPE, text=True) as run:
        # The runner has mapped the first file by the time that it opens the second.
        with Path("pipe").open("wb") as pipe:
            os.truncate("x.npy", 2**19)
            pipe.write(Path("y.npy").read_bytes())
        message = run.stderr.read()
    assert run.returncode == 1 and "x.npy: the file was changed" in message


# ---- Divergence ----


@pytest.mark.parametrize("scale", [30, 1e4, 1e12])
@pytest.mark.parametrize(
    "when", [["--checkpoint-every", 1], ["--eval-data", "rows.npz", "--eval-every", 1]], ids=str
)
def test_a_run_that_diverges_leaves_a_finite_checkpoint(line, scale, when):
    line(*OUTPUTS, "--stop-after", 1)
    weights = Path("weights").read_bytes()
    assert (
        "loss is"
        in line("--resume", "state", *OUTPUTS, *when, "--lr-scale", scale, status=1).stderr
    )
    assert np.isfinite(json.loads(line("--resume", "state", command="eval").stdout)["loss"])
    assert Path("weights").read_bytes() == weights


def test_a_last_step_that_diverges_replaces_nothing(line):
    line(*OUTPUTS, "--stop-after", 1)
    before = files()
    given = ["--resume", "state", *OUTPUTS, "--lr-scale", 1e25, "--stop-after", 2]
    assert "step 2: the weights have diverged" in line(*given, status=1).stderr
    assert files() == before


# ---- Resuming on other data ----


def test_other_rows_of_the_same_size_are_noticed(tinyc_run, train, colours, data_file):
    train("--checkpoint", "state", "--stop-after", 5)
    same = data_file(**colours)
    other = data_file(**{name: rows[::-1] for name, rows in colours.items()})

    def warnings(training, evaluation):
        given = ["--data", training, "--eval-data", evaluation, "--resume", "state"]
        return tinyc_run(*train.words[:2], *given).stderr

    assert warnings(same, same) == ""
    assert "state: the training data differs" in warnings(other, same)
    assert "state: the evaluation data differs" in warnings(same, other)
