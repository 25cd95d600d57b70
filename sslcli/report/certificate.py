"""The section that a certified table's page opens with."""

from collections.abc import Iterator, Sequence

import numpy as np

from sslcli.arrays import UNLABELED, Mask
from sslcli.budget.audits.betting import RISK
from sslcli.budget.audits.statement import SHARE_UNITS, ClassFindings, Statement, imbalance
from sslcli.dataset.list_cells import NO_TAG
from sslcli.numerics.intervals import wilson_interval
from sslcli.report.findings import Outcome
from sslcli.report.markup import Markup, table, tag
from sslcli.wording import counted, plural


def certificate_section(
    statement: Statement, outcome: Outcome, keys: Sequence[str], uncertified: Mask
) -> Markup:
    """`keys` are the statement's names for the outcome's classes."""
    promise, found = statement.promise, [statement.classes.get(key, ClassFindings()) for key in keys]
    kept = np.bincount(outcome.entries(outcome.inferred)[0], minlength=len(keys)).tolist()
    classes = [
        (name, count + each.withheld, count)
        for name, count, each in zip(outcome.names, kept, found, strict=True)
    ]
    # A class that has no row left is not among the table's, but its rows are among those withheld.
    gone = int(uncertified.sum()) - sum(each.withheld for each in found) if outcome.marks is None else 0
    warning = None if promise.find else imbalance([*classes, ("others", gone, 0)], plural(outcome.noun))
    rows = [
        (outcome.names[code], f"{kept[code]:,}", f"{found[code].withheld:,}", *_measured(found[code]))
        for code in outcome.largest_first
        if outcome.marks is None or outcome.names[code] != NO_TAG
    ]
    header = (outcome.noun, "pseudo-labels", "withheld", "audited precision", "share of all rows")
    return tag(
        "section",
        tag("h2", "Certificate"),
        tag("p", _promise(statement, outcome), class_="promise"),
        *([tag("p", warning, class_="warning")] if warning else []),
        *(tag("p", line) for line in _account(statement, outcome, found, int(uncertified.sum()))),
        table(header, rows, "classes"),
        tag(
            "p",
            "The promise takes the audit's answers as the truth. The other figures are estimates with 95% "
            "intervals; the precisions may flatter a little, since the same answers chose the cut-off.",
            class_="hint",
        ),
        class_="certificate",
    )


def _promise(statement: Statement, outcome: Outcome) -> str:
    promise = statement.promise
    sentence = f"With {1 - RISK:.0%} probability, {promise.sentence(outcome.marks is not None)}."
    if promise.recall:
        return sentence
    # Where the audit reached every row above the cut-off, the promise holds and only answers are left.
    if not (len(outcome.inferred) or any(each.checked for each in statement.classes.values())):
        return f"No pseudo-label is certified at a precision of {100 * (promise.precision or 0):g}%."
    return sentence


def _account(
    statement: Statement, outcome: Outcome, found: list[ClassFindings], uncertified: int
) -> Iterator[str]:
    promise, (checked, agreed) = statement.promise, statement.overall
    skipped = f" Of these, {statement.unanswered:,} had no answer, which counts against the promise."
    drawn = counted(statement.sampled, "row" if outcome.marks is None else "tag")
    yield (
        f"The audit drew {drawn} at random, and the table holds its answers."
        + skipped * bool(statement.unanswered)
    )
    if len(outcome.inferred) and not promise.recall:
        kept = counted(
            len(outcome.entries(outcome.inferred)[0]),
            "pseudo-label" if outcome.marks is None else "inferred tag",
        )
        yield f"The promise is about the {kept} in the table and the audited rows, taken together."
        if outcome.marks is not None:
            yield "A row may have further tags. Nothing is promised of those, nor of whole sets."
    above = sum(each.checked for each in found), sum(each.agreed for each in found)
    if above[0] and not (promise.recall or promise.per_class):
        yield f"Audited accuracy above the cut-off: {_rate(*above)}."
    if checked:
        yield f"Audited accuracy of all pseudo-labels, before certifying: {_rate(checked, agreed)}."
    if promise.recall:
        yield "Nothing is promised of the other classes, nor of how many marked rows are right."
    earlier = int(np.sum(outcome.codes[~outcome.is_known] == UNLABELED)) - uncertified
    yield f"Withheld as uncertified: {counted(uncertified, 'row')}." + (
        f" Another {earlier:,} had no pseudo-label to begin with." if earlier else ""
    )


def _measured(found: ClassFindings) -> tuple[str, str]:
    share, low, high = (each / SHARE_UNITS for each in (found.share, found.low, found.high))
    return (
        _rate(found.checked, found.agreed) if found.checked else "-",
        f"{share:.1%} ({low:.1%} to {high:.1%})" if share >= 0 else "-",
    )


def _rate(checked: int, agreed: int) -> str:
    low, high = wilson_interval(agreed, checked)
    return f"{agreed / checked:.1%} ({low:.1%} to {high:.1%}), {agreed:,} of {checked:,}"
