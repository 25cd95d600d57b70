"""Write the sample with a rare class again: `python sample_data/generate_payments.py`."""

import numpy as np
import pandas as pd
from generate import HERE

ROWS, KNOWN = 3000, 3
# For each kind of payment: its share, the typical amount, account age in days and attempts that day, and the
# chances of a foreign address and of a new device.
KINDS = {
    "ok": (0.95, 40, 400, 1.2, 0.08, 0.12),
    "stolen card": (0.03, 260, 35, 1.8, 0.65, 0.8),
    "card testing": (0.02, 7, 20, 4, 0.4, 0.8),
}


def main():
    rng = np.random.default_rng(0)
    profiles = np.array(list(KINDS.values()))
    kinds = rng.choice(len(KINDS), ROWS, p=profiles[:, 0])
    _, amount, age, attempts, abroad, new_device = profiles[kinds].T
    table = pd.DataFrame(
        {
            "id": [f"P{number:04d}" for number in range(1, ROWS + 1)],
            "amount": (amount * rng.lognormal(0, 0.8, ROWS)).round(2),
            "account_days": (age * rng.lognormal(0, 1.1, ROWS)).astype(int),
            "attempts": 1 + rng.poisson(attempts - 1),
            "abroad": np.where(rng.random(ROWS) < abroad, "yes", "no"),
            "new_device": np.where(rng.random(ROWS) < new_device, "yes", "no"),
            "label": np.where(kinds > 0, "fraud", "ok"),
        }
    )
    table[["id", "label"]].to_csv(HERE / "payments_truth.csv", index=False)
    known = table.index.isin(rng.choice(np.flatnonzero(kinds), KNOWN, replace=False))
    table.assign(label=table["label"].where(known)).to_csv(HERE / "payments.csv", index=False)


if __name__ == "__main__":
    main()
