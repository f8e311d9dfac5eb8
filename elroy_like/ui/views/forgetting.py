"""Showing what a purge will erase, and its proof."""

from typing import Any

from elroy_like import text
from elroy_like.forget import preview
from elroy_like.forget.plan import Losses
from elroy_like.forget.purge.apply import Purged
from elroy_like.forget.purge.plan import Purge
from elroy_like.text import counted
from elroy_like.ui.terminal import Terminal

_SHOWN = 12
OUT_OF_REACH = (
    "remotes and other clones of this vault",
    "backups, exports, and the files that you imported it from",
    "hosted models and MCP clients that were sent the text",
    "your shell's history and your terminal's scrollback",
    "freed blocks of the disk",
)


def purge_preview(purge: Purge) -> list[str]:
    lines = preview.lines(purge.losses)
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
        f"Git's history is rewritten without {counted(purge.versions, 'version')} of files. Its reflogs are emptied.",
    ]


def show_proof(terminal: Terminal, purge: Purge, done: Purged) -> None:
    proof = done.proof
    kinds = ", ".join(counted(number, kind) for kind, number in sorted(proof.objects.items()))
    what = (
        "the text" if purge.request.matching else f"the erased versions and {counted(proof.texts, 'sentence')} of them"
    )
    terminal.say(f"Changed {counted(done.commits, 'commit')}, and deleted the index, which rebuilds itself.")
    terminal.say(
        f"Scanned {counted(sum(proof.objects.values()), 'git object')} ({kinds}) and {counted(proof.files, 'file')}, "
        f"{proof.bytes / 1e6:,.1f} MB in all, for {what}."
    )
    if not (proof.found or proof.unread):
        terminal.say("✓ Found nowhere.", "green")
    for path, cause in list(proof.unread.items())[:_SHOWN]:
        step = "If it holds the text, purge it by its path or its name."
        terminal.say(f"? {path} {cause}, so it could not be searched in full. {step}", "yellow")
    if len(proof.unread) > _SHOWN:
        terminal.say(f"? Nor could {len(proof.unread) - _SHOWN:,} more files, which --json lists.", "yellow")
    for place in proof.found[:_SHOWN]:
        terminal.say(f"✗ Still in {place}", "red")
    for word, number in list(purge.mentioned.items())[:_SHOWN]:
        terminal.say(
            f"“{word}” is also in {counted(number, 'other message')}. Erase those with --matching and --purge."
        )
    terminal.say("A purge cannot reach " + "; ".join(OUT_OF_REACH[:-1]) + f"; or {OUT_OF_REACH[-1]}.")
    if done.remotes:
        terminal.say(
            f"The remote {done.remotes[0]} keeps the old history until you run: elroy-like sync --overwrite-remote"
        )
    for line in done.unreached:
        terminal.notice(line)


def as_dict(losses: Losses) -> dict[str, Any]:
    """Ids alone, so that what was forgotten is not written out once more."""
    return {
        "notes": [note.id for note in losses.notes],
        "trimmed": [trim.note.id for trim in losses.trims],
        "messages": [message.id for message in losses.messages],
        "conversations": [transcript.id for transcript in losses.conversations],
        "related": [note.id for note in losses.related],
        "matches_inside_words": bool(losses.longer_words),
    }
