"""Converting a model to ONNX, once, in the user's cache."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from elroy_like import config, model_cache, text
from elroy_like.errors import ModelError
from elroy_like.models import sizes
from elroy_like.report import Reporter


def folder_for(name: str) -> Path:
    """The folder in the user's cache that holds a model once it is converted."""
    return model_cache.converted_folder(config.cache_path(), name)


def converted(name: str, module: str, *arguments: str, reporter: Reporter) -> Path:
    """The converted model's folder. On first use the model is downloaded, and `module` is run to convert it."""
    target = folder_for(name)
    if target.exists():
        return target
    from elroy_like.models import hub

    target.parent.mkdir(parents=True, exist_ok=True)
    known = sizes.of(name)
    room = known.converted if known else 0
    source = hub.fetch(name, reporter, spare=room if _is_on_same_disk_as_hub(target.parent) else 0)
    with (
        reporter.progress(f"Preparing {name} (first use only{', a few minutes' if known else ''})"),
        FileLock(f"{target}.lock"),
    ):
        if not target.exists():  # Another process may have held the lock to do the same.
            for leftover in target.parent.glob(f"{target.name}.part*"):
                shutil.rmtree(leftover, ignore_errors=True)
            sizes.require_space(target.parent, room, name)
            _convert(name, module, source, target, arguments)
    return target


def _convert(name: str, module: str, source: Path, target: Path, arguments: Sequence[str]) -> None:
    """Run the converter in its own process, so that torch's memory is freed. `target` appears only when complete."""
    partial = Path(tempfile.mkdtemp(prefix=f"{target.name}.part", dir=target.parent))
    command = [sys.executable, "-P", "-m", module, str(source), str(partial), *arguments]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if result.returncode:
        shutil.rmtree(partial)
        cause = text.shorten(result.stderr.strip().rpartition("\n")[2], 160) or "it was killed"
        raise ModelError(f"Could not prepare {name} ({cause}). Check the model, free memory and disk space.")
    partial.rename(target)


def _is_on_same_disk_as_hub(folder: Path) -> bool:
    hub_cache = model_cache.hub_cache().absolute()
    nearest = next(place for place in (hub_cache, *hub_cache.parents) if place.exists())
    return nearest.stat().st_dev == folder.stat().st_dev
