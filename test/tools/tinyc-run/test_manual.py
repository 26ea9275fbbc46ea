"""The tutorial and the runner's pages: their examples run, and they list every option and key."""

import json
import re

import pytest

from support.manual import examples, read_page, run_commands

PAGES = ["commands.md", "data.md", "tables.md", "pictures.md"]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "sh")])
def test_the_examples_run(tmp_path, page):
    run_commands(page, tmp_path)


def test_the_tutorial_prints_what_it_shows(tmp_path):
    for language in ("jsonc", "c"):
        for text in examples("tutorial.md", language):
            (tmp_path / re.match(r"// (\S+)\n", text)[1]).write_text(text)
    printed = run_commands("tutorial.md", tmp_path).stdout
    assert examples("tutorial.md", "text")
    for shown in examples("tutorial.md", "text"):
        # An ellipsis stands for what depends on the machine.
        assert re.search(".*".join(map(re.escape, shown.split("…"))), printed, re.DOTALL), printed
    # The C program makes the same row as the runner.
    last_row = (tmp_path / "guesses.csv").read_text().splitlines()[-1].split(",")
    assert float(printed.split()[-1]) == pytest.approx(float(last_row[2]), abs=1e-3)


def test_every_key_is_described(tinyc_run, classifier, train, tmp_path):
    keys, log = set(), tmp_path / "log"
    train("--log", log)
    for text in [
        *log.read_text().splitlines(),
        tinyc_run("info", classifier(), "--json").stdout,
        tinyc_run("bench", classifier(), "--seconds", 0, "--profile", "--threads", 1).stdout,
    ]:
        json.loads(text, object_hook=keys.update)
    assert keys - set(re.findall(r"`(\w+)`", "".join(map(read_page, PAGES)))) == {"accuracy"}


def test_every_option_is_described(tinyc, tinyc_run):
    commands = ["train", "eval", "predict", "bench", "info"]
    helps = tinyc("--help").stdout + "".join(tinyc_run(name, "--help").stdout for name in commands)
    option = re.compile(r"--[a-z][a-z-]*")
    assert set(option.findall(helps)) <= set(option.findall("".join(map(read_page, PAGES))))
