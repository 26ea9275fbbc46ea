"""The inner loops of products and convolutions use whole vectors, and spill none."""

import re

import pytest

from support.assembly import (
    LAYERS,
    functions_of,
    hottest_loops,
    inner_loops,
    three_passes,
    three_rounded_passes,
)
from support.programs import describe

# A level's widest registers, how many it has, and its instruction for a product.
LEVELS = {
    "x86-64-v2": ("xmm", 16, r"mulps"),
    "x86-64-v3": ("ymm", 16, r"vfmadd\d+ps"),
    "x86-64-v4": ("zmm", 32, r"vfmadd\d+ps"),
}
# A vector that goes to memory, or comes back from the stack.
SPILL = re.compile(r"%[xyz]mm\d+, \S*\(|\(%rsp\).*%[xyz]mm")


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("layer", LAYERS)
def test_the_inner_loop_of_each_pass(compile_model, layer, level):
    register, registers, product = LEVELS[level]
    model, flags = three_passes(*LAYERS[layer]), ["--arch", level, "--no-winograd"]
    info = describe(compile_model(model, *flags))
    for hottest in hottest_loops(info, compile_model(model, *flags, output="model.s"), product):
        products = [line for line in hottest if re.match(product, line)]
        listing = "\n".join(hottest)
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
    model = three_rounded_passes(*LAYERS[layer])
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
