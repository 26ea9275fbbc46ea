"""C programs for Arm and for WASI link what the compiler writes."""

import os
from pathlib import Path

import pytest

from support.platforms import node, program, qemu
from support.programs import run

HOST = Path(__file__).with_name("host.c")
LINE = HOST.with_name("line.json")
WASI = """
const { WASI } = require("node:wasi");
const [, file, folder, path] = process.argv;
const wasi = new WASI({ version: "preview1", args: [file, path], preopens: { "/data": folder } });
const module = new WebAssembly.Module(require("node:fs").readFileSync(file));
process.exitCode = wasi.start(
  new WebAssembly.Instance(module, { wasi_snapshot_preview1: wasi.wasiImport }));
"""


@pytest.fixture
def libraries(tinyc, tmp_path):
    def compile_both(arch, extension):
        paths = [tmp_path / f"{name}{extension}" for name in ("first", "second")]
        for path in paths:
            # No cross toolchain is on the PATH.
            flags = ["--name", path.stem, "--arch", arch, "-o", path]
            tinyc(LINE, *flags, env=os.environ | {"PATH": ""})
        return paths

    return compile_both


@pytest.mark.parametrize("extension", [".so", ".a", ".o"])
def test_on_arm(libraries, tmp_path, extension):
    emulator, host = qemu(), tmp_path / "host"
    inputs = [HOST, *libraries("aarch64", extension)]
    run(program("aarch64-linux-gnu-gcc"), "-I", tmp_path, *inputs, "-lm", "-o", host)
    printed = run(*emulator, host, tmp_path / "weights.safetensors").stdout
    assert printed == "first aarch64 4 2.000\nsecond aarch64 4 2.000\n"


def test_under_wasi_with_one_thread(libraries, tmp_path):
    engine, host, folder = node(), tmp_path / "host.wasm", tmp_path / "data"
    inputs = [HOST, *libraries("wasm32", ".a")]
    run(program("clang-22"), "--target=wasm32-wasi", "-I", tmp_path, *inputs, "-o", host)
    folder.mkdir()
    command = [engine, "--no-warnings", "--experimental-wasi-unstable-preview1", "-e", WASI, host]
    printed = run(*command, folder, "/data/weights.safetensors").stdout
    assert printed == "first wasm32 1 2.000\nsecond wasm32 1 2.000\n"
    assert [path.name for path in folder.iterdir()] == ["weights.safetensors"]
    failure = run(*command, folder, "/data/none/weights.safetensors", status=None).stderr
    assert "/data/none/weights.safetensors: cannot write: No such file" in failure
