"""Models whose inner loops the tests read, and how to find those in assembly."""

import re

LAYERS = {
    "matmul": ([192, 384], {"op": "linear", "out_features": 384}),
    "convolution": (
        [24, 64, 12, 12],
        {"op": "conv2d", "out_channels": 64, "kernel_size": 3, "padding": 1},
    ),
}


def three_passes(shape, layer):
    """A step with one layer's forward pass and both of its gradients."""
    return {
        "parameters": {"x": {"shape": shape, "init": {"type": "normal"}}},
        "graph": [
            layer | {"name": "layer", "in": "x", "bias": False},
            {"op": "square", "name": "loss"},
        ],
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}},
    }


def three_rounded_passes(shape, layer):
    """The same, on an activation, which `--precision bf16` stores rounded."""
    model = three_passes(shape, layer)
    model["graph"][0]["in"] = "_"
    model["graph"].insert(0, {"op": "tanh", "in": "x"})
    return model


def functions_of(assembly):
    return dict(re.findall(r"^(\w+):.*?\n(.*?)^\.Lfunc_end", assembly, re.MULTILINE | re.DOTALL))


def inner_loops(function):
    """The blocks that jump back to their own start, as lists of instructions."""
    block = r"^(\.LBB\w+):.*\n((?:[\t#/ ].*\n)*?\t(?:j\w+\t|b\.\w+\t|cbnz\t\w+, )\1\b)"
    bodies = [body for _, body in re.findall(block, function, re.MULTILINE)]
    return [re.findall(r"^\t([a-z].*?) *(?:# |//|$)", body, re.MULTILINE) for body in bodies]


def hottest_loops(info, assembly, product):
    """For each of the three passes, the loop that has most instructions that match `product`."""
    functions = functions_of(assembly.read_text())
    flops = info["train"]["step_flops"] / 3
    kernels = [k for k in info["kernels"] if k["function"] == "step" and k["flops"] > flops / 2]
    assert len(kernels) == 3
    for kernel in kernels:
        nests = re.findall(r"^\t(?:callq|jmp|bl?)\t(\w+)", functions[kernel["name"]], re.MULTILINE)
        loops = [loop for nest in nests for loop in inner_loops(functions[nest])]
        yield max(loops, key=lambda loop: sum(bool(re.match(product, line)) for line in loop))
