"""Giving a note that an undo has brought back what another clone changed in it before hearing that it was forgotten.

A merge drops such a change together with the note. If the change had itself forgotten a part, that part would return.
"""

from collections.abc import Iterator, Set

from elroy_like.vault import merging, notes
from elroy_like.vault.vault import FORGOTTEN, Vault

_LOG = ("log", "--full-history", "--no-merges", "--no-renames", "--format=%H")


def after_undo(vault: Vault, ids: Set[str]) -> Iterator[tuple[str, bytes | None]]:
    """The files to write or remove, for the notes with these ids, which are no longer forgotten."""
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
