"""A small classifier, with a twin that PyTorch trains."""

import copy

import torch
import torch.nn.functional as F
from torch import nn

import tinyc
from python.twins import assert_same_state, eager_step


def network():
    return nn.Sequential(
        nn.Linear(6, 16, bias=False), nn.BatchNorm1d(16), nn.Tanh(), nn.Linear(16, 3)
    )


def loss(model, x, y):
    return F.cross_entropy(model(x), y)


def rows(count=8):
    x = torch.randn(count, 6)
    return x, x[:, :3].argmax(1)


def adam(model):
    return torch.optim.Adam(model.parameters(), 0.01)


class Pair:
    def __init__(self, make_optimizer=adam, model=None, function=loss, batch=None, **options):
        self.model, self.loss, self.batch = model or network(), function, batch or rows()
        self.twin = copy.deepcopy(self.model)
        self.optimizer, self.twin_optimizer = make_optimizer(self.model), make_optimizer(self.twin)
        self.trainer = tinyc.compile(self.model, function, self.optimizer, self.batch, **options)

    def twin_step(self, *batch):
        return eager_step(self.twin, self.loss, self.twin_optimizer, *batch)

    def step(self, *batch, count=1):
        for _ in range(count):
            got, wanted = (f(*(batch or self.batch)) for f in (self.trainer.step, self.twin_step))
            torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-6)

    def check(self, **options):
        assert_same_state(self.model, self.twin, **options)
