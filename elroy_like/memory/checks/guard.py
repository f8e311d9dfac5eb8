"""The one guard on what a model writes: it is stored only if nothing that the model read has been forgotten since."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from elroy_like.errors import ElroyError
from elroy_like.vault import atomic_writes, transcripts, visibility
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message
from elroy_like.vault.vault import Vault


class ForgottenError(ElroyError):
    def __init__(self) -> None:
        super().__init__("Something that the model had read was forgotten meanwhile, so what it wrote was not saved.")


@dataclass(frozen=True)
class Basis:
    """The messages and notes that a model read before it wrote something."""

    messages: Sequence[Message] = ()
    notes: Sequence[Note] = ()
    purges: Sequence[str] = ()  # the vault's purges from before the notes were read


def basis_of(items: Iterable[Note | Message], purges: Sequence[str]) -> Basis:
    listed = list(items)
    messages = [item for item in listed if isinstance(item, Message)]
    return Basis(messages, [item for item in listed if isinstance(item, Note)], purges)


@contextmanager
def appending(vault: Vault, basis: Basis) -> Iterator[None]:
    """Hold the write lock, which forgetting takes too. Raises ForgottenError if the basis no longer stands."""
    with vault.lock():
        forgotten = visibility.read_forgotten(vault)
        ids = [*(message.id for message in basis.messages), *(note.id for note in basis.notes)]
        if any(visibility.is_forgotten(key, forgotten) for key in ids) or _was_erased(vault, basis):
            raise ForgottenError
        yield


def _was_erased(vault: Vault, basis: Basis) -> bool:
    try:
        paths = {message.path for message in basis.messages}
        texts = {message.id: message.text for path in paths for message in transcripts.read(vault, path).messages}
    except FileNotFoundError:
        return True
    if any(not texts.get(each.id) if each.is_part else texts.get(each.id) != each.text for each in basis.messages):
        return True
    # A note that was only edited does not count: the marks hide a reply that repeated the old words.
    is_changed = any(atomic_writes.digest_of(vault.root / note.path) != note.digest for note in basis.notes)
    return is_changed and vault.purges() != list(basis.purges)
