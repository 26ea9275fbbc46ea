"""Any of tinyc's libraries, run on NumPy arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tinyc.abi import Use
from tinyc.errors import SessionError
from tinyc.handle import Array, Handle, Record, Rows
from tinyc.interrupts import deferred_interrupt
from tinyc.library import FilePath, Port, Variant, open_library

Inputs = Sequence[ArrayLike] | Mapping[str, ArrayLike]


def _convert(values: ArrayLike, port: Port) -> Array:
    """Copies only if it must. Floats may be rounded, and other values must stay what they are."""
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{port.name!r} takes numbers, not {given.dtype}")
    with np.errstate(invalid="ignore"):
        array: Array = np.require(given, port.dtype, ["C", "A"])
    if array.dtype != given.dtype and port.dtype.kind != "f" and not np.array_equal(array, given):
        raise ValueError(f"{port.name!r} takes {port.dtype}, which cannot hold all these values")
    return array


class _Feed(NamedTuple):
    """A call's arrays, which live as long as this does, and the variant that takes them."""

    variant: Variant
    arrays: dict[str, Array]
    length: int

    @property
    def rows(self) -> Rows:
        own = [self.arrays.get(port.name) for port in self.variant.inputs]
        return Rows(self.length, [None if array is None else array.ctypes.data for array in own])


def _count_rows(variant: Variant, arrays: Mapping[str, Array]) -> int | None:
    """None if the arrays do not fit. One row may come without its axis."""
    pairs = [(arrays[p.name].shape, p.shape) for p in variant.inputs if p.name in arrays]
    if all(shape == row for shape, row in pairs):
        return 1 if pairs else 0
    count = pairs[0][0][0] if pairs[0][0] else 0
    return count if all(shape == (count, *row) for shape, row in pairs) else None


