"""Tables with several tags a row: real ones, and ones made from tables that have one class a row."""

import numpy as np
import pandas as pd

ROWS = 2500
REAL = ("emotions", "enron", "goemotions", "yeast")
# The method's constants were chosen on these and on the real ones, with seeds from 10.
TUNED_ON = ("mixed:optdigits", "mixed:hwu64", "columns:ames", "columns:telco_churn", "columns:helprct")
UNSEEN = (
    "mixed:mnist5k",
    "mixed:banking77",
    "mixed:ag_news",
    "mixed:texture",
    "columns:hotel_bookings",
    "columns:loans_full_schema",
    "columns:adult",
    "columns:attrition",
)


def load(folder, name):
    """The features, and each row's tags as a list."""
    kind, _, source = name.rpartition(":")
    if not kind:
        table = pd.read_parquet(folder / "tags" / f"{name}.parquet")
        return table.drop(columns="label"), table["label"].str.split(";").tolist()
    path = next(each for each in sorted(folder.glob(f"*/{source}.parquet")) if each.parent.name != "tags")
    table, rng = pd.read_parquet(path), np.random.default_rng(0)
    return {"mixed": mixed, "columns": columns_as_tags}[kind](table, rng)


def mixed(table, rng, most_tags=20):
    """Each row joins the texts, or adds the numbers, of one to three rows of unequally common classes."""
    members = table.groupby("label").indices
    names = rng.permutation(sorted(members))[:most_tags]
    shares = 1 / np.arange(1, len(names) + 1)
    tags = [rng.choice(names, size, False, shares / shares.sum()) for size in rng.integers(1, 4, ROWS)]
    parts = [[rng.choice(members[name]) for name in each] for each in tags]
    if "text" in table:
        texts = table["text"].to_numpy(object)
        features = pd.DataFrame({"text": [". ".join(texts[rows]) for rows in parts]})
    else:
        numbers = table.drop(columns="label").to_numpy(float)
        features = pd.DataFrame([numbers[rows].sum(axis=0) for rows in parts]).add_prefix("x")
    return features, [[f"t{name}" for name in each] for each in tags]


def columns_as_tags(table, rng, most_columns=6):
    """Some columns with few values leave the table. Each of their values but the commonest is a tag."""
    table = table.sample(min(ROWS, len(table)), random_state=0, ignore_index=True)
    table = table.rename(columns={"label": "class"})
    few = [name for name in table if 2 <= table[name].nunique() <= 6]
    taken = rng.permutation(few)[:most_columns]
    tags = [[] for _ in range(len(table))]
    for number, name in enumerate(taken):
        counts = table[name].value_counts()
        for rank, value in enumerate(counts.index[1:][counts.iloc[1:] >= 20]):
            for row in np.flatnonzero((table[name] == value).fillna(False)):
                tags[row].append(f"c{number}v{rank}")
    return table.drop(columns=taken), tags
