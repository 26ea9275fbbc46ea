"""Print the mean Dice score, and draw a slice of some volumes, with the true outlines in white."""

import numpy as np
from matplotlib.figure import Figure

from arrays import Array, scoring


def dice(actual: Array, guessed: Array) -> float:
    total = actual.sum() + guessed.sum()
    return float(2 * (actual & guessed).sum() / total) if total else 1


def main() -> None:
    folder, test, found = scoring(__doc__)
    labels, guesses = test["label"], found["segmentation"]
    organs = np.arange(1, labels.max() + 1)
    scores = np.array(
        [
            [dice(label == organ, guess == organ) for organ in organs]
            for label, guess in zip(labels, guesses, strict=True)
        ]
    )
    print(f"mean Dice: {np.mean(scores):.4f}, by class {np.mean(scores, 0).round(4)}")

    figure = Figure(figsize=(12, 7), layout="constrained")
    for row in range(min(12, len(labels))):
        axes, (_, height, width) = figure.add_subplot(3, 4, row + 1), test["extent"][row]
        fullest = (labels[row] > 0).sum((1, 2)).argmax()
        image, label, guess = (
            x[row, fullest, :height, :width].T for x in (test["image"], labels, guesses)
        )
        axes.imshow(image, "gray", origin="lower")
        axes.imshow(
            np.ma.masked_array(guess, guess == 0),
            "cool",
            alpha=0.4,
            vmin=1,
            vmax=organs[-1],
            origin="lower",
        )
        for organ in organs:
            axes.contour(label == organ, [0.5], colors="white", linewidths=1)
        axes.set(title=f"Dice {scores[row].mean():.2f}", xticks=[], yticks=[])
    figure.savefig(folder / "predictions.png")


if __name__ == "__main__":
    main()
