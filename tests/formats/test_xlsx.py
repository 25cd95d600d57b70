"""Workbooks as different programs save them, read and filled in place. openpyxl is the independent reader."""

import datetime
import random
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pyarrow as pa
import pytest
import xlsxwriter

from sslcli.dataset.cells import table_of_values
from sslcli.dataset.notation import label_texts
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.features.kinds import infer_columns
from sslcli.formats.reading import read_table
from sslcli.formats.writing import write_table
from sslcli.options import ColumnOptions, ReadOptions
from tests.cli.running import ssl

BOOK = Path("t.xlsx")
HEADER = ["id", "x", "note", "done", "day", "twice", "label"]
ADDED = ["label_pseudo", "label_confidence", "label_source"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parts():
    with zipfile.ZipFile(BOOK) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(change, pattern="xl/worksheets/sheet"):
    before = parts()
    with zipfile.ZipFile(BOOK, "w") as archive:
        for name, content in before.items():
            archive.writestr(name, change(content.decode()) if re.match(pattern, name) else content)


def with_prefix(xml):
    return re.sub(r"<(/?)(\w+[\s/>])", r"<\1x:\2", xml).replace(' xmlns="', ' xmlns:x="', 1)


def without_places(xml):
    """Drop each `r` that the order of the cells implies."""

    def row(found):
        text = found[0]
        for letter in "ABCDEFG":
            text, count = re.subn(rf' r="{letter}\d+"', "", text)
            if not count:
                break
        return text

    return re.sub("<row .*?</row>", row, xml, flags=re.S)


SPELLINGS = {
    "plain": str,
    "prefix": with_prefix,
    "no places": without_places,
    "indented": lambda xml: re.sub(r"(<(?:row|c|v|f|is|/c|/row)[ >])", r"\n  \1", xml),
    "reordered": lambda xml: re.sub(r'<c r="(\w+)"([^>/]*)', r"<c\2 r='\1'", xml),
}


def save(rows, prepare=None, **options):
    with xlsxwriter.Workbook(BOOK, options) as book:
        sheet = book.add_worksheet("Data")
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
        if prepare:
            prepare(book, sheet)


def save_marked(rng, spelling, kind):
    """A workbook with much that is no table. Returns the header's row, from 0."""
    top = rng.choice([0, 2])
    with xlsxwriter.Workbook(BOOK, {"constant_memory": kind == "inline"}) as book:
        notes, sheet = book.add_worksheet("Notes"), book.add_worksheet("Q1 & more")
        notes.write_row(0, 0, ["Column", "Meaning"])
        notes.write_formula(1, 0, "=COUNTA('Q1 & more'!G:G)", None, 9)
        notes.autofilter(0, 0, 1, 1)
        strike, fill = book.add_format({"font_strikeout": True}), book.add_format({"bg_color": "yellow"})
        day = book.add_format({"num_format": "d/m/yy"})
        if top:
            sheet.write(0, 0, "Tickets")
        sheet.write_row(top, 0, HEADER)
        for at in range(30):
            row, x = top + 1 + at, at % 2 * 9 + rng.random()
            sheet.write_row(row, 0, [f"t{at}", x])
            if rng.random() < 0.5:
                sheet.write_rich_string(row, 2, "price ", strike, "100", " 80")
            elif rng.random() < 0.8:
                sheet.write_string(
                    row, 2, rng.choice([" a & <c r=", "b\r\nc", "_x000D_", "007", "=1", "数据😀"])
                )
            sheet.insert_checkbox(row, 3, rng.random() < 0.5)
            sheet.write(row, 4, 45000 + rng.randrange(9) / 7, day)
            sheet.write_formula(row, 5, f"=2*B{row + 1}", None, 2 * x)
            sheet.write(row, 6, ["cat", "dog"][at % 2] if at < 8 else None, rng.choice([None, fill]))
        sheet.write_comment(top + 1, 1, "call back")
        sheet.data_validation(top + 1, 6, top + 30, 6, {"validate": "list", "source": ["cat", "dog"]})
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": [sheet.name, top + 1, 1, top + 30, 1]})
        sheet.insert_chart("P2", chart)
        if kind == "table":
            columns = [{"header": name} for name in HEADER]
            columns[0]["total_string"] = "All"
            sheet.add_table(top, 0, top + 31, 6, {"columns": columns, "total_row": True})
        else:
            sheet.autofilter(top, 0, top + 30, 6)
    # XlsxWriter itself writes 16 digits.
    rewrite(lambda xml: SPELLINGS[spelling](re.sub(r"<v>(0\.\d{16})<", r"<v>\g<1>7<", xml)))
    return top


def cells():
    found = {}
    for saved in (False, True):
        for sheet in openpyxl.load_workbook(BOOK, rich_text=True, data_only=saved):
            for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value is not None):
                found[sheet.title, cell.row, cell.column, saved] = (cell.value, cell.style_id)
    return found


