"""Turn pictures with Pascal VOC boxes, such as BCCD's, into arrays."""

import sys
from pathlib import Path
from xml.etree import ElementTree

from arrays import files_in, preparing, save
from scenes import scene

Thing = tuple[str, list[float]]


def read_objects(path: Path) -> list[Thing]:
    things = []
    try:
        for thing in ElementTree.parse(path).findall("object"):
            box = [
                float(thing.findtext(f"bndbox/{side}", ""))
                for side in ("xmin", "ymin", "xmax", "ymax")
            ]
            if box[0] < box[2] and box[1] < box[3]:
                things.append((thing.findtext("name", "").strip(), box))
            else:
                print(f"{path}: left out the empty box {box}")
    except (ElementTree.ParseError, ValueError) as error:
        sys.exit(f"{path}: {error}")
    return things


def main() -> None:
    settings, source, folder = preparing(__doc__, "has Annotations, JPEGImages and ImageSets")
    objects = {path.stem: read_objects(path) for path in files_in(source / "Annotations", "*.xml")}
    classes = sorted({name for things in objects.values() for name, _ in things})
    if len(classes) > settings["classes"]:
        sys.exit(f"{source}: its {len(classes)} classes are more than the setting 'classes'")
    print("classes:", *classes)
    for split, listing in [("train", "trainval"), ("test", "test")]:
        rows = []
        for stem in (source / f"ImageSets/Main/{listing}.txt").read_text("utf-8-sig").split():
            if stem not in objects:
                sys.exit(f"{source}: {listing}.txt lists {stem}, which has no annotation")
            boxes, labels = (
                [box for _, box in objects[stem]],
                [classes.index(name) for name, _ in objects[stem]],
            )
            rows.append(scene(source / f"JPEGImages/{stem}.jpg", boxes, labels, settings))
        save(folder, split, rows)


if __name__ == "__main__":
    main()
