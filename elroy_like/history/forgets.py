"""What the forgets that still stand have taken out of the files, as git's history tells."""

from collections.abc import Iterator

from elroy_like import text
from elroy_like.vault import transcripts
from elroy_like.vault.git import git_log
from elroy_like.vault.git.git_log import Commit, History
from elroy_like.vault.notes import Note


def standing(log: History) -> list[Commit]:
    """The commits that forgot something, and that are not undone. Undoing an undo makes one stand again."""
    undone: set[str] = set()
    for commit in log.commits.values():
        if commit.hash not in undone:
            undone.update(commit.reverts)
    return [commit for commit in log.commits.values() if commit.operation == "forget" and commit.hash not in undone]


def cut_notes(log: History) -> Iterator[tuple[Commit, Note, Note | None]]:
    """Each note that such a commit changed: as it was, and as it was left, which is None if it was deleted."""
    steps = [step for step in log.steps(standing(log)) if git_log.is_note(step.path)]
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
    steps = [step for step in log.steps(standing(log)) if git_log.is_transcript(step.path) and step.old]
    blobs = log.contents(blob for step in steps for blob in (step.old, step.new))
    for step in steps:
        earlier, later = (transcripts.parse(step.path, blobs.get(blob, b"")) for blob in (step.old, step.new))
        for message in set(earlier.messages) - set(later.messages):
            lost[message.id] = text.sentences(message.text)
    return lost
