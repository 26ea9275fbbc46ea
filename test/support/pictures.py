import numpy as np
from PIL import Image


def noise(width=8, height=8, seed=0):
    return Image.fromarray(
        np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype="u1")
    )
