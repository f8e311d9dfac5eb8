"""A coding agent's messages as ours. A hook and an import must agree on their ids, so that neither adds one twice."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from itertools import count
from pathlib import Path

from elroy_like import files, text
from elroy_like.text.redaction import redact

SOURCE = "agent"
_MOST_CHARACTERS = 100_000
_TAGS = (
    "system-reminder|command-name|command-message|command-args|local-command-[a-z]+|user-prompt-submit-hook"
    "|session-start-hook|task-notification|bash-input|bash-stdout|bash-stderr|ide_[a-z_]+|environment_context"
    "|user_instructions|recalled"
)
_WRAPPER = re.compile(rf"<({_TAGS})>.*?</\1>|\A\[Request interrupted by user[^\]]*\]\Z", re.DOTALL)


def conversation_id(session: str) -> str:
    return f"{SOURCE}-{files.digest(session)[:12]}"


def cleaned(words: str) -> str:
    """A message without keys, and without what the agent or our hook wrapped around it. A huge one keeps its ends."""
    if len(words) > _MOST_CHARACTERS:
        words = f"{words[: _MOST_CHARACTERS // 2]}\n[…]\n{words[-_MOST_CHARACTERS // 2 :]}"
    return redact(_WRAPPER.sub("", words.encode(errors="replace").decode()).replace("\r\n", "\n").strip())


def message_id(role: str, words: str, taken: Container[str]) -> str:
    """An id made from the words, with too little of their hash to confirm a guess at a text that was purged."""
    stem = f"{role[0]}{files.digest(' '.join(words.split()))[:4]}"
    return next(key for number in count(1) if (key := f"{stem}-{number}") not in taken)


def project_of(folder: str) -> str | None:
    """The name of the git repository that holds a folder. A work tree goes by the repository that it belongs to."""
    with suppress(OSError, ValueError):
        start = Path(os.path.realpath(folder))
        for top in (start, *start.parents) if folder else ():
            if (top / ".git").exists():
                return text.shorten(_repository_name(top).encode(errors="replace").decode(), 255) or None
    return None


def _repository_name(top: Path) -> str:
    if (top / ".git").is_dir():
        return top.name
    git_folder = top / os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir:").strip()
    if not (git_folder / "commondir").is_file():  # a submodule, or a repository whose files are kept elsewhere
        return top.name
    shared = (git_folder / os.fsdecode((git_folder / "commondir").read_bytes()).strip()).resolve()
    return shared.parent.name if shared.name.startswith(".") else shared.name.removesuffix(".git")
