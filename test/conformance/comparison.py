"""Runs one case through tinyc and through PyTorch, and compares the numbers."""

import copy
import functools
import itertools
import json
import subprocess
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from conformance.reference import Model
from conformance.reference_training import reported_names
from support import programs

BUFFERS = ("running_mean", "running_var", "num_batches_tracked")
KEEP_GRADS = "--keep-grads"
# The ops that sum, and so round differently in each implementation.
SUMS = ("linear", "conv", "matmul", "einsum", "attention", "_norm", "sum", "mean", "avg_pool")
# In float32 roundings of a tensor's typical value. Winograd's method reaches the largest.
DISTURBANCES = [1, 2, 4, 8] * 8


class Failure(Exception):
    """A program failed, or gave something of the wrong form."""

    build = ()  # the flags of the build at fault

    def of(self, build):
        failure = type(self)(f"[{' '.join(build) or 'as shipped'}] {self}")
        failure.build = build
        return failure


class Mismatch(Failure):
    """The programs ran, and a number is off."""


@dataclass
class Settings:
    bin: Path
    flags: list = field(default_factory=list)  # for every compilation
    runner: list = field(default_factory=list)  # by default, the tinyc-run in `bin`
    timeout: float = 120  # seconds for each program
    loosen: float = 1
    seed: int = 0
    # Each case is compiled once per entry. Keeping the gradients changes what can be fused.
    builds: tuple = ((KEEP_GRADS,), ())


def run(*command, timeout):
    try:
        return programs.run(*command, status=None, timeout=timeout)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"{Path(command[0]).name} did not end within {timeout:g} s") from error
    except OSError as error:
        raise Failure(str(error)) from error


def succeed(*command, timeout):
    result = run(*command, timeout=timeout)
    if result.returncode:
        program, message = Path(command[0]).name, result.stderr.strip()[:400]
        raise Failure(f"{program} ended with status {result.returncode}: {message}")
    return result.stdout


def draw(case):
    """Return starting weights and data."""
    model = Model(case.spec, case.defines)
    weights, data = {}, {}
    for name, initial in model.state.items():
        tensor = initial.detach()
        if name in case.values:
            tensor = torch.tensor(case.values[name], dtype=tensor.dtype).reshape(tensor.shape)
        elif tensor.is_floating_point() and tensor.min() == tensor.max():
            tensor = tensor + 0.2 * torch.rand_like(tensor)  # ones and zeros would hide faults
        weights[name] = tensor.contiguous()
    for name, spec in model.inputs(True).items():
        (batch, *row), dtype = spec["shape"], spec["dtype"]
        shape = [4 * batch + case.short_batch * short_rows(batch), *row]
        if name in case.values:
            data[name] = torch.tensor(case.values[name], dtype=dtype).reshape(-1, *row)
        elif dtype.is_floating_point:
            data[name] = torch.randn(shape)
        else:
            bound = {torch.uint8: 256, torch.bool: 2}.get(dtype, case.classes)
            data[name] = torch.randint(bound, shape).to(dtype)
    return weights, data


def short_rows(batch):
    """The size of a case's short last batch."""
    return 1 + batch // 3


def labelled(kind, values):
    return {f"{kind} {name}": torch.as_tensor(value) for name, value in values.items()}


def changes(state, weights):
    return {name: tensor.detach().double() - weights[name] for name, tensor in state.items()}


def expected(case, weights, data, dtype, roundings=0):
    """What PyTorch computes in `dtype`, with each sum disturbed by so many float32 roundings."""

    def disturb(op, result):
        if not roundings or not any(word in op for word in SUMS) or not result.is_floating_point():
            return result
        noise = torch.randn_like(result) * (result != 0)
        return result + noise * (roundings * 2**-24 * rms(result))

    torch.set_default_dtype(dtype)
    try:
        model = Model(case.spec, case.defines, disturb)
        model.load(weights)
        # An output may be a view of a parameter, which training then changes.
        outputs = {name: tensor.clone() for name, tensor in model.predict(data).items()}
        results = labelled("output", outputs) | labelled("eval", model.evaluate(data))
        losses, rates, grads, metrics = model.train(data, case.steps)
        results |= {"losses": torch.tensor(losses), "rates": torch.tensor(rates)}
        results |= labelled("metric", metrics) | labelled("grad", grads)
        return results | labelled("change", changes(model.state, weights))
    finally:
        torch.set_default_dtype(torch.float32)


