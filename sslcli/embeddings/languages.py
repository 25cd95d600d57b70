"""Which sentence model knows a column's language, judged by how its tokenizer cuts up a sample."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.dataset.arrow import as_arrow
from sslcli.embeddings.model_files import is_hub_name, split_revision
from sslcli.embeddings.sentence import loaded
from sslcli.embeddings.sentence_config import MODULES, POOLING
from sslcli.embeddings.sentence_model import ENGLISH, MULTILINGUAL, SENTENCE_MODELS
from sslcli.errors import SslError
from sslcli.numerics.reduction import sample_rows

SAMPLE_TEXTS = 300
SAMPLE_CHARACTERS = 400
MOST_OTHER_SCRIPT = 0.05  # of the texts
MOST_SPLIT_WORDS = 0.4  # of those in small letters. Even medical English has 0.3, and other languages 0.6 up
MOST_UNREAD = 0.25  # of the texts, that a model mostly has no tokens for
# Capitals mark names, which are no sign of a language. Nor are the parts of addresses and tags.
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,}(?=[,.;:!?]*(?!\S))")


def model_for(texts: pa.Array, named: str | None = None) -> str:
    """The `named` model, else the default one for these texts, made ready. It must be able to read them."""
    sample = _sample(texts)
    model = fetch(named or (ENGLISH if _is_english(sample) else MULTILINGUAL))
    if (share := _unread_share(model, sample)) > MOST_UNREAD:
        advice = f" Name a model for their language, such as {MULTILINGUAL}."
        raise SslError(
            f"{split_revision(model)[0]} does not know the writing of {share:.0%} of the texts, "
            f"and would give them nearly one code.{advice * (split_revision(model)[0] != MULTILINGUAL)}"
        )
    return model


def fetch(named: str) -> str:
    model = SENTENCE_MODELS.fetch(named)
    folder = SENTENCE_MODELS.folder(model)
    # The first release downloaded the pooling's file, and not those of the other modules.
    if is_hub_name(model) and (folder / POOLING).exists() and not (folder / MODULES).exists():
        with suppress(SslError):
            SENTENCE_MODELS.download(model)
    return model


def _sample(texts: pa.Array) -> list[str]:
    filled = texts.filter(pc.cast(pc.binary_length(texts), pa.bool_()))
    sample = filled.take(as_arrow(sample_rows(len(filled), SAMPLE_TEXTS, 0)))
    return list(pc.utf8_slice_codeunits(sample, 0, SAMPLE_CHARACTERS).to_pylist())


def _is_english(sample: list[str]) -> bool:
    cells = as_arrow(sample)
    letters, latin = (pc.count_substring_regex(cells, each).to_pylist() for each in (r"\pL", r"\p{Latin}"))
    if np.sum(np.array(letters) > 2 * np.array(latin)) > MOST_OTHER_SCRIPT * len(sample):
        return False
    return _split_share(sample) <= MOST_SPLIT_WORDS


def _split_share(sample: list[str]) -> float:
    words = [word for text in sample for word in _PLAIN_WORD.findall(text) if word.islower()]
    reader = loaded(fetch(ENGLISH))
    marks = len(reader.tokens([""])[0])
    # A few odd words among names prove nothing.
    return sum(len(ids) > marks + 1 for ids in reader.tokens(words)) / max(len(words), len(sample), 1)


def _unread_share(model: str, sample: list[str]) -> float:
    reader = loaded(model)
    unknown = {reader.tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
    marks = len(reader.tokens([""])[0])
    unread = [2 * sum(each in unknown for each in ids) > len(ids) - marks for ids in reader.tokens(sample)]
    return sum(unread) / max(len(unread), 1)
