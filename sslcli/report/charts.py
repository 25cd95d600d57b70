"""The page's pictures, as SVG."""

from collections.abc import Iterable

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.report.findings import Outcome
from sslcli.report.markup import Markup, joined, tag

MAP_SIZE, MAP_MARGIN = 600, 12
WIDTH, HEIGHT = 440, 240
LEFT, RIGHT, TOP, BOTTOM = 58, 422, 12, 198
BINS = 20
CURVE_POINTS = 100
GRAY = "#9aa0a8"
# The first six are Okabe and Ito's, which stay apart for readers with weak color vision.
CLASS_COLORS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#6a3d9a",
    "#8c5a2b",
    "#a6b81e",
    "#e7298a",
)
CONFIDENCE_COLORS = ("#b2182b", "#e66b3c", "#f2b950", "#79b8b0", "#2b5f9e")
CONFIDENCE_EDGES = (0.4, 0.6, 0.8, 0.95)


def class_colors(outcome: Outcome) -> list[str]:
    """By class code. The largest classes get the most distinct colors."""
    ranks = np.zeros(len(outcome.names), int)
    ranks[outcome.largest_first] = np.arange(len(outcome.largest_first))
    return [
        CLASS_COLORS[rank]
        if rank < len(CLASS_COLORS)
        else f"hsl({rank * 137.5 % 360:.0f} 60% {30 + rank % 3 * 17}%)"
        for rank in ranks.tolist()
    ]


def row_map(outcome: Outcome, rows: Ints, plane: Floats) -> Markup:
    """A dot for each of `rows`, or on top a diamond for a given label. `data-at` is its place in `rows`."""
    colors = [*class_colors(outcome), GRAY]
    spots = MAP_MARGIN + (MAP_SIZE - 2 * MAP_MARGIN) * np.column_stack([plane[:, 0], 1 - plane[:, 1]])
    radius = float(np.clip(130 / np.sqrt(len(rows)), 2.2, 5))
    size = round(radius + (2.5 if outcome.is_given[rows].mean() < 0.1 else 0.5), 1)
    marks = []
    for at in np.lexsort((-outcome.confidence[rows], outcome.is_given[rows])).tolist():
        row, (x, y) = rows[at], spots[at].tolist()
        confidence = outcome.confidence[row]
        band = CONFIDENCE_COLORS[np.searchsorted(CONFIDENCE_EDGES, confidence, side="right")]
        style = f"--k:{colors[outcome.codes[row]]};--c:{band};--o:{0.15 + 0.7 * confidence**2:.2f}"
        if outcome.is_given[row]:
            outline = f"M{x:.1f} {y - size:.1f}l{size} {size} -{size} {size} -{size} -{size}z"
            marks.append(tag("path", d=outline, style=style, data_at=at))
        else:
            marks.append(tag("circle", cx=x, cy=y, r=radius, style=style, data_at=at))
    box = f"0 0 {MAP_SIZE} {MAP_SIZE}"
    return tag("svg", *marks, id="map", viewBox=box, role="img", aria_label="Map of the rows")


def histogram(outcome: Outcome) -> Markup:
    def counts(rows: Ints) -> list[int]:
        # The nudge keeps a confidence on an edge, such as 0.35, in the bin above it.
        bins = np.minimum((outcome.confidence[rows] * BINS + 1e-6).astype(int), BINS - 1)
        return np.bincount(bins, minlength=BINS).tolist()

    kept, withheld = counts(outcome.inferred), counts(outcome.withheld)
    tallest = max(*np.add(kept, withheld).tolist(), 4)
    tick = _round_step(tallest / 4)
    top, bars = tick * -(-tallest // tick), []
    for at, (lower, upper) in enumerate(zip(kept, withheld, strict=True)):
        span = f"{at / BINS:.2f} to {(at + 1) / BINS:.2f}"
        for start, count, kind in ((0, lower, "pseudo-labeled"), (lower, upper, "withheld")):
            if count:
                y, height = _y((start + count) / top), max(_y(0) - _y(count / top), 0.6)
                box = {"x": _x(at / BINS), "y": y, "width": _x(1 / BINS) - LEFT - 1, "height": height}
                bars.append(tag("rect", tag("title", f"{span}: {count:,} {kind}"), class_=kind, **box))
    across = [(at / 5, f"{at / 5:g}") for at in range(6)]
    up = [(count / top, f"{count:,}") for count in range(0, top + 1, tick)]
    return _chart("Histogram of confidence", "confidence", across, up, bars)


def precision_chart(outcome: Outcome) -> Markup:
    cutoffs, coverage, precision = outcome.precision_curve(CURVE_POINTS)
    tick = _round_step((100 - 100 * precision.min()) / 4)
    floor = 100 - tick * max(int(np.ceil((100 - 100 * precision.min()) / tick)), 1)
    xs, ys = [_x(each) for each in coverage], [_y((100 * each - floor) / (100 - floor)) for each in precision]
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip([LEFT, *xs], [ys[0], *ys], strict=True))
    marks = [tag("polyline", points=line)]
    for x, y, cutoff, share, right in zip(xs, ys, cutoffs, coverage, precision, strict=True):
        words = f"--min-confidence {cutoff:g} keeps {share:.1%}, of which about {right:.1%} are right"
        marks.append(tag("circle", tag("title", words), cx=x, cy=y, r=6))
    across = [(at / 5, f"{20 * at}%") for at in range(6)]
    up = [((at - floor) / (100 - floor), f"{at}%") for at in range(floor, 101, tick) if at >= 0]
    return _chart("Expected precision against coverage", "rows kept, surest first", across, up, marks)


def _chart(
    name: str,
    title: str,
    across: list[tuple[float, str]],
    up: list[tuple[float, str]],
    marks: Iterable[Markup],
) -> Markup:
    """Ticks are a position from 0 to 1 and its text."""
    return tag(
        "svg",
        *(tag("line", x1=LEFT, x2=RIGHT, y1=_y(at), y2=_y(at)) for at, _ in up),
        *(tag("text", text, x=LEFT - 6, y=_y(at) + 4, text_anchor="end") for at, text in up),
        *(tag("text", text, x=_x(at), y=BOTTOM + 16, text_anchor="middle") for at, text in across),
        tag("text", title, x=_x(0.5), y=HEIGHT - 6, text_anchor="middle"),
        joined(marks),
        class_="chart",
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        role="img",
        aria_label=name,
    )


def _round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20 and so on that is no less."""
    return next(digit * 10**power for power in range(12) for digit in (1, 2, 5) if digit * 10**power >= least)


def _x(share: float) -> float:
    return float(LEFT + share * (RIGHT - LEFT))


def _y(share: float) -> float:
    return float(BOTTOM - share * (BOTTOM - TOP))
