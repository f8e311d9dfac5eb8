"""The names that this program makes up. Nobody said them, so a text to forget never matches in them."""

import re

from elroy_like.vault.fields import RESERVED

_IMPORTERS = "claude|chatgpt|elroy|markdown|agent"
_FOLDERS = "memories|agenda|documents|conversations"
_SUBFOLDERS = "archive|anthropic|claude|elroy|undated"
_RECORD_KEYS = (
    "type|id|role|at|text|speaker|message|messages|call|name|arguments|result|refs|ids|passages|former|candidates|kept"
    "|filter|widened|searched|parallel|stated|used|given|covers|through|summaries|outcomes|note|source|source_id|title"
    "|on|forget|project|hook|rating|is_page|parts|opened|automatic"
)
_VALUES = (
    "user|assistant|message|summary|mark|recall|tool|profile|agenda|focus|compaction|learned|relearn|import|rating"
    "|fact|preference|event|decision|how-to|conclusion|thread|instruction|inferred|external|high|medium|low"
    "|active|pending|superseded|archived|open|done|cancelled"
)
_GENERATED = re.compile(
    "|".join(
        (
            # What imports make up: ids, titles, origins and commit subjects.
            rf"\b(?:{_IMPORTERS})-[0-9a-f]{{12}}",
            r"[Ww]hat[ -][Cc]laude[ -]remembered(?:[ -]of[ -]a[ -]project)?|Elroy's persona|elroys-persona",
            rf'^source: "?(?:{_IMPORTERS})"?\r?$|"source": "(?:{_IMPORTERS})"',
            r'^source_id: "?(?:memory|agenda|reminder|goal|name|persona) ',
            r"\bImport [\d,]+ [\w, ]+ from (?:Claude Code|Codex|Claude|ChatGPT|Elroy|Markdown|iCalendar|a chat export)",
            # Our folders: in a path, in a git tree, and in git's index.
            rf"(?<![\w-])(?:{_FOLDERS})/(?:(?:{_SUBFOLDERS})(?:/|$))?",
            rf"(?<=40000 )(?:{_FOLDERS}|{_SUBFOLDERS})$|(?:{_FOLDERS}|{_SUBFOLDERS})\0-?\d+ \d+\n",
            # The frame of a header, of a record and of a commit message.
            rf"^(?:type|status|origin|priority): (?:{_VALUES})\r?$|^(?:{'|'.join(sorted(RESERVED))}):",
            rf'"(?:type|role)": "(?:{_VALUES})"|"(?:{_RECORD_KEYS})":|"model": "[^"]*"|"rating": "(?:good|bad)"',
            r"^Elroy-(?:Operation|Actor): [\w-]+$|^Elroy-\w+:",
            r"elroy-like(?:@localhost)?|\.elroy(?:ignore)?\b|elroy\.toml|elroy-(?:tmp|set)\b|forgotten\.jsonl",
        )
    ),
    re.MULTILINE,
)


def masked(stored: str) -> str:
    """The text with a NUL in place of each generated name."""
    return _GENERATED.sub("\0", stored)


def is_generated(stored: str) -> bool:
    return not masked(stored).strip("\0")
