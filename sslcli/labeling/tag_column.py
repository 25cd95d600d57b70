"""What a labeling command does with a column of tags."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from sslcli.arrays import UNLABELED, Mask
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.labels import Labels, class_key
from sslcli.dataset.table import Table
from sslcli.labeling.summary import ClassCounts, LabelSummary, summary_of, with_rounds_and_fallback
from sslcli.labeling.withholding import withheld
from sslcli.options import ColumnOptions, LabelingOptions
from sslcli.registry.choice import Choice
from sslcli.tags.claims import TagClaims, run_tags
from sslcli.tags.methods import Learn, learner, takes_tags
from sslcli.tags.output import Tagged, decide_tags, with_tags
from sslcli.tags.task import TagTask

if TYPE_CHECKING:
    from sslcli.labeling.model_maker import ModelMaker


def fill_tags(
    table: Table,
    labels: Labels,
    stem: str,
    task: TagTask,
    choice: Choice,
    options: LabelingOptions,
    maker: "ModelMaker | None",
    unread: Mapping[str, Mask],
) -> tuple[Table, LabelSummary]:
    assert labels.tags
    source = choice.method.source
    claims = run_tags(learner(choice.method, choice.settings, _earlier_method(task)), task)
    if maker:
        claims = replace(claims, inference=maker.learn_tags(labels, claims, source))
    inference = claims.inference
    blank = withheld(inference, unread, 0.5)
    tagged = decide_tags(
        labels, labels.tags.names, inference.probabilities, claims.tagger, source, blank, options
    )
    tagged = replace(tagged, pseudo=with_rounds_and_fallback(tagged.pseudo, inference))
    summary = _summary(labels, claims, tagged)
    summary["notes"] += _offered_notes(tagged.names, table.recipe.columns)
    return with_tags(table, labels, stem, tagged), summary


def _earlier_method(task: TagTask) -> Learn | None:
    """That of the pseudo-labels which `self-train` finds in the table."""
    earlier = task.side.earlier
    if earlier is None or earlier.method is None or not takes_tags(earlier.method):
        return None
    settings = {name: value for name, value in earlier.settings.items() if name != "seed"}
    earlier.method.check(settings)
    return learner(earlier.method, settings)


def _summary(labels: Labels, claims: TagClaims, tagged: Tagged) -> LabelSummary:
    is_given, truth = labels.codes != UNLABELED, claims.task.held_out_tags
    found = truth & claims.tagger.chosen(claims.inference.held_out)
    counts = (tagged.marks[is_given], tagged.marks[~is_given], truth, found)
    summary = summary_of(
        labels,
        claims,
        tagged.pseudo,
        ClassCounts(tagged.names, *(each.sum(axis=0) for each in counts)),
        "tag",
    )
    summary["details"]["thresholds"] = dict(
        zip(tagged.names, claims.tagger.thresholds.astype(float).round(4).tolist(), strict=True)
    )
    summary["tags"] = claims.grades
    return summary


def _offered_notes(names: tuple[str, ...], options: ColumnOptions) -> list[str]:
    known = {class_key(name, options.case_sensitive) for name in names}
    missing = [name for name in options.classes if class_key(name, options.case_sensitive) not in known]
    return [f"No row has the tag {listing(missing)}, so none was given it. Tag a few such rows."] * bool(
        missing
    )
