"""`forgotten.jsonl`, which holds ids and never text, and keeping the conversations' files in step with it.

A message that is listed there is blank in its file. Git has the words, for when the id leaves the list again.
"""

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Set
from datetime import date
from pathlib import PurePosixPath

from elroy_like import files
from elroy_like.vault import merging, notes, transcripts, unchecked, visibility, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.ids import MessageId, is_message_id
from elroy_like.vault.transcripts import Message
from elroy_like.vault.vault import FORGOTTEN, LINK_STAMP, Vault

_LOG = ("log", "--full-history", "--no-merges", "--no-renames", "--format=%H")
# A union merge never removes a line that has a later one beside it, so `git revert` of any forget but the last
# would bring back a note that stays hidden. This driver merges the file as a set of lines. Git takes a driver only
# from a clone's own configuration, so the tracked attribute stays `union`, for clones that lack it.
_DRIVER = (
    "awk 'FILENAME == ARGV[1] { base[$0]; next } FILENAME == ARGV[2] { theirs[$0]; if (!($0 in base)) print; next }"
    " ($0 in base) == ($0 in theirs)'"
    " %O %B %A > %A.set && mv %A.set %A"
)
_ATTRIBUTE = f"/{FORGOTTEN} merge=elroy-set".encode()
_NUMBERED_COPY = re.compile(r" (?:\d{1,2}|\(\d{1,2}\))\.md$")  # as iCloud and Google Drive name them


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


def in_step(vault: Vault, path: str, content: bytes, listed: Set[str], returned: Set[str] = frozenset()) -> bytes:
    """A conversation's file without the `listed` messages' words, and with those of the `returned` ones from git."""
    for commit in vault.git.run("log", "--full-history", "--format=%H", "--", path).split() if returned else ():
        if not (missing := {each.id for each in _reached(path, content, returned) if not each.text}):
            break
        earlier = vault.git.run_bytes("show", f"{commit}:{path}", check=False)
        content = transcripts.restored(path, content, earlier, missing)
    gone = {each.id for each in _reached(path, content, listed)}
    return transcripts.blanked(path, content, gone) if gone else content


def _reached(path: str, content: bytes, ids: Set[str]) -> list[Message]:
    """The messages that the ids cover, and the replies and summaries that another clone based on those."""
    transcript = transcripts.parse(path, content)
    named = {each.id for each in transcript.messages if visibility.is_forgotten(each.id, ids)}
    links = [(mark.message, mark.target) for mark in transcript.marks if mark.note_id is None]
    reached = visibility.hidden(links, lambda ref: (), named)
    return [each for each in transcript.messages if each.id in reached]


def conversations_among(vault: Vault, ids: Set[str]) -> list[str]:
    """The paths of the conversations, and of their copies, that these ids name or are in."""
    names = {MessageId(key).conversation or key for key in ids}
    stamps = vault.scan() if names else {}
    paths = [path for path, stamp in stamps.items() if path.startswith("conversations/") and stamp != LINK_STAMP]
    stems = {path: PurePosixPath(path).stem for path in paths}
    return [path for path, stem in stems.items() if stem in names or visibility.original_of(stem) in names]


def keep_in_step(vault: Vault, only_after_changes: bool = False) -> None:
    """Take out of today's files all that is listed and still there, and put back what has left the list. One commit.

    An earlier release left the words in place, and a clone that still runs it, or a file syncing program, brings more.
    What the files held before is not committed first, since it may be what a purge erased.
    """
    last, listing = vault.state / "forgotten-ids", vault.root / FORGOTTEN
    now, before = (place.read_bytes() if place.exists() else b"" for place in (listing, last))
    if now == before and (only_after_changes or not now):
        return
    with vault.lock():
        writing.recover(vault)
        now = listing.read_bytes() if listing.exists() else b""
        listed = visibility.forgotten_in(now)
        changed = dict(_out_of_step(vault, listed, visibility.forgotten_in(before) - listed))
        if changed and not vault.git.busy():
            writing.commit_deferred(vault)
        for path, content in changed.items():
            if content is None:
                (vault.root / path).unlink()
            else:
                files.write_atomically(vault.root / path, content)
        if (ready := sorted(changed.keys() - set(unchecked.among(vault, changed)))) and not vault.git.busy():
            vault.git.commit(ready, Change("log", "Match the files to the list of what is forgotten", ()).message)
        files.write_atomically(last, now)


