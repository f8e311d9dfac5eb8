"""Showing what a purge will erase, and its proof."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich import filesize

from elroy_like import text
from elroy_like.forget import preview
from elroy_like.forget.plan import Removals
from elroy_like.forget.purge.apply import Purged
from elroy_like.forget.purge.plan import Purge
from elroy_like.text import counted
from elroy_like.ui.results import Block, Notice, Result, plain

_SHOWN = 12
_OUT_OF_REACH = (
    "remotes and other clones of this vault",
    "backups, exports, and the files that you imported it from",
    "hosted models and MCP clients that were sent the text",
    "your shell's history and your terminal's scrollback",
    "freed blocks of the disk",
)


def purge_preview(purge: Purge) -> list[str]:
    lines = preview.lines(purge.removals)
    for note in purge.past[:_SHOWN]:
        lines.append(f"  history       {text.shorten(note.body or note.title, 100)} ({note.id})")
    if len(purge.past) > _SHOWN:
        lines.append(f"  history       and {len(purge.past) - _SHOWN:,} more")
    lines += [f"  file          {path}, or the lines of it that match" for path in purge.other_files]
    if not (lines or purge.versions):
        return ["No file, today's or in history, holds it. Commit messages and git's leftovers will still be cleared."]
    versions = f"It is in {counted(purge.versions, 'saved version')} of your files. " if purge.versions else ""
    return ["To erase for good:", *lines, f"{versions}Git's history will be rewritten, and its reflogs emptied."]


def purged(purge: Purge, done: Purged) -> Result:
    proof, failure = asdict(done.proof), None
    out_of_reach = [*_OUT_OF_REACH, *done.failures]
    beyond = {"remotes": done.remotes, "out_of_reach": out_of_reach, "unsearched": sorted(proof.pop("unread"))}
    if done.proof.found:
        step = "Remove it there, and run the purge again."
        failure = f"The text is still in {done.proof.found[0]}, which a purge does not change. {step}"
    data = {**as_dict(purge.removals), "commits": done.commits, "proof": proof, **beyond}
    return Result(data, _proof(purge, done), failure=failure)


def _proof(purge: Purge, done: Purged) -> Iterator[Block]:
    """What a purge changed, what the search afterwards found, and what no purge can reach."""
    proof = done.proof
    kinds = ", ".join(counted(number, kind) for kind, number in sorted(proof.objects.items()))
    what = "the text" if purge.request.matching else f"the erased versions and {proof.texts:,} of their sentences"
    yield f"Changed {counted(done.commits, 'commit')}, and deleted the index, which rebuilds itself."
    yield (
        f"Scanned {counted(sum(proof.objects.values()), 'git object')} ({kinds}) and {counted(proof.files, 'file')}, "
        f"{filesize.decimal(proof.bytes)} in all, for {what}."
    )
    if not (proof.found or proof.unread):
        yield plain("✓ Found nowhere.", "green")
    for path, cause in list(proof.unread.items())[:_SHOWN]:
        step = "If it holds the text, purge it by its path or its name."
        yield plain(f"? {path} {cause}, so it could not be searched in full. {step}", "yellow")
    if len(proof.unread) > _SHOWN:
        yield plain(f"? Nor could {counted(len(proof.unread) - _SHOWN, 'more file')}, which --json lists.", "yellow")
    for place in proof.found[:_SHOWN]:
        yield plain(f"✗ Still in {place}", "red")
    for word, number in list(purge.mentioned.items())[:_SHOWN]:
        others = counted(number, "other message")
        yield f"“{word}” is also in {others}. Erase those with --matching and --purge."
    yield "A purge cannot reach " + "; ".join(_OUT_OF_REACH[:-1]) + f"; or {_OUT_OF_REACH[-1]}."
    yield "Start a new conversation in any connected agent, since an open one may still hold the words."
    if done.remotes:
        remote = done.remotes[0]
        yield f"The remote {remote} keeps the old history until you run: elroy-like sync --overwrite-remote"
    yield from map(Notice, done.failures)


def as_dict(removals: Removals) -> dict[str, Any]:
    """What was forgotten, as ids alone, so that its text is not written out once more."""
    return {
        "notes": [note.id for note in removals.notes],
        "trimmed": [trim.note.id for trim in removals.trims],
        "messages": [message.id for message in removals.messages],
        "conversations": [transcript.id for transcript in removals.conversations],
        "related": [note.id for note in removals.related],
    }