def assert_only_changed(before, kept, top, added):
    now, changed = cells(), {"xl/worksheets/sheet2.xml", "xl/workbook.xml", "xl/tables/table1.xml"}
    assert {key: cell for key, cell in now.items() if key[2] <= 7} == before
    assert list(parts()) == list(kept)
    assert {name for name, content in parts().items() if content != kept[name]} <= changed
    book = openpyxl.load_workbook(BOOK)
    sheet, last = book.worksheets[1], chr(ord("G") + len(added))
    assert [cell.value for cell in sheet[top + 1]] == HEADER + added
    assert sheet.data_validations.count == 1
    if sheet.tables:
        table = sheet.tables["Table1"]
        assert (table.ref, table.autoFilter.ref) == (
            f"A{top + 1}:{last}{top + 32}",
            f"A{top + 1}:{last}{top + 31}",
        )
        assert table.column_names == HEADER + added
        assert len({column.id for column in table.tableColumns}) == 7 + len(added)
    else:
        assert sheet.auto_filter.ref == f"A{top + 1}:{last}{top + 31}"
        assert f"!$A${top + 1}:${last}${top + 31}<".encode() in parts()["xl/workbook.xml"]
    assert b"Notes!$A$1:$B$2<" in parts()["xl/workbook.xml"]
    size = ElementTree.fromstring(parts()["xl/worksheets/sheet2.xml"]).find("{*}dimension").get("ref")
    assert size.startswith(f"A1:{last}")
    return sheet


@pytest.mark.parametrize("seed", range(5))
def test_filling_in_place_changes_no_untouched_cell_or_part(seed):
    rng = random.Random(seed)
    top = save_marked(rng, list(SPELLINGS)[seed % 5], ["filter", "table", "inline"][seed % 3])
    before, kept = cells(), parts()

    answered = rng.sample(range(8, 30), 3)
    Path("a.csv").write_text("id,label\n" + "".join(f"t{at},{['cat', 'dog'][at % 2]}\n" for at in answered))
    styles = openpyxl.load_workbook(BOOK).worksheets[1]
    for at in answered:
        cell = styles.cell(top + 2 + at, 7)
        for saved in (False, True):
            before[styles.title, cell.row, 7, saved] = (["cat", "dog"][at % 2], cell.style_id)
    ssl("merge", "-", "a.csv", "--id", "id", "-o", "t.xlsx", input=BOOK.read_bytes())
    recipe = ["ssl_recipe"] * read_table(BOOK).recipe.departs
    assert_only_changed(before, kept, top, recipe)

    ssl("label" if seed == 0 else "propagate", "t.xlsx", "--probabilities", "--features", "x", "-o", "t.xlsx")
    assert_only_changed(before, kept, top, [*ADDED, "label_p_cat", "label_p_dog", "ssl_recipe"])
    first_stage = rng.choice(["propagate", "build-graph"])
    ssl("propagate", "-o", "t.xlsx", input=ssl(first_stage, "t.xlsx"))
    sheet = assert_only_changed(before, kept, top, [*ADDED, "ssl_recipe"])
    assert [cell.value for cell in sheet["H"][top + 1 : top + 31]] == ["cat", "dog"] * 15


