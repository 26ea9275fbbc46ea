"""Turn a task of the Medical Segmentation Decathlon into standardised, padded volumes."""

import sys
from pathlib import Path

import nibabel
import numpy as np

from arrays import Array, Arrays, files_in, padded, preparing, save_both


def read_volume(path: Path) -> Array:
    volume = nibabel.funcs.as_closest_canonical(nibabel.Nifti1Image.from_filename(path))
    return np.asarray(volume.dataobj, np.float32)


def read_case(path: Path, label_path: Path, shape: list[int]) -> Arrays:
    image, label = read_volume(path), read_volume(label_path)
    if image.shape != label.shape or image.ndim != len(shape):
        sys.exit(
            f"{path}: its shape {image.shape} must be 3-D, and equal its labels' {label.shape}"
        )
    what = f"{path}: depth, height and width"
    return {
        "image": padded((image - image.mean()) / (image.std() + 1e-8), shape, what),
        "label": padded(label.round().astype(np.uint8), shape, what),
        "extent": np.array(image.shape),
    }


def main() -> None:
    settings, source, folder = preparing(__doc__, "has imagesTr and labelsTr, or images and labels")
    suffix = "Tr" if (source / "imagesTr").exists() else ""
    shape = [settings[axis] for axis in ("depth", "height", "width")]
    paths = files_in(source / f"images{suffix}", "*.nii*")
    save_both(
        folder, [read_case(path, source / f"labels{suffix}" / path.name, shape) for path in paths]
    )


if __name__ == "__main__":
    main()
