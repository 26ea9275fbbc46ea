"""One step and a prediction of each task, beside its twin's, with the random choices given."""

import itertools
import re

import pytest
import torch
from safetensors.torch import load_file, save_file

from peers.mlperf_twins import rnnt, twin_of
from support.programs import read_log

DETECTOR = {"height": 64, "width": 96, "channels": 16, "classes": 4, "most_objects": 5}
SIZES = {
    "bert": {"length": 24, "vocab": 60, "width": 32, "most_masked": 4, "batch": 5},
    "unet3d": {
        "depth": 8,
        "height": 14,
        "width": 11,
        "window": 8,
        "filters": 4,
        "levels": 2,
        "batch": 6,
    },
    "rnnt": {
        "most_samples": 4000,
        "most_tokens": 6,
        "classes": 7,
        "mels": 12,
        "encoder_width": 24,
        "predictor_width": 8,
        "predictor_layers": 2,
        "joint_width": 16,
        "dropout": 0,
        "batch": 3,
    },
    "retinanet": DETECTOR,
    "maskrcnn": DETECTOR
    | {
        "most_layers": 2,
        "hidden": 32,
        "proposals": 60,
        "eval_proposals": 30,
        "regions": 24,
        "detections": 10,
    },
}
# An input, a value to fill it with, and the complaint.
BAD_OBJECTS = [("labels", 4, "a label is outside [-1, 4)"), ("boxes", 9, "a box covers nothing")]
SPOILT = {
    "unet3d": [("extent", 0, "a volume's extent is outside")],
    "rnnt": [("audio_length", 4001, "a recording's length is outside")],
    "retinanet": BAD_OBJECTS,
    "maskrcnn": BAD_OBJECTS,
}


def close(actual, expected, name):
    assert actual.shape == expected.shape, name
    assert (actual - expected).norm() <= 1e-4 * expected.norm() + 1e-6, name


def check_bert(twin, settings, rows, found):
    tokens = rows["input_ids"]
    expected = twin.net(tokens, tokens != 0, rows["token_type_ids"])
    scores = expected.prediction_logits.log_softmax(2)
    close(found["log_probabilities"], scores.topk(5).values, "the best scores")
    close(found["log_probabilities"], scores.gather(2, found["guesses"]), "the guesses")
    close(found["next_sentence"], expected.seq_relationship_logits, "next_sentence")


