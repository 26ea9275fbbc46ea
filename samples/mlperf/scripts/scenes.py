"""The rows of both detectors."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from arrays import Arrays, padded


def scene(path: Path, boxes: ArrayLike, labels: ArrayLike, settings: dict[str, Any]) -> Arrays:
    """Stretches the picture, and its boxes with it, to the settings' size."""
    size, most = (settings["width"], settings["height"]), settings["most_objects"]
    with Image.open(path) as picture:
        # Pillow would clip 16 bits at 255.
        is_deep = picture.mode.startswith("I")
        shown = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)) if is_deep else picture
        image = np.asarray(shown.convert("RGB").resize(size, Image.Resampling.BILINEAR))
    stretched = np.reshape(boxes, (-1, 4)) * np.tile(np.divide(size, picture.size), 2)
    what = f"{path}: most_objects"
    return {
        "image": image,
        "labels": padded(np.asarray(labels, np.int64), [most], what, fill=-1),
        "boxes": padded(stretched.astype(np.float32), [most, 4], what),
    }
