"""Softmax over the last axis. Loading scipy.special's would take as long as labeling a small table."""

import numpy as np

from sslcli.arrays import Floats

# exp() of less than this is subnormal in float32, which slows every later product down many times.
_LEAST_LOGIT = -60
_SHORT_AXIS = 32


def log_softmax(logits: Floats) -> Floats:
    shifted = np.maximum(logits - _most(logits), _LEAST_LOGIT)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def softmax(logits: Floats) -> Floats:
    powers = np.exp(np.maximum(logits - _most(logits), _LEAST_LOGIT))
    return powers / powers.sum(axis=-1, keepdims=True)


def _most(logits: Floats) -> Floats:
    """numpy is many times slower along a short axis than across it."""
    if logits.shape[-1] > _SHORT_AXIS:
        return logits.max(axis=-1, keepdims=True)
    return np.ascontiguousarray(np.moveaxis(logits, -1, 0)).max(axis=0)[..., None]


def best_two(scores: Floats) -> tuple[Floats, Floats]:
    """Each row's best score, and its second best."""
    ordered = np.partition(scores, -2)
    return ordered[..., -1], ordered[..., -2]


def margins(scores: Floats) -> Floats:
    best, second = best_two(scores)
    return best - second
