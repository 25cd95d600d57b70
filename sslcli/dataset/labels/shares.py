"""The option --class-shares."""

import math
import re

import numpy as np

from sslcli.arrays import UNLABELED, Floats
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.labels import Labels
from sslcli.errors import SslError, UsageError, nearest_hint


def parse_class_shares(text: str, labels: Labels) -> Floats:
    """Read `a=0.9,b=0.1`. Classes left out split what remains; with none left out, any scale will do."""
    # The last "=" before a number ends a name, so that names may hold commas.
    entry = r"(.+?)=\s*([0-9]*\.?[0-9]+(?:[eE]-?[0-9]+)?)\s*(%?)\s*(?:,|$)"
    entries = re.findall(entry, text)
    if not entries or re.sub(entry, "", text).strip():
        raise UsageError(f"--class-shares takes CLASS=SHARE pairs, such as a=0.9,b=0.1; got {text!r}.")
    shares = np.zeros(len(labels.names))
    codes = labels.codes_of(name for name, *_ in entries)
    for (name, number, percent), code in zip(entries, codes, strict=True):
        if code == UNLABELED:
            hint = nearest_hint(name.strip(), labels.names) or f" Its classes are {listing(labels.names)}."
            raise SslError(f"--class-shares: column {labels.column!r} has no class {name.strip()!r}.{hint}")
        if shares[code] or not 0 < float(number) < math.inf:
            raise UsageError(f"--class-shares needs one share above 0 for {name.strip()!r}.")
        shares[code] = float(number) / (100 if percent else 1)
    if (missing := shares == 0).any():
        if shares.sum() > 1 - 1e-9:
            left_out = listing(name for name, absent in zip(labels.names, missing, strict=True) if absent)
            raise SslError(f"--class-shares leaves nothing for {left_out}. Give every class a share.")
        shares[missing] = (1 - shares.sum()) / missing.sum()
    return shares / shares.sum()
