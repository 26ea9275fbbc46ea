"""A whole training in one call."""

import itertools
import signal
import threading

import pytest
import torch
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader, TensorDataset

import tinyc
from python.small import Pair, adam, loss, network, rows


def test_a_loader_gives_pytorchs_loop_with_clipping_accumulation_and_a_scheduler():
    pair, loader = Pair(), DataLoader(TensorDataset(*rows(40)), 8)
    ours, theirs = (lr_scheduler.StepLR(o, 1, 0.5) for o in (pair.optimizer, pair.twin_optimizer))
    options = {"accumulate": 2, "clip_grad_norm": 0.1, "scheduler_every": "epoch"}
    history = pair.trainer.realize(loader, epochs=2, scheduler=ours, **options)
    wanted, batches = [], list(loader)
    for _ in range(2):
        for group in (batches[:2], batches[2:4], batches[4:]):
            pair.twin_optimizer.zero_grad()
            value = sum(loss(pair.twin, *batch) for batch in group) / len(group)
            value.backward()
            torch.nn.utils.clip_grad_norm_(pair.twin.parameters(), 0.1)
            pair.twin_optimizer.step()
            wanted.append(value.item())
        theirs.step()
    assert history.losses == pytest.approx(wanted, 1e-4)
    pair.check()


def test_arrays_train_with_an_evaluation_each_epoch_and_a_bar(capsys):
    pair, held_out = Pair(), rows(50)
    data = [part.numpy() for part in rows(410)]
    history = pair.trainer.realize(data, epochs=5, batch_size=20, eval_data=held_out)
    assert [each["step"] for each in history.evaluations] == [20, 40, 60, 80, 100]
    final = loss(pair.model.eval(), *held_out).item()
    assert history.evaluations[-1]["loss"] == pytest.approx(final, 1e-4) and final < 0.4
    assert "100/100" in capsys.readouterr().err


@pytest.mark.parametrize("from_loader", [False, True])
@pytest.mark.parametrize("stop", [3, 5])
def test_ctrl_c_leaves_a_checkpoint_from_which_the_run_goes_on_exactly(tmp_path, from_loader, stop):
    data = rows(40)

    def run(**options):
        torch.manual_seed(1)
        model = torch.nn.Sequential(network(), torch.nn.Dropout(0.1))
        optimizer = adam(model)
        scheduler = lr_scheduler.OneCycleLR(optimizer, 0.05, total_steps=15)
        source = DataLoader(TensorDataset(*data), 8, shuffle=True) if from_loader else data
        trainer = tinyc.compile(model, loss, optimizer, rows())
        return trainer.realize(source, epochs=3, scheduler=scheduler, eval_data=data, **options)

    def press(record):
        if record.step == stop and not record.is_evaluation:
            signal.raise_signal(signal.SIGINT)

    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    whole, path = run(), tmp_path / "state"
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=path, callback=press)
    with pytest.raises(FileExistsError, match="resume=True"):
        run(checkpoint=path)
    rest = run(checkpoint=path, resume=True)
    assert (rest.losses, rest.evaluations) == (whole.losses[stop:], whole.evaluations)
    assert run(checkpoint=path, resume=True).losses == []


def test_a_callback_sees_the_weights_and_ends_the_run():
    pair, norms = Pair(), []

    def watch(record):
        norms.append(pair.model[0].weight.norm().item())
        return record.step == 4

    assert len(pair.trainer.realize(rows(80), callback=watch).losses) == len({*norms}) == 4
    with pytest.raises(ZeroDivisionError):
        pair.trainer.realize(rows(80), callback=lambda record: 1 / 0)
    assert pair.trainer.steps == 5


def test_a_plateau_lowers_the_rate():
    pair = Pair()
    scheduler = lr_scheduler.ReduceLROnPlateau(pair.optimizer, patience=0, threshold=0.9)
    pair.trainer.realize(rows(16), epochs=3, scheduler=scheduler, eval_data=rows())
    assert pair.optimizer.param_groups[0]["lr"] == pytest.approx(1e-4)


def test_other_threads_run_during_a_step():
    model, x = torch.nn.Linear(1024, 1024), torch.randn(2048, 1024)
    trainer = tinyc.compile(model, lambda model, x: model(x).square().mean(), adam(model), x)
    trainer.step(x)
    ticks, done = itertools.count(), threading.Event()

    def tick():
        while not done.wait(0.0001):
            next(ticks)

    threading.Thread(target=tick).start()
    trainer.step(x)
    done.set()
    assert next(ticks) > 2


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (rows(5), {}, "5 rows, fewer than the 8"),
        ((torch.ones(9, 6), torch.ones(8)), {}, "same number of rows"),
        (rows(), {"epochs": 0}, "'epochs' must be"),
        (rows(), {"epochs": 1, "steps": 1}, "not both"),
        (iter([rows()]), {"steps": 2}, "no more batches"),
        (rows(), {"resume": True}, "need a 'checkpoint'"),
    ],
)
def test_a_run_that_cannot_be_made_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        Pair().trainer.realize(data, **options)


def test_a_scheduler_must_say_what_it_counts():
    pair = Pair()
    with pytest.raises(ValueError, match="scheduler_every"):
        pair.trainer.realize(rows(), scheduler=lr_scheduler.StepLR(pair.optimizer, 1))
