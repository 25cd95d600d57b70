"""A table's pictures, held in the page itself."""

from base64 import b64encode
from contextlib import suppress
from html import escape

import numpy as np

from sslcli.arrays import Ints
from sslcli.pictures.cells import Pictures
from sslcli.pictures.decoding import UnreadableError, can_decode, thumbnail
from sslcli.progress import step
from sslcli.report.findings import Excerpt, Outcome
from sslcli.report.markup import Markup, tag
from sslcli.resources import parallel_map

SIDE, QUALITY = 80, 70  # about 2 kB each
GALLERY_CLASSES, GALLERY_PICTURES = 40, 14


def thumbnails(pictures: Pictures, rows: Ints) -> list[str | None] | None:
    """None for each row whose picture cannot be read."""

    def address(row: int) -> str | None:
        advance(1)
        with suppress(UnreadableError):
            if picture := pictures[row]:
                return f"data:image/jpeg;base64,{b64encode(thumbnail(picture, SIDE, QUALITY)).decode()}"
        return None

    with step("Making thumbnails", len(rows)) as advance:
        return parallel_map(address, rows) if can_decode() else None


def image(address: str | None) -> Markup:
    return Markup(f'<img src="{escape(address)}" alt="">' if address else "")


def gallery(outcome: Outcome, excerpt: Excerpt) -> Markup:
    """Evenly spaced in confidence, since the surest pictures alone would make any labeling look good."""
    assert excerpt.thumbnails
    confidence, by_class = outcome.confidence[excerpt.rows], dict[int, list[int]]()
    for at in np.argsort(-confidence, kind="stable"):
        if excerpt.thumbnails[at] and not outcome.is_known[row := excerpt.rows[at]]:
            for code in outcome.codes_of(row):
                by_class.setdefault(code, []).append(at)
    strips = []
    for code in [code for code in outcome.largest_first if code in by_class][:GALLERY_CLASSES]:
        spaced = np.unique(np.linspace(0, len(by_class[code]) - 1, GALLERY_PICTURES).round().astype(int))
        figures = (
            tag("figure", image(excerpt.thumbnails[at]), f"{confidence[at]:.2f}", title=excerpt.places[at])
            for at in np.array(by_class[code])[spaced]
        )
        strips.append(tag("div", tag("h3", outcome.names[code]), *figures, class_="gallery"))
    hint = tag(
        "p", "Pseudo-labeled pictures, at even steps from the most to the least certain.", class_="hint"
    )
    return tag("section", tag("h2", "Pictures"), *strips, hint) if strips else Markup("")
