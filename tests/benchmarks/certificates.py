"""How often certificates are false, and how many rows they keep, in simulated audits of real outputs.

    python tests/benchmarks/certificates.py FOLDER [--budgets 200 500] [--precision 0.95] [--audits 1000]

FOLDER holds fully labeled Parquet tables with a column `label`. Each is cut to 6,000 rows, and labeled by
`ssl label` from 10 labels a class. `false` is the share of audits whose kept rows are right less often than
promised. `kept` is the mean share of pseudo-labels kept, and `most` what the best cut-off keeps, knowing the
truth. `floor` audits only the rows that `ssl label --min-confidence 0.7` does not withhold.

Three other rules run on the same samples, each with exact binomial tests: `bonferroni` tests 20 cut-offs at
a twentieth of the risk each; `sequence` lowers the cut-off until a test fails; `naive` takes the lowest
cut-off that passes, which ignores the search and so guarantees nothing.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import bdtr

from sslcli.budget.certificates import RISK, certified_cutoff

ROWS = 6000
LABELS_PER_CLASS = 10
GRID = np.linspace(0.05, 1, 20)


def labeled_output(path):
    """The confidence of each pseudo-label, highest first, and whether it is wrong."""
    table = pd.read_parquet(path).head(ROWS)
    truth = table["label"].astype(str).to_numpy(object)
    order = np.random.default_rng(0).permutation(len(table))
    firsts = order[np.unique(truth[order], return_index=True)[1]]
    given = np.concatenate([firsts, order[~np.isin(order, firsts)]])[: LABELS_PER_CLASS * len(firsts)]
    is_given = np.isin(np.arange(len(table)), given)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "table.parquet"
        table.assign(label=pd.array(np.where(is_given, truth, None), "string")).to_parquet(file)
        subprocess.run([Path(sys.executable).with_name("ssl"), "label", file, "-o", file, "-q"], check=True)
        output = pd.read_parquet(file).assign(truth=truth)[~is_given].dropna(subset="label_pseudo")
    output = output.sort_values("label_confidence", ascending=False)
    return output["label_confidence"].to_numpy(), (output["label_pseudo"] != output["truth"]).to_numpy(bool)


def other_rules(confidence, sampled, wrong, precision):
    """The cut-off of each, or None."""
    ends = np.flatnonzero(np.diff(confidence, append=-1))
    seen, caught = np.cumsum(sampled)[ends], np.cumsum(sampled & wrong)[ends]
    p_values = np.where(seen > 0, bdtr(caught, np.maximum(seen, 1), 1 - precision), 1)
    grid = np.searchsorted(ends, np.ceil(GRID * len(confidence)) - 1).clip(max=len(ends) - 1)
    testable = grid[precision ** seen[grid] <= RISK]
    passing = {
        "bonferroni": grid[p_values[grid] <= RISK / len(GRID)],
        "sequence": testable[np.cumprod(p_values[testable] <= RISK) > 0],
        "naive": np.flatnonzero(p_values <= RISK),
    }
    return {rule: confidence[ends[at[-1]]] if len(at) else None for rule, at in passing.items()}


def simulate(confidence, wrong, budget, precision, audits, floor):
    rng, rows, top = np.random.default_rng(0), len(confidence), int((confidence >= floor).sum())

    def audit(count):
        sampled = np.zeros(rows, bool)
        sampled[rng.choice(count, min(budget, count), replace=False)] = True
        failed = sampled & wrong
        return sampled, count and certified_cutoff(
            confidence[:count], sampled[:count], failed[:count], precision
        )

    records = []
    for _ in range(audits):
        (sampled, cutoff), (sampled_top, cutoff_top) = audit(rows), audit(top)
        outcomes = {"ssl": (sampled, cutoff), "floor": (sampled_top, cutoff_top if top else None)}
        outcomes |= {
            rule: (sampled, at) for rule, at in other_rules(confidence, sampled, wrong, precision).items()
        }
        record = {}
        for rule, (sampled, cutoff) in outcomes.items():
            kept = ~(sampled & wrong) & (confidence >= (np.inf if cutoff is None else cutoff))
            record[f"{rule} kept"] = kept.mean()
            record[f"{rule} false"] = wrong[kept].sum() > (1 - precision) * kept.sum() + 1e-9
        records.append(record)
    ends = np.flatnonzero(np.diff(confidence, append=-1))
    precise = ends[np.cumsum(wrong)[ends] <= (1 - precision) * (ends + 1) + 1e-9]
    most = (precise.max(initial=-1) + 1) / rows
    return {"accuracy": 1 - wrong.mean(), "most": most} | pd.DataFrame(records).mean().to_dict()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--budgets", type=int, nargs="+", default=[200, 500])
    parser.add_argument("--precision", type=float, default=0.95)
    parser.add_argument("--audits", type=int, default=1000)
    parser.add_argument("--floor", type=float, default=0.7)
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.parquet"))
    outputs = {path.stem: labeled_output(path) for path in paths}
    for budget in arguments.budgets:
        figures = {
            name: simulate(*output, budget, arguments.precision, arguments.audits, arguments.floor)
            for name, output in outputs.items()
        }
        board = 100 * pd.DataFrame(figures).T
        board.loc["mean"], board.loc["max"] = board.mean(), board.max()
        print(f"\n{arguments.audits:,} audits of {budget} rows, precision {arguments.precision}, in percent")
        print(board.round(1).to_string())


if __name__ == "__main__":
    main()
