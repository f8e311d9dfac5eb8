"""Narrowing a search or a listing to a folder, a tag, a period or a project."""

import unicodedata
from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from elroy_like.vault.notes import name_key
from elroy_like.vault.vault import SUFFIXES


@dataclass(frozen=True)
class Scope:
    folder: str | None = None  # from the vault's top, or from that of memories/, agenda/ or documents/
    tag: str | None = None  # It covers the tags nested under it, as `work` does `work/clients`.
    days: tuple[date, date] | None = None  # the first and the last
    project: str | None = None  # A project's id or the end of it. That project's items, and those of no project.
    happening: frozenset[str] = frozenset()  # the agenda items that occur on those days, whenever they were written
    admitted: str = "1"  # SQL for what the reader may see at all

    @cached_property
    def condition(self) -> str:
        """SQL that admits a row of `items`."""
        parts = [self.admitted]
        if self.folder and (folder := self.folder.removeprefix("./").strip("/")):
            places = [folder] if folder.split("/")[0] in SUFFIXES else [f"{top}/{folder}" for top in SUFFIXES]
            spellings = {unicodedata.normalize(form, f"{place}/") for place in places for form in ("NFC", "NFD")}
            parts.append(" OR ".join(f"instr(lower(path), lower({literal(path)})) = 1" for path in sorted(spellings)))
        if self.tag:
            tag = name_key(self.tag.strip("# "))
            parts.append(" OR ".join(f"instr(tags, {literal(entry)})" for entry in (f"\n{tag}\n", f"\n{tag}/")))
        if self.days:
            parts.append(
                f"day BETWEEN '{self.days[0]}' AND '{self.days[1]}' AND due IS NULL OR {among(self.happening)}"
            )
        if self.project:
            endings = [literal(f"{before}{name_key(self.project)}\n") for before in "\n/"]
            parts.append(" OR ".join(["projects IS NULL", *(f"instr(projects, {ending})" for ending in endings)]))
        return " AND ".join(f"({part})" for part in parts)


EVERYTHING = Scope()


def as_column(names: list[str]) -> str | None:
    """Tags or projects as a column of `items` holds them."""
    return "\n".join(["", *map(name_key, names), ""]) if names else None


def in_projects(projects: Sequence[str]) -> str:
    """SQL that admits a row of `items` that belongs to one of exactly these projects."""
    return " OR ".join(["0", *(f"instr(projects, {literal(as_column([name]) or '')})" for name in projects)])


def among(ids: Set[str]) -> str:
    """SQL that admits a row of `items` with one of these ids."""
    return f"id IN ({', '.join(map(literal, sorted(ids)))})"


def literal(words: str) -> str:
    """Return an SQL string. It is written in hexadecimal, so that nothing in the user's words is read as SQL."""
    return f"CAST(x'{words.encode(errors='replace').hex()}' AS TEXT)"
