"""Small whole networks: linear layers, convolutions, batch norm and pooling."""

from conformance.case import FLATTEN, RELU, conv, linear, node, sample, weighted_mean


def cases():
    yield weighted_mean(
        "linear",
        [32, 784],
        [32, 10],
        linear("l1", 128, bias=False),
        RELU,
        linear("l2", 10, bias=False),
        node("log_softmax"),
    )
    yield weighted_mean(
        "linear_bn",
        [32, 784],
        [32, 10],
        linear("l1", 128),
        node("reshape", shape=[-1, 128, 1, 1]),
        node("batch_norm", "bn1"),
        FLATTEN,
        RELU,
        linear("l2", 10),
        node("log_softmax"),
    )
    yield weighted_mean("bn_alone", [32, 10, 1, 1], [32, 10, 1, 1], node("batch_norm", "bn"))
    yield weighted_mean(
        "bn_eps0",
        [2, 1, 1, 1],
        [2, 1, 1, 1],
        conv("l1", 1, 1, bias=False),
        node("batch_norm", "bn1", weight=False, bias=False, track_running_stats=False, eps=0),
        values={"x": [1, 0], "t": [-1, 0], "l1.weight": [1]},
    )
    for bn in (False, True):
        yield weighted_mean(
            "conv_bn" if bn else "conv",
            [32, 1, 28, 28],
            [32, 10],
            conv("c1", 8, 3, stride=2),
            node("batch_norm", "bn1", **{"if": bn}),
            RELU,
            conv("c2", 16, 3, stride=2),
            node("batch_norm", "bn2", **{"if": bn}),
            RELU,
            FLATTEN,
            linear("l1", 10),
            node("log_softmax"),
        )
    yield sample("mlp", "mlp", steps=5, tolerance=3e-3)
    yield sample("mlp_odd", "mlp", steps=5, tolerance=3e-3, batch=7, hidden=37)
    yield sample("mnist", "mnist", batch=16)
    yield sample("mnist_odd", "mnist", batch=5)
