"""A batch hides the guesses that its answers are to test."""

from pathlib import Path

import pandas as pd
import pytest

from sslcli.formats.reading import read_table
from sslcli.options import ColumnOptions
from sslcli.workspace.workspace import settle
from tests.budget.commands import in_scratch_folder, ssl  # noqa: F401
from tests.support import read_text_table


def test_guesses_stay_hidden_beside_a_column_that_is_shown():
    lines = (f"d{row},{'ab'[row % 2]},{'ab'[row % 3 % 2]},\n" for row in range(40))
    Path("t.csv").write_text("doc,g,h,label\n" + "".join(lines))
    ssl("select t.csv --guess g,h --ignore doc --show doc --budget 2 -o b.csv")
    assert list(read_text_table("b.csv")) == ["ssl_key", "doc", "ssl_recipe", "label"]


@pytest.mark.parametrize(("column", "merged"), [("label", "t.csv"), ("topic", "t.csv"), ("topic", "m.csv")])
def test_a_table_keeps_guesses_for_their_own_label_column(column, merged):
    rows = range(60)
    table = pd.DataFrame({"x": [row % 3 + row / 99 for row in rows], "g": ["ny"[row % 2] for row in rows]})
    table[column] = table["g"][:10]
    table["urgent"] = pd.Series(["ny"[row % 3 == 0] for row in rows[:12]])
    table.to_csv("t.csv", index=False)
    ssl(f"select t.csv -l {column} --guess g --budget 1 -o b.csv")
    read_text_table("b.csv").assign(**{column: "y"}).to_csv("b.csv", index=False)
    ssl(f"merge t.csv b.csv -o {merged}")
    for name, guesses in [(column, ("g",)), ("urgent", ())]:
        assert settle(read_table(merged), ColumnOptions(label=(name,))).guess == guesses
