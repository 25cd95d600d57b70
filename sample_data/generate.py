"""Write the sample tables again: `python sample_data/generate.py`."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_moons

HERE = Path(__file__).parent
# For each class: its share, what people write about, what went wrong, and the typical amount at stake.
TOPICS = {
    "billing": (
        0.32,
        [
            "my invoice",
            "the monthly charge",
            "our card payment",
            "the refund",
            "the subscription fee",
            "a receipt",
        ],
        ["was taken twice", "shows the wrong total", "includes tax it should not", "went up", "was declined"],
        90,
    ),
    "delivery": (
        0.28,
        ["the parcel", "my order", "our shipment", "the tracking number", "the courier", "the box"],
        [
            "never arrived",
            "went to the wrong address",
            "came damaged",
            "is stuck at the depot",
            "is a week late",
        ],
        45,
    ),
    "login": (
        0.22,
        [
            "my password",
            "the sign-in page",
            "the two-step code",
            "my account",
            "the reset link",
            "my username",
        ],
        ["is not accepted", "has expired", "is locked", "asks me to verify again", "is not recognized"],
        0,
    ),
    "bug": (
        0.18,
        [
            "the app",
            "the dashboard",
            "the export button",
            "the search bar",
            "the latest update",
            "the editor",
        ],
        ["crashes on start", "freezes", "shows a blank screen", "throws an error", "loses my changes"],
        0,
    ),
}
OPENINGS = ["", "", "Hello, ", "Hi team, ", "Good morning. ", "Urgent: ", "Second time I write: "]
VAGUE_SUBJECTS = ["it", "the thing from last week", "everything"]
VAGUE_FAULTS = ["does not work", "is wrong", "needs a look"]
CLOSINGS = ["", "", " Please help.", " Thanks!", " Can you check?", " I need this today.", " Any news?"]


def tickets(rng, rows=1500):
    names = rng.choice(list(TOPICS), rows, p=[topic[0] for topic in TOPICS.values()])
    texts, amounts = [], []
    for name in names:
        _, subjects, faults, amount = TOPICS[name]
        subject = rng.choice(VAGUE_SUBJECTS if rng.random() < 0.25 else subjects)
        fault = rng.choice(VAGUE_FAULTS if rng.random() < 0.25 else faults)
        aside = f" Before that, {rng.choice(TOPICS[rng.choice(list(TOPICS))][1])} was fine."
        texts.append(
            f"{rng.choice(OPENINGS)}{subject} {fault}."
            f"{aside if rng.random() < 0.3 else ''}{rng.choice(CLOSINGS)}"
        )
        amounts.append(
            f"{(amount or 30) * rng.lognormal(0, 0.7):.2f}"
            if rng.random() < (0.8 if amount else 0.15)
            else ""
        )
    table = {
        "id": [f"T{number:05d}" for number in range(1, rows + 1)],
        "opened": np.datetime64("2026-01-01") + np.sort(rng.integers(0, 365, rows)),
        "channel": rng.choice(["email", "chat", "phone"], rows, p=[0.5, 0.35, 0.15]),
        "is_repeat": rng.choice(["no", "yes"], rows, p=[0.8, 0.2]),
        "amount": amounts,
        "text": texts,
    }
    return pd.DataFrame(table), names


def save(name, table, truth, per_class, rng):
    truth = np.asarray(truth).astype(str)
    given = [
        row
        for each in np.unique(truth)
        for row in rng.choice(np.flatnonzero(truth == each), per_class, False)
    ]
    table.assign(label=np.where(np.isin(np.arange(len(truth)), given), truth, "")).to_csv(
        HERE / f"{name}.csv", index=False
    )


def main():
    rng = np.random.default_rng(0)
    table, truth = tickets(rng)
    save("tickets", table, truth, 8, rng)
    table[["id"]].assign(label=truth).to_csv(HERE / "tickets_truth.csv", index=False)
    digits = load_digits()
    save("digits", pd.DataFrame(digits.data.astype(int)).add_prefix("pixel"), digits.target, 5, rng)
    points, sides = make_moons(400, noise=0.06, random_state=0)
    save(
        "moons",
        pd.DataFrame(points.round(3), columns=["x", "y"]),
        np.array(["upper", "lower"])[sides],
        3,
        rng,
    )


if __name__ == "__main__":
    main()
