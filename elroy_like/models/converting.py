"""Converting a model to ONNX, once, in the user's cache, and how much network, disk and memory that needs."""

import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from elroy_like import config, model_cache, text
from elroy_like.errors import ModelError
from elroy_like.report import Reporter


@dataclass(frozen=True)
class Sizes:
    """A model's needs, in bytes."""

    download: int
    converted: int
    memory: int

    def disk_in_words(self) -> str:
        """A sentence on the disk space that the model takes, first beside its download and then alone."""
        peak, kept = size_in_words(self.download + self.converted), size_in_words(self.converted)
        return f"It takes {peak} of disk while it is prepared, and {kept} afterwards."


_KNOWN = {
    config.EMBEDDED_MODEL: Sizes(6_200_000_000, 3_700_000_000, 4_300_000_000),
    config.SMALLER_MODEL: Sizes(3_400_000_000, 2_000_000_000, 2_100_000_000),
}


def folder_for(name: str) -> Path:
    """The folder in the user's cache that holds a model once it is converted."""
    return model_cache.converted_folder(config.cache_path(), name)


def converted(name: str, module: str, *arguments: str, reporter: Reporter) -> Path:
    """The converted model's folder. On first use the model is downloaded, and `module` is run to convert it.

    Our download is deleted once there is a graph to run in its place, even if a killed process left it behind.
    An encoder that could not be exported has no graph, and runs from the download.
    """
    target = folder_for(name)
    if not target.exists():
        with _locked(target, name, reporter):
            if not target.exists():  # Another process may have held the lock to do the same.
                _prepare(name, module, target, arguments, reporter)
    if (target / "model.onnx").exists():
        shutil.rmtree(model_cache.download_folder(config.cache_path(), name), ignore_errors=True)
    return target


@contextmanager
def _locked(target: Path, name: str, reporter: Reporter) -> Iterator[None]:
    """Let one process at a time download and convert a model, so that none deletes a download that another is using."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{target}.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        with reporter.progress(f"Waiting for another process to prepare {name}"):
            held = lock.acquire()
    with held:
        yield


def _prepare(name: str, module: str, target: Path, arguments: Sequence[str], reporter: Reporter) -> None:
    from elroy_like.models import hub

    for leftover in target.parent.glob(f"{target.name}.part*"):
        shutil.rmtree(leftover, ignore_errors=True)
    known = sizes_of(name)
    room = known.converted if known else 0
    source = hub.fetch_to_convert(name, reporter, spare=room)
    require_space(target.parent, room, name)
    with reporter.progress(f"Preparing {name} (first use only{', a few minutes' if known else ''})"):
        _convert(name, module, source, target, arguments)


def _convert(name: str, module: str, source: Path, target: Path, arguments: Sequence[str]) -> None:
    """Run the converter in its own process, so that torch's memory is freed. `target` appears only when complete."""
    with tempfile.TemporaryDirectory(prefix=f"{target.name}.part", dir=target.parent) as partial:
        command = [sys.executable, "-P", "-m", module, str(source), partial, *arguments]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if result.returncode:
            cause = text.shorten(result.stderr.strip().rpartition("\n")[2], 160) or "it was killed"
            raise ModelError(f"Could not prepare {name} ({cause}). Check the model, free memory and disk space.")
        Path(partial).rename(target)


def sizes_of(name: str) -> Sizes | None:
    """A model's sizes, if we know them. `name` may be with or without `local/`."""
    return _KNOWN.get(f"local/{name.removeprefix('local/')}")


def size_in_words(size: int) -> str:
    """A number of bytes as "4.3 GB" or "90 MB"."""
    if size >= 10**9:
        return f"{size / 10**9:.1f}".removesuffix(".0") + " GB"
    return f"{math.ceil(size / 10**6)} MB"


def require_space(folder: Path, size: int, name: str) -> None:
    """Raise ModelError unless `size` bytes are free for the named model in `folder`, which must exist."""
    if (free := shutil.disk_usage(folder).free) < size:
        cause = f"{name} needs {size_in_words(size)} of disk space in {folder}, and {size_in_words(free)} is free."
        raise ModelError(f"{cause} Free some space, or choose another model with: elroy-like config chat_model NAME")
