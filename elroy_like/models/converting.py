"""Converting a model to ONNX, once, in the user's cache."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from elroy_like import config, files, text
from elroy_like.errors import ModelError
from elroy_like.report import Reporter

_VERSION = 1  # of what the converters write


def folder_for(name: str) -> Path:
    place = Path(name).expanduser()
    # A model in a folder can change under the same name.
    stamps = [(str(file.resolve()), file.stat().st_mtime_ns) for file in sorted(place.glob("*"))]
    label = text.slug(place.name)
    return config.cache_path() / "models" / f"{label}-{files.digest(f'{name} {stamps} {_VERSION}')[:8]}"


def converted(name: str, module: str, *arguments: str, reporter: Reporter) -> Path:
    """The converted model's folder. `module` runs in a process of its own, which takes torch's memory with it."""
    target = folder_for(name)
    if target.exists():
        return target
    from elroy_like.models import hub

    target.parent.mkdir(parents=True, exist_ok=True)
    source = hub.fetch(name, reporter)
    with reporter.progress(f"Preparing {name} (first use only)"), FileLock(f"{target}.lock"):
        if not target.exists():
            for leftover in target.parent.glob(f"{target.name}.part*"):
                shutil.rmtree(leftover, ignore_errors=True)
            partial = Path(tempfile.mkdtemp(prefix=f"{target.name}.part", dir=target.parent))
            command = [sys.executable, "-P", "-m", module, str(source), str(partial), *arguments]
            result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
            if result.returncode:
                shutil.rmtree(partial)
                cause = text.shorten(result.stderr.strip().rpartition("\n")[2], 160) or "it was killed"
                raise ModelError(f"Could not prepare {name} ({cause}). Check the model, free memory and disk space.")
            partial.rename(target)
    return target
