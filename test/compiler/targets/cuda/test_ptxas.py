"""What NVIDIA's assembler makes of the PTX, and how tinyc uses it."""

import itertools
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cuda import GPT2, attention_model, slow, toolkit_program
from support.paths import MODELS
from support.programs import run


@pytest.fixture
def ptxas():
    return toolkit_program("ptxas")


@pytest.fixture
def compile_mlp(tinyc, tmp_path):
    """compile_mlp(ptxas, *flags) gives the library's bytes and the compiler's messages."""

    def compile_with(ptxas, *flags):
        library, environment = tmp_path / "mlp.so", {**os.environ, "TINYC_PTXAS": str(ptxas)}
        result = tinyc(
            MODELS / "mlp.json", "--target", "cuda", *flags, "-o", library, env=environment
        )
        return library.read_bytes(), result.stderr

    return compile_with


def cubin_archs(library):
    return set(re.findall(rb"-arch (sm_\d+)", library))


QUICK = {("mlp", "tf32"), ("mnist", "f32"), ("gpt", "bf16")}
BUILDS = itertools.product(["mlp", "mnist", "cifar", "gpt", "resnet50"], ["f32", "tf32", "bf16"])


def assert_no_spills(ptxas, ptx, tmp_path):
    kernels = ptx.read_text().count(".entry")

    def clean_kernels(arch):
        report = run(ptxas, "-v", "-Werror", "-arch", arch, ptx, "-o", tmp_path / arch).stderr
        return report.count(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads")

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(clean_kernels, ["sm_80", "sm_90"])) == [kernels, kernels]


@pytest.mark.parametrize(
    ("sample", "precision"),
    [pytest.param(*build, marks=() if build in QUICK else slow) for build in BUILDS],
)
def test_a_sample_assembles_without_spills(compile_model, ptxas, tmp_path, sample, precision):
    sizes = GPT2 | {"layers": 2} if sample == "gpt" else {}
    flags = ["--target", "cuda", "--precision", precision]
    ptx = compile_model(sample, *flags, output="model.ptx", **sizes)
    assert ("mma.sync" in ptx.read_text()) == (precision != "f32")
    assert_no_spills(ptxas, ptx, tmp_path)


@pytest.mark.parametrize("precision", ["f32", "tf32", "bf16"])
@pytest.mark.parametrize("width", [pytest.param(64, marks=slow), pytest.param(96, marks=slow), 128])
def test_attention_assembles_without_spills(compile_model, ptxas, tmp_path, width, precision):
    model = attention_model([64, 1000, width], is_causal=True, dropout_p=0.1)
    ptx = compile_model(model, "--target", "cuda", "--precision", precision, output="model.ptx")
    assert_no_spills(ptxas, ptx, tmp_path)


def test_each_architecture_gets_a_cubin_and_the_lowest_the_ptx(compile_mlp, ptxas):
    library, messages = compile_mlp(ptxas, "--arch", "sm_90,sm_86,sm_90")
    assert not messages
    assert cubin_archs(library) == {b"sm_86", b"sm_90"}
    assert set(re.findall(rb"\.target (sm_\d+)", library)) == {b"sm_86"}


def test_compiling_twice_gives_the_same_file(compile_mlp, ptxas):
    assert compile_mlp(ptxas) == compile_mlp(ptxas)


def test_without_an_assembler_there_is_ptx_alone(compile_mlp):
    library, messages = compile_mlp("")
    assert not messages
    assert b".target sm_80" in library
    assert not cubin_archs(library)


def test_an_assembler_that_fails_is_reported_and_leaves_the_ptx(compile_mlp, tmp_path):
    old = tmp_path / "ptxas"
    old.write_text("#!/bin/sh\necho \"Value '$2' is not defined\" >&2\nexit 1\n")
    old.chmod(0o755)
    library, messages = compile_mlp(old, "--arch", "sm_120")
    assert messages.count("warning") == 1
    assert f"{old} failed: Value 'sm_120' is not defined" in messages
    assert library == compile_mlp("", "--arch", "sm_120")[0]
