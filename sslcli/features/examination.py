"""The kind of one column, decided from its cells."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import Floats, Ints, Mask
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import is_text, matches
from sslcli.errors import SslError
from sslcli.features.conventions import Conventions
from sslcli.features.dates import SERIALS, Dates, stored_dates
from sslcli.features.identifiers import (
    IDENTIFIER,
    INDEX,
    LEAST_LONG_ID,
    are_hashes,
    are_long_ids,
    has_many_values,
    integer_identifier,
    is_unnamed_index,
)
from sslcli.features.markers import gap_markers, plausible_markers, without_markers
from sslcli.features.names import (
    named_as_code,
    named_as_date,
    named_as_hash,
    named_as_key,
    named_as_money,
    named_as_time,
)
from sslcli.features.numerals import (
    Numerals,
    common_suffix,
    float32_frame,
    infinite,
    is_accounting,
    is_zero_padded,
    narrowed,
    stored_numbers,
)
from sslcli.features.spellings import Spellings, spellings, strings, truth_values
from sslcli.features.use import ColumnUse, Kind
from sslcli.features.values import Values, require_uncut, vector_matrix
from sslcli.features.vectors import Lists, number_lists
from sslcli.pictures.cells import Pictures, looks_like_pictures, picture_folder
from sslcli.wording import printable

_SENTENCE_WORDS = 6  # cells of so many are text, even if a file's name ends them
_PROBE = 512  # distinct values, to rule a kind out by
# Scripts without spaces come first, or a whole sentence of theirs would count as one word.
_WORD = (
    r"\s?(?:[\p{Han}\p{Hiragana}\p{Katakana}]{2}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{4})"
    r"|(?:^|\s)\pP*\pL[\pL\pM]+"
)
_LARGEST_CODE = 1e20  # far beyond it, every float is a whole number


@dataclass(frozen=True)
class Finding:
    use: ColumnUse
    values: Values = None
    filled: Mask | None = None  # None: every row
    objection: str | None = None  # why to leave it out, unless the user asks for it
    spelling: Ints | None = None  # for words: a number for each row, equal where the cells are

    @property
    def comparable(self) -> Floats | Ints | None:
        """A number for each row, equal where the cells are; None for lists and pictures."""
        return self.values if self.use.kind in ("number", "boolean", "date") else self.spelling


class Examination:
    def __init__(self, name: str, column: pa.ChunkedArray, conventions: Conventions) -> None:
        self._name, self._column, self._conventions = name, column, conventions
        self._table = conventions.table
        self._remark = ""
        self._spelled: Spellings | None = None

    @property
    def _cells(self) -> Spellings:
        # Python 3.11's cached_property has one lock for all instances, so the columns would wait in line.
        if self._spelled is None:
            self._spelled = spellings(self._column)
        return self._spelled

    @property
    def _probe(self) -> pa.Array:
        """Some of the distinct values, to rule a kind out quickly."""
        filled = np.flatnonzero(self._cells.filled)
        return self._cells.names.take(as_arrow(filled[:: max(1, len(filled) // _PROBE)]))

    def _use(self, kind: Kind, *remarks: str, **settings: Any) -> ColumnUse:
        return ColumnUse(self._name, kind, "; ".join(filter(None, remarks)), **settings)

    def find(self, forced: Kind | None) -> Finding:
        self._table.require_values(self._name)
        stored = self._column.type
        if forced == "picture" or (not forced and looks_like_pictures(self._column)):
            return self._pictures(is_forced=bool(forced))
        if "binary" in str(stored) or pa.types.is_struct(stored) or pa.types.is_map(stored):
            return Finding(self._use("unused", "holds records" if stored.num_fields else "holds bytes"))
        if forced in ("text", "category"):
            return self._words(forced)
        if not forced and self._name.startswith("__index_level_"):
            return replace(self._by_cells(None), objection=INDEX)
        return self._by_cells(forced)

    def _pictures(self, is_forced: bool) -> Finding:
        pictures = Pictures(self._column, picture_folder(self._table))
        probe = pictures.probe()
        if any(each.exists for each in probe):
            return Finding(self._use("picture"), pictures)
        if not probe:
            return Finding(self._use("unused", "empty"))
        why = (
            "addresses of pictures, which ssl never fetches"
            if probe[0].is_address
            else f"pictures that are missing, such as {printable(probe[0].file, 200)}"
        )
        if is_forced:
            raise SslError(
                f"{self._table.name}: column {self._name!r} holds {why}. "
                "It must hold paths of files, which start from the table's folder."
            )
        if not is_text(self._column.type):
            return Finding(self._use("unused", why))
        # A few names that recur may be a category. Many would be read as words, and mislead.
        is_prose = np.median([len(each.name.split()) for each in probe]) >= _SENTENCE_WORDS
        if (finding := self._words()).use.kind == "category" or is_prose:
            return finding
        return Finding(self._use("unused", why, "--text reads them as words"))

    def _by_cells(self, forced: Kind | None) -> Finding:
        if (numbers := stored_numbers(self._column, self._conventions.decimal or ".")) is not None:
            return self._number(numbers, self._use("number"), forced is not None)
        if forced:
            return self._boolean() or self._written_number(forced=True) or self._refuse_as_number()
        if (seconds := stored_dates(self._column)) is not None:
            return self._date(seconds, self._use("date"))
        lists = number_lists(self._column)
        if lists is not None and lists.lengths.any() and not is_accounting(self._column):
            return self._vector(lists)
        return self._boolean() or self._written_number(forced=False) or self._written_date() or self._words()

    def _refuse_as_number(self) -> Finding:
        if not self._cells.filled.any():
            return self._words()
        raise SslError(
            f"{self._table.name}: column {self._name!r} holds no numbers "
            f"({self._first(self._cells.filled)}). Leave it out of --numeric."
        )

    def _first(self, chosen: Mask) -> str:
        row = int(chosen[self._cells.codes].argmax())
        return f"{strings(self._column[row : row + 1])[0].as_py()[:30]!r} in {self._table.place(row)}"

    def _strays(self, values: Floats, noun: str, forced: bool = False) -> str | None:
        """A remark on the unreadable cells, or None when they are too many to be typos."""
        cells = self._cells
        good = ~np.isnan(values)
        bad = cells.filled & ~good & ~infinite(cells.names)
        good_count, bad_count = int(cells.counts[good].sum()), int(cells.counts[bad].sum())
        if not good_count or not bad_count:
            return "" if good_count else None
        typos = bad_count <= 0.02 * good_count or (bad_count == 1 and good_count >= 3)
        # A few words, such as "refused", may fill many cells among many different values.
        markers = good.sum() >= max(10, 5 * bad.sum())
        if typos or markers or forced:
            return f"{_cells_are(bad_count)} not {noun}, read as empty ({self._first(bad)})"
        if good_count > bad_count:
            self._remark = self._remark or f"{self._first(bad)} is not {noun}"
        return None

    def _boolean(self) -> Finding | None:
        if len(self._probe) > 12:
            return None
        values, cells = truth_values(self._cells.names), self._cells
        is_letter = ~np.isnan(values) & matches(cells.names, "^.$")
        letters = set(cells.names.filter(as_arrow(is_letter)).to_pylist())
        is_spelled = len(letters) < np.count_nonzero(~np.isnan(values))
        if not (is_spelled or letters in ({"t", "f"}, {"y", "n"})) or not {0, 1} <= set(values):
            return None
        # A third answer, such as "maybe" or "unknown", makes a category.
        if cells.counts[np.isnan(values) & cells.filled].sum() > (len(cells.codes) >= 50):
            return None
        use = self._use("boolean", self._strays(values, "yes or no") or "")
        return self._number(values[cells.codes], use)

    def _written_number(self, forced: bool) -> Finding | None:
        suffix = common_suffix(self._probe)
        if not forced and np.isnan(Numerals(self._probe, suffix).values(".")).all():
            return None
        numerals = Numerals(self._cells.names, suffix)
        decimal = self._table.recipe.decimal or numerals.evident_decimal() or self._conventions.decimal
        values = numerals.values(decimal or ".")
        if (strays := self._strays(values, "a number", forced)) is None:
            return None
        assumed = ""
        if not (self._table.recipe.decimal or numerals.evident_decimal()):
            doubtful = numerals.ambiguous(".," if decimal == "," else ",")
            if doubtful.any():
                at = int(doubtful.argmax())
                assumed = f"{self._cells.names[at].as_py()} read as {values[at]:.10g} (see --decimal)"
        use = self._use("number", assumed, strays, decimal=decimal or ".", suffix=suffix)
        return self._number(values[self._cells.codes], use, forced)

    def _number(self, values: Floats | Ints, use: ColumnUse, forced: bool = False) -> Finding:
        filled = _filled(values)
        present = values if filled is None else values[filled]
        if not len(present):
            return Finding(use, narrowed(values, 0, 1), filled, "empty")
        low, high = float(present.min()), float(present.max())
        is_guessed = use.kind == "number" and not forced
        is_long = is_guessed and max(-low, high) >= LEAST_LONG_ID
        if is_long and not named_as_time(self._name) and are_long_ids(self._probe):
            return self._words(is_opaque=True)
        if markers := gap_markers(present, low, high) if is_guessed and not use.markers else ():
            is_money = named_as_money(self._name) or bool(matches(self._probe, r"\p{Sc}").any())
            markers = plausible_markers(markers, present, is_money, has_gaps=filled is not None)
        if markers:
            remark = f"{' and '.join(f'{marker:.10g}' for marker in markers)} read as empty"
            use = replace(use, markers=markers, reason="; ".join(filter(None, (use.reason, remark))))
            return self._number(without_markers(values, markers), use, forced)
        objection = "constant" if low == high and filled is None else None
        is_serial = is_guessed and SERIALS[0] <= low <= high < SERIALS[1] and named_as_date(self._name)
        if is_serial and (date := self._written_date()):
            return date
        if is_guessed and low < high < _LARGEST_CODE and _are_whole(present):
            if low > 19000100 and high < 21000000 and (date := self._written_date()):
                return date
            if named_as_hash(self._name):
                return self._words(is_opaque=True)
            is_index = self._is_index(present)
            objection = INDEX if is_index else integer_identifier(self._name, present, low, high)
            if (
                not objection
                and high - low > 1
                and (named_as_code(self._name) or is_zero_padded(self._column))
            ):
                self._remark = "codes, not amounts"
                return self._words()
        offset, unit = float32_frame(present, low, high)
        use = replace(use, offset=offset, unit=unit, table_decimal=self._table.decimal)
        if use.decimal == "." and self._spelled is None:
            use = replace(use, decimal=self._conventions.decimal or ".")
        return Finding(use, narrowed(values, offset, unit), filled, objection)

    def _is_index(self, whole: Floats | Ints) -> bool:
        if is_unnamed_index(self._table, self._name):
            return True
        if self._name not in self._conventions.indexes:
            return False
        distinct = np.unique(whole).astype(np.float64)
        # Row numbers start within a few steps of zero. A price index or a body mass index does not.
        is_from_zero = 0 <= distinct[0] <= 5 * (distinct[-1] - distinct[0]) / len(distinct)
        return has_many_values(len(distinct), len(whole)) and bool(is_from_zero or self._name != "index")

    def _written_date(self) -> Finding | None:
        serials = named_as_date(self._name)
        if np.isnan(Dates(self._probe, serials).values(True)).all():
            return None
        dates = Dates(self._cells.names, serials)
        day_first, assumed = dates.evident_day_first(), ""
        if day_first is None and (doubtful := dates.ambiguous()).any():
            example = self._cells.names[int(doubtful.argmax())].as_py()
            day_first, basis = self._conventions.day_first, "as elsewhere in the table"
            if day_first is None:
                day_first = "." in example[:3] or self._conventions.decimal == ","
                basis = "write dates as YYYY-MM-DD if that is wrong"
            assumed = f"{example} read {'day' if day_first else 'month'} first ({basis})"
        values = dates.values(bool(day_first))
        if (strays := self._strays(values, "a date")) is None:
            return None
        use = self._use("date", assumed, strays, day_first=bool(day_first))
        return self._date(values[self._cells.codes], use)

    def _date(self, seconds: Floats, use: ColumnUse) -> Finding:
        filled = _filled(seconds)
        if filled is not None and not filled.any():
            return Finding(use, seconds, filled, "empty")
        low, high = float(np.nanmin(seconds)), float(np.nanmax(seconds))
        objection = "constant" if low == high and filled is None else None
        return Finding(replace(use, offset=low), seconds, filled, objection)

    def _vector(self, lists: Lists) -> Finding:
        require_uncut(self._table, self._name, lists)
        filled = lists.lengths > 0
        tally = np.bincount(lists.lengths[filled])
        if tally.max() < 0.75 * filled.sum():
            return Finding(self._use("unused", "lists of different lengths"))
        remark = ""
        if strays := int(lists.stray.sum()):
            first = self._table.place(int(lists.stray.argmax()))
            remark = f"{_cells_are(strays)} not a vector, read as empty (first in {first})"
        use = self._use("vector", remark, width=int(tally.argmax()))
        matrix = vector_matrix(self._table, use, lists)
        is_constant = (matrix[-1] == matrix[0]).all() and (matrix == matrix[0]).all()
        return Finding(use, matrix, filled, "constant" if is_constant else None)

    def _words(self, forced: Kind | None = None, is_opaque: bool = False) -> Finding:
        cells = self._cells
        rows, distinct = int(cells.counts[cells.filled].sum()), int(cells.filled.sum())
        objection = "empty" if not rows else "constant" if len(cells.names) == 1 else None
        kind = forced or "category"
        if not forced and not objection:
            words = pc.mean(pc.count_substring_regex(self._probe, _WORD)).as_py()
            is_varied = distinct > 0.5 * rows and distinct > 3
            is_index = is_unnamed_index(self._table, self._name) or self._name in self._conventions.indexes
            if (distinct >= 0.9 * rows and named_as_key(self._name)) or (
                has_many_values(distinct, rows) and (is_opaque or are_hashes(self._probe))
            ):
                kind, objection = "text", IDENTIFIER
            elif is_index and distinct >= 0.4 * rows and distinct > 12 and words < 3:
                kind, objection = "text", INDEX
            elif (words >= 1.5 and is_varied) or (words >= 3 and distinct > min(30, rows / 2)):
                kind = "text"
            elif distinct >= 0.9 * rows and rows >= (5 if matches(self._probe, r"\d").all() else 12):
                kind, objection = "text", "a different value in nearly every row"
        values = strings(self._column) if kind == "text" else cells
        use = self._use(kind, self._remark)
        return Finding(use, values, cells.filled[cells.codes], objection, cells.codes)


def _cells_are(count: int) -> str:
    return "1 cell is" if count == 1 else f"{count:,} cells are"


def _filled(values: Floats | Ints) -> Mask | None:
    return ~gaps if values.dtype.kind == "f" and (gaps := np.isnan(values)).any() else None


def _are_whole(values: Floats | Ints) -> bool:
    return values.dtype.kind != "f" or all((part == np.rint(part)).all() for part in (values[:64], values))
