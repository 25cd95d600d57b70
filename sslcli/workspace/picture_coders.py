"""For `--embed`: which model reads the picture columns, and what is said of pictures that it cannot read."""

from pathlib import Path

import numpy as np

from sslcli.arrays import Mask
from sslcli.dataset.table import Table
from sslcli.embeddings.model_files import is_hub_name, split_revision
from sslcli.embeddings.picture_model import PICTURE_MODELS, PREPROCESSOR
from sslcli.embeddings.sentence_model import SENTENCE_MODELS
from sslcli.pictures.cells import Picture, Pictures
from sslcli.pictures.decoding import fault_of
from sslcli.wording import counted, printable

MOST_NAMED = 10


def reads_pictures(model: str, may_ask_hub: bool) -> bool:
    """Whether a model that --embed names is one for pictures, and not for sentences."""
    if (folder := Path(model).expanduser()).is_dir():
        return (folder / PREPROCESSOR).is_file()
    if not (is_hub_name(model) and PICTURE_MODELS.is_installed) or SENTENCE_MODELS.cached(model):
        return False
    if PICTURE_MODELS.cached(model) or split_revision(model)[0] in PICTURE_MODELS.defaults:
        return True
    from huggingface_hub import hf_hub_download

    name, revision = split_revision(model)
    try:
        return may_ask_hub and bool(hf_hub_download(name, PREPROCESSOR, revision=revision))
    except Exception:  # whatever it is, fetching it as a sentence model will say
        return False


def unread_note(table: Table, column: str, is_unread: Mask) -> str:
    pictures, rows = Pictures.of(table, column), np.flatnonzero(is_unread)
    faults = [_fault(pictures[row], table.place(row)) for row in rows[:MOST_NAMED]]
    more = f"; and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    return (
        f"Could not read {counted(len(rows), 'picture')} of {printable(column)!r}, and such rows get no "
        f"pseudo-label: {'; '.join(faults)}{more}."
    )


def _fault(picture: Picture | None, place: str) -> str:
    if picture is None:
        return f"{place} has none"
    name = printable(picture.name, 200) or "the picture"
    return f"{name} ({place}) {fault_of(picture) or 'could not be read'}"
