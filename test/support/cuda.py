"""The CUDA Toolkit, where it is installed, and the stand-in driver."""

import os
import shutil
from pathlib import Path

import pytest

from support.paths import BUILD

FAKE_DRIVER = BUILD / "test" / "fake-cuda" / "libcuda.so.1"

# For tests that take minutes, or gigabytes.
slow = pytest.mark.skipif(
    not os.environ.get("TINYC_SLOW_TESTS"), reason="runs only with TINYC_SLOW_TESTS=1"
)


def toolkit_program(name):
    """The path of a program such as nvcc. Without it, the calling test is skipped."""
    home = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    return (
        shutil.which(name)
        or shutil.which(name, path=home / "bin")
        or pytest.skip(f"needs {name} from the CUDA Toolkit")
    )


# The sample gpt.json at the size of GPT-2.
GPT2 = {"context": 1024, "width": 768, "heads": 12, "layers": 12, "batch": 8}


def attention_model(shape, **options):
    """A step that trains a query, a key and a value, through functions that bf16 stores rounded."""
    return {
        "parameters": {x: {"shape": shape, "init": {"type": "normal"}} for x in "qkv"},
        "graph": [
            *({"op": "tanh", "name": f"{x}s", "in": x} for x in "qkv"),
            {"op": "attention", "in": ["qs", "ks", "vs"], **options},
            {"op": "square", "name": "loss"},
        ],
        "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}},
    }
