"""Converting a model to ONNX, once, in the user's cache."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from elroy_like import config, model_cache, text
from elroy_like.errors import ModelError
from elroy_like.models import sizes
from elroy_like.report import Reporter


def folder_for(name: str) -> Path:
    return model_cache.converted_folder(config.cache_path(), name)


def converted(name: str, module: str, *arguments: str, reporter: Reporter) -> Path:
    """The converted model's folder. `module` runs in a process of its own, which takes torch's memory with it."""
    target = folder_for(name)
    if target.exists():
        return target
    from elroy_like.models import hub

    target.parent.mkdir(parents=True, exist_ok=True)
    known = sizes.of(name)
    room = known.converted if known else 0
    source = hub.fetch(name, reporter, spare=room if _shares_the_hub_s_disk(target.parent) else 0)
    with (
        reporter.progress(f"Preparing {name} (first use only{', a few minutes' if known else ''})"),
        FileLock(f"{target}.lock"),
    ):
        if not target.exists():
            for leftover in target.parent.glob(f"{target.name}.part*"):
                shutil.rmtree(leftover, ignore_errors=True)
            sizes.require_space(target.parent, room, name)
            partial = Path(tempfile.mkdtemp(prefix=f"{target.name}.part", dir=target.parent))
            command = [sys.executable, "-P", "-m", module, str(source), str(partial), *arguments]
            result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
            if result.returncode:
                shutil.rmtree(partial)
                cause = text.shorten(result.stderr.strip().rpartition("\n")[2], 160) or "it was killed"
                raise ModelError(f"Could not prepare {name} ({cause}). Check the model, free memory and disk space.")
            partial.rename(target)
    return target


def _shares_the_hub_s_disk(folder: Path) -> bool:
    hub_cache = model_cache.hub_cache().absolute()
    nearest = next(place for place in (hub_cache, *hub_cache.parents) if place.exists())
    return nearest.stat().st_dev == folder.stat().st_dev
