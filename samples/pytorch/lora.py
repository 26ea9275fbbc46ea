"""Teaches distilgpt2 the style of a text file through peft's LoRA, and then lets it write."""

import argparse
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

import tinyc

BASE = "distilbert/distilgpt2"
BATCH, LENGTH = 4, 64


def loss(model: nn.Module, tokens: Tensor) -> Any:
    return model(input_ids=tokens, labels=tokens).loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("folder", type=Path, help="where to write the adapter")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--prompt", default="You may")
    options = parser.parse_args()

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    text = " ".join(options.text.read_text(encoding="utf-8-sig").split())
    tokens = torch.tensor(tokenizer(text, verbose=False).input_ids)
    passages = tokens.unfold(0, LENGTH, LENGTH)
    train, test = passages[: -2 * BATCH], passages[-2 * BATCH :]

    config = peft.LoraConfig(task_type="CAUSAL_LM", r=8, lora_alpha=16, fan_in_fan_out=True)
    model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(BASE), config).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
    trainer = tinyc.compile(model, loss, optimizer, train[:BATCH], clip_grad_norm=1)
    print(f"held-out loss before:  {trainer.evaluate(test):.4f}")
    trainer.realize(train, steps=options.steps)
    print(f"held-out loss after:   {trainer.evaluate(test):.4f}")
    model.save_pretrained(str(options.folder))

    again = peft.AutoPeftModelForCausalLM.from_pretrained(options.folder).eval()
    print(f"held-out loss in peft: {loss(again, test):.4f}")
    prompt = tokenizer(options.prompt, return_tensors="pt")
    written = again.generate(**prompt, max_new_tokens=50, do_sample=True, top_k=20)
    print(tokenizer.decode(written[0]))


if __name__ == "__main__":
    main()
