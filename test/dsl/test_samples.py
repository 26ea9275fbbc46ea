"""The programs in samples/dsl, and the guide that quotes them."""

import math
import re
import textwrap

import pytest

from support.paths import ROOT
from support.programs import run

SOURCES = ROOT / "samples" / "dsl"
GUIDE = (ROOT / "docs" / "dsl.md").read_text()


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", GUIDE, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def samples(build_dir):
    return build_dir / "samples" / "dsl"


def test_mnist_trains_to_the_same_bits_as_its_model_file(
    samples, compile_model, tinyc_run, fashion_mnist, tmp_path
):
    def train(library):
        saved = tmp_path / f"{library.stem}.safetensors"
        tinyc_run("train", library, *fashion_mnist[:4], "--steps", 3, "--seed", 5, "--save", saved)
        return saved.read_bytes()

    run(samples / "mnist", tmp_path / "dsl.so")
    assert train(tmp_path / "dsl.so") == train(compile_model("mnist"))


def test_spirals_are_told_apart(samples):
    output = run(samples / "spirals").stdout
    assert float(re.match(r"460 steps, accuracy (.*)", output)[1]) >= 0.99
    assert output.endswith("is on spiral 0\n")


def test_the_oscillator_finds_the_sine(samples):
    values = re.findall(r"= (.*)", run(samples / "oscillator").stdout)
    assert list(map(float, values)) == pytest.approx([math.sin(t) for t in (1, 2, 3)], abs=0.02)


def test_the_guide_quotes_the_samples():
    sources = "".join(path.read_text() for path in SOURCES.glob("*.cpp"))
    assert examples("cpp")
    for example in examples("cpp"):
        assert example in sources or textwrap.indent(example, "  ") in sources


def test_the_guides_project_and_its_error(build_dir, tmp_path):
    run("cmake", "--install", build_dir, "--prefix", tmp_path / "tinyc")
    (tmp_path / "CMakeLists.txt").write_text(examples("cmake")[0])
    source = (SOURCES / "mnist.cpp").read_text()
    (tmp_path / "mnist.cpp").write_text(source.replace("flatten(x)", "x"))
    run("cmake", "-GNinja", "-B", "b", f"-DCMAKE_PREFIX_PATH={tmp_path}/tinyc", cwd=tmp_path)
    run("cmake", "--build", "b", cwd=tmp_path)
    message = run(tmp_path / "b" / "mnist", cwd=tmp_path, status=1).stderr
    # Compilers differ in the column that they give for a call.
    assert message.startswith(f"{tmp_path}/{examples('text')[-1].partition(':')[0]}:")
    line, _, cause = message.split(":", 3)[1:]
    assert [line, cause] == examples("text")[-1].split(":", 3)[1::2]


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_options_in_braces_are_no_path(compiler):
    program = """
        #include <filesystem>
        #include <tinyc/tinyc.h>
        void calls(const tinyc::Model &model) {
          tinyc::CompiledModel tuned = compile(model, {.archs = {"x86-64-v3"}});
          tinyc::CompiledModel seeded = compile(model, {}, {.seed = 1});
          compile(model, std::filesystem::path("train.so"), {.archs = {"x86-64-v3"}});
        }"""
    headers = [f"-I{ROOT / folder}/include" for folder in ("frontends/dsl", "runtime")]
    run(compiler, "-std=c++20", "-fsyntax-only", *headers, "-xc++", "-", input=program)


def test_the_library_shares_type_ids_with_mlir_and_hides_its_linker(build_dir):
    """Without the first, it works only with an MLIR that the same compiler built."""
    names = run("nm", "-D", "--demangle", "--defined-only", build_dir / "lib/libtinyc.so").stdout
    assert "TypeIDResolver<mlir::OpTrait::SymbolTable<" in names
    assert " lld::" not in names and " spvtools::" not in names
