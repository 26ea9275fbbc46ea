"""The runtime, the stand-ins and NVIDIA's headers agree about the driver and NCCL."""

import re
from pathlib import Path

import pytest

from support.cuda import FAKE_DRIVER, toolkit_program
from support.paths import ROOT
from support.programs import run

# Each of our headers, with the source that compares it with NVIDIA's.
CHECKS = {"Driver.h": "declarations.cu", "Nccl.h": "nccl_declarations.cu"}


def compare(header, folder, right="", wrong=""):
    """Compiles the check of a header, in which `wrong` replaces `right`."""
    (folder / "runtime/cuda").mkdir(parents=True)
    text = (ROOT / "runtime/cuda" / header).read_text()
    (folder / "runtime/cuda" / header).write_text(text.replace(right, wrong))
    source = Path(__file__).with_name(CHECKS[header])
    command = [toolkit_program("nvcc"), "-x", "c++", "-std=c++17", "-I", folder, "-I", ROOT]
    result = run(*command, "-c", source, "-o", folder / "declarations.o", status=None)
    if "nccl.h: No such file" in result.stderr:
        pytest.skip("needs nccl.h")
    return result


@pytest.mark.parametrize("header", CHECKS)
def test_the_declarations_agree_with_nvidias(tmp_path, header):
    result = compare(header, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("header", "right", "wrong", "name"),
    [
        ("Driver.h", "Address *, size_t", "Address *, unsigned", "cuMemAlloc_v2"),
        ("Driver.h", "X(cuMemFree_v2,", "X(cuMemFree,", "cuMemFree"),
        ("Driver.h", "NO_DEVICE, 100", "NO_DEVICE, 101", "CUDA_ERROR_NO_DEVICE"),
        ("Nccl.h", "int, UniqueId, int", "int, UniqueId *, int", "ncclCommInitRank"),
        ("Nccl.h", "ncclFloat32, 7", "ncclFloat32, 6", "ncclFloat32"),
    ],
)
def test_a_wrong_declaration_is_noticed(tmp_path, header, right, wrong, name):
    assert f"static assertion failed: {name}" in compare(header, tmp_path, right, wrong).stderr


@pytest.mark.parametrize(
    ("library", "header", "prefix"),
    [("libcuda.so.1", "Driver.h", "cu"), ("libnccl.so.2", "Nccl.h", "nccl")],
)
def test_a_stand_in_has_exactly_the_runtimes_functions(library, header, prefix):
    symbols = run("nm", "--dynamic", "--defined-only", FAKE_DRIVER.with_name(library)).stdout
    declared = re.findall(rf"X\(({prefix}\w+),", (ROOT / "runtime/cuda" / header).read_text())
    assert set(re.findall(rf" T ({prefix}\w+)", symbols)) == set(declared)
