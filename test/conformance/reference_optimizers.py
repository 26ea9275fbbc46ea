"""The optimizers and schedules of model format 1, in PyTorch."""

import math
from unittest import mock

import torch


def rate(group, t, total, per_epoch):
    lr, s = group["lr"], group.get("schedule", {"type": "constant"})
    warmup = min(s.get("warmup_steps", s.get("warmup_epochs", 0) * per_epoch), total)
    end = s.get("end_lr", 0)
    if t < warmup:
        return lr * t / warmup
    if s["type"] == "cosine":
        return end + (lr - end) * (1 + math.cos(math.pi * (t - warmup) / (total - warmup))) / 2
    if s["type"] == "polynomial":
        return end + (lr - end) * (1 - (t - warmup) / (total - warmup + 1)) ** s.get("power", 2)
    if s["type"] == "step":
        return lr * s.get("gamma", 0.1) ** (t // s["step_size"])
    if s["type"] == "multi_step":
        return lr * s.get("gamma", 0.1) ** sum(milestone <= t for milestone in s["milestones"])
    if s["type"] == "linear":
        start, done = s.get("start_factor", 1), (t - warmup) / s.get("total_iters", total - warmup)
        return lr * (start + (s.get("end_factor", 0) - start) * min(done, 1))
    if s["type"] == "one_cycle":
        peak = s.get("pct_start", 0.3) * total
        if t < peak:
            return lr * (s["start_factor"] + (1 - s["start_factor"]) * t / peak)
        return lr * (1 + (s["end_factor"] - 1) * (t - peak) / (total - peak))
    return lr


def make_optimizer(group, params):
    options = {
        key: value
        for key, value in group.items()
        if key not in ("type", "params", "schedule", "classic")
    }
    if group["type"] in ("lars", "lamb") or group.get("classic"):
        return Layerwise([{"params": params}], {"type": group["type"], **options})
    if "betas" in options:
        options["betas"] = tuple(map(float, options["betas"]))
    built_in = {
        "sgd": torch.optim.SGD,
        "adam": torch.optim.Adam,
        "adamw": torch.optim.AdamW,
        "sparse_adam": torch.optim.SparseAdam,
        "adagrad": torch.optim.Adagrad,
        "rmsprop": torch.optim.RMSprop,
        "muon": Muon,
    }
    return built_in[group["type"]]([{"params": params}], **options)


def lamb_change(group, w, slots):
    b1, b2 = group.get("betas", (0.9, 0.999))
    t = slots["t"] = slots.get("t", 0) + 1
    m = slots["m"] = b1 * slots.get("m", 0) + (1 - b1) * w.grad
    v = slots["v"] = b2 * slots.get("v", 0) + (1 - b2) * w.grad * w.grad
    u = m / (1 - b1**t) / ((v / (1 - b2**t)).sqrt() + group.get("eps", 1e-6))
    u += group.get("weight_decay", 0) * w
    return group["lr"] * u * (w.norm() / u.norm() if w.norm() > 0 and u.norm() > 0 else 1)


def classic_change(group, w, slots):
    """SGD with the rate before the momentum, which LARS also scales."""
    lars, lr, decay = group["type"] == "lars", group["lr"], group.get("weight_decay", 0)
    if lars and w.norm() > 0 and w.grad.norm() > 0:
        lr *= group.get("trust", 0.001) * w.norm() / (w.grad.norm() + decay * w.norm())
    momentum = group.get("momentum", 0.9 if lars else 0)
    push = lr * (w.grad + decay * w)
    slots["b"] = momentum * slots.get("b", 0) + push
    return push + momentum * slots["b"] if group.get("nesterov") else slots["b"]


class Layerwise(torch.optim.Optimizer):
    """Classic SGD, LARS and LAMB, which torch.optim lacks."""

    @torch.no_grad()
    def step(self):
        [group] = self.param_groups
        change = lamb_change if group["type"] == "lamb" else classic_change
        for w in group["params"]:
            if w.grad is not None:
                w -= change(group, w, self.state[w])


class Muon(torch.optim.Muon):
    """PyTorch's, without its rounding to bfloat16."""

    def step(self):
        with mock.patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone):
            super().step()
