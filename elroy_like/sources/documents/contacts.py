"""vCard contacts to Markdown, each under its own heading."""

import re
from typing import Any

import vobject

from elroy_like.sources.file_sets import as_text, reading
from elroy_like.sources.incoming import Converted

_LABELS = {"tel": "Phone", "adr": "Address", "bday": "Birthday", "org": "Organisation", "url": "Web", "n": "Name"}
_NO_WORDS = {"version", "prodid", "uid", "rev", "photo", "logo", "sound", "key", "fn", "x-ablabel", "x-abuid"}
_NO_KIND = {"internet", "pref", "voice"}


def read(data: bytes, encoding: str | None = None) -> Converted:
    content = re.sub(
        r"(?<=\S)[ \t]+\n(?![ \t])", "\n", as_text(data, encoding).strip()
    )  # A folded line keeps its space.
    with reading("file of contacts"):
        # Only version 2.1, which phones still write, breaks lines with an equals sign.
        cards = vobject.readComponents(content, allowQP="QUOTED-PRINTABLE" in content.upper())
        return Converted("\n\n".join(map(_card, cards)))


def _card(card: Any) -> str:
    name = next(filter(None, (_words(card.getChildValue(key, "")) for key in ("fn", "n", "org"))), "No name")
    own_labels = {each.group: each.value.strip("_$!<>") for each in card.contents.get("x-ablabel", ())}
    lines = [f"## {name}", ""]
    for key, entries in sorted(card.contents.items()):
        for entry in entries if key not in _NO_WORDS else ():
            kinds = [*entry.params.get("TYPE", ()), *entry.singletonparams, own_labels.get(entry.group, "")]
            kind = ", ".join(each.lower() for each in kinds if each and each.lower() not in _NO_KIND)
            if (value := _words(entry.value).removeprefix("tel:")) and value != name:
                label = _LABELS.get(key) or key.removeprefix("x-").capitalize()
                lines.append(f"- {label}{f' ({kind})' if kind else ''}: {value}")
    return "\n".join(lines).strip()


def _words(value: object) -> str:
    if isinstance(value, bytes):
        return ""
    if isinstance(value, list):
        return ", ".join(filter(None, map(_words, value)))
    return ", ".join(filter(None, (" ".join(line.split()).strip(",") for line in str(value).splitlines())))
