"""Steps, evaluation and prediction, and a module that always shows the trained weights."""

import copy
import gc
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

import tinyc
from python.architectures import ARCHITECTURES
from python.small import Pair, adam, loss, network, rows
from python.twins import assert_same_state, assert_step_matches


def sgd(model):
    return torch.optim.SGD(model.parameters(), 0.1)


def test_batches_of_other_shapes_and_types_share_the_state():
    pair = Pair()
    for count in (8, 3, 8, 64, 3):
        pair.step(*rows(count))
    x, y = rows()
    assert pair.trainer.step(x.double().numpy(), y=y.numpy()) == pytest.approx(pair.twin_step(x, y))
    pair.step(x.T.contiguous().T, y)
    pair.check()


def saved_and_loaded(model):
    file = io.BytesIO()
    torch.save(model, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_a_copy_of_the_module_has_the_trained_weights_as_plain_tensors(duplicate):
    pair = Pair()
    pair.step(count=2)
    other = duplicate(pair.model)
    assert {type(each) for each in other.parameters()} == {nn.Parameter}
    assert {type(each) for each in other.buffers()} == {torch.Tensor}
    assert_same_state(other, pair.twin)


def test_the_module_can_be_run_and_changed_between_steps():
    pair = Pair()
    for _ in range(3):
        pair.step()
        torch.testing.assert_close(pair.model(pair.batch[0]), pair.twin(pair.batch[0]))
        pair.step()
        for model in (pair.model, pair.twin):
            model[3].weight.data.clamp_(-0.2, 0.2)
    pair.check()


def test_the_weights_outlive_the_trainer():
    pair = Pair()
    pair.step(count=2)
    del pair.trainer
    gc.collect()
    assert {type(each) for each in pair.model.parameters()} == {nn.Parameter}
    pair.check()


def test_two_trainers_share_a_module():
    pair = Pair(lambda model: sgd(model[0]))
    other = tinyc.compile(pair.model, loss, sgd(pair.model[3]), pair.batch)
    for _ in range(3):
        pair.twin.zero_grad()
        pair.step()
        other.step(*pair.batch)
        pair.twin.zero_grad()
        loss(pair.twin, *pair.batch).backward()
        sgd(pair.twin[3]).step()
    pair.check()


def test_python_values_that_change_are_followed():
    scale, weights = 1.0, torch.ones(3)

    def scaled(model, x, y):
        return scale * F.cross_entropy(model(x), y, weights)

    pair = Pair(sgd, function=scaled)
    pair.step()
    scale = 0.5
    pair.step()
    weights[0] = 5
    pair.step()
    for model in (pair.model, pair.twin):
        model[1].eval()
    pair.step()
    for model in (pair.model, pair.twin):
        model[1].eps = 0.5
        model[0].requires_grad_(False)
    pair.step()
    pair.check()


def test_evaluation_and_prediction_are_in_evaluation_mode():
    pair = Pair(model=nn.Sequential(network(), nn.Dropout(0.0), nn.Identity()))
    for _ in range(2):
        pair.step(count=2)
        x, y = rows(5)
        pair.twin.eval()
        assert pair.trainer.evaluate(x, y) == pytest.approx(loss(pair.twin, x, y).item(), 1e-4)
        torch.testing.assert_close(pair.trainer.predict(x), pair.twin(x))
        pair.twin.train()
    assert pair.model.training and pair.model[0][1].training


def test_dropout_draws_anew_for_each_step_and_each_call_of_a_layer():
    def overlap(model, x):
        first, second = model["drop"](x), model["drop"](x)
        return (first * second).mean() + 0 * model["unit"](x).sum()

    model, x = nn.ModuleDict({"drop": nn.Dropout(), "unit": nn.PReLU()}), torch.ones(100, 100)
    first, again, other = (tinyc.compile(model, overlap, sgd(model), x, seed=s) for s in (1, 1, 2))
    losses = [first.step(x), first.step(x), other.step(x)]
    assert again.step(x) == losses[0] and len({*losses}) == 3
    assert losses == pytest.approx([1, 1, 1], abs=0.08)


def test_metrics_cover_a_loader_of_uneven_batches_with_counted_targets():
    def measured(model, x, y):
        scores = model(x)
        return {"loss": F.cross_entropy(scores, y), "right": (scores.argmax(1) == y).float().mean()}

    model, (x, y) = network(), rows(21)
    y[:6] = -100
    trainer = tinyc.compile(model, measured, adam(model), (x[:8], y[:8]))
    got = trainer.measure(DataLoader(TensorDataset(x, y), 8))
    wanted = {key: value.item() for key, value in measured(model.eval(), x, y).items()}
    assert got == pytest.approx(wanted, 1e-5)


def test_accumulated_batches_of_several_lengths_train_as_one_padded_batch():
    model, own_loss, (batch,) = ARCHITECTURES["llama"]()
    parts = [{k: v[:1] for k, v in batch.items()}, {k: v[1:, :9] for k, v in batch.items()}]
    pair = Pair(sgd, model, own_loss, (batch,))
    for _ in range(2):
        assert pair.trainer.accumulated_step(parts) == pytest.approx(pair.twin_step(batch), 1e-5)
        assert pair.trainer.evaluate(DataLoader(parts, None)) == pytest.approx(
            own_loss(pair.twin, batch).item(), 1e-5
        )
    pair.check()


def test_a_hugging_face_model_predicts_in_its_own_structure():
    model, _, (batch,) = ARCHITECTURES["gpt2"]()
    trainer = tinyc.compile(model, lambda model, **batch: model(**batch), adam(model), batch)
    trainer.step(**batch)
    got, wanted = (f(input_ids=batch["input_ids"]) for f in (trainer.predict, model.eval()))
    assert type(got) is type(wanted)
    torch.testing.assert_close(got.logits, wanted.logits)
    assert model.lm_head.weight is model.transformer.wte.weight


def test_one_tensor_given_twice_is_two_inputs():
    x, other = torch.randn(4, 3), torch.randn(4, 3)
    pair = Pair(sgd, nn.Linear(3, 3), lambda model, x, y: F.mse_loss(model(x), y), (x, x))
    pair.step(x, other)


def test_a_failed_step_changes_nothing():
    pair = Pair()
    pair.step()
    x, y = rows()
    with pytest.raises(tinyc.SessionError, match="'y'"):
        pair.trainer.step(x, y + 3)
    with pytest.raises(tinyc.SessionError, match="NaN"):
        pair.trainer.accumulated_step([rows(64), (x[:3] * torch.nan, y[:3])])
    pair.step()
    pair.check()


def test_weights_of_16_bits_keep_their_small_updates():
    model, x = nn.Linear(1, 1, bias=False).bfloat16(), torch.ones(1, 1, dtype=torch.bfloat16)
    nn.init.ones_(model.weight)
    optimizer = torch.optim.SGD(model.parameters(), 2**-12)
    trainer = tinyc.compile(model, lambda model, x: model(x).sum(), optimizer, x)
    for _ in range(64):
        trainer.step(x)
        seen = model.weight.item()
    assert seen == 1 - 2**-6


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(context, x, factor):
        context.factor = factor
        return x * 1

    @staticmethod
    def backward(context, gradient):
        return gradient * context.factor, None


def test_a_custom_backward_pass_must_be_the_derivative():
    def through(factor):
        return lambda model, x, y: F.cross_entropy(Reverse.apply(model(x), factor), y)

    assert_step_matches(network(), through(1), rows())
    with pytest.raises(tinyc.CompileError, match="backward pass of Reverse"):
        Pair(function=through(-1))


def hook_on_parameter(model):
    model[0].weight.register_hook(torch.neg)


def hook_on_module(model):
    model[2].register_full_backward_hook(lambda _, inputs, __: (-inputs[0],))


def hook_on_activation(model):
    def attach(_, __, result):
        result.register_hook(torch.neg)

    model[2].register_forward_hook(attach)


@pytest.mark.parametrize("attach", [hook_on_parameter, hook_on_module, hook_on_activation])
def test_a_hook_that_changes_gradients_is_refused(attach):
    model = network()
    attach(model)
    with pytest.raises(tinyc.CompileError, match=r"(?i)hook"):
        tinyc.compile(model, loss, adam(model), rows())


def with_teacher():
    teacher = nn.Linear(6, 3)

    def distil(model, x, y):
        with torch.no_grad():
            target = teacher(x.float()).to(x.dtype)
        return F.mse_loss(model(x), target)

    return network(), distil


def writing_through_views(model, x, y):
    scores = model(x)
    scores[:, 1] *= 2
    scores.T[0].add_(scores[:, 2].detach())
    return F.cross_entropy(scores, y)


def recomputed(model, x, y):
    return F.cross_entropy(checkpoint(model, x, use_reentrant=False), y)


@pytest.mark.parametrize(
    "make",
    [
        with_teacher,
        lambda: (network(), writing_through_views),
        lambda: (nn.Linear(6, 3), recomputed),
        lambda: (nn.utils.parametrizations.spectral_norm(nn.Linear(6, 3)), loss),
        lambda: (nn.utils.parametrizations.weight_norm(nn.Linear(6, 3)), loss),
        lambda: (network(), lambda m, x, y: F.cosine_similarity(m(x), x[:, :3]).logit(0.1).mean()),
    ],
)
def test_what_losses_do_trains_as_in_pytorch(make):
    assert_step_matches(*make(), rows())


def test_every_op_that_cannot_be_imported_is_named_with_its_line():
    def spectral(model, x, y):
        values = torch.linalg.svdvals(model(x))
        return torch.hstack([values, torch.i0(x[0])]).sum()

    with pytest.raises(tinyc.CompileError) as caught:
        Pair(function=spectral)
    line = spectral.__code__.co_firstlineno
    assert str(caught.value).splitlines()[1:] == [
        f"{__file__}:{line + 1}:1: note: aten.linalg_svdvals.default: tinyc lacks this op",
        f"{__file__}:{line + 2}:1: note: aten.i0.default: tinyc lacks this op",
    ]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda model, x, y: model(x), r"one float.*not torch.float32 \[8, 3\]"),
        (lambda model, x, y: model(x).sum() if y.sum() > 0 else None, "torch.export cannot trace"),
        (lambda model, x, y: model(x)[y > 0].sum(), "depends on the data"),
    ],
)
def test_a_loss_that_cannot_be_compiled_says_why(function, message):
    with pytest.raises(tinyc.CompileError, match=message):
        Pair(function=function)


