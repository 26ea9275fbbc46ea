"""Holds a training through tinyc against the same in PyTorch."""

import copy

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils import _pytree as pytree

import tinyc


def widen(batch):
    return pytree.tree_map_only(
        torch.Tensor, lambda x: x.double() if x.is_floating_point() else x, batch
    )


def eager_step(model, loss, optimizer, *batch):
    optimizer.zero_grad()
    value = loss(model, *batch)
    value.backward()
    optimizer.step()
    return value.item()


def observe(model, loss, batch):
    """One step's loss, gradients and state, by name."""
    with sdpa_kernel(SDPBackend.MATH):
        value = eager_step(model, loss, torch.optim.SGD(model.parameters(), 0.1), *batch)
    gradients = {f"{n}/grad": p.grad for n, p in model.named_parameters() if p.grad is not None}
    return {"loss": torch.tensor(value), **gradients, **model.state_dict()}


def assert_step_matches(model, loss, batch):
    """The error against f64 may be ten times PyTorch's in f32, or 1e-4 of a tensor's norm."""
    exact = observe(copy.deepcopy(model).double(), loss, widen(batch))
    rounded = observe(copy.deepcopy(model), loss, batch)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with tinyc.compile(model, loss, optimizer, batch, keep_gradients=True) as trainer:
        got = {"loss": torch.tensor(trainer.step(*batch))}
        got |= {f"{name}/grad": value for name, value in trainer.gradients().items()}
        assert [*trainer.state_dict()] == [*model.state_dict()]
        got |= trainer.state_dict()
    # A gradient that is zero in exact arithmetic is rounding noise of the others.
    noise = 1e-7 * max(value.norm() for name, value in exact.items() if name.endswith("/grad"))
    for name, wanted in exact.items():
        error = (got.get(name, torch.zeros(())).double() - wanted).norm()
        allowed = 10 * (rounded[name].double() - wanted).norm() + 1e-4 * wanted.double().norm()
        assert error <= allowed + noise, f"{name} is off by {error:.3g} of {wanted.norm():.3g}"


def assert_same_state(got, wanted, tolerance=2e-5):
    torch.testing.assert_close(got.state_dict(), wanted.state_dict(), rtol=1e-4, atol=tolerance)
