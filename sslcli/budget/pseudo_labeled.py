"""The pseudo-labeled rows of a table, and the audit of them that some answers belong to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.audits.promise import Promise
from sslcli.budget.audits.sample import Draw, Population, Round, Step, drawn_rows, parse_round, uniform_rows
from sslcli.budget.pool import Match, Pool
from sslcli.dataset.added import AUDITED, read_output
from sslcli.dataset.cells import as_text
from sslcli.dataset.labels.labels import class_key
from sslcli.dataset.stems import our_stems
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.tags.output import read_tagged

UNCERTIFIED = "uncertified"  # the source of a pseudo-label that `certify` withheld


class PseudoLabeled:
    """The rows that an audit is about. Arrays here have an entry for each of `rows`.

    An audit of tags is about each tag that was given out, so a row has an entry for each of its tags. Like
    copies, they share an answer. A row with no tag has one entry with no code, so that it can be counted.
    """

    def __init__(self, pool: Pool, table: Table | None = None, *, with_withheld: bool = False) -> None:
        """`table` is the pool's, as it was earlier. A class that is sought may hide in withheld rows too."""
        table, stems = table or pool.table, our_stems(pool.table)
        if pool.stem not in stems:
            fix = "Name their column with --label or --prefix." if stems else "Run `ssl label` on it first."
            raise SslError(f"{table.name} has no pseudo-labels in a column {pool.stem + '_pseudo'!r}. {fix}")
        guesses, pseudo = read_output(table, pool.stem, pool.options.case_sensitive)
        self.table, self.sources = table, pseudo.source_names
        # An earlier audit's answers are neither asked about again nor withheld.
        self.is_given = pseudo.is_given | (np.array(self.sources) == AUDITED)[pseudo.source]
        self.has_tags = guesses.tags is not None
        if self.has_tags:
            tagged = read_tagged(table, pool.stem, pool.options.case_sensitive)
            entries = np.column_stack([tagged.marks, ~tagged.marks.any(axis=1)]) & ~self.is_given[:, None]
            self.rows, codes = np.nonzero(entries)
            self.names, self.codes = tagged.names, np.where(codes < len(tagged.names), codes, UNLABELED)
            confidence = tagged.probabilities[self.rows, self.codes] * (self.codes != UNLABELED)
            spelled = [*(class_key(name, pool.options.case_sensitive) for name in self.names), ""]
        else:
            self.rows = np.flatnonzero(((guesses.codes != UNLABELED) | with_withheld) & ~self.is_given)
            self.names, self.codes = guesses.names, guesses.codes[self.rows]
            confidence = pseudo.confidence[self.rows]
            # The cells and not the names that they stand for, since stored audits were drawn from those.
            spelled = [*(class_key(cell, False) for cell in as_text(guesses.values).to_pylist()), ""]
        if not len(self.rows):
            raise SslError(f"{table.name} has no pseudo-labels: every row is given or withheld.")
        self.has_withheld = not self.has_tags and bool((self.codes == UNLABELED).any())
        self.confidence = confidence.astype(np.float64).round(4)
        keys = pool.finder.keys
        self.population = Population(
            [keys[row] for row in self.rows], [spelled[code] for code in self.codes], self.confidence
        )


@dataclass(frozen=True)
class Audit:
    """The rounds drawn so far."""

    pseudo: PseudoLabeled
    seed: int
    rounds: Sequence[Round] = ()
    draws: Sequence[Draw] = ()
    aim: Promise = field(default_factory=Promise)
    left_out: Sequence[int] = ()  # the rounds, from 1, that no file of answers is about

    def grown(self, steps: Round) -> "Audit":
        draws = self.pseudo.population.draw([steps], self.seed, self.draws)
        return Audit(self.pseudo, self.seed, [*self.rounds, steps], draws, self.aim)


def is_audit(pool: Pool, files: Sequence[Table], listed: list[Match]) -> bool:
    """Whether the answers are to an audit of the pseudo-labels as they are now."""
    try:
        return bool(audit_behind(pool, None, files, listed).draws)
    except SslError:
        return False


def sample_behind(pool: Pool, pseudo: PseudoLabeled, files: Sequence[Table], listed: list[Match]) -> Ints:
    """The rows of the audit that are a simple random sample of the pseudo-labeled ones."""
    audit = audit_behind(pool, pseudo.table, files, listed)
    rows, drawn = audit.pseudo.rows, uniform_rows(audit.draws)
    # A row with several tags has several chances to be drawn. Only that of its first counts.
    return np.intersect1d(pseudo.rows, rows[drawn[np.diff(rows, prepend=-1)[drawn] > 0]])


