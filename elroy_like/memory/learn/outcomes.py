"""What came of each message. The transcript records it as a code and a note's id, and never as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from elroy_like.models.learning import KeepOut
from elroy_like.vault.records import LearnedRecord, RelearnRecord
from elroy_like.vault.transcripts import Message, Transcript


class Result(StrEnum):
    SAVED = "saved"
    REPLACED = "replaced"
    ASKED = "asked"
    PAST = "past"
    PENDING = "pending"
    KNOWN = "known"
    LOGGED = "logged"
    ON_AGENDA = "on-agenda"
    NOTHING = "nothing"
    NOT_OWN = "not-own"
    SECRET = "secret"
    OPTED_OUT = "opted-out"
    BESIDE_OPT_OUT = "beside-opt-out"
    OPTS_OUT_NEXT = "opts-out-next"
    OPTS_OUT_ALL = "opts-out-all"
    NO_QUOTE = "no-quote"
    UNSUPPORTED = "unsupported"  # This and the next two are only in conversations that an earlier version read.
    TOO_LONG = "too-long"
    TOO_MANY = "too-many"
    FAILED = "failed"


PRIVATE = (Result.SECRET, Result.OPTED_OUT, Result.BESIDE_OPT_OUT, Result.OPTS_OUT_NEXT, Result.OPTS_OUT_ALL)
OF_KEEPING_OUT = {
    KeepOut.SECRET: Result.SECRET,
    KeepOut.THIS: Result.OPTED_OUT,
    KeepOut.BEFORE: Result.OPTED_OUT,
    KeepOut.NEXT: Result.OPTS_OUT_NEXT,
    KeepOut.CONVERSATION: Result.OPTS_OUT_ALL,
}
REASONS = {
    Result.SAVED: "Saved.",
    Result.REPLACED: "Saved, in place of an older memory.",
    Result.ASKED: "Saved. Whether it replaces an older memory was put to you in review.",
    Result.PAST: "Saved as past, since a later memory ends it.",
    Result.PENDING: "Held for your review.",
    Result.KNOWN: "Already known.",
    Result.LOGGED: "Logged in the journal.",
    Result.ON_AGENDA: "It was carried out on the agenda, a list, the journal or a note, and needs no memory.",
    Result.NOTHING: "The model found no lasting fact in it.",
    Result.NOT_OWN: "It holds only code or quoted lines.",
    Result.SECRET: "It seems to hold a password, key or card number, so that was not kept.",
    Result.OPTED_OUT: "You asked for it not to be remembered.",
    Result.BESIDE_OPT_OUT: "In another message, you asked for it not to be remembered.",
    Result.OPTS_OUT_NEXT: "You asked for your next message not to be remembered.",
    Result.OPTS_OUT_ALL: "You asked for none of the conversation to be remembered.",
    Result.NO_QUOTE: "A proposed memory was dropped: it quoted words that you did not write.",
    Result.UNSUPPORTED: "A proposed memory was dropped: a second reading found that you did not say that.",
    Result.TOO_LONG: "A proposed memory was dropped: it was too long for one fact.",
    Result.TOO_MANY: "Further proposed memories were dropped: there were too many for one message.",
    Result.FAILED: "Reading it failed, so it was set aside. The nightly run tries again.",
}


@dataclass(frozen=True)
class MessageOutcome:
    message: str  # its id within the conversation
    result: Result
    note: str = ""


def record(outcomes: Sequence[MessageOutcome]) -> LearnedRecord:
    """The transcript's record of these outcomes. A message that failed is not listed as read."""
    failed = {outcome.message for outcome in outcomes if outcome.result is Result.FAILED}
    return LearnedRecord(
        messages=list(dict.fromkeys(outcome.message for outcome in outcomes if outcome.message not in failed)),
        outcomes=[
            {"message": outcome.message, "result": outcome.result, **({"note": outcome.note} if outcome.note else {})}
            for outcome in dict.fromkeys(outcomes)
        ],
    )


def read_messages(transcript: Transcript) -> set[str]:
    found: set[str] = set()
    for entry in transcript.records:
        if isinstance(entry, RelearnRecord):
            found.clear()
        elif isinstance(entry, LearnedRecord):
            found.update(entry.messages)
    return found


def latest(transcript: Transcript) -> dict[str, list[MessageOutcome]]:
    """Each message's outcomes from its last reading, by its local id."""
    found: dict[str, list[MessageOutcome]] = {}
    for learned in transcript.of_type(LearnedRecord):
        reading: dict[str, list[MessageOutcome]] = {}
        for entry in learned.outcomes:
            if entry.get("result") in list(Result):  # A hand edit, a purge or a later version may leave anything.
                outcome = MessageOutcome(
                    str(entry.get("message")), Result(entry["result"]), str(entry.get("note") or "")
                )
                reading.setdefault(outcome.message, []).append(outcome)
        found |= reading
    return found


def with_result(transcript: Transcript, result: Result) -> set[str]:
    """The local ids of the messages whose last reading had this result."""
    return {key for key, found in latest(transcript).items() if any(outcome.result is result for outcome in found)}


def is_put_off_the_record(transcript: Transcript, message: Message) -> bool:
    """Whether an earlier message asked for this one not to be kept."""
    users = [each.local_id for each in transcript.messages if each.role == "user"]
    earlier = users[: users.index(message.local_id)]
    is_next = not with_result(transcript, Result.OPTS_OUT_NEXT).isdisjoint(earlier[-1:])
    return is_next or not with_result(transcript, Result.OPTS_OUT_ALL).isdisjoint(earlier)
