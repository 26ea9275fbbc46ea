"""Join the clips of the Free Spoken Digit Dataset into strings of digits, spelt in letters."""

import random
import re
import sys
from collections import defaultdict
from typing import Any

import numpy as np
import soundfile

from arrays import Array, Arrays, files_in, padded, preparing, save
from letters import ALPHABET

DIGITS = "zero one two three four five six seven eight nine".split()
STRINGS_PER_CLIP = {"train": 3, "test": 2}
#: The data set's own split: the first takes of each speaker and digit are for testing.
TEST_TAKES = 5
Clip = tuple[str, Array]


def join(first: Clip, others: list[Clip], settings: dict[str, Any]) -> Arrays:
    """`first` and up to three more, as far as they fit."""
    text, audio = first
    for word, sound in random.choices(others, k=random.randrange(4)):
        if (
            len(audio) + len(sound) <= settings["most_samples"]
            and len(text) + len(word) < settings["most_tokens"]
        ):
            text, audio = f"{text} {word}", np.concatenate([audio, sound])
    return {
        "audio": padded(audio, [settings["most_samples"]], f"a clip of '{text}': most_samples"),
        "audio_length": np.array(len(audio)),
        "text": padded([*map(ALPHABET.index, text)], [settings["most_tokens"]], "most_tokens"),
        "text_length": np.array(len(text)),
    }


def main() -> None:
    settings, source, folder = preparing(__doc__, "has the folder recordings")
    random.seed(0)
    speakers: dict[str, dict[str, list[Clip]]] = {
        split: defaultdict(list) for split in STRINGS_PER_CLIP
    }
    for path in files_in(source / "recordings", "*.wav"):
        name = re.fullmatch(r"(\d)_(.+)_(\d+)", path.stem) or sys.exit(
            f"{path}: the name is not DIGIT_SPEAKER_TAKE"
        )
        audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
        if rate != settings["sample_rate"]:
            sys.exit(f"{path}: its rate is {rate} Hz, and sample_rate is {settings['sample_rate']}")
        split = "test" if int(name[3]) < TEST_TAKES else "train"
        speakers[split][name[2]].append((DIGITS[int(name[1])], audio.mean(1)))
    for split, repeats in STRINGS_PER_CLIP.items():
        save(
            folder,
            split,
            (
                join(clip, own, settings)
                for own in speakers[split].values()
                for clip in own * repeats
            ),
        )


if __name__ == "__main__":
    main()
