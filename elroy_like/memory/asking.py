"""What learning puts to the model: which messages, in what batches, and beside which memories."""

from collections.abc import Iterator, Sequence

from elroy_like import text
from elroy_like.errors import CutShortError, ElroyError, OverflowedError
from elroy_like.memory import lexicon, memories, proposals, recall, screening
from elroy_like.memory.proposals import Exchange, Proposal
from elroy_like.memory.workspace import Workspace
from elroy_like.models import chat
from elroy_like.vault.notes import Note

_BATCH_MESSAGES = 20
_BATCH_TOKENS = 6000
# A model with a small window is a small model, which overlooks things in a long request.
_WINDOW_FOR_A_MESSAGE = 1500
_WINDOW_FOR_A_MEMORY = 1000
_LEAST_WINDOW = 2048
_KNOWN = 24  # memories shown to the model
_NEAREST = 8  # to each statement
_OPENING = 1000  # characters; the model sees less than this of a memory


def batches(space: Workspace, exchanges: Sequence[Exchange]) -> Iterator[list[Exchange]]:
    """A conversation with nothing to read is one batch, and loads no model."""
    if not any(map(says_something, exchanges)):
        yield list(exchanges)
        return
    most = max(1, min(_BATCH_MESSAGES, _window(space) // _WINDOW_FOR_A_MESSAGE))
    room = min(_BATCH_TOKENS, _window(space) // 4)
    batch: list[Exchange] = []
    count = size = 0
    for exchange in exchanges:
        if says_something(exchange):
            tokens = sum(text.count_tokens(message["text"]) for message in exchange.shown)
            if count and (count == most or size + tokens > room):
                yield batch
                batch, count, size = [], 0, 0
            count, size = count + 1, size + tokens
        batch.append(exchange)
    yield batch


def says_something(exchange: Exchange) -> bool:
    """Questions, requests, pasted text and pleasantries support no memory, so they cost no call."""
    is_asked = exchange.before and exchange.before.text.rstrip().endswith(("?", "？"))
    if exchange.choice and (exchange.choice.option or is_asked):
        return True
    return bool(exchange.statements) and not recall.is_pleasantry(exchange.own_words)


def cost(batch: Sequence[Exchange]) -> int:
    """In model calls."""
    return int(any(map(says_something, batch)))


def ask(space: Workspace, exchanges: Sequence[Exchange]) -> tuple[list[Proposal], list[Note]]:
    """The model's proposals, and the memories that it was shown."""
    known = [note for note in _similar(space, exchanges) if not screening.has_secret(note.body[:_OPENING])]
    return _in_halves(space.models.fast, exchanges, known, _window(space)), known


def _in_halves(
    model: chat.ChatModel, exchanges: Sequence[Exchange], known: Sequence[Note], window: int
) -> list[Proposal]:
    """A request that overflows the server's real window, or whose answer does, would do so in every run."""
    try:
        return proposals.ask(model, exchanges, known, window)
    except (OverflowedError, CutShortError) as error:
        if len(exchanges) == 1 and (window <= _LEAST_WINDOW or not isinstance(error, OverflowedError)):
            raise
    middle = len(exchanges) // 2
    halves = filter(None, (exchanges[:middle], exchanges[middle:]))
    return [each for half in halves for each in _in_halves(model, half, known[: len(known) // 2], window // 2)]


def _window(space: Workspace) -> int:
    window = space.models.fast.window
    return min(window, space.settings.context_tokens or window)


def _similar(space: Workspace, batch: Sequence[Exchange]) -> list[Note]:
    """The memories that the messages may repeat or change: all of a few, or else each statement's nearest."""
    live = [note for note in memories.live(space) if note.origin != "external"]
    most = min(_KNOWN, _window(space) // _WINDOW_FOR_A_MEMORY)
    if len(live) <= most:
        return live
    said = [statement for exchange in batch for statement in exchange.statements][: 2 * _KNOWN]
    try:
        space.vectors.refresh()
        ids, vectors = space.vectors.of_items([note.id for note in live])
        scores = space.models.embedder.embed(said or [""]) @ vectors.T
    except ElroyError:
        terms = lexicon.terms("\n".join(said))
        return sorted(live, key=lambda note: -len(terms & lexicon.terms(note.body[:_OPENING])))[:most]
    by_id = {note.id: note for note in live}
    nearest = (-scores).argsort(axis=1)[:, :_NEAREST].T.ravel()  # every statement's best, then every second best
    return [by_id[key] for key in dict.fromkeys(ids[position] for position in nearest)][:most]
