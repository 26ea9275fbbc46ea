"""from_python.py LIBRARY FOLDER: trains mlp.json from Python, with the tinyc package and NumPy.

FOLDER holds the gzipped IDX files of MNIST or Fashion-MNIST.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import tinyc


def read_split(folder: Path, split: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    def read(kind: str, header_bytes: int) -> NDArray[np.uint8]:
        contents = gzip.decompress((folder / f"{split}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(contents, np.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 1, 28, 28), read("labels-idx1", 8)


def main(library: Path, folder: Path) -> None:
    session = tinyc.load(library)
    session.realize(read_split(folder, "train"))
    images, labels = read_split(folder, "t10k")
    scores = session.predict(images)
    print(f"accuracy {np.mean(scores.argmax(axis=1) == labels):.3f}")

    # Weights come out as PyTorch lays them out, so NumPy can run the same network.
    weights = session.state_dict()
    hidden = images.reshape(-1, 784) / 255 @ weights["l1.weight"].T + weights["l1.bias"]
    again = np.maximum(hidden, 0) @ weights["l2.weight"].T + weights["l2.bias"]
    print(f"NumPy differs by at most {np.abs(again - scores).max():.1e}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
