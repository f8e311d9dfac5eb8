"""Our own format: an archive that `export` wrote, or another vault's folder."""

import json
import tomllib
from collections.abc import Iterator

from elroy_like import files
from elroy_like.errors import ElroyError
from elroy_like.sources.file_sets import FileSet, SourceError, SourceFile
from elroy_like.sources.incoming import Copy, Incoming, Skipped
from elroy_like.vault.vault import FORGOTTEN, FORMAT

CONTENTS = "elroy-like-export.json"
MAX_FILE_BYTES = 200_000_000
_MANIFESTS = (CONTENTS, "elroy.toml")


def manifest(file_set: FileSet) -> SourceFile | None:
    """The file that marks a vault or its export: at the top, or in the one folder that repacking puts around it."""
    tops = {file.path.parts[0] for file in file_set.files}
    depth = 2 if len(tops) == 1 else 1
    near_top = (file for file in file_set.files if len(file.path.parts) <= depth)
    return next((file for file in near_top if file.path.name in _MANIFESTS), None)


def read(file_set: FileSet, found: SourceFile) -> Iterator[Incoming]:
    _check_format(found)
    top = found.name.removesuffix(found.path.name)
    # What was forgotten goes in first, so that an import that is cut off never serves it.
    file_set.files.sort(key=lambda file: (file.name != top + FORGOTTEN, "conversations" in file.path.parts))
    for file in file_set.with_progress():
        path = file.name.removeprefix(top)
        try:
            if path not in _MANIFESTS:
                yield Copy(path, file.read(MAX_FILE_BYTES), file.modified)
        except SourceError as error:
            yield Skipped(file.name, str(error), failed=True)


def _check_format(file: SourceFile) -> None:
    try:
        written = files.decode(file.read(MAX_FILE_BYTES))
        fields = json.loads(written) if file.suffix == ".json" else tomllib.loads(written)
        stated = int(fields.get("format", FORMAT))
    except (ValueError, TypeError, AttributeError, RecursionError, SourceError) as error:
        raise ElroyError(f"{file.place}: {error}. Export it again.") from None
    if stated > FORMAT:
        raise ElroyError(f"{file.place} has format {stated}, and this release reads {FORMAT}. Upgrade elroy-like.")
