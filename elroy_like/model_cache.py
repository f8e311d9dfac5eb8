"""Where models are on disk, and whether they are complete. Every command asks, so this imports no model library."""

import os
import re
from collections import Counter
from pathlib import Path

from elroy_like import files, text

WEIGHTS = ("*.safetensors", "*pytorch_model.bin")  # in order of preference
_SHARD = re.compile(r"(.*)-\d+-of-(\d+)\.safetensors")
_VERSION = 1  # of what the converters write


def converted_folder(cache: Path, name: str) -> Path:
    """The folder within our cache that holds the converted model. It exists only once the conversion is complete."""
    place = Path(name).expanduser()
    # A model in a folder can change under the same name.
    stamps = [(str(file.resolve()), file.stat().st_mtime_ns) for file in sorted(place.glob("*"))]
    label = text.slug(place.name)
    return cache / "models" / f"{label}-{files.digest(f'{name} {stamps} {_VERSION}')[:8]}"


def download_folder(cache: Path, name: str) -> Path:
    """The folder within our cache that holds the model's download until it is converted, laid out as a hub cache."""
    return converted_folder(cache, name).with_suffix(".download")


def hub_cache() -> Path:
    """Hugging Face's cache, from the variables that its library documents."""
    home = os.getenv("HF_HOME") or os.path.join(os.getenv("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    place = os.getenv("HF_HUB_CACHE") or os.getenv("HUGGINGFACE_HUB_CACHE") or os.path.join(home, "hub")
    return Path(os.path.expandvars(os.path.expanduser(place)))


def hub_folder(name: str, downloads: Path) -> Path:
    """The model's folder within `downloads`, which is Hugging Face's cache or a download folder of ours."""
    return downloads / f"models--{name.replace('/', '--')}"


def is_downloaded(cache: Path, name: str) -> bool:
    """Whether all the model's weights are in Hugging Face's cache, or wait in ours to be converted."""
    return any(_is_whole(hub_folder(name, downloads)) for downloads in (hub_cache(), download_folder(cache, name)))


def _is_whole(folder: Path) -> bool:
    try:
        snapshot = folder / "snapshots" / (folder / "refs" / "main").read_text(errors="replace").strip()
        return any(has_weights(snapshot, pattern) for pattern in WEIGHTS)
    except (OSError, ValueError):
        return False


def has_weights(folder: Path, pattern: str) -> bool:
    """Whether the folder holds a complete set of weights in files that match the pattern."""
    return any(file.is_file() for file in folder.rglob(pattern)) and not lacks_shards(folder)


def lacks_shards(folder: Path) -> bool:
    """Whether the weights come in several files, such as model-00001-of-00002.safetensors, and some are missing."""
    matches = (_SHARD.fullmatch(file.name) for file in folder.glob("*.safetensors") if file.is_file())
    present = Counter((match[1], int(match[2])) for match in matches if match)
    return any(count < total for (_, total), count in present.items())
