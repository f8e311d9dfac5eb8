"""The properties with which Logseq and Notion open a page, in place of a header."""

import re

_TITLE = re.compile(r"# [^\n]*\n+")
_LOGSEQ = re.compile(r"(?:- )?\s*([^\W\d][\w -]{0,40}):: +(.*)")
_NOTION = re.compile(r"([^\W\d][\w -]{0,40})::? +(.*)")  # These stand under the title.
_READ_CHARACTERS = 4000


def read(body: str) -> dict[str, str]:
    """The values by their names in small letters. They end at the first line that is no property."""
    opening = body[:_READ_CHARACTERS].lstrip()
    title = _TITLE.match(opening)
    form, found = _NOTION if title else _LOGSEQ, {}
    for line in opening[title.end() if title else 0 :].split("\n"):
        if not (match := form.fullmatch(line)):
            break
        found[match[1].lower()] = match[2].strip()
    return found
