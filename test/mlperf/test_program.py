"""The program's settings, and the tasks at their reference sizes."""

import os

import pytest
import torch
from safetensors.torch import load_file, save_file

from peers.mlperf_twins import TASKS
from support.paths import BUILD
from support.programs import describe, run

slow = pytest.mark.skipif(not os.environ.get("TINYC_SLOW_TESTS"), reason="needs TINYC_SLOW_TESTS")


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("widht=8", "there is no setting 'widht' among"),
        ("width=0", "width must be a whole number from 1 on, not '0'"),
        ("width=8.5", "width must be a whole number"),
        ("lr=nan", "lr must be a number from 0 on"),
        ("target=tpu", "none of: cpu vulkan cuda"),
        ("tiny", "'tiny' is neither 'small' nor NAME=VALUE"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, word, message):
    assert (
        message
        in run(BUILD / "samples/mlperf/mlperf", "bert", tmp_path / "a.so", word, status=1).stderr
    )
    assert not [*tmp_path.iterdir()]


@slow
@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("task", TASKS)
def test_the_reference_size_compiles(mlperf, task, target):
    millions = {"bert": 336, "unet3d": 31, "rnnt": 49, "retinanet": 37, "maskrcnn": 44}
    library, _ = mlperf(task, size=(), target=target)
    assert describe(library)["parameter_count"] // 10**6 == millions[task]


@slow
def test_the_pretrained_bert_gives_transformers_outputs(mlperf, tinyc_run, tmp_path):
    import huggingface_hub
    import transformers

    name = "google-bert/bert-base-uncased"
    library, _ = mlperf("bert", size=(), width=768, heads=12, layers=12, length=16, most_masked=3)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    rows = tokenizer(
        ["Paris is the [MASK] of France."],
        ["It is big."],
        padding="max_length",
        max_length=16,
        return_tensors="pt",
    )
    save_file(dict(rows), tmp_path / "rows")
    weights = huggingface_hub.hf_hub_download(name, "model.safetensors")
    tinyc_run(
        "predict", library, "--load", weights, "--data", tmp_path / "rows", "-o", tmp_path / "found"
    )

    found, expected = (
        load_file(tmp_path / "found"),
        transformers.BertForPreTraining.from_pretrained(name)(**rows),
    )
    best = expected.prediction_logits.log_softmax(2).topk(5)
    assert tokenizer.decode(found["guesses"][0, 4, 0]) == "capital"
    assert torch.equal(found["guesses"], best.indices)
    torch.testing.assert_close(found["log_probabilities"], best.values, atol=1e-3, rtol=0)
    torch.testing.assert_close(
        found["next_sentence"], expected.seq_relationship_logits, atol=1e-4, rtol=0
    )
