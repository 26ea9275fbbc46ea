"""Training a PyTorch module through tinyc."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from torch.utils.data import DataLoader

from tinyc.batches import Batch, Spreader
from tinyc.engines import Inference, Training
from tinyc.errors import Error
from tinyc.exporting import export
from tinyc.handle import Handle, Record
from tinyc.library import FilePath, Variant
from tinyc.programs import Program, Programs, StepOptions
from tinyc.recipes import Recipe
from tinyc.run import History, Run, schedules_epochs
from tinyc.sources import LoaderSource, RowSource, Source, batches_of, rows_of

__all__ = ["History", "Trainer", "compile"]


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and (count != int(count) or count < 1):
            raise ValueError(f"{name!r} must be a whole number from 1 on, not {count!r}")


def _close(*engines: Training | Inference) -> None:
    for engine in engines:
        with engine.lock:
            engine.close()


class Trainer:
    """Made by `compile`. The module and the optimizer go on showing the training's state."""

    def __init__(
        self,
        programs: Programs,
        open_session: Callable[[Variant], Handle],
        example: Any,
        options: StepOptions,
    ) -> None:
        self.model = programs.model
        self._programs, self._options = programs, options
        self._spreader = Spreader(programs.loss)
        self._example = self._spreader.of_item(example).copy()
        self._training = Training(programs, open_session)
        self._inference = Inference(programs, open_session)
        self._lock = self._training.lock
        weakref.finalize(self, _close, self._inference, self._training).atexit = False
        with self._lock:
            self._training.enter(self._first_program())

    def _first_program(self) -> Program:
        return self._programs.training(self._example, self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Hands all state to the module and the optimizer, and frees the sessions."""
        _close(self._inference, self._training)

    @property
    def steps(self) -> int:
        """The updates done so far."""
        return self._training.steps

    def step(self, /, *batch: Any, **named: Any) -> float:
        """Makes one update, and gives the loss from before it."""
        with self._lock:
            return self._training.step([self._spreader.of_call(batch, named)], self._options).loss

    def accumulated_step(self, batches: Iterable[Any]) -> float:
        """Makes one update from several batches, each given as a loader would yield it."""
        if not (parts := [*map(self._spreader.of_item, batches)]):
            raise ValueError("a step needs at least one batch")
        with self._lock:
            return self._training.step(parts, replace(self._options, accumulate=len(parts))).loss

    def gradients(self) -> dict[str, Tensor]:
        """Those of the latest step, for each parameter that has one."""
        if not self._programs.keeps_gradients:
            raise Error("compile with keep_gradients=True to read gradients")
        with self._lock:
            handle = self._training.reenter()
            return {
                name.removesuffix("/grad"): torch.from_numpy(handle.read(name))
                for name in handle.variant.state
                if name.endswith("/grad")
            }

    def state_dict(self) -> dict[str, Any]:
        """The module's own, with the trained values."""
        with self._lock:
            return self.model.state_dict()

    def predict(self, /, *args: Any, **kwargs: Any) -> Any:
        """What `model(*args, **kwargs)` gives in evaluation mode."""
        with self._lock:
            return self._inference.predict(Batch(args, kwargs))

    def measure(self, /, *batch: Any, **named: Any) -> dict[str, float]:
        """The loss and the metrics in evaluation mode, of one batch or of a whole `DataLoader`."""
        is_loader = len(batch) == 1 and not named and isinstance(batch[0], DataLoader)
        with self._lock:
            record = self._inference.measure(
                map(self._spreader.of_item, batch[0])
                if is_loader
                else [self._spreader.of_call(batch, named)]
            )
        return {"loss": record.loss, **record.metrics}

    def evaluate(self, /, *batch: Any, **named: Any) -> float:
        """The loss that `measure` gives."""
        return self.measure(*batch, **named)["loss"]

    def checkpoint(self, path: FilePath, note: str = "") -> None:
        """Writes the weights, the optimizer's state and the step, whole or not at all."""
        with self._lock:
            self._training.enter(self._first_program()).write_file("checkpoint", path, note)

    def resume(self, path: FilePath) -> str:
        """Reads a checkpoint, and gives its note. The rates stay the optimizer's."""
        with self._lock:
            return self._training.resume(self._first_program(), path)

    def realize(
        self,
        data: Any,
        *,
        epochs: int | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        accumulate: int = 1,
        clip_grad_norm: float | None = None,
        scheduler: LRScheduler | None = None,
        scheduler_every: Literal["step", "epoch"] | None = None,
        eval_data: Any = None,
        eval_every: int | None = None,
        checkpoint: FilePath | None = None,
        checkpoint_every: int | None = None,
        resume: bool = False,
        callback: Callable[[Record], bool | None] | None = None,
        progress: bool = True,
    ) -> History:
        """Trains on tensors, arrays or a loader, for one epoch unless a length is given.

        `eval_every` and `checkpoint_every` count steps, and default to once an epoch. `callback`
        gets the record of each step and each evaluation, and ends the run by giving true.
        """
        _check_counts(epochs=epochs, steps=steps, batch_size=batch_size, accumulate=accumulate)
        _check_counts(eval_every=eval_every, checkpoint_every=checkpoint_every)
        if epochs and steps:
            raise ValueError("give 'epochs' or 'steps', not both")
        if eval_data is None and (eval_every or isinstance(scheduler, ReduceLROnPlateau)):
            raise ValueError("'eval_every' and ReduceLROnPlateau need 'eval_data'")
        if checkpoint is None and (checkpoint_every or resume):
            raise ValueError("'checkpoint_every' and 'resume' need a 'checkpoint' file")
        path = None if checkpoint is None else Path(checkpoint)
        if path and path.exists() and not resume:
            raise FileExistsError(f"{path} exists; give resume=True to go on from it, or remove it")
        if path and not path.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {path.parent} for the checkpoint")

        options = replace(self._options, accumulate=accumulate)
        if clip_grad_norm is not None:
            options = replace(options, clip_grad_norm=clip_grad_norm)
        size = batch_size or self._example.length or 1
        source: Source
        if rows := rows_of(data, self._spreader):
            source = RowSource(self._training, rows, size, options)
        elif batch_size:
            raise ValueError("'batch_size' is for tensors and arrays; a loader has its own")
        else:
            source = LoaderSource(self._training, data, self._spreader, options)
        held_out = partial(batches_of, eval_data, self._spreader, size)
        if eval_data is not None:
            rows_of(eval_data, self._spreader)  # Better to fail now than after an epoch.
        run = Run(
            self._training,
            source,
            steps,
            epochs or (None if steps else 1),
            None if eval_data is None else lambda: self._inference.measure(held_out()),
            eval_every,
            scheduler,
            schedules_epochs(scheduler, scheduler_every),
            path,
            checkpoint_every,
            callback,
        )
        with self._lock:
            try:
                if path and path.exists():
                    run.resume(self.resume(path))
                return run.go(progress=progress)
            finally:
                self._inference.give_back()
                self._training.give_back()

    def export(
        self,
        path: FilePath,
        *,
        examples: Iterable[Any] | None = None,
        predict: Callable[..., Any] | None = None,
        arch: str | None = None,
        weights: bool = True,
    ) -> None:
        """Writes a `.so`, an `.a`, an `.o`, a `.wasm` or, without an extension, a program.

        It holds the shapes of `examples`, or else all that were trained on. It predicts what
        `predict(model, *batch)` gives, or else what the model gave when the loss called it.
        """
        flags = [f"--arch={arch}"] * bool(arch) + ["--no-weights"] * (not weights)
        with self._lock:
            batches = self._programs.examples.values()
            chosen = batches if examples is None else map(self._spreader.of_item, examples)
            if not (distinct := [*{batch.signature: batch for batch in chosen}.values()]):
                raise ValueError("'examples' is empty")
            export(self._programs, Path(path), distinct, self._options, predict, flags)


def compile(  # noqa: A001
    model: nn.Module,
    loss: Callable[..., Any],
    optimizer: Optimizer | Sequence[Optimizer],
    example: Any,
    *,
    clip_grad_norm: float | None = None,
    keep_gradients: bool = False,
    target: Literal["cpu", "cuda", "vulkan"] = "cpu",
    precision: Literal["f32", "tf32", "bf16"] = "f32",
    seed: int | None = None,
    threads: int | None = None,
    device: int | None = None,
    name: str = "model",
) -> Trainer:
    """Compiles the step that minimises `loss(model, *batch)`, for batches like `example`."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"the model must be an nn.Module, not a {type(model).__name__}")
    if not callable(loss) or isinstance(loss, nn.modules.loss._Loss):
        raise TypeError(
            "the loss must be a function of the model and the batch, such as "
            "lambda model, x, y: criterion(model(x), y)"
        )
    _check_counts(threads=threads)
    recipe = Recipe(model, optimizer if isinstance(optimizer, Sequence) else [optimizer])
    flags = [f"--target={target}", f"--precision={precision}", f"--name={name}"]
    programs = Programs(model, loss, recipe, flags, keeps_gradients=keep_gradients)
    own_seed = torch.initial_seed() % (1 << 63) if seed is None else seed
    open_session = partial(Handle, seed=own_seed, threads=threads, device=device)
    return Trainer(programs, open_session, example, StepOptions(clip_grad_norm))
