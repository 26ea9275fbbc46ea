"""PyTorch's own samples of its ops train right, or are refused."""

import collections
import os
import random

from python.op_table import entries, judge


def test_most_entries_are_right_and_none_is_wrong():
    names = [*entries()]
    chosen = names if os.environ.get("TINYC_SLOW_TESTS") else random.Random(0).sample(names, 40)
    verdicts = {name: judge(name) for name in chosen}
    assert {name: why for name, (verdict, why) in verdicts.items() if verdict == "wrong"} == {}
    counts = collections.Counter(verdict for verdict, _ in verdicts.values())
    assert counts["right"] >= 0.7 * len(chosen)


def test_entries_that_were_once_wrong_are_right():
    for name in ("native_batch_norm", "nn.functional.max_unpool2d", "erfc", "tensordot"):
        assert judge(name) == ("right", "")
