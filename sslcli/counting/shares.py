"""A table's class shares, from whichever of its labels and audited rows are a random sample."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.confidence.accuracy import NoEstimate
from sslcli.counting.audit_answers import Audit
from sslcli.counting.estimate import Groups, Sample, count_classes, count_tags
from sslcli.counting.given_sample import given_sample
from sslcli.dataset.labels.labels import codes_among
from sslcli.dataset.stems import our_stems
from sslcli.errors import SslError, UsageError
from sslcli.progress import step
from sslcli.wording import counted
from sslcli.workspace.workspace import Workspace

ADVISED_SAMPLE = 150  # random rows that fix a share to eight points either way, with no help from a model
FEW_ROWS = 30


class ClassShare(TypedDict):
    """The figures are None where no random sample reaches the rows."""

    name: str
    share: float | None
    low: float | None
    high: float | None
    rows: int | None
    known: int  # rows that have this label, given or audited


@dataclass(frozen=True)
class Evidence:
    names: tuple[str, ...]
    known: Ints  # a class or UNLABELED for each row
    samples: dict[str, Sample]  # by their basis: "random labels", "random sample" or "audit"
    notes: tuple[str, ...]
    members: Mask | None = None  # where `names` are tags, rows are known by their sets: the rows of this

    def shares(self, groups: Groups | None = None) -> list[list[ClassShare]]:
        """For each group, or for the whole table as one, every class in the order of `names`."""
        groups = groups or Groups(np.zeros(len(self.known), np.intp), 1)
        samples, rows = list(self.samples.values()), np.flatnonzero(self.known != UNLABELED)
        if self.members is None:
            counts = count_classes(self.known, len(self.names), samples, groups)
            tally = groups.tally(self.known, len(self.names))
        else:
            counts = count_tags(self.known, self.members, samples, groups)
            tally = groups.sums(rows, self.members[self.known[rows]].astype(float))
        figures = np.stack([counts.estimate, counts.low, counts.high], axis=2)
        known = tally.astype(int).tolist()
        return [
            [_class_share(name, size, *each) for name, *each in zip(self.names, *group, strict=True)]
            for size, *group in zip(groups.sizes[:, 0].tolist(), figures.tolist(), known, strict=True)
        ]


def _class_share(name: str, size: float, figures: list[float], known: int) -> ClassShare:
    rows, low, high = figures
    if np.isnan(rows):
        return {"name": name, "share": None, "low": None, "high": None, "rows": None, "known": known}
    share, low, high = (round(each / size, 6) for each in figures)
    return {"name": name, "share": share, "low": low, "high": high, "rows": round(rows), "known": known}


def gather_evidence(workspace: Workspace, audit: Audit | None = None, is_random: bool = False) -> Evidence:
    """Pseudo-labels are never counted. `is_random` is the user's word on the given labels."""
    labels = workspace.labels[0] if workspace.labels else None
    given = labels.codes if labels else np.full(workspace.table.data.num_rows, UNLABELED)
    names, known, samples = (labels.tags or labels).names if labels else (), given, {}
    members = labels.tags.members if labels and labels.tags else None
    notes = audit.notes if audit else ()
    if audit:
        names, members, known = audit.names, audit.members, np.where(given == UNLABELED, audit.answers, given)
        if len(audit.sample.rows):
            samples["audit"] = audit.sample
    if (known != UNLABELED).all():
        return Evidence(names, known, {}, notes, members)

    reason = "no row has a label"
    # An audit that was merged is among the labels, and must not count twice.
    if audit and (given[audit.answers != UNLABELED] != UNLABELED).any():
        reason = "the audit was not drawn uniformly"
    elif (given != UNLABELED).any():
        try:
            with step("Counting the classes"):
                found = given_sample(workspace, is_random)
        except SslError as error:
            # An audit needs no features or links, which a labeled output may have lost.
            if not samples or isinstance(error, UsageError):
                raise
            found = NoEstimate(str(error))
        if isinstance(found, NoEstimate):
            reason = found.reason
        else:
            samples[found.basis] = found.sample.with_classes(len(names))
    return Evidence(names, known, samples, (*notes, *_cautions(workspace, known, samples, reason)), members)


def shares_of(workspace: Workspace, names: Sequence[str]) -> tuple[list[ClassShare | None], tuple[str, ...]]:
    """For a page about a labeled table: the share of each of its classes where one is known, and notes."""
    try:
        evidence = gather_evidence(workspace)
    except SslError as error:
        return [None] * len(names), (f"The classes' shares are unknown. {error}",)
    found = {code: each for code, each in enumerate(evidence.shares()[0]) if each["share"] is not None}
    if evidence.members is not None:
        codes = codes_among(names, evidence.names, workspace.options.case_sensitive).tolist()
    else:
        codes = workspace.labels[0].codes_of(names) if found else [UNLABELED] * len(names)
    return list(map(found.get, codes)), evidence.notes


def _cautions(workspace: Workspace, known: Ints, samples: dict[str, Sample], reason: str) -> list[str]:
    column = next(iter(workspace.label_columns), "label")
    table = "TABLE" if column == "label" else f"TABLE --label {shlex.quote(column)}"
    advice = (
        f"label and merge a random sample: ssl select {table} --strategy random --budget {ADVISED_SAMPLE} "
        "-o batch.csv"
    )
    # An audit of tags draws tags, and so few of its rows are a random sample of rows.
    if our_stems(workspace.table) and not any(labels.tags for labels in workspace.labels):
        advice = (
            f"fill in an audit: ssl audit {table} --uniform --budget {ADVISED_SAMPLE} -o audit.csv, "
            f"and then ssl count {table} audit.csv. Or {advice}"
        )
    if not samples:
        return [f"The classes' shares are unknown, since {reason}. To measure them, {advice}"]
    notes, classes = [], np.concatenate([sample.classes for sample in samples.values()])
    if skipped := int(np.sum(classes == UNLABELED)):
        notes.append(
            f"{counted(skipped, 'row')} of the random sample had no answer. "
            "The intervals allow for such rows being of any class, so answering them narrows them."
        )
    if "audit" in samples and len(samples) == 1:
        is_missed = (known == UNLABELED) & ~samples["audit"].rest
        is_missed[samples["audit"].rows] = False
        if missed := int(is_missed.sum()):
            notes.append(
                f"No audit reaches the {counted(missed, 'row')} with no label or inferred class, so the "
                "intervals allow for any class there. Label without --min-confidence, and audit that."
            )
    if len(classes) < FEW_ROWS:
        notes.append(
            f"The random sample has only {counted(len(classes), 'row')}. To narrow the intervals, {advice}"
        )
    return notes
