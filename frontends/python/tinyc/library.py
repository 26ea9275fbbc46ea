"""Opening a compiled library, and what it says of itself."""

import ctypes
import os
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tinyc import abi
from tinyc.errors import SessionError

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Port:
    """An input, an output or a piece of state, as `tinyc_tensor` describes it."""

    name: str
    role: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    per_row: bool
    uses: int

    @property
    def is_weight(self) -> bool:
        return self.role in (abi.Role.PARAMETER, abi.Role.BUFFER)


def _port(tensor: abi.Tensor) -> Port:
    dtype, shape = np.dtype(abi.DTYPES[tensor.dtype]), tuple(tensor.shape[: tensor.rank])
    return Port(tensor.name.decode(), tensor.role, dtype, shape, bool(tensor.per_row), tensor.uses)


class Variant:
    """A model, compiled for one set of shapes."""

    def __init__(self, address: int) -> None:
        self.address = address
        self.api = abi.Model.from_address(address).api.contents
        info = self.api.describe(address).contents
        self.inputs = [_port(each.contents) for each in info.inputs[: info.input_count]]
        self.outputs = [_port(each.contents) for each in info.outputs[: info.output_count]]
        state = [_port(each.contents) for each in info.state[: info.state_count]]
        self.state = {port.name: port for port in state}
        self.metrics: list[str] = [name.decode() for name in info.metrics[: info.metric_count]]
        self.rows_per_step: int = info.batch * info.accumulate
        self.eval_batch: int = info.eval_batch
        self.uses: int = info.uses


def _check_whole(path: Path) -> None:
    """The loader would crash on a file that was cut short, whose table of sections is missing."""
    with path.open("rb") as file:
        header = file.read(64).ljust(64, b"\xff")
    offset, entry_bytes, count = struct.unpack_from("<Q10xHH", header, 40)
    if not header.startswith(b"\x7fELF"):
        raise SessionError(f"{path}: this is not a shared library; make one with -o NAME.so")
    if offset + entry_bytes * count > path.stat().st_size:
        raise SessionError(f"{path}: the library is cut short")


def open_library(path: FilePath) -> list[Variant]:
    """The library stays loaded until the process ends."""
    path = Path(path)
    _check_whole(path)
    # Under a name that it has seen, the loader would give the library that the file held then.
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "model.so")
        link.symlink_to(path.absolute())
        try:
            entry = ctypes.CDLL(str(link)).tinyc_entry
        except (OSError, AttributeError) as error:
            cause = str(error).removeprefix(f"{link}: ")
            raise SessionError(f"{path}: cannot open it as a library of tinyc's: {cause}") from None
    entry.restype = ctypes.c_void_p
    variants, address = [], entry()
    while address:
        model = abi.Model.from_address(address)
        if model.abi_version != abi.VERSION:
            raise SessionError(f"{path}: the library needs a newer tinyc package")
        variants.append(Variant(address))
        address = model.has("next_variant") and model.next_variant
    return variants
