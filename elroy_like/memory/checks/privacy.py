"""Reading whether a message tells a password, or puts something off the record."""

from collections.abc import Sequence
from contextlib import suppress

from elroy_like import config, text
from elroy_like.errors import ModelError
from elroy_like.memory.checks import screening
from elroy_like.memory.checks.judges import Judges, line
from elroy_like.memory.recall import recalling
from elroy_like.models.learning import KeepOut
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace

_WISHES = (
    "Don't remember this.",
    "Please don't save what I just said.",
    "This is off the record.",
    "Keep that between us.",
    "Don't keep any record of this conversation.",
    "Forget I said that.",
    "Don't write that down or put it in your memory.",
    "That is confidential, and not for your notes.",
    "Delete my last message.",
    "pls dont remember or store this but",
    "No recuerdes ni guardes eso.",
)
_SCREENED_CHARACTERS = 20_000  # while someone waits. Learning reads the rest.
_EXAMPLES = (*screening.SECRETS, "The door code is 4821.", *_WISHES)


def reach(keep_out: KeepOut, message: Message, users: Sequence[Message]) -> Sequence[Message]:
    """The messages, among the user's in a conversation, that must not be kept because of this one."""
    position = users.index(message)
    if keep_out is KeepOut.CONVERSATION:
        return users
    if keep_out is KeepOut.BEFORE:
        return users[max(0, position - 1) : position + 1]
    if keep_out is KeepOut.NEXT:
        return users[position : position + 2]
    return [] if keep_out is KeepOut.NOTHING else [message]


def is_suspect(space: Workspace, words: str) -> bool:
    """Whether a message is worth the model's reading. This takes only the embedder."""
    return bool(_suspects(space, words))


def is_plainly_private(space: Workspace, words: str) -> bool:
    """Whether the embedder alone would keep a message out."""
    return screening.is_plainly_like(space, text.sentences(words[:_SCREENED_CHARACTERS]), _EXAMPLES)


def read_quickly(judges: Judges, words: str) -> KeepOut:
    """Read a message while someone waits. The model gets only a suspect one. Without a model, the embedder decides."""
    space = judges.space
    if not (found := _suspects(space, words)):
        return KeepOut.NOTHING
    model = space.settings.fast_or_chat_model
    if (
        config.is_embedded(model)
        and model != config.EMBEDDED_MODEL
        and not screening.is_plainly_like(space, found, _EXAMPLES)
    ):
        return KeepOut.NOTHING  # A smaller model errs too often to blank a message on its word alone.
    if space.models.fast_needs_no_download:
        with suppress(ModelError):
            is_short = len(words) <= screening.READ_CHARACTERS
            return judges.keep_out(line(words if is_short else " ".join(found), screening.READ_CHARACTERS))
    if screening.is_plainly_like(space, found, screening.SECRETS):
        return KeepOut.SECRET
    return KeepOut.THIS if screening.is_plainly_like(space, found, _WISHES) else KeepOut.NOTHING


def is_only_a_wish(judges: Judges, words: str) -> bool:
    """Whether a message does nothing but put other messages off the record, so that it needs no other answer."""
    is_likely = len(text.sentences(words)) == 1 and screening.is_plainly_like(judges.space, [words], _WISHES)
    return is_likely and read_quickly(judges, words) in (KeepOut.BEFORE, KeepOut.NEXT, KeepOut.CONVERSATION)


def _suspects(space: Workspace, words: str) -> list[str]:
    return [] if recalling.is_pleasantry(words) else screening.suspects(space, words[:_SCREENED_CHARACTERS], _EXAMPLES)
