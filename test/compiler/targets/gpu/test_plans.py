"""How many kernels a step takes, and how much memory they move."""

import collections
import re

import pytest

from support.cuda import GPT2, attention_model
from support.programs import describe

HOPPER = ["--target", "cuda", "--arch", "sm_90", "--precision", "bf16"]


@pytest.fixture(autouse=True)
def without_cubins(monkeypatch):
    monkeypatch.setenv("TINYC_PTXAS", "")


def kernels_of(library, function="step"):
    return [kernel for kernel in describe(library)["kernels"] if kernel["function"] == function]


def kinds_of(kernels):
    return collections.Counter(re.sub(r"\d", "", kernel["name"]) for kernel in kernels)


@pytest.mark.parametrize(
    ("sample", "sizes", "most_kernels", "most_gigabytes"),
    [("gpt", GPT2, 500, 30), ("resnet50", {"batch": 64}, 600, 26)],
)
def test_a_large_step(compile_model, sample, sizes, most_kernels, most_gigabytes):
    library = compile_model(sample, *HOPPER, **sizes)
    kernels = kernels_of(library)
    assert len(kernels) <= most_kernels
    assert sum(kernel["bytes"] for kernel in kernels) <= most_gigabytes * 1e9
    assert describe(library)["memory"]["arena_bytes"] <= 4 * 2**30


@pytest.mark.parametrize("target", ["cuda", "vulkan"])
def test_attention_takes_three_kernels_and_no_memory_for_its_scores(compile_model, target):
    model = attention_model([2, 4096, 32], is_causal=True, dropout_p=0.1)
    library = compile_model(model, "--target", target)
    kinds = kinds_of(kernels_of(library))
    assert (kinds["attention"], kinds["product"]) == (3, 0)
    assert describe(library)["memory"]["arena_bytes"] < 4096 * 4096


@pytest.mark.parametrize("op", ["layer_norm", "rms_norm", "softmax", "log_softmax"])
def test_a_norm_or_a_softmax_is_one_kernel(compile_model, op):
    model = {"inputs": {"x": {"shape": [8, 64, 768]}}, "outputs": ["y"]}
    model["graph"] = [{"op": op, "name": "y", "in": "x"}]
    kernels = kernels_of(compile_model(model, "--target", "vulkan"), "predict")
    large = [kernel for kernel in kernels if kernel["bytes"] > 8 * 64 * 768]
    assert kinds_of(large) == {"rows": 1}


def test_a_convolution_gathers_the_statistics_of_its_batch_norm(compile_model):
    kernels = kernels_of(compile_model("resnet50", *HOPPER, batch=64))
    own = [k for k in kernels if "layer2.1.bn3" in k["nodes"].split(", ")]
    product, statistics, normalization = own[:3]
    assert "layer2.1.conv3" in product["nodes"] and product["name"].startswith("product")
    assert statistics["bytes"] < normalization["bytes"] / 50


def test_the_updates_of_all_tensors_share_a_few_launches(compile_model):
    kernels = kernels_of(compile_model("gpt", *HOPPER, **GPT2))
    assert sum("weight.update" in kernel["nodes"] for kernel in kernels) <= 3
