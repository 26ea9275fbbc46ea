"""Short ways to write small model files."""


def model(*graph, **top):
    """A model over one input, x, whose output is its last node's result."""
    return {
        "inputs": {"x": {"shape": [4, 6]}},
        "graph": [*graph, {"op": "identity", "name": "y"}],
        "outputs": ["y"],
        **top,
    }


def trained(*graph, config=None, **recipe):
    """The same with a first layer, fc, and a recipe."""
    train = {"loss": "y", "optimizer": {"type": "sgd", "lr": 0.1}, "steps": 1, **recipe}
    return model(linear("fc"), *graph, config=config or {}, train=train)


def linear(name, features=6, **attributes):
    return {"op": "linear", "name": name, "out_features": features, **attributes}