def two_groups():
    return [
        ["id", "x", "label"],
        *([f"t{at}", at % 2 * 9 + at / 99, "ab"[at % 2] * (at < 6)] for at in range(24)),
    ]


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda _, sheet: sheet.merge_range("C10:C11", ""), "C10:C11 are merged"),
        (lambda _, sheet: sheet.write_formula("C10", '=" "', None, " "), "C10 holds a formula"),
    ],
)
def test_a_cell_that_cannot_change_alone_is_refused(prepare, message):
    save(two_groups(), prepare)
    before = BOOK.read_bytes()
    Path("a.csv").write_text("id,label\nt8,a\n")
    assert message in ssl("merge", "t.xlsx", "a.csv", "--id", "id", "-o", "t.xlsx", status=1)
    assert BOOK.read_bytes() == before


def test_a_second_run_leaves_a_later_column_where_it_is():
    save(two_groups())
    ssl("propagate", "t.xlsx", "--probabilities", "-o", "t.xlsx")
    book = openpyxl.load_workbook(BOOK)
    book.active["I1"], book.active["I2"], book.active["I3"] = "checked", "yes", "=1+1"
    book.save(BOOK)
    rewrite(lambda xml: xml.replace(' fullCalcOnLoad="1"', ""), "xl/workbook.xml")
    options = ["--ignore", "checked", "-o", "t.xlsx"]
    assert "Delete the column 'label_p_a'" in ssl("propagate", "t.xlsx", *options, status=1)
    ssl("propagate", "t.xlsx", "--probabilities", *options)
    assert [cell.value for cell in openpyxl.load_workbook(BOOK).active["I"][:3]] == ["checked", "yes", "=1+1"]
    assert b'fullCalcOnLoad="1"' in parts()["xl/workbook.xml"]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("system", [{}, {"date_1904": True, "constant_memory": True}])
def test_cells_are_read_as_the_sheet_shows_them(spelling, system):
    day = datetime.datetime(2024, 2, 29)
    written = [("a\r\nb", ""), ("_x000D_", ""), (2134, "00000"), (123456, "00000"), (51234, r"000\-0000")]
    written += [(day, "d-mmm"), (day, 31), (datetime.time(8, 30), "h:mm"), (7, '0.00" days"'), (True, "")]

    def prepare(book, sheet):
        for column, (value, code) in enumerate(written):
            sheet.write(1, column, value, book.add_format({"num_format": code}))

    save([[*"abcdefghi", "label"]], prepare, **system)
    rewrite(SPELLINGS[spelling])
    rewrite(with_prefix if spelling == "prefix" else str, r"xl/(workbook|styles|sharedStrings)\.xml")
    assert list(read_table(BOOK).data.to_pylist()[0].values()) == [
        *["a\r\nb", "_x000D_", "02134", "123456", "005-1234"],
        *[day.date(), day.date(), datetime.time(8, 30), 7, True],
    ]


def test_any_text_and_every_digit_survive_a_new_workbook():
    texts = ["a\x07b", "_x0041_", "_x005F_x0041_", "_x0041\x07", "\r", " <&> ", "\uffff😀"]
    data = pa.table({"label": texts, "x": [0.1 + 0.2] * len(texts)})
    write_table(Table(data, "t"), BOOK)
    assert read_table(BOOK).data == data
    assert openpyxl.load_workbook(BOOK).active["B2"].value == 0.1 + 0.2


CELLS = [
    lambda rng: rng.randrange(-9, 99),
    lambda rng: float(f"{rng.gauss(0, 1):.9f}e{rng.randrange(-9, 12)}") + 0.5 * rng.randrange(2),
    lambda rng: rng.choice([0, 1e-4, 1e-5, 9999999999.5, 10**10, 10**15 + 1, 1e20]),
    lambda rng: rng.choice(["a", "12", "1e-05", "a & <b>", "true", " pad "]),
    lambda rng: rng.random() < 0.5,
    lambda rng: datetime.datetime(2020, 1, rng.randrange(1, 4), rng.choice([0, 0, 9])),
    lambda rng: None,
]


