"""Adds to `forgotten.jsonl`, and undoes additions. The file holds ids, never text; `visibility` reads it."""

import json
import secrets
from collections.abc import Iterable
from datetime import date

from elroy_like import files
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.vault import FORGOTTEN, Vault

# A union merge never removes a line that has a later one beside it, so `git revert` of any forget but the last
# would bring back a note that stays hidden. This driver merges the file as a set of lines. Git takes a driver only
# from a clone's own configuration, so the tracked attribute stays `union`, for clones that lack it.
_DRIVER = (
    "awk 'FILENAME == ARGV[1] { base[$0]; next } FILENAME == ARGV[2] { theirs[$0]; if (!($0 in base)) print; next }"
    " ($0 in base) == ($0 in theirs)'"
    " %O %B %A > %A.set && mv %A.set %A"
)
_ATTRIBUTE = f"/{FORGOTTEN} merge=elroy-set".encode()


def add(vault: Vault, ids: Iterable[str], today: date) -> Edit:
    """Plan a line for each id, even one that is listed already, so that undoing one forget leaves the other."""
    place = vault.root / FORGOTTEN
    old = place.read_bytes() if place.exists() else None
    stamp = {"on": today.isoformat(), "forget": secrets.token_hex(3)}
    added = [json.dumps({"id": key, **stamp}, ensure_ascii=False) for key in sorted(ids)]
    return Edit(FORGOTTEN, _joined([*_lines(old), *added]), None if old is None else files.digest(old))


def reverse(now: bytes | None, before: bytes | None, after: bytes | None) -> bytes:
    """Return the file as it is `now`, without the change from `before` to `after`."""
    added = set(_lines(after)) - set(_lines(before))
    present = {*_lines(after), *_lines(now)}
    kept = [line for line in _lines(now) if line not in added]
    return _joined([*kept, *(line for line in _lines(before) if line not in present)])


def make_revertible(vault: Vault) -> None:
    """Set git up so that `git revert` can undo any forget. The caller holds the write lock."""
    attributes = vault.git.folder / "info" / "attributes"
    lines = attributes.read_bytes().splitlines() if attributes.exists() else []
    if _ATTRIBUTE not in lines:
        vault.git.run("config", "merge.elroy-set.driver", _DRIVER)
        files.write_atomically(attributes, b"\n".join([*lines, _ATTRIBUTE, b""]))
    # Reverting the commit that made the file would delete it, and so conflict with every later forget.
    if not (vault.root / FORGOTTEN).exists() and not vault.git.busy():
        (vault.root / FORGOTTEN).touch()
        vault.git.commit([FORGOTTEN], Change("init", f"Add {FORGOTTEN}", ()).message)


def _lines(data: bytes | None) -> list[str]:
    return [line.strip() for line in files.decode(data or b"").split("\n") if line.strip()]


def _joined(lines: Iterable[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode(errors="replace")
