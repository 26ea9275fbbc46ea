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
