"""Print COCO's average precision of boxes or masks, and draw some, with the true boxes in white."""

import contextlib
import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from arrays import Array, Arrays, scoring

Thing = dict[str, Any]


def paste(mask: Array, box: Array, height: int, width: int) -> Array:
    """Stretches a mask of probabilities over its box."""
    x1, y1, x2, y2 = box
    across, down = mask.shape[1] / max(x2 - x1, 1e-3), mask.shape[0] / max(y2 - y1, 1e-3)
    mapping = (across, 0, -x1 * across, 0, down, -y1 * down)
    stretched = Image.fromarray(mask).transform(
        (width, height), Image.Transform.AFFINE, mapping, Image.Resampling.BILINEAR
    )
    return np.asarray(stretched) > 0.5


def list_things(test: Arrays, found: Arrays | None) -> list[Thing]:
    """In COCO's format: those that were found, or else the true ones."""
    boxes, labels = (
        (found["found_boxes"], found["found_labels"]) if found else (test["boxes"], test["labels"])
    )
    things: list[Thing] = []
    for row, place in np.argwhere(labels >= 0).tolist():
        x1, y1, x2, y2 = box = boxes[row, place]
        thing = {
            "id": len(things) + 1,
            "image_id": row,
            "category_id": int(labels[row, place]),
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": (x2 - x1) * (y2 - y1),
            "iscrowd": 0,
            "score": found["found_scores"][row, place] if found else 1,
        }
        if "instances" in test:
            layers = test["instances"][row]
            mask = (
                paste(found["found_masks"][row, place], box, *layers.shape[1:])
                if found
                else (layers == place + 1).any(0)
            )
            thing["segmentation"] = run_lengths.encode(np.asfortranarray(mask, np.uint8))
        things.append(thing)
    return things


def average_precisions(
    test: Arrays, actual: list[Thing], guessed: list[Thing], kind: str, most: int
) -> Array:
    """For the IoUs 0.5, 0.55, … 0.95."""
    _, height, width, _ = test["image"].shape
    images = [{"id": row, "height": height, "width": width} for row in range(len(test["image"]))]
    categories = [{"id": label} for label in {thing["category_id"] for thing in actual}]
    with contextlib.redirect_stdout(io.StringIO()):
        sets = COCO(), COCO()
        for each, things in zip(sets, (actual, guessed), strict=True):
            each.dataset = {"images": images, "categories": categories, "annotations": things}
            each.createIndex()
        scorer = COCOeval(*sets, kind)
        scorer.params.maxDets = [most]
        scorer.evaluate()
        scorer.accumulate()
    precisions: Array = scorer.eval["precision"][..., 0, 0].mean((1, 2))
    return precisions


def draw(path: Path, images: Array, actual: list[Thing], guessed: list[Thing]) -> None:
    figure = Figure(figsize=(15, 9), layout="constrained")
    for row, image in enumerate(images[:6]):
        axes = figure.add_subplot(2, 3, row + 1, xticks=[], yticks=[])
        axes.imshow(image, extent=(0, image.shape[1], image.shape[0], 0))
        coloured = [(thing, "white") for thing in actual] + [
            (thing, f"C{thing['category_id']}") for thing in guessed
        ]
        for thing, colour in coloured:
            if thing["image_id"] != row or thing["score"] < 0.5:
                continue
            if colour != "white" and "segmentation" in thing:
                axes.contour(
                    run_lengths.decode(thing["segmentation"]),
                    [0.5],
                    colors=colour,
                    linewidths=1,
                    origin="lower",
                )
            else:
                x, y, width, height = thing["bbox"]
                axes.add_patch(
                    Rectangle(
                        (x, y),
                        width,
                        height,
                        fill=False,
                        color=colour,
                        linewidth=0.6 if colour == "white" else 1.5,
                    )
                )
    figure.savefig(path)


def main() -> None:
    folder, test, found = scoring(__doc__)
    actual, guessed = list_things(test, None), list_things(test, found)
    kinds = {"box": "bbox"} | ({"mask": "segm"} if "instances" in test else {})
    most = found["found_labels"].shape[1]
    print(f"of up to {most} detections a picture, where COCO counts 100:")
    for name, kind in kinds.items():
        scores = average_precisions(test, actual, guessed, kind, most)
        print(f"{name} AP at IoU 0.5: {scores[0]:.4f}, from 0.5 to 0.95: {scores.mean():.4f}")
    draw(folder / "predictions.png", test["image"], actual, guessed)


if __name__ == "__main__":
    main()
