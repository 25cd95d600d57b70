"""Audits in several batches, and certificates for each class and of recall."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sslcli.errors import SslError, UsageError
from tests.budget.commands import FIXTURES, answer, in_scratch_folder, ssl, write_labeled  # noqa: F401
from tests.support import read_text_table


def write_calibrated(rows=2000, rare=0.15, withheld=0):
    """Two classes, with the honest probability of the rare one. The large class is the surer."""
    rng = np.random.default_rng(0)
    truth = rng.random(rows) < rare
    chance = 1 / (1 + (1 - rare) / rare * np.exp(-3 * (rng.normal(size=rows) + 3 * truth - 1.5)))
    given, names = np.arange(rows) < 20, np.array(["ok", "fraud"])
    chance[given] = truth[given]
    frame = pd.DataFrame(
        {
            "id": [f"r{row}" for row in range(rows)],
            "label": np.where(given, names[truth * 1], ""),
            "label_pseudo": names[(chance > 0.5) * 1],
            "label_confidence": np.maximum(chance, 1 - chance).round(4),
            "label_source": np.where(given, "given", "label"),
            "label_p_fraud": chance.round(6),
        }
    )
    frame.loc[frame["label_confidence"] < withheld, ["label_pseudo", "label_source"]] = "", "low-confidence"
    frame.to_csv("labeled.csv", index=False)
    return dict(zip(frame["id"], names[truth * 1], strict=True))


def grow(truth, *budgets, options=""):
    names = []
    for budget in budgets:
        after = "".join(f" --after {name}" for name in names)
        names.append(f"a{len(names) + 1}.csv")
        ssl(f"audit labeled.csv --budget {budget} -o {names[-1]}{after} {'' if after else options}")
        answer(names[-1], truth)
    return names


def certify(files, options=""):
    return ssl(f"certify labeled.csv {files} -o out.csv {options}")


def strip(*names):
    for name in names:
        read_text_table(name)[["ssl_key", "label"]].to_csv(name, index=False)


def test_an_audit_grows_in_a_pipeline(shell):
    truth = write_labeled("labeled.csv", 1000, 1000)
    shell("ssl audit --budget 30 < labeled.csv > a1.csv")
    first = answer("a1.csv", truth)
    shell("ssl audit --budget 150 --after a1.csv < labeled.csv > a2.csv")
    assert not set(answer("a2.csv", truth)["id"]) & set(first["id"])
    assert certify("a1.csv")["kept"] == 0
    assert "With 95% probability" in shell("ssl certify labeled.csv a1.csv a2.csv > out.csv").stderr
    assert (read_text_table("out.csv")["label_source"] == "audited").sum() == 180


def test_order_merging_and_lost_recipes_change_nothing():
    grow(write_calibrated(), 40, 60, 80, options="--precision 0.99")
    expected = certify("a1.csv a2.csv a3.csv")
    assert (expected["rounds"], expected["sampled"], expected["precision"]) == (3, 180, 0.99)
    expected = certify("a1.csv a2.csv a3.csv", "--precision 0.9")["kept"]
    assert certify("a3.csv a1.csv a2.csv", "--precision 0.9")["kept"] == expected > 0
    strip("a1.csv", "a2.csv", "a3.csv")
    assert certify("a3.csv a1.csv a2.csv", "--precision 0.9")["kept"] == expected
    for name in ("a1.csv", "a2.csv"):
        ssl(f"merge labeled.csv {name} -o labeled.csv")
    assert certify("a2.csv a3.csv a1.csv", "--precision 0.9")["kept"] == expected


def test_no_batch_can_be_left_out_or_swapped():
    truth = write_calibrated(600)
    grow(truth, 30, 30, 30)
    with pytest.raises(SslError, match="answers to batch 2"):
        certify("a1.csv a3.csv")
    ssl("audit labeled.csv --budget 31 --after a1.csv -o fork.csv")
    ssl("audit labeled.csv --budget 31 -o fresh.csv")
    strip("a3.csv")
    for files in ("a1.csv a2.csv fork.csv", "a1.csv fresh.csv", "a1.csv a3.csv"):
        with pytest.raises(SslError, match="drawn with --after"):
            certify(files)
    with pytest.raises(UsageError, match="will need"):
        ssl("audit labeled.csv --budget 30 --after a1.csv -o a1.csv")


def test_a_stored_audit_can_grow():
    for name in ("labeled.csv", "audit.csv"):
        Path(name).write_bytes((FIXTURES / "budget" / name).read_bytes())
    assert ssl("audit labeled.csv --budget 20 --after audit.csv -o more.csv")["sampled_before"] == 60
    summary = certify("audit.csv more.csv", "--precision 0.9")
    assert (summary["sampled"], summary["unanswered"], summary["kept"] > 100) == (80, 20, True)


def test_a_stored_audit_in_batches_and_its_certificate_still_open():
    shutil.copytree(FIXTURES / "budget/format2", ".", dirs_exist_ok=True)
    assert [certify("a1.csv")[name] for name in ("sampled", "unanswered", "uniform")] == [40, 0, False]
    summary = certify("a1.csv a2.csv a3.csv")
    assert [summary[name] for name in ("rounds", "sampled", "unanswered", "per_class")] == [3, 90, 0, True]
    assert ssl("report certified.csv -o page.html")["certified"]


def test_an_audit_aims_at_the_rows_that_can_pass():
    truth = write_calibrated(rare=0.5)
    drawn = ssl("audit labeled.csv --budget 300 --precision 0.985 -o a1.csv")
    assert drawn["uniform"] == 60
    asked = answer("a1.csv", truth)
    assert asked["ssl_key"].is_monotonic_increasing
    assert certify("a1.csv")["kept"] > 1000
    assert ssl("audit labeled.csv --budget 300 --precision 0.985 --uniform -o a2.csv")["uniform"] == 300


def test_a_certificate_for_the_large_class_alone_says_so_and_per_class_mends_it():
    truth = write_calibrated(rare=0.1)
    table = read_text_table("labeled.csv")
    table.loc[(table["label_pseudo"] == "fraud") & (table["label"] == ""), "label_confidence"] = "0.5"
    table.loc[20:700, "label_confidence"] = "0.6"
    table.loc[20:700:3, "label_pseudo"] = "fraud"
    table.to_csv("labeled.csv", index=False)
    grow(truth, 200)
    assert "speaks only for 'ok'" in certify("a1.csv")["text"]

    Path("a1.csv").unlink()
    grow(truth := write_calibrated(), 300, options="--per-class --precision 0.9")
    summary, out = certify("a1.csv"), read_text_table("out.csv")
    assert "in every class, at least 90%" in summary["text"]
    assert all(each["kept"] > 150 for each in summary["classes"])
    out = out[out["label_source"] == "label"]
    assert (out["label_pseudo"] == out["id"].map(truth)).groupby(out["label_pseudo"]).mean().min() >= 0.9


def test_the_precision_of_one_class_withholds_the_others():
    grow(write_calibrated(), 120, options="--find fraud --precision 0.8")
    assert "kept as 'fraud' are right" in certify("a1.csv")["text"]
    assert set(read_text_table("out.csv").query("label_source == 'label'")["label_pseudo"]) == {"fraud"}


@pytest.mark.parametrize("case", ["plain", "no probabilities", "withheld", "merged", "stripped"])
def test_the_marked_rows_hold_the_class(case):
    truth = write_calibrated(withheld=0 if case == "plain" else 0.7)
    if case == "no probabilities":
        read_text_table("labeled.csv").drop(columns="label_p_fraud").to_csv("labeled.csv", index=False)
    grow(truth, 400, 300, options="--find fraud --recall 0.9")
    if case == "merged":
        expected = certify("a1.csv a2.csv")["kept"]
        ssl("merge labeled.csv a1.csv a2.csv -o labeled.csv")
        assert certify("a1.csv a2.csv")["kept"] == pytest.approx(expected, rel=0.3)
    if case == "stripped":
        strip("a1.csv", "a2.csv")
    summary, out = certify("a1.csv a2.csv", "--find Fraud --recall 0.9"), read_text_table("out.csv")
    is_fraud, marked = out["id"].map(truth) == "fraud", out["label_pseudo"] == "fraud"
    assert marked[is_fraud].mean() >= 0.9
    assert marked.sum() < 600
    assert summary["kept"] == (out["label_source"] == "marked").sum()
    assert "label_p_ok" not in out


def test_merged_answers_do_not_rank_the_rows():
    """The scores are useless here, and would look perfect on the audited rows once those are merged."""
    truth = write_calibrated()
    truth = dict(zip(truth, np.random.default_rng(1).permutation(list(truth.values())), strict=True))
    grow(truth, 700, options="--find fraud")
    ssl("merge labeled.csv a1.csv -o labeled.csv")
    assert certify("a1.csv")["kept"] > 1100


def test_rows_that_an_audit_could_not_draw_are_marked():
    grow(write_calibrated(withheld=0.9), 300, options="--uniform")
    assert "so all those are marked" in certify("a1.csv", "--find fraud --recall 0.8")["text"]
    assert "low-confidence" not in set(read_text_table("out.csv")["label_source"])


def test_given_labels_of_the_class_let_a_screening_stop():
    truth = write_calibrated(1000)
    table = read_text_table("labeled.csv")
    found = table["id"].map(truth) == "fraud"
    table.loc[found, ["label", "label_pseudo", "label_source"]] = "fraud", "fraud", "given"
    table.to_csv("labeled.csv", index=False)
    grow(truth, 60, options="--find fraud --recall 0.9")
    assert certify("a1.csv")["more_rows_needed"] > 0
    ssl("audit labeled.csv --budget 200 --after a1.csv -o a2.csv")
    answer("a2.csv", truth)
    assert "the search may stop" in certify("a1.csv a2.csv")["text"]


def test_a_recall_audit_foresees_what_it_leaves_to_read():
    truth = write_calibrated(3000)
    said = ssl("audit labeled.csv --budget 900 --find fraud --recall 0.8 -o a1.csv")["reading"][0]
    answer("a1.csv", truth)
    assert said["marked"] == pytest.approx(certify("a1.csv")["kept"], rel=0.5) and said["marked"] < 1500
    small, better = ssl("audit labeled.csv --budget 20 --find fraud --recall 0.8 -o a2.csv")["reading"]
    assert small["marked"] > 2900 and sum(better.values()) < 2500


def test_an_answer_that_a_column_of_numbers_cannot_hold_turns_it_into_text():
    truth = write_labeled("labeled.csv", 200, 200)
    table = pd.read_csv("labeled.csv", dtype={"id": str})
    for name in ("label", "label_pseudo"):
        table[name] = table[name].map({"yes": 1, "no": 0}).astype("Int64")
    table.to_parquet("labeled.parquet")
    ssl("audit labeled.parquet --budget 20 -o a1.csv")
    answer("a1.csv", dict.fromkeys(truth, "other"))
    ssl("certify labeled.parquet a1.csv -o out.parquet")
    assert (pd.read_parquet("out.parquet")["label_pseudo"] == "other").sum() == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--recall 0.9", "Name it with --find"),
        ("--find fraud --recall 0.9 --precision 0.9", "Pass one"),
        ("--find fraud --per-class", "Pass one"),
        ("--find fraud --recall 95", "such as 0.95"),
        ("--find frauds", "Did you mean"),
    ],
)
def test_promises_that_make_no_sense_are_explained(options, message):
    write_calibrated(100)
    with pytest.raises(SslError, match=message):
        ssl(f"audit labeled.csv --budget 10 -o a1.csv {options}")


@pytest.mark.parametrize("promise", ["--precision 0.99", "--find yes --recall 0.95"])
def test_certifying_again_keeps_the_first_answers(promise):
    truth = write_labeled("l.csv", rows=400, wrong_from=300)
    ssl("audit l.csv --budget 60 --precision 0.8 -o a.csv")
    first = answer("a.csv", truth)
    ssl("certify l.csv a.csv -o c.csv")
    ssl(f"audit c.csv --budget 40 {promise} -o b.csv")
    assert not set(answer("b.csv", truth)["id"]) & set(first["id"])
    ssl("certify c.csv b.csv -o again.csv")
    kept = read_text_table("again.csv").set_index("id").loc[first["id"]]
    assert set(kept["label_source"]) == {"audited"}
    assert kept["label_pseudo"].tolist() == first["label"].tolist()


def test_other_from_positives_alone_agrees_with_any_other_answer():
    truth = write_labeled("l.csv", rows=200, wrong_from=200)
    table = read_text_table("l.csv").query("label != 'no'")
    table.assign(label_pseudo=table["label_pseudo"].replace("no", "other")).to_csv("l.csv", index=False)
    ssl("audit l.csv --budget 196 --find yes --precision 0.9 -o a.csv")
    answer("a.csv", truth)
    found = ssl("certify l.csv a.csv -o c.csv")
    assert (found["right"], found["wrong"]) == (196, 0)
    ssl("report c.csv -o r.html")
    page = Path("r.html").read_text()
    assert "196 of 196" in page
    assert "No pseudo-label is certified" not in page
