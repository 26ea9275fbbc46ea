"""A session of the C interface. Callers see to it that addresses hold what the library expects."""

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from ctypes import POINTER, addressof, byref, c_char_p, c_void_p, create_string_buffer
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinyc import abi
from tinyc.errors import SessionError
from tinyc.library import FilePath, Port, Variant

Array = NDArray[Any]
Addresses = Sequence[int | None]


class Record(NamedTuple):
    """The result of a step or of an evaluation, after `step` updates."""

    step: int
    loss: float
    metrics: dict[str, float]
    is_evaluation: bool


class Rows(NamedTuple):
    length: int
    inputs: Addresses


def _table(addresses: Addresses) -> Any:
    return (c_void_p * len(addresses))(*addresses)


def _data(rows: Rows | None) -> Any:
    return rows and byref(abi.Data(rows=rows.length, inputs=_table(rows.inputs)))


def _destroy(api: abi.Api, session: c_void_p, process: int) -> None:
    # A forked child lacks the threads that this waits for.
    if os.getpid() == process:
        api.destroy(session)


class Handle:
    def __init__(self, variant: Variant, seed: int, threads: int | None, device: int | None):
        self.variant = variant
        self._api, self._session, self._process = variant.api, c_void_p(), os.getpid()
        self._record = POINTER(abi.Record)()
        #: Calls release the interpreter's lock, and a session serves one thread at a time.
        self.lock = threading.RLock()
        options = abi.Options(
            seed=seed, threads=threads or 0, device=0 if device is None else device + 1
        )
        message = create_string_buffer(abi.MESSAGE_BYTES)
        place = byref(self._session)
        if self._api.create(
            variant.address, abi.VERSION, byref(options), place, message, len(message)
        ):
            raise SessionError(message.value.decode(errors="replace"))
        self._destroy = weakref.finalize(self, _destroy, self._api, self._session, self._process)
        self._destroy.atexit = False
        self._progress = self._api.progress(self._session).contents
        self._is_realizing = False

    def close(self) -> None:
        with self.lock:
            if self._is_realizing:
                raise SessionError("a run's callback cannot close its session")
            self._destroy()

    def _check_open(self) -> None:
        if not self._destroy.alive:
            raise SessionError("the session is closed")

    def _call(self, name: str, *arguments: Any) -> None:
        if os.getpid() != self._process and name != "read":
            raise SessionError("a session cannot go on in a forked process; open another there")
        with self.lock:
            self._check_open()
            if getattr(self._api, name)(self._session, *arguments):
                raise SessionError(self._api.message(self._session).decode(errors="replace"))

    def _adopt(self, record: abi.Record) -> Record:
        names = self.variant.metrics
        metrics = dict(zip(names, record.metrics[: len(names)], strict=True)) if names else {}
        return Record(record.step, record.loss, metrics, record.event != abi.EVENT_TRAIN)

    def _report(self, name: str, *arguments: Any) -> Record:
        with self.lock:
            self._call(name, *arguments, byref(self._record))
            return self._adopt(self._record.contents)

    @property
    def steps(self) -> int:
        with self.lock:
            self._check_open()
            return int(self._progress.step)

    def set_steps(self, steps: int) -> None:
        self._call("set_step", steps)

    def set_rate_scale(self, scale: float) -> None:
        self._call("set_rate_scale", scale)

    def use(self, variant: Variant) -> None:
        if variant is not self.variant:
            self._call("use_variant", variant.address)
            self.variant = variant

    def step(self, inputs: Addresses) -> Record:
        return self._report("step", _table(inputs))

    def step_in_variants(self, variants: Sequence[Variant], inputs: Sequence[Addresses]) -> Record:
        tables = [_table(part) for part in inputs]
        models = _table([variant.address for variant in variants])
        try:
            return self._report("step_in_variants", models, _table([*map(addressof, tables)]))
        finally:
            self._call("use_variant", self.variant.address)

    def realize(
        self,
        training: Rows,
        evaluation: Rows | None,
        on_record: Callable[[Record], bool],
        *,
        steps: int = 0,
        epochs: int = 0,
    ) -> None:
        """Ends early once `on_record` gives true, or raises."""
        raised: list[BaseException] = []

        def notify(_: int, record: Any) -> bool:
            try:
                return on_record(self._adopt(record.contents))
            except BaseException as error:
                raised.append(error)
                return True

        run = abi.Run(steps=steps, epochs=epochs, on_record=abi.RecordFunction(notify))
        with self.lock:
            if self._is_realizing:
                raise SessionError("a run's callback cannot start another run")
            self._is_realizing = True
            try:
                self._call("bind_training", _data(training))
                self._call("bind_evaluation", _data(evaluation))
                self._call("realize", byref(run))
            finally:
                self._is_realizing = False
                self._call("bind_training", None)
                self._call("bind_evaluation", None)
        if raised:
            raise raised[0]

    def evaluate(self, rows: Rows, *, adds: bool = False) -> Record:
        """With `adds`, the record also covers the rows of the evaluation before."""
        return self._report("evaluate_more" if adds else "evaluate", _data(rows))

    def predict(self, rows: Rows) -> list[Array]:
        def room_for(port: Port) -> Array:
            shape = (rows.length * port.shape[0], *port.shape[1:]) if port.per_row else port.shape
            return np.empty(shape, port.dtype)

        outputs = [room_for(port) for port in self.variant.outputs]
        self._call("predict", _data(rows), _table([output.ctypes.data for output in outputs]))
        return outputs

    def port(self, name: str) -> Port:
        if name not in self.variant.state:
            raise KeyError(f"the model has no tensor {name!r}")
        return self.variant.state[name]

    def read(self, name: str) -> Array:
        port = self.port(name)
        values = np.empty(port.shape, port.dtype)
        self._call("read", name.encode(), values.ctypes.data, values.nbytes)
        return values

    def write(self, name: str, values: Array | float) -> None:
        dense = np.require(values, self.port(name).dtype, ["C", "A"])
        self._call("write", name.encode(), dense.ctypes.data, dense.nbytes)

    def write_file(self, call: str, path: FilePath, note: str) -> None:
        self._call(call, os.fsencode(path), note.encode())

    def read_file(self, call: str, path: FilePath) -> str:
        note = c_char_p()
        with self.lock:
            self._call(call, os.fsencode(path), byref(note))
            return (note.value or b"").decode(errors="replace")
