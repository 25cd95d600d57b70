"""Fills in a CSV batch of a sample table from its true labels, in place of the person who would label it."""

import csv
import sys
from pathlib import Path


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


truth = {
    row["id"]: row["label"] for path in Path(__file__).parent.glob("*_truth.csv") for row in rows_of(path)
}
batch = Path(sys.argv[1])
rows = [row | {"label": truth[row["id"]]} for row in rows_of(batch)]
with batch.open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