def _out_of_step(vault: Vault, listed: Set[str], returned: Set[str]) -> Iterator[tuple[str, bytes | None]]:
    for path in conversations_among(vault, {*listed, *returned}):
        content, name = (vault.root / path).read_bytes(), PurePosixPath(path).stem
        is_returning = any(MessageId(key).conversation == name for key in returned)
        if visibility.original_of(name) in listed and not transcripts.is_open(vault, name):
            yield path, None
        elif (left := in_step(vault, path, content, listed, returned if is_returning else frozenset())) != content:
            yield path, left
    for path, stamp in vault.scan().items():
        if path.partition("/")[0] in notes.KINDS and stamp != LINK_STAMP and _is_copy_of_one(vault, path, listed):
            yield path, None
    yield from _caught_up_after_undo(vault, {key for key in returned if not is_message_id(key)})


def _is_copy_of_one(vault: Vault, path: str, ids: Set[str]) -> bool:
    """Whether a file is a syncing program's second version of one of these notes."""
    if notes.CONFLICT_MARK.search(path):
        return vault.read_note(path).id in ids
    # People number their files too, so here only an id in the header counts.
    return bool(_NUMBERED_COPY.search(path)) and vault.read_note(path).get("id") in ids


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


def _caught_up_after_undo(vault: Vault, ids: Set[str]) -> Iterator[tuple[str, bytes | None]]:
    """The files to write or remove, for the notes with these ids, which are no longer forgotten.

    Another clone may have changed one before it heard of the forget. A merge drops such a change together with the
    note, so if the change had itself forgotten a part, that part would return.
    """
    git = vault.git
    if not ids or not git.run("log", "-1", "--merges", "--format=%H").strip():
        return
    for forget in git.run(*_LOG, "--grep=^Elroy-Operation: forget", "--", FORGOTTEN).split():
        deleted = git.run("diff-tree", "-r", "-z", "--no-commit-id", "--name-only", "--diff-filter=D", forget)
        for path in (each for each in deleted.split("\0") if each.endswith(".md") and (vault.root / each).is_file()):
            if (key := vault.read_note(path).id) in ids:
                ids = ids - {key}  # Only its latest forget counts.
                yield from _with_change_made_apart(vault, path, key, forget)


def _with_change_made_apart(vault: Vault, path: str, key: str, forget: str) -> Iterator[tuple[str, bytes | None]]:
    git = vault.git
    changes = git.run(*_LOG, f"{forget}..HEAD", "--", path).split()
    forks = ((git.run("merge-base", forget, change, check=False).strip(), change) for change in changes)
    fork, change = next(((fork, change) for fork, change in forks if fork not in ("", forget)), ("", ""))
    if not change:
        return
    their_path = path
    if not git.run("ls-tree", change, "--", path).strip():
        # A note is renamed when it loses words that were in its file's name.
        named = git.run("grep", "-l", "-z", "-F", "-e", f"id: {key}", change, "--", *notes.KINDS, check=False)
        their_path = named.split("\0")[0].partition(":")[2]
    if their_path and (their_path == path or not (vault.root / their_path).exists()):
        base, theirs = (
            git.run_bytes("show", each, check=False) for each in (f"{fork}:{path}", f"{change}:{their_path}")
        )
        content = (vault.root / path).read_bytes()
        if (joined := merging.join_file(base, content, theirs)) not in (None, content):
            yield path, None
            yield their_path, joined
