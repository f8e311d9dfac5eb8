"""Writes all of a change's files or none, even if the disk fills up or the process is killed."""

import json
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from elroy_like import files
from elroy_like.vault.changes import Edit
from elroy_like.vault.vault import Vault

_JOURNAL = "landing.json"


class _Move(NamedTuple):
    """One entry of the journal: a rename into place, or a removal."""

    path: str
    temporary: str  # the name of the file beside `path` that holds its new content; empty for a removal
    expected: str | None


def write(vault: Vault, edits: Sequence[Edit]) -> None:
    """Write each file under a temporary name, and only then rename them all. The caller holds the lock."""
    if len(edits) == 1:
        _put(vault.root / edits[0].path, edits[0].content)
        return
    # Additions before removals, so that a reader may see a note twice but never miss it.
    ordered = sorted(edits, key=lambda edit: (edit.content is None, edit.expected is not None))
    token = secrets.token_hex(4)
    moves = [
        _Move(edit.path, "" if edit.content is None else f".{token}-{number}.elroy-tmp", edit.expected)
        for number, edit in enumerate(ordered)
    ]
    journal = vault.state / _JOURNAL
    originals: dict[Path, bytes | None] = {}
    place = journal  # the file that an error names
    try:
        for edit, move in zip(ordered, moves, strict=True):
            place = vault.root / edit.path
            if move.temporary:
                _put(place.with_name(move.temporary), edit.content)
        place = journal
        files.write_atomically(journal, json.dumps(moves).encode())
        for move in moves:
            place = vault.root / move.path
            original = place.read_bytes() if move.expected else None
            _move(place, move.temporary)
            originals[place] = original
        journal.unlink(missing_ok=True)
    except OSError as error:
        with suppress(OSError):
            journal.unlink(missing_ok=True)
            _discard(vault, moves)
            for restored, original in reversed(originals.items()):
                _put(restored, original)
        raise OSError(error.errno, error.strerror, str(place)) from error


def finish(vault: Vault) -> None:
    """Do the renames that a kill cut off, stopping at a file that was changed since. The caller holds the lock."""
    journal = vault.state / _JOURNAL
    if not journal.exists():
        return
    moves = [_Move(*entry) for entry in json.loads(journal.read_bytes())]
    written = [(vault.root / move.path, move.temporary) for move in moves if move.temporary]
    if all(place.exists() or place.with_name(temporary).exists() for place, temporary in written):
        for place, move in [(vault.locate(move.path), move) for move in moves]:
            if not place.with_name(move.temporary or place.name).exists():
                continue  # This one was done before the kill.
            if digest_of(place) != move.expected:
                break
            _move(place, move.temporary)
    journal.unlink()
    _discard(vault, moves)


def digest_of(place: Path) -> str | None:
    return files.digest(place.read_bytes()) if place.exists() else None


def _move(place: Path, temporary: str) -> None:
    if not temporary:
        place.unlink(missing_ok=True)
        return
    if place.exists():
        shutil.copymode(place, place.with_name(temporary))
    place.with_name(temporary).replace(place)


def _discard(vault: Vault, moves: Sequence[_Move]) -> None:
    for move in moves:
        if move.temporary:
            with suppress(OSError):
                (vault.root / move.path).with_name(move.temporary).unlink()


def _put(place: Path, content: bytes | None) -> None:
    if content is None:
        place.unlink(missing_ok=True)
    else:
        files.write_atomically(place, content)
