"""What predict writes: spreadsheets, and what becomes of NaN."""

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

from support.models import model
from support.tables import read_csv, table_classifier


@pytest.fixture
def predict(tinyc_run, tmp_path):
    """Trains on the data, and gives the rows of the spreadsheet for the same."""

    def call(library, data, *given):
        weights, out = tmp_path / "weights", tmp_path / "out.csv"
        tinyc_run("train", library, "--data", data, *given, "--save", weights)
        tinyc_run("predict", library, "--data", data, "--load", weights, "-o", out)
        return read_csv(out)

    return call


def test_a_classifier_names_its_classes(predict, compile_model, file):
    text = "a,b,c,label\n1,0,0,owl\n0,NA,0,owl\n0,1,0,emu\n0,0,1,jay\n"
    rows = predict(compile_model(table_classifier(), "-O0"), file(text), "--missing", "drop")
    scores = ["scores[emu]", "scores[jay]", "scores[owl]"]
    assert list(rows[0]) == [
        "row",
        "seen[0]",
        "seen[1]",
        "seen[2]",
        *scores,
        "class",
        "probability",
    ]
    assert [(row["row"], row["class"]) for row in rows] == [
        ("0", "owl"),
        ("2", "emu"),
        ("3", "jay"),
    ]
    odds = np.exp([float(rows[0][name]) for name in scores])
    assert float(rows[0]["probability"]) == pytest.approx(odds[2] / odds.sum())


def test_text_stays_text(predict, compile_model, file, tmp_path):
    text = 'a,b,c,label\n1,0,0,=1+1\n0,1,0,"a ""b"",\nc"\n0,0,1,süß\n'
    rows = predict(compile_model(table_classifier(), "-O0"), file(text))
    assert [row["class"] for row in rows] == ["'=1+1", 'a "b",\nc', "süß"]
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfrow,")


def test_one_logit_tells_two_classes(predict, compile_model, file):
    binary = table_classifier(width=1, classes=1)
    binary["inputs"]["label"] = {"shape": [2, 1]}
    binary["graph"][-1]["op"] = "bce_with_logits"
    rows = predict(compile_model(binary, "-O0"), file("x,label\n1,yes\n-1,no\n"))
    assert [row["class"] for row in rows] == ["yes", "no"]
    for row in rows:
        sigmoid = 1 / (1 + np.exp(-abs(float(row["scores"]))))
        assert float(row["probability"]) == pytest.approx(sigmoid)


def test_a_class_that_the_model_chooses_is_named(predict, compile_model, file):
    chooser = table_classifier(width=1, classes=2) | {"outputs": ["class"]}
    chooser["graph"].append({"op": "argmax", "name": "class", "in": "scores", "dim": 1})
    rows = predict(compile_model(chooser, "-O0"), file("x,label\n1,up\n-1,down\n"))
    assert rows[0] == {"row": "0", "output.class": "1", "class": "up"}


def test_pictures_are_named_by_their_files(predict, classifier, colours, tmp_path):
    for i, (pixels, label) in enumerate(zip(colours["image"], colours["label"], strict=True)):
        folder = tmp_path / "pictures" / ["red", "green", "blue"][label]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{i}.png")
    rows = predict(classifier(), tmp_path / "pictures")
    assert len(rows) == 30 and all(row["file"].startswith(row["class"] + "/") for row in rows)


def test_a_table_of_outputs_loses_no_digit(tinyc_run, echo_model, data_file, tmp_path):
    x, out = np.float32([[0.1, -1e-30], [1 / 3, 3e38]]), tmp_path / "OUT.TSV"
    library = echo_model(x=("f32", 2), label=("i64",))
    tinyc_run(
        "predict", library, "--data", data_file(x=x, label=np.int64([2**62 + 1, -3])), "-o", out
    )
    rows = read_csv(out, delimiter="\t")
    assert np.array_equal(np.float32([[row["x_out[0]"], row["x_out[1]"]] for row in rows]), x)
    assert [int(row["label_out"]) for row in rows] == [2**62 + 1, -3]


@pytest.mark.parametrize("name", ["scores.xlsx", "scores.json", "scores.csv.gz", "scores.html"])
def test_other_formats_are_refused_before_any_work(tinyc_run, classifier, tmp_path, name):
    refusal = tinyc_run("predict", classifier(), "--data=absent", "-o", tmp_path / name, status=2)
    assert "writes .csv, .tsv or .safetensors" in refusal.stderr


def test_a_nan_in_a_row_is_refused_unless_allowed(reader, file, data_file):
    single, path = reader(x=("f32",)), file("x\n1\nnan\n")
    message = single.error("--data", path)
    assert "table.csv: line 3: input 'x' has the value nan" in message and "--allow-nan" in message
    assert "row 1: input 'x'" in single.error("--data", data_file(x=np.float32([1, np.nan])))
    assert np.isnan(single.rows("--data", path, "--allow-nan")["x"]).tolist() == [False, True]


def test_a_nan_of_the_model_gets_one_warning(tinyc_run, compile_model, data_file, tmp_path):
    x, out = np.float32([[1] * 6, [1] * 6, [-1] * 6, [-1] * 6]), tmp_path / "out"
    library = compile_model(model({"op": "sqrt"}), "-O0")
    [warning] = tinyc_run(
        "predict", library, "--data", data_file(x=x), "-o", out
    ).stderr.splitlines()
    assert "row 2: is the first row for which output 'y' holds NaN" in warning
    assert np.isnan(load_file(out)["y"][2:]).all()