@pytest.mark.parametrize("seed", range(5))
def test_columns_of_any_mix_have_the_values_that_openpyxl_reads(seed):
    rng = random.Random(seed)
    columns = [rng.sample(CELLS, rng.randint(1, 3)) for _ in range(30)]
    names = ["label", *(f"c{at}" for at in range(30))]
    rows = [["a", *(rng.choice(kinds)(rng) for kinds in columns)] for _ in range(12)]
    save([names, *rows], default_date_format="d/m/yy h:mm", constant_memory=seed % 2)
    wanted = table_of_values(
        names, list(zip(*list(openpyxl.load_workbook(BOOK).active.values)[1:], strict=True))
    )
    rewrite(list(SPELLINGS.values())[seed])
    assert read_table(BOOK).data.equals(wanted, check_metadata=True)


@pytest.mark.parametrize(
    ("plain", "odd"),
    [
        ("</row>", "<extLst/></row>"),
        ("<sheetData>", '<sheetData xmlns:a="urn:a/b">'),
        ('<c r="A2"', '<c r="A2" s="" t=""'),
    ],
)
def test_optional_markup_changes_no_value(plain, odd):
    save([["x", "label"], [1, "a"], [2, "b"]], constant_memory=True)
    rewrite(lambda xml: xml.replace(plain, odd))
    assert read_table(BOOK).data.to_pydict() == {"x": [1, 2], "label": ["a", "b"]}


def test_long_integers_keep_every_digit():
    save([["id", "x", "label"], [7, 7, "a"], [1, 0.5, "b"]])
    rewrite(lambda xml: xml.replace("<v>7<", f"<v>{2**53 + 1}<"))
    assert read_table(BOOK).data.to_pylist()[0] == {"id": 2**53 + 1, "x": str(2**53 + 1), "label": "a"}


def test_text_from_csv_becomes_a_number_only_if_a_sheet_keeps_it(read):
    numbers = ["0.30000000000000004", "-123.45678901234568", "123456789012345", "1.5"]
    texts = ["0.30000000000000005", "1512085950.000216", "1234567890123456", "1.50", "007"]
    write_table(read("\n".join(["label", *numbers, *texts])), BOOK)
    written = [cell.value for cell in openpyxl.load_workbook(BOOK).active["A"][1:]]
    assert written == [*map(float, numbers), *texts]
    assert [cell.strip() for cell in read_table(BOOK).data["label"].to_pylist()] == numbers + texts


@pytest.mark.parametrize(
    ("whole", "damaged"),
    [('<c r="B3"', 'c r="B3"'), ('r="B3"', 'r="B3'), ("<pageMargins", "<<"), ('"s"><v>0<', '"s"><v>99<')],
)
def test_a_damaged_sheet_is_refused(whole, damaged):
    save(two_groups())
    rewrite(lambda xml: xml.replace(whole, damaged))
    with pytest.raises(SslError, match=r"not a whole \.xlsx"):
        read_table(BOOK)


def test_a_merged_cell_gives_each_of_its_rows_the_value():
    save([["x", "label"], *([at] for at in range(5))], lambda _, sheet: sheet.merge_range("B3:B5", "bird"))
    assert read_table(BOOK).data["label"].to_pylist() == [None, "bird", "bird", "bird", None]


@pytest.mark.parametrize("placeholder", ["<v>0</v>", "<v/>", ""])
def test_a_formula_that_was_never_calculated_is_named(placeholder):
    save([["x", "twice", "label"], [1, "=2*A2", "a"], [2, "=2*A3", "b"]])
    rewrite(lambda xml: xml.replace("</f><v>0</v>", f"</f>{placeholder}"))
    table = read_table(BOOK)
    assert table.data["twice"].to_pylist() == [None, None]
    for use in (
        lambda: infer_columns(table, ColumnOptions(), ["label"]),
        lambda: label_texts(table, "twice"),
    ):
        with pytest.raises(SslError, match="cell B2: the formula has no saved value"):
            use()
    for options in (ColumnOptions(ignore=("tw*",)), ColumnOptions(features=("x",))):
        assert [use.kind for use in infer_columns(table, options, ["label"])] == ["number", "unused"]


