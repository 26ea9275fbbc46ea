"""Buffers, phases, followers, moving averages, sparse updates and recomputation."""

from conformance.case import Case, linear, net_case, node

TANH = node("tanh")
ADAM = {"type": "adam", "lr": 0.02, "eps": 1e-4}


def buffers():
    layers = [linear("l", 10), node("add", "h", ["_", "carried"]), node("tanh", "next")]
    counted = [node("add", None, ["count", 1]), node("assign", None, ["count", "_"])]
    kept = [
        node("assign", None, ["carried", "next"]),
        *counted,
        node("mul", None, ["next", "count"]),
    ]
    for name, recipe in {"buffers": {}, "buffers_accumulating": {"accumulate": 2}}.items():
        case = net_case(name, [6, 5], *layers, *kept, recipe=recipe, steps=4, short_batch=False)
        case.spec["buffers"] = {
            "carried": {"shape": [6, 10]},
            "count": {"shape": [], "dtype": "i64", "init": 2},
        }
        yield case


def adversaries(name, *phases, **recipe):
    """A generator g, a critic d, and a copy t of the critic."""
    graph = [
        node("Net", "g", "z", out=4),
        node("Net", "d", "x", out=1),
        node("Net", "judged", "g", out=1, share="d"),
        node("Net", "t", "g", out=1),
        node("sub", None, ["judged", "d"]),
        node("softplus", "critic"),
        node("add", None, ["judged", "t"]),
        node("neg"),
        node("softplus", "generator"),
    ]
    spec = {
        "inputs": {"x": {"shape": [8, 4]}, "z": {"shape": [8, 3]}},
        "blocks": {
            "Net": {"args": {"out": None}, "graph": [linear("l1", 12), TANH, linear("l2", "=out")]}
        },
        "graph": graph,
        "outputs": ["g"],
        "train": {"phases": list(phases), "metrics": ["judged"], "steps": 5, **recipe},
    }
    return Case(name, spec, steps=5, tolerance=1e-3)


def phases():
    critic = {"loss": "critic", "params": "d.*", "optimizer": ADAM}
    generator = {"loss": "generator", "optimizer": {"type": "sgd", "lr": 0.3, "params": "g.*"}}
    slow = {"target": "t", "source": "d", "tau": 0.2}
    yield adversaries("phases", critic, generator, freeze="t.*")
    yield adversaries("phases_follow", critic, generator, follow=slow, clip_grad_norm=0.1)
    delayed = {"loss": "generator", "params": "g.*", "optimizer": ADAM, "every": 2}
    yield adversaries(
        "phases_every", critic, delayed, follow={"target": "t", "source": "d", "every": 3}
    )
    both = {"loss": "generator", "params": ["g.*", "d.l2.*"], "optimizer": ADAM}
    yield adversaries(
        "phases_share_parameters", critic, both, critic | {"params": "d.l1.*"}, follow=slow
    )
    yield adversaries("phases_average", critic, generator, follow=slow, ema_decay=0.6)
    for name, recipe in {"average": {}, "average_accumulating": {"accumulate": 2}}.items():
        recipe |= {"optimizer": ADAM, "ema_decay": 0.7}
        yield net_case(
            name, [8, 20], linear("l1", 16), TANH, linear("l2", 10), recipe=recipe, steps=6
        )


def table(name, optimizer, lookups=1, padding=None, **recipe):
    """Of 400 entries, a step reads a few dozen, some of them several times."""
    options = {
        "num_embeddings": 400,
        "embedding_dim": 10,
        **({} if padding is None else {"padding_idx": padding}),
    }
    layers = [node("embedding", "e", "x", **options)]
    if lookups == 2:
        layers += [
            node("embedding", None, "label", share="e", **options),
            node("unsqueeze", dim=1),
            node("mul", None, ["_", "e"]),
        ]
    recipe["optimizer"] = optimizer
    case = net_case(
        f"table_{name}", [4, 5], *layers, TANH, node("mean", dim=1), recipe=recipe, steps=6
    )
    case.spec["inputs"]["x"]["dtype"] = "i64"
    return case


def tables():
    sgd, lazy = {"type": "sgd", "lr": 2}, {"type": "sparse_adam", "lr": 0.1}
    yield table("sgd", sgd)
    yield table("sgd_two_lookups", sgd, lookups=2)
    yield table("sgd_clipped", sgd, clip_grad_norm=0.05)
    yield table("sgd_padding", sgd, padding=3)
    yield table("momentum", sgd | {"momentum": 0.9, "weight_decay": 0.01})
    yield table("adagrad", {"type": "adagrad", "lr": 0.3, "lr_decay": 0.1})
    yield table("sparse_adam", lazy)
    yield table("sparse_adam_two_lookups", lazy, lookups=2, padding=-399)
    yield table("sparse_adam_accumulating", lazy, accumulate=2)


def recomputation():
    graph = [
        node("layer_norm", "n"),
        linear("up", 48),
        node("gelu"),
        linear("down", 12),
        node("batch_norm", "bn"),
        node("add", None, ["_", "x"]),
    ]
    blocks = {"Block": {"recompute": True, "graph": graph}}
    yield net_case(
        "recomputed", [9, 12], node("Block", "b", repeat=3), linear("out", 10), blocks=blocks
    )


def cases():
    for group in (buffers, phases, tables, recomputation):
        yield from group()
