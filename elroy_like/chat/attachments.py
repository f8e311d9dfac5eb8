"""Outside text in a chat: files and pages that the user named, and text that was piped in.

Only the user's own words can name a file or a page. Its text stays in memory while the conversation is open.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from elroy_like import files
from elroy_like.chat.conversation import Conversation, Opened
from elroy_like.memory.learn import excerpts
from elroy_like.text.redaction import redact

PIPED = "piped input"  # its name, in place of a path
_URL = re.compile(r"https?://", re.IGNORECASE)
_PATH = re.compile(r"/|\.\w")
_WORD = re.compile(r"""(@?)(?:"([^"\n]+)"|(?<!\w)'([^'\n]+)'|`([^`\n]+)`|((?:\\ |[^\s，。？！、])+))""")
_MOST_MARKS_KEPT = 4  # of those at a word's end, which may be part of a name
_OPENING_MARKS, _CLOSING_MARKS = "(<[“‘", ".,;:!?)>]”’"


def add_piped(conversation: Conversation, piped: str) -> None:
    conversation.opened[_key(PIPED)] = Opened(PIPED, redact(piped))


def attached(own_words: str) -> list[str]:
    """The files and pages that a message names after an @, and what is written like a path but does not exist.

    Any other word after an @, such as a handle, is only text.
    """
    found = []
    for is_marked, spellings in _words(own_words):
        if is_marked and spellings:
            places = [name for name in spellings if _URL.match(name) or os.path.isfile(os.path.expanduser(name))]
            found += (places or list(filter(_PATH.search, spellings)))[-1:]  # the one with the least punctuation
    return list(dict.fromkeys(found))


def named_by_user(conversation: Conversation, wanted: str) -> str | None:
    """The path or address to open for what a model asks for, if the user typed it in this conversation."""
    wanted = wanted.strip().removeprefix("@")
    if wanted == PIPED and _key(PIPED) in conversation.opened:
        return PIPED
    place = _place(wanted)
    # A path with spaces may stand in a message without quotation marks.
    whole = re.compile(rf"(?<![^\s@]){re.escape(wanted)}(?=[{re.escape(_CLOSING_MARKS)}]*(?:\s|$))")
    hidden = conversation.hidden()
    for message in conversation.transcript.messages:
        typed = excerpts.own_words(message) if message.role == "user" and message.id not in hidden else ""
        if " " in wanted and wanted.startswith(("/", "~/", "./")) and whole.search(typed):
            return place
        for is_marked, spellings in _words(typed):
            # An ordinary word such as "notes" does not name the file of that name.
            if any(_place(name) == place and (is_marked or _PATH.search(name)) for name in spellings):
                return place
    return None


def open_outside(conversation: Conversation, place: str) -> str:
    """Convert a file or page, and return its key in `conversation.opened`. A page is fetched only once."""
    from elroy_like.sources.documents import ingesting

    key = _key(place)
    if key not in conversation.opened or not (place == PIPED or _URL.match(place)):
        title, body = ingesting.as_text(conversation.space, place)
        conversation.opened[key] = Opened(title, redact(body))
    return key


def _words(typed: str) -> Iterator[tuple[bool, list[str]]]:
    """Each word or quoted run: whether an @ marks it, and how it reads with less and less punctuation at its end."""
    for match in _WORD.finditer(typed):
        quoted = match[2] or match[3] or match[4]
        word = quoted or match[5].replace("\\ ", " ").lstrip(_OPENING_MARKS)
        shortest = len(word.rstrip(_CLOSING_MARKS))
        longest = min(len(word), shortest + _MOST_MARKS_KEPT)
        yield bool(match[1]), [word[:end] for end in range(longest, shortest - 1, -1) if end]


def _key(place: str) -> str:
    return files.digest(place)[:8]


def _place(written: str) -> str:
    return written if _URL.match(written) else str(Path(os.path.expanduser(written)).absolute())
