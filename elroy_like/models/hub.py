"""Model files from Hugging Face, fetched once. A model that is on disk never touches the network."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import huggingface_hub
from filelock import FileLock
from huggingface_hub.errors import HFValidationError, RemoteEntryNotFoundError, RepositoryNotFoundError
from huggingface_hub.file_download import http_get
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import build_hf_headers, filter_repo_objects  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from elroy_like import config, model_cache, text
from elroy_like.errors import ModelError
from elroy_like.models import converting
from elroy_like.report import Advance, Reporter

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "runs/*"]
_ANNOUNCED_FROM = 200_000_000  # bytes; the models for search are smaller, and get only a progress bar
_MB = 10**6


def find(name: str) -> Path | None:
    """The model's folder, if it is all on disk."""
    return _find_in(model_cache.hub_cache(), name) or _find_in(_own_downloads(name), name)


def fetch(name: str, reporter: Reporter) -> Path:
    """The folder of a model that runs as it is, downloaded into Hugging Face's cache if need be."""
    return _fetch_into(model_cache.hub_cache(), name, reporter)


def fetch_to_convert(name: str, reporter: Reporter, spare: int = 0) -> Path:
    """The model's folder, downloaded into our own cache if need be, and only if that leaves `spare` bytes free.

    A download in Hugging Face's cache is the user's. It is used if it is whole, and never changed.
    """
    return find(name) or _fetch_into(_own_downloads(name), name, reporter, spare)


def _own_downloads(name: str) -> Path:
    return model_cache.download_folder(config.cache_path(), name)


def _find_in(downloads: Path, name: str) -> Path | None:
    if (folder := Path(name).expanduser()).is_dir():
        return None if model_cache.lacks_shards(folder) else folder
    for pattern in model_cache.WEIGHTS:
        with suppress(OSError, ValueError):
            folder = _snapshot(downloads, name, [*_SMALL_FILES, pattern], local_files_only=True)
            if model_cache.has_weights(folder, pattern):
                return folder
    return None


def _fetch_into(downloads: Path, name: str, reporter: Reporter, spare: int = 0) -> Path:
    if folder := _find_in(downloads, name):
        return folder
    if Path(name).expanduser().is_dir():
        raise ModelError(f"{name} has only some of the model's .safetensors files. Copy the rest into it.")
    if known := converting.sizes_of(name):
        memory = f"It needs about {converting.size_in_words(known.memory)} of memory."
        _tell_once(
            reporter,
            f"{_announcement(name, known.download)} {known.disk_in_words()} {memory} "
            "Choose another with: elroy-like config chat_model NAME",
        )
    try:
        return _download(downloads, name, reporter, spare)
    except ModelError:
        raise
    except (RepositoryNotFoundError, HFValidationError):
        raise ModelError(f"{name} is neither a folder nor a public Hugging Face model. Check its name.") from None
    except RemoteEntryNotFoundError:
        raise ModelError(f"{name} lacks a file that we need, such as config.json. Choose another model.") from None
    except Exception as error:  # the hub passes on whatever its transport raised
        cause = getattr(error, "strerror", None) or text.shorten(str(error.__cause__ or error), 80).rstrip(".")
        is_begun = any(file.stat().st_size for file in model_cache.hub_folder(name, downloads).glob("blobs/*.partial"))
        step = "Check the network and the disk, and try again" + ("; the download resumes." if is_begun else ".")
        raise ModelError(f"Could not download {name} ({cause}). {step}") from None


