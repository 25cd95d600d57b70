import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sslcli.pictures import decoding
from sslcli.pictures.cells import picture_of
from sslcli.pictures.decoding import decode, fault_of, thumbnail

# No two corners are alike, so any turn or mirroring shows.
UPRIGHT = np.kron(
    [[[250, 0, 0], [0, 250, 0], [0, 0, 250]], [[255] * 3, [0] * 3, [250, 250, 0]]], np.ones((16, 16, 1))
)
UPRIGHT = UPRIGHT.astype(np.uint8)


def saved(image, format, **options):
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def error_of(content, wanted=UPRIGHT):
    return np.abs(np.asarray(decode(content, 224), int) - wanted).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_every_exif_orientation_comes_out_upright(format):
    turned = [np.rot90(UPRIGHT, turns) for turns in range(4)]
    across = UPRIGHT.swapaxes(0, 1)
    stored = [
        UPRIGHT,
        UPRIGHT[:, ::-1],
        turned[2],
        UPRIGHT[::-1],
        across,
        turned[1],
        across[::-1, ::-1],
        turned[3],
    ]
    for orientation, pixels in enumerate(stored, 1):
        (exif := Image.Exif())[0x0112] = orientation
        assert error_of(saved(Image.fromarray(pixels), format, exif=exif)) < 12


def test_gray_alpha_palette_and_cmyk_look_as_in_a_viewer():
    image = Image.fromarray(UPRIGHT)
    gray = np.asarray(image.convert("L"))
    assert error_of(saved(image.convert("CMYK"), "JPEG", quality=95)) < 3
    assert error_of(saved(image.quantize(), "GIF")) == 0
    assert error_of(saved(image.convert("L"), "PNG"), gray[..., None]) == 0
    assert error_of(saved(Image.fromarray(gray.astype(np.uint16) * 16), "PNG"), gray[..., None]) == 0
    # What is stored behind a transparent pixel is often black.
    is_white = (UPRIGHT == 255).all(axis=2, keepdims=True)
    clear = Image.fromarray(np.concatenate([UPRIGHT * ~is_white, 255 * ~is_white], 2).astype(np.uint8))
    assert error_of(saved(clear, "PNG")) == error_of(saved(clear.quantize(), "PNG")) == 0


def test_each_fault_is_named(monkeypatch):
    whole = saved(Image.fromarray(UPRIGHT), "JPEG")
    files = {"whole.png": whole, "cut.jpg": whole[:-200], "empty.jpg": b"", "page.jpg": b"<html>"}
    files |= {"script.jpg": b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 5 5\n", "large.jpg": whole * 9}
    files |= {f"{side}.ppm": b"P5 %d %d 255 " % (side, side) for side in (9_000, 10_000, 60_000)}
    for name, content in files.items():
        Path(name).write_bytes(content)
    os.mkfifo("pipe.jpg")
    monkeypatch.setattr(decoding, "MOST_BYTES", 8 * len(whole))
    faults = {
        "damaged": ["cut.jpg", "empty.jpg", "page.jpg", "script.jpg"],
        "megapixels": ["9000.ppm", "10000.ppm", "60000.ppm"],
        "MB": ["large.jpg"],
        "not a file": ["pipe.jpg", "."],
        "missing": ["gone.jpg", "a\0.jpg"],
        "cannot be read": ["x" * 5000],
        "never fetches": ["https://pictures.invalid/a.jpg", "s3://bucket/a.jpg"],
    }
    for words, names in faults.items():
        assert all(words in fault_of(picture_of(name, Path.cwd())) for name in names), words
    assert fault_of(picture_of(" .\\whole.png ", Path.cwd())) is None


def test_a_thumbnail_keeps_the_shape_and_drops_the_metadata():
    (exif := Image.Exif())[0x010E] = "taken at home"
    content = saved(Image.fromarray(UPRIGHT), "JPEG", exif=exif, comment="taken at home")
    small = thumbnail(picture_of(content, Path()), 24)
    assert (Image.open(io.BytesIO(small)).size, b"home" in small) == ((24, 16), False)
