"""What the scripts share: their arguments, and the folder of arrays between them."""

import argparse
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors.numpy import load_file, save_file

Array = NDArray[Any]
Arrays = dict[str, Array]


def preparing(description: str | None, source: str) -> tuple[dict[str, Any], Path, Path]:
    """The settings, the data set's folder, and the folder to write."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("settings", type=Path, help="what the mlperf program printed")
    parser.add_argument("source", type=Path, help=source)
    parser.add_argument("folder", type=Path, help="gets train.safetensors and test.safetensors")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    return json.loads(options.settings.read_bytes()), options.source, options.folder


def scoring(description: str | None) -> tuple[Path, Arrays, Arrays]:
    """The folder, its test rows, and their predictions."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="has test.safetensors, and gets predictions.png")
    parser.add_argument("predictions", type=Path, help="what tinyc-run predict made of those rows")
    options = parser.parse_args()
    test, found = load_file(options.folder / "test.safetensors"), load_file(options.predictions)
    if len({len(array) for array in [*test.values(), *found.values()]}) > 1:
        sys.exit(f"{options.predictions}: these are not predictions for the test rows")
    return options.folder, test, found


def files_in(folder: Path, pattern: str) -> list[Path]:
    """Without the hidden ones that macOS leaves in archives."""
    files = sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
    return files or sys.exit(f"{folder}: there is no {pattern}")


def padded(values: ArrayLike, shape: Sequence[int], what: str, fill: int = 0) -> Array:
    """`what` names the values, and the settings that bound them."""
    array = np.asarray(values)
    margins = [(0, room - size) for size, room in zip(array.shape, shape, strict=True)]
    if any(margin < 0 for _, margin in margins):
        sys.exit(f"{what}: {list(array.shape)} is more than the settings' {list(shape)}")
    return np.pad(array, margins, constant_values=fill)


def save(folder: Path, split: str, rows: Iterable[Mapping[str, ArrayLike]]) -> None:
    listed = list(rows) or sys.exit(f"there are no rows for {split}")
    arrays = {name: np.array([row[name] for row in listed]) for name in listed[0]}
    save_file(arrays, folder / f"{split}.safetensors")
    print(f"{split}: {len(listed)} rows")


def save_both(folder: Path, rows: Sequence[Mapping[str, ArrayLike]]) -> None:
    """Holds every fifth row out."""
    save(folder, "train", (row for number, row in enumerate(rows) if number % 5))
    save(folder, "test", rows[::5])