def _download(downloads: Path, name: str, reporter: Reporter, spare: int) -> Path:
    """Download a model's files. The weights come last, so a model whose weights are all there is complete."""
    commit = _latest_commit(downloads, name)
    tree = huggingface_hub.HfApi().list_repo_tree(name, recursive=True, revision=commit)
    listed = [entry for entry in tree if isinstance(entry, RepoFile)]
    pattern = next((pattern for pattern in model_cache.WEIGHTS if _matching(listed, [pattern])), None)
    if not pattern:
        raise ModelError(f"{name} has no weights that we can load. Choose another model.")
    weights = _matching(listed, [pattern])
    total = sum(file.size for file in _matching(listed, [*_SMALL_FILES, pattern]))
    if total >= _ANNOUNCED_FROM and not converting.sizes_of(name):
        _tell_once(reporter, _announcement(name, total))
    blobs = model_cache.hub_folder(name, downloads) / "blobs"
    blobs.mkdir(parents=True, exist_ok=True)
    converting.require_space(downloads, total - sum(_bytes_on_disk(blobs, file) for file in weights) + spare, name)
    with reporter.progress(f"Downloading {name} ({total / _MB:,.0f} MB)", total // _MB + 1) as advance:
        snapshot = _snapshot(downloads, name, _SMALL_FILES, revision=commit)
        meter = _Meter(advance)
        for file in weights:
            if file.lfs and not (snapshot / file.path).is_file():
                url = huggingface_hub.hf_hub_url(name, file.path, revision=commit)
                _download_blob(url, blobs / Path(file.lfs.sha256).name, file.size, meter)
        # The library finds the blobs in its cache, and only links them into the snapshot.
        return _snapshot(downloads, name, [*_SMALL_FILES, pattern], revision=commit)


def _latest_commit(downloads: Path, name: str) -> str:
    """The commit that the model's configuration is served from.

    It is asked for once, since the model may change during a download, and a mirror's listings may be out of date.
    """
    return Path(
        huggingface_hub.hf_hub_download(name, "config.json", cache_dir=downloads, tqdm_class=_SilentBar)
    ).parent.name


def _download_blob(url: str, blob: Path, size: int, meter: "_Meter") -> None:
    """Download one file of weights, resuming an earlier try. The library would delete an unfinished one."""
    partial = blob.with_suffix(".partial")
    # The library's own lock for this blob, so that two programs do not both fetch it.
    repository = blob.parent.parent
    lock = repository.parent / ".locks" / repository.name / f"{blob.name}.lock"
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        if blob.exists():
            partial.unlink(missing_ok=True)
            meter.update(size)
            return
        with partial.open("ab") as file:
            start = file.tell()
            meter.update(start)
            if start < size:
                headers = build_hf_headers()
                http_get(url, file, resume_size=start, headers=headers, expected_size=size, tqdm_class=meter.as_bar())
        with partial.open("rb") as written:
            is_intact = hashlib.file_digest(written, "sha256").hexdigest() == blob.name
        if not is_intact:
            partial.unlink()
            raise OSError("a file arrived damaged, and was discarded")
        partial.replace(blob)


class _Meter:
    """Counts bytes, and reports whole megabytes."""

    def __init__(self, advance: Advance) -> None:
        self._advance = advance
        self._received = 0

    def update(self, amount: int) -> None:
        before, self._received = self._received, self._received + amount
        self._advance(self._received // _MB - before // _MB)

    def as_bar(self) -> type[tqdm]:
        """A tqdm class that reports to this meter, since the library takes nothing else."""
        count = self.update

        class Bar(_SilentBar):
            def update(self, n: float | None = 1) -> None:
                count(int(n or 0))

        return Bar


class _SilentBar(tqdm):
    """A progress bar that counts, but draws nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]


@cache
def _tell_once(reporter: Reporter, notice: str) -> None:
    """Give a notice only once, although a chat tries a failed download again after each typed line."""
    reporter.notice(notice)


def _announcement(name: str, size: int) -> str:
    return f"{name} will be downloaded from Hugging Face, once: {converting.size_in_words(size)}."


def _matching(listed: Sequence[RepoFile], patterns: list[str]) -> list[RepoFile]:
    return list(
        filter_repo_objects(
            listed, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES, key=lambda file: file.path
        )
    )


def _bytes_on_disk(blobs: Path, file: RepoFile) -> int:
    """The bytes of this file that need not be downloaded again."""
    places = [blobs / f"{file.lfs.sha256}{ending}" for ending in ("", ".partial")] if file.lfs else []
    return max((place.stat().st_size for place in places if place.exists()), default=0)


def _snapshot(downloads: Path, name: str, patterns: list[str], **options: Any) -> Path:
    options |= {"cache_dir": downloads, "tqdm_class": _SilentBar}
    return Path(
        huggingface_hub.snapshot_download(name, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES, **options)
    )
