"""Erasing what was forgotten from a history that is about to leave this machine for the first time."""

from elroy_like import text
from elroy_like.forget.finding.matching import Facts
from elroy_like.forget.finding.tracing import Traces
from elroy_like.forget.finding.trimming import Trim
from elroy_like.forget.plan import ForgetRequest
from elroy_like.forget.purge import plan
from elroy_like.forget.purge.plan import Purge
from elroy_like.forget.purge.snapshot import Snapshot
from elroy_like.history import forgets
from elroy_like.memory.checks import repetition
from elroy_like.vault import visibility
from elroy_like.vault.git.git_log import History
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace


def purge_of_the_forgotten(space: Workspace) -> Purge | None:
    """The purge of all that is forgotten and still in git, or None. It follows no fact to anything of today's."""
    listed, cuts = visibility.read_forgotten(space.vault), list(forgets.cut_notes(History(space.vault)))
    if not (listed or cuts):
        return None
    snapshot = Snapshot(space)
    live = {note.version for note in snapshot.live if note.id not in listed}
    gone = {*listed, *(before.id for _, before, after in cuts if not after)}
    past = [note for note in snapshot.notes if note.version not in live]
    deleted = tuple(note for note in past if note.id in gone)
    trims: dict[tuple[str, str], Trim] = {}
    for _, before, after in cuts:
        for note in (note for note in past if after and note.id == before.id and note.id not in gone):
            earlier = trims.get(note.version)
            if after and (trim := _without_what_was_cut(note, earlier, before, after)):
                trims[note.version] = trim
    messages = frozenset(
        each.id for each in snapshot.messages() if each.text and visibility.is_forgotten(each.id, listed)
    )
    conversations = frozenset(each.id for each in snapshot.transcripts if visibility.original_of(each.id) in listed)
    if not (deleted or trims or messages or conversations):
        return None
    facts = Facts(part for trim in trims.values() for part in text.sentences(trim.removed))
    findings = Traces(deleted, tuple(trims.values()), messages, conversations, facts=facts)
    return plan.of_findings(space, ForgetRequest(), snapshot, findings)


def _without_what_was_cut(note: Note, earlier: Trim | None, before: Note, after: Note) -> Trim | None:
    """Trim a past version of a note cut from `before` to `after`. If it had the cut text, it becomes `after`."""
    lost = [part for part in text.sentences(before.body) if part not in text.sentences(after.body)]
    changed = [key for key, value in before.fields.items() if value != after.fields.get(key)]
    fields = {key: after.fields.get(key) for key in changed if note.fields.get(key) == before.fields[key]}
    others = set(text.sentences(note.body)) - set(text.sentences(after.body))
    has_it = any(part == other or repetition.repeats(part, other) for part in lost for other in others)
    if not (has_it or fields):
        return earlier
    # The later forgets come first, and the latest has left the least.
    body = earlier.body if earlier and earlier.removed else after.body if has_it else note.body
    removed = "\n".join(
        filter(None, [earlier.removed if earlier else "", *([*lost, *sorted(others)] if has_it else ())])
    )
    return Trim(note, body, {**fields, **(earlier.fields if earlier else {})}, removed)
