"""The class that --find names, among a column's labels."""

from dataclasses import replace

import pyarrow as pa

from sslcli.arrays import UNLABELED
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.notation import Notation
from sslcli.errors import SslError, nearest_hint

OTHER = "other"


def sought_code(labels: Labels, name: str) -> int:
    """UNLABELED if no row has the class yet."""
    return labels.codes_of([name])[0]


def require_sought(labels: Labels, name: str) -> int:
    if (code := sought_code(labels, name)) == UNLABELED:
        known = f" Its classes are {listing(labels.names)}." if labels.names else ""
        raise SslError(
            f"--find: no row of {labels.column!r} has the label {name!r}."
            f"{nearest_hint(name, labels.names) or known} `ssl select --find` searches for the first."
        )
    return code


def with_other(labels: Labels) -> Labels:
    """Labels of one class get a second, for all other rows. Its name is text, so both are written as text."""
    if len(labels.names) != 1:
        return labels
    name = labels.notation.name_of(labels.names[0])
    names = (name, f"not {name}" if name.casefold() == OTHER else OTHER)
    return replace(labels, names=names, values=pa.array(names), notation=Notation(), is_mixed=False)
