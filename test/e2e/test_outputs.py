"""What tinyc writes: a small library that stands alone, every --arch and every --emit."""

import ctypes
import json
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.paths import MODELS, ROOT
from support.programs import run
from support.samples import SMALL, easy_data

# What tells each level from the one below: a flag in /proc/cpuinfo, and the widest registers.
LEVELS = {
    "x86-64-v2": ("sse4_2", "xmm"),
    "x86-64-v3": ("avx2", "ymm"),
    "x86-64-v4": ("avx512vl", "zmm"),
}
SUPPORTED = [
    name for name, (flag, _) in LEVELS.items() if flag in Path("/proc/cpuinfo").read_text()
]

HOST = """
#include "model.h"
#include <stdio.h>

int main(void) {
  tinyc_session *session;
  if (tinyc_create(mlp_model(), NULL, &session, NULL, 0))
    return 1;
  static unsigned char images[32 * 784];
  static int64_t labels[32];
  const void *inputs[] = {images, labels};
  const tinyc_record *record;
  for (int step = 0; step < 50; ++step)
    if (tinyc_step(session, inputs, &record))
      return 2;
  printf("%g", record->loss);
  tinyc_destroy(session);
}
"""


@pytest.fixture
def trained(bin_dir, data_file, tmp_path):
    """trained(sample, library or executable) gives the weights after two steps."""

    def train(sample, output, *launcher):
        weights, data = tmp_path / "weights.safetensors", data_file(**easy_data(sample, 100))
        runner = [bin_dir / "tinyc-run", "train", output] if output.suffix else [output, "train"]
        run(*launcher, *runner, "--data", data, "--steps", 2, "--save", weights)
        return load_file(weights)

    return train


def assert_same_bits(left, right):
    assert left.keys() == right.keys()
    for name in left:
        np.testing.assert_array_equal(left[name], right[name], name)


def test_mnist_needs_no_toolchain_and_stands_alone(tinyc, tmp_path):
    library = tmp_path / "train.so"
    tinyc(MODELS / "mnist.json", "-o", library, env={"PATH": ""})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["train.h", "train.so"]
    assert library.stat().st_size <= 500 * 1024
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", library).stdout))
    assert {"libc.so.6"} <= needed <= {"libc.so.6", "libm.so.6"}
    assert ctypes.CDLL(library).tinyc_entry  # ctypes binds every symbol as it loads


@pytest.mark.parametrize("target", ["cpu", "vulkan", "cuda"])
def test_a_library_needs_no_glibc_newer_than_2_28(compile_model, target):
    symbols = run("readelf", "-W", "--dyn-syms", compile_model("mlp", "--target", target)).stdout
    assert 14 <= max(map(int, re.findall(r"@GLIBC_2\.(\d+)", symbols))) <= 28


def test_every_symbol_that_a_library_may_use_is_in_glibc():
    source = (ROOT / "compiler/package/Glibc.cpp").read_text()
    groups = re.findall(r'\{"([\d.]*)",((?:\s*"[\w ]+")+)\}', source)
    listed = {
        f"{name}@GLIBC_{version or '2.2.5'}"
        for version, names in groups
        for name in re.findall(r"\w+", names)
    }
    paths = [run("cc", f"-print-file-name=lib{x}.so.6").stdout.strip() for x in "cm"]
    defined = run("nm", "--dynamic", "--defined-only", *paths).stdout.replace("@@", "@").split()
    assert len(listed) > 50 and listed <= set(defined)


def test_compiling_twice_gives_the_same_file(compile_model, tinyc, tmp_path):
    tinyc(MODELS / "mnist.json", "-o", tmp_path / "model.so")
    assert (tmp_path / "model.so").read_bytes() == compile_model("mnist").read_bytes()


@pytest.mark.parametrize("level", LEVELS)
def test_a_level_uses_its_widest_registers(compile_model, level):
    assembly = compile_model("mlp", "--arch", level, output="model.s").read_text()
    assert max(re.findall(r"\b([xyz]mm)\d", assembly)) == LEVELS[level][1]


@pytest.mark.parametrize("level", SUPPORTED)
def test_a_level_agrees_with_plain_loops(compile_model, trained, level):
    plain = trained("gpt", compile_model("gpt", "-O0", **SMALL["gpt"]))
    for name, got in trained("gpt", compile_model("gpt", "--arch", level, **SMALL["gpt"])).items():
        np.testing.assert_allclose(got, plain[name], atol=2e-6, err_msg=name)


def test_several_levels_run_the_best(compile_model, tinyc_run, trained):
    library = compile_model("mlp", "--arch", ",".join(LEVELS))
    assert json.loads(tinyc_run("info", library, "--json").stdout)["arch"] == SUPPORTED[-1]
    best, oldest = (compile_model("mlp", "--arch", SUPPORTED[i]) for i in (-1, 0))
    assert_same_bits(trained("mlp", library), trained("mlp", best))
    emulated = trained("mlp", library, "qemu-x86_64", "-cpu", "Nehalem")
    for name, weights in trained("mlp", oldest).items():
        np.testing.assert_allclose(emulated[name], weights, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("output", ["model.so", "model.o", "model.a"])
def test_a_c_host_links_the_output(compile_model, tmp_path, output):
    library, source, host = compile_model("mlp", output=output), tmp_path / "a.c", tmp_path / "a"
    source.write_text(HOST)
    paths = [f"-I{library.parent}", f"-Wl,-rpath,{library.parent}"]
    run("cc", "-std=c99", "-Wall", "-Werror", source, library, *paths, "-lm", "-o", host)
    assert 0 < float(run(host).stdout) < 0.1  # it starts near ln 10


def test_an_executable_trains_like_the_library(compile_model, trained):
    executable = compile_model("mlp", output="model")
    assert_same_bits(trained("mlp", executable), trained("mlp", compile_model("mlp")))


def test_emitted_mlir_compiles_to_the_same_model(compile_model, trained):
    through_mlir = compile_model(compile_model("mnist", output="model.mlir", **SMALL["mnist"]))
    direct = compile_model("mnist", **SMALL["mnist"])
    assert_same_bits(trained("mnist", through_mlir), trained("mnist", direct))


@pytest.mark.parametrize(("kind", "language"), [("llvm", "ir"), ("asm", "assembler")])
def test_emitted_code_assembles(compile_model, tmp_path, kind, language):
    code = compile_model("mlp", "--emit", kind, output="code.txt")
    run("clang-22", "-c", "-x", language, code, "-o", tmp_path / "code.o")
    assert re.search(r" [Tt] ", run("nm", tmp_path / "code.o").stdout)
