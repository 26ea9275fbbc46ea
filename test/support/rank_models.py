"""Small models that each depend on the ranks in their own ways, and rows for all of them."""

import numpy as np

from support.models import linear


def classifier(*graph, optimizer=None, **recipe):
    optimizer = optimizer or {"type": "sgd", "lr": 0.05, "momentum": 0.9}
    return {
        "config": {"batch": 8, "eval_batch": 7, "sync": True, "accumulate": 1},
        "inputs": {
            "image": {"shape": ["=batch", 3, 8, 8], "dtype": "u8"},
            "label": {"shape": ["=batch"], "dtype": "i64"},
        },
        "graph": [
            {"op": "div", "in": ["image", 255]},
            *graph,
            {"op": "linear", "name": "scores", "out_features": 3},
            {"op": "cross_entropy", "name": "loss", "in": ["scores", "label"]},
            {"op": "accuracy", "name": "accuracy", "in": ["scores", "label"]},
        ],
        "outputs": ["scores"],
        "train": {
            **({} if "phases" in recipe else {"loss": "loss", "optimizer": optimizer}),
            "metrics": ["accuracy"],
            "steps": 12,
            "accumulate": "=accumulate",
            **recipe,
        },
    }


def convolution(name, channels, **more):
    return {"op": "conv2d", "name": name, "out_channels": channels, "kernel_size": 3, **more}


TANH, FLATTEN = {"op": "tanh"}, {"op": "flatten"}

MODELS = {
    # Large enough for more than one bucket.
    "dropout": classifier(
        {"op": "random_crop", "padding": 1},
        {"op": "random_flip", "dim": 3},
        FLATTEN,
        linear("l1", 160),
        TANH,
        {"op": "dropout", "p": 0.3},
        linear("l2", 128),
        TANH,
    ),
    "convnet": classifier(
        convolution("c1", 8, padding=1, bias=False),
        {"op": "batch_norm", "name": "bn1", "sync": "=sync"},
        TANH,
        convolution("c2", 16, stride=2, bias=False),
        {"op": "batch_norm", "name": "bn2", "sync": "=sync"},
        TANH,
        FLATTEN,
    ),
    # A loop with draws inside and outside it, and two phases.
    "phases": classifier(
        {"op": "reshape", "shape": [-1, 12, 16]},
        {
            "op": "lstm",
            "name": "r",
            "hidden_size": 9,
            "num_layers": 2,
            "dropout": 0.2,
            "batch_first": True,
        },
        FLATTEN,
        phases=[
            {"loss": "loss", "params": "scores.*", "optimizer": {"type": "sgd", "lr": 0.1}},
            {"loss": "loss", "params": "r.*", "optimizer": {"type": "sgd", "lr": 0.5}, "every": 2},
        ],
        ema_decay=0.5,
    ),
    # Whitening, tied weights, clipping, LARS and LAMB, with rows drawn at random.
    "recipe": classifier(
        {
            **convolution("white", 12, kernel_size=2, bias=False),
            "weight": {"init": {"type": "whitening", "eps": 0.01}, "trainable": False},
        },
        FLATTEN,
        linear("first", 24, bias=False),
        {"op": "batch_norm", "name": "norm", "sync": "=sync"},
        linear("tied", 24),
        TANH,
        {"op": "dropout", "p": 0.2},
        linear("again", 24, share="tied"),
        optimizer=[
            {"type": "lars", "params": ["first.*"], "lr": 5, "momentum": 0.9},
            {"type": "lamb", "lr": 0.01, "eps": 1e-4, "weight_decay": 0.01},
        ],
        clip_grad_norm=0.3,
        sampler="random",
    ),
}


def rows(count, shape=(3, 8, 8)):
    """Noise of a brightness that differs from row to row, so that no two batches are alike."""
    rng = np.random.default_rng(count)
    label = rng.integers(3, size=count)
    brightness = rng.uniform(40, 150, count) + 50 * label
    return {
        "image": (rng.random((count, *shape)) * brightness.reshape(-1, 1, 1, 1)).astype("u1"),
        "label": label,
    }
