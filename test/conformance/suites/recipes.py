"""Optimizers, schedules, parameter groups, freezing, clipping and accumulation."""

from conformance.case import linear, net_case, node


def cases():
    def trained(name, optimizer, **recipe):
        return net_case(
            name,
            [8, 20],
            linear("l1", 24),
            node("tanh"),
            linear("frozen", 24, weight={"trainable": False}),
            linear("l2", 10),
            recipe={"optimizer": optimizer, **recipe},
            steps=8,
            tolerance=1e-3,
        )

    yield trained("momentum", {"type": "sgd", "lr": 0.1, "momentum": 0.9, "weight_decay": 0.01})
    yield trained(
        "nesterov",
        {"type": "sgd", "lr": 0.1, "momentum": 0.85, "nesterov": True, "weight_decay": 0.1},
    )
    yield trained(
        "classic",
        {
            "type": "sgd",
            "lr": 0.1,
            "momentum": 0.9,
            "classic": True,
            "schedule": {"type": "step", "step_size": 2, "gamma": 0.5},
        },
    )
    yield trained(
        "adam", {"type": "adam", "lr": 0.01, "betas": [0.8, 0.99], "eps": 1e-3, "weight_decay": 0.1}
    )
    yield trained(
        "adamw",
        {
            "type": "adamw",
            "lr": 0.01,
            "schedule": {"type": "cosine", "warmup_steps": 2, "end_lr": 0.001},
        },
    )
    yield trained(
        "lars",
        {
            "type": "lars",
            "lr": 5,
            "weight_decay": 0.05,
            "schedule": {"type": "polynomial", "warmup_epochs": 1, "end_lr": 1e-4},
        },
    )
    yield trained("lamb", {"type": "lamb", "lr": 0.02, "weight_decay": 0.01})
    cycle = {"type": "one_cycle", "pct_start": 0.25, "start_factor": 0.01, "end_factor": 0.1}
    yield trained(
        "groups",
        [
            {"type": "adam", "params": ["*.bias"], "lr": 0.03},
            {"type": "sgd", "lr": 0.2, "schedule": cycle},
        ],
    )
    steps = {"type": "step", "step_size": 3}
    rise = {"type": "one_cycle", "start_factor": 0.1, "end_factor": 0.1}
    yield trained(
        "schedule_defaults",
        [
            {"type": "sgd", "params": "*.bias", "lr": 0.2, "schedule": steps},
            {"type": "sgd", "lr": 0.2, "schedule": rise},
        ],
    )
    fall = {"type": "linear", "warmup_steps": 2}
    yield trained("rmsprop", {"type": "rmsprop", "lr": 0.002, "eps": 1e-4, "schedule": fall})
    rise = {"type": "linear", "start_factor": 0.2, "end_factor": 1, "total_iters": 5}
    centred = {"centered": True, "momentum": 0.8, "alpha": 0.9, "weight_decay": 0.1, "eps": 1e-3}
    yield trained("rmsprop_centered", {"type": "rmsprop", "lr": 0.002, **centred, "schedule": rise})
    drops = {"type": "multi_step", "milestones": [2, 5], "gamma": 0.3}
    decayed = {"weight_decay": 0.1, "initial_accumulator_value": 0.01, "schedule": drops}
    yield trained("adagrad", {"type": "adagrad", "lr": 0.1, **decayed})
    biases = {"type": "adamw", "params": "*.bias", "lr": 0.01}
    yield trained("muon", [biases, {"type": "muon", "lr": 0.02}])
    plain = {"nesterov": False, "ns_steps": 3, "adjust_lr_fn": "match_rms_adamw"}
    yield trained("muon_plain", [biases, {"type": "muon", "lr": 0.02, **plain}])
    yield trained("freeze", {"type": "sgd", "lr": 0.5}, freeze=["l1.*"])
    yield trained("clip", {"type": "sgd", "lr": 0.5}, clip_grad_norm=0.2)
    yield trained("accumulate", {"type": "adam", "lr": 0.01}, accumulate=2)
