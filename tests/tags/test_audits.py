"""Certificates and counts of tags."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sslcli.budget.audits.evidence import Evidence
from sslcli.budget.audits.precision import PrecisionAudit
from sslcli.budget.audits.sample import Population, Step
from sslcli.errors import SslError
from tests.budget.commands import answer, in_scratch_folder, ssl  # noqa: F401
from tests.support import read_text_table
from tests.tags.tables import NAMES, tags_in


def write_output(rows=600):
    """Each tag is right as often as its probability says. Returns the true cell of each id."""
    rng = np.random.default_rng(0)
    chances = rng.choice([0.01, 0.6, 0.999], (rows, len(NAMES)), p=[0.6, 0.15, 0.25])
    ids = [f"r{row:04}" for row in range(rows)]
    given, true = (
        [";".join(NAMES[row]) or "none" for row in each]
        for each in (chances > 0.5, rng.random(chances.shape) < chances)
    )
    frame = pd.DataFrame(
        {"id": ids, "label": "", "label_pseudo": given, "label_confidence": 0.5, "label_source": "blend"}
    )
    frame.join(pd.DataFrame(chances, columns=[f"label_p_{name}" for name in NAMES])).to_csv(
        "t.csv", index=False
    )
    return dict(zip(ids, true, strict=True))


@pytest.fixture
def truth():
    truth = write_output()
    ssl("audit t.csv --tags ; --budget 150 --precision 0.9 -o a.csv")
    answer("a.csv", truth)
    return truth


def test_a_certificate_keeps_the_sure_tags_of_each_row(truth):
    summary = ssl("certify t.csv a.csv -o c.csv")
    before, out = read_text_table("t.csv"), read_text_table("c.csv")
    is_audited = out["label_source"] == "audited"
    assert (out["label_pseudo"] == out["id"].map(truth))[is_audited].all()
    for old, new in zip(
        before[~is_audited].to_dict("records"), out[~is_audited].to_dict("records"), strict=True
    ):
        sure = {name for name in NAMES if float(old[f"label_p_{name}"]) >= summary["cutoff"]}
        assert tags_in(new["label_pseudo"]) == sure
        assert (new["label_pseudo"] == "") == (new["label_source"] == "uncertified") == (not sure)
    assert summary["cutoff"] == 0.999
    assert summary["pseudo_labeled"] == sum(len(tags_in(cell)) for cell in before["label_pseudo"])
    assert ssl("report c.csv -o r.html")["certified"]
    assert "at least 90% of the tags that are kept are right" in Path("r.html").read_text()

    ssl("merge t.csv a.csv -o m.csv")
    again = ssl("certify m.csv a.csv -o c2.csv")
    assert (again["kept"], again["right"]) == (summary["kept"], summary["right"])
    assert read_text_table("c2.csv")["label_pseudo"].equals(out["label_pseudo"])
    with pytest.raises(SslError, match="holds tags"):
        ssl("certify t.csv a.csv --find alpha -o c3.csv")


def test_an_audit_grows_and_certifies_each_tag(truth):
    ssl("audit t.csv --after a.csv --budget 250 --per-class -o b.csv")
    assert not set(answer("b.csv", truth)["id"]) & set(read_text_table("a.csv")["id"])
    summary = ssl("certify t.csv a.csv b.csv --per-class -o c.csv")
    assert [each["cutoff"] for each in summary["classes"]] == [0.999] * 4


def test_tags_that_fail_together_do_not_break_the_bound():
    """Rows with many tags are the wrong ones, so the share of right rows is far above that of right tags."""
    sizes = np.where(np.arange(500) < 12, 6, 1)
    rows = np.repeat(np.arange(500), sizes)
    is_right = rows >= 12
    assert is_right.mean() < 0.88
    population = Population(
        [str(row) for row in rows], [str(at % 6) for at in range(len(rows))], np.full(len(rows), 0.99)
    )
    method, false = PrecisionAudit(population, 0.9), 0
    for seed in range(100):
        draws = population.draw([(Step(60),)], seed)
        seen = population.with_copies(draws[0].rows)
        kept = method.chosen(Evidence(draws, seen & is_right, seen & ~is_right))
        false += kept.any() and is_right[kept].mean() < 0.9
    assert false <= 5


def test_counts_are_of_rows_though_tags_are_drawn():
    truth = write_output(3000)
    ssl("audit t.csv --tags ; --budget 1500 --uniform -o a.csv")
    answer("a.csv", truth)
    for each in ssl("count t.csv a.csv")["classes"]:
        share = np.mean([each["name"] in cell for cell in truth.values()])
        assert each["low"] <= share <= each["high"] < each["low"] + 0.06
