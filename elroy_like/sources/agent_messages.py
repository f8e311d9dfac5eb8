"""A coding agent's messages as ours. A hook and an import must agree on their ids, so that neither adds one twice."""

import re
from collections.abc import Container
from itertools import count

from elroy_like import files, text
from elroy_like.text.redaction import redact

SOURCE = "agent"
_MOST_CHARACTERS = 100_000
MIDDLES = f"the middles of messages of over {_MOST_CHARACTERS:,} characters"
# What an agent, an editor, a teammate or our own hook adds to a prompt.
_TAGS = (
    "system-reminder|command-message|local-command-[a-z]+|user-prompt-submit-hook|session-start-hook|task-notification"
    "|bash-input|bash-stdout|bash-stderr|ide_[a-z_]+|environment_context|user_instructions|recalled"
    "|teammate-message|cross-session-message|channel"
)
_ADDED = re.compile(
    rf"<({_TAGS})(?: [^>]{{0,1000}})?>.*?</\1>|\A\[Request interrupted by user[^\]]*\]\Z"
    r"|\A\s*# (?:Context from my IDE setup|Files mentioned by the user):.*^## My request(?: for \w+)?:",
    re.DOTALL | re.MULTILINE,
)
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>\s*(?:<command-args>(.*?)</command-args>)?", re.DOTALL)
_PASTED = re.compile(r"\s*<pasted_content\b[^>]{0,200}>(.*?)(?:</pasted_content\b[^>]{0,200}>\s*|\Z)", re.DOTALL)


def conversation_id(session: str) -> str:
    return f"{SOURCE}-{files.digest(session)[:12]}"


def loses_its_middle(words: str) -> bool:
    return len(words) > _MOST_CHARACTERS


def cleaned(words: str) -> str:
    """A message without secrets, and without what others added to it. What the user pasted goes in a code block.

    A huge message keeps its ends.
    """
    if loses_its_middle(words):
        words = f"{words[: _MOST_CHARACTERS // 2]}\n[…]\n{words[-_MOST_CHARACTERS // 2 :]}"
    words = _ADDED.sub("", words.encode(errors="replace").decode().replace("\r\n", "\n"))
    words = _COMMAND.sub(lambda match: f"{match[1]} {match[2]}" if (match[2] or "").strip() else "", words)
    return redact(_PASTED.sub(lambda match: f"\n\n{text.fenced(match[1])}\n\n", words).strip())


def message_id(role: str, words: str, taken: Container[str]) -> str:
    """An id made from the words, with too little of their hash to confirm a guess at a text that was purged."""
    stem = f"{role[0]}{files.digest(' '.join(words.split()))[:4]}"
    return next(key for number in count(1) if (key := f"{stem}-{number}") not in taken)