def test_compilations_are_cached_whatever_the_weights_and_the_rate(tmp_path, monkeypatch):
    monkeypatch.setenv("TINYC_CACHE_DIR", str(tmp_path))
    Pair()
    (library,) = tmp_path.iterdir()
    identity = library.stat().st_ino
    Pair(lambda model: torch.optim.Adam(model.parameters(), 0.002)).step(count=2)
    assert [path.stat().st_ino for path in tmp_path.iterdir()] == [identity]
    library.unlink()
    library.write_text("damaged")
    Pair().step()


def test_a_crash_of_the_compiler_is_an_exception(tmp_path, monkeypatch):
    (tmp_path / "tinyc").write_text("#!/bin/sh\nkill -SEGV $$\n")
    (tmp_path / "tinyc").chmod(0o755)
    monkeypatch.setenv("TINYC", str(tmp_path / "tinyc"))
    with pytest.raises(tinyc.CompileError, match="signal 11"):
        Pair()


def test_threads_share_a_trainer():
    pair = Pair()
    with ThreadPoolExecutor(4) as pool:
        assert np.isfinite([*pool.map(lambda _: pair.trainer.step(*pair.batch), range(40))]).all()
    assert pair.trainer.steps == 40


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_an_error_and_does_not_hang():
    pair = Pair()
    pair.step()
    if (child := os.fork()) == 0:
        try:
            pair.trainer.step(*pair.batch)
        except tinyc.SessionError:
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    pair.step()


