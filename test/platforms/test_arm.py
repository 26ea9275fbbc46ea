"""Libraries for AArch64, and its tinyc-run, under QEMU."""

import json
import re

import pytest
from safetensors.numpy import load_file

from support.platforms import arm_runner, need_runtime, program
from support.programs import run
from support.samples import SMALL, easy_data


def test_results_depend_neither_on_threads_nor_on_the_size_of_a_page(
    compile_model, data_file, tmp_path
):
    runners = {1: arm_runner(), 3: arm_runner("-p", 16384), 4: arm_runner("-p", 65536)}
    library = compile_model("mlp", "--arch", "aarch64", batch=256)
    data = data_file(**easy_data("mlp", 512))
    for threads, runner in runners.items():
        flags = ["--steps", 3, "--threads", threads, "--save", tmp_path / f"{threads}"]
        run(*runner, "train", library, "--data", data, *flags)
    one, *others = (load_file(tmp_path / f"{threads}") for threads in runners)
    assert all((other[name] == one[name]).all() for other in others for name in one)


def test_a_library_suits_large_pages_and_old_systems(compile_model):
    need_runtime("aarch64")
    listing = run(program("readelf"), "-lVW", compile_model("mlp", "--arch", "aarch64")).stdout
    assert set(re.findall(r"LOAD .* (0x\w+)$", listing, re.MULTILINE)) == {"0x10000"}
    assert set(re.findall(r"Name: GLIBC_([\d.]+)", listing)) <= {"2.17", "2.27"}


@pytest.mark.parametrize(("core", "arch"), [("cortex-a76", "aarch64"), ("max", "aarch64-bf16")])
def test_a_library_takes_bf16_instructions_where_the_core_has_them(compile_model, core, arch):
    runner = arm_runner("-cpu", core)
    library = compile_model(
        "mlp", "--precision", "bf16", "--arch", "aarch64,aarch64-bf16", **SMALL["mlp"]
    )
    assert json.loads(run(*runner, "bench", library, "--seconds", 0.01).stdout)["arch"] == arch


def test_a_core_without_them_refuses_a_library_that_needs_them(compile_model):
    runner = arm_runner("-cpu", "cortex-a76")
    library = compile_model("mlp", "--precision", "bf16", "--arch", "aarch64-bf16", **SMALL["mlp"])
    assert "compile it with --arch aarch64" in run(*runner, "bench", library, status=1).stderr


def test_each_runner_says_that_the_other_family_is_foreign(compile_model, tinyc_run):
    runner = arm_runner()
    ours, theirs = compile_model("mlp"), compile_model("mlp", "--arch", "aarch64")
    assert "compiled for aarch64" in tinyc_run("info", theirs, status=1).stderr
    assert "compiled for x86-64" in run(*runner, "info", ours, status=1).stderr
