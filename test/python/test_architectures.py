"""Other people's networks train as in PyTorch."""

import os
import random

import pytest

from python.architectures import ARCHITECTURES
from python.twins import assert_step_matches

NAMES = [*ARCHITECTURES]


@pytest.mark.parametrize(
    "name", NAMES if os.environ.get("TINYC_SLOW_TESTS") else random.Random(0).sample(NAMES, 6)
)
def test_a_step_gives_the_loss_the_gradients_and_the_state_of_pytorch(name):
    model, loss, batch = ARCHITECTURES[name]()
    assert_step_matches(model.train(), loss, batch)
