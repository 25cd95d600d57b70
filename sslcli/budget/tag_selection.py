"""Which rows are most worth tagging next."""

from dataclasses import dataclass, replace

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.budget.answers.tag_vocabulary import TagVocabulary
from sslcli.budget.pool import Pool
from sslcli.budget.selection import Search, Selection, select_rows
from sslcli.confidence.accuracy import Estimate
from sslcli.confidence.task import Task
from sslcli.tags.claims import doubt_of, run_tags
from sslcli.tags.methods import blend
from sslcli.tags.task import GivenTags


@dataclass(frozen=True)
class TagSuggestions:
    """For every row of the table."""

    marks: Mask  # by the vocabulary's tags
    confidence: Floats  # in the whole set
    accuracy: Estimate | None


def select_tag_rows(
    pool: Pool, vocabulary: TagVocabulary, codes: Ints, size: int, strategy: str, barred: Mask
) -> tuple[Selection, TagSuggestions | None]:
    """`codes` are each row's set in the vocabulary, which may grow meanwhile."""
    members = vocabulary.members()
    is_present = members[np.unique(codes[codes != UNLABELED])].any(axis=0)
    task = pool.tag_task.with_labels(given := GivenTags.of(codes, members[:, is_present]))
    search = Search(lacks_class=not is_present.all(), keys_of=pool.finder.keys_of)
    suggestions = None
    if given.can_be_learned and strategy != "random":
        claims = run_tags(blend, task)
        probabilities, marks = claims.inference.probabilities, np.zeros((task.size, len(is_present)), bool)
        marks[:, is_present], confidence = claims.tagger.decided(probabilities)
        accuracy = claims.accuracy if isinstance(claims.accuracy, Estimate) else None
        suggestions = TagSuggestions(marks, confidence, accuracy)
        doubt = doubt_of(probabilities)
        search = replace(search, doubt=doubt / doubt.max())
    selection = select_rows(
        Task(given.without_tags(), task.inputs, task.seed), size, strategy, barred, search
    )
    return selection, suggestions
