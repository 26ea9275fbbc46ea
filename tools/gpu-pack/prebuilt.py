#!/usr/bin/env python3
"""Takes the place of `tinyc MODEL -o OUTPUT FLAG...` in a pack, by copying a prebuilt library."""

import hashlib
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path


def library_name(model: Path, flags: Sequence[str]) -> str:
    request = json.dumps([json.loads(model.read_text()), flags])
    return f"{hashlib.sha256(request.encode()).hexdigest()[:20]}.so"


def main() -> None:
    model, _, output, *flags = sys.argv[1:]
    library = Path(__file__).with_name(library_name(Path(model), flags))
    if not library.exists():
        sys.exit(f"the pack has no library for {model} with {' '.join(flags)}")
    shutil.copy(library, output)


if __name__ == "__main__":
    main()
