"""from_python.py LIBRARY FOLDER: trains mlp.json from Python, with only ctypes and NumPy.

FOLDER holds the gzipped IDX files of MNIST or Fashion-MNIST. The structs follow tinyc/runtime.h,
whose inline functions ctypes cannot see, so the calls go through the model's table.
"""

import ctypes
import gzip
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p, sizeof
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ABI_VERSION = 1
MESSAGE_BYTES = 1024


class Data(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("rows", c_int64),
        ("inputs", POINTER(c_void_p)),
        ("pull", c_void_p),
        ("user", c_void_p),
    )


class Api(ctypes.Structure):
    """The table as far as we use it. Entries that we never call are bare pointers."""

    _fields_ = (
        ("size", c_size_t),
        ("describe", c_void_p),
        ("create", CFUNCTYPE(c_int, c_void_p, c_int64, c_void_p, c_void_p, c_char_p, c_size_t)),
        ("destroy", CFUNCTYPE(None, c_void_p)),
        ("message", CFUNCTYPE(c_char_p, c_void_p)),
        ("progress", c_void_p),
        ("bind_training", CFUNCTYPE(c_int, c_void_p, POINTER(Data))),
        ("bind_evaluation", c_void_p),
        ("set_total_steps", c_void_p),
        ("set_rate_scale", c_void_p),
        ("realize", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("initialize_from_data", c_void_p),
        ("step", c_void_p),
        ("evaluate", c_void_p),
        ("predict", CFUNCTYPE(c_int, c_void_p, POINTER(Data), POINTER(c_void_p))),
        ("read", CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p, c_size_t)),
    )


class Model(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("abi_version", c_int64), ("api", POINTER(Api)))


def pointers(*arrays: NDArray[Any] | None) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(arrays))(*(None if a is None else a.ctypes.data for a in arrays))


def rows(images: NDArray[np.uint8], labels: NDArray[np.int64] | None = None) -> Data:
    """Describes contiguous arrays without copying them."""
    return Data(size=sizeof(Data), rows=len(images), inputs=pointers(images, labels))


class Classifier:
    def __init__(self, library: Path) -> None:
        entry = ctypes.CDLL(str(library.resolve())).tinyc_entry
        entry.restype = POINTER(Model)
        model = entry()
        self.api = model.contents.api.contents
        self.session = c_void_p()
        message = ctypes.create_string_buffer(MESSAGE_BYTES)
        if self.api.create(model, ABI_VERSION, None, byref(self.session), message, len(message)):
            raise RuntimeError(message.value.decode(errors="replace"))

    def close(self) -> None:
        self.api.destroy(self.session)

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.api.message(self.session).decode(errors="replace"))

    def train(self, images: NDArray[np.uint8], labels: NDArray[np.int64]) -> None:
        """The whole run is one call, made without the interpreter's lock."""
        self.check(self.api.bind_training(self.session, rows(images, labels)))
        self.check(self.api.realize(self.session, None))
        self.check(self.api.bind_training(self.session, None))

    def predict(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        scores = np.empty((len(images), 10), np.float32)
        self.check(self.api.predict(self.session, rows(images), pointers(scores)))
        return scores

    def read(self, name: str, *shape: int) -> NDArray[np.float32]:
        values = np.empty(shape, np.float32)
        self.check(self.api.read(self.session, name.encode(), values.ctypes.data, values.nbytes))
        return values


def read_split(folder: Path, split: str) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    def read(kind: str, header_bytes: int) -> NDArray[np.uint8]:
        contents = gzip.decompress((folder / f"{split}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(contents, np.uint8, offset=header_bytes)

    labels = read("labels-idx1", 8).astype(np.int64)
    return read("images-idx3", 16).reshape(len(labels), 784), labels


def main(library: Path, folder: Path) -> None:
    classifier = Classifier(library)
    classifier.train(*read_split(folder, "train"))
    images, labels = read_split(folder, "t10k")
    scores = classifier.predict(images)
    print(f"accuracy {np.mean(scores.argmax(axis=1) == labels):.3f}")

    # Weights come out as PyTorch lays them out, so NumPy can run the same network.
    hidden = images / 255 @ classifier.read("l1.weight", 128, 784).T
    hidden = np.maximum(hidden + classifier.read("l1.bias", 128), 0)
    again = hidden @ classifier.read("l2.weight", 10, 128).T + classifier.read("l2.bias", 10)
    print(f"NumPy differs by at most {np.abs(again - scores).max():.1e}")
    classifier.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
