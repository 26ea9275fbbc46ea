"""The options and exit statuses of tinyc, and modules as its input."""

import json
import re

import pytest

from support.models import linear, model
from support.paths import MODELS
from support.programs import run

MLP = MODELS / "mlp.json"


def test_help_and_version(tinyc):
    assert "--keep-grads" in tinyc("--help").stdout
    assert re.fullmatch(r"tinyc \d+\.\d+\.\d+\n", tinyc("--version").stdout)


def test_tinyc_opt_has_the_same_version(tinyc, bin_dir):
    version = tinyc("--version").stdout.split()[1]
    assert f"tinyc-opt {version}\n" in run(bin_dir / "tinyc-opt", "--version").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no model is given"),
        ("m.json", "no output file is given"),
        ("m.json --emit so -o -", "no output file is given"),
        ("m.json other.json -o m.so", "other.json"),
        ("m.json -o m.so --fast", "--fast"),
        ("m.json -o m.so --keep-grad 1", "no option '--keep-grad'; did you mean '--keep-grads'?"),
        ("m.json -o --keep-grads", "--output: needs a value before '--keep-grads'"),
        ("m.json -o m.so --target gpu", "'vulkan' or 'cuda'"),
        ("m.json -o m.dll", "the extension '.dll' does not say what to write"),
        ("m.json -o m.json --emit mlir", "would replace the model"),
        ("m.json -o m.so --emit lvm", "did you mean 'llvm'?"),
        ("m.json -o m.so --arch x86-64-v3,x86_64-v4", "did you mean 'x86-64-v4'?"),
        ("m.json -o m.so --arch sm_90", "is for the target cuda"),
        ("m.json -o m.so --target cuda --arch native", "the choices for cuda are sm_80,"),
        ("m.json -o m.so --report m.h", "its header, the report and the tuning file need a file"),
        ("m.json -o m.so --target vulcan", "did you mean 'vulkan'?"),
        ("m.json -o m.so --target vulkan --arch native", "takes no architecture"),
        ("m.json -o m.so --target vulkan --precision bf16", "is for the targets cpu and cuda"),
        ("m.json -o m.so --precision tf32", "is for the target cuda"),
        ("m.json -o m.s --target vulkan", "are for the target cpu"),
        ("m.json -o m.ptx --target vulkan", "is for the target cuda"),
        ("m.json -o m.spv", "is for the target vulkan"),
        ("m.json -o m.so --name 2fast", "must be a C identifier"),
        ("m.json -o m.so -D batch", "-D takes NAME=VALUE"),
        ("m.json -o m.so -O4", "-O"),
        ("m.mlir -o m.so -D batch=2", "-D needs a model file"),
    ],
)
def test_wrong_usage(tinyc, tmp_path, arguments, cause):
    (tmp_path / "m.json").write_text(MLP.read_text())
    assert cause in tinyc(*arguments.split(), status=2, cwd=tmp_path).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "m.json": MLP.read_text()
    }


@pytest.mark.parametrize(("name", "cause"), [("absent.json", "No such file"), (".", "directory")])
def test_an_unreadable_model(tinyc, tmp_path, name, cause):
    message = tinyc(name, "-o", "m.so", status=1, cwd=tmp_path).stderr
    assert message.startswith(f"{name}: error: cannot read") and cause in message


def test_an_unwritable_output(tinyc, tmp_path):
    assert "absent/m.mlir" in tinyc(MLP, "-o", "absent/m.mlir", status=1, cwd=tmp_path).stderr


def test_an_unknown_define(tinyc):
    message = tinyc(MLP, "--emit", "mlir", "-D", "hiden=3", status=1).stderr
    assert "'config' has no 'hiden'; did you mean 'hidden'?" in message


def test_two_dashes_end_the_options(tinyc, tmp_path):
    (tmp_path / "-m.json").write_text(MLP.read_text())
    assert 'tiny.model "mlp"' in tinyc("--emit", "mlir", "--", "-m.json", cwd=tmp_path).stdout


def test_a_model_comes_through_a_pipe(tinyc):
    piped = tinyc("/dev/stdin", "--emit", "mlir", input=MLP.read_text())
    assert 'tiny.model "mlp"' in piped.stdout


@pytest.mark.parametrize(
    ("file", "key", "flags", "name"),
    [
        ("my net.v2.json", {}, [], "my_net_v2"),
        ("3d.json", {}, [], "model_3d"),
        ("net.json", {"name": "given"}, [], "given"),
        ("net.json", {"name": "given"}, ["--name", "other"], "other"),
    ],
)
def test_the_models_name(tinyc, tmp_path, file, key, flags, name):
    (tmp_path / file).write_text(json.dumps(model(linear("fc"), **key)))
    assert f'tiny.model "{name}"' in tinyc(tmp_path / file, "--emit", "mlir", *flags).stdout


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.json")), ids=lambda path: path.stem)
def test_a_module_is_read_back_unchanged(tinyc, tmp_path, path):
    module = tmp_path / "m.mlir"
    tinyc(path, "-o", module)
    renamed = module.read_text().replace(f'tiny.model "{path.stem}"', 'tiny.model "other"')
    assert tinyc(module, "--emit", "mlir", "--name", "other").stdout == renamed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "m.mlir: error: a module needs one 'tiny.model' op, and this has 0"),
        ('tiny.model "m" sampler shuffle\ntiny.nothing', "m.mlir:2:1: error: "),
        ("module {" * 100_000, "nested deeper than the limit"),
    ],
    ids=["empty", "unknown op", "deep"],
)
def test_a_bad_module(tinyc, tmp_path, text, message):
    (tmp_path / "m.mlir").write_text(text)
    assert message in tinyc("m.mlir", "-o", "m.so", status=1, cwd=tmp_path).stderr


def test_each_switch_changes_the_code(tinyc, tmp_path):
    convolution = {"op": "conv2d", "name": "c", "out_channels": 64, "kernel_size": 3}
    recipe = {"loss": "y", "optimizer": {"type": "sgd"}, "steps": 1}
    source = model(
        {"op": "tanh"}, convolution, inputs={"x": {"shape": [32, 64, 18, 18]}}, train=recipe
    )
    (tmp_path / "m.json").write_text(json.dumps(source))

    def code(flags):
        return tinyc("m.json", "--emit", "llvm", *flags.split(), cwd=tmp_path).stdout

    default = code("")
    assert code("--target cpu --arch native --precision f32 -O3") == default
    for switch in ("-O0", "--no-winograd", "--keep-grads", "--arch x86-64"):
        assert code(switch) != default, switch


def test_a_small_layer_compiles_without_a_word(tinyc, tmp_path):
    layer = {"op": "linear", "name": "y", "out_features": 1}
    recipe = {"loss": "y", "optimizer": {"type": "sgd", "lr": 0.1}, "steps": 1}
    source = tmp_path / "model.json"
    source.write_text(
        json.dumps({"inputs": {"x": {"shape": [3, 3]}}, "graph": [layer], "train": recipe})
    )
    assert tinyc(source, "-o", tmp_path / "model.so").stderr == ""
