"""Print the word error rate, and draw some recordings under their transcripts."""

import sys

import jiwer
import numpy as np
from matplotlib.figure import Figure

from arrays import Array, scoring
from letters import ALPHABET


def spell(tokens: Array) -> str:
    return "".join(ALPHABET[token] for token in tokens if token >= 0)


def main() -> None:
    folder, test, found = scoring(__doc__)
    if not found["is_whole"].all():
        row, room = found["is_whole"].argmin(), found["transcript"].shape[1]
        sys.exit(f"row {row}: the transcript has more than {room} tokens; train for longer")
    said = [
        spell(text[:length]) for text, length in zip(test["text"], test["text_length"], strict=True)
    ]
    heard = [spell(text) for text in found["transcript"]]
    print(f"word error rate: {jiwer.wer(said, heard):.4f}")

    figure = Figure(figsize=(14, 7), layout="constrained")
    for place, row in enumerate(np.linspace(0, len(said) - 1, 12, dtype=int), 1):
        axes = figure.add_subplot(3, 4, place)
        axes.specgram(test["audio"][row, : test["audio_length"][row]], NFFT=160, noverlap=120)
        axes.set_title(
            f"said: {said[row]}\nheard: {heard[row]}",
            color="green" if said[row] == heard[row] else "red",
        )
        axes.set_axis_off()
    figure.savefig(folder / "predictions.png")


if __name__ == "__main__":
    main()
