"""`ssl predict`: label new rows with a saved model.

`run` takes a table in memory, and `stream` one of any size.
"""

from collections.abc import Iterator

from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.labeling import prediction
from sslcli.labeling.prediction import Batches, Prediction, PredictionSummary, Writer
from sslcli.labeling.summary_text import MOST_CLASSES, headline
from sslcli.models.distributed import Cluster
from sslcli.models.model import Model
from sslcli.options import ColumnOptions, LabelingOptions
from sslcli.wording import counted, first_few, printable
from sslcli.workspace.description import note_lines

MOST_FINDINGS = 6  # lines about drift


def run(
    table: Table, model: Model, columns: ColumnOptions, options: LabelingOptions
) -> Result[PredictionSummary]:
    whole = Prediction(model, table, columns, options)
    return Result(next(whole.label([table])), _with_age_note(whole.summary(), model))


def stream(
    batches: Batches, model: Model, columns: ColumnOptions, options: LabelingOptions, output: Writer | Cluster
) -> PredictionSummary:
    return _with_age_note(prediction.stream(batches, model, columns, options, output), model)


def describe(summary: PredictionSummary) -> Iterator[str]:
    for column in summary["labels"]:
        kept = f", kept {counted(column['given'], 'given label')}" if column["given"] else ""
        yield headline("predict", column, kept)
        largest = sorted(column["classes"], key=lambda each: (-each["labeled"], each["name"]))
        classes = (f"{printable(each['name'])} {each['labeled']:,}" for each in largest)
        yield f"{'Tags' if column['has_tags'] else 'Classes'}: {first_few(classes, MOST_CLASSES)}."
        if confidence := column["confidence"]:
            yield f"Confidence: mean {confidence['mean']:.2f}, median {confidence['median']:.2f}."
        yield from note_lines(column["notes"])
    for each in summary["drift"][:MOST_FINDINGS]:
        where = "" if each["column"] is None else f" in {printable(each['column'])!r}"
        yield f"Drift{where}: {each['what']}."
    if (unshown := len(summary["drift"]) - MOST_FINDINGS) > 0:
        yield f"And {counted(unshown, 'more change')}; --summary FILE lists them all."
    yield from note_lines(summary["notes"])


def _with_age_note(summary: PredictionSummary, model: Model) -> PredictionSummary:
    if model.reference is None and model.encoder.uses:
        summary["notes"].append("This older model cannot notice drift. Train it again for that.")
    return summary
