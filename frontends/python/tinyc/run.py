"""A whole training: what happens between its steps."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from torch.optim.lr_scheduler import CyclicLR, LRScheduler, OneCycleLR, ReduceLROnPlateau
from tqdm.auto import tqdm

from tinyc.engines import Training
from tinyc.handle import Record
from tinyc.interrupts import deferred_interrupt
from tinyc.sources import Source

_NOTE_KEY = "tinyc.realize"


@dataclass
class History:
    #: Of each step that this call made.
    losses: list[float] = field(default_factory=list)
    #: Of the whole run. Each has "step", "loss" and the metrics.
    evaluations: list[dict[str, float]] = field(default_factory=list)


def schedules_epochs(scheduler: LRScheduler | None, unit: str | None) -> bool:
    """Most schedulers are used either way, and a wrong guess would spoil the run."""
    counts_steps = isinstance(scheduler, OneCycleLR | CyclicLR)
    is_clear = scheduler is None or counts_steps or isinstance(scheduler, ReduceLROnPlateau)
    if unit not in ("step", "epoch") and not (unit is None and is_clear):
        raise ValueError("say what the scheduler counts: scheduler_every='step' or 'epoch'")
    return unit == "epoch"


@dataclass
class Run:
    engine: Training
    source: Source
    steps: int | None
    epochs: int | None
    evaluate: Callable[[], Record] | None
    eval_every: int | None
    scheduler: LRScheduler | None
    schedules_epochs: bool
    checkpoint: Path | None
    checkpoint_every: int | None
    callback: Callable[[Record], bool | None] | None

    history: History = field(default_factory=History)
    steps_done: int = 0
    epochs_done: int = 0
    #: The loss of the steps since the bar was last drawn starts here.
    _shown: int = 0

    def _is_over(self) -> bool:
        return (
            self.steps_done >= self.steps if self.steps else self.epochs_done >= (self.epochs or 0)
        )

    def resume(self, note: str) -> None:
        """Goes to where a checkpoint with this note was written."""
        if _NOTE_KEY not in note:
            raise ValueError(f"{self.checkpoint}: realize did not write this checkpoint")
        saved = json.loads(note)[_NOTE_KEY]
        self.steps_done, self.epochs_done = saved["steps"], saved["epochs"]
        self.history.evaluations = saved["evaluations"]
        self.source.go_to(saved["place"])
        if self.scheduler is None:
            return
        # Its state may hold any object, so it is made to take the same steps again.
        behind = saved["scheduled"] - self.scheduler.last_epoch
        if behind < 0:
            raise ValueError("the scheduler is past the checkpoint; make it and its optimizer anew")
        for back in range(behind, 0, -1):
            if isinstance(self.scheduler, ReduceLROnPlateau):
                self.scheduler.step(self.history.evaluations[-back]["loss"])
            else:
                self.scheduler.step()

    def _save(self, path: Path) -> None:
        saved = {
            "steps": self.steps_done,
            "epochs": self.epochs_done,
            "evaluations": self.history.evaluations,
            "place": self.source.place(),
            "scheduled": self.scheduler.last_epoch if self.scheduler else 0,
        }
        self.engine.reenter().write_file("checkpoint", path, json.dumps({_NOTE_KEY: saved}))

    def _is_due(self, interval: int | None, ends_epoch: bool) -> bool:
        return self._is_over() or (self.steps_done % interval == 0 if interval else ends_epoch)

    def _notify(self, record: Record) -> bool:
        return bool(self.callback and self.callback(record))

    def _after_step(self, bar: Any, interrupt: Event, record: Record, ends_epoch: bool) -> bool:
        self.steps_done += 1
        self.epochs_done += ends_epoch
        self.history.losses.append(record.loss)
        is_plateau = isinstance(self.scheduler, ReduceLROnPlateau)
        if self.scheduler and not is_plateau and (ends_epoch or not self.schedules_epochs):
            self.scheduler.step()
        ends = self._notify(record)
        if self.evaluate and self._is_due(self.eval_every, ends_epoch):
            result = self.evaluate()._replace(step=record.step)
            values = {"step": result.step, "loss": result.loss, **result.metrics}
            self.history.evaluations.append(values)
            if isinstance(self.scheduler, ReduceLROnPlateau):
                self.scheduler.step(result.loss)
            ends |= self._notify(result)
        ends |= self._is_over() or interrupt.is_set()
        if self.checkpoint and (ends or self._is_due(self.checkpoint_every, ends_epoch)):
            self._save(self.checkpoint)
        if bar.update() or ends:
            self._label(bar)
        return ends

    def _label(self, bar: Any) -> None:
        recent = self.history.losses[self._shown :]
        self._shown = len(self.history.losses)
        latest = self.history.evaluations[-1] if self.history.evaluations else {}
        held_out = {f"eval_{key}": value for key, value in latest.items() if key != "step"}
        bar.set_postfix({"loss": sum(recent) / len(recent), **held_out}, refresh=False)

    def go(self, *, progress: bool) -> History:
        if self._is_over():
            return self.history
        total = self.steps or (self.epochs or 0) * (self.source.steps_per_epoch or 0) or None
        with (
            deferred_interrupt() as interrupt,
            tqdm(total=total, initial=self.steps_done, unit="step", disable=not progress) as bar,
        ):
            on_step = partial(self._after_step, bar, interrupt)
            self.source.run(on_step, total - self.steps_done if total else 0)
        return self.history
