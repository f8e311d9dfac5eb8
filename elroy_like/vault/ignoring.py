"""Which files are left out: those that an `.elroyignore` names, and note tools' own backups."""

import re
from collections.abc import Callable
from pathlib import Path

from elroy_like import files
from elroy_like.errors import ElroyError

IGNORE = ".elroyignore"
# Most tools hide such folders, and those are never read. Logseq does not.
_BACKUPS = re.compile(r"(?:^|/)logseq/(?:bak|version-files)/")
IsIgnored = Callable[[str], bool]  # takes a relative path, which for a folder ends with a slash


def is_backup(path: str) -> bool:
    return "logseq/" in path and bool(_BACKUPS.search(path))


def rules_in(folder: Path) -> IsIgnored | None:
    place = folder / IGNORE
    return rules(place.read_bytes(), str(place)) if place.is_file() else None


def rules(content: bytes, name: str) -> IsIgnored:
    """Parse rules in the syntax of `.gitignore`. Errors call the file `name`."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(files.decode(content, "strict").splitlines()).match_file
    except UnicodeDecodeError:
        raise ElroyError(f"{name} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, re.error) as error:
        raise ElroyError(f"{name}: {error}. Correct that line.") from None
