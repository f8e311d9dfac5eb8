"""What git's history tells of notes: which came from which, where a lost one is, and what forgets have taken out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.index.catalogue import ConversationRow
from elroy_like.vault import transcripts
from elroy_like.vault.git import git_log
from elroy_like.vault.git.git_log import Commit, History
from elroy_like.vault.ids import MessageId, NoteRef
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace

# For each relation, the field of the newer note and the field of the older one. Either may be missing.
_FIELDS = {"merged": ("merged_from", "merged_into"), "superseded": ("supersedes", "superseded_by")}


def ids_in(note: Note, field: str) -> list[str]:
    """The note ids in a field, which may hold ids or references of the form id@hash."""
    return [NoteRef(value).note_id for value in note.get_list(field)]


def links(notes: Iterable[Note], relation: str) -> list[tuple[str, str]]:
    """The (newer id, older id) pairs of a relation, which is "merged" or "superseded"."""
    from_newer, from_older = _FIELDS[relation]
    found = []
    for note in (note for note in notes if from_newer in note.fields or from_older in note.fields):
        found += [(note.id, older) for older in ids_in(note, from_newer)]
        found += [(newer, note.id) for newer in ids_in(note, from_older)]
    return list(dict.fromkeys(found))


def reach(starts: Iterable[str], edges: Iterable[tuple[str, str]]) -> set[str]:
    """The starts, and all that the edges lead to from them."""
    leads_to = defaultdict(list)
    for source, target in edges:
        leads_to[source].append(target)
    found = set(starts)
    waiting = list(found)
    while waiting:
        targets = leads_to.pop(waiting.pop(), [])
        found.update(targets)
        waiting += targets
    return found


def find(space: Workspace, log: History, query: str) -> Note | Message | ConversationRow:
    """What the catalogue finds, or else the last version in git of a note or conversation that is gone or hidden."""
    try:
        return space.catalogue.resolve(query)
    except ElroyError:
        name, _, message = query.removeprefix(f"{space.vault.root}/").removeprefix("./").partition("#")
        found: dict[str, git_log.HistoryStep] = {}
        for step in log.steps():
            stem = PurePosixPath(step.path).stem if git_log.is_transcript(step.path) else ""
            key = stem or ("" if message else step.new_id or step.old_id)
            if key and name and (key.startswith(name) or step.path.startswith(name)):
                found.setdefault(key, step)
        exact = {key: step for key, step in found.items() if name in (key, step.path)}
        # If the one match is in the catalogue, the prefix also fits a note that is not committed.
        if len(exact or found) != 1 or (not exact and space.catalogue.items(found)):
            raise
        key, step = (exact or found).popitem()
    if git_log.is_note(step.path):
        blob = step.new or step.old
        return git_log.parse_version(step.path, log.contents([blob])[blob])
    if message:
        return Message(MessageId.of(key, message), step.path, "user", "", None)
    return ConversationRow(key, step.path, "", None, 0)


def standing_forgets(log: History) -> list[Commit]:
    """The commits that forgot something, and that are not undone. Undoing an undo makes one stand again."""
    undone: set[str] = set()
    for commit in log.commits.values():
        if commit.hash not in undone:
            undone.update(commit.reverts)
    return [commit for commit in log.commits.values() if commit.operation == "forget" and commit.hash not in undone]


def cut_notes(log: History) -> Iterator[tuple[Commit, Note, Note | None]]:
    """Each note that such a commit changed: as it was, and as it was left, which is None if it was deleted."""
    steps = [step for step in log.steps(standing_forgets(log)) if git_log.is_note(step.path)]
    blobs = log.contents(blob for step in steps for blob in (step.old, step.new))
    left = {(step.commit, key): step for step in steps if step.new for key in (step.new_id, step.path)}
    for step in (step for step in steps if step.old):
        new = left.get((step.commit, step.path)) or left.get((step.commit, step.old_id))
        after = git_log.parse_version(new.path, blobs[new.new]) if new else None
        yield log.commits[step.commit], git_log.parse_version(step.path, blobs[step.old]), after


def lost_sentences(log: History) -> dict[str, list[str]]:
    """The sentences that each note and message lost, by its id."""
    lost: dict[str, list[str]] = {}
    for _, before, after in cut_notes(log):
        kept = set(text.sentences(after.body if after else ""))
        lost.setdefault(before.id, []).extend(part for part in text.sentences(before.body) if part not in kept)
    steps = [step for step in log.steps(standing_forgets(log)) if git_log.is_transcript(step.path) and step.old]
    blobs = log.contents(blob for step in steps for blob in (step.old, step.new))
    for step in steps:
        earlier, later = (transcripts.parse(step.path, blobs.get(blob, b"")) for blob in (step.old, step.new))
        for message in set(earlier.messages) - set(later.messages):
            lost[message.id] = text.sentences(message.text)
    return lost
