"""A new batch never takes the place of answers that are not yet in the table."""

from pathlib import Path

from sslcli.arrays import UNLABELED
from sslcli.budget.answers.label_studio import is_export
from sslcli.budget.answers.reader import Answer, read_answer_file
from sslcli.budget.pool import Pool
from sslcli.dataset.cells import as_text
from sslcli.dataset.columns import columns_named, fold
from sslcli.dataset.recipe import KEY_COLUMN
from sslcli.dataset.table import Table
from sslcli.errors import NoRowsError, SslError
from sslcli.formats.atomic import check_writable
from sslcli.wording import counted


def refuse_overwriting(pool: Pool, output: Path | None, *, by_check: bool = False) -> None:
    """Stop unless a batch can take the place of `output` without losing anybody's work."""
    if output is None:
        return
    check_writable(output)
    if not output.is_file() or not output.stat().st_size:
        return
    if by_check and _is_unedited_check_list(pool, output):
        return
    if pool.table.origin.is_at(output):
        raise SslError(f"{output} is the input, and a batch holds only some rows. Give -o another name.")
    try:
        waiting = _unmerged(pool, read_answer_file(output))
    except SslError:
        raise SslError(
            f"{output} exists and may hold answers: ssl cannot read it as a batch of {pool.table.name}. "
            "Delete it, or give -o another name."
        ) from None
    if waiting:
        count = counted(len(waiting), "answer")
        raise SslError(
            f"{output} holds {count} not yet merged into {pool.table.name} (first: {waiting[0].place}).\n"
            "Run `ssl merge` on it first, delete it, or give -o another name."
        )


def _unmerged(pool: Pool, file: Table) -> list[Answer]:
    """Raises SslError where that cannot be told."""
    candidates = [*file.recipe.columns.label, "label", pool.column]
    column = next((name for name in candidates if columns_named(file, name)), pool.column)
    if not (columns_named(file, KEY_COLUMN) or columns_named(file, column)):
        return []
    vocabulary = pool.vocabulary()
    answers = list(filter(vocabulary.is_answer, pool.answers_of(file, column)))
    if is_export(file):
        column = pool.column
    elif not answers:
        # Somebody may have answered in a column of their own, beside the empty one.
        names = file.data.column_names
        for beside in names[names.index(columns_named(file, column)[0]) + 1 :]:
            answers += filter(vocabulary.is_answer, pool.answers_of(file, beside))
    if not answers or fold(column) != fold(pool.column):
        return answers
    meant = vocabulary.meant(answers, as_typed=True)
    codes = [vocabulary.code_of(meant.get(answer.text, answer.text)) for answer in answers]
    return [
        answer
        for answer, code, rows in zip(answers, codes, pool.finder.find(answers, file), strict=True)
        if code == UNLABELED or code not in pool.column_labels.codes[rows]
    ]


def _is_unedited_check_list(pool: Pool, output: Path) -> bool:
    """Whether `output` is an earlier result of `check` that nobody has edited, however old its labels are."""
    added = pool.check_columns
    try:
        data = read_answer_file(output).data
    except SslError as error:
        return isinstance(error, NoRowsError)  # nothing looked wrong last time
    ours = {KEY_COLUMN, pool.column, *added}
    if not ours <= set(data.column_names) <= {*ours, *pool.own_columns}:
        return False
    return as_text(data[added[0]]).to_pylist() == as_text(data[pool.column]).to_pylist()
