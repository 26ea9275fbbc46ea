"""The sample page, in a browser."""

import math
import re
import shutil

import pytest

from support.browser import opened, serving
from support.paths import ROOT
from support.platforms import need_runtime

STATUS = "document.getElementById('status')?.textContent"


def ring(x, y, width, height):
    turns = [2 * math.pi * i / 24 for i in range(25)]
    return [(x + width * math.sin(turn), y - height * math.cos(turn)) for turn in turns]


# Strokes on a pad of 100 by 100, which are none of the page's own.
DRAWINGS = {
    0: [ring(50, 50, 22, 36)],
    1: [[(55, 12), (52, 50), (48, 88)]],
    2: [[(30, 30), (40, 17), (60, 16), (69, 30), (60, 52), (28, 84), (76, 83)]],
    4: [[(38, 14), (24, 58), (78, 57)], [(63, 22), (61, 90)]],
    8: [ring(50, 30, 16, 17), ring(50, 67, 20, 20)],
    7: [[(22, 20), (76, 18), (58, 50), (44, 88)]],
}


@pytest.fixture
def site(tmp_path):
    ignored = shutil.ignore_patterns("digits.mjs", "digits.wasm")
    return shutil.copytree(ROOT / "samples/web", tmp_path / "site", ignore=ignored)


@pytest.mark.parametrize("arch", ["wasm32", "wasm32-relaxed"])
def test_it_trains_and_then_reads_what_is_drawn(tinyc, site, tmp_path, arch):
    need_runtime("wasm32")
    tinyc(site / "digits.json", "--arch", arch, "-o", site / "digits.wasm")
    with serving(site) as address, opened(address, tmp_path / "profile") as page:
        page.wait_for(f"{STATUS}?.startsWith('Step')")
        page.wait_for(f"{STATUS}.startsWith('Trained')")
        assert float(re.search(r"([\d.]+)%", page.evaluate(STATUS))[1]) > 97
        assert page.evaluate("curve.points.length") == 400
        box = page.evaluate("pad.getBoundingClientRect().toJSON()")
        unit = box["width"] / 100
        for digit, strokes in DRAWINGS.items():
            page.evaluate("document.getElementById('clear').click()")
            for stroke in strokes:
                page.drag([(box["x"] + unit * x, box["y"] + unit * y) for x, y in stroke])
            page.wait_for(f"guess.textContent === '{digit}'", seconds=20)
        page.photograph(tmp_path / "page.png")


def test_without_its_module_it_says_what_to_do(site, tmp_path):
    with serving(site) as address, opened(address, tmp_path / "profile") as page:
        page.wait_for(f"{STATUS}?.includes('Compile digits.json')", seconds=20)
