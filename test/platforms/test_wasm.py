"""The WebAssembly module and its script, under Node."""

import json
import re

import pytest

from support.paths import MODELS, ROOT
from support.platforms import need_runtime, node
from support.programs import run

MODEL = {
    "config": {"width": 3},
    "inputs": {"x": {"shape": [4, "=width", 2]}, "y": {"shape": [4], "dtype": "i64"}},
    "graph": [
        {"op": "mean", "in": "x", "dim": 1},
        {"op": "linear", "name": "scores", "out_features": 2},
        {"op": "argmax", "name": "class", "dim": 1},
        {"op": "cross_entropy", "name": "loss", "in": ["scores", "y"]},
        {"op": "exp", "name": "perplexity"},
    ],
    "outputs": ["scores", "class"],
    "train": {
        "loss": "loss",
        "metrics": ["perplexity"],
        "optimizer": {"type": "adam", "lr": 0.1},
        "steps": 40,
    },
}
PRELUDE = """
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { load, model, SessionError } from "./model.mjs";
const y = [0, 1, 0, 1, 1, 0, 1, 0];
const x = y.flatMap((label) => [label, 1 - label, label, 1 - label, label, 1 - label]);
const session = await load({ seed: 1 });
"""


@pytest.fixture
def script(compile_model):
    def run_beside_the_module(text):
        engine = node()
        folder = compile_model(MODEL, "--variant", "width=1", output="model.wasm").parent
        run(engine, "--input-type=module", input=PRELUDE + text, cwd=folder)

    return run_beside_the_module


def test_realize_reports_each_step_and_evaluation(script):
    script("""
    const reports = [];
    const callback = (report) => reports.push(report);
    session.realize({ x, y }, { evalData: { x, y }, evalEvery: 20, callback });
    assert.equal(session.steps, 40);
    const evaluations = reports.filter((r) => r.event === "eval");
    assert.deepEqual(evaluations.map((r) => [r.step, r.rows]), [[20, 8], [40, 8]]);
    assert.deepEqual(reports[0].rates, [Math.fround(0.1)]);
    const { loss, metrics } = session.evaluate({ x, y });
    assert.ok(loss < 0.05 && loss === reports.at(-1).loss);
    assert.ok(Math.abs(metrics.perplexity - Math.exp(loss)) < 1e-6);
    assert.deepEqual(session.predict({ x }).class, BigInt64Array.from(y, BigInt));
    """)


def test_a_callback_may_stop_throw_and_call_the_session(script):
    script("""
    session.realize({ x, y }, { callback: ({ step }) => session.evaluate({ x, y }).step === 3 });
    assert.equal(session.steps, 3);
    const callback = () => { throw new SyntaxError("mine"); };
    assert.throws(() => session.realize({ x, y }, { callback }), SyntaxError);
    const growMemory = () => void session.predict({ x: new Float32Array(6e6) });
    session.realize({ x, y }, { callback: growMemory, stopAfter: 6 });
    session.realize({ x, y });
    const unbroken = await load({ seed: 1n });
    unbroken.realize({ x, y });
    assert.deepEqual(session.save(), unbroken.save());
    """)


def test_files_are_bytes(script):
    script("""
    session.realize({ x, y }, { stopAfter: 5 });
    const other = await load({ wasm: readFileSync("model.wasm") });
    assert.equal(other.resume(session.checkpoint("naïve ✓").buffer), "naïve ✓");
    assert.equal(other.steps, 5);
    const batch = { x: x.slice(0, 24), y: y.slice(0, 4) };
    assert.equal(other.step(batch).loss, session.step(batch).loss);
    other.write("scores.bias", [1, 2]);
    assert.equal(session.load(Buffer.concat([Buffer.of(9), other.save()]).subarray(1)), "");
    assert.deepEqual(session.read("scores.bias"), Float32Array.of(1, 2));
    """)


