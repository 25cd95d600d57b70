"""`audit`: a random sample of the pseudo-labeled rows, as a batch whose answers `certify` reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.budget import BUDGET
from sslcli.budget.answers.batch import Batch, BatchSummary, configuration_lines, tag_instructions
from sslcli.budget.audits.evidence import Evidence
from sslcli.budget.audits.forecast import AuditForecast, forecasts
from sslcli.budget.audits.promise import USUAL_LEVEL, Promise
from sslcli.budget.audits.ranking import Ranking
from sslcli.budget.audits.reading import read_answers
from sslcli.budget.audits.recall import RecallAudit
from sslcli.budget.audits.sample import MAX_AUDIT_ROWS, Step, drawn_rows, round_text
from sslcli.budget.pool import Pool
from sslcli.budget.pseudo_labeled import Audit, asked_in
from sslcli.dataset.recipe import Stage
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.labeling.review import objection_to_labels
from sslcli.wording import counted, printable
from sslcli.workspace.description import note_lines

_LABELS_TO_AIM_BY = 10
_WORTH_TELLING = 0.9  # of this audit's reading in all, for another size to be named


@dataclass(frozen=True)
class Options:
    budget: int
    promise: Promise = field(default_factory=Promise)  # what the rows are drawn to show
    is_uniform: bool = False

    def __post_init__(self) -> None:
        BUDGET.check(self.budget)


class Reading(TypedDict):
    audited: int
    marked: int  # about how many rows would then be left to read


class Summary(BatchSummary):
    separator: str | None  # for tags, which are then what is drawn and counted here, but for `asked`
    pseudo_labeled: int
    sampled: int
    asked: int
    round: int
    sampled_before: int
    uniform: int  # of `sampled`, those drawn from all rows
    precision: float | None
    forecast: list[AuditForecast]
    rows_needed: int | None  # per class or of one class, where there is no forecast
    reading: list[Reading]  # for a recall: after this audit, and after one of a better size


def run(pool: Pool, options: Options, earlier: Sequence[Table] = ()) -> Batch[Summary]:
    """The batch shows no pseudo-label, which would sway the person toward agreeing with it."""
    answered = read_answers(pool, earlier, options.promise, pool.options.classes)
    promise, evidence, pseudo = answered.promise, answered.evidence, answered.audit.pseudo
    population, method, notes = pseudo.population, answered.method, list(answered.notes)
    size = min(options.budget, population.size - len(evidence.rows))
    if size > MAX_AUDIT_ROWS:
        raise UsageError(f"An audit takes at most {MAX_AUDIT_ROWS:,} rows at a time. Lower --budget.")
    if not size:
        raise SslError(f"Every row of {pool.table.name} has been audited. Run `ssl certify`.")
    objection = None if earlier or promise.recall else objection_to_labels(pool, pseudo.sources)
    is_whole = not (promise.find or promise.per_class)
    # Aiming goes by the confidence, so it needs labels that vouch for it, or answers.
    is_blind = not earlier and (objection is not None or pseudo.is_given.sum() < _LABELS_TO_AIM_BY)
    is_uniform = options.is_uniform or bool(is_blind and is_whole)
    is_census = size == population.size - len(evidence.rows)
    steps = (Step(size),) if is_uniform or is_census else method.next_round(evidence, size)
    audit = answered.audit.grown(steps)

    drawn = drawn_rows(audit.draws)[len(evidence.rows) :]
    new = drawn[asked_in(audit, len(audit.rounds) - 1)[drawn]]
    asked = new[np.sort(np.unique(population.groups[new], return_index=True)[1])]
    if not len(asked):
        raise SslError("The rows drawn are all copies of rows that were audited. Raise --budget.")
    if len(steps) > 1:
        # The order of the steps would give the pseudo-labels away.
        asked = asked[np.argsort(pool.finder.keys_of(pseudo.rows[asked]))]
    if objection:
        notes.append(f"There is no forecast, since {objection.reason}. This audit will show.")
    if unanswered := int(evidence.unanswered.sum()):
        notes.append(
            f"Of the earlier rows, {unanswered:,} have no answer here. `ssl certify` needs every batch, "
            "and counts such rows as wrong."
        )
    is_counted = (pseudo.codes != UNLABELED) | (not pseudo.has_tags)
    foresees = not (earlier or objection)
    summary: Summary = {
        "command": "audit",
        **pool.describe(),
        "column": pool.column,
        "separator": tags.separator if (tags := pool.column_labels.notation.tags) else None,
        "pseudo_labeled": int(is_counted.sum()),
        "sampled": int(is_counted[drawn].sum()),
        "asked": len(asked),
        "round": len(audit.rounds),
        "sampled_before": int(is_counted[evidence.rows].sum()),
        "uniform": sum(
            int(is_counted[each.rows].sum()) for each in audit.draws[-len(steps) :] if each.step.is_uniform
        ),
        "precision": promise.precision,
        "forecast": forecasts(Ranking.of(population), size, promise.precision, is_uniform)
        if foresees and is_whole and promise.precision
        else [],
        "rows_needed": method.rows_needed(evidence)
        if foresees and not (is_whole or promise.recall)
        else None,
        "reading": _reading(method, evidence, size) if isinstance(method, RecallAudit) else [],
        "format": None,
        "configuration": None,
    }
    summary["notes"] += notes
    rows, stage = pseudo.rows[asked], Stage("audit", None, _record(audit, promise))
    return Batch(pool.batch_of(rows, [stage]), summary, rows, pool.offered(answered.vocabulary.names))


def _reading(method: RecallAudit, evidence: Evidence, size: int) -> list[Reading]:
    found: list[Reading] = [{"audited": size, "marked": int(method.forecast(evidence, [size])[0])}]
    best = method.further(evidence)
    if best and sum(best) < _WORTH_TELLING * (size + found[0]["marked"]):
        found.append({"audited": best[0], "marked": best[1]})
    return found


def _record(audit: Audit, promise: Promise) -> dict[str, Any]:
    """What `certify` could not work out from the rows travels with them."""
    pseudo = audit.pseudo
    if len(audit.rounds) == 1 and promise == Promise(USUAL_LEVEL) and not audit.seed:
        if audit.rounds[0] == (Step(pseudo.population.size),):
            return {}
        if pseudo.population.round_behind(asked_in(audit, 0), 0) == audit.rounds[0]:
            return {}
    more = {
        "table": pseudo.population.mark,
        "seed": audit.seed,
        "withheld": pseudo.has_withheld,
        **promise.settings,
    }
    return {"rounds": list(map(round_text, audit.rounds))} | {
        name: each for name, each in more.items() if each
    }


def describe(summary: Summary) -> Iterator[str]:
    noun = "tag" if summary["separator"] else "row"
    drew = summary["sampled"]
    total = counted(
        summary["pseudo_labeled"], "inferred tag" if summary["separator"] else "pseudo-labeled row"
    )
    if before := summary["sampled_before"]:
        yield f"audit: drew {drew:,} more of {total}, which makes {before + drew:,}."
    else:
        yield f"audit: drew {drew:,} of {total}."
    if aimed := drew - summary["uniform"]:
        level = summary["precision"]
        yield f"Of these, {aimed:,} come from the {noun}s that decide a precision of {level:g}."
    if summary["separator"]:
        yield f"The batch has {counted(summary['asked'], 'row')}. {tag_instructions(summary['separator'])}"
    elif summary["asked"] < drew:
        yield f"Identical rows are listed once, which leaves {summary['asked']:,}."
    if summary["forecast"]:
        yield "If the confidence is right, three in four audits of this size certify at least:"
    for each in summary["forecast"]:
        again = aimed and each["precision"] != summary["precision"]
        yield f"  at --precision {each['precision']:g}, {_about(each['kept'], noun)}" + (
            ", if `ssl audit` gets that option" if again and each["kept"] else ""
        )
    for at, reading in enumerate(summary["reading"]):
        start = (
            f"--budget {reading['audited']} would leave"
            if at
            else "If the probabilities are right, it leaves"
        )
        yield f"{start} {_about(reading['marked'], 'marked row')} to read{', which is less in all' * at}."
    if (summary["rows_needed"] or 0) > drew:
        yield f"If the confidence is right, it will take about {summary['rows_needed']:,} rows or more."
    yield (
        f"Fill in {printable(summary['column'])!r} on every row, since a skipped one counts as wrong. "
        f"Then run `ssl certify` on this same table{', with all the batches' * bool(before)}."
    )
    yield from configuration_lines(summary)
    yield from note_lines(summary["notes"])


def _about(rows: int, noun: str) -> str:
    unit = 10 ** max(0, len(str(rows)) - 2)
    return f"about {counted(rows // unit * unit, noun)}" if rows else "nothing"