def test_a_row_of_totals_needs_no_saved_values():
    save([*two_groups(), ["Total", "=SUM(B2:B25)"]])
    table = read_table(BOOK)
    assert (table.data.num_rows, table.notes) == (24, ("Skipped 1 row of totals.",))


@pytest.mark.parametrize(("last", "rows"), [(-3.25, 4), (9, 5)])
def test_a_total_may_sum_negative_numbers(last, rows):
    save([["name", "x"], *zip(["a", "b", "c", "d", "Total"], [1.5, -7, 2, 0.25, last], strict=True)])
    assert read_table(BOOK).data.num_rows == rows


def test_a_mixed_column_keeps_each_cells_type_in_a_new_workbook():
    values = [1.5, "1.5", 12, "12", 1e-05, "0.00001", "1.50", 0.1 + 0.2, "0.30000000000000005", "-0", True]
    write_table(Table(table_of_values(["label"], [values]), "t"), BOOK)
    written = [cell.value for cell in openpyxl.load_workbook(BOOK).active["A"][1:]]
    assert list(map(repr, written)) == list(map(repr, values))


def test_added_columns_are_not_hidden():
    save(two_groups(), lambda _, sheet: sheet.set_column("D:XFD", None, None, {"hidden": True}))
    ssl("propagate", "t.xlsx", "-o", "t.xlsx")
    spans = openpyxl.load_workbook(BOOK).active.column_dimensions.values()
    assert [(each.min, each.max, each.hidden) for each in spans] == [(4, 6, False), (7, 16384, True)]


@pytest.mark.parametrize(("width", "classes"), [(2, 2), (3, 2), (3, 30)])
def test_a_legend_of_the_classes_is_not_the_table(width, classes):
    def prepare(book, _):
        sheet = book.add_worksheet("Codes")
        for at, row in enumerate([["label", "meaning"], *([f"c{at}", "so"] for at in range(classes))]):
            sheet.write_row(at, 0, row)

    save([row[:width] for row in two_groups()], prepare)
    assert read_table(BOOK).dialect.sheet == "Data"


def test_calculated_zeros_are_values_also_after_filling_in_place():
    save([[*row, "=0" if at else "flag"] for at, row in enumerate(two_groups())])
    rewrite(lambda xml: re.sub("<calcPr[^>]*>", '<calcPr calcId="191029"/>', xml), "xl/workbook.xml")
    ssl("propagate", "t.xlsx", "-o", "t.xlsx")
    assert read_table(BOOK).data["flag"].to_pylist() == [0] * 24


def test_the_sheet_is_found_by_its_label_column_or_named():
    def prepare(book, _):
        for title, label in [("Old", "Topic"), ("New", "topic")]:
            sheet = book.add_worksheet(title)
            for at, row in enumerate([["id", "x", label], *two_groups()[1:]]):
                sheet.write_row(at, 0, row)

    save([["a", "b"], *([at, at] for at in range(40))], prepare)
    table = read_table(BOOK, ReadOptions(label=("topic",)))
    assert "The sheets 'Old', 'New' have the label column. Read 'Old'; --sheet names another." in table.notes
    assert "--sheet can name 'Old', 'New'" in ssl("propagate", "t.xlsx", status=1)
    assert "only 'Data', 'Old', 'New'" in ssl("propagate", "t.xlsx", "--sheet", "Nwe", status=1)
    ssl("propagate", "-o", "t.xlsx", input=ssl("propagate", "t.xlsx", "-l", "topic", "--sheet", "new"))
    assert [sheet.max_column for sheet in openpyxl.load_workbook(BOOK)] == [2, 3, 7]
    assert read_table(BOOK).dialect.sheet == "New"