def check_unet3d(twin, settings, rows, found):
    size, volume = settings["window"], rows["image"].shape[1:]
    line = (-0.5 * ((torch.arange(size) - (size - 1) / 2) / (size / 8)) ** 2).exp()
    bell = line[:, None, None] * line[:, None] * line
    gaps = [-(2 * (size - whole) // size) for whole in volume]
    for image, extent, actual in zip(
        rows["image"], rows["extent"], found["segmentation"], strict=True
    ):
        slack, sums = (extent - size).clamp(min=0), torch.zeros(settings["classes"], *volume)
        starts = [
            [i * room // max(n, 1) for i in range(n + 1)]
            for room, n in zip(slack, gaps, strict=True)
        ]
        for corner in itertools.product(*starts):
            window = [slice(start, start + size) for start in corner]
            sums[:, *window] += bell * twin.net(image[None, None, *window])[0]
        inside = tuple(map(slice, extent))
        assert torch.equal(actual[inside], sums.argmax(0).byte()[inside])
        assert actual.sum() == actual[inside].sum()


def check_rnnt(twin, settings, rows, found):
    plain = {name: x for name, x in rows.items() if name not in ("draws.bands", "draws.spans")}
    heard, lengths = twin.net["encoder"](rnnt.features(settings, plain))
    room = found["transcript"].shape[1]
    for row, length in enumerate(lengths):
        text, frame = [], 0
        while frame < length and len(text) <= room:
            expected = twin.net["predictor"](torch.tensor([text], dtype=torch.long))[0, -1]
            token = twin.net["joint"]((heard[row, frame] + expected).relu()).argmax().item()
            if token == settings["classes"] - 1:
                frame += 1
            else:
                text.append(token)
        assert found["is_whole"][row] == (len(text) <= room)
        assert found["transcript"][row].tolist() == (text + [-1] * room)[:room]
    assert found["is_whole"].any() and (found["transcript"] >= 0).any()


def check_detector(twin, settings, rows, found):
    twin.net.transform.postprocess = lambda results, *sizes: results  # It would paste the masks.
    for row, expected in enumerate(twin.net(list(rows["image"].permute(0, 3, 1, 2) / 255))):
        exists = found["found_labels"][row] >= 0
        assert exists.sum() == len(expected["labels"]) > 5
        own = {name: found[f"found_{name}"][row, exists] for name in expected}
        close(own["scores"], expected["scores"], "the order")
        # Rounding may exchange two of nearly the same score.
        keys = [
            torch.column_stack([x["boxes"], x["labels"], 100 * x["scores"]]).double()
            for x in (expected, own)
        ]
        same = torch.cdist(*keys).argmin(1)
        for name, values in expected.items():
            close(
                own[name][same].float(),
                values.squeeze(1) if name == "masks" else values.float(),
                name,
            )


def sharpen(task, net):
    """Fresh heads give every candidate nearly the same score, which would test no ranking."""
    if task in ("retinanet", "maskrcnn"):
        for layer in net.modules():
            if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
                torch.nn.init.kaiming_normal_(layer.weight)
        for name, weight in net.named_parameters():
            # Scores near 1 would tie.
            weight *= 0.1 if re.search(r"(cls_logits|cls_score|bbox_\w+)\.weight", name) else 1
            weight *= 0.5 if "cls_logits.bias" in name else 1
    if task == "rnnt":
        net["encoder"].projection.weight *= 20
        net["predictor"].projection.weight *= 8
        net["joint"].bias[-1] += 1.2


class Kinks(torch.overrides.TorchFunctionMode):
    """Notes how near to zero a ReLU's operand comes, as a share of its spread."""

    nearest = 1

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ == "relu" and args[0].requires_grad:
            self.nearest = min(self.nearest, args[0].abs().min() / args[0].std())
        return function(*args, **(kwargs or {}))


def clear_of_kinks(twin):
    """Rows for which rounding cannot tip a ReLU, which would change the gradients by a leap."""
    for _ in range(200):
        rows = twin.rows() | twin.draws()
        if "draws.chances" in rows:
            rows["draws.chances"][:2] *= 0.1  # Every change to a crop takes place.
        with Kinks() as kinks:
            twin.losses(rows)
        if kinks.nearest > 5e-6:
            return rows
    pytest.fail("every batch has a ReLU at its kink")


@pytest.mark.parametrize("task", SIZES)
def test_a_step_and_a_prediction(task, mlperf, tinyc_run, tmp_path):
    library, settings = mlperf(task, draws="given", keep_grads=1, **SIZES[task])
    torch.manual_seed(0)
    twin = twin_of(task, settings)
    with torch.no_grad():
        sharpen(task, twin.net)
    rows = clear_of_kinks(twin)
    data, weights, gradients, found, log = (
        tmp_path / name for name in "data weights gradients found log".split()
    )
    save_file(rows, data)
    save_file(
        {name: x.clone() for name, x in twin.net.state_dict().items() if "decoder" not in name},
        weights,
    )
    given = [library, "--data", data, "--load", weights]
    tinyc_run("train", *given, "--steps", 1, "--log", log, "--save-grads", gradients)
    tinyc_run("predict", *given, "-o", found)

    for name, value, message in SPOILT.get(task, []):
        save_file(rows | {name: torch.full_like(rows[name], value)}, data)
        assert message in tinyc_run("train", *given, "--steps", 1, status=1).stderr

    (record,) = read_log(log, "train")
    losses = twin.losses(rows)
    for name, expected in losses.items():
        assert (record | record["metrics"])[name] == pytest.approx(expected.item(), rel=1e-4), name
    losses["loss"].backward()
    actual = load_file(gradients)
    trained = {name: x for name, x in twin.net.named_parameters() if x.requires_grad}
    assert actual.keys() == trained.keys()
    for name, weight in trained.items():
        close(actual[name], weight.grad, name)

    with torch.no_grad():
        twin.net.eval()
        check = {"bert": check_bert, "unet3d": check_unet3d, "rnnt": check_rnnt}.get(
            task, check_detector
        )
        check(twin, settings, rows, load_file(found))
