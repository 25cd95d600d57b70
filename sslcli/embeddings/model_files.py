"""Where a pretrained model's files are: in a folder, in the hub's cache, or still on the hub.

A model is named by its folder, or as OWNER/NAME, or as OWNER/NAME@REVISION.
"""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sslcli.errors import SslError
from sslcli.progress import step

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?")


@dataclass(frozen=True)
class ModelKind:
    """What one kind of model needs, such as a sentence model."""

    noun: str
    extra: str  # of the package
    modules: tuple[str, ...]  # that the extra installs
    marker: str  # a file that every such model has
    downloads: tuple[tuple[str, ...], ...]  # patterns of files, one set after another until it is whole
    is_whole: Callable[[Path], bool]
    contents: str  # what a whole one holds, in words
    defaults: dict[str, int]  # the models that ssl may fetch unasked, and their megabytes

    @property
    def is_installed(self) -> bool:
        return all(map(find_spec, self.modules))

    @property
    def install_hint(self) -> str:
        return f"pip install 'sslcli[{self.extra}]'"

    def require_extra(self) -> None:
        if not self.is_installed:
            raise SslError(f"A {self.noun} needs more packages. Install them with: {self.install_hint}")

    def cached(self, model: str) -> Path | None:
        """A hub model's folder, if it is on this machine. Never reaches the network."""
        from huggingface_hub import try_to_load_from_cache

        name, revision = split_revision(model)
        found = try_to_load_from_cache(name, self.marker, revision=revision) if is_hub_name(model) else None
        return Path(found).parent if isinstance(found, str) and self.is_whole(Path(found).parent) else None

    def fetch(self, model: str) -> str:
        """Make the model that the user named ready. Returns its folder's full path, or OWNER/NAME@COMMIT."""
        self.require_extra()
        if (folder := Path(model).expanduser()).is_dir():
            if not self.is_whole(folder):
                raise SslError(f"{model} is no {self.noun}: it must hold {self.contents}.")
            return str(folder.resolve())
        if not is_hub_name(model):
            raise SslError(f"{model!r} is neither a folder nor a Hugging Face name such as OWNER/MODEL.")
        return f"{split_revision(model)[0]}@{(self.cached(model) or self.download(model)).name}"

    def folder(self, model: str) -> Path:
        """Of a model that a recipe or a saved file names. Anyone may have written those, so only a default
        model is ever downloaded for them."""
        self.require_extra()
        if Path(model).is_absolute():
            if not self.is_whole(Path(model)):
                raise SslError(f"The {self.noun} is no longer in {model}. Put it back.")
            return Path(model)
        if found := self.cached(model):
            return found
        if is_hub_name(model) and split_revision(model)[0] in self.defaults:
            return self.download(model)
        raise SslError(
            f"The {self.noun} {model[:200]} is not on this machine. "
            f"To fetch it, run `ssl label --embed {model[:200]}` on a table of such columns."
        )

    def download(self, model: str) -> Path:
        from huggingface_hub import constants, snapshot_download, utils

        name, revision = split_revision(model)
        if not constants.HF_HUB_OFFLINE:
            size = f" ({self.defaults[name]} MB)" if name in self.defaults else ""
            logging.getLogger("sslcli").warning(
                f"Downloading the {self.noun} {name}{size} from Hugging Face to {constants.HF_HUB_CACHE}."
            )
        utils.disable_progress_bars()  # type: ignore[attr-defined]
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        for patterns in self.downloads:
            try:
                with step(f"Downloading {name}"):
                    snapshot_download(name, revision=revision, allow_patterns=list(patterns))
            except Exception as error:  # the hub's client lets through those of its HTTP library
                raise SslError(
                    f"{model!r} is no folder, and could not be downloaded ({type(error).__name__}). "
                    "Check the name and the connection, or name a folder that holds the model."
                ) from error
            if found := self.cached(model):
                return found
        raise SslError(f"{model} is no {self.noun} that ssl can run: it must hold {self.contents}.")


def is_hub_name(model: str) -> bool:
    return _HUB_NAME.fullmatch(model) is not None


def split_revision(model: str) -> tuple[str, str | None]:
    name, _, revision = model.partition("@")
    return (name, revision or None) if is_hub_name(model) else (model, None)


def identity(*files: Path) -> str:
    """Changes whenever one of these files does, without reading them."""
    return repr([(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files])
