"""CSV and TSV files, as programs and spreadsheets save them."""

import gzip

import pytest

from support.models import linear, trained
from support.tables import lists

CLEAN = "a,b,label\n1.5,-2,0\n1234.25,0.125,2\n3,4,1\n"
ROWS = {"x": [[1.5, -2], [1234.25, 0.125], [3, 4]], "label": [0, 2, 1]}
BODY = CLEAN.split("\n", 1)[1]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def table(reader):
    return reader(x=("f32", 2), label=("i64",))


SAME_TABLE = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": "\ufefflabel,a,b\n0,1.5,-2\n2,1234.25,0.125\n1,3,4\n",
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.replace("a,b", "größe,b").encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quotes": '"a, ""in"" cm","b\nin m","label"\n"1.5","-2","0"\n"1234.25",0.125,2\n3,4,1\n',
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": 'a,b,label\n"1,5",-2,0\n"1234,25","0,125",2\n3,4,1\n',
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "German thousands": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "separator line": "sep=;\n" + SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("label", "LABEL"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
    "title": "Measurements, 2024\nExported by hand\n\n" + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "pandas index": ",a,b,label\n0,1.5,-2,0\n1,1234.25,0.125,2\n2,3,4,1\n",
    "pandas numbered columns": ",0,1,label\n0,1.5,-2,0\n1,1234.25,0.125,2\n2,3,4,1\n",
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "NumPy comment": "# " + CLEAN,
    "other spellings": "a,b,label\n+15e-1,\u22122,FALSE\n1.23425E3,.125,2.0\n3.,4,true\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_rows(table, file, form):
    assert lists(table.rows("--data", file(SAME_TABLE[form]))) == ROWS


@pytest.mark.parametrize("form", ["clean", "UTF-16", "title", "decimal commas"])
def test_a_table_may_have_any_name(table, file, form):
    assert lists(table.rows("--data", file(SAME_TABLE[form], "table.txt"))) == ROWS


def test_a_table_may_come_through_a_pipe(table):
    assert lists(table.rows("--data", "/dev/stdin", input=CLEAN)) == ROWS


def test_prose_is_no_table(table, file):
    prose = "1\nCall at noon, 12, or at 3.\nNobody came, so\nwe went home.\nThe end.\n"
    assert "use --text" in table.error("--data", file(prose, "book.txt"))


REFUSED = {
    "word": (CLEAN.replace("0.125", "tall"), "line 3, column 'b': 'tall' is not a number"),
    "word in the first row": (CLEAN.replace("-2", "x2"), "line 2, column 'b': 'x2' is not a"),
    "gap": (CLEAN.replace("0.125", ""), "line 3, column 'b': the value is missing"),
    "gap in the first row": (CLEAN.replace("1.5", ""), "line 2, column 'a': the value is missing"),
    "N/A": (CLEAN.replace("0.125", "N/A"), "line 3, column 'b': 'N/A' marks a missing value"),
    "only delimiters": (
        CLEAN.replace("\n3", "\n,,\n3"),
        "line 4, column 'a': the value is missing",
    ),
    "percentages": ("a,b,label\n1,5%,0\n2,7%,1\n", "line 2, column 'b': '5%' is not a number"),
    "word in Latin-1": (b"a,b,label\n1,2,\xe9t\xe9\n1,2,x\n", "is not UTF-8; save the table"),
    "wide words": ("a,b,label\n1,red,0\n2,tan,1\n", "rows of shape [3] would fit"),
    "cut": (CLEAN[:-3], "line 4, column 'label': the value is missing"),
    "long row": (CLEAN + "1,2,3,4\n", "line 5: the row has 4 cells, and the header has 3"),
    "open quote": (CLEAN + '"5,6,1\n', "line 5: a quote is opened and never closed"),
    "fractional label": (CLEAN.replace(",2\n", ",2.5\n"), "'2.5' does not convert to i64"),
    "ambiguous mark": ("a;b;label\n1.234;2;0\n", "line 2, column 'a': '1.234' is ambiguous"),
    "totals": (CLEAN + "Total,2.125,3\n", "line 5: 'Total' marks a row of totals"),
    "only a header": ("a,b,label\n", "holds no rows of numbers"),
    "no header": (BODY, "has no header"),
    "two labels": ("label,a,b,label\n1,2,3,4\n", "columns 1 and 4 are both named 'label'"),
    "spare column": ("id,a,b,label\n1,2,3,4\n", "choose them with --columns x=a,b,c"),
    "long word": (CLEAN.replace("0.125", "a" + 50 * "é"), "éé...' is not a number"),
    "binary": (b"a,b\0label", "byte 3: this is not UTF-8 text"),
    "escape sequence": (CLEAN.replace("0.125", "\x1b[2J"), r"'\x1b[2J' is not a number"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_refusal_names_the_place_and_the_cause(table, file, fault):
    contents, cause = REFUSED[fault]
    message = table.error("--data", file(contents))
    assert "table.csv: " in message and cause in message


@pytest.mark.parametrize(("mark", "value"), [("point", 1.125), ("comma", 1125)])
def test_the_decimal_option_settles_an_ambiguity(table, file, mark, value):
    rows = table.rows("--data", file("a;b;label\n1.125;2;0\n"), "--decimal", mark)
    assert rows["x"].tolist() == [[value, 2]]


@pytest.mark.parametrize("spelling", ["tab", "\t", r"\t"])
def test_the_delimiter_option_names_a_tab(table, file, spelling):
    assert lists(table.rows("--data", file(SAME_TABLE["tabs"]), "--delimiter", spelling)) == ROWS


def test_columns_are_chosen_by_name(table, file):
    path = file("name,b,kind,a\nAnn,-2,0,1.5\nBo,0.125,2,1234.25\n,4,1,3\n", "TABLE.CSV")
    columns = ["--columns", "x=a,B", "--columns", "label=kind"]
    assert lists(table.rows("--data", path, *columns)) == ROWS
    message = table.error("--data", path, "--columns", "x=a,c")
    assert "no column is named 'c'; the header has 'name', 'b', 'kind', 'a'" in message


def test_tables_without_a_header_fill_one_input_each(table, file):
    x, label = file("1.5\t-2\n1234.25\t0.125\n3\t4\n", "x.tsv"), file("0\n2\n1\n")
    assert lists(table.rows("--data", f"x={x}", "--data", f"label={label}")) == ROWS
    message = table.error("--data", f"x={file('1.5,', 'gap.csv')}", "--data", f"label={label}")
    assert "gap.csv: line 1: input 'x' has rows of shape [2] and would get 1 column" in message


def test_a_second_table_is_read_in_the_column_order_of_the_first(table, file):
    first = file("a,b,label\n1.5,-2,0\n", "first.csv")
    second = file("label,b,a\n2,0.125,1234.25\n1,4,3\n", "second.csv")
    assert lists(table.rows("--data", first, "--data", second)) == ROWS


def test_a_second_table_with_other_columns_is_refused(table, file):
    message = table.error(
        "--data", file(CLEAN), "--data", file(CLEAN.replace("a,b", "b,c"), "2.csv")
    )
    assert "2.csv: line 1: input 'x' has had the columns 'a', 'b', and those left" in message


@pytest.mark.parametrize("chosen", [[], ["--columns", "x=b,a"]])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(("write", "read"), [("--save", "--load"), ("--checkpoint", "--resume")])
def test_saved_files_remember_the_columns(
    tinyc_run, compile_model, file, tmp_path, write, read, encoding, chosen
):
    library = compile_model(trained(linear("out")) | {"inputs": {"x": {"shape": [1, 2]}}})
    first = "a" if chosen else "größe"
    straight = file(f"{first},b\n1,2\n".encode(encoding))
    shuffled = file(f"id,B,{first}\n7,2,1\n".encode(encoding), "shuffled.csv")
    tinyc_run("train", library, "--data", straight, *chosen, write, tmp_path / "saved")

    def evaluate(*arguments, **options):
        return tinyc_run("eval", library, read, tmp_path / "saved", "--data", *arguments, **options)

    assert evaluate(shuffled).stdout == evaluate(straight, *chosen).stdout
    renamed = file("c,b\n1,2\n", "renamed.csv")
    assert "those left for it here are 'c', 'b'" in evaluate(renamed, status=1).stderr
    forced = evaluate(renamed, "--columns", "x=b,c" if chosen else "x=c,b")
    assert forced.stdout == evaluate(straight).stdout and "--columns gives it" in forced.stderr


def test_remembered_columns_may_have_numbers_for_names(tinyc_run, compile_model, file, tmp_path):
    library = compile_model(trained(linear("out")) | {"inputs": {"x": {"shape": [1, 2]}}})
    years, weights = file("2023,2024\n1,2\n"), tmp_path / "weights"
    tinyc_run("train", library, "--data", years, "--columns", "x=2023,2024", "--save", weights)

    def evaluate(text):
        return tinyc_run("eval", library, "--load", weights, "--data", file(text, "later.csv"))

    swapped = evaluate("2024,2023\n2,1\n")
    assert swapped.stdout == evaluate("1,2\n").stdout != evaluate("2023,2\n1,2\n").stdout
    assert "line 1: is taken for the header" in swapped.stderr


def test_large_integers_stay_exact(table, file):
    rows = table.rows("--data", file(f"a,b,label\n1,2,{2**63 - 1}\n"))
    assert rows["label"].tolist() == [2**63 - 1]


def test_an_array_from_pandas_has_a_header(reader, file):
    rows = reader(x=("f32", 2)).rows("--data", file(",0,1\n0,1.5,2.5\n1,3.5,4.5\n"))
    assert lists(rows) == {"x": [[1.5, 2.5], [3.5, 4.5]]}


def test_a_line_that_may_number_the_columns_is_asked_about(reader, file):
    pairs, path = reader(x=("f32", 2)), file("0,1\n5,6\n0,1\n")
    message = pairs.error("--data", path)
    assert "line 1: is this a header" in message and "--header yes" in message
    assert pairs.rows("--data", path, "--header", "yes")["x"].tolist() == [[5, 6], [0, 1]]
    assert pairs.rows("--data", path, "--header", "no")["x"].tolist() == [[0, 1], [5, 6], [0, 1]]
    assert "--header yes" in reader(x=("f32",)).error("--data", file("0\n1.5\n2.5\n"))


@pytest.mark.parametrize("encoding", ["windows-1252", "UTF-16LE", "UTF-32"])
def test_the_encoding_option_converts_names_and_words(table, file, encoding):
    path = file("Größe;Alter;label\r\n1,5;20;süß\r\n2,5;21;herb\r\n".encode(encoding))
    given = ["--data", path, "--columns", "x=Größe,Alter"]
    message = table.error(*given).splitlines()[-1]
    assert "UTF-8" in message and "--encoding" in message
    rows = table.rows(*given, "--encoding", encoding)
    assert lists(rows) == {"x": [[1.5, 20], [2.5, 21]], "label": [1, 0]}


def test_an_unknown_encoding_is_wrong_usage(table, file):
    refusal = table.predict("--data", file(CLEAN), "--encoding", "runes", status=2)
    assert "iconv --list" in refusal.stderr
