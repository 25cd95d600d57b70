"""The README and the tutorials print what they show, and keep what they promise."""

import pytest

from tests.manual.transcripts import PAGES, not_printed, refreshed, run
from tests.support import ROOT, SAMPLE_DATA, read_text_table


def with_truth(path, sample="tickets"):
    truth = read_text_table(SAMPLE_DATA / f"{sample}_truth.csv").rename(columns={"label": "truth"})
    return read_text_table(path).merge(truth, on="id")


def are_mostly_right(table, rows, share):
    inferred = table.query("label_source == 'blend'")
    return len(inferred) > rows and (inferred["label_pseudo"] == inferred["truth"]).mean() >= share


def check_readme(folder):
    assert are_mostly_right(with_truth(folder / "labeled.csv"), 1400, 0.8)
    assert (folder / "report.html").stat().st_size > 10_000
    assert (read_text_table(folder / "digits.csv")["label_pseudo"] != "").all()


def check_certificate(folder):
    assert are_mostly_right(with_truth(folder / "certified.csv"), 500, 0.9)


def check_recall(folder):
    assert (read_text_table(folder / "ranked.csv")["label_pseudo"] == "fraud").mean() < 0.15
    fraud = with_truth(folder / "marked.csv", "payments").query("truth == 'fraud'")
    assert (fraud["label_pseudo"] == "fraud").mean() >= 0.9


def check_corrections(folder):
    assert are_mostly_right(with_truth(folder / "labeled.csv"), 1300, 0.9)


def check_drift(folder):
    assert (folder / "november.labeled.csv").exists()
    assert not (folder / "december.labeled.csv").exists()


CHECKS = {
    "README.md": check_readme,
    "budget.md": check_certificate,
    "guesses.md": check_corrections,
    "notebook.md": check_certificate,
    "pipeline.md": check_drift,
    "rare-class.md": check_recall,
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_page_prints_what_it_shows(page, tmp_path):
    for step, printed in run(page.read_text(), tmp_path):
        hint = f"Run `python -m tests.manual.transcripts {page.relative_to(ROOT)}`. It now prints:\n{printed}"
        assert not not_printed(step["shown"], printed, step["code"]), hint
    CHECKS[page.name](tmp_path)


def test_near_figures_pass_and_other_figures_or_words_do_not():
    shown = "kept 1,371 rows.\n...\n  bug   9%\n"
    assert not_printed(shown, "kept 1,298 rows.\nA note.\n  bug  12.5%\n") == []
    assert not_printed(shown, "lost 1,371 rows.\n  bug   9%\n") == ["kept 1,371 rows."]
    assert not_printed(shown, "kept 371 rows.\n  bug  19%\n") == ["kept 1,371 rows.", "  bug   9%"]


def test_a_refresh_follows_new_figures_and_wording_and_leaves_out_the_rest():
    printed = "A heading.\nkept all 7 rows.\nOne note.\nAnother.\n"
    assert refreshed("kept 5 rows.\n...\n", printed) == "...\nkept all 7 rows.\n...\n"
    assert refreshed("", printed) == printed
