"""Write tickets_guesses.csv: simulated answers of a language model, one for each row of tickets.csv."""

import csv
import random
from pathlib import Path

HERE = Path(__file__).parent
MISTAKEN_FOR = {"billing": "delivery", "bug": "login", "delivery": "billing", "login": "bug"}
ERROR_RATES = {"billing": 0.1, "bug": 0.4, "delivery": 0.15, "login": 0.15}


def answer(label, rng):
    if rng.random() < 0.03:
        return "unsure"
    if rng.random() < ERROR_RATES[label]:
        label = rng.choice([MISTAKEN_FOR[label]] * 3 + [name for name in MISTAKEN_FOR if name != label])
    return f"{label.capitalize()}." if rng.random() < 0.05 else label


if __name__ == "__main__":
    rng = random.Random(0)
    with (HERE / "tickets_truth.csv").open() as truth:
        answers = [answer(row["label"], rng) for row in csv.DictReader(truth)]
    (HERE / "tickets_guesses.csv").write_text("".join(f"{line}\n" for line in ["llm", *answers]))
