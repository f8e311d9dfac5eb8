"""Putting a change's files in place: all of them or none, through a full disk and through a kill."""

import json
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from elroy_like import files
from elroy_like.vault.changes import Edit
from elroy_like.vault.vault import Vault

_JOURNAL = "landing.json"


def write(vault: Vault, edits: Sequence[Edit]) -> None:
    """Each file is written beside its place, and only then are they all renamed. The caller holds the lock."""
    if len(edits) == 1:
        _put(vault.root / edits[0].path, edits[0].content)
        return
    # Additions before removals, so that a reader may see a note twice but never miss it.
    ordered = sorted(edits, key=lambda edit: (edit.content is None, edit.expected is not None))
    token = secrets.token_hex(4)
    names = ["" if edit.content is None else f".{token}-{n}.elroy-tmp" for n, edit in enumerate(ordered)]
    journal = vault.state / _JOURNAL
    originals: dict[Path, bytes | None] = {}
    place = journal
    try:
        for edit, name in zip(ordered, names, strict=True):
            place = vault.root / edit.path
            if name:
                _put(place.with_name(name), edit.content)
        moves = [(edit.path, name, edit.expected) for edit, name in zip(ordered, names, strict=True)]
        files.write_atomically(place := journal, json.dumps(moves).encode())
        for path, name, expected in moves:
            place = vault.root / path
            original = place.read_bytes() if expected else None
            _move(place, name)
            originals[place] = original
        journal.unlink(missing_ok=True)
    except OSError as error:
        with suppress(OSError):
            journal.unlink(missing_ok=True)
            _discard(vault, [(edit.path, name) for edit, name in zip(ordered, names, strict=True)])
            for restored, original in reversed(originals.items()):
                _put(restored, original)
        raise OSError(error.errno, error.strerror, str(place)) from error


def finish(vault: Vault) -> None:
    """Do the renames that a kill cut off. It stops at a file that was changed since. The caller holds the lock."""
    journal = vault.state / _JOURNAL
    if not journal.exists():
        return
    moves = json.loads(journal.read_bytes())
    waiting = [
        (place, name, expected)
        for path, name, expected in moves
        if (place := vault.locate(path)) and (place.with_name(name) if name else place).exists()
    ]
    is_whole = all(
        (vault.root / path).exists() or (vault.root / path).with_name(name).exists() for path, name, _ in moves if name
    )
    for place, name, expected in waiting if is_whole else ():
        if digest_of(place) != expected:
            break
        _move(place, name)
    journal.unlink()
    _discard(vault, [(path, name) for path, name, _ in moves])


def digest_of(place: Path) -> str | None:
    return files.digest(place.read_bytes()) if place.exists() else None


def _move(place: Path, name: str) -> None:
    if not name:
        place.unlink(missing_ok=True)
        return
    if place.exists():
        shutil.copymode(place, place.with_name(name))
    place.with_name(name).replace(place)


def _discard(vault: Vault, staged: Sequence[tuple[str, str]]) -> None:
    for path, name in staged:
        if name:
            with suppress(OSError):
                (vault.root / path).with_name(name).unlink()


def _put(place: Path, content: bytes | None) -> None:
    if content is None:
        place.unlink(missing_ok=True)
    else:
        files.write_atomically(place, content)
