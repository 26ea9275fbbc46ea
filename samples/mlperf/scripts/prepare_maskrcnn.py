"""Turn the nuclei of the 2018 Data Science Bowl into arrays."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from arrays import Array, Arrays, files_in, preparing, save_both
from scenes import scene


def read_masks(picture: Path) -> list[Array]:
    """A picture has a file for each object, or one of the objects' numbers under its own name."""
    folder = picture.parents[1] / "masks"
    if not (folder / picture.name).exists():
        if not folder.is_dir() or folder.parent.name != picture.stem:
            sys.exit(f"{picture}: there is no mask for it in {folder}")
        paths = sorted(folder.glob("[!.]*.png"))
        return [np.asarray(Image.open(path).convert("L")) > 0 for path in paths]
    numbers = np.asarray(Image.open(folder / picture.name))
    if numbers.ndim > 2:
        sys.exit(f"{folder / picture.name}: the objects' numbers need one channel")
    return [numbers == number for number in np.unique(numbers) if number]


def read_scene(picture: Path, settings: dict[str, Any]) -> Arrays:
    masks = [Image.fromarray(mask) for mask in read_masks(picture) if mask.any()]
    if any(mask.size != Image.open(picture).size for mask in masks):
        sys.exit(f"{picture}: a mask has another size than the picture")
    row = scene(picture, [mask.getbbox() or () for mask in masks], [1] * len(masks), settings)
    height, width = settings["height"], settings["width"]
    kind = np.uint8 if settings["most_objects"] < 256 else np.int32
    layers = np.zeros((settings["most_layers"], height, width), kind)
    for number, mask in enumerate(masks, 1):
        covered = np.asarray(mask.resize((width, height)))
        free = [layer for layer in layers if not layer[covered].any()]
        if not free:
            sys.exit(f"{picture}: its objects overlap in more than most_layers, {len(layers)}")
        free[0][covered] = number
    return row | {"instances": layers}


def main() -> None:
    settings, source, folder = preparing(
        __doc__, "has images and masks, or a folder with those for each picture"
    )
    save_both(folder, [read_scene(path, settings) for path in files_in(source, "**/images/*.png")])


if __name__ == "__main__":
    main()
