"""Sessions that compute with a module's tensors, and pass from one of its programs to another."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from tinyc.batches import Batch
from tinyc.errors import Error
from tinyc.handle import Handle, Record
from tinyc.library import FilePath, Variant
from tinyc.loans import Borrower, lock_of
from tinyc.optimizer_state import OptimizerState
from tinyc.programs import Program, Programs, StepOptions


class Engine:
    def __init__(self, programs: Programs, open_session: Callable[[Variant], Handle]) -> None:
        self.programs, self._open_session = programs, open_session
        self.lock = lock_of(programs.model)
        self._program: Program | None = None
        self._borrower: Borrower | None = None

    def enter(self, program: Program) -> Handle:
        """Gives a session that runs `program` on the module's present values."""
        if program is not self._program:
            if self._borrower and self._program and self._program.state_key == program.state_key:
                self._borrower.handle.use(program.variant)
            else:
                self.close()
                self._open(program)
            self._program = program
        assert self._borrower
        self._borrower.borrow()
        return self._borrower.handle

    def _open(self, program: Program) -> Handle:
        handle = self._open_session(program.variant)
        self._borrower = Borrower(handle, program.tensors, program.changing, self.lock)
        return handle

    def give_back(self) -> None:
        if self._borrower:
            self._borrower.give_back()

    def close(self) -> None:
        self.give_back()
        if self._borrower:
            self._borrower.handle.close()
        self._borrower = self._program = None


class Inference(Engine):
    def measure(self, batches: Iterable[Batch]) -> Record:
        record = None
        for batch in batches:
            handle = self.enter(self.programs.evaluation(batch))
            record = handle.evaluate(batch.rows(handle.variant.eval_batch), adds=bool(record))
        if record is None:
            raise ValueError("there is no batch to evaluate")
        return record

    def predict(self, batch: Batch) -> Any:
        program = self.programs.prediction(batch)
        outputs = self.enter(program).predict(batch.rows(program.variant.eval_batch))
        return program.rebuild(
            [
                torch.from_numpy(output).reshape(result.shape).to(result.dtype)
                for output, result in zip(outputs, program.results, strict=True)
            ]
        )


class Training(Engine):
    def __init__(self, programs: Programs, open_session: Callable[[Variant], Handle]) -> None:
        super().__init__(programs, open_session)
        self._optimizer_state: OptimizerState | None = None
        self._earlier_steps = 0

    @property
    def steps(self) -> int:
        return self._borrower.handle.steps if self._borrower else self._earlier_steps

    def _open(self, program: Program) -> Handle:
        handle = super()._open(program)
        handle.set_steps(self._earlier_steps)
        self._optimizer_state = OptimizerState(handle, program.groups)
        return handle

    def enter(self, program: Program) -> Handle:
        handle = super().enter(program)
        assert self._optimizer_state
        self._optimizer_state.borrow(program.groups)
        return handle

    def step(self, batches: Sequence[Batch], options: StepOptions) -> Record:
        programs = [self.programs.training(batch, options) for batch in batches]
        handle = self.enter(programs[-1])
        if len(batches) == 1:
            return handle.step(batches[0].addresses)
        variants = [program.variant for program in programs]
        return handle.step_in_variants(variants, [batch.addresses for batch in batches])

    def resume(self, program: Program, path: FilePath) -> str:
        note = self.enter(program).read_file("resume", path)
        assert self._borrower and self._optimizer_state
        self._borrower.claim_all()
        self._optimizer_state.forget_rates()
        return note

    def reenter(self) -> Handle:
        """Enters the program of the latest step."""
        if not self._program:
            raise Error("the trainer has made no step since it was closed")
        return self.enter(self._program)

    def close(self) -> None:
        self._earlier_steps = self.steps
        if self._optimizer_state:
            self._optimizer_state.close()
        self._optimizer_state = None
        super().close()
