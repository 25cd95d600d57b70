"""Writing answers into the label column, for `merge` and `annotate`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from sslcli.arrays import UNLABELED, Ints
from sslcli.budget import ON_CONFLICT
from sslcli.budget.answers.agreement import Agreement, agreement_lines, agreement_of
from sslcli.budget.answers.hiding import hiding_notes
from sslcli.budget.answers.label_cells import with_labels
from sslcli.budget.answers.respelling import may_be_respelled
from sslcli.budget.answers.skipping import left_blank
from sslcli.budget.answers.superseding import as_given, keeping_guesses, stems_of
from sslcli.budget.answers.vocabulary import Vocabulary
from sslcli.budget.pool import Match, Pool, by_row
from sslcli.budget.pseudo_labeled import is_audit
from sslcli.dataset.columns import match_columns
from sslcli.dataset.notation import label_texts
from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.options import ColumnOptions
from sslcli.wording import counted
from sslcli.workspace.workspace import override, settle

_NAMED = 5  # conflicts or keys in a message

Vote = TypedDict("Vote", {"class": str, "place": str})


@dataclass(frozen=True)
class MergeRules:
    new_classes: tuple[str, ...] = ()  # not typos, whatever they look like
    on_conflict: str = "stop"
    skip_unknown: bool = False

    def __post_init__(self) -> None:
        ON_CONFLICT.check(self.on_conflict)


class RowReference(TypedDict):
    key: str
    place: str


class Conflict(RowReference):
    existing: str | None
    answers: list[Vote]
    result: str | None


class MergedClass(TypedDict):
    name: str
    merged: int
    new: bool


class Merged(TypedDict):
    column: str
    answers: int
    blank: int
    skipped: int  # rows that a person saw and left blank
    unreached: int  # rows that nobody got to
    merged: int
    already: int
    given: int
    classes: list[MergedClass]
    has_tags: bool  # whether those are tags
    on_conflict: str
    agreement: Agreement | None
    conflicts: list[Conflict]
    unknown: list[RowReference]
    notes: list[str]


@dataclass(frozen=True)
class Merge(Result[Merged]):
    codes: Ints  # each row's class afterward, or UNLABELED
    skipped: Ints  # the rows that were seen and left blank


def merge_answers(pool: Pool, files: Sequence[Table], rules: MergeRules, in_place: bool) -> Merge:
    """The table with the answers in its label column.

    Written `in_place`, the only options that it gains are those that hide columns.
    """
    labels, vocabulary = pool.column_labels, pool.vocabulary(rules.new_classes)
    stems = stems_of(pool, vocabulary)
    # After `zero-shot` or `transfer`, a class such as 01 may be known from the pseudo-labels alone.
    for stem in stems:
        for name in filter(may_be_respelled, label_texts(pool.table, f"{stem}_pseudo")[0]):
            vocabulary.add(name)
    matches: list[Match] = []
    respelled: list[str] = []
    skipped: set[int] = set()
    unreached: set[int] = set()
    for file in files:
        own, notes = pool.read([file], vocabulary, rules.new_classes)
        seen, unseen = left_blank(file, own)
        matches, respelled = matches + own, respelled + notes
        skipped, unreached = skipped | seen, unreached | unseen
    answered = [found for found in matches if not vocabulary.is_marker(found.answer.text)]
    unknown = [found for found in answered if not found.rows]
    if unknown and not rules.skip_unknown:
        raise SslError(
            f"{_unknown_keys(unknown, pool)} Nothing was merged.\nIf the rows were edited or removed, pass "
            "--skip-unknown; if the batch was made with --id or --label, pass the same here."
        )
    vocabulary.admit([found.answer for found in answered if found.rows])

    agreement = agreement_of(_votes(answered, vocabulary))

    codes = np.full(len(labels.codes), UNLABELED, np.int32)
    conflicts, unsettled, already = [], [], 0
    for row, answers in by_row(answered).items():
        votes = Counter(vocabulary.code_of(found.answer.text) for found in answers)
        existing = int(labels.codes[row])
        if set(votes) == {existing}:
            already += 1
            continue
        chosen, settled = _decide(votes, existing, rules.on_conflict)
        codes[row] = UNLABELED if chosen == existing else chosen
        if len(votes) > 1 or existing != UNLABELED:
            conflicts.append(_conflict(pool, vocabulary, row, answers, chosen))
            if not settled:
                unsettled.append(conflict_text(conflicts[-1]))
    if unsettled:
        raise SslError(
            f"{counted(len(unsettled), 'conflict')}, so nothing was merged: {_first(unsettled)}.\n"
            + "".join(f"{line}\n" for line in agreement_lines(agreement))
            + "Correct the answers, or pass --on-conflict skip, majority or replace."
        )

    table = with_labels(pool.table, pool.column, codes, vocabulary.names)
    labeled = np.where(codes == UNLABELED, labels.codes, codes)
    for stem in stems:
        if answered:
            table = keeping_guesses(
                table, stem, labeled, afresh=stem == pool.stem and is_audit(pool, files, matches)
            )
        table = as_given(table, stem, labeled, vocabulary)
    recipe, typed = pool.original.recipe, pool.typed_options
    match_columns(pool.table, typed.ignore, "--ignore")
    guessed = pool.options.label if typed.guess else ()  # the column that the guesses are at
    if not in_place:
        # The batch may be all that knows the cells to be tags.
        separator = None if labels.notation.has_lists else pool.options.tags
        typed = replace(typed, label=typed.label or guessed, tags=separator or typed.tags)
        recipe = replace(recipe, columns=settle(pool.original, typed))
    else:
        hiding = ColumnOptions(label=guessed, ignore=typed.ignore, guess=typed.guess)
        recipe = replace(recipe, columns=override(recipe.columns, hiding))
    written, known = codes[codes != UNLABELED], len((labels.tags or labels).names)
    # A row that somebody else answered is settled, or disputed and worth asking about again.
    settled_rows = {*by_row(answered), *np.flatnonzero(labels.codes != UNLABELED).tolist()}
    skipped -= settled_rows
    summary: Merged = {
        "column": pool.column,
        "answers": len(answered),
        "blank": len(matches) - len(answered),
        "skipped": len(skipped),
        "unreached": len(unreached - skipped - settled_rows),
        "merged": len(written),
        "already": already,
        "given": int(np.count_nonzero(labeled != UNLABELED)),
        "classes": [
            {
                "name": vocabulary.parts.names[code],
                "merged": int(vocabulary.holds(written, code).sum()),
                "new": code >= known,
            }
            for code in sorted(vocabulary.parts_in(written))
        ],
        "has_tags": labels.tags is not None,
        "on_conflict": rules.on_conflict,
        "agreement": agreement,
        "conflicts": conflicts,
        "unknown": [{"key": each.answer.row_name, "place": each.answer.place} for each in unknown],
        "notes": [
            *pool.table.notes,
            *labels.notes,
            *respelled,
            *[f"Added the column {pool.column!r}."] * pool.adds_label,
            *hiding_notes(pool.original.recipe.columns, recipe.columns),
        ],
    }
    return Merge(replace(table, recipe=recipe), summary, labeled, np.array(sorted(skipped), np.intp))


def _votes(answered: Sequence[Match], vocabulary: Vocabulary) -> list[dict[str, int]]:
    """For each row, what each person said. Copies count once, and two choices at once not at all."""
    said: dict[int, dict[str, set[int]]] = {}
    for found in answered:
        if found.rows:
            people = said.setdefault(found.rows[0], {})
            people.setdefault(found.answer.person, set()).add(vocabulary.code_of(found.answer.text))
    return [{name: own.pop() for name, own in row.items() if len(own) == 1} for row in said.values()]


def _decide(votes: Counter[int], existing: int, rule: str) -> tuple[int, bool]:
    """The class that the row ends with, and whether the rule covers the case."""
    leader, count = votes.most_common(1)[0]
    if len(votes) == 1 and (existing == UNLABELED or rule == "replace"):
        return leader, True
    if rule == "majority" and existing == UNLABELED and 2 * count > votes.total():
        return leader, True
    return existing, rule in ("skip", "majority")


def _conflict(pool: Pool, vocabulary: Vocabulary, row: int, answers: list[Match], chosen: int) -> Conflict:
    existing = pool.column_labels.codes[row]
    return {
        "key": answers[0].answer.row_name,
        "place": f"{pool.table.name}, {pool.table.place(row)}",
        "existing": None if existing == UNLABELED else vocabulary.names[existing],
        "answers": [{"class": each.answer.text, "place": each.answer.place} for each in answers],
        "result": None if chosen == UNLABELED else vocabulary.names[chosen],
    }


def conflict_text(conflict: Conflict) -> str:
    existing = "" if conflict["existing"] is None else f" is labeled {conflict['existing']!r} and"
    said = " and ".join(f"{each['class']!r} ({each['place']})" for each in conflict["answers"][:_NAMED])
    return f"{conflict['key']} ({conflict['place']}){existing} was answered {said}"


def _unknown_keys(unknown: Sequence[Match], pool: Pool) -> str:
    named = [f"{each.answer.row_name or 'no key'} ({each.answer.place})" for each in unknown]
    count = "1 answer fits" if len(named) == 1 else f"{len(named):,} answers fit"
    return f"{count} no row of {pool.table.name}: {_first(named)}."


def _first(texts: Sequence[str]) -> str:
    return "; ".join(texts[:_NAMED]) + (f"; and {len(texts) - _NAMED:,} more" if len(texts) > _NAMED else "")
