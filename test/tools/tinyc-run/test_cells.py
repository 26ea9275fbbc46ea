"""Words, gaps and standardisation, and what weights record of them."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from support.tables import lists, metadata, table_classifier

PETS = "coat,kg,label\nsmooth,4,cat\nrough,30,dog\nsmooth,2,Rabbit\nsmooth,12,dog\n"
PET_ROWS = [[0, 1, 4], [1, 0, 30], [0, 1, 2], [0, 1, 12]]


class Run:
    """Trains a model with an output `seen`, and uses its weights."""

    def __init__(self, tinyc_run, library, folder):
        self.call = lambda command, *given, **options: tinyc_run(
            command, library, *given, **options
        )
        self.weights, self.out = folder / "weights", folder / "out"

    def train(self, path, *given, **options):
        return self.call("train", "--data", path, "--save", self.weights, *given, **options).stderr

    def use(self, command, path, *given, **options):
        out = ["--out", self.out] if command == "predict" else []
        return self.call(command, "--load", self.weights, "--data", path, *out, *given, **options)

    def seen(self, path, *given):
        self.use("predict", path, *given)
        return load_file(self.out)["seen"]

    def names(self):
        return metadata(self.weights, "tinyc.note")["names"]

    def replace_names(self, names):
        note = {"tinyc.note": json.dumps({"tinyc-run": 1, "names": names})}
        save_file(load_file(self.weights), self.weights, note)


@pytest.fixture
def pets(tinyc_run, compile_model, tmp_path):
    return Run(tinyc_run, compile_model(table_classifier(), "-O0"), tmp_path)


@pytest.fixture
def table(reader):
    return reader(x=("f32", 3), label=("i64",))


SAME_PETS = {
    "clean": PETS,
    "semicolons": PETS.replace(",", ";"),
    "quotes and blanks": PETS.replace("smooth,4", '"smooth", 4').replace("dog", " dog "),
    "title": "Pets\n\n" + PETS,
    "empty rows at the end": PETS + ',,\n"","",""\n',
    "repeated header": PETS.replace("\nrough", "\ncoat,kg,label\nrough"),
    "a word that names an input": PETS.replace("smooth", "x"),
    "none is a word": PETS.replace("rough", "none"),
}


@pytest.mark.parametrize("form", SAME_PETS)
def test_words_are_numbered_in_byte_order(table, file, form):
    rows = table.rows("--data", file(SAME_PETS[form]))
    assert lists(rows) == {"x": PET_ROWS, "label": [1, 2, 0, 2]}


def test_words_are_numbered_over_all_tables(table, file):
    first, second = file("a,b,label\nz,1,y\n"), file("label,b,a\nx,2,k\n", "second.csv")
    rows = table.rows("--data", first, "--data", second)
    assert lists(rows) == {"x": [[0, 1, 1], [1, 0, 2]], "label": [1, 0]}


@pytest.mark.parametrize("header", ["", "Export\nhue;size\n"])
def test_a_table_may_hold_only_words(reader, file, header):
    rows = reader(x=("i64", 2)).rows("--data", file(header + "red;big\nblue;big\nred;small\n"))
    assert rows["x"].tolist() == [[1, 0], [0, 0], [1, 1]]


def test_a_list_of_words_keeps_its_first(reader, file):
    labels = reader(label=("i64",))
    for text in ["dog\ncat\ndog\n", "label\ndog\ncat\ndog\n"]:
        assert labels.rows("--data", file(text))["label"].tolist() == [1, 0, 1]
    rows = labels.rows("--data", file("dog\ncat\ncat\n"), "--header", "no")
    assert rows["label"].tolist() == [1, 0, 0]


def test_a_wide_input_takes_the_words_of_its_name(reader, file):
    rows = reader(coat=("f32", 2), x=("f32",), label=("i64",)).rows("--data", file(PETS))
    assert np.c_[rows["coat"], rows["x"]].tolist() == PET_ROWS


def test_categories_may_look_like_numbers(table, file):
    path = file("rooms,kg,age,label\n2,1,9,7\n3+,1,9,5\n2,1,9,7\n")
    assert "line 3, column 'rooms': '3+' is not a number" in table.error("--data", path)
    path = file("rooms,kg,label\n2,1,7\n3+,1,5\n2,1,7\n")
    rows = table.rows("--data", path, "--categories", "rooms,label")
    assert lists(rows) == {"x": [[1, 0, 1], [0, 1, 1], [1, 0, 1]], "label": [1, 0, 1]}
    assert "no table has a column 'room'" in table.error("--data", path, "--categories", "room")


def test_a_row_of_totals_is_no_category(table, file):
    path = file("label,kg,coat\ncat,1,a\ndog,2,b\nTotal,3,\n")
    assert "line 4: 'Total' marks a row of totals" in table.error("--data", path, "--missing=drop")


def test_a_word_that_training_never_saw_is_named(pets, file):
    pets.train(file(PETS))
    assert pets.seen(file("kg,name,coat\n7,Rex,smooth\n")).tolist() == [[0, 1, 7]]
    message = pets.use("predict", file("kg,coat\n7,rough\n7,curly\n"), status=1).stderr
    assert "line 3, column 'coat': the word 'curly' is not in the training data" in message
    assert "'fox'" in pets.use("eval", file(PETS.replace("cat", "fox")), status=1).stderr


def test_labels_must_fit_the_classes(pets, file):
    fewer = file(PETS.replace("Rabbit", "cat"), "fewer.csv")
    cause = "has 2 labels ('cat', 'dog'), but the model has 3 classes"
    assert cause in pets.train(fewer, status=1)
    pets.train(file(PETS))
    pets.use("eval", fewer)
    pets.replace_names({})
    assert cause in pets.use("eval", fewer, status=1).stderr


def test_fine_tuning_forgets_only_the_labels(pets, file):
    pets.train(file(PETS))
    birds = file("coat,kg,label\nsmooth,1,owl\nsmooth,2,emu\nsmooth,3,jay\n")
    assert "--load-partial" in pets.train(birds, "--load", pets.weights, status=1)
    pets.train(birds, "--load", pets.weights, "--load-partial")
    cells = pets.names()["cells"]
    assert cells["label"] == [{"labels": ["emu", "jay", "owl"]}]
    assert cells["x"][0]["words"] == ["rough", "smooth"]


@pytest.mark.parametrize("mark", ["", '""', "NA", "n/a", "NULL", "NaN", "?"])
def test_gaps_are_dropped_or_filled(table, file, mark):
    path = file(PETS + f"{mark},8,cat\nrough,{mark},cat\n")
    message = table.error("--data", path)
    assert "line 6, column 'coat'" in message and "--missing drop" in message
    assert table.rows("--data", path, "--missing", "drop")["x"].tolist() == PET_ROWS
    assert "left out 2 rows with a missing cell, the first on line 6" in table.warnings
    filled = table.rows("--data", path, "--missing", "fill")["x"]
    assert np.allclose(filled, [*PET_ROWS, [0, 1, 8], [1, 0, 11.2]])


@pytest.mark.parametrize("gap", ['""', ""])
def test_a_gap_in_a_single_column_shifts_no_rows(reader, file, data_file, gap):
    three = reader(x=("f32",), y=("i64",), z=("i64",))
    x, y = file(f"x\n1\n{gap}\n3\n4\n\n", "a.csv"), file(f"y\n10\n20\n{gap}\n40\n", "b.csv")
    given = ["--data", f"x={x}", "--data", f"y={y}", "--data", data_file(z=np.arange(4))]
    assert "a.csv: line 3, column 'x': the value is missing" in three.error(*given)
    assert lists(three.rows(*given, "--missing=drop")) == {"x": [1, 4], "y": [10, 40], "z": [0, 3]}
    assert metadata(three.out, "rows") == [0, 3]
    assert three.rows(*given, "--missing=fill")["y"].tolist() == [10, 20, 10, 40]


def test_rows_are_dropped_from_the_right_table(table, file):
    first, second = file(PETS), file("coat,kg,label\nrough,,cat\nrough,5,cat\n", "second.csv")
    rows = table.rows("--data", first, "--data", second, "--missing", "drop")
    assert rows["x"].tolist() == [*PET_ROWS, [1, 0, 5]]


def test_a_table_without_a_header_may_begin_with_gaps(reader, file):
    rows = reader(x=("f32", 3)).rows("--data", file(",5,\n1,2,3\n3,4,5\n"), "--missing", "fill")
    assert rows["x"].tolist() == [[2, 5, 4], [1, 2, 3], [3, 4, 5]]


def test_the_marks_of_a_gap_can_be_chosen(table, file):
    path = file("region,kg,label\nNA,-999,0\nEU,2,1\nNA,4,0\n")
    rows = table.rows("--data", path, "--missing-marks=-999", "--missing", "fill")
    assert rows["x"].tolist() == [[0, 1, 3], [1, 0, 2], [0, 1, 4]]


def test_fills_come_from_training_and_invent_no_label(pets, file):
    warning = pets.train(file(PETS + "rough,900,NA\n"), "--missing", "fill")
    assert "left out 1 row with a missing label or target, on line 6" in warning
    later = file("coat,kg\n,\nrough,100\n")
    assert pets.seen(later).tolist() == [[0, 1, 12], [1, 0, 100]]
    assert "line 2" in pets.use("predict", later, "--missing", "refuse", status=1).stderr
    pets.train(file(PETS, "whole.csv"))
    assert pets.seen(later, "--missing", "fill").tolist() == [[0, 1, 12], [1, 0, 100]]


def test_standardisation_is_recorded_and_spares_words(pets, file, data_file):
    pets.train(file(PETS), "--standardize")
    expected = [[1, 0, (20 - 12) / np.std([4, 30, 2, 12])]]
    later = file("coat,kg\nrough,20\n")
    assert np.allclose(pets.seen(later), expected)
    assert np.allclose(pets.seen(data_file(x=np.float32([[1, 0, 20]]))), expected)
    assert pets.seen(later, "--no-standardize").tolist() == [[1, 0, 20]]
    pets.train(file(PETS))
    assert "record no means" in pets.use("eval", file(PETS), "--standardize", status=1).stderr


def test_standardisation_keeps_the_digits_of_large_numbers(reader, file):
    path = file("time,constant\n1700000001,0.1\n1700000003,0.1\n")
    rows = reader(x=("f32", 2)).rows("--data", path, "--standardize")
    assert rows["x"].tolist() == [[-1, 0], [1, 0]]


def test_a_target_is_not_standardised(tinyc_run, compile_model, file, tmp_path):
    model = table_classifier(width=1, classes=1)
    model["inputs"]["label"] = {"shape": [2, 1]}
    model["graph"][-1]["op"] = "mse_loss"
    line = Run(tinyc_run, compile_model(model, "-O0"), tmp_path)
    line.train(file("x,label\n10,3\n30,5\n"), "--standardize")
    assert line.names()["standardize"] == {"x": {"mean": [20], "deviation": [10]}}


def test_held_out_rows_settle_no_mean(pets, file):
    # Each row has a bit of its own, so a sum tells which rows are in it.
    text = "coat,kg,label\n" + "".join(f"{'ab'[i % 2]},{2**i},{i % 3}\n" for i in range(10))
    pets.train(file(text), "--standardize", "--eval-split", 0.2)
    mean = pets.names()["standardize"]["x"]["mean"][2]
    assert round(8 * mean).bit_count() == 8 and 8 * mean == pytest.approx(round(8 * mean))
    assert pets.names()["cells"]["x"][1]["fill"] == pytest.approx(mean)


def test_a_resumed_run_reads_the_table_as_before(pets, file, tmp_path):
    path = file(
        (PETS + "rough,NA,cat\n").replace("coat", "Größe").replace(",", ":").encode("cp1252")
    )
    given = ["--missing=fill", "--standardize", "--encoding=cp1252", "--delimiter=:"]
    pets.train(path, *given)
    whole, state = pets.weights.read_bytes(), tmp_path / "state"
    pets.call("train", "--data", path, *given, "--checkpoint", state, "--stop-after", 7)
    pets.weights.unlink()
    pets.train(path, "--resume", state)
    assert pets.weights.read_bytes() == whole


def test_a_recorded_form_gives_way_to_a_table_that_has_another(pets, file):
    pets.train(file(PETS.replace(",", ";")), "--delimiter", ";", "--decimal", "comma")
    assert pets.seen(file("coat;kg\nrough;1.250\n")).tolist() == [[1, 0, 1250]]
    assert pets.seen(file("coat,kg\nrough,1.250\n")).tolist() == [[1, 0, 1.25]]


def test_a_note_with_only_columns_still_opens(pets, file):
    pets.train(file(PETS))
    pets.replace_names({"classes": [], "columns": {"x": ["a", "b", "c"]}})
    assert pets.seen(file("c,id,b,a\n3,9,2,1\n")).tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    "names",
    [
        {"cells": []},
        {"cells": {"x": [{"words": ["b", "a"]}]}},
        {"cells": {"x": [{"words": ["a", "b"], "fill": 2}, {}]}},
        {"cells": {"x": [{"words": ["a", "b"], "fill": 0.5}, {}]}},
        {"standardize": {"x": {"mean": [0, 0, 0], "deviation": [1]}}},
        {"missing": "guess"},
    ],
)
def test_a_damaged_note_gets_a_message(pets, file, names):
    pets.train(file(PETS))
    pets.replace_names(names)
    assert "is damaged" in pets.use("eval", file(PETS), status=1).stderr
