"""When conversations are committed: seldom, so that `git log` shows what was learned and done.

Their messages are on disk from the start. They never share a commit with a note that cites them, since `git revert`
of that commit would then remove what was said, or conflict with what was said later.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from elroy_like.vault import forgotten, transcripts, writing
from elroy_like.vault.git.repository import GitError
from elroy_like.vault.vault import Vault


def commit_closed(vault: Vault, ending: Sequence[str] = ()) -> None:
    """Make one commit of the `ending` conversations and all that no chat has open, such as those of a killed one."""
    with vault.lock(), suppress(GitError):
        if left := _closed(vault):
            forgotten.keep_in_step(vault)  # A file syncing program may have brought a copy with forgotten words.
            left = _closed(vault)
        writing.record_transcripts(vault, [*ending, *left])


def commit_once_a_day(vault: Vault, path: str) -> None:
    """Commit an agent's conversation, unless that was done in the last day. An agent may end it after every turn."""
    if not vault.git.run("log", "-1", "--format=%h", "--since=24 hours ago", "--", path, check=False):
        writing.record_transcripts(vault, [path])


def _closed(vault: Vault) -> list[str]:
    changed = writing.uncommitted(vault, "conversations")
    return [path for path in changed if not transcripts.is_open(vault, PurePosixPath(path).stem)]
