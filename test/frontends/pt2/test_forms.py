"""Complex spectra, and lists whose length depends on the data."""

import numpy as np
import pytest
import torch
from torchvision import ops

from tinyc import load


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, a, b):
        return self.function(a, b)


@pytest.fixture
def export(tmp_path):
    def save(function, *inputs):
        torch.export.save(torch.export.export(Function(function), inputs), tmp_path / "f.pt2")
        return tmp_path / "f.pt2"

    return save


def spectrum(signal):
    return torch.stft(signal, 16, 3, 12, torch.hann_window(12), return_complex=True)


def boxes_and_scores():
    corners = torch.rand(30, 2, generator=torch.manual_seed(0)) * 6
    return torch.cat([corners, corners + 2 + torch.rand(30, 2)], 1), torch.randn(30)


def test_a_spectrum_comes_back_to_real_numbers(compile_model, export):
    def parts(a, b):
        z = spectrum(a)
        changed = spectrum(b)
        changed.real.mul_(2)
        power = z.reshape(2, 1, 9, -1)[..., :-1].transpose(-1, -2).abs() ** 2
        return power, z.real, z.imag, torch.view_as_real(changed)

    inputs = torch.randn(2, 2, 40).unbind()
    found = load(compile_model(export(parts, *inputs))).predict(*inputs)
    for actual, expected in zip(found.values(), parts(*inputs), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_torchvisions_ops_give_padded_lists(compile_model, export):
    def detect(boxes, scores):
        kept = ops.nms(boxes, scores, 0.3)
        pooled = ops.roi_align(scores.view(1, 1, 5, 6), [boxes], 2)
        return (
            kept,
            boxes[kept],
            pooled,
            ops.box_iou(boxes, boxes),
            ops.sigmoid_focal_loss(scores, (scores > 1).float()),
        )

    inputs = boxes_and_scores()
    found = load(compile_model(export(detect, *inputs))).predict(*(x[None] for x in inputs))
    assert len(detect(*inputs)[0]) < 30
    for actual, expected, fill in zip(
        found.values(), detect(*inputs), [-1, 0, 0, 0, 0], strict=True
    ):
        np.testing.assert_allclose(actual[0, : len(expected)], expected, atol=1e-5)
        assert len(actual[0]) == 30 and (actual[0, len(expected) :] == fill).all()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, b: b[ops.nms(a, b, 0.3)].mean(), "for a list whose length depends on the data"),
        (
            lambda a, b: b[b.long()[ops.nms(a, b, 0.3)]],
            "for a list whose length depends on the data",
        ),
        (lambda a, b: b / ops.nms(a, b, 0.3).shape[0], "cannot be imported"),
        (lambda a, b: (spectrum(b) ** 2).real, "lacks this op for complex numbers"),
        (lambda a, b: spectrum(b), "is complex; return its view_as_real"),
    ],
    ids=["mean", "nested", "length", "square", "complex result"],
)
def test_what_padding_or_pairs_would_spoil_is_refused(tinyc, export, tmp_path, function, message):
    assert (
        message
        in tinyc(export(function, *boxes_and_scores()), "-o", tmp_path / "f.so", status=1).stderr
    )


def test_an_overlap_at_the_threshold_counts_as_in_torchvision(compile_model, export):
    boxes, scores = torch.tensor([[0.0, 0, 10, 10], [0, 0, 3, 10]]), torch.tensor([2.0, 1])
    session = load(compile_model(export(lambda a, b: ops.nms(a, b, 0.3), boxes, scores)))
    assert session.predict(boxes[None], scores[None])[0].tolist() == [
        *ops.nms(boxes, scores, 0.3),
        -1,
    ]
