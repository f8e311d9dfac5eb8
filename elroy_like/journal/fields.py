"""Fields in a note's text, as in Obsidian's Dataview: `[name:: value]`, `(name:: value)` and `name:: value`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from elroy_like import text
from elroy_like.errors import ElroyError

_NAME = r"[^\[\]():`\n]{1,80}+"
_INLINE = re.compile(
    rf"\[({_NAME})::((?:[^\[\]\n]++|\[\[[^\[\]\n]*+\]\]|\[[^\[\]\n]*+\])*+)\]|\(({_NAME})::((?:[^()\n]++|\([^()\n]*+\))*+)\)"
)
_WHOLE_LINE = re.compile(rf"[\s>#]*+(?:(?:[-*+]|\d+[.)])\s+)?(?:\[.\]\s+)?(?:\d\d?:\d\d\s+)?({_NAME})::(.*)")
_FENCED = re.compile(r"^[ \t>]*(`{3,}+|~{3,}+)[^`\n]*$.*?(?:^[ \t>]*\1|\Z)", re.MULTILINE | re.DOTALL)
_CODE = re.compile(r"`[^`\n]*`")
_TYPED_NAME = re.compile(r"[\w][\w /%-]{0,59}")


@lru_cache(maxsize=1000)
def key_of(name: str) -> str:
    """The form in which two spellings of a field's name compare equal: `**Body weight**` and `body-weight`."""
    return "-".join(re.sub(r"[*_~-]", " ", text.fold(name)).split())


def outside_code(body: str) -> list[str]:
    """The lines of a text, without those of its code blocks."""
    return (_FENCED.sub("", body) if "```" in body or "~~~" in body else body).split("\n")


def in_line(line: str) -> list[tuple[str, str]]:
    """The name and value of each field in a line. One that is left empty, as in a template, is none."""
    if "::" not in line:
        return []
    if "`" in line:
        line = _CODE.sub("", line)
    if found := _INLINE.findall(line):
        pairs = [(name or round_name, value or round_value) for name, value, round_name, round_value in found]
    else:
        pairs = [(whole[1], whole[2].strip("*_ "))] if (whole := _WHOLE_LINE.match(line)) else []
    return [(name.strip("*_ "), value.strip()) for name, value in pairs if value.strip()]


def without_inline(line: str) -> str:
    return " ".join(_INLINE.sub(" ", line).split())


def typed(assignments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The name and value of each `NAME=VALUE`."""
    for assignment in assignments:
        name, _, value = (" ".join(text.printable(part).split()) for part in assignment.partition("="))
        if not (_TYPED_NAME.fullmatch(name) and value):
            shown = text.shorten(assignment)
            raise ElroyError(f"“{shown}” is not a field. Give a name of letters and a value, such as spent=3.80.")
        yield name, value


def inline(name: str, value: str) -> str:
    written = f"[{name}:: {value}]"
    if [found for _, found in in_line(written)] != [value]:
        raise ElroyError(f"The value “{text.shorten(value)}” cannot stand in a field. Leave out its brackets and `.")
    return written
