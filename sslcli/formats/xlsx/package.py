"""A workbook's parts: finding them, unpacking them, and packing them again."""

import io
import posixpath
import zipfile
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

import pyarrow as pa

from sslcli.resources import require_memory


class Package:
    """The zip archive that a workbook is."""

    def __init__(self, content: bytes) -> None:
        self.archive = zipfile.ZipFile(io.BytesIO(content))
        self.main = self.related("", "officeDocument")[0]
        self.book = self.tree(self.main)
        parts = self._targets(self.main, "worksheet")
        self.sheets: dict[str, str] = {}  # the part of each title
        self.visible: list[str] = []
        for sheet in self.book.iterfind("{*}sheets/{*}sheet"):
            if part := parts.get(next(value for key, value in sheet.items() if key.endswith("}id"))):
                self.sheets[sheet.attrib["name"]] = part
                self.visible += [sheet.attrib["name"]] * (sheet.get("state", "visible") == "visible")

    def read(self, part: str) -> bytes:
        size = self.archive.getinfo(part).file_size
        require_memory(8 * size, "Unpacking the workbook", "Save its table as CSV.")
        return self.archive.read(part)

    def tree(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(part))

    def related(self, part: str, kind: str) -> list[str]:
        return list(self._targets(part, kind).values())

    def _targets(self, part: str, kind: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        # Part names ignore letter case.
        stored = {each.lower(): each for each in self.archive.namelist()}
        listing = stored.get(posixpath.join(folder, "_rels", f"{name}.rels").lower())
        paths = {
            link.attrib["Id"]: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            for link in (self.tree(listing) if listing else ())
            if link.attrib["Type"].endswith(f"/{kind}")
        }
        return {key: stored[path.lower()] for key, path in paths.items() if path.lower() in stored}

    def packed(self, changed: Mapping[str, Sequence[bytes | pa.Buffer]], comment: bytes = b"") -> bytes:
        """The archive, with the pieces in `changed` for some of its parts."""
        packed = io.BytesIO()
        # Level 3 takes twice as long, for a file that is a tenth smaller.
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
            target.comment = comment
            for part in self.archive.namelist():
                pieces = changed.get(part) or [self.archive.read(part)]
                is_huge = 1.05 * sum(map(len, pieces)) > zipfile.ZIP64_LIMIT
                # Unlike `writestr`, this gives the part a fixed date.
                with target.open(part, "w", force_zip64=is_huge) as file:
                    file.writelines(pieces)
        return packed.getvalue()
