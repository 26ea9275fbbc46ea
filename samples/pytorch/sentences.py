"""Fine-tunes MiniLM to classify sentences, from CSV files with a text and a category in each row.

It also exports the training, with its rows, for continue_training.c.
"""

import argparse
import csv
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import tinyc

BASE = "sentence-transformers/all-MiniLM-L6-v2"
BATCH, LONGEST, RATE = 32, 48, 2e-4


def loss(model: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    result = model(**batch)
    accuracy = (result.logits.argmax(1) == batch["labels"]).float().mean()
    return {"loss": result.loss, "accuracy": accuracy}


def read_rows(path: Path) -> Any:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [*csv.reader(file)][1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("folder", type=Path, help="where to write the model")
    parser.add_argument("--epochs", type=int, default=2)
    options = parser.parse_args()

    torch.manual_seed(0)
    rows, held_out = read_rows(options.train), read_rows(options.test)
    categories = sorted({category for _, category in rows + held_out})
    tokenizer = AutoTokenizer.from_pretrained(BASE)

    # Each length compiles once, so there should be few.
    def collate(chosen: list[list[str]], multiple: int = 16) -> dict[str, Tensor]:
        padding = {"padding": True, "pad_to_multiple_of": multiple, "max_length": LONGEST}
        texts = [text for text, _ in chosen]
        labels = torch.tensor([categories.index(category) for _, category in chosen])
        tokens = tokenizer(texts, truncation=True, return_tensors="pt", **padding)
        return {**tokens, "labels": labels}

    train = DataLoader(rows, BATCH, shuffle=True, drop_last=True, collate_fn=collate)
    test = DataLoader(held_out, BATCH, collate_fn=collate)
    names = dict(enumerate(categories))
    model = AutoModelForSequenceClassification.from_pretrained(BASE, id2label=names).train()
    optimizer = torch.optim.AdamW(model.parameters())
    steps = options.epochs * len(train)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, steps, pct_start=0.1)
    trainer = tinyc.compile(model, loss, optimizer, next(iter(train)), clip_grad_norm=1)
    history = trainer.realize(train, epochs=options.epochs, scheduler=scheduler, eval_data=test)
    model.save_pretrained(options.folder)
    tokenizer.save_pretrained(options.folder)
    print(f"accuracy in tinyc:        {history.evaluations[-1]['accuracy']:.4f}")

    again = AutoModelForSequenceClassification.from_pretrained(options.folder)
    with torch.no_grad():
        right = sum(float(loss(again, batch)["accuracy"]) * len(batch["labels"]) for batch in test)
    print(f"accuracy in transformers: {right / len(held_out):.4f}")

    optimizer.param_groups[0]["lr"] = RATE / 4
    trainer.export(options.folder / "train.so", examples=[collate(rows[:BATCH], LONGEST)])
    for split, chosen in (("train", rows), ("test", held_out)):
        for name, values in collate(chosen, LONGEST).items():
            values.numpy().tofile(options.folder / f"{split}.{name}.bin")


if __name__ == "__main__":
    main()
