"""Print the share of the gaps that BERT fills rightly, and draw some sentences."""

from matplotlib.figure import Figure
from tokenizers import Tokenizer

from arrays import scoring

SHOWN, COLUMNS = 16, 230


def main() -> None:
    folder, test, found = scoring(__doc__)
    answers, guesses = test["answers"], found["guesses"][..., 0]
    print(f"masked-token accuracy: {(guesses == answers)[answers >= 0].mean():.4f}")
    is_right = found["next_sentence"].argmax(1) == test["next_sentence_label"]
    print(f"next-sentence accuracy: {is_right.mean():.4f}")

    word = Tokenizer.from_file(str(folder / "tokenizer.json")).id_to_token
    figure = Figure(figsize=(16, 5))
    for line, row in enumerate(range(0, len(answers), -(-len(answers) // SHOWN))):
        column = 1
        for token, answer, guess in zip(
            test["input_ids"][row], answers[row], guesses[row], strict=True
        ):
            text, colour = f"{word(token)}" if token else "", "black"
            if answer >= 0:
                text, colour = f"{word(guess)}", "green"
            if answer not in (-1, guess):
                text, colour = f"{text}({word(answer)})", "red"
            place = column / COLUMNS, 1 - (line + 1) / (SHOWN + 1)
            figure.text(*place, text, color=colour, family="monospace", size=8, parse_math=False)
            column += len(text) + 1
    figure.savefig(folder / "predictions.png")


if __name__ == "__main__":
    main()
