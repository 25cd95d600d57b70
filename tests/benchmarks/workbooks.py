"""What workbooks cost beside CSV, in `label` and in `merge`.

    python -m tests.benchmarks.workbooks
    python -m tests.benchmarks.workbooks --table mixed

Each figure is one whole process. The workbook that is read was saved by XlsxWriter, with shared strings as
Excel has them.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks import large_tables
from tests.benchmarks.processes import SSL, compile_package, run_timed

COLUMNS = 20
LABELS_PER_CLASS = 10


def numbers(rows, classes):
    table, truth = large_tables.many_classes(rows, classes)
    return table.iloc[:, :COLUMNS].astype(float).round(6), truth


def mixed(rows):
    """Numbers with blanks, categories, dates, and a text that differs in each row."""
    table, truth = large_tables.mixed(rows)
    table = table.drop(columns="id").astype({f"measure{at}": float for at in range(8)}).round(3)
    return table.assign(text=large_tables.short_texts(rows, words=6)[0]["text"]), truth


TABLES = {
    "300-classes": lambda rows: numbers(rows, 300),
    "10-classes": lambda rows: numbers(rows, 10),
    "mixed": mixed,
}


def save_files(table, truth, folder):
    draws = pd.Series(np.random.default_rng(0).random(len(truth)))
    is_given = draws.groupby(truth).rank() <= LABELS_PER_CLASS
    table = table.assign(id=np.arange(len(truth)), label=[f"class {code}" for code in truth])
    table.loc[~is_given, ["id", "label"]].sample(200, random_state=0).to_csv(
        folder / "answers.csv", index=False
    )
    table["label"] = table["label"].where(is_given)
    table.to_csv(folder / "table.csv", index=False)
    table.to_excel(folder / "table.xlsx", index=False, engine="xlsxwriter")
    shutil.copy(folder / "table.xlsx", folder / "merged.xlsx")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--table", choices=TABLES, default="300-classes")
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    compile_package()
    with tempfile.TemporaryDirectory() as name:
        table, truth = TABLES[options.table](options.rows)
        save_files(table, truth, folder := Path(name))
        # Coding the texts would take far longer than any reading or writing.
        flags = ["-q", *["--ignore", "text"] * ("text" in table)]

        def timed(work, command, source, output, *more, against=None):
            timing = run_timed([SSL, command, folder / source, *more, *flags, "-o", folder / output])
            ratio = f"{timing.seconds / against[1].seconds:5.2f}x {against[0]}" if against else ""
            figures = f"{timing.seconds:8.1f} {timing.cpu_seconds:8.1f} {timing.gigabytes:6.2f}"
            print(f"{work:20} {figures}  {ratio}", flush=True)
            return work, timing

        print(f"{'':20} {'seconds':>8} {'CPU':>8} {'GB':>6}")
        plain = timed("label, CSV to CSV", "label", "table.csv", "out.csv")
        timed("label, CSV to xlsx", "label", "table.csv", "written.xlsx", against=plain)
        timed("label, xlsx to CSV", "label", "table.xlsx", "read.csv", against=plain)
        both = timed("label, xlsx to xlsx", "label", "table.xlsx", "both.xlsx", against=plain)
        answers = [folder / "answers.csv", "--id", "id"]
        timed("merge, in place", "merge", "merged.xlsx", "merged.xlsx", *answers, against=both)


if __name__ == "__main__":
    main()
