"""The runtime, the stand-in and cuda.h agree about the driver's interface."""

import re
from pathlib import Path

import pytest

from support.cuda import FAKE_DRIVER, toolkit_program
from support.paths import ROOT
from support.programs import run

HEADER = (ROOT / "runtime/cuda/Driver.h").read_text()


def compare_with_cuda_h(header, folder):
    (folder / "runtime/cuda").mkdir(parents=True)
    (folder / "runtime/cuda/Driver.h").write_text(header)
    source = Path(__file__).with_name("declarations.cu")
    command = [toolkit_program("nvcc"), "-x", "c++", "-std=c++17", "-I", folder, "-I", ROOT]
    return run(*command, "-c", source, "-o", folder / "declarations.o", status=None)


def test_the_declarations_agree_with_cuda_h(tmp_path):
    result = compare_with_cuda_h(HEADER, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "name"),
    [
        ("cuMemAlloc_v2, Address *, size_t", "cuMemAlloc_v2, Address *, unsigned", "cuMemAlloc_v2"),
        ("X(cuMemFree_v2,", "X(cuMemFree,", "cuMemFree"),
        ("CUDA_ERROR_NO_DEVICE, 100", "CUDA_ERROR_NO_DEVICE, 101", "CUDA_ERROR_NO_DEVICE"),
    ],
)
def test_a_wrong_declaration_is_noticed(tmp_path, right, wrong, name):
    result = compare_with_cuda_h(HEADER.replace(right, wrong), tmp_path)
    assert f"static assertion failed: {name}" in result.stderr


def test_the_stand_in_has_exactly_the_runtimes_functions():
    symbols = run("nm", "--dynamic", "--defined-only", FAKE_DRIVER).stdout
    assert set(re.findall(r" T (cu\w+)", symbols)) == set(re.findall(r"X\((cu\w+),", HEADER))