def test_a_thread_that_reads_the_weights_loses_no_step():
    pair, done = Pair(), threading.Event()

    def watch():
        while not done.is_set():
            pair.model[0].weight.norm()

    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(watch)
        try:
            pair.step(count=100)
        finally:
            done.set()
    watcher.result()
    pair.check(tolerance=1e-4)


def test_autocast_in_a_loss_is_computed_in_f32():
    pair = Pair()
    function = torch.autocast("cpu", torch.bfloat16)(loss)
    pair.trainer = tinyc.compile(pair.model, function, pair.optimizer, pair.batch)
    pair.step(count=2)


def test_arrays_may_be_read_only_or_big_endian():
    pair = Pair()
    x, y = pair.batch
    labels = np.frombuffer(y.numpy().tobytes(), np.int64)
    assert pair.trainer.step(x.numpy().astype(">f4"), labels) == pytest.approx(pair.twin_step(x, y))


def test_bf16_trains_and_leaves_the_modules_frozen_weights_unrounded(tmp_path):
    model = nn.Sequential(
        nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 4)
    )
    frozen = model[2].weight.requires_grad_(False).clone()
    batch = torch.randn(32, 16), torch.randint(4, (32,))
    wanted = F.cross_entropy(model(batch[0]), batch[1]).item()
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], 0.1)

    def cross_entropy(net, x, y):
        return F.cross_entropy(net(x), y)

    with tinyc.compile(model, cross_entropy, optimizer, batch, precision="bf16") as trainer:
        first = trainer.step(*batch)
        assert first != wanted
        assert first == pytest.approx(wanted, rel=2**-8)
        trainer.checkpoint(tmp_path / "state.safetensors")
        trainer.resume(tmp_path / "state.safetensors")
        assert trainer.step(*batch) < first
    assert torch.equal(model[2].weight, frozen)
