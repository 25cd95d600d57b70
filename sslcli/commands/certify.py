"""`certify`: the pseudo-labels that an audit vouches for, with the others withheld."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Mask
from sslcli.budget.audits.betting import RISK
from sslcli.budget.audits.certified_table import certified_table
from sslcli.budget.audits.evidence import Evidence
from sslcli.budget.audits.promise import Promise
from sslcli.budget.audits.reading import Answered, read_answers
from sslcli.budget.audits.sample import drawn_rows, uniform_rows
from sslcli.budget.audits.statement import SHARE_UNITS, ClassFindings, Statement, imbalance, with_statement
from sslcli.budget.pool import Pool
from sslcli.counting.audit_answers import read_audit
from sslcli.counting.shares import ClassShare
from sslcli.counting.shares import Evidence as Counted
from sslcli.dataset.labels.labels import class_key
from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.wording import aligned, counted, listed, plural, printable
from sslcli.workspace.description import CommandSummary, note_lines


@dataclass(frozen=True)
class Options:
    promise: Promise
    new_classes: tuple[str, ...] = ()  # not typos, whatever they look like


class KeptClass(TypedDict):
    name: str
    pseudo_labeled: int
    kept: int
    cutoff: float | None  # the least confidence kept


class Further(TypedDict):
    rows: int  # more audited rows
    kept: int  # about the least that they would keep in all; for a recall, about how many they leave marked


class Summary(CommandSummary):
    column: str
    precision: float | None
    recall: float | None
    per_class: bool
    find: str | None
    has_tags: bool  # if so, a pseudo-label is one tag of one row, and so is all that is sampled or kept
    probability: float
    cutoff: float | None  # for a recall, a probability of the class
    pseudo_labeled: int
    kept: int  # above the cut-off; for a recall, the marked rows that have no answer
    withheld: int
    audited: int  # rows that hold an answer, copies included
    rounds: int
    uniform: bool  # whether every row had the same chance
    sampled: int
    right: int  # for a recall: of the class
    wrong: int
    unanswered: int
    kept_if_unanswered_are_right: int
    disputed: list[str]
    audit_rows_needed: int | None
    more_rows_needed: int | None
    further: Further | None
    classes: list[KeptClass]
    answers: list[str]  # the files


def run(pool: Pool, options: Options, files: Sequence[Table]) -> Result[Summary]:
    """`files` hold the answers to every round of the audit so far, in any order."""
    answered = read_answers(pool, files, options.promise, options.new_classes)
    audit, promise, evidence, method = answered.audit, answered.promise, answered.evidence, answered.method
    if audit.left_out:
        raise SslError(
            f"The audit has {len(audit.rounds)} batches, and none of the files holds answers to batch "
            f"{audit.left_out[0]}. Pass all of them: leaving one out would hide its errors."
        )
    chosen = method.chosen(evidence)
    table, withheld = certified_table(answered, chosen)
    kept, at_best = chosen, chosen
    if promise.recall:
        kept = chosen & ~evidence.yes
        cutoff = _least(answered.scores[kept & ~evidence.unanswered])
        kindly = Evidence(audit.draws, evidence.yes, evidence.failed)
        at_best = method.chosen(kindly) & ~evidence.yes
    else:
        cutoff = _least(audit.pseudo.confidence[kept])
        at_best = method.chosen(evidence.hopeful) if evidence.unanswered.any() else kept
    needed, sampled = method.rows_needed(evidence), len(evidence.rows)
    further = method.further(evidence)
    disputed = np.isin(audit.pseudo.rows, list(answered.disputed))
    is_about = (audit.pseudo.codes != UNLABELED) | (not audit.pseudo.has_tags)
    summary: Summary = {
        "command": "certify",
        **pool.describe(),
        "column": pool.column,
        "precision": promise.precision,
        "recall": promise.recall,
        "per_class": promise.per_class,
        "find": promise.find,
        "has_tags": audit.pseudo.has_tags,
        "probability": 1 - RISK,
        "cutoff": cutoff,
        "pseudo_labeled": int(is_about.sum()),
        "kept": int(kept.sum()),
        "withheld": int(withheld.sum()),
        "audited": len(np.unique(audit.pseudo.rows[answered.answers != UNLABELED])),
        "rounds": len(audit.rounds),
        "uniform": all(draw.step.is_uniform for draw in audit.draws),
        "sampled": int(is_about[evidence.rows].sum()),
        "right": int((evidence.sampled & evidence.yes).sum()),
        "wrong": int((evidence.sampled & (evidence.no | disputed) & is_about).sum()),
        "unanswered": int((evidence.unanswered & ~disputed & is_about).sum()),
        "kept_if_unanswered_are_right": int(at_best.sum()),
        "disputed": list(dict.fromkeys(answered.disputed.values())),
        "audit_rows_needed": needed and sampled + needed,
        "more_rows_needed": needed,
        "further": {"rows": further[0], "kept": further[1]} if further else None,
        "classes": [] if promise.recall else _classes(answered, kept),
        "answers": [file.name for file in files],
        "notes": [*pool.table.notes, *answered.notes],
    }
    if promise.recall and (unreached := int(np.sum(~audit.pseudo.is_given)) - len(kept)):
        summary["notes"].append(
            f"The audit left out {counted(unreached, 'row')} with no pseudo-label, so all those are marked "
            "too. `ssl audit --find` draws from them as well."
        )
    if promise.recall and not summary["uniform"]:
        summary["notes"].append(
            "Most of this audit was drawn for a precision, and says little of recall. Use `ssl audit --find`."
        )
    shares = _shares(pool, files, options.new_classes)
    statement = _statement(answered, withheld, shares, summary)
    return Result(
        with_statement(table, pool.column, pool.stem, statement, pool.options.case_sensitive), summary
    )


def _statement(
    answered: Answered, withheld: Mask, shares: dict[str, ClassShare], summary: Summary
) -> Statement:
    audit, promise, evidence, pool = answered.audit, answered.promise, answered.evidence, answered.pool
    guesses, is_answered = answered.guesses, answered.answers != UNLABELED
    classes = {answered.vocabulary.parts.code_of(each["name"]): each for each in summary["classes"]}
    findings = {}
    for code, name in enumerate(answered.vocabulary.parts.names):
        cutoff = classes[code]["cutoff"] if promise.per_class and code in classes else summary["cutoff"]
        if promise.recall:
            is_of = answered.scores >= cutoff if cutoff is not None and code == answered.sought else False
        else:
            is_of = guesses == code if not promise.find or code == answered.sought else False
        # Only a step that reached down to the cut-off drew evenly from the rows above it.
        floor = 0 if promise.recall else cutoff
        rows = drawn_rows([draw for draw in audit.draws if floor is not None and draw.step.floor <= floor])
        rows = rows[(is_of & is_answered)[rows] & (audit.pseudo.confidence[rows] >= (floor or 0))]
        share = [shares[name]["share"], shares[name]["low"], shares[name]["high"]] if name in shares else []
        findings[class_key(name, pool.options.case_sensitive)] = ClassFindings(
            len(rows),
            int(evidence.yes[rows].sum()),
            int(np.sum(withheld & (guesses == code))),
            *(round(SHARE_UNITS * each) for each in share if each is not None),
        )
    uniform = uniform_rows(audit.draws)
    uniform = uniform[(is_answered & (guesses != UNLABELED))[uniform]]
    overall = len(uniform), int(answered.confirms[uniform].sum())
    return Statement(promise, summary["sampled"], summary["unanswered"], overall, findings)


def _shares(pool: Pool, files: Sequence[Table], new_classes: Sequence[str]) -> dict[str, ClassShare]:
    """As `count` gives them, from the audit alone."""
    audit, given = read_audit(pool, files, new_classes), pool.column_labels.codes
    known = np.where(given == UNLABELED, audit.answers, given)
    samples = {"audit": audit.sample} if len(audit.sample.rows) else {}
    return {
        each["name"]: each for each in Counted(audit.names, known, samples, (), audit.members).shares()[0]
    }


def _least(scores: Floats) -> float | None:
    return float(scores.min()) if len(scores) else None


def _classes(answered: Answered, kept: Mask) -> list[KeptClass]:
    pseudo = answered.audit.pseudo
    return [
        {
            "name": name,
            "pseudo_labeled": int((is_of := pseudo.codes == code).sum()),
            "kept": int((kept & is_of).sum()),
            "cutoff": _least(pseudo.confidence[kept & is_of]),
        }
        for code, name in enumerate(pseudo.names)
    ]


def describe(summary: Summary) -> Iterator[str]:
    promise = Promise(summary["precision"], summary["recall"], summary["per_class"], summary["find"])
    sentence = printable(promise.sentence(summary["has_tags"]), 300)
    claim = f"With {summary['probability']:.0%} probability, {sentence}."
    yield from (_recall_lines if promise.recall else _precision_lines)(summary, claim)
    if summary["disputed"]:
        yield f"Answers that contradict each other count as wrong: {listed(summary['disputed'])}."
    if summary["unanswered"]:
        skipped, best = (
            counted(summary["unanswered"], "tag" if summary["has_tags"] else "row"),
            summary["kept_if_unanswered_are_right"],
        )
        if promise.recall:
            yield f"{skipped} had no answer, which counts as a miss. Answering could leave {best:,} marked."
        else:
            yield (
                f"{skipped} had no answer, which counts as wrong. "
                f"Answering them could keep up to {best:,} pseudo-labels."
            )
    yield from _way_forward(summary)
    yield from note_lines(summary["notes"])


def _recall_lines(summary: Summary, claim: str) -> Iterator[str]:
    marked, rows = summary["kept"], counted(summary["pseudo_labeled"], "unlabeled row")
    yield f"certify: of {rows}, {marked:,} are marked as {printable(summary['find'])!r} and still to be read."
    yield claim
    yield f"Of {counted(summary['sampled'], 'audited row')}, {summary['right']:,} were of that class."
    if marked:
        yield "They have the source `marked`. Once they are read, the search may stop."
    elif not summary["notes"]:
        yield "The given and audited rows are enough for that, so the search may stop."


def _precision_lines(summary: Summary, claim: str) -> Iterator[str]:
    has_tags, noun = summary["has_tags"], "tag" if summary["has_tags"] else "class"
    total = counted(summary["pseudo_labeled"], "inferred tag" if has_tags else "pseudo-label")
    classes = [each for each in summary["classes"] if each["pseudo_labeled"]]
    if not summary["kept"]:
        level = f"{100 * (summary['precision'] or 0):g}%"
        yield (
            f"certify: this audit cannot certify {level} precision, "
            f"so {summary['withheld']:,} of {total} are withheld."
        )
    else:
        floor = f", from {'probability' if has_tags else 'confidence'} {summary['cutoff']:g} up" * (
            not summary["per_class"]
        )
        yield f"certify: kept {summary['kept']:,} of {total}{floor}."
        yield claim
        if has_tags:
            yield "A row may have further tags. One that keeps no tag is left blank."
    sampled = counted(summary["sampled"], "audited tag" if has_tags else "audited row")
    yield (
        f"Of {sampled}, {summary['right']:,} agreed and "
        f"{summary['wrong']:,} did not. The answers are in the output, with the source `audited`."
    )
    if not summary["uniform"]:
        yield "The audit favored some rows, so that is not the accuracy of the whole table."
    if summary["kept"] and summary["per_class"]:
        rows = [
            (each["name"], each["pseudo_labeled"], each["kept"], each["cutoff"] or "-") for each in classes
        ]
        yield from aligned([(noun, "pseudo-labels", "kept", "from confidence"), *rows])
    warning = imbalance(
        [(each["name"], each["pseudo_labeled"], each["kept"]) for each in classes], plural(noun)
    )
    if warning and not summary["find"]:
        yield (
            warning if summary["per_class"] else f"{warning} `ssl audit --per-class` audits for each {noun}."
        )


def _way_forward(summary: Summary) -> Iterator[str]:
    after = "".join(f" --after {shlex.quote(name)}" for name in summary["answers"])
    further = summary["further"]
    if needed := further["rows"] if further else summary["more_rows_needed"]:
        more = counted(needed, "more audited row")
        gain = "certify more classes" if summary["kept"] else "certify some"
        if further and summary["recall"]:
            gain = f"leave about {further['kept']:,} marked, which is less to read in all"
        elif further:
            gain = f"keep {further['kept']:,} or more"
        flags = (
            f"--precision {summary['precision']:g}"
            if summary["precision"]
            else f"--recall {summary['recall']:g}"
        )
        flags += " --per-class" * summary["per_class"]
        flags += f" --find {shlex.quote(summary['find'])}" if summary["find"] else ""
        yield f"It would take about {more} to {gain}:"
        yield printable(f"  ssl audit TABLE --budget {needed} {flags}{after}", 2000)
    elif not (summary["recall"] or summary["kept_if_unanswered_are_right"]):
        yield (
            "More audited rows are unlikely to help, as too few rows look precise enough. "
            "Lower --precision, or merge these answers and label again."
        )
