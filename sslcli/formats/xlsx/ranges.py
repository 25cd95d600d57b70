"""Keeping a sheet's filter and Tables as wide as its table, lest sorting part rows from their labels."""

import re
from collections.abc import Sequence

from openpyxl.utils import get_column_letter, range_boundaries

from sslcli.dataset.arrow import as_arrow
from sslcli.errors import SslError
from sslcli.formats.xlsx.cell_values import unescaped
from sslcli.formats.xlsx.cell_xml import escaped
from sslcli.formats.xlsx.reader import SheetLayout


def cannot_fill(layout: SheetLayout, why: str, way_out: str) -> SslError:
    return SslError(
        f"{layout.table.name} cannot be filled in place: {why}. {way_out}, or give -o another name."
    )


def resized(xml: str, width: int) -> str:
    """A sheet's or a Table's XML, with its filters and sort orders ending at column number `width`."""

    def fitted_filter(found: re.Match[str]) -> str:
        left = _edges(found[0])[0]
        if left > width:
            return ""
        # Excel calls a file damaged that filters or sorts by a column outside the range.
        rules = _element("filterColumn").sub(
            lambda rule: rule[0] * (left + int(_attribute(rule[0], "colId")) <= width), found[0]
        )
        return _ending_at(rules, width)

    def fitted_order(found: re.Match[str]) -> str:
        is_inside = all(_edges(key[0])[0] <= width for key in _element("sortCondition").finditer(found[0]))
        return _ending_at(found[0], width) * is_inside

    return _element("sortState").sub(fitted_order, _element("autoFilter").sub(fitted_filter, xml))


def with_dimension(xml: str, width: int, old_width: int) -> str:
    # Cells that only have a style may lie further right than the table.
    found = _element("dimension").search(xml)
    if not found or _edges(found[0])[2] > max(width, old_width):
        return xml
    return xml.replace(found[0], _ending_at(found[0], width))


def with_columns_shown(xml: str, first: int, last: int) -> str:
    """The sheet's XML, in which none of these columns is hidden, as the unused ones often are."""

    def shown(found: re.Match[str]) -> str:
        if _attribute(found[0], "hidden") not in ("1", "true"):
            return found[0]
        low, high = int(_attribute(found[0], "min")), int(_attribute(found[0], "max"))
        rest = re.sub(r"""\A<[\w:]+|\s(min|max)=["']\d+["']""", "", found[0])
        spans = [
            (low, min(high, first - 1), rest),
            (max(low, first), min(high, last), ' width="16" customWidth="1"/>'),
            (max(low, first, last + 1), high, rest),
        ]
        return "".join(f'<{found["tag"]} min="{a}" max="{b}"{end}' for a, b, end in spans if a <= b)

    return _element("col").sub(shown, xml)


def with_filter_name(xml: str, layout: SheetLayout, width: int) -> str:
    """The workbook's XML, which holds each sheet's filtered range once more, as a defined name."""
    titles = [each.get("name") for each in layout.reader.package.book.iterfind("{*}sheets/{*}sheet")]
    ours = ("_xlnm._FilterDatabase", str(titles.index(layout.table.dialect.sheet)))

    def fitted(found: re.Match[str]) -> str:
        if (_attribute(found[0], "name"), _attribute(found[0], "localSheetId")) != ours:
            return found[0]
        return re.sub(r":(\$?)[A-Z]+(?=[$\d]*<)", rf":\g<1>{get_column_letter(width)}", found[0])

    return _element("definedName").sub(fitted, xml)


def resized_tables(layout: SheetLayout, headers: Sequence[str]) -> dict[str, str]:
    """The new XML of the Table, in Excel's sense, that holds the rows. `headers` is the new header row."""
    package, width = layout.reader.package, len(headers)
    changed: dict[str, str] = {}
    for part in package.related(package.sheets[layout.table.dialect.sheet], "table"):
        xml, tree = package.read(part).decode(), package.tree(part)
        left, top, _, bottom = range_boundaries(tree.attrib["ref"])
        if bottom <= layout.header_row:
            continue
        folded = [each.casefold() for each in headers[left - 1 :]]
        is_plain = tree.get("headerRowCount") != "0" and tree.get("tableType", "worksheet") == "worksheet"
        if changed or top != layout.header_row + 1 or not is_plain or len({"", *folded}) <= len(folded):
            why = f"its Table {tree.get('displayName')!r} cannot grow over the new columns"
            raise cannot_fill(layout, why, "Convert the Table to a range")
        known = list(_element("tableColumn").finditer(xml))
        tag = known[0]["tag"]
        names = [unescaped(each.attrib["name"]) for each in tree.iterfind("*/{*}tableColumn")]
        old_headers = layout.table.data.column_names[left - 1 :]
        first_id = 1 + max(int(_attribute(each[0], "id")) for each in known)
        columns = [
            known[at][0]
            if at < len(names) and name in (names[at], *old_headers[at : at + 1])
            else f'<{tag} id="{first_id + at}" name="{_in_attribute(name)}"/>'
            for at, name in enumerate(headers[left - 1 :])
        ]
        xml = xml[: known[0].start()] + "".join(columns) + xml[known[-1].end() :]
        xml = re.sub(r"""(tableColumns\s+count=["'])\d+""", rf"\g<1>{len(columns)}", xml)
        changed[part] = resized(_ending_at(xml, width), width)
    return changed


def with_recalculation(xml: str) -> str:
    """The workbook's XML, asking the spreadsheet to bring the formulas' saved values up to date."""
    found = re.search(r"(<(?:\w+:)?calcPr)\b([^>]*)", xml)
    if not found or _attribute(found[0], "fullCalcOnLoad") in ("1", "true"):
        return xml
    others = re.sub(r"""\sfullCalcOnLoad=["']\w+["']""", "", found[2])
    return xml.replace(found[0], f'{found[1]} fullCalcOnLoad="1"{others}')


def _element(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"""<(?P<tag>(?:\w+:)?{name})\s(?:"[^"]*"|'[^']*'|[^"'>/])*(?:/>|>.*?</(?P=tag)\s*>)""", re.S
    )


def _attribute(xml: str, name: str) -> str:
    found = re.search(rf"""\s{name}=["']([^"']*)""", xml)
    return found[1] if found else ""


def _edges(xml: str) -> list[int]:
    """The first column, first row, last column and last row of the first `ref`; 0 where it is open."""
    return [edge or 0 for edge in range_boundaries(_attribute(xml, "ref") or "A1")]


def _ending_at(xml: str, width: int) -> str:
    """Move the right edge of the first `ref`."""
    ref = _attribute(xml, "ref")
    corner = re.sub("[A-Z]+", get_column_letter(width), ref.split(":")[-1])
    return re.sub(r"""(\sref=["'])[^"']+""", rf"\g<1>{ref.split(':')[0]}:{corner}", xml, count=1)


def _in_attribute(text: str) -> str:
    xml = escaped(as_arrow([text]))[0].as_py()
    return xml.replace('"', "&quot;").replace("\n", "_x000a_").replace("\t", "_x0009_")
