"""Writes the pages of docs/ that follow from the .td files, the pipeline and the table of ops."""

import argparse
from pathlib import Path

import dialects
import imported_ops
import passes

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--out", type=Path, default=ROOT / "docs", help="where the pages go")
    arguments = parser.parse_args()
    pages = {
        "dialects.md": dialects.page(ROOT, arguments.build),
        "passes.md": passes.page(ROOT),
        "pt2-ops.md": imported_ops.page(arguments.build),
    }
    for name, text in pages.items():
        notice = "<!-- Written by tools/reference/generate.py; edit its sources. -->"
        (arguments.out / name).write_text(f"{notice}\n\n{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
