"""Narrowing a search or a listing to a folder, a tag, a period or a project."""

import unicodedata
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from elroy_like.vault.notes import name_key
from elroy_like.vault.vault import SUFFIXES

GENERAL = ""  # as a project: only what belongs to none


@dataclass(frozen=True)
class Scope:
    folder: str | None = None  # from the vault's top, or from that of memories/, agenda/ or documents/
    tag: str | None = None  # It covers the tags nested under it, as `work` does `work/clients`.
    days: tuple[date, date] | None = None  # the first and the last
    project: str | None = None  # That project's items and the general ones. With None, every project's.

    @cached_property
    def condition(self) -> str:
        """SQL that admits a row of `items`."""
        parts = ["1"]
        if self.folder and (folder := self.folder.removeprefix("./").strip("/")):
            places = [folder] if folder.split("/")[0] in SUFFIXES else [f"{top}/{folder}" for top in SUFFIXES]
            spellings = {unicodedata.normalize(form, f"{place}/") for place in places for form in ("NFC", "NFD")}
            parts.append(" OR ".join(f"instr(lower(path), lower({_literal(path)})) = 1" for path in sorted(spellings)))
        if self.tag:
            tag = name_key(self.tag.strip("# "))
            parts.append(" OR ".join(f"instr(tags, {_literal(entry)})" for entry in (f"\n{tag}\n", f"\n{tag}/")))
        if self.days:
            parts.append(f"day BETWEEN '{self.days[0]}' AND '{self.days[1]}'")
        if self.project is not None:
            parts.append(f"projects IS NULL OR instr(projects, {_literal(as_column([self.project]) or '')})")
        return " AND ".join(f"({part})" for part in parts)


EVERYTHING = Scope()


def as_column(names: list[str]) -> str | None:
    """Tags or projects as a column of `items` holds them."""
    return "\n".join(["", *map(name_key, names), ""]) if names else None


def _literal(words: str) -> str:
    """Return an SQL string. It is written in hexadecimal, so that nothing in the user's words is read as SQL."""
    return f"CAST(x'{words.encode(errors='replace').hex()}' AS TEXT)"