class Session:
    """A library's model with a state of its own. Inputs go by position or by name."""

    def __init__(self, variants: list[Variant], handle: Handle) -> None:
        self._variants, self._handle = variants, handle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._handle.close()

    @property
    def inputs(self) -> list[str]:
        return [port.name for port in self._variants[0].inputs]

    @property
    def steps(self) -> int:
        """The updates done so far."""
        return self._handle.steps

    def _name(self, use: Use, listed: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Array]:
        if not self._variants[0].uses & use:
            raise SessionError(f"the library was not compiled to {str(use.name).lower()}")
        ports = self._variants[0].inputs
        needed = [port for port in ports if port.uses & use]
        order = ports if len(listed) == len(ports) else needed
        given = {port.name: values for port, values in zip(order, listed, strict=False)} | {**named}
        names = [port.name for port in needed]
        if len(given) != len(listed) + len(named) or not {*names} <= {*given} <= {*self.inputs}:
            raise TypeError(f"this call takes the inputs {names}, each once")
        return {port.name: _convert(given[port.name], port) for port in needed}

    def _feed(self, use: Use, arrays: dict[str, Array], *, is_batch: bool = False) -> _Feed:
        feeds = [
            _Feed(variant, arrays, count)
            for variant in self._variants
            if (count := _count_rows(variant, arrays)) is not None
            and not (is_batch and arrays and count != variant.rows_per_step)
        ]
        if not feeds:
            held = [
                {
                    port.name: (variant.rows_per_step if is_batch else "rows", *port.shape)
                    for port in variant.inputs
                    if port.name in arrays
                }
                for variant in self._variants
            ]
            shapes = {name: array.shape for name, array in arrays.items()}
            raise ValueError(f"the library takes {' or '.join(map(str, held))}, not {shapes}")
        if use == Use.TRAIN:
            return feeds[0]
        return min(feeds, key=lambda feed: feed.length % feed.variant.eval_batch != 0)

    def step(self, /, *inputs: ArrayLike, **named: ArrayLike) -> float:
        """Makes one update, and gives the loss from before it."""
        feed = self._feed(Use.TRAIN, self._name(Use.TRAIN, inputs, named), is_batch=True)
        with self._handle.lock:
            self._handle.use(feed.variant)
            return self._handle.step(feed.rows.inputs).loss

    def measure(self, /, *inputs: ArrayLike, **named: ArrayLike) -> dict[str, float]:
        """The loss and the metrics, over any number of rows."""
        feed = self._feed(Use.EVALUATE, self._name(Use.EVALUATE, inputs, named))
        with self._handle.lock:
            self._handle.use(feed.variant)
            record = self._handle.evaluate(feed.rows)
        return {"loss": record.loss, **record.metrics}

    def evaluate(self, /, *inputs: ArrayLike, **named: ArrayLike) -> float:
        """The loss, over any number of rows."""
        return self.measure(*inputs, **named)["loss"]

    def predict(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """The model's one output, or a dictionary of its several."""
        feed = self._feed(Use.PREDICT, self._name(Use.PREDICT, inputs, named))
        with self._handle.lock:
            self._handle.use(feed.variant)
            outputs = self._handle.predict(
                feed.rows._replace(length=feed.length or not feed.arrays)
            )
        names = [port.name for port in feed.variant.outputs]
        return outputs[0] if len(outputs) == 1 else dict(zip(names, outputs, strict=True))

    def realize(
        self,
        data: Inputs = (),
        *,
        steps: int = 0,
        epochs: int = 0,
        eval_data: Inputs | None = None,
        callback: Callable[[Record], bool | None] | None = None,
    ) -> list[Record]:
        """Trains until `steps` or `epochs` are done in all, by default as the recipe says."""

        def feed(use: Use, given: Inputs) -> _Feed:
            if isinstance(given, Mapping):
                return self._feed(use, self._name(use, (), given))
            listed = given if isinstance(given, tuple | list) else [given]
            return self._feed(use, self._name(use, listed, {}))

        training = feed(Use.TRAIN, data)
        evaluation = None if eval_data is None else feed(Use.EVALUATE, eval_data)
        if evaluation and _count_rows(training.variant, evaluation.arrays) is None:
            raise ValueError("the rows of 'eval_data' must have the shapes of those of 'data'")
        records: list[Record] = []
        with self._handle.lock, deferred_interrupt() as interrupt:

            def on_record(record: Record) -> bool:
                records.append(record)
                return bool(callback and callback(record)) or interrupt.is_set()

            self._handle.use(training.variant)
            held_out = evaluation.rows if evaluation else None
            self._handle.realize(training.rows, held_out, on_record, steps=steps, epochs=epochs)
        return records

    def set_rate_scale(self, scale: float) -> None:
        """Multiplies every learning rate."""
        self._handle.set_rate_scale(scale)

    def read(self, name: str) -> Array:
        """A copy of a parameter, a buffer or a piece of the optimizer's state."""
        return self._handle.read(name)

    def write(self, name: str, values: ArrayLike) -> None:
        port = self._handle.port(name)
        array = _convert(values, port)
        if array.shape != port.shape:
            raise ValueError(f"{name!r} has the shape {port.shape}, not {array.shape}")
        self._handle.write(name, array)

    def state_dict(self) -> dict[str, Array]:
        """Copies of the parameters and buffers. A tied tensor comes once."""
        ports = self._variants[0].state.values()
        return {port.name: self.read(port.name) for port in ports if port.is_weight}

    def save(self, path: FilePath, note: str = "") -> None:
        """Writes the parameters and buffers as safetensors."""
        self._handle.write_file("save", path, note)

    def load(self, path: FilePath) -> str:
        """Reads weights, and gives their note."""
        return self._handle.read_file("load", path)

    def checkpoint(self, path: FilePath, note: str = "") -> None:
        self._handle.write_file("checkpoint", path, note)

    def resume(self, path: FilePath) -> str:
        return self._handle.read_file("resume", path)


def load(
    path: FilePath, *, seed: int = 0, threads: int | None = None, device: int | None = None
) -> Session:
    """Opens a `.so` that tinyc has made. That runs its code, so open only what you trust."""
    variants = open_library(path)
    return Session(variants, Handle(variants[0], seed, threads, device))
