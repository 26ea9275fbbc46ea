"""PyTorch's optimizers, with their groups, their options and their state."""

import copy
from functools import partial

import pytest
import torch
from torch import nn, optim

import tinyc
from python.small import Pair, adam, loss, network, rows

OPTIMIZERS = {
    "sgd": partial(optim.SGD, lr=0.1),
    "nesterov": partial(optim.SGD, lr=0.1, momentum=0.8, nesterov=True, weight_decay=0.01),
    "adam": partial(optim.Adam, lr=0.01, betas=(0.8, 0.95), weight_decay=0.1, fused=True),
    "adam_without_momentum": partial(optim.Adam, lr=torch.tensor(0.01), betas=(0.0, 0.9)),
    "decoupled": partial(optim.Adam, lr=0.01, weight_decay=0.1, decoupled_weight_decay=True),
    "adamw": partial(optim.AdamW, lr=0.01, eps=1e-3),
    "rmsprop": partial(optim.RMSprop, alpha=0.9, momentum=0.5, centered=True, eps=1e-4),
    "adagrad": partial(optim.Adagrad, lr=0.1, lr_decay=0.1, initial_accumulator_value=0.5),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_gives_pytorchs_weights_and_state(name):
    pair = Pair(lambda model: OPTIMIZERS[name](model.parameters()))
    pair.step(count=4)
    pair.check()
    got, wanted = (each.state_dict()["state"] for each in (pair.optimizer, pair.twin_optimizer))
    torch.testing.assert_close(got, wanted, rtol=1e-3, atol=1e-6)


def test_groups_have_their_own_options_and_other_parameters_stay():
    def groups(model):
        model[1].weight.requires_grad_(False)
        own = [{"params": model[0].parameters(), "lr": 0.3}, {"params": [model[1].weight]}]
        return optim.SGD([*own, {"params": [model[3].weight], "momentum": 0.5}], 0.1)

    pair = Pair(groups)
    pair.step(count=3)
    pair.check()


def test_muon_trains_the_matrices_beside_another_optimizer():
    def both(model):
        matrices = [each for each in model.parameters() if each.dim() == 2]
        vectors = [each for each in model.parameters() if each.dim() == 1]
        return [optim.Muon(matrices, 0.02), optim.AdamW(vectors, 0.01)]

    # Cross-entropy would give a gradient of low rank, whose noise the iteration blows up.
    batch = torch.randn(64, 6), torch.randn(64, 3)
    pair = Pair(both, function=lambda model, x, y: (model(x) - y).square().mean(), batch=batch)
    for _ in range(3):
        pair.trainer.step(*pair.batch)
        pair.twin.zero_grad()
        pair.loss(pair.twin, *pair.batch).backward()
        for optimizer in pair.twin_optimizer:
            optimizer.step()
    pair.check(tolerance=2e-3)  # PyTorch iterates in bf16.


@pytest.mark.parametrize("kind", [optim.SparseAdam, optim.SGD, optim.Adagrad])
def test_a_sparse_embedding_moves_only_the_entries_that_it_looked_up(kind):
    pair = Pair(
        lambda model: kind(model.parameters(), lr=0.1),
        nn.Embedding(50, 3, sparse=True),
        batch=(torch.tensor([1, 4, 4, 9]), torch.tensor([0, 1, 2, 0])),
    )
    pair.step(count=2)
    pair.step(torch.tensor([2, 4, 30, 31]), torch.tensor([0, 1, 2, 0]))
    pair.check()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(optim.Adam, amsgrad=True), "amsgrad=True"),
        (partial(optim.SGD, momentum=0.9, dampening=0.1), "dampening=0.1"),
        (partial(optim.AdamW, maximize=True), "maximize=True"),
        (optim.NAdam, "lacks the optimizer .*NAdam"),
        (type("Own", (optim.SGD,), {}), "lacks the optimizer .*Own"),
        (lambda own: optim.SGD([*own, nn.Parameter(torch.ones(2))]), "not in the model"),
    ],
)
def test_what_tinyc_lacks_is_refused(make, message):
    model = network()
    with pytest.raises(tinyc.CompileError, match=message):
        tinyc.compile(model, loss, make(model.parameters()), rows())


@pytest.mark.parametrize("name", ["adamw", "nesterov"])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_scheduler_sets_the_rate_and_the_momentum(name):
    pair = Pair(lambda model: OPTIMIZERS[name](model.parameters()))
    both = (pair.optimizer, pair.twin_optimizer)
    schedulers = [optim.lr_scheduler.OneCycleLR(each, 0.05, total_steps=8) for each in both]
    for _ in range(7):
        pair.step()
        for scheduler in schedulers:
            scheduler.step()
    pair.check()


def test_other_options_may_change_between_steps():
    pair = Pair(lambda model: optim.SGD(model.parameters(), 0.1))
    pair.step()
    for optimizer in (pair.optimizer, pair.twin_optimizer):
        optimizer.param_groups[0].update(momentum=0.9, weight_decay=0.1)
    pair.step(count=3)
    pair.check()
    assert pair.trainer.steps == 4


def test_pytorch_and_tinyc_take_turns_with_one_optimizer():
    pair = Pair()
    for _ in range(2):
        pair.step(count=2)
        pair.optimizer.zero_grad()
        loss(pair.model, *pair.batch).backward()
        pair.optimizer.step()
        pair.twin_step(*pair.batch)
    pair.trainer = tinyc.compile(pair.model, loss, pair.optimizer, pair.batch)
    pair.step(count=2)
    pair.check()
    assert pair.trainer.steps == 8


def test_pytorchs_own_checkpoints_go_on_exactly():
    pair = Pair()
    pair.step(count=2)
    saved = copy.deepcopy((pair.model.state_dict(), pair.optimizer.state_dict()))
    ahead = [pair.trainer.step(*pair.batch) for _ in range(3)]
    pair.model.load_state_dict(saved[0])
    pair.optimizer.load_state_dict(saved[1])
    assert [pair.trainer.step(*pair.batch) for _ in range(3)] == ahead


def test_parameters_at_different_steps_are_refused():
    model = network()
    model[0].requires_grad_(False)
    trainer = tinyc.compile(model, loss, adam(model), rows())
    trainer.step(*rows())
    model[0].requires_grad_(True)
    with pytest.raises(tinyc.CompileError, match="0 steps with some parameters and 1 with others"):
        trainer.step(*rows())
