"""Tensors that are computed only in part, or a chunk at a time, still give PyTorch's numbers."""

import re

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import tinyc
from python.twins import assert_step_matches
from support.programs import run

WORDS = 8209


class Language(nn.Module):
    def __init__(self, tied):
        super().__init__()
        self.words, self.head = nn.Embedding(WORDS, 8), nn.Linear(8, WORDS)
        if tied:
            self.head.weight = self.words.weight

    def forward(self, tokens):
        return self.head(self.words(tokens).tanh())


def flattened(model, x, y):
    return F.cross_entropy(model(x).flatten(0, 1), y.flatten())


def shifted(model, x, y):
    scores = 3 * (model(x) / 3).tanh()
    return F.cross_entropy(scores[:, :-1].transpose(1, 2), y[:, 1:], label_smoothing=0.1)


def with_penalty(model, x, y):
    return flattened(model, x, y) + model(x).logsumexp(-1).square().mean()


def squared(model, x, y):
    """No row's gradient is known before all the rows' losses are."""
    return flattened(model, x, y).square()


def tokens(*shape):
    x, y = torch.randint(WORDS, (2, *shape))
    return x, y.masked_fill(torch.rand(shape) < 0.2, -100)


@pytest.mark.parametrize(
    ("loss", "shape", "tied"),
    [
        (flattened, (1, 1536), False),
        (flattened, (6, 200), True),
        (shifted, (2, 601), True),
        (with_penalty, (2, 512), False),
        (squared, (2, 512), False),
    ],
)
def test_a_large_vocabulary_trains_as_in_pytorch(loss, shape, tied):
    assert_step_matches(Language(tied), loss, tokens(*shape))


@pytest.mark.parametrize("loss", [flattened, shifted])
def test_its_scores_never_exist_whole(loss, build_dir, tmp_path):
    model, batch = Language(tied=True), tokens(16, 513)
    with tinyc.compile(model, loss, torch.optim.SGD(model.parameters(), 0.1), batch) as trainer:
        trainer.export(tmp_path / "model.so", predict=loss)
    info = run(build_dir / "bin/tinyc-run", "info", tmp_path / "model.so").stdout
    mebibytes = float(re.search(r"memory +([\d.]+) MiB", info)[1])
    assert mebibytes < 4 * batch[0].numel() * WORDS / 2**20 / 4


def test_a_chunked_shape_shares_metrics_and_gradients_with_a_plain_one():
    def loss(model, x, y):
        scores = model(x)
        return {
            "loss": F.cross_entropy(scores.flatten(0, 1), y.flatten()),
            "found": (scores.argmax(-1) >= 0).float().mean(),
            "other": 9 * (x >= 0).float().mean(),
        }

    model, batches = Language(tied=False), [tokens(4, 256), tokens(1, 256)]
    model.unused = nn.Linear(2, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with tinyc.compile(model, loss, optimizer, batches[0]) as trainer:
        records = []
        trainer.realize(
            batches, accumulate=2, eval_data=batches, progress=False, callback=records.append
        )
    assert [record.metrics for record in records] == [{"found": 1, "other": 9}] * 2


class Encoder(nn.Module):
    def __init__(self, dropout, **options):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, dropout, "gelu", **options)

    def forward(self, x):
        return self.layer(x)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("part", [(slice(None), 0), (-1,), (slice(None), slice(1, None, 3))])
def test_a_slice_of_the_last_layer_trains_as_in_pytorch(batch_first, part):
    model = Encoder(0.0, batch_first=batch_first, norm_first=batch_first)
    assert_step_matches(model, lambda m, x: m(x)[part].sin().mean(), (torch.randn(4, 9, 16),))


def test_a_slice_keeps_its_random_numbers():
    model, x = Encoder(0.5, batch_first=True), torch.randn(4, 9, 16)

    def first_loss(loss):
        with tinyc.compile(model, loss, torch.optim.SGD(model.parameters(), 0), (x,)) as trainer:
            return trainer.step(x)

    sliced = first_loss(lambda m, x: m(x)[:, 2].sin().sum())
    masked = first_loss(lambda m, x: (m(x).sin() * (torch.arange(9) == 2)[:, None]).sum())
    assert sliced == pytest.approx(masked, abs=1e-4)
