"""Train BERT's twin by the sample's recipe, and write its predictions for score_bert.py."""

import argparse
import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from mlperf_twins import twin_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", type=Path, help="what the mlperf program printed")
    parser.add_argument("folder", type=Path, help="what prepare_bert.py wrote")
    parser.add_argument("predictions", type=Path)
    options = parser.parse_args()
    settings = json.loads(options.settings.read_bytes())
    train, test = (load_file(options.folder / f"{x}.safetensors") for x in ("train", "test"))
    torch.manual_seed(0)
    twin, steps, warmup = twin_of("bert", settings), settings["steps"], settings["warmup_steps"]

    batches: list[torch.Tensor] = []
    for step in range(steps):
        batches = batches or [
            *torch.randperm(len(train["input_ids"])).unfold(0, settings["batch"], settings["batch"])
        ]
        share = step / warmup if step < warmup else (steps - step) / (steps - warmup)
        for optimizer in twin.optimizers:
            optimizer.param_groups[0]["lr"] = share * settings["lr"]
        numbers = batches.pop()
        twin.step({name: rows[numbers] for name, rows in train.items()})

    guesses, pairs = [], []
    with torch.no_grad():
        for tokens, segments in zip(
            torch.split(test["input_ids"], 64), torch.split(test["token_type_ids"], 64), strict=True
        ):
            found = twin.net.eval()(tokens, tokens != 0, segments)
            guesses.append(found.prediction_logits.topk(5).indices)
            pairs.append(found.seq_relationship_logits)
    save_file(
        {"guesses": torch.cat(guesses), "next_sentence": torch.cat(pairs)}, options.predictions
    )


if __name__ == "__main__":
    main()