def observed(case, weights, data, folder, settings, build):
    """What the library compiled with the flags `build` computes, under the keys of `expected`."""
    library, log = folder / "model.so", folder / "log.jsonl"
    outputs, trained, grads = (folder / f"{n}.safetensors" for n in ("outputs", "trained", "grads"))
    flags = [*programs.define_flags(case.defines), *settings.flags, *build]
    compiler = settings.bin / "tinyc"
    succeed(compiler, folder / "model.json", "-o", library, *flags, timeout=settings.timeout)

    def runner(command, *arguments):
        given = ["--load", folder / "weights.safetensors"]
        given += ["--data", folder / "data.safetensors"] if data else []
        program = settings.runner or [settings.bin / "tinyc-run"]
        return succeed(*program, command, library, *given, *arguments, timeout=settings.timeout)

    recipe, results = case.spec["train"], {}
    if "outputs" in case.spec:
        runner("predict", "--out", outputs)
        results |= labelled("output", load_file(outputs))
    record = json.loads(runner("eval").strip().splitlines()[-1])
    results |= labelled(
        "eval", {recipe.get("loss", "loss"): record["loss"], **record.get("metrics", {})}
    )

    log.unlink(missing_ok=True)
    save_grads = ["--save-grads", grads] if KEEP_GRADS in build else []
    runner("train", "--steps", case.steps, "--save", trained, "--log", log, *save_grads)
    steps = programs.read_log(log, "train")
    results["losses"] = torch.tensor([step["loss"] for step in steps])
    results["rates"] = torch.tensor([step["lr"] for step in steps])
    for name in reported_names(recipe):
        results[f"metric {name}"] = torch.tensor([step["metrics"][name] for step in steps])
    state = load_file(trained)
    for name, tensor in state.items():
        if name not in weights or tensor.shape != weights[name].shape:
            raise Failure(f"saved an unexpected tensor: {name} {list(tensor.shape)}")
    results |= labelled("change", changes(state, weights))
    return results | labelled("grad", load_file(grads) if save_grads else {})


def rms(tensor):
    return float(tensor.detach().double().square().mean().sqrt())


def family(key):
    """Names the tensors of one scale: a true zero among them is judged against the largest."""
    return key.partition(" ")[0], next((buffer for buffer in BUFFERS if buffer in key), "")


def compare(got, wanted, single, weights, tolerance, reference=None):
    """`single` is PyTorch's float32 result. A few times its error is allowed, for rounding.

    With `reference`, that is what `got` must be near, and `wanted` only sets how near.
    """
    largest = {}
    for key, want in wanted.items():
        largest[family(key)] = max(largest.get(family(key), 0), rms(want))
    for key, want in wanted.items():
        if key not in got or got[key].shape != want.shape:
            found = list(got[key].shape) if key in got else "nothing"
            raise Failure(f"{key}: wanted shape {list(want.shape)}, got {found}")
        kind, _, name = key.partition(" ")
        floor = 1e-2 * tolerance * largest[family(key)]
        if kind == "change":
            floor += 2e-7 * rms(weights[name])
        elif kind != "rates":
            floor += 1e-6
        allowed = tolerance * rms(want) + 5 * rms(single[key].double() - want.double()) + floor
        error = rms(got[key].double() - (reference or wanted)[key].double())
        if not error <= allowed:
            raise Mismatch(f"{key}: error {error:.3g}, allowed {allowed:.3g}, size {rms(want):.3g}")


def judge(got, exact, single, weights, tolerance, disturbed):
    """Raise a Mismatch unless `got` agrees with `exact`, or with one of the results `disturbed`.

    Rounding can tip a ReLU or a maximum the other way. So the reference may take the other side of
    a kink, if a disturbance of the size of rounding takes it there. Returns how many it tried.
    """
    first = None
    for tries, reference in enumerate(itertools.chain([exact], disturbed)):
        try:
            compare(got, exact, single, weights, tolerance, reference)
            return tries
        except Mismatch as mismatch:
            first = first or mismatch
    raise first


def prepare(case, folder, seed, number=0):
    """Write the model and one draw of its weights and data, and return all three."""
    case = copy.deepcopy(case)
    case.spec["train"]["sampler"] = "sequential"
    (folder / "model.json").write_text(json.dumps(case.spec, indent=1))
    torch.manual_seed(zlib.crc32(f"{case.name} {seed} {number}".encode()))
    weights, data = draw(case)
    save_file(weights, folder / "weights.safetensors")
    save_file(data, folder / "data.safetensors")
    return case, weights, data


def check_case(case, folder, settings, note=print):
    """Raise Failure unless every build of the case agrees with PyTorch, on one draw of its data."""
    case, weights, data = prepare(case, folder, settings.seed)
    exact = expected(case, weights, data, torch.float64)
    single = expected(case, weights, data, torch.float32)

    @functools.cache
    def disturbed(number):
        torch.manual_seed(number)
        return expected(case, weights, data, torch.float64, DISTURBANCES[number])

    for build in settings.builds:
        hidden = () if KEEP_GRADS in build else "grad "
        wanted = {key: tensor for key, tensor in exact.items() if not key.startswith(hidden)}
        others = map(disturbed, range(0 if case.values else len(DISTURBANCES)))
        try:
            got = observed(case, weights, data, folder, settings, build)
            if tries := judge(
                got, wanted, single, weights, case.tolerance * settings.loosen, others
            ):
                note(f"note {case.name}: agrees past a kink, on disturbance {tries}")
        except Failure as failure:
            raise failure.of(build) from failure
        except (KeyError, OSError, json.JSONDecodeError) as error:  # a missing file or field
            raise Failure(repr(error)).of(build) from error


def check_refusal(bad_model, folder, settings):
    """Raise Failure unless tinyc refuses the model, says why, and spares the old output."""
    text, words = bad_model
    model, library, previous = folder / "model.json", folder / "model.so", "the previous build"
    model.write_text(text)
    library.write_text(previous)
    result = run(settings.bin / "tinyc", model, "-o", library, *settings.flags, timeout=10)
    message = result.stderr.replace(str(folder), "").strip()
    missing = [word for word in [model.name, *words] if word not in message]
    if result.returncode != 1 or missing or len(message) > 4000:
        raise Failure(f"status {result.returncode}, message lacks {missing}: {message[:200]}")
    if library.read_text(errors="replace") != previous:
        raise Failure("the old output was damaged")
