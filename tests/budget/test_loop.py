import shutil

import pytest

from tests.support import SAMPLE_DATA, read_text_table


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_worked_loop_ends_in_a_true_certificate(shell, tmp_path):
    for name in ("loop.mk", "tickets.csv", "tickets_truth.csv"):
        shutil.copy(SAMPLE_DATA / name, tmp_path)
    assert "reused the knn graph" in shell("make -f loop.mk demo").stderr
    result = read_text_table(tmp_path / "out/loop/certified.csv")
    right = result["label_pseudo"] == read_text_table(tmp_path / "tickets_truth.csv")["label"]
    given = result["label_source"] == "given"
    kept = ~given & (result["label_pseudo"] != "")
    assert given.sum() == 132
    assert right[given].all()
    assert kept.sum() > 500
    assert right[kept].mean() >= 0.9

    answers = (tmp_path / "out/loop/audit.csv").read_bytes()
    assert "not yet merged" in shell("touch out/loop/labeled.csv; make -f loop.mk audit", status=2).stderr
    assert (tmp_path / "out/loop/audit.csv").read_bytes() == answers
