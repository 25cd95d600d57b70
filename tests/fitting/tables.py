"""The tables that tasks are drawn from: real ones, others derived from those, and made-up ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

import sslcli
from sslcli.arrays import Ints
from sslcli.graphs.links import link_matrix
from tests.fitting import synthetic
from tests.fitting.synthetic import log_uniform

# Beside corpus/: a file, its family, and how often it is drawn against a table of the corpus.
FURTHER = (
    ("transfer/mnist_usps", "usps", 3),
    ("transfer/office_caltech", "office", 0.5),
    ("transfer/tep_faults", "tep", 1.5),
    ("intents/hwu64", "hwu", 3),
    ("tags/emotions", "emotions", 0.5),
    ("tags/goemotions", "goemotions", 0.7),
    ("guesses/youtube_rules", "youtube", 1),
    ("guesses/stance_llm", "stance", 0.5),
    ("screening/adhd", "screening", 0.3),
    ("screening/bannach_brown", "screening", 0.3),
)
# The same for texts that are also used as sentence embeddings, and how many of their rows.
EMBEDDED = (
    ("intents/hwu64", "hwu", 2, 4000),
    ("corpus/sst2", "movies", 0.5, 1500),
    ("corpus/subj", "movies", 0.5, 1500),
    ("corpus/mpqa", "mpqa", 0.5, 1500),
    ("tags/goemotions", "goemotions", 0.5, 1500),
    ("guesses/stance_llm", "stance", 0.3, 1500),
    ("guesses/youtube_rules", "youtube", 0.5, 1500),
)
MADE_UP = {
    synthetic.blobs: 0.25,
    synthetic.curves: 0.17,
    synthetic.manifolds: 0.35,
    synthetic.embeddings: 0.11,
    synthetic.linked_words: 0.12,
}
LINKED_SHARE = 0.015  # of the tables that get real links, and again of those that get made-up ones
LEAST_CLASS_ROWS = 6


@dataclass(frozen=True)
class Drawn:
    family: str
    frame: pd.DataFrame  # with every row's class in `label`
    links: tuple[Ints, Ints] | None = None


@dataclass(frozen=True)
class Mix:
    """Which tables to draw."""

    most_rows: int = 2000
    made_up: float = 0.18  # the share that are synthetic
    makers: dict[Callable[[Generator, int], pd.DataFrame], float] = field(default_factory=MADE_UP.copy)
    has_rare_classes: bool = False
    has_long_tail: bool = False
    least_classes: int = 2


class Library:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.index = pd.read_csv(folder / "corpus/index.csv")

    def read(self, name: str) -> pd.DataFrame:
        frame = pd.read_parquet(self._folder / f"{name}.parquet")
        if "domain" in frame:  # MNIST is among the benchmarks, so it stays out
            frame = frame[frame["domain"] != "mnist"].drop(columns="domain")
        return frame[["text", "label"]] if "text" in frame and not name.startswith("corpus") else frame

    def draw(self, rng: Generator, mix: Mix) -> Drawn:
        rows = round(
            log_uniform(rng, 500, mix.most_rows) if rng.random() < 0.88 else log_uniform(rng, 60, 500)
        )
        if (luck := rng.random()) < LINKED_SHARE:
            return self._citations(rng, rows)
        if luck < mix.made_up:
            make = rng.choice(list(mix.makers), p=list(mix.makers.values()))
            family, frame = make.__name__, make(rng, rows)
        else:
            weights = np.array([weight for _, _, weight in self._sources])
            family, frame, _ = self._sources[rng.choice(len(weights), p=weights / weights.sum())]
            frame = _with_other_classes(_with_other_columns(frame, rng), rng)
        if mix.has_rare_classes and len(frame):
            frame = _thinned(frame, rng)
        if mix.has_long_tail and len(frame):
            frame = _with_long_tail(frame, rng)
        if luck >= mix.made_up:
            frame = frame.iloc[rng.permutation(len(frame))[: max(rows, 30 * frame["label"].nunique())]]
        frame = frame[frame.groupby("label")["label"].transform("size") >= LEAST_CLASS_ROWS]
        if len(frame) and (family == "linked_words" or rng.random() < LINKED_SHARE):
            return Drawn(family, frame, synthetic.links(rng, pd.factorize(frame["label"])[0]))
        return Drawn(family, frame)

    @cached_property
    def _sources(self) -> list[tuple[str, pd.DataFrame, float]]:
        sources = [
            (row.family, self.read(f"corpus/{row.table}"), 0.5 if row.columns > 300 else 1)
            for row in self.index.itertuples()
        ]
        sources += [(family, _with_one_tag(self.read(name)), weight) for name, family, weight in FURTHER]
        for name, family, weight, rows in EMBEDDED:
            texts = self.read(name).sample(frac=1, random_state=0).head(rows).reset_index(drop=True)
            codes = sslcli.embed(texts.drop(columns="label"), method="sentence")["ssl_embedding"]
            sources.append((family, _with_one_tag(texts.assign(code=codes)[["code", "label"]]), weight))
        return sources

    def _citations(self, rng: Generator, rows: int) -> Drawn:
        """A part of a real graph, with made-up words."""
        classes, links = self._pubmed
        near = breadth_first_order(links, rng.integers(len(classes)))[0][: 3 * rows]
        near = rng.permutation(near)[: 2 * rows]
        part = links[near][:, near].tocoo()
        is_first = part.row < part.col
        return Drawn("links", synthetic.words(rng, classes[near]), (part.row[is_first], part.col[is_first]))

    @cached_property
    def _pubmed(self) -> tuple[Ints, csr_array]:
        nodes, edges = self.read("graphs/pubmed"), pd.read_csv(self._folder / "graphs/pubmed.edges.csv")
        ends = (pd.Index(nodes["node"].astype(int)).get_indexer(edges.iloc[:, end]) for end in (0, 1))
        return pd.factorize(nodes["label"])[0], link_matrix(len(nodes), *ends, np.ones(len(edges)))


def _with_one_tag(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[~frame["label"].fillna(";").str.contains(";")]


def _with_other_columns(frame: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """At times another column trades places with the label, or some columns are dropped."""
    columns = list(frame.columns.drop("label"))
    if 3 < len(columns) < 200 and rng.random() < 0.35:
        columns.append(name := columns.pop(rng.integers(len(columns))))
        frame = frame.dropna(subset=name)
        if (target := frame[name]).dtype.kind in "if" and target.nunique() > 8:
            cuts = np.sort(rng.uniform(0.08, 0.92, rng.choice([1, 1, 1, 2, 3])))
            target = np.searchsorted(target.quantile(cuts), target)
        frame = frame.assign(**{name: frame["label"]}).assign(label=target)
    if len(columns) > 3 and rng.random() < 0.35:
        columns = list(rng.permutation(columns)[: max(3, round(len(columns) * rng.uniform(0.3, 0.9)))])
    return frame[[*columns, "label"]]


def _with_other_classes(frame: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """At times classes are merged or dropped, or their shares are changed or evened."""
    classes = pd.factorize(frame["label"])[0]
    count, luck = classes.max() + 1, rng.random()
    kept = np.ones(count)
    if count > 2 and luck < 0.2:
        classes = (rng.permutation(count) % round(log_uniform(rng, 2, count - 1)))[classes]
    elif count > 2 and luck < (0.7 if count > 30 else 0.4):
        order = rng.permutation(count)
        kept[order[round(log_uniform(rng, 2, count)) :]] = 0
    if (luck := rng.random()) < 0.15:
        kept *= np.exp(rng.normal(size=count))
    elif luck < 0.27:
        sizes = np.bincount(classes, minlength=count)
        kept /= np.maximum(sizes, np.median(sizes[sizes > 0]) / 2)
    return frame.assign(label=classes)[rng.random(len(frame)) < (kept / kept.max())[classes]]


def _thinned(frame: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """All classes but the largest become rare."""
    sizes = frame["label"].value_counts()
    kept = log_uniform(rng, 0.02, 0.3) * sizes.iloc[0] / (sizes.sum() - sizes.iloc[0] + 1)
    return frame[(frame["label"] == sizes.index[0]).to_numpy() | (rng.random(len(frame)) < kept)]


def _with_long_tail(frame: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """The classes' sizes become about log-normal."""
    classes = pd.factorize(frame["label"])[0]
    kept = np.exp(rng.uniform(0.3, 1.4) * (rng.normal(size=classes.max() + 1) - 0.7))
    return frame[rng.random(len(frame)) < kept[classes]]
