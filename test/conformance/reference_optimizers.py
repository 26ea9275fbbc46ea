"""The optimizers and schedules of model format 1, in PyTorch."""

import math

import torch


def rate(group, t, total, per_epoch):
    lr, s = group["lr"], group.get("schedule", {"type": "constant"})
    warmup, end = (
        min(s.get("warmup_steps", s.get("warmup_epochs", 0) * per_epoch), total),
        s.get("end_lr", 0),
    )
    if t < warmup:
        return lr * t / warmup
    if s["type"] == "cosine":
        return end + (lr - end) * (1 + math.cos(math.pi * (t - warmup) / (total - warmup))) / 2
    if s["type"] == "polynomial":
        return end + (lr - end) * (1 - (t - warmup) / (total - warmup + 1)) ** s.get("power", 2)
    if s["type"] == "step":
        return lr * s["gamma"] ** (t // s["step_size"])
    if s["type"] == "one_cycle":
        peak = s["pct_start"] * total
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
    return {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[
        group["type"]
    ]([{"params": params}], **options)


class Layerwise(torch.optim.Optimizer):
    """Classic SGD, LARS and LAMB, which torch.optim lacks."""

    @torch.no_grad()
    def step(self):
        group = self.param_groups[0]
        lr, decay = group["lr"], group.get("weight_decay", 0)
        for w in (w for w in group["params"] if w.grad is not None):
            g, slots = w.grad, self.state[w]
            if group["type"] == "lamb":
                b1, b2 = group.get("betas", (0.9, 0.999))
                slots.update(
                    t=slots.get("t", 0) + 1,
                    m=b1 * slots.get("m", 0) + (1 - b1) * g,
                    v=b2 * slots.get("v", 0) + (1 - b2) * g * g,
                )
                u = (
                    slots["m"]
                    / (1 - b1 ** slots["t"])
                    / ((slots["v"] / (1 - b2 ** slots["t"])).sqrt() + group.get("eps", 1e-6))
                    + decay * w
                )
                w -= lr * u * (w.norm() / u.norm() if w.norm() > 0 and u.norm() > 0 else 1)
                continue
            lars = group["type"] == "lars"
            scale = (
                group.get("trust", 0.001) * w.norm() / (g.norm() + decay * w.norm())
                if lars and w.norm() > 0 and g.norm() > 0
                else 1
            )
            momentum, update = (
                group.get("momentum", 0.9 if lars else 0),
                lr * scale * (g + decay * w),
            )
            slots["b"] = momentum * slots.get("b", 0) + update
            w -= update + momentum * slots["b"] if group.get("nesterov") else slots["b"]
