"""The generated pages: they are current and complete, and MLIR accepts their examples."""

import re
import sys

import pytest

from support.manual import examples, read_page
from support.paths import ROOT
from support.programs import run

BODY_OPS = r"kernel\.(load|index|within|reduce|dot|attention|weight|shuffle|store|scatter) "
DECLARATIONS = """
tiny.state carry @loop0.0 : tensor<4xf32>
tiny.state sequence @loop0.1 : tensor<9x4xf32>
tiny.function body batch 1 attributes {label = "loop0"} { %t = tiny.control step : tensor<i64> }
tiny.source "image" : tensor<1x28x28xi8>
tiny.state parameter @w : tensor<4xf32>
tiny.state buffer @bn.running_mean : tensor<4xf32>
"""


@pytest.mark.parametrize("page", ["dialects.md", "passes.md", "pt2-ops.md"])
def test_a_page_is_current(build_dir, tmp_path, page):
    generator = ROOT / "tools" / "reference" / "generate.py"
    run(sys.executable, generator, "--build", build_dir, "--out", tmp_path)
    assert read_page(page) == (tmp_path / page).read_text(), f"run {generator}"


def test_every_pass_is_listed(bin_dir):
    passes = run(bin_dir / "tinyc-opt", "--list-passes").stdout.split("Pass Pipelines")[0]
    listed = re.findall(r"(?m)^\| \[`(--[\w-]+)`", read_page("passes.md"))
    assert set(re.findall(r"(?m)^  (--[\w-]+)", passes)) == {*listed, "--canonicalize"}


def test_every_op_and_attribute_has_an_example_of_itself():
    sections = re.findall(r"(?s)### `(\S+)`\n(.*?)(?=\n##|$)", read_page("dialects.md"))
    assert sections
    for name, text in sections:
        assert name in text.partition("```mlir")[2], name


def in_context(example, types):
    """A module around an example, which defines its operands with `types`."""
    if example.startswith(("tensor<", "#")):
        return f"module attributes {{tiny.example = {example}}} {{}}"
    if re.match(r"tiny\.(model|source|state|function)\b", example):
        return 'tiny.source "x" : tensor<4xf32>\n' + example
    operands = "".join(
        f"{name} = builtin.unrealized_conversion_cast to {kind}\n" for name, kind in types.items()
    )
    if re.search(BODY_OPS, example) and "kernel.nest" not in example:
        example = f"""%nest = kernel.nest parallel [8, 4] reducing [3] -> tensor<8x4xf32> {{
            {example}
            %zero = arith.constant 0.0 : f32
            kernel.store %zero to 0 affine_map<(i, j, k) -> (i, j)> : f32
        }}"""
    header = "tiny.function step batch 8 attributes {distributed}"
    return f"{DECLARATIONS}{header} {{\n{operands}{example}}}"


def operands_of(example):
    defined = re.findall(r"(?m)^\s*(%.*?) = |\^bb0\((.*)\)", example)
    return set(re.findall(r"%\w+", example)) - set(re.findall(r"%\w+", str(defined)))


def test_the_examples_verify(bin_dir):
    # A wait's example continues that of its start.
    fragments = re.split(r"\0(?!.*wait_all_reduce)", "\0".join(examples("dialects.md", "mlir")))
    fragments = [fragment.replace("\0", "") for fragment in fragments]
    # The parser says which type it expected for an operand, one operand of each example at a time.
    types = [dict.fromkeys(operands_of(fragment), "none") for fragment in fragments]
    while True:
        modules = [
            in_context(*pair) + "\n// -----\n" for pair in zip(fragments, types, strict=True)
        ]
        result = run(
            bin_dir / "tinyc-opt", "--split-input-file", input="".join(modules), status=None
        )
        owners = [index for index, text in enumerate(modules) for _ in text.splitlines()]
        wanted = re.findall(
            r":(\d+):\d+: .*value '(%\w+)' expects .*: '(.*)' vs 'none'", result.stderr
        )
        if not wanted:
            break
        for line, name, kind in wanted:
            types[owners[int(line)]][name] = kind
    assert result.returncode == 0, result.stderr
