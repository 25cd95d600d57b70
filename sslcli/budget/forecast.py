"""What an audit is likely to certify, told before anybody spends time on it.

It takes the confidence at its word and uses no answer, so a precision chosen from it keeps its guarantee.
"""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.budget.certificates import certified_cutoff

PRECISIONS = (0.95, 0.9, 0.8)
_FLOORS = (0.5, 0.7, 0.8, 0.9, 0.95)  # for --min-confidence
_WORTH_A_RERUN = 1.2
_MOST_ROWS = 200_000  # beyond this, the share kept no longer depends on the table's size


@dataclass(frozen=True)
class Forecast:
    precision: float
    kept: int
    min_confidence: float | None = None  # a floor under which the same audit would keep clearly more
    kept_with_min_confidence: int | None = None


def forecasts(confidence: Floats, size: int) -> list[Forecast]:
    ranked = np.sort(confidence)[::-1]
    found = []
    for precision in PRECISIONS:
        kept = _typically_kept(ranked, size, precision)
        forecast, to_beat = Forecast(precision, kept), _WORTH_A_RERUN * kept
        for floor in _FLOORS:
            above = ranked[ranked >= floor]
            if len(above) > to_beat and (more := _typically_kept(above, size, precision)) > to_beat:
                forecast, to_beat = Forecast(precision, kept, floor, more), more
        found.append(forecast)
    return found


def _typically_kept(ranked: Floats, size: int, precision: float) -> int:
    """By an evenly spread sample that meets each wrong row just when it is due."""
    if size >= len(ranked):
        return round(ranked.sum())
    rows = min(len(ranked), _MOST_ROWS)
    confidence = ranked[_spread(rows, len(ranked))]
    sampled = np.zeros(rows, bool)
    sampled[_spread(size, rows)] = True
    failed = np.diff(np.round(np.cumsum((1 - confidence) * sampled)), prepend=0) > 0
    cutoff = certified_cutoff(confidence, sampled, failed, precision)
    return 0 if cutoff is None else int(np.count_nonzero(ranked >= cutoff))


def _spread(count: int, among: int) -> Ints:
    return (2 * np.arange(count) + 1) * among // (2 * count)
