"""Checks a library that is timed, at its full size, against the same model on the CPU.

Rounding moves the weights of a deep network by no fixed amount. So the measure is how far the CPU's
own run in bf16 ends from its run in f32.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from contenders import CannotRun, execute, parse

STEPS = 2
# Of that distance, and of a tensor's own size.
MOST_DISTANCE, FLOOR = 3, 1e-6
DTYPES = {"f32": torch.float32, "i64": torch.int64, "i32": torch.int32, "u8": torch.uint8}


def train(prefix: Sequence[str], runner: Path, library: Path) -> dict[str, Tensor]:
    """The weights after a few steps, on rows that depend on nothing but the model's shapes."""
    info, generator = parse(execute(*prefix, runner, "info", library, "--json")), torch.Generator()
    data = {}
    for port in info["inputs"]:
        shape = [STEPS * port["shape"][0], *port["shape"][1:]]
        values = torch.randint(port.get("classes") or 256, shape, generator=generator)
        data[port["name"]] = values.to(DTYPES[port["dtype"]])
    with tempfile.TemporaryDirectory() as folder:
        rows, weights = Path(folder) / "rows.safetensors", Path(folder) / "weights.safetensors"
        save_file(data, rows)
        length = ["--steps", 100, "--stop-after", STEPS]
        execute(*prefix, runner, "train", library, "--data", rows, *length, "--save", weights)
        return {name: tensor.clone() for name, tensor in load_file(weights).items()}


def compare(got: dict[str, Tensor], exact: dict[str, Tensor], coarse: dict[str, Tensor]) -> None:
    for name, wanted in exact.items():
        error = float((got[name] - wanted).float().norm())
        limit = MOST_DISTANCE * float((coarse[name] - wanted).float().norm())
        limit += FLOOR * float(wanted.float().norm())
        if not error <= limit:
            raise CannotRun(f"{name} is {error:.3g} from the CPU's, and may be {limit:.3g}")