def audit_behind(pool: Pool, table: Table | None, files: Sequence[Table], listed: list[Match]) -> Audit:
    """Any answers but an audit's say nothing about the other rows, and are refused."""
    records = [stage.settings for file in files for stage in file.recipe.stages if stage.command == "audit"]
    record = max(records, key=lambda each: len(_rounds_in(each)), default={})
    pseudo = PseudoLabeled(pool, table, with_withheld=record.get("withheld") is True)
    try:
        return _recognized(pool, pseudo, record, files, listed)
    except SslError:
        # The recipe that would have said so may be lost.
        if record or len(pseudo.rows) == np.sum(~pseudo.is_given):
            raise
        return _recognized(pool, PseudoLabeled(pool, table, with_withheld=True), record, files, listed)


def _rounds_in(record: dict[str, Any]) -> list[Round]:
    """A batch records its own round and all before it. In format 1, that is one uniform round."""
    texts = record.get("rounds", [record.get("budget")])
    rounds = list(map(parse_round, texts)) if isinstance(texts, list) else []
    return [steps for steps in rounds if steps] if all(rounds) else []


def _recognized(
    pool: Pool, pseudo: PseudoLabeled, record: dict[str, Any], files: Sequence[Table], listed: list[Match]
) -> Audit:
    table, population = pool.table, pseudo.population
    names = " and ".join(file.name for file in files)
    again = "Pass the table that was audited, or draw a new sample with `ssl audit`."
    if {UNCERTIFIED, AUDITED} & set(pseudo.sources):
        again = "That table is certified already: pass the one that was audited."
    elif len(files) > 1:
        again += " Batches belong together only if each was drawn with --after all the earlier ones."
    audited = np.zeros(table.data.num_rows, bool)
    audited[pseudo.rows] = True
    for found in listed:
        if not audited[found.rows].any():
            fault = "has no pseudo-label there" if found.rows else "is not in it"
            raise SslError(
                f"{names} is not an audit of {table.name} as it is now: the row "
                f"{found.answer.row_name or 'with no key'} ({found.answer.place}) {fault}.\n{again}"
            )

    def rows_in(matches: list[Match]) -> Mask:
        return np.isin(pseudo.rows, [row for found in matches for row in found.rows])

    seed, is_listed = record.get("seed", 0 if record else pool.seed), rows_in(listed)
    audit = Audit(pseudo, seed if isinstance(seed, int) else pool.seed, aim=Promise.recorded_in(record))
    for steps in _rounds_in(record):
        audit = audit.grown(steps)
    # Batches that have lost their recipe are known by their rows.
    while (rest := is_listed & ~population.with_copies(drawn_rows(audit.draws))).any():
        parts = [rest & rows_in(pool.find([file])) for file in files] if len(files) > 1 else []
        tries = (
            population.round_behind(part, audit.seed, audit.draws) for part in [*parts, rest] if part.any()
        )
        # Any rows at all are part of an audit of every row.
        left = population.size - len(drawn_rows(audit.draws))
        census = (Step(left),) if 2 * rest.sum() >= left and not record else None
        if not (found_round := next(filter(None, tries), census)):
            break
        audit = audit.grown(found_round)
    if rest.any() or not audit.draws or record.get("table", population.mark) != population.mark:
        raise SslError(
            f"{names} is not the sample that `ssl audit` draws from {table.name}: its rows were chosen "
            f"another way, over half are missing, an earlier batch is left out, or the table was edited or "
            f"labeled again since.\n{again}"
        )
    left_out = [
        number + 1
        for number in range(len(audit.rounds))
        if (asked := asked_in(audit, number)).any() and not (asked & is_listed).any()
    ]
    return Audit(pseudo, audit.seed, audit.rounds, audit.draws, audit.aim, left_out)


def asked_in(audit: Audit, number: int) -> Mask:
    """The rows that a round's batch is about: its own and their copies, unless an earlier batch was."""
    copies = audit.pseudo.population.with_copies
    own = copies(drawn_rows([draw for draw in audit.draws if draw.round == number]))
    return own & ~copies(drawn_rows([draw for draw in audit.draws if draw.round < number]))
