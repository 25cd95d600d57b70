"""What holds for any table, tried on seeded random ones through the labeling commands."""

import datetime
import io
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cli.running import WORDS, as_csv, rows_of, ssl

COMMANDS = ["label", "propagate", "self-train", "cluster", "train"]
ROWS = 48
SPELLINGS = ["007", "1.50", "12", "12 ", "-0", "1e5", "NA", "null", "true", "=1+1", "[1]", "2024-01-02"]
NAMES = ["zebra", "Ähre", "01", "1", "-1", "NA", "a,b", 'say "x"', "=SUM(A1)", "数", "0.5", "True"]


def text(rng):
    scrambled = "".join(rng.choices("a1 ,;.\t\"'\\\n\ré数😀", k=rng.randrange(1, 6)))
    return rng.choice([rng.choice(SPELLINGS), scrambled])


def day(rng):
    return datetime.datetime(2024, 1, 1) + datetime.timedelta(rng.randrange(300))


def fraction(rng):
    return rng.choice([rng.randrange(9), rng.randrange(9) + 0.25])


def save_csv(rows):
    return as_csv(rows, lineterminator="\r\n").encode()


def save_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def save_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def save_xlsx(rows):
    book = openpyxl.Workbook()
    for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(row)
    for cell in (cell for row in book.active.rows for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(file := io.BytesIO())
    return file.getvalue()


def load_xlsx(content):
    names, *rows = openpyxl.load_workbook(io.BytesIO(content)).active.values
    return [dict(zip(names, row, strict=True)) for row in rows]


def either(*kinds):
    return lambda rng: rng.choice(kinds)(rng)


PLAIN = [text, lambda rng: rng.randrange(-9, 99), lambda rng: rng.random() < 0.5, fraction]
NESTED = [lambda rng: {rng.choice("ab"): [1, text(rng)]}, lambda rng: [rng.randrange(9), 2]]
# How to save and load each format without ssl, and the kinds of column that it can hold.
FORMATS = {
    "csv": (save_csv, rows_of, [text, text, day, fraction]),
    "jsonl": (
        save_jsonl,
        lambda content: list(map(json.loads, content.splitlines())),
        [*PLAIN, *NESTED, either(*PLAIN, *NESTED), either(text, lambda rng: 12), lambda rng: 2**63 + 1],
    ),
    "parquet": (
        save_parquet,
        lambda content: pq.read_table(io.BytesIO(content)).to_pylist(),
        [*PLAIN, day, NESTED[1], lambda rng: rng.randbytes(2)],
    ),
    "xlsx": (save_xlsx, load_xlsx, [*PLAIN, day, either(*PLAIN, day), either(text, lambda rng: 12)]),
}


def overlapping_classes(rng, mislabeled=0.0):
    """Numbers, a category and text that leave many rows in doubt."""
    topics, rows = list(WORDS), []
    for at in range(ROWS):
        code = at % 3
        said = rng.choice(topics) if rng.random() < mislabeled else topics[code]
        rows.append(
            {
                "x": round(rng.gauss(code, 0.8), 3),
                "y": round(rng.gauss(code == 1, 0.8), 3),
                "region": rng.choice(["north", "south", "west"][: code + 1]),
                "note": " ".join(rng.choices(f"{WORDS[topics[code]]} my the please it is a".split(), k=6)),
                "label": said if at < 12 else None,
            }
        )
    rng.shuffle(rows)
    return rows


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("seed", "stages"), list(enumerate([*COMMANDS, "build-graph propagate train"])))
def test_any_table_comes_back_cell_for_cell(seed, stages, format):
    rng, (save, load, kinds) = random.Random(seed), FORMATS[format]
    rows = [
        row | {f"c{at} é": kind(rng) if rng.random() < 0.9 else None for at, kind in enumerate(kinds)}
        for row in overlapping_classes(rng)
    ]
    content = saved = save(rows)
    for command in stages.split():
        content = ssl(command, input=content)
    for before, after in zip(load(saved), load(content), strict=True):
        # Python takes 1, 1.0 and True for equal.
        assert repr(list(after.items())[: len(before)]) == repr(list(before.items()))


def guesses(command, rows, *options):
    return rows_of(ssl(command, *options, input=save_csv(rows)))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("seed", range(2))
def test_renaming_classes_or_reordering_columns_changes_no_label(command, seed):
    rng = random.Random(seed)
    rows = overlapping_classes(rng)
    expected = [row["label_pseudo"] for row in guesses(command, rows)]

    renamed = dict(zip(WORDS, rng.sample(NAMES, len(WORDS)), strict=True))
    output = guesses(command, [row | {"label": renamed.get(row["label"])} for row in rows])
    assert [row["label_pseudo"] for row in output] == [renamed.get(name, "") for name in expected]

    order = rng.sample(list(rows[0]), len(rows[0]))
    output = guesses(command, [{name: row[name] for name in order} for row in rows])
    assert [row["label_pseudo"] for row in output] == expected


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("options", [(), ("--min-confidence", "0.99", "--class-shares", "fraud=0.9")])
def test_given_labels_never_change(command, options):
    rows = overlapping_classes(random.Random(len(options)), mislabeled=0.4)
    # Twins that contradict each other.
    rows += [rows[0] | {"label": name} for name in WORDS]
    for before, after in zip(rows, guesses(command, rows, *options), strict=True):
        assert after["label"] == (before["label"] or "")
        assert (after["label_source"] == "given") == bool(before["label"])
        if before["label"]:
            assert (after["label_pseudo"], after["label_confidence"]) == (before["label"], "1")
