"""Showing what a purge will erase, and its proof."""

from typing import Any

from elroy_like import text
from elroy_like.ui.terminal import Terminal
from elroy_like.upkeep.forgetting import Forgetting, count, preview
from elroy_like.upkeep.purging import Purge, Purged

_SHOWN = 12
OUT_OF_REACH = (
    "remotes and other clones of this vault",
    "backups, exports, and the files that you imported it from",
    "hosted models and MCP clients that were sent the text",
    "your shell's history and your terminal's scrollback",
    "freed blocks of the disk",
)


def purge_preview(purge: Purge) -> list[str]:
    lines = preview(purge.shown) if purge.shown else []
    lines += [
        f"  history       {text.shorten(note.body or note.title, 100)} ({note.id})" for note in purge.past[:_SHOWN]
    ]
    lines += [f"  history       and {len(purge.past) - _SHOWN:,} more"] * (len(purge.past) > _SHOWN)
    lines += [f"  file          {path}, or the lines of it that match" for path in purge.other_files]
    if not (lines or purge.versions):
        return ["No file, today's or in history, holds it. Commit messages and git's leftovers will still be cleared."]
    return [
        "To erase for good:",
        *lines,
        f"Git's history is rewritten without {count(purge.versions, 'version')} of files, and its reflogs are emptied.",
    ]


def show_proof(terminal: Terminal, purge: Purge, done: Purged) -> None:
    proof = done.proof
    kinds = ", ".join(count(number, kind) for kind, number in sorted(proof.objects.items()))
    what = "the text" if purge.request.matching else f"the erased versions and {count(proof.texts, 'sentence')} of them"
    terminal.say(f"Changed {count(done.commits, 'commit')}, and deleted the index, which rebuilds itself.")
    terminal.say(
        f"Scanned {count(sum(proof.objects.values()), 'git object')} ({kinds}) and {count(proof.files, 'file')}, "
        f"{proof.bytes / 1e6:,.1f} MB in all, for {what}."
    )
    if not (proof.found or done.unsearched):
        terminal.say("✓ Found nowhere.", "green")
    for path in done.unsearched:
        cause = "is or was not UTF-8, so it could not be searched"
        terminal.say(f"? {path} {cause}. If it holds the text, purge it by its path.", "yellow")
    for place in proof.found[:_SHOWN]:
        terminal.say(f"✗ Still in {place}", "red")
    for word, number in list(purge.mentioned.items())[:_SHOWN]:
        terminal.say(f"“{word}” is also in {count(number, 'other message')}. Erase those with --matching and --purge.")
    terminal.say("A purge cannot reach " + "; ".join(OUT_OF_REACH[:-1]) + f"; or {OUT_OF_REACH[-1]}.")
    if done.remotes:
        terminal.say(
            f"The remote {done.remotes[0]} keeps the old history until you run: elroy-like sync --overwrite-remote"
        )
    for line in done.unreached:
        terminal.notice(line)


def as_dict(plan: Forgetting) -> dict[str, Any]:
    """Ids alone, so that what was forgotten is not written out once more."""
    return {
        "notes": [note.id for note in plan.notes],
        "trimmed": [trim.note.id for trim in plan.trims],
        "messages": [message.id for message in plan.messages],
        "conversations": [transcript.id for transcript in plan.conversations],
        "related": [note.id for note in plan.related],
    }
