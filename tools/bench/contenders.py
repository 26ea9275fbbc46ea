"""Runs tinyc or a peer in a process of its own, and gives back what it measured."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SAMPLES = HERE.parents[1] / "samples" / "models"
# The rows in a step, as in the peers.
BATCHES = {"mlp": 32, "mnist": 512, "cifar": 128, "resnet50": 16, "gpt": 16}
# Networks that exist only in PyTorch, in peers/families.py.
CONVNETS = ("resnext", "convnext", "mobilenet", "small_batch", "unet2d", "unet3d", "transposed")
OTHERS = ("lora", "long_attention", "vit", "bert", "lstm", "embedding", "wide_mlp", "dilated")
IMPORTS = (*OTHERS, *CONVNETS)
# What the geometric mean is taken over.
FAMILIES = ("gpt", "resnet50", *IMPORTS)
TIMEOUT_SECONDS = 1800


class CannotRun(Exception):
    """A program is missing, failed, or printed no result."""


@dataclass
class Timing:
    step_ms: float
    start_s: float = 0  # tinyc's compilation, or a peer's first step
    peak_mib: float = 0
    version: str = ""


def failure(messages: str, status: int) -> CannotRun:
    lines = messages.strip().splitlines()
    return CannotRun(lines[-1] if lines else f"ended with status {status}")


def execute(*command: object, environment: Mapping[str, str] | None = None) -> str:
    try:
        result = subprocess.run(
            [str(word) for word in command],
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotRun(str(error)) from error
    if result.returncode:
        raise failure(result.stderr, result.returncode)
    return result.stdout


def parse(output: str) -> Any:
    try:
        return json.loads(output)
    except json.JSONDecodeError as error:
        raise CannotRun(f"printed no result: {output.strip()[-200:]!r}") from error


@dataclass
class Tinyc:
    build: Path
    scratch: Path
    flags: list[str]
    precision: str = "f32"
    compile_seconds: dict[Path, float] = field(default_factory=dict)

    def library(self, model: str, define: str) -> Path:
        library = self.scratch / f"{model}-{define}.so"
        if library not in self.compile_seconds:
            source, start = SAMPLES / f"{model}.json", time.perf_counter()
            flags = ["-D", define, "--precision", self.precision, *self.flags]
            execute(self.build / "bin/tinyc", source, "-o", library, *flags)
            self.compile_seconds[library] = time.perf_counter() - start
        return library

    def imported(self, python: Path, model: str) -> Path:
        library = self.scratch / f"{model}-imported.so"
        if library not in self.compile_seconds:
            package = HERE.parents[1] / "frontends" / "python"
            environment = {"TINYC": str(self.build / "bin/tinyc"), "PYTHONPATH": str(package)}
            command = [python, HERE / "peers/imported.py", model, library, self.precision]
            self.compile_seconds[library] = parse(execute(*command, environment=environment))
        return library

    def train(self, model: str, seconds: float, threads: int) -> Timing:
        return self.time(self.library(model, f"batch={BATCHES[model]}"), seconds, threads)

    def train_imported(self, python: Path, model: str, seconds: float, threads: int) -> Timing:
        return self.time(self.imported(python, model), seconds, threads)

    def time(self, library: Path, seconds: float, threads: int, *more: object) -> Timing:
        memory = self.scratch / "memory"
        # A child's own peak starts from its parent's size, and GNU time is far smaller than Python.
        measured = ["time", "--format=%M", f"--output={memory}", self.build / "bin/tinyc-run"]
        output = execute(
            *measured, "bench", library, "--seconds", seconds, "--threads", threads, *more
        )
        peak_mib = int(memory.read_text()) / 1024
        return Timing(parse(output)["step_ms"], self.compile_seconds[library], peak_mib)

    def predict(self, model: str, seconds: float) -> Timing:
        host = self.build / "tools/bench/predict_one_row"
        return Timing(**parse(execute(host, self.library(model, "batch=1"), seconds)))


@dataclass
class Peer:
    script: str
    models: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_pytorch(self) -> bool:
        return self.script == "torch_peer.py"

    def turns(self, python: Path, model: str, seconds: float, *more: object) -> Iterator[Timing]:
        """The process sleeps between its turns, so that it starts and compiles only once."""
        command = [python, HERE / "peers" / self.script, model, "--seconds", seconds]
        limit = ["timeout", "--foreground", TIMEOUT_SECONDS]
        words = [str(word) for word in (*limit, *command, *self.arguments, *more)]
        environment, pipe = {**os.environ, **self.environment}, subprocess.PIPE
        with tempfile.TemporaryFile("w+", errors="replace") as messages:
            try:
                process = subprocess.Popen(
                    words, stdin=pipe, stdout=pipe, stderr=messages, env=environment, text=True
                )
            except OSError as error:
                raise CannotRun(str(error)) from error
            with process:
                for line in process.stdout or ():
                    yield Timing(**parse(line))
                    print(file=process.stdin, flush=True)
            messages.seek(0)
            raise failure(messages.read(), process.returncode)


def pytorch(mode: str, *models: str, autocast: bool = False) -> Peer:
    arguments = ("--mode", mode, *(("--precision", "bf16") if autocast else ()))
    return Peer("torch_peer.py", models or (*BATCHES, *IMPORTS), arguments)


PEERS = {
    "torch-eager": pytorch("eager"),
    "torch-channels-last": pytorch("channels-last", "mnist", "cifar", "resnet50", *CONVNETS),
    "torch-compile": pytorch("compile"),
    "torch-autocast": pytorch("channels-last", autocast=True),
    "torch-compile-autocast": pytorch("compile", autocast=True),
    "jax": Peer("jax_peer.py", ("mlp", "mnist", "gpt"), environment={"JAX_PLATFORMS": "cpu"}),
    "tinygrad": Peer(
        "tinygrad_peer.py", ("mlp", "mnist"), environment={"DEV": "CPU", "CC": "clang-22"}
    ),
}
