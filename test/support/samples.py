"""The five samples at sizes that a test can afford, with data that they can learn."""

import numpy as np

# The config values that each is compiled with.
SMALL = {
    "mlp": {},
    "mnist": {"batch": 48},
    "cifar": {"batch": 32, "eval_batch": 20, "width": 32, "cutmix_from": 5},
    "resnet50": {"batch": 8, "size": 64, "classes": 10, "warmup_epochs": 0},
    "gpt": {"batch": 8, "context": 32, "width": 64, "layers": 2},
}
IMAGES = {"mlp": (1, 28, 28), "mnist": (1, 28, 28), "cifar": (3, 32, 32), "resnet50": (64, 64, 3)}


def easy_data(sample, rows):
    """Text that counts upwards, or noisy images of two classes: dark, and of more contrast."""
    rng = np.random.default_rng(0)
    if sample == "gpt":
        starts = rng.integers(16, size=(rows, 1))
        return {"tokens": (starts + np.arange(SMALL["gpt"]["context"] + 1)) % 16}
    label = np.arange(rows) % 2
    noise = rng.random((rows, *IMAGES[sample]))
    return {"image": (noise * (60 + 195 * label.reshape(-1, 1, 1, 1))).astype("u1"), "label": label}
