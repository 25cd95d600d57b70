"""From a picture's file to its pixels, upright and in RGB, as a viewer would show them."""

import hashlib
import io
import os
import stat
import warnings
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sslcli.dataset.table import Table
from sslcli.pictures.cells import Picture, Pictures

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_BYTES, MOST_PIXELS = 200_000_000, 80_000_000
# Pillow knows many more, and starts another program for some.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM")
_TOO_MANY_PIXELS = f"has over {MOST_PIXELS // 10**6} megapixels"


class UnreadableError(Exception):
    """Says why, in words that follow the picture's name."""


def can_decode() -> bool:
    return find_spec("PIL") is not None


def content_of(picture: Picture) -> bytes:
    if picture.content is not None:
        return picture.content
    if picture.file is None:
        raise UnreadableError("is an address, which ssl never fetches")
    try:
        status = Path(picture.file).stat()
        # A pipe or a device might never end.
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("is not a file")
        if status.st_size > MOST_BYTES:
            raise UnreadableError(f"is over {MOST_BYTES // 10**6} MB")
        return Path(picture.file).read_bytes()
    except (FileNotFoundError, ValueError):
        raise UnreadableError("is missing") from None
    except OSError as error:
        raise UnreadableError(f"cannot be read ({os.strerror(error.errno or 0)})") from None


def decode(content: bytes, side: int) -> "Image":
    """A large JPEG is decoded at a fraction of its size, though with both sides at least `side`."""
    import numpy as np
    from PIL import Image, ImageOps, UnidentifiedImageError

    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        image.draft("RGB", (side, side))
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            # Scanners and cameras seldom use all 16 bits, and converting would turn most of them white.
            levels = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
            image = Image.fromarray((levels * (255 / (levels.max() or 1))).round().astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("RGB")
    except Image.DecompressionBombError:
        raise UnreadableError(_TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise UnreadableError("is damaged, or in a format that ssl does not read") from None
    except MemoryError:
        raise
    except Exception:  # each of Pillow's decoders has errors of its own
        raise UnreadableError("is damaged") from None


def fault_of(picture: Picture) -> str | None:
    try:
        decode(content_of(picture), 1)
    except UnreadableError as error:
        return str(error)
    return None


def thumbnail(picture: Picture, side: int, quality: int = 88) -> bytes:
    """A JPEG that fits a square. It is made anew, so neither metadata nor any other file gets out."""
    image, stream = decode(content_of(picture), side), io.BytesIO()
    image.thumbnail((side, side))
    image.info.clear()
    image.save(stream, "JPEG", quality=quality, optimize=True)
    return stream.getvalue()


def content_digest(table: Table, column: str) -> str:
    """Of what a column's pictures hold now. It changes when a file is replaced, goes or comes back."""
    digest, pictures = hashlib.sha256(), Pictures.of(table, column)
    for row in range(len(pictures)):
        content = b""
        with suppress(UnreadableError):
            content = content_of(picture) if (picture := pictures[row]) else content
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()
