"""What the pages for contributors show, and every page's links."""

import re

import pytest

from support.manual import read_page, run_commands
from support.paths import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_passes_can_be_watched(tmp_path):
    assert "IR Dump After plan-memory" in run_commands("passes.md", tmp_path).stderr


def test_the_walk_throughs_quote_the_tree():
    quotations = re.findall(r"(?s)```\w+\n(?://|#) (\S+/\S+)\n(.*?)```", read_page("extending.md"))
    assert quotations
    for path, text in quotations:
        source = "".join((ROOT / path).read_text().split())
        for part in text.split("…"):
            assert "".join(part.split()) in source, path


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[.*?\]\((docs/.*?)\)", (ROOT / "README.md").read_text())
    assert sorted(ROOT / path for path in listed) == sorted(ROOT.glob("docs/*.md"))
