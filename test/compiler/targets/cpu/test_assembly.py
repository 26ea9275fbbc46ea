"""The inner loops of products and convolutions use whole vectors, and spill none."""

import json
import re

import pytest

# A level's widest registers, how many it has, and its instruction for a product.
LEVELS = {
    "x86-64-v2": ("xmm", 16, r"mulps"),
    "x86-64-v3": ("ymm", 16, r"vfmadd\d+ps"),
    "x86-64-v4": ("zmm", 32, r"vfmadd\d+ps"),
}
# A vector that goes to memory, or comes back from the stack.
SPILL = re.compile(r"%[xyz]mm\d+, \S*\(|\(%rsp\).*%[xyz]mm")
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


def functions_of(assembly):
    return dict(re.findall(r"^(\w+):.*?\n(.*?)^\.Lfunc_end", assembly, re.MULTILINE | re.DOTALL))


def inner_loops(function):
    """The blocks that jump back to their own start, as lists of instructions."""
    blocks = re.findall(r"^(\.LBB\w+):.*\n((?:[\t#].*\n)*?)\tj\w+\t\1\b", function, re.MULTILINE)
    return [re.findall(r"^\t([a-z][^#\n]*)", body, re.MULTILINE) for _, body in blocks]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("layer", LAYERS)
def test_the_inner_loop_of_each_pass(compile_model, tinyc_run, layer, level):
    register, registers, product = LEVELS[level]
    model, flags = three_passes(*LAYERS[layer]), ["--arch", level, "--no-winograd"]
    info = json.loads(tinyc_run("info", compile_model(model, *flags), "--json").stdout)
    functions = functions_of(compile_model(model, *flags, output="model.s").read_text())

    flops = info["train"]["step_flops"] / 3
    kernels = [k for k in info["kernels"] if k["function"] == "step" and k["flops"] > flops / 2]
    assert len(kernels) == 3
    for kernel in kernels:
        nests = re.findall(r"^\t(?:callq|jmp)\t(\w+)", functions[kernel["name"]], re.MULTILINE)
        loops = [loop for nest in nests for loop in inner_loops(functions[nest])]
        hottest = max(loops, key=lambda loop: sum(bool(re.match(product, line)) for line in loop))
        products = [line for line in hottest if re.match(product, line)]
        listing = "\n".join([kernel["name"], *hottest])
        assert all(f"%{register}" in line for line in products), listing
        assert len(products) >= registers / 2, listing
        assert not any(map(SPILL.search, hottest)), listing


@pytest.mark.parametrize("op", ["exp", "log", "log1p", "tanh", "sigmoid", "erf", "sin", "cos"])
def test_common_functions_are_vector_polynomials(compile_model, op):
    model = {"inputs": {"x": {"shape": [4, 64]}}, "graph": [{"op": op, "name": "y"}]}
    listing = compile_model(model | {"outputs": ["y"]}, "--arch", "x86-64-v3", output="model.s")
    assembly = listing.read_text()
    assert re.search(r"vfmadd\d+ps\t.*%ymm", assembly)
    assert not re.search(r"\b(exp|log|log1p|tanh|erf|sin|cos)f\b", assembly)


@pytest.mark.parametrize(
    ("level", "product", "fewest"),
    [
        ("x86-64-v3", "vfmadd", 12),
        ("x86-64-v4-bf16", "vdpbf16ps", 24),
        ("x86-64-v4-amx", "tdpbf16ps", 4),
    ],
)
@pytest.mark.parametrize("layer", LAYERS)
def test_the_inner_loops_in_bf16(compile_model, layer, level, product, fewest):
    model = three_passes(*LAYERS[layer])
    model["graph"][0]["in"] = "_"
    model["graph"].insert(0, {"op": "tanh", "in": "x"})
    flags = ["--precision", "bf16", "--arch", level, "--no-winograd"]
    assembly = compile_model(model, *flags, output="model.s").read_text()
    loops = [loop for loop in inner_loops(assembly) if sum(product in x for x in loop) >= fewest]
    loops = [loop for loop in loops if not any("LCPI" in line for line in loop)]  # polynomials
    assert len(loops) >= 3
    if "amx" in level:
        for function in functions_of(assembly).values():
            assert (
                ("tdpbf16ps" in function)
                == ("ldtilecfg" in function)
                == ("tilerelease" in function)
            )
    else:
        for loop in loops:
            assert not any(map(SPILL.search, loop)), "\n".join(loop)
