"""How often certificates are false, and how many rows they keep, in simulated audits of real outputs.

    python -m tests.benchmarks.certificates FOLDER [--parts kept recall] [--bargain 10] [--cache DIR]

FOLDER holds fully labeled Parquet tables with a column `label`. Each is cut to 6,000 rows, and labeled by
`ssl label` from 10 labels a class. All figures are in percent, at a precision or recall of 0.95.

`kept` audits once. `above` is the share of pseudo-labels above the cut-off, `kept` adds those below it that
the audit confirmed, and `labeled` those that it corrected. `most` is what the best cut-off keeps, knowing
the truth. --bargain also runs BARGAIN_P (`pip install bargain`), whose result compares with `kept`.

The other parts start with 100 rows, and double them until it passes or has 1,600. A recall, of the rarest
class, passes once at most half of the rows are marked. `false` counts audits that were false at any look.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from sslcli.budget.audits.evidence import Evidence
from sslcli.budget.audits.precision import PrecisionAudit
from sslcli.budget.audits.recall import RecallAudit
from sslcli.budget.audits.sample import Population, Step, drawn_rows

ROWS, LABELS_PER_CLASS, LEVEL = 6000, 10, 0.95
KINDS = ("precision", "per-class", "recall")
ROUNDS = (100, 100, 200, 400, 800)
MOST_CLASSES = 6  # for certificates per class, which take some hundred rows of each


def labeled_output(path, seed, file):
    if not file.exists():
        table = pd.read_parquet(path).head(ROWS)
        truth = table["label"].astype(str).to_numpy(object)
        order = np.random.default_rng(seed).permutation(len(table))
        firsts = order[np.unique(truth[order], return_index=True)[1]]
        given = np.concatenate([firsts, order[~np.isin(order, firsts)]])[: LABELS_PER_CLASS * len(firsts)]
        is_given = np.isin(np.arange(len(table)), given)
        table.assign(label=pd.array(np.where(is_given, truth, None), "string")).to_parquet(file)
        program = Path(sys.executable).with_name("ssl")
        subprocess.run([program, "label", file, "-o", file, "-q", "--probabilities"], check=True)
        pd.read_parquet(file).filter(regex="^label_").assign(truth=truth).to_parquet(file)
    table = pd.read_parquet(file)
    rarest, is_given = table["truth"].value_counts().index[-1], table["label_source"] == "given"
    rest = table[~is_given].dropna(subset="label_pseudo")
    keys, confidence = list(map(str, rest.index)), rest["label_confidence"].to_numpy()
    return SimpleNamespace(
        rows=Population(keys, rest["label_pseudo"].tolist(), confidence),
        right=(rest["label_pseudo"] == rest["truth"]).to_numpy(bool),
        sought=(rest["truth"] == rarest).to_numpy(bool),
        scores=rest[f"label_p_{rarest}"].to_numpy(),
        given=int((table["truth"][is_given] == rarest).sum()),
    )


def answered(draws, yes):
    asked = np.zeros(len(yes), bool)
    asked[drawn_rows(draws)] = True
    return Evidence(draws, asked & yes, asked & ~yes)


def is_imprecise(kept, right):
    return np.sum(kept & ~right) > (1 - LEVEL) * kept.sum() + 1e-9


def bargain(output, budget, seed):
    """It asks one answer at a time, and may choose each row by the answers so far."""
    from BARGAIN import BARGAIN_P

    scores = output.rows.confidence
    proxy = SimpleNamespace(
        reset=list, get_preds_and_scores=lambda rows, _: (np.ones(len(rows)), scores[rows])
    )
    oracle = SimpleNamespace(reset=list, get_pred=lambda _, rows: output.right[rows].astype(int))
    found = BARGAIN_P(proxy, oracle, 0.05, LEVEL, budget, seed=seed).process(np.arange(len(scores)))
    return len(found) / len(scores)


def once(output, budget, audits, peer_audits):
    rows, right, records = output.rows, output.right, []
    audit = PrecisionAudit(rows, LEVEL)
    steps = audit.next_round(answered([], right), budget)
    for seed in range(audits):
        evidence = answered(rows.draw([steps], seed), right)
        kept, uniform = audit.chosen(evidence), answered(rows.draw([(Step(budget),)], seed), right)
        records.append(
            {
                "above": kept.mean(),
                "kept": (kept | evidence.yes).mean(),
                "labeled": (kept | evidence.sampled).mean(),
                "false": is_imprecise(kept, right),
                "uniform kept": (audit.chosen(uniform) | uniform.yes).mean(),
            }
        )
    precise = np.flatnonzero(np.cumsum(right[rows.ranked]) >= LEVEL * np.arange(1, rows.size + 1))
    figures = {"most": (precise.max(initial=-1) + 1) / rows.size, **pd.DataFrame(records).mean()}
    if peer_audits:
        figures["BARGAIN"] = np.mean([bargain(output, budget, seed) for seed in range(peer_audits)])
    return figures


def growing(output, kind, audits):
    rows, right, sought, records = output.rows, output.right, output.sought, []
    codes = np.unique(rows.codes).tolist()
    parts = [rows.codes == code for code in codes] if kind == "per-class" else [rows.codes >= 0]
    audit, yes = PrecisionAudit(rows, LEVEL, codes if kind == "per-class" else None), right
    if kind == "recall":
        audit, yes = RecallAudit(output.scores, output.given, LEVEL), sought
    opening = audit.next_round(answered([], yes), ROUNDS[0])
    for seed in range(audits):
        evidence, false = answered([], yes), False
        for size in ROUNDS:
            steps = audit.next_round(evidence, size) if evidence.draws else opening
            evidence = answered(rows.draw([steps], seed, evidence.draws), yes)
            chosen = audit.chosen(evidence)
            if kind == "recall":
                false |= np.sum(chosen & sought) + output.given < LEVEL * (sought.sum() + output.given) - 1e-9
                passed = chosen.mean() <= 0.5
            else:
                false |= any(is_imprecise(chosen & part, right) for part in parts)
                passed = all((chosen & part).any() for part in parts)
            if passed:
                break
        records.append(
            {"false": false, "passed": passed, "chosen": chosen.mean(), "audited": evidence.sampled.mean()}
        )
    return pd.DataFrame(records).mean()


def borderline():
    """The hardest table: every cut-off, in each class, is just short of the precision."""
    at = np.arange(5700)
    rows = Population(list(map(str, at)), ["ab"[each % 2] for each in at], (1 - at / 1e5).round(4))
    return SimpleNamespace(rows=rows, right=at % 19 > 0, sought=at % 3 == 0, scores=1 - at / 5700, given=0)


def show(title, figures):
    board = 100 * pd.DataFrame(figures).T.astype(float)
    if len(board) > 1:
        board.loc["mean"], board.loc["max"] = board.mean(), board.max()
    print(f"\n{title}\n{board.round(1).to_string()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", default=["kept", *KINDS])
    parser.add_argument("--budgets", type=int, nargs="+", default=[200, 500])
    parser.add_argument("--audits", type=int, default=1050, help="of each kind, shared among the tables")
    parser.add_argument("--bargain", type=int, default=0, help="its audits of each table")
    parser.add_argument("--seed", type=int, default=2, help="for the labels; the aim was tuned on others")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the labeled tables")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, seed = arguments.cache or Path(scratch), arguments.seed
        outputs = {
            path.stem: labeled_output(path, seed, folder / f"{path.stem}.{seed}.parquet")
            for path in sorted(arguments.folder.glob("*.parquet"))
        }
    for budget in arguments.budgets if "kept" in arguments.parts else ():
        each = -(-2 * arguments.audits // len(outputs))
        figures = {name: once(output, budget, each, arguments.bargain) for name, output in outputs.items()}
        show(f"{each:,} audits of {budget} rows of each table", figures)
    for kind in [kind for kind in KINDS if kind in arguments.parts]:
        fitting = {
            name: output
            for name, output in outputs.items()
            if kind != "per-class" or output.rows.codes.max() < MOST_CLASSES
        }
        each = -(-arguments.audits // len(fitting))
        figures = {name: growing(output, kind, each) for name, output in fitting.items()}
        show(f"{kind}: {each:,} growing audits of each table", figures)
        show(
            f"and {arguments.audits:,} of a made-up one",
            {"borderline": growing(borderline(), kind, arguments.audits)},
        )


if __name__ == "__main__":
    main()
