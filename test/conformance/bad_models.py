"""Model files that tinyc must refuse, each with the words that its message must hold."""

import json


def model(*graph, **top):
    return json.dumps(
        {
            "inputs": {"x": {"shape": [4, 3, 8, 8]}},
            "graph": list(graph),
            "outputs": [graph[-1].get("name", "x")],
            **top,
        },
        indent=1,
    )


def trained(**recipe):
    return model(
        {"op": "flatten"},
        {"op": "linear", "name": "fc", "out_features": 2},
        train={"loss": "fc", "optimizer": {"type": "sgd", "lr": 0.1}, "steps": 1, **recipe},
    )


CONV = {"op": "conv2d", "name": "stem", "out_channels": 4, "kernel_size": 3}
BAD_MODELS = {
    "empty": ("", ["empty"]),
    "syntax": ('{\n"graph": [\n{"op": "relu"}\n{"op": "relu"}]}', [":4"]),
    "duplicate_key": (
        model(CONV).replace('"kernel_size": 3', '"kernel_size": 3, "kernel_size": 5'),
        ["kernel_size"],
    ),
    "newer_format": (model(CONV, format=99), ["99", "newer"]),
    "misspelt_op": (model({**CONV, "op": "conv2D"}), ["conv2D", "conv2d"]),
    "misspelt_attribute": (model({**CONV, "strides": 2}), ["strides", "stem"]),
    "missing_attribute": (model({"op": "linear", "name": "fc"}), ["out_features", "fc"]),
    "wrong_type": (model({**CONV, "out_channels": 2.5}), ["out_channels", "2.5"]),
    "unknown_operand": (model({**CONV, "in": "imgae"}), ["imgae"]),
    "duplicate_name": (model(CONV, CONV), ["stem"]),
    "kernel_too_large": (model({**CONV, "kernel_size": 11}), ["stem", "11", "8"]),
    "zero_stride": (model({**CONV, "stride": 0}), ["stride", "stem"]),
    "groups": (model({**CONV, "groups": 2}), ["groups", "stem"]),
    "broadcast": (
        model(CONV, {"op": "add", "name": "skip", "in": ["stem", "x"]}),
        ["skip", "6", "8"],
    ),
    "reshape": (model({"op": "reshape", "name": "view", "shape": [5, -1]}), ["view", "768"]),
    "axis": (model({"op": "softmax", "name": "probs", "dim": 4}), ["probs", "dim"]),
    "one_value_batch_norm": (
        model(
            {"op": "reshape", "shape": [1, -1]},
            {"op": "batch_norm", "name": "bn"},
            train={"loss": "bn", "optimizer": {"type": "sgd", "lr": 0.1}, "steps": 1},
        ),
        ["bn"],
    ),
    "unknown_config": (model({**CONV, "out_channels": "=widht"}, config={"width": 4}), ["widht"]),
    "divide_by_zero": (model({**CONV, "out_channels": "=4 // 0"}), ["zero"]),
    "recursive_block": (
        model(
            {"op": "Loop", "name": "l"}, blocks={"Loop": {"graph": [{"op": "Loop", "name": "l"}]}}
        ),
        ["Loop"],
    ),
    "unknown_loss": (trained(loss="nll"), ["nll"]),
    "unmatched_glob": (
        trained(
            optimizer=[{"type": "sgd", "lr": 0.1, "params": ["*.bais"]}, {"type": "sgd", "lr": 0.1}]
        ),
        ["*.bais"],
    ),
    "huge_tensor": (
        model({"op": "constant", "name": "big", "value": 0, "shape": [2**40, 2**40]}),
        ["big"],
    ),
    "huge_repeat": (model({"op": "relu", "name": "r", "repeat": 10**12}), ["limit"]),
    "deep_json": ('{"config": {"a": ' + "[" * 200000 + "]" * 200000 + "}}", ["limit"]),
    "deep_expression": (
        model({**CONV, "out_channels": "=" + "(" * 100000 + "4" + ")" * 100000}),
        ["limit"],
    ),
}
