"""All that a vault holds, today and in every commit of every branch: what a purge has to consider."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from elroy_like import files
from elroy_like.forget.purge import rewriting
from elroy_like.history import lineage
from elroy_like.index.catalogue import ConversationRow
from elroy_like.vault import records
from elroy_like.vault.git import git_log
from elroy_like.vault.git.git_log import History
from elroy_like.vault.git.repository import SUBMODULE
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.vault.vault import Vault
from elroy_like.workspace import Workspace


class Versions:
    """Every version of every file that git has, the staged ones too."""

    def __init__(self, vault: Vault) -> None:
        self._git = vault.git
        self.log = History(vault, list(rewriting.tips(vault.git).values()))
        rows = [row.partition("\t") for row in self._git.paths("ls-files", "--stage", "-z")]
        self.staged = {(path, about.split()[1]) for about, _, path in rows if not about.startswith(SUBMODULE)}
        # (path, blob), newest first
        self.blobs = dict.fromkeys([*self.staged, *((step.path, step.new) for step in self.log.steps() if step.new)])

    def in_last_commit(self) -> set[tuple[str, str]]:
        return {(path, blob) for path, (mode, blob) in self._git.tree("HEAD").items() if mode != SUBMODULE}

    def versions(self, keys: Iterable[tuple[str, str]] | None = None) -> Iterator[tuple[str, str, bytes]]:
        """The (path, blob, content) of these versions, or of all, in order."""
        wanted = list(self.blobs if keys is None else keys)
        for (path, blob), (_, _, data) in zip(wanted, self._git.objects([blob for _, blob in wanted]), strict=True):
            yield path, blob, data


class Snapshot(Versions):
    """All versions and today's files, parsed. `live` holds today's notes, and `notes` every version of every note."""

    def __init__(self, space: Workspace) -> None:
        self.fingerprint = fingerprint(space.vault)
        super().__init__(space.vault)
        self._space = space
        self.working = _working_files(space.vault, {path for path, _ in self.staged})
        known = {note.version: note for note in space.catalogue.notes()}
        versions: dict[tuple[str, str], Note] = {}
        lines: dict[str, dict[tuple[int, str], None]] = defaultdict(dict)
        for path, data in self._contents():
            if git_log.is_transcript(path):
                lines[path].update(dict.fromkeys(enumerate(files.decode(data).split("\n"))))
            elif (key := (path, files.digest(data))) not in versions:
                versions[key] = known.get(key) or git_log.parse_version(path, data)
        self.live = [versions[path, files.digest(data)] for path, data in self.working.items() if git_log.is_note(path)]
        self.notes = list(versions.values())
        self.transcripts = [_union_of_versions(path, found) for path, found in lines.items()]

    def find(self, key: str) -> Note | Message | ConversationRow:
        """The item with this id or path, even if it is hidden or only in history."""
        exact = [note for note in self.live if key in (note.id, note.path)]
        return exact[0] if exact else lineage.find(self._space, self.log, key)

    def messages(self) -> Iterator[Message]:
        return (message for transcript in self.transcripts for message in transcript.messages)

    def names_of(self, chosen: Collection[Note]) -> set[tuple[str, str]]:
        """The (path, id) of every version of these notes."""
        followed = self.log.follow({note.id for note in chosen}, {note.path: note.id for note in self.live})
        # A copy's file has its original's id, while the catalogue gives it one of its own.
        own = {(note.path, note.get("id") or note.id) for note in chosen}
        return followed | own | {(note.path, note.id) for note in chosen}

    def _contents(self) -> Iterator[tuple[str, bytes]]:
        """The path and content of each version of a note or transcript, today's first."""
        yield from ((path, data) for path, data in self.working.items() if _is_note_or_transcript(path))
        past = [(path, blob) for path, blob in self.blobs if _is_note_or_transcript(path)]
        yield from ((path, data) for path, _, data in self.versions(past))


def fingerprint(vault: Vault) -> object:
    """A value that changes whenever a file or a commit does."""
    return vault.scan(), rewriting.tips(vault.git), vault.git.run("ls-files", "--stage", "-z")


def _is_note_or_transcript(path: str) -> bool:
    return git_log.is_note(path) or git_log.is_transcript(path)


def _working_files(vault: Vault, tracked: Collection[str]) -> dict[str, bytes]:
    places = {path: vault.root / path for path in sorted({*vault.scan(), *tracked, "persona.md"})}
    return {path: place.read_bytes() for path, place in places.items() if place.is_file() and not place.is_symlink()}


def _union_of_versions(path: str, lines: Iterable[tuple[int, str]]) -> Transcript:
    """One transcript with every line that any of its versions has. A message without an id goes by its line."""
    parsed = (records.parse(line, index + 1) for index, line in sorted(lines, key=lambda pair: pair[0]))
    return Transcript(path, filter(None, parsed))
