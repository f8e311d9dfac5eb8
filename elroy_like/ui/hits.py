"""Showing hits."""

from collections.abc import Sequence

from elroy_like import text
from elroy_like.index.hits import Hit
from elroy_like.ui.terminal import Terminal


def show(terminal: Terminal, hits: Sequence[Hit], explain: bool = False) -> None:
    for hit in hits:
        named = hit.kind != "message" and hit.title.rstrip("…") not in " ".join(hit.text[:400].split())
        words = text.shorten(hit.text, 300) if hit.kind == "message" else text.flatten(hit.text, 300)
        terminal.say(text.shorten(f"{hit.title}: {words}" if named else words, 300))
        status = None if hit.status in ("active", "open") else hit.status
        place = hit.speaker or hit.path
        terminal.say("  " + " · ".join(part for part in (hit.id, hit.date, status, place, hit.section) if part), "dim")
        if explain:
            signals = ", ".join(f"{name} {value:+.2f}" for name, value in hit._signals.items() if abs(value) >= 0.005)
            terminal.say(f"  score {hit.score:.2f}: {signals}", "dim")


def recalled_line(hits: Sequence[Hit], width: int) -> str:
    shown = hits[: max(1, width // 36)]
    more = f" (+{len(hits) - len(shown)})" if len(hits) > len(shown) else ""
    each = max(12, (width - 12 - len(more)) // len(shown) - 3)
    return "recalled: " + " · ".join(text.shorten(hit.title, each) for hit in shown) + more
