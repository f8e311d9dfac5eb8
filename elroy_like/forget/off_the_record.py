"""Keeping passwords, and what the user puts off the record, out of a conversation before it is committed.

The words are blanked in the file with no commit, so git never has them. What was learned from them is forgotten.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from elroy_like import files, text
from elroy_like.forget import plan as forgetting
from elroy_like.forget.finding.matching import Facts
from elroy_like.forget.finding.tracing import Targets
from elroy_like.journal import entries
from elroy_like.memory.checks import privacy
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import excerpts, outcomes
from elroy_like.memory.learn.outcomes import MessageOutcome, Result
from elroy_like.models.learning import KeepOut
from elroy_like.vault import transcripts, unchecked
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_SHORTEST_CODE = 4  # characters of a word with a digit, by which a later reply is known to repeat a secret
_REPORTS = {
    KeepOut.SECRET: "That message seems to hold a password or a code, so it was not kept. To keep one, use /remember.",
    KeepOut.THIS: "That message is off the record, and was not kept.",
    KeepOut.BEFORE: "What you said just before is off the record, and was not kept.",
    KeepOut.NEXT: "Your next message is off the record, and will not be kept.",
    KeepOut.CONVERSATION: "This whole conversation is off the record, and is not kept.",
}


@dataclass(frozen=True)
class TakenOut:
    report: str
    receipts: Sequence[Receipt] = ()


def check(space: Workspace, path: str) -> list[TakenOut]:
    """Have a conversation's unchecked messages read, and take out what must not be kept. Then it can be committed."""
    done = []
    for message in _unchecked(space, path):
        transcript = transcripts.read(space.vault, path)
        if keep_out := _reading(space, transcript, message):
            done.append(take_out(space, message, keep_out))
        unchecked.remove(space.vault, [message.id])
    return done


def check_all(space: Workspace) -> None:
    """Check every conversation that waits, and tell the user what was taken out."""
    for path in waiting(space):
        for taken_out in check(space, path):
            space.reporter.notice(f"In {Transcript(path).id}: {taken_out.report}")


def clear_the_harmless(space: Workspace, path: str) -> None:
    """Like `check`, but with no chat model. A suspect message goes on waiting."""
    for message in _unchecked(space, path):
        is_covered = outcomes.is_put_off_the_record(transcripts.read(space.vault, path), message)
        if not (is_covered or privacy.is_suspect(space, excerpts.own_words(message))):
            unchecked.remove(space.vault, [message.id])


def waiting(space: Workspace) -> list[str]:
    """The paths of the conversations that have unchecked messages, but for those that a chat has open."""
    paths = unchecked.among(space.vault, space.catalogue.transcript_paths()) if unchecked.ids(space.vault) else []
    return [path for path in paths if not transcripts.is_open(space.vault, Transcript(path).id)]


def take_out(space: Workspace, message: Message, keep_out: KeepOut) -> TakenOut:
    vault, place = space.vault, space.vault.root / message.path
    with vault.lock():
        transcript = transcripts.read(vault, message.path)
        users = [each for each in transcript.messages if each.role == "user"]
        reached = privacy.reach(keep_out, transcript.by_local_id[message.local_id], users)
        # What this very message asked for, such as a reminder, stays.
        earlier = frozenset(each.id for each in reached if each.id != message.id)
        mentions = frozenset([message.id, *_repeating(transcript, reached)])
        plan = forgetting.make(space, Targets(messages=earlier, mentions=mentions))
        gone = {*mentions, *earlier, *(each.id for each in plan.removals.messages)}
        committed = transcripts.parse(message.path, vault.git.run_bytes("show", f"HEAD:{message.path}", check=False))
        in_git = [each.id for each in committed.messages if each.id in gone and each.text and each.role == "user"]

        files.write_atomically(place, transcripts.blanked(message.path, place.read_bytes(), gone, keeps_marks=False))
        results = [MessageOutcome(each.local_id, Result.BESIDE_OPT_OUT) for each in reached if each.id in earlier]
        results.append(MessageOutcome(message.local_id, outcomes.OF_KEEPING_OUT[keep_out]))
        transcripts.append(vault, message.path, outcomes.record(results))
        unchecked.remove(vault, gone)
        # Their marks are gone by now, so the entries that the messages stated are named.
        stated = frozenset(mark.target for mark in transcript.marks if mark.how == "stated" and mark.message in earlier)
        targets = Targets(messages=earlier, mentions=frozenset(gone), parts=stated)
        rest = forgetting.make(space, targets.with_items(plan.removals.notes))
        receipts = [forgetting.apply(space, rest)] if rest.removals else []
    space.catalogue.refresh()
    space.catalogue.database.scrub()
    report = _REPORTS[keep_out]
    written = [
        *(note.id for note in plan.removals.notes),
        *(entries.id_of(digest) for trim in plan.removals.trims for digest in trim.lost_entries),
    ]
    if still_there := " ".join(f"'{key}'" for key in dict.fromkeys([*in_git, *written])):
        report += f" Git's history had it already. To erase it there: elroy-like forget {still_there} --purge"
    return TakenOut(report, receipts)


def _unchecked(space: Workspace, path: str) -> list[Message]:
    ids = {key for key in unchecked.ids(space.vault) if key.startswith(f"{Transcript(path).id}#")}
    found = []
    with space.vault.lock(), suppress(FileNotFoundError):
        found = [message for message in transcripts.read(space.vault, path).messages if message.id in ids]
    unchecked.remove(space.vault, ids - {message.id for message in found})  # A kill came before the message.
    return found


def _reading(space: Workspace, transcript: Transcript, message: Message) -> KeepOut | None:
    message = transcript.by_local_id[message.local_id]
    if not message.text:
        return None
    if outcomes.is_put_off_the_record(transcript, message):
        return KeepOut.THIS
    keep_out = privacy.read_quickly(Judges(space), excerpts.own_words(message))
    was_asked_for = any(mark.message == message.id and mark.how == "stated" for mark in transcript.marks)
    return None if keep_out is KeepOut.NOTHING or (keep_out is KeepOut.SECRET and was_asked_for) else keep_out


def _repeating(transcript: Transcript, private: Sequence[Message]) -> list[str]:
    """The ids of the later replies that say again what these messages said."""
    said = "\n".join(message.text for message in private)
    facts = Facts(text.sentences(said))
    codes = {word for word in text.words(said) if len(word) >= _SHORTEST_CODE and any(map(str.isdigit, word))}
    later = [each for each in transcript.messages[transcript.messages.index(private[0]) :] if each.role != "user"]
    return [each.id for each in later if facts.matches(each.text) or not codes.isdisjoint(text.words(each.text))]
