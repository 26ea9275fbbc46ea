"""Finding and starting the programs that the package carries."""

import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from tinyc.errors import Error

_BUNDLED = Path(__file__).with_name("bin")


def find_compiler() -> Path:
    wanted = os.environ.get("TINYC") or (_BUNDLED / "tinyc" if _BUNDLED.is_dir() else "tinyc")
    if (found := shutil.which(wanted)) is None:
        raise Error(f"cannot find the compiler {str(wanted)!r}; set TINYC to its path")
    return Path(found).resolve()


def _become(name: str) -> NoReturn:
    os.execv(_BUNDLED / name, [name, *sys.argv[1:]])


def compiler() -> NoReturn:
    _become("tinyc")


def runner() -> NoReturn:
    _become("tinyc-run")
