"""Write the sample with tags again: `python sample_data/generate_tagged.py`."""

import numpy as np
import pandas as pd
from generate import CLOSINGS, HERE, OPENINGS, TOPICS, VAGUE_FAULTS, VAGUE_SUBJECTS

ROWS, LABELS = 1500, 100
THREATS = ["I want to cancel.", "Close my plan, please.", "We will move to a competitor."]
SMALL_TALK = ["Just saying thanks.", "Do you have a newsletter?", "Who should I send a CV to?"]


def ticket(rng):
    """Up to three topics. The rare tag `churn` mostly comes with `billing`."""
    count, shares = rng.choice(4, p=[0.08, 0.52, 0.3, 0.1]), [topic[0] for topic in TOPICS.values()]
    tags, sentences = rng.choice(list(TOPICS), count, False, shares).tolist(), []
    for _, subjects, faults, _ in map(TOPICS.get, tags):
        subject = rng.choice(VAGUE_SUBJECTS if rng.random() < 0.2 else subjects)
        fault = rng.choice(VAGUE_FAULTS if rng.random() < 0.2 else faults)
        sentences.append(f"{subject} {fault}.".capitalize())
    if tags and rng.random() < (0.12 if "billing" in tags else 0.02):
        tags, sentences = [*tags, "churn"], [*sentences, rng.choice(THREATS)]
    text = rng.choice(OPENINGS) + " ".join(sentences or [rng.choice(SMALL_TALK)]) + rng.choice(CLOSINGS)
    return text, ";".join(tags) or "none"


def main():
    rng = np.random.default_rng(0)
    table = pd.DataFrame([ticket(rng) for _ in range(ROWS)], columns=["text", "label"])
    table.insert(0, "id", [f"G{number:05d}" for number in range(1, ROWS + 1)])
    table[["id", "label"]].to_csv(HERE / "tagged_truth.csv", index=False)
    given = table["label"].where(rng.permutation(ROWS) < LABELS)
    table.assign(label=given).to_csv(HERE / "tagged.csv", index=False)


if __name__ == "__main__":
    main()
