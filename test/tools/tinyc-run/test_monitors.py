"""The log, the TensorBoard events and the progress display."""

import contextlib
import json
import os
import pty
import re
import subprocess
import termios

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.programs import read_log


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.jsonl"


def test_what_a_record_holds(train, log):
    train("--log", log, "--lr-scale", 2)
    steps, evaluation = read_log(log, "train"), read_log(log, "eval")[-1]
    assert list(evaluation) == ["event", "step", "loss", "metrics"]
    assert evaluation["metrics"] == {"accuracy": 1}
    cosine = 0.01 * (1 + np.cos(np.pi * np.arange(40) / 40))
    np.testing.assert_allclose([step["lr"] for step in steps], cosine[:, None], atol=1e-8)
    for step in steps:
        assert step["rows_per_s"] == pytest.approx(4000 / step["ms"], rel=1e-3)
        assert step["data_ms"] == 0 and step["gflops"] > 0 and step["peak_memory_bytes"] > 2**20


@pytest.mark.parametrize(
    "contents",
    [
        b"my notes",
        b'{"step": 1}\r{"step": 2}\r',
        pytest.param(b'{"a":' + b"[" * 10**6 + b"]" * 10**6 + b',"b":1}\n', id="deep"),
    ],
)
def test_a_file_that_is_no_log_is_not_continued(train, log, tmp_path, contents):
    train("--checkpoint", tmp_path / "state", "--stop-after", 10)
    log.write_bytes(contents)
    message = train("--resume", tmp_path / "state", "--log", log, status=1).stderr
    assert "log.jsonl: line 1: " in message and log.read_bytes() == contents


@pytest.mark.parametrize("ending", ["", "\r\n\r\n", "\n\0\0\0"])
def test_a_log_is_continued_however_it_ends(train, log, tmp_path, ending):
    train("--checkpoint", tmp_path / "state", "--stop-after", 5, "--log", log)
    log.write_text(log.read_text().rstrip() + ending)
    train("--resume", tmp_path / "state", "--stop-after", 7, "--log", log)
    assert [json.loads(line)["step"] for line in log.read_text().split()] == [*range(1, 8)]


def test_tensorboard_reads_a_resumed_run_as_one(train, log, tmp_path):
    watched = ["--log", log, "--tensorboard", tmp_path / "runs/a"]
    train(*watched, "--checkpoint", tmp_path / "state-{step}", "--stop-after", 35)
    train(*watched, "--resume", tmp_path / "state-20")
    events = EventAccumulator(str(tmp_path / "runs/a")).Reload()
    for tag, event, pick in [
        ("train/loss", "train", lambda record: record["loss"]),
        ("lr/0", "train", lambda record: record["lr"][0]),
        ("eval/accuracy", "eval", lambda record: record["metrics"]["accuracy"]),
    ]:
        expected = [(record["step"], np.float32(pick(record))) for record in read_log(log, event)]
        assert [(scalar.step, scalar.value) for scalar in events.Scalars(tag)] == expected
    assert len(events.Scalars("speed/data_ms")) == 40


def test_plain_lines_where_there_is_no_terminal(train):
    shown = train().stdout
    assert re.match(r"classifier: 1587 parameters, 30 rows, .*, \S+ KiB of memory\n", shown)
    assert re.search(
        r"^step 40/40  loss \S+  accuracy \S+  \S+ ms  \S+ GFLOP/s .* left$", shown, re.M
    )
    assert shown.count("\neval at step") == 4 and "\x1b" not in shown
    assert train("--quiet").stdout == ""


@pytest.mark.parametrize("width", [120, 40])
def test_a_bar_on_a_terminal(bin_dir, train, width):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, width))
    command, shown = [bin_dir / "tinyc-run", *train.words], b""
    with subprocess.Popen(command, stdout=terminal, env={"TERM": "xterm"}):
        os.close(terminal)
        with contextlib.suppress(OSError):  # how a terminal ends
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    frames = re.findall(r"\r\x1b\[K([^\r]*/40 [^\r]*)", shown.decode())
    assert max(map(len, frames)) < width
    assert re.match(r"\[#+\] 40/40  loss .* left$" if width > 100 else "40/40  loss", frames[-1])


def test_a_closed_pipe_does_not_lose_the_run(bin_dir, train, tmp_path):
    unread, pipe = os.pipe()
    os.close(unread)
    command = [bin_dir / "tinyc-run", *train.words, "--save", tmp_path / "weights"]
    subprocess.run(command, stdout=pipe, check=True)
    os.close(pipe)
    assert (tmp_path / "weights").exists()
