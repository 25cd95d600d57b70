"""The rows that get no pseudo-label, however sure the method is."""

from collections.abc import Mapping

import numpy as np

from sslcli.arrays import Mask
from sslcli.confidence.inference import Inference


def withheld(inference: Inference, unread: Mapping[str, Mask], no_idea: float) -> tuple[str, Mask | None]:
    """Their source, and the rows. Those whose picture is `unread` get the probability `no_idea`, in place."""
    unreached = None if inference.has_fallback else inference.unreached
    if not (is_unread := np.any(list(unread.values()), axis=0)).any():
        return "unreached", unreached
    inference.probabilities[is_unread] = no_idea
    if unreached is None or not (unreached & ~is_unread).any():
        return "unreadable", is_unread
    return "unreached", unreached | is_unread
