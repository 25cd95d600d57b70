"""A batch hides the guesses that its answers are to test."""

from pathlib import Path

from tests.budget.commands import in_scratch_folder, ssl  # noqa: F401
from tests.support import read_text_table


def test_guesses_stay_hidden_beside_a_column_that_is_shown():
    lines = (f"d{row},{'ab'[row % 2]},{'ab'[row % 3 % 2]},\n" for row in range(40))
    Path("t.csv").write_text("doc,g,h,label\n" + "".join(lines))
    ssl("select t.csv --guess g,h --ignore doc --show doc --budget 2 -o b.csv")
    assert list(read_text_table("b.csv")) == ["ssl_key", "doc", "ssl_recipe", "label"]