def test_variants_share_their_state(script):
    script("""
    const wide = session.predict({ x: [1, 2, 1, 2, 1, 2] }).scores;
    session.useVariant(1);
    assert.deepEqual(model.variants[1].inputs[0].shape, [1, 2]);
    assert.deepEqual(session.predict({ x: [1, 2] }).scores, wide);
    """)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("step({ x, y })", "a step takes 4 rows, not 8"),
        ("evaluate({ x })", "needs the input 'y'"),
        ("evaluate({ x, y, z: [] })", "no input 'z'; it has x, y"),
        ("evaluate([x, y])", "inputs go by name"),
        ("evaluate({ x, y: [1] })", "'y' has 1 rows, and 'x' has 8"),
        ("evaluate({ x, y: y.map((v) => v / 2) })", "cannot hold 0.5 (element 1)"),
        ("evaluate({ x, y: y.map((v) => 2 * v) })", "a class of 'loss' is outside"),
        ("predict({ x: [1, 2] })", "'x' has 2 values, and a row is [3,2]"),
        ("predict({ x: [[1], 2, 3, 4, 5, 6] })", "flat array"),
        ("predict({ x: '123456' })", "takes an array"),
        ("realize({ x, y }, { step: 3 })", "no option 'step'"),
        ("realize({ x, y }, { steps: 1.5 })", "steps must be a whole number"),
        ("realize({ x: x.map(() => NaN), y })", "NaN"),
        ("load(session.save().slice(0, -4))", "the weights: the file is truncated"),
        ("load(new Uint8Array())", "it is empty"),
        ("load('weights.safetensors')", "given by its bytes"),
        ("resume(session.save())", "checkpoint"),
        ("write('scores.bias', [1])", "bytes"),
        ("read('none')", "no state called 'none'"),
        ("useVariant(2)", "no variant 2"),
    ],
)
def test_a_bad_call_names_its_cause_and_changes_nothing(script, call, message):
    script(f"""
    const before = session.save();
    assert.throws(() => session.{call}, (error) => error.message.includes({json.dumps(message)}));
    assert.deepEqual(session.save(), before);
    """)


def test_names_stay_text_in_the_script(compile_model):
    engine, name = node(), '*/ "\\ </script> `${x}`'
    model = {"inputs": {name: {"shape": [1]}}, "graph": [{"op": "neg", "name": "y", "in": name}]}
    folder = compile_model(model | {"outputs": ["y"]}, output="a #1%.wasm").parent
    text = f"""
    const {{ load }} = await import("./" + encodeURIComponent("a #1%.mjs"));
    console.log((await load()).predict({{ {json.dumps(name)}: [2] }}).y[0]);
    """
    assert run(engine, "--input-type=module", input=text, cwd=folder).stdout == "-2\n"


def test_the_manual_s_program(compile_model):
    engine, folder = node(), compile_model("mlp", output="train.wasm").parent
    [text] = re.findall(r"```js\n(.*?)```", (ROOT / "docs/web.md").read_text(), re.DOTALL)
    assert "step 200" in run(engine, "--input-type=module", input=text, cwd=folder).stdout


def test_the_mlp_s_module_is_small(compile_model):
    need_runtime("wasm32")
    assert compile_model("mlp", output="train.wasm").stat().st_size < 150 * 1024


def test_a_script_of_the_user_s_own_is_not_replaced(tinyc, tmp_path):
    need_runtime("wasm32")
    (tmp_path / "main.mjs").write_text("mine")
    result = tinyc(MODELS / "mlp.json", "-o", tmp_path / "main.wasm", status=1)
    assert "main.mjs: tinyc did not write this file" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_model_too_large_for_32_bits_is_refused(tinyc, tmp_path):
    need_runtime("wasm32")
    result = tinyc(MODELS / "mlp.json", "-Dhidden=800000", "-o", tmp_path / "a.wasm", status=1)
    assert re.search(r"needs \d+ MiB of memory, and on wasm32 it can have 2047", result.stderr)
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("flags", "output", "message"),
    [
        ("--arch wasm32", "a.so", "a .wasm module, or a .a library for WASI"),
        ("--arch x86-64", "a.wasm", "is for the architectures wasm32"),
        ("--target cuda", "a.wasm", "is for the target cpu"),
        ("--arch wasm32,wasm32-relaxed", "a.wasm", "cannot share a file"),
        ("--arch x86-64,aarch64", "a.so", "cannot share a file"),
        ("--arch aarch64", "a", "a program is for this machine's processors"),
    ],
)
def test_outputs_that_do_not_suit_the_architecture(tinyc, tmp_path, flags, output, message):
    result = tinyc(MODELS / "mlp.json", *flags.split(), "-o", tmp_path / output, status=2)
    assert message in result.stderr
