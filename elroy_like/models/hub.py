"""Model files from Hugging Face, fetched once. A model that is on disk never touches the network."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import RepositoryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from elroy_like import text
from elroy_like.errors import ModelError
from elroy_like.report import Reporter

_WEIGHTS = ("*.safetensors", "*pytorch_model.bin")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "runs/*"]


def find(name: str) -> Path | None:
    """The model's folder, if it is all on disk."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    for weights in _WEIGHTS:
        with suppress(OSError, ValueError):
            if any((folder := _snapshot(name, weights, local_files_only=True)).rglob(weights)):
                return folder
    return None


def fetch(name: str, reporter: Reporter) -> Path:
    if folder := find(name):
        return folder
    with reporter.progress(f"Downloading {name}", unit="MB") as advance:

        class Bar(tqdm):
            """The hub reports only to a tqdm class."""

            def __init__(self, *args: Any, **kwargs: Any) -> None:
                self.counts = kwargs.get("unit") == "B" and "Download" in kwargs.get("desc", "")
                self.received = 0
                super().__init__(*args, **{**kwargs, "file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                if self.counts:
                    before, self.received = self.received, self.received + int(n or 0)
                    advance(self.received // 10**6 - before // 10**6)

        try:
            for weights in _WEIGHTS:
                if any((folder := _snapshot(name, weights, tqdm_class=Bar)).rglob(weights)):
                    return folder
        except (RepositoryNotFoundError, ValueError):
            raise ModelError(f"{name} is neither a folder nor a public Hugging Face model. Check its name.") from None
        except Exception as error:  # the hub passes on whatever its transport raised
            cause = getattr(error, "strerror", None) or text.shorten(str(error.__cause__ or error), 80).rstrip(".")
            step = "Check the network and the disk, and try again; the download resumes."
            raise ModelError(f"Could not download {name} ({cause}). {step}") from None
    raise ModelError(f"{name} has no weights that we can load. Choose another model.")


def _snapshot(name: str, weights: str, **options: Any) -> Path:
    wanted = [*_SMALL_FILES, weights]
    return Path(
        huggingface_hub.snapshot_download(name, allow_patterns=wanted, ignore_patterns=_OTHER_RUNTIMES, **options)
    )
