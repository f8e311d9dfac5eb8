"""Our own format: an archive that `export` wrote, or another vault's folder."""

import json
import tomllib
from collections.abc import Iterator

from elroy_like import files
from elroy_like.errors import ElroyError
from elroy_like.sources.bundles import Bundle, Member, UnreadableError
from elroy_like.sources.incoming import Arrival, Copy, Skipped
from elroy_like.vault.vault import FORGOTTEN, FORMAT

CONTENTS = "elroy-like-export.json"
MAX_FILE_BYTES = 200_000_000
_MANIFESTS = (CONTENTS, "elroy.toml")


def manifest(bundle: Bundle) -> Member | None:
    """At the top, or in the one folder that unpacking and packing again puts around everything."""
    tops = {member.path.parts[0] for member in bundle.members}
    depth = 2 if len(tops) == 1 else 1
    return next((it for it in bundle.members if it.path.name in _MANIFESTS and len(it.path.parts) <= depth), None)


def read(bundle: Bundle, found: Member) -> Iterator[Arrival]:
    _check_format(found)
    top = found.name.removesuffix(found.path.name)
    # What was forgotten goes in first, so that an import that is cut off never serves it.
    bundle.members.sort(key=lambda member: (member.name != top + FORGOTTEN, "conversations" in member.path.parts))
    for member in bundle.each():
        path = member.name.removeprefix(top)
        try:
            if path not in _MANIFESTS:
                yield Copy(path, member.read(MAX_FILE_BYTES), member.modified)
        except UnreadableError as error:
            yield Skipped(member.name, str(error), failed=True)


def _check_format(member: Member) -> None:
    try:
        written = files.decode(member.read(MAX_FILE_BYTES))
        stated = int((json.loads if member.suffix == ".json" else tomllib.loads)(written).get("format", FORMAT))
    except (ValueError, TypeError, AttributeError, RecursionError, UnreadableError) as error:
        raise ElroyError(f"{member.place}: {error}. Export it again.") from None
    if stated > FORMAT:
        raise ElroyError(f"{member.place} has format {stated}, and this release reads {FORMAT}. Upgrade elroy-like.")
