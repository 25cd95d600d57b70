"""Picture codes from a pretrained model: its class token beside the mean of its patches, at unit length."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sslcli.arrays import Floats, Ints, unit_rows
from sslcli.dataset.table import Table
from sslcli.embeddings.cache import cached_codes
from sslcli.embeddings.model_files import ModelKind, identity, split_revision
from sslcli.embeddings.runtime import loading
from sslcli.embeddings.sentence_config import CONFIG, WEIGHTS, settings_in
from sslcli.errors import SslError
from sslcli.pictures.cells import Picture, Pictures
from sslcli.pictures.decoding import UnreadableError, content_of, decode
from sslcli.progress import Advance, step
from sslcli.resources import parallel_map

if TYPE_CHECKING:
    from sslcli.embeddings.vision_transformer import VisionTransformer

DEFAULT = "facebook/dinov2-small"
PREPROCESSOR = "preprocessor_config.json"
_FILES = (CONFIG, PREPROCESSOR, WEIGHTS)
_AT_ONCE = 128  # pictures between two writes to the cache
# Integer rounding differs between processors, so a probe's code is only nearly the same elsewhere.
_SAME_MODEL = 0.95

PICTURE_MODELS = ModelKind(
    "picture model",
    "image",
    ("PIL", "onnx", "onnxruntime", "safetensors", "huggingface_hub"),
    PREPROCESSOR,
    (_FILES,),
    lambda folder: all((folder / name).is_file() for name in _FILES),
    f"{CONFIG}, {PREPROCESSOR} and {WEIGHTS}",
    {DEFAULT: 90},
)


class PictureModel:
    """The network is loaded only when a picture is not in the cache."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with loading(folder, PICTURE_MODELS.noun):
            settings = settings_in(folder / PREPROCESSOR)
            size = settings.get("crop_size") or settings["size"]
            self._side = int(max(size.values()) if isinstance(size, dict) else size)
            self._mean, self._spread = (
                255 * np.array(settings.get(name, 0.5), np.float32) for name in ("image_mean", "image_std")
            )
        self._identity = f"picture {identity(*(folder / name for name in _FILES))}"

    @cached_property
    def probe(self) -> Floats:
        """The code of a fixed pattern, by which the model is known again."""
        down, across = np.mgrid[:32, :32]
        pattern = np.stack([8 * down, 8 * across, 255 * ((down // 8 + across // 8) % 2)], axis=2)
        picture = Picture("", content=b"P6 32 32 255 " + pattern.astype(np.uint8).tobytes())
        compute = lambda rows, advance: self._code(self._network, picture)[None]  # noqa: E731
        return cached_codes(self._identity, [b"probe"], compute, "Loading the picture model")[0]

    def embed(self, pictures: Pictures) -> Floats:
        """Zeros for a blank cell, and for a picture that cannot be read."""
        codes, rows = np.zeros((len(pictures), len(self.probe)), np.float32), list[int]()

        def contents() -> Iterator[bytes]:
            with step("Reading pictures", len(pictures)) as advance:
                for row in range(len(pictures)):
                    advance(1)
                    with suppress(UnreadableError):
                        if picture := pictures[row]:
                            yield content_of(picture)
                            rows.append(row)
            yield b"probe"  # so that there is at least one

        def compute(positions: Ints, advance: Advance) -> Floats:
            network = self._network

            def code(position: int) -> Floats:
                try:
                    picture = pictures[rows[position]] if position < len(rows) else None
                    return self._code(network, picture) if picture else self.probe
                except UnreadableError:
                    return np.zeros_like(self.probe)
                finally:
                    advance(1)

            return np.stack(parallel_map(code, positions))

        found = cached_codes(self._identity, contents(), compute, "Embedding pictures", _AT_ONCE)
        codes[rows] = found[:-1]
        return codes

    @cached_property
    def _network(self) -> "VisionTransformer":
        from sslcli.embeddings.vision_transformer import VisionTransformer

        with loading(self._folder, PICTURE_MODELS.noun):
            return VisionTransformer(self._folder, self._side)

    def _code(self, network: "VisionTransformer", picture: Picture) -> Floats:
        from PIL.Image import Resampling

        # Squeezed and not cropped, since what tells the classes apart may lie at the edge.
        image = decode(content_of(picture), self._side)
        image = image.resize((self._side, self._side), Resampling.BICUBIC, reducing_gap=3)
        tokens = network.tokens((np.asarray(image, np.float32) - self._mean) / self._spread)
        return unit_rows(np.concatenate([tokens[0], tokens[1:].mean(axis=0)])[None])[0]


@lru_cache(maxsize=1)
def _reader(folder: Path, files: str) -> PictureModel:
    return PictureModel(folder)


def _loaded(model: str) -> PictureModel:
    folder = PICTURE_MODELS.folder(model)
    return _reader(folder, identity(folder / WEIGHTS))


@dataclass(frozen=True)
class PictureCoder:
    model: str  # a hub name with its revision, or a folder's full path
    probe: Floats

    @classmethod
    def of(cls, model: str) -> "PictureCoder":
        return cls(model, _loaded(model).probe)

    @property
    def details(self) -> dict[str, Any]:
        name, revision = split_revision(self.model)
        return {"model": name} | ({"revision": revision} if revision else {})

    def codes(self, cells: Pictures, table: Table) -> Floats:
        reader = _loaded(self.model)
        if reader.probe.shape != self.probe.shape or reader.probe @ self.probe < _SAME_MODEL:
            raise SslError(
                f"The picture model {self.model} has changed since it was used. "
                "Put the earlier one back, or run the command that used it again."
            )
        return reader.embed(cells)
