"""Text made fit for one line of a screen, a commit subject or a file name."""

import unicodedata

import regex

_HEADING = regex.compile(r"(?m)^#{1,6} +(.*[^:\n]):?$")
_CONTROL = regex.compile(r"(?V1)[[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]--[\n\t]]")


def shorten(text: str, width: int = 60) -> str:
    """One line of at most `width` characters, cut between words where there are any."""
    line = " ".join(printable(text[: width * 20]).split())
    if len(line) <= width:
        return line
    head = line[: width - 1]
    return (head.rsplit(" ", 1)[0] if " " in head[width // 2 :] else head) + "…"


def flatten(markdown: str, width: int) -> str:
    """As `shorten`, for a note: on one line, a heading's marks would only be noise."""
    lines = _HEADING.sub(r"\1:", markdown[: width * 20].rstrip() + "\n")
    return shorten(lines.removesuffix(":\n") if not markdown.rstrip().endswith(":") else lines, width)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return _CONTROL.sub("", text)


def slug(text: str) -> str:
    """A readable file name, well under any file system's limit in any script."""
    plain = unicodedata.normalize("NFKC", shorten(text, 48)).lower().replace("'", "").replace("’", "")
    return "-".join(regex.findall(r"[\p{L}\p{N}\p{M}]+", plain))[:48] or "note"
