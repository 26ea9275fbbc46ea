"""Turn BANKING77 into pairs of sentences. The sentences of one intent count as a document."""

import csv
import random
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from arrays import Arrays, padded, preparing, save

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
PAIRS_PER_SENTENCE = {"train": 10, "test": 1}


def read_documents(path: Path) -> list[list[str]]:
    documents = defaultdict(list)
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file, restval="", skipinitialspace=True)
        table.fieldnames = [name.strip().lower() for name in table.fieldnames or ()]
        if not {"text", "category"} <= set(table.fieldnames):
            sys.exit(f"{path}: the first line must name the columns text and category, with commas")
        for row in table:
            if row["text"].strip() and row["category"].strip():
                documents[row["category"].strip()].append(row["text"])
    return list(documents.values()) or sys.exit(f"{path}: no row has a text and a category")


def learn_tokens(documents: list[list[str]], size: int, mask_token: int) -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    unused = [f"[unused{number}]" for number in range(mask_token - SPECIAL.index("[MASK]"))]
    special = [SPECIAL[0], *unused, *SPECIAL[1:]]
    trainer = trainers.WordPieceTrainer(
        vocab_size=size, special_tokens=special, show_progress=False
    )
    tokenizer.train_from_iterator(documents, trainer)
    return tokenizer


def pair_up(documents: list[list[list[int]]], repeats: int, length: int, mask: int) -> list[Arrays]:
    rows, too_long = [], 0
    for document in documents * repeats:
        for first in document:
            is_random = random.random() < 0.5
            second = random.choice(random.choice(documents) if is_random else document)
            tokens = [mask - 2, *first, mask - 1, *second, mask - 1]
            if len(tokens) > length:
                too_long += 1
                continue
            segments = [0] * (len(first) + 2) + [1] * (len(second) + 1)
            rows.append(
                {
                    "input_ids": padded(tokens, [length], "length"),
                    "token_type_ids": padded(segments, [length], "length"),
                    "next_sentence_label": np.array(int(is_random)),
                }
            )
    print(f"left out {too_long} pairs of more than {length} tokens")
    return rows


def main() -> None:
    settings, source, folder = preparing(__doc__, "has train.csv and test.csv")
    random.seed(0)
    mask = settings["mask_token"]
    texts = {split: read_documents(source / f"{split}.csv") for split in PAIRS_PER_SENTENCE}
    tokenizer = learn_tokens(texts["train"], settings["vocab"], mask)
    tokenizer.save(str(folder / "tokenizer.json"))
    for split, repeats in PAIRS_PER_SENTENCE.items():
        documents = [[tokenizer.encode(text).ids for text in own] for own in texts[split]]
        rows = pair_up(documents, repeats, settings["length"], mask)
        save(folder, "held_out" if split == "test" else split, rows)

    # Prediction masks nothing, so the test rows are the held-out ones with fixed gaps.
    draws = np.random.default_rng(0)
    for row in rows:
        tokens = row["input_ids"]
        is_gap = (tokens > mask) & (draws.random(len(tokens)) < 0.15)
        row |= {
            "input_ids": np.where(is_gap, mask, tokens),
            "answers": np.where(is_gap, tokens, -1),
        }
    save(folder, "test", rows)


if __name__ == "__main__":
    main()
