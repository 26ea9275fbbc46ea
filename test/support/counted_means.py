"""Models whose losses and metrics are means over counted targets, and rows with uneven counts."""

import numpy as np


def node(op, name, *operands, **attributes):
    return {"op": op, "name": name, "in": list(operands), **attributes}


GRAPH = [
    node("linear", "words", "x", out_features=5),
    node("cross_entropy", "word_loss", "words", "word", dim=-1),
    node("accuracy", "accuracy", "words", "word", dim=-1),
    node("exp", "perplexity", "word_loss"),
    node("mean", "pooled", "x", dim=1),
    node("linear", "topics", "pooled", out_features=3),
    node("cross_entropy", "topic_loss", "topics", "topic", ignore_index=0),
    # A masked mean as people write it.
    node("sum", "depth", "words", dim=2),
    node("square", "errors", "depth"),
    node("where", "masked", "valid", "errors", 0),
    node("sum", "error_total", "masked"),
    node("sum", "valid_count", "valid"),
    node("clamp", "guarded", "valid_count", min=1),
    node("div", "masked_loss", "error_total", "guarded"),
    node("mean", "plain_loss", "errors"),
    node("sqrt", "rmse", "plain_loss"),
    node("exp", "scale", "log_scale"),
    node("mul", "a", "word_loss", "scale"),
    node("div", "b", "topic_loss", 4),
    node("add", "c", "a", "b"),
    node("add", "d", "masked_loss", "plain_loss"),
    node("mul", "e", 0.01, "d"),
    node("square", "penalty", "log_scale"),
    node("add", "f", "c", "e"),
    node("add", "loss", "f", "penalty"),
]
MODEL = {
    "config": {"batch": 12, "eval_batch": 29, "accumulate": 1},
    "inputs": {
        "x": {"shape": ["=batch", 4, 6]},
        "word": {"shape": ["=batch", 4], "dtype": "i64"},
        "topic": {"shape": ["=batch"], "dtype": "i64"},
        "valid": {"shape": ["=batch", 4], "dtype": "bool"},
    },
    "parameters": {"log_scale": {"shape": [1], "init": 0.3}},
    "graph": GRAPH,
    "train": {
        "loss": "loss",
        "metrics": ["accuracy", "perplexity", "rmse", "masked_loss"],
        "optimizer": {"type": "sgd", "lr": 0.2},
        "accumulate": "=accumulate",
        "steps": 4,
    },
}


def rows():
    """29 of them, some with no counted target at all."""
    rng = np.random.default_rng(0)
    share = rng.choice([0, 0.3, 1], size=(29, 1))
    return {
        "x": rng.standard_normal((29, 4, 6), dtype="f4"),
        "word": np.where(rng.random((29, 4)) < share, rng.integers(5, size=(29, 4)), -100),
        "topic": rng.integers(3, size=29),
        "valid": rng.random((29, 4)) < share[::-1],
    }
