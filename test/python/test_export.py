"""Libraries that leave Python, and `tinyc.load`."""

import json
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import tinyc
from python.architectures import ARCHITECTURES
from python.small import Pair, adam, loss, rows
from support.paths import PYTHON_PACKAGE
from support.platforms import arm_runner, node
from support.programs import run


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    pair, path = Pair(), tmp_path_factory.mktemp("export") / "train.so"
    pair.step(count=2)
    pair.step(*rows(3))
    pair.trainer.export(path)
    return pair, path


def test_a_library_starts_from_the_trained_weights_and_holds_each_shape(exported):
    pair, path = exported
    (x, y), session = rows(21), tinyc.load(path)
    pair.twin.eval()
    np.testing.assert_allclose(session.predict(x), pair.twin(x).detach(), atol=1e-5)
    assert session.evaluate(x=x, y=y) == pytest.approx(loss(pair.twin, x, y).item(), 1e-5)
    pair.twin.train()
    pair.twin_optimizer = adam(pair.twin)
    for batch in (rows(3), rows(8), rows(3)):
        assert session.step(*batch) == pytest.approx(pair.twin_step(*batch), 1e-4)
    for name, values in session.state_dict().items():
        np.testing.assert_allclose(values, pair.twin.state_dict()[name], atol=1e-5)


def test_a_checkpoint_goes_on_in_the_library(exported, tmp_path):
    pair, path = exported
    pair.trainer.checkpoint(tmp_path / "state", "héllo")
    session = tinyc.load(path)
    assert session.resume(tmp_path / "state") == "héllo" and session.steps == 3
    assert session.step(*pair.batch) == pytest.approx(pair.trainer.step(*pair.batch), 1e-6)


def test_a_trainer_goes_on_in_webassembly(tmp_path):
    engine, pair = node(), Pair()
    pair.step(count=2)
    pair.trainer.export(tmp_path / "train.wasm")
    pair.trainer.checkpoint(tmp_path / "state")
    x, y = pair.batch
    script = f"""
        import {{ readFileSync }} from "node:fs";
        import {{ load }} from "./train.mjs";
        const rows = {json.dumps({"x": x.flatten().tolist(), "y": y.tolist()})};
        const session = await load(), held = session.evaluate(rows).loss;
        session.resume(readFileSync("state"));
        console.log(JSON.stringify([held, session.step(rows).loss, session.step(rows).loss]));
    """
    got = run(engine, "--input-type=module", input=script, cwd=tmp_path).stdout
    wanted = [pair.trainer.evaluate(x, y), pair.twin_step(x, y), pair.twin_step(x, y)]
    assert json.loads(got) == pytest.approx(wanted, 1e-4)


def test_a_library_for_arm_holds_the_trained_weights(data_file, tmp_path):
    runner, pair = arm_runner(), Pair()
    pair.step(count=2)
    pair.trainer.export(tmp_path / "train.so", arch="aarch64")
    x, y = rows(21)
    data = data_file(x=x.numpy(), y=y.numpy())
    got = run(*runner, "eval", tmp_path / "train.so", "--data", data).stdout
    assert json.loads(got)["loss"] == pytest.approx(loss(pair.twin.eval(), x, y).item(), 1e-4)


def test_load_needs_no_pytorch(exported):
    script = """if True:
        import sys, numpy as np, tinyc
        x = np.random.default_rng(0).normal(size=(400, 6))
        records = tinyc.load(sys.argv[1]).realize((x, x[:, :3].argmax(1)), epochs=4)
        print(len(records), "torch" in sys.modules, np.mean([r.loss for r in records[-50:]]) < 0.6)
    """
    result = run(sys.executable, "-c", script, exported[1], cwd=PYTHON_PACKAGE)
    assert result.stdout.split() == ["200", "False", "True"]


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        (rows(5), ValueError, r"takes .*\(8, 6\).* or .*\(3, 6\).*not .*\(5, 6\)"),
        (rows()[:1], TypeError, r"\['x', 'y'\]"),
        ((rows()[0], np.full(8, 0.5)), ValueError, "'y' takes int64"),
        ((rows()[0], ["cat"] * 8), TypeError, "'y' takes numbers"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(exported, inputs, error, message):
    with pytest.raises(error, match=message):
        tinyc.load(exported[1]).step(*inputs)


def test_a_damaged_library_and_a_closed_session_are_errors(exported, tmp_path):
    whole = exported[1].read_bytes()
    for contents, message in [(whole[: len(whole) // 2], "cut short"), (b"", "not a shared")]:
        (tmp_path / "bad.so").write_bytes(contents)
        with pytest.raises(tinyc.SessionError, match=message):
            tinyc.load(tmp_path / "bad.so")
    with tinyc.load(exported[1]) as session:
        pass
    with pytest.raises(tinyc.SessionError, match="closed"):
        session.step(*rows())


def test_a_file_that_is_exported_again_loads_anew(tmp_path):
    pair, path = Pair(), tmp_path / "train.so"
    for _ in range(2):
        pair.step()
        pair.trainer.export(path)
        np.testing.assert_array_equal(tinyc.load(path).read("3.bias"), pair.model[3].bias.detach())


def test_a_library_without_weights_waits_for_them(exported, tmp_path):
    pair, path = exported
    pair.trainer.export(tmp_path / "bare.so", weights=False, examples=[rows()])
    session = tinyc.load(tmp_path / "bare.so")
    with pytest.raises(tinyc.SessionError, match="without its weights"):
        session.predict(pair.batch[0])
    tinyc.load(path).save(tmp_path / "weights")
    session.load(tmp_path / "weights")
    assert session.evaluate(*pair.batch) == tinyc.load(path).evaluate(*pair.batch)


def test_a_program_trains_a_hugging_face_model_from_files(tmp_path, data_file):
    model, own_loss, (batch,) = ARCHITECTURES["lora"]()
    pair = Pair(lambda model: torch.optim.SGD(model.parameters(), 0.1), model, own_loss, (batch,))
    pair.trainer.export(tmp_path / "train")
    data = data_file(**{name: values.numpy() for name, values in batch.items()})
    run(tmp_path / "train", "train", "--data", data, "--steps", 2, "--save", tmp_path / "weights")
    pair.twin_step(batch), pair.twin_step(batch)
    wanted = pair.twin.state_dict()
    for name, values in load_file(tmp_path / "weights").items():
        np.testing.assert_allclose(values, wanted[name], atol=1e-5)


def test_a_static_library_links_into_c(exported, tmp_path):
    exported[0].trainer.export(tmp_path / "train.a")
    (tmp_path / "main.c").write_text(
        '#include "train.h"\nint main(void) { return tinyc_describe(model_model())->batch; }\n'
    )
    run("cc", "main.c", "train.a", "-lm", cwd=tmp_path)
    run(tmp_path / "a.out", status=8)


def test_a_function_chooses_the_outputs(exported, tmp_path):
    def predict(model, x, y):
        return {"choice": model(x).argmax(1), "odds": model(x).softmax(1)}

    trainer, x = exported[0].trainer, rows(11)[0]
    trainer.export(tmp_path / "a.so", predict=predict)
    got, scores = tinyc.load(tmp_path / "a.so").predict(x), trainer.predict(x)
    np.testing.assert_array_equal(got["choice"], scores.argmax(1))
    np.testing.assert_allclose(got["odds"], scores.softmax(1), atol=1e-6)
