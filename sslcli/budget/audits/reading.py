"""An audit's answers, read against its table and a promise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.budget.answers.superseding import before_merging
from sslcli.budget.answers.vocabulary import Vocabulary
from sslcli.budget.audits.evidence import Evidence
from sslcli.budget.audits.precision import PrecisionAudit
from sslcli.budget.audits.promise import Promise
from sslcli.budget.audits.recall import RecallAudit
from sslcli.budget.pool import Pool, by_row
from sslcli.budget.pseudo_labeled import Audit, PseudoLabeled, audit_behind, is_audit
from sslcli.dataset.added import read_probability
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.requirements import refuse_tags
from sslcli.dataset.labels.sought import OTHER
from sslcli.dataset.stems import our_stems, stem_columns
from sslcli.dataset.table import Table
from sslcli.errors import SslError, nearest_hint


@dataclass(frozen=True)
class Answered:
    """Arrays have an entry for each row that the audit is about, and codes are the vocabulary's."""

    pool: Pool
    audit: Audit
    promise: Promise
    vocabulary: Vocabulary
    answers: Ints  # UNLABELED where there is none, or they contradict each other
    disputed: dict[int, str] = field(default_factory=dict)  # those rows of the table, with their names
    notes: list[str] = field(default_factory=list)

    @cached_property
    def guesses(self) -> Ints:
        pseudo = self.audit.pseudo
        return np.array([*map(self.vocabulary.parts.code_of, pseudo.names), UNLABELED])[pseudo.codes]

    @cached_property
    def sought(self) -> int:
        name, known = self.promise.find or "", self.vocabulary.names
        if (code := self.vocabulary.code_of(self.pool.column_labels.notation.name_of(name))) == UNLABELED:
            hint = nearest_hint(name, known) or f" Its classes are {listing(known)}."
            raise SslError(f"--find: {self.pool.table.name} has no class {name!r}.{hint}")
        return code

    @cached_property
    def confirms(self) -> Mask:
        """Whether the answer bears the pseudo-label out."""
        agrees, other = self.vocabulary.holds(self.answers, self.guesses), self.vocabulary.code_of(OTHER)
        # From positives alone, `label --find` writes `other` for every class but the one that is sought.
        if self.promise.find and other != self.sought and len(self.pool.column_labels.names) == 1:
            agrees |= (self.guesses == other) & (self.answers != self.sought)
        return agrees & (self.answers != UNLABELED) & (self.guesses != UNLABELED)

    @cached_property
    def evidence(self) -> Evidence:
        is_answered = self.answers != UNLABELED
        agrees = self.answers == self.sought if self.promise.recall else self.confirms
        return Evidence(self.audit.draws, is_answered & agrees, is_answered & ~agrees)

    @cached_property
    def scores(self) -> Floats:
        """Each row's probability of the class that is sought, as it was before any answer."""
        pseudo, start = self.audit.pseudo, f"{self.pool.stem}_p_"
        # Merging sets the answered rows' probabilities, and a ranking that knows the answers proves nothing.
        for column in stem_columns(pseudo.table, self.pool.stem) if pseudo.table is self.pool.table else ():
            if (
                column.startswith(start)
                and self.vocabulary.code_of(column.removeprefix(start)) == self.sought
            ):
                return read_probability(pseudo.table, column)[pseudo.rows]
        scores = np.where(self.guesses == self.sought, pseudo.confidence, 1 - pseudo.confidence)
        return np.where(self.guesses == UNLABELED, 0.5, scores)

    @cached_property
    def method(self) -> PrecisionAudit | RecallAudit:
        promise, pseudo = self.promise, self.audit.pseudo
        if promise.recall:
            given = pseudo.is_given & (self.pool.column_labels.codes == self.sought)
            return RecallAudit(self.scores, int(given.sum()), promise.recall)
        assert promise.precision
        about = self.guesses == self.sought if promise.find else self.guesses != UNLABELED
        if not about.any():
            what = f"the pseudo-label {promise.find!r}" if promise.find else "a pseudo-label"
            raise SslError(
                f"No row of {self.pool.table.name} has {what}, so there is no precision to certify."
            )
        codes = (
            np.unique(pseudo.population.codes[about]).tolist() if promise.find or promise.per_class else None
        )
        return PrecisionAudit(pseudo.population, promise.precision, codes)


def read_answers(
    pool: Pool, files: Sequence[Table], asked: Promise, new_classes: Sequence[str] = ()
) -> Answered:
    """With no files, the audit is still to be drawn."""
    if asked.find or asked.recall:
        refuse_tags(pool.column_labels, "--find" if asked.find else "--recall")
    if not files:
        promise = asked.settled(Promise(), pool.options.find)
        pseudo = PseudoLabeled(pool, with_withheld=bool(promise.recall))
        vocabulary = pool.vocabulary([*pseudo.names, *new_classes])
        return Answered(
            pool, Audit(pseudo, pool.seed), promise, vocabulary, np.full(len(pseudo.rows), UNLABELED)
        )

    # If the answers were merged first, the audit is about the pseudo-labels that they superseded.
    listed = pool.find(files)
    earlier = before_merging(pool.table, pool.stem) if pool.stem in our_stems(pool.table) else None
    audit = audit_behind(pool, None if earlier and is_audit(pool, files, listed) else earlier, files, listed)
    vocabulary = pool.vocabulary([*audit.pseudo.names, *new_classes])
    matches, notes = pool.read(files, vocabulary, new_classes)
    answered = [found for found in matches if not vocabulary.is_marker(found.answer.text)]
    vocabulary.admit([found.answer for found in answered])
    answers, disputed = np.full(pool.table.data.num_rows, UNLABELED), {}
    for row, found in by_row(answered).items():
        first, *others = {vocabulary.code_of(each.answer.text) for each in found}
        if others:
            disputed[row] = found[0].answer.row_name
        else:
            answers[row] = first
    promise = asked.settled(audit.aim, pool.options.find)
    return Answered(pool, audit, promise, vocabulary, answers[audit.pseudo.rows], disputed, notes)
