"""Where a run's batches come from: rows in memory, which the library samples, or a loader."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, TensorDataset

from tinyc.batches import Batch, Spreader
from tinyc.engines import Training
from tinyc.handle import Record
from tinyc.programs import StepOptions

#: Gets each step's record and whether it ends an epoch. True ends the run.
OnStep = Callable[[Record, bool], bool]


class Source(Protocol):
    #: None if it is not known.
    steps_per_epoch: int | None

    def run(self, on_step: OnStep, steps_left: int) -> None:
        """`steps_left` is 0 if it is not known."""

    def place(self) -> Any:
        """Where it is in the data, as JSON."""

    def go_to(self, place: Any) -> None: ...


def rows_of(data: Any, spreader: Spreader) -> Batch | None:
    """All the rows as one batch, if the data is tensors or arrays."""
    data = data.tensors if isinstance(data, TensorDataset) else data
    parts = data if isinstance(data, tuple | list) else [data]
    is_rows = isinstance(data, Mapping) or any(isinstance(p, Tensor | np.ndarray) for p in parts)
    if not is_rows:
        if isinstance(data, Dataset) or not isinstance(data, Iterable):
            raise TypeError(f"give tensors, arrays or a DataLoader, not a {type(data).__name__}")
        return None
    rows = spreader.of_item(data)
    if not rows.length:
        shapes = [[*tensor.shape] for tensor in rows.tensors]
        raise ValueError(f"the data's tensors must have the same number of rows, not {shapes}")
    return rows


def batches_of(data: Any, spreader: Spreader, batch_size: int) -> Iterator[Batch]:
    """Every row once, in order."""
    if rows := rows_of(data, spreader):
        starts = range(0, rows.length or 0, batch_size)
        return (rows.cut(start, start + batch_size) for start in starts)
    return map(spreader.of_item, data)


class RowSource:
    """The whole run is one call of the library, whose order of rows follows from the step."""

    def __init__(self, engine: Training, rows: Batch, batch_size: int, options: StepOptions):
        self._engine, self._rows, self._options = engine, rows, options
        self._length = rows.length or 0
        self._example = rows.cut(0, batch_size)
        self._epoch = self._length // (batch_size * options.accumulate)
        self.steps_per_epoch: int | None = self._epoch
        if not self._epoch:
            raise ValueError(
                f"the data has {self._length} rows, fewer than the "
                f"{batch_size * options.accumulate} of one step"
            )
        self._taken, self._has_ended = 0, False

    def run(self, on_step: OnStep, steps_left: int) -> None:
        end = self._taken + steps_left
        while not self._has_ended:
            self._run_in_one_program(on_step, end - self._taken)

    def _run_in_one_program(self, on_step: OnStep, steps: int) -> None:
        programs = self._engine.programs
        program = programs.training(self._example, self._options)

        def on_record(record: Record) -> bool:
            self._taken += 1
            self._has_ended = on_step(record, self._taken % self._epoch == 0)
            if self._has_ended or programs.training(self._example, self._options) is not program:
                return True
            self._engine.enter(program)
            return False

        handle = self._engine.enter(program)
        handle.realize(self._rows.rows(self._length), None, on_record, steps=handle.steps + steps)

    def place(self) -> Any:
        return {"taken": self._taken, "epoch": self._epoch}

    def go_to(self, place: Any) -> None:
        if place.get("epoch") != self._epoch:
            raise ValueError("the checkpoint is from a run on other data, or at another batch size")
        self._taken = place["taken"]


class LoaderSource:
    def __init__(self, engine: Training, loader: Any, spreader: Spreader, options: StepOptions):
        self._engine, self._loader, self._spreader = engine, loader, spreader
        self._options = options
        is_stream = isinstance(loader, DataLoader) and not isinstance(loader.dataset, Sized)
        self.steps_per_epoch = None
        if isinstance(loader, Sized) and not is_stream:
            self.steps_per_epoch = -(-len(loader) // options.accumulate)
        self._generator = getattr(loader, "generator", None) or torch.default_generator
        #: The steps of this epoch, and the random state from which its order follows.
        self._taken, self._order = 0, self._generator.get_state()

    def _steps(self) -> Iterator[list[Any]]:
        items = iter(self._loader)
        while group := [*islice(items, self._options.accumulate)]:
            yield group

    def run(self, on_step: OnStep, steps_left: int) -> None:
        while True:
            steps = islice(self._steps(), self._taken, None)
            if not (items := next(steps, None)):
                raise ValueError("the data gives no more batches, and the run has not ended")
            while items:
                batches = [*map(self._spreader.of_item, items)]
                options = replace(self._options, accumulate=len(batches))
                record = self._engine.step(batches, options)
                self._taken += 1
                if not (items := next(steps, None)):
                    self._taken = 0
                if on_step(record, not items):
                    return
            self._order = self._generator.get_state()

    def place(self) -> Any:
        order = self._order if self._taken else self._generator.get_state()
        return {"taken": self._taken, "order": base64.b64encode(order.numpy().data).decode()}

    def go_to(self, place: Any) -> None:
        if "order" not in place:
            raise ValueError("the checkpoint is from a run on tensors, not on a loader")
        self._taken = place["taken"]
        self._order = torch.tensor([*base64.b64decode(place["order"])], dtype=torch.uint8)
        self._generator.set_state(self._order)
