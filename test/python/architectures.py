"""Small configurations of other people's networks, unchanged.

Each gives a model, a function for its loss, and a batch. Dropout is off, since no two frameworks
draw alike.
"""

import peft
import timm
import torch
import torch.nn.functional as F
import torchvision
import transformers
from torch import nn

ARCHITECTURES = {}
ROWS, LENGTH, WORDS = 3, 12, 96


def architecture(name):
    def register(function):
        ARCHITECTURES[name] = function
        return function

    return register


def classification_loss(model, x, y):
    return F.cross_entropy(model(x), y)


def classifier(name, size, make):
    def build():
        batch = torch.randn(4, 3, size, size), torch.randint(10, [4])
        return make(), classification_loss, batch

    ARCHITECTURES[name] = build


def from_torchvision(name, size, **options):
    classifier(name, size, lambda: torchvision.models.get_model(name, num_classes=10, **options))


def from_timm(name, size, **options):
    classifier(name, size, lambda: timm.create_model(name, num_classes=10, **options))


from_torchvision("resnet18", 64)
from_torchvision("squeezenet1_1", 64, dropout=0)
from_torchvision("shufflenet_v2_x0_5", 64)
from_torchvision("mobilenet_v2", 64, width_mult=0.25, dropout=0)
from_torchvision("mobilenet_v3_small", 64, dropout=0)
classifier("densenet", 32, lambda: torchvision.models.DenseNet(8, (2, 2), 16, num_classes=10))
classifier("vit", 32, lambda: torchvision.models.VisionTransformer(32, 8, 2, 2, 32, 64, 0, 0, 10))
classifier(
    "swin",
    32,
    lambda: torchvision.models.SwinTransformer(
        [2, 2], 16, [2, 2], [2, 2], [4, 4], stochastic_depth_prob=0, num_classes=10
    ),
)
from_timm("test_efficientnet", 64)
from_timm("test_nfnet", 64)
from_timm("test_byobnet", 64)
from_timm("test_convnext", 64)
classifier("mixer", 64, lambda: timm.models.MlpMixer(10, 64, num_blocks=2, embed_dim=32))
from_timm("deit_tiny_patch16_224", 64, img_size=64, depth=2)
classifier(
    "poolformer", 64, lambda: timm.models.MetaFormer(3, 10, depths=[1] * 4, dims=[16, 32, 32, 64])
)


def own_loss(model, batch):
    return model(**batch).loss


def tokens():
    ids = torch.randint(3, WORDS, [ROWS, LENGTH])
    mask = (torch.arange(LENGTH) < torch.tensor([[LENGTH], [7], [9]])).long()
    return {"input_ids": ids, "attention_mask": mask, "labels": ids.masked_fill(mask == 0, -100)}


def without_dropout(config):
    for key, value in config.to_dict().items():
        if isinstance(value, float) and ("drop" in key):
            setattr(config, key, 0.0)
    return config


def from_transformers(name, task, batch=tokens, **sizes):
    def build():
        config = without_dropout(transformers.AutoConfig.for_model(name, **sizes))
        return (
            getattr(transformers, f"AutoModelFor{task}").from_config(config),
            own_loss,
            (batch(),),
        )

    ARCHITECTURES[name] = build


def sentences():
    return tokens() | {"labels": torch.randint(2, [ROWS])}


def speech():
    return {"input_features": torch.randn(ROWS, 8, 40), "labels": tokens()["input_ids"]}


def pictures():
    return {"pixel_values": torch.randn(ROWS, 3, 32, 32), "labels": torch.randint(2, [ROWS])}


def masks():
    return pictures() | {"labels": torch.randint(2, [ROWS, 32, 32])}


LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
SPECIAL = {"vocab_size": WORDS, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
TEXT = {**LAYERS, **SPECIAL, "intermediate_size": 64}
GROUPED = {**TEXT, "num_key_value_heads": 2, "head_dim": 8}
TWO_SIDES = {
    f"{side}_{key}": size
    for side in ("encoder", "decoder")
    for key, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 48}.items()
} | {**SPECIAL, "d_model": 32, "decoder_start_token_id": 1}
from_transformers("bert", "MaskedLM", **TEXT)
from_transformers("roberta", "SequenceClassification", sentences, **TEXT)
from_transformers(
    "distilbert", "SequenceClassification", sentences, **LAYERS, **SPECIAL, hidden_dim=64
)
from_transformers("albert", "MaskedLM", **TEXT, embedding_size=16)
from_transformers("mpnet", "SequenceClassification", sentences, **TEXT)
from_transformers(
    "deberta-v2", "MaskedLM", **TEXT, relative_attention=True, pos_att_type=["p2c", "c2p"]
)
from_transformers("gpt2", "CausalLM", **LAYERS, **SPECIAL, n_positions=16)
from_transformers("gpt_neox", "CausalLM", **TEXT)
from_transformers("llama", "CausalLM", **GROUPED)
from_transformers("qwen3", "CausalLM", **GROUPED)
from_transformers("gemma2", "CausalLM", **GROUPED, sliding_window=8)
from_transformers("bloom", "CausalLM", **LAYERS, **SPECIAL)
from_transformers(
    "t5",
    "Seq2SeqLM",
    **SPECIAL,
    d_model=32,
    d_kv=8,
    d_ff=48,
    num_layers=1,
    num_heads=4,
    decoder_start_token_id=1,
)
from_transformers("bart", "Seq2SeqLM", **TWO_SIDES)
from_transformers(
    "whisper", "SpeechSeq2Seq", speech, **TWO_SIDES, num_mel_bins=8, max_source_positions=20
)
from_transformers("dinov2", "ImageClassification", pictures, **LAYERS, image_size=56, patch_size=8)
from_transformers(
    "segformer",
    "SemanticSegmentation",
    masks,
    depths=[1] * 4,
    hidden_sizes=[8, 16, 40, 64],
    sr_ratios=[4, 2, 1, 1],
    decoder_hidden_size=16,
)


@architecture("mixtral")
def _mixtral():
    def loss(model, batch):
        if model.dtype == torch.float64:  # Which the grouped product lacks.
            model.set_experts_implementation("eager")
        return model(**batch).loss

    config = transformers.MixtralConfig(**GROUPED, num_local_experts=4)
    return transformers.MixtralForCausalLM(config), loss, (tokens(),)


@architecture("lora")
def _lora():
    model, loss, batch = ARCHITECTURES["gpt2"]()
    config = peft.LoraConfig(
        r=4, fan_in_fan_out=True, init_lora_weights=False, task_type="CAUSAL_LM"
    )
    return peft.get_peft_model(model, config), loss, batch


@architecture("dora")
def _dora():
    model, loss, batch = ARCHITECTURES["llama"]()
    return peft.get_peft_model(model, peft.LoraConfig(r=4, use_dora=True)), loss, batch


@architecture("lstm")
def _lstm():
    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.words = nn.Embedding(WORDS, 16)
            self.lstm = nn.LSTM(16, 24, 2, batch_first=True, bidirectional=True)
            self.tags = nn.Linear(48, 5)

        def forward(self, x):
            return self.tags(self.lstm(self.words(x))[0]).transpose(1, 2)

    return Tagger(), classification_loss, (tokens()["input_ids"], torch.randint(5, [ROWS, LENGTH]))


@architecture("transformer")
def _transformer():
    def loss(model, source, target):
        future = nn.Transformer.generate_square_subsequent_mask(LENGTH)
        return F.mse_loss(
            model(source, target, tgt_mask=future.to(target.dtype), tgt_is_causal=True), target
        )

    model = nn.Transformer(32, 4, 1, 1, 48, dropout=0, batch_first=True)
    return model, loss, (torch.randn(ROWS, 9, 32), torch.randn(ROWS, LENGTH, 32))
