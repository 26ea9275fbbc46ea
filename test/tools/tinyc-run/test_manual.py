"""The pages on the commands and on data: their examples run, and they list every option."""

import os
import re

import pytest

from support.paths import ROOT
from support.programs import run

PAGES = {name: (ROOT / "docs" / name).read_text() for name in ("commands.md", "data.md")}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(build_dir, tmp_path, page):
    examples = re.findall(r"^```sh\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)
    assert examples
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    path = f"{build_dir}/bin:{build_dir}/samples/generate:{os.environ['PATH']}"
    run("bash", "-exc", "".join(examples), cwd=tmp_path, env={"PATH": path})


def test_every_option_is_described(tinyc, tinyc_run):
    commands = ["train", "eval", "predict", "bench", "info"]
    helps = tinyc("--help").stdout + "".join(tinyc_run(name, "--help").stdout for name in commands)
    option = re.compile(r"--[a-z][a-z-]*")
    assert set(option.findall(helps)) <= set(option.findall("".join(PAGES.values())))
