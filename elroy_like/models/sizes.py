"""How much network, disk and memory the embedded models need."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path

from elroy_like import config
from elroy_like.errors import ModelError


@dataclass(frozen=True)
class Sizes:
    """A model's needs, in bytes."""

    download: int
    converted: int
    memory: int

    def disk_in_words(self) -> str:
        """A sentence on the disk space that the model takes, first beside its download and then alone."""
        peak, kept = in_words(self.download + self.converted), in_words(self.converted)
        return f"It takes {peak} of disk while it is prepared, and {kept} afterwards."


_KNOWN = {
    config.EMBEDDED_MODEL: Sizes(6_200_000_000, 3_700_000_000, 4_300_000_000),
    config.SMALLER_MODEL: Sizes(3_400_000_000, 2_000_000_000, 2_100_000_000),
}


def of(name: str) -> Sizes | None:
    """A model's sizes, if we know them. `name` may be with or without `local/`."""
    return _KNOWN.get(f"local/{name.removeprefix('local/')}")


def in_words(size: int) -> str:
    """A number of bytes as "4.3 GB" or "90 MB"."""
    if size >= 10**9:
        return f"{size / 10**9:.1f}".removesuffix(".0") + " GB"
    return f"{math.ceil(size / 10**6)} MB"


def require_space(folder: Path, size: int, name: str) -> None:
    """Raise ModelError unless `size` bytes are free for the named model in `folder`, which must exist."""
    if (free := shutil.disk_usage(folder).free) < size:
        cause = f"{name} needs {in_words(size)} of disk space in {folder}, and {in_words(free)} is free."
        raise ModelError(f"{cause} Free some space, or choose another model with: elroy-like config chat_model NAME")
