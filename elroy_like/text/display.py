"""Fitting text to one line of a screen, a commit subject or a file name."""

import unicodedata

import regex

_HEADING = regex.compile(r"(?m)^#{1,6} +(.*[^:\n]):?$")
_CONTROL = regex.compile(r"(?V1)[[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]--[\n\t]]")
_READ_PER_CHARACTER = 20  # A long text is read only this far for each character kept, which allows for whitespace.
_SLUG_LENGTH = 48


def shorten(text: str, width: int = 60) -> str:
    """One line of at most `width` characters, cut between words where there are any."""
    line = " ".join(printable(text[: width * _READ_PER_CHARACTER]).split())
    if len(line) <= width:
        return line
    head = line[: width - 1]
    return (head.rsplit(" ", 1)[0] if " " in head[width // 2 :] else head) + "…"


def flatten(markdown: str, width: int) -> str:
    """Shorten a note's Markdown to one line. A heading loses its marks, and gains a colon if text follows."""
    lines = _HEADING.sub(r"\1:", markdown[: width * _READ_PER_CHARACTER].rstrip() + "\n")
    return shorten(lines.removesuffix(":\n") if not markdown.rstrip().endswith(":") else lines, width)


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun: "1 note", "2,000 notes"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def capitalised(words: str) -> str:
    """The words with a capital. A first word such as "iPhone" stays as it is."""
    return words[:1].upper() + words[1:] if words.partition(" ")[0].islower() else words


def printable(text: str) -> str:
    """Remove the control characters that a terminal would obey. Newlines and tabs stay."""
    return _CONTROL.sub("", text)


def slug(text: str) -> str:
    """A readable file name, well under any file system's limit in any script."""
    plain = unicodedata.normalize("NFKC", shorten(text, _SLUG_LENGTH)).lower().replace("'", "").replace("’", "")
    return "-".join(regex.findall(r"[\p{L}\p{N}\p{M}]+", plain))[:_SLUG_LENGTH] or "note"


def fenced(words: str) -> str:
    """The text in a Markdown code block that nothing in it can close."""
    fence = "`" * max([4, *(len(run) + 1 for run in regex.findall("`+", words))])
    return "\n".join([fence, words.strip("\n"), fence])
