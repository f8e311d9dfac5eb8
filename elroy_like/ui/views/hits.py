"""Search results, on the screen and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.cells import cell_len

from elroy_like import text
from elroy_like.index.hits import Hit, hit_of
from elroy_like.ui.results import Aside, Block, plain
from elroy_like.vault.notes import JOURNAL, Note
from elroy_like.workspace import Workspace


def note_as_dict(space: Workspace, note: Note) -> dict[str, Any]:
    return hit_of(note, space.today()).as_dict(scored=False)


def listed(hits: Sequence[Hit], explain: bool) -> Iterator[Block]:
    if not hits:
        yield Aside("Nothing found.")
    for hit in hits:
        needs_title = hit.kind != "message" and hit.title.rstrip("…") not in " ".join(hit.text[:400].split())
        words = text.shorten(hit.text, 300) if hit.kind == "message" else text.flatten(hit.text, 300)
        yield text.shorten(f"{hit.title}: {words}" if needs_title else words, 300)
        status = None if hit.status in ("active", "open") else hit.status
        place = hit.speaker or hit.path
        yield plain("  " + " · ".join(part for part in (hit.id, hit.date, status, place, hit.section) if part), "dim")
        if explain:
            signals = [f"{name} {value:+.2f}" for name, value in hit.ranking.signals.items() if abs(value) >= 0.005]
            yield plain(f"  score {hit.score:.2f}: {', '.join(signals)}", "dim")


def recalled_line(hits: Sequence[Hit], width: int) -> str:
    """As many whole titles as fit on a line, and a count of the rest. Only the first title is ever cut."""
    first, *others = dict.fromkeys(" ".join(_cited(hit).split()) for hit in hits)
    room = max(30, width - (len(" · and 99 more") if others else 1))
    line = text.shorten(f"recalled: {first}", room)
    while others and cell_len(longer := f"{line} · {others[0]}") <= room:
        line, others = longer, others[1:]
    return f"{line} · and {len(others)} more" if others else line


def _cited(hit: Hit) -> str:
    """The hit's title, and for a document the page or section that was read."""
    if hit.kind == "document" and hit.section:
        return f"{text.shorten(hit.title, 40)}, {text.shorten(hit.section, 40)}"
    return f"journal of {hit.title}" if hit.path.startswith(f"{JOURNAL}/") else hit.title
