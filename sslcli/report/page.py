"""The whole page: one file that loads nothing, and may run only its own script."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from importlib.resources import files

import numpy as np

from sslcli.arrays import Floats
from sslcli.report import charts
from sslcli.report.findings import Excerpt, Outcome
from sslcli.report.markup import Markup, table, tag
from sslcli.report.thumbnails import gallery, image
from sslcli.wording import plural

SURE = 0.9  # the page counts the pseudo-labels of at least this confidence
LEGEND_CLASSES = 12


def render(
    title: str,
    outcome: Outcome,
    mapped: Excerpt,
    plane: Floats | None,
    doubtful: Excerpt,
    notes: Sequence[str],
    opening: Sequence[Markup] = (),
) -> str:
    """`plane` places the `mapped` rows, and is None where the table has nothing to place them by."""
    script, style = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.js", "page.css"))
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        tag("title", title),
        tag("style", Markup(style)),
    )
    pictures = [tag("div", *_confidence_sections(outcome))]
    scripts = []
    if plane is not None:
        pictures.insert(0, _map_section(outcome, mapped, plane))
        scripts = [tag("script", _hover_data(outcome, mapped), type="application/json", id="rows")]
        scripts.append(tag("script", Markup(script)))
    body = tag(
        "body",
        tag("h1", title),
        *opening,
        _figures(outcome),
        *(tag("p", note, class_="hint") for note in notes),
        tag("div", *pictures, class_="pictures"),
        tag("section", tag("h2", plural(outcome.noun).capitalize()), _class_table(outcome)),
        *([gallery(outcome, mapped)] if mapped.thumbnails else []),
        *([_doubtful_section(outcome, doubtful)] if len(doubtful.rows) else []),
        *scripts,
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _figures(outcome: Outcome) -> Markup:
    confidence = outcome.confidence[outcome.inferred]
    figures = {
        "rows": f"{len(outcome.codes):,}",
        "given labels": f"{outcome.is_given.sum():,}",
        **({"audited": f"{np.sum(outcome.is_audited):,}"} if np.any(outcome.is_audited) else {}),
        "pseudo-labels": f"{len(confidence):,}",
        "withheld": f"{len(outcome.withheld):,}",
    }
    if len(confidence):
        figures["mean confidence"] = f"{confidence.mean():.2f}"
        figures[f"at {SURE} or more"] = f"{np.mean(confidence >= SURE):.0%}"
    return tag(
        "div", *(tag("div", tag("b", value), name) for name, value in figures.items()), class_="figures"
    )


def _map_section(outcome: Outcome, mapped: Excerpt, plane: Floats) -> Markup:
    colors, edges = charts.class_colors(outcome), (0, *charts.CONFIDENCE_EDGES, 1)
    by_size = outcome.largest_first
    classes = [_class_button(outcome, colors, code) for code in by_size[:LEGEND_CLASSES]]
    if len(by_size) > LEGEND_CLASSES:
        classes.append(tag("span", f"and {len(by_size) - LEGEND_CLASSES:,} more below"))
    if len(outcome.withheld):
        classes.append(tag("span", _swatch(charts.GRAY), "withheld"))
    bands = [
        tag("span", _swatch(color), f"{low:g} to {high:g}")
        for color, low, high in zip(charts.CONFIDENCE_COLORS, edges, edges[1:], strict=False)
    ]
    switch = [
        tag("button", title, data_color=name, aria_pressed=json.dumps(name == "class"))
        for name, title in (("class", outcome.noun), ("confidence", "confidence"))
    ]
    lead = " A row has the color of its likeliest tag." * (outcome.marks is not None)
    sample = f" This is a sample of {len(mapped.rows):,} rows." * (len(mapped.rows) < len(outcome.codes))
    return tag(
        "section",
        tag("h2", "Map of the rows", tag("span", "color by ", *switch, class_="switch")),
        charts.row_map(outcome, mapped.rows, plane),
        tag("div", *classes, class_="legend by-class"),
        tag("div", *bands, class_="legend by-confidence"),
        tag(
            "p",
            "Similar rows lie close; long distances mean little. Diamonds are given labels, and paler dots "
            f"are less certain. Point at a row to read it; click a {outcome.noun} to single it out."
            f"{lead}{sample}",
            class_="hint",
        ),
        tag("div", id="tip", hidden=""),
    )


def _confidence_sections(outcome: Outcome) -> Iterator[Markup]:
    if outcome.is_known.all():
        yield tag(
            "p",
            "Every row has a given label or an audited one, so there is no confidence to show.",
            class_="hint",
        )
        return
    yield tag(
        "section",
        tag("h2", "Confidence"),
        charts.histogram(outcome),
        tag(
            "p",
            "Rows without a given label."
            + " Confidence is in a row's whole set of tags." * (outcome.marks is not None)
            + " Gray ones are withheld." * bool(len(outcome.withheld)),
            class_="hint",
        ),
    )
    if len(outcome.inferred) and outcome.is_checked:
        yield tag(
            "section",
            tag("h2", "Expected precision against coverage"),
            charts.precision_chart(outcome),
            tag(
                "p",
                "The mean confidence of the rows kept: an estimate. Point at the curve for its cut-off. "
                "For a guarantee, run ssl audit and ssl certify.",
                class_="hint",
            ),
        )


def _class_table(outcome: Outcome) -> Markup:
    count, colors = len(outcome.names), charts.class_colors(outcome)
    codes, confidence = outcome.entries(outcome.inferred)
    given = np.bincount(outcome.entries(outcome.is_known)[0], minlength=count)
    filled, confidence_sum, sure = (
        np.bincount(codes, each, count) for each in (None, confidence, confidence >= SURE)
    )
    shares = [f"{each[0]:.1%} ({each[1]:.1%} to {each[2]:.1%})" if each else "-" for each in outcome.shares]
    rows = [
        (
            _class_button(outcome, colors, code),
            f"{given[code]:,}",
            f"{filled[code]:,}",
            *shares[code : code + 1],
            f"{confidence_sum[code] / filled[code]:.2f}" if filled[code] else "-",
            f"{sure[code] / filled[code]:.0%}" if filled[code] else "-",
        )
        for code in outcome.largest_first
    ]
    known = "given or audited" if np.any(outcome.is_audited) else "given"
    header = (
        outcome.noun,
        known,
        "pseudo-labeled",
        *["share (95% interval)"] * bool(shares),
        "mean confidence" if outcome.marks is None else "mean probability",
        f"at {SURE} or more",
    )
    return table(header, rows, "classes")


def _doubtful_section(outcome: Outcome, excerpt: Excerpt) -> Markup:
    rows: list[tuple[object, ...]] = [
        (
            place,
            ", ".join(outcome.names[code] for code in outcome.codes_of(row)),
            f"{outcome.confidence[row]:.2f}",
            source,
            *cells,
        )
        for row, place, source, cells in zip(
            excerpt.rows, excerpt.places, excerpt.sources, excerpt.cells, strict=True
        )
    ]
    header = ("where", "pseudo-label", "confidence", "source", *excerpt.columns)
    if excerpt.thumbnails:
        header = ("picture", *header)
        rows = [(image(address), *row) for address, row in zip(excerpt.thumbnails, rows, strict=True)]
    return tag("section", tag("h2", "Least certain rows"), table(header, rows, "rows"))


def _hover_data(outcome: Outcome, excerpt: Excerpt) -> Markup:
    codes, confidence = (
        list(map(outcome.codes_of, excerpt.rows)),
        outcome.confidence[excerpt.rows].round(2).tolist(),
    )
    rows = list(zip(excerpt.places, codes, confidence, excerpt.sources, excerpt.cells, strict=True))
    data: dict[str, object] = {"classes": outcome.names, "columns": excerpt.columns, "rows": rows}
    data |= {"thumbnails": excerpt.thumbnails} if excerpt.thumbnails else {}
    # With no "<" left, no cell can end the element or open a comment.
    return Markup(json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def _class_button(outcome: Outcome, colors: list[str], code: int) -> Markup:
    return tag("button", _swatch(colors[code]), outcome.names[code], data_class=code, aria_pressed="false")


def _swatch(color: str) -> Markup:
    return tag("i", style=f"background:{color}")
