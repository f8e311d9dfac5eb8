"""Listing and reading what the vault holds, in pages of a given size. The model's tools and MCP share this."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, Literal, TypeVar

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.index.catalogue import ConversationRow
from elroy_like.index.passages import cut
from elroy_like.index.scope import Scope
from elroy_like.memory import store
from elroy_like.memory.recall import overview
from elroy_like.times import dates
from elroy_like.vault import transcripts
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace, with_one_scan

T = TypeVar("T")
Kind = Literal["memory", "agenda", "document", "message", "conversation"]
EXCERPT_TOKENS = 210  # a whole passage
_LABEL_TOKENS = 30  # for an entry's id, date and source


@dataclass(frozen=True)
class Page(Generic[T]):
    entries: Sequence[T]
    number: int
    pages: int
    total: int  # entries on all the pages


@dataclass(frozen=True)
class Listed:
    item: Note | Message  # For a conversation, its first message that matches.
    passage: int  # the index of the passage that holds the words
    messages: int = 0  # for a conversation, how many of its messages match

    @property
    def excerpt(self) -> str:
        return cut(words_of(self.item))[self.passage][1]


@dataclass(frozen=True)
class Part:
    """A note or a message, or one piece of a long one."""

    item: Note | Message
    number: int
    text: str


@with_one_scan
def browse(
    space: Workspace, kind: Kind | None, entity: str, words: str, scope: Scope, without: str = ""
) -> list[Listed]:
    """Everything that matches, newest first, but for the message `without`.

    An item must have all the `words`, or all those of one comma-separated alternative. With no kind, notes are listed,
    and if there are words, also the user's messages that no listed note came from.
    """
    alternatives = [terms for part in words.replace("，", ",").split(",") if (terms := set(text.terms(part)))]
    if words.strip() and not alternatives:
        raise ElroyError("Those words are too common to look for. Give others, or none.")
    notes = [] if kind in ("message", "conversation") else _notes(space, kind, entity, scope)
    found = list(filter(None, (_listed(note, alternatives) for note in notes)))
    if kind in ("message", "conversation") or (not kind and alternatives):
        stated = {key for entry in found if isinstance(entry.item, Note) for key in entry.item.get_list("sources")}
        named = [terms | set(text.terms(entity)) for terms in alternatives or [set()]] if entity else alternatives
        excluded = {*stated, without}
        messages = [message for message in space.catalogue.messages(scope) if message.id not in excluded]
        messages = [message for message in messages if kind == "conversation" or message.role == "user"]
        listed = list(filter(None, (_listed(message, named) for message in messages)))
        found += _by_conversation(listed) if kind == "conversation" else listed
    return sorted(found, key=lambda entry: _time_of(space, entry.item))[::-1]


def page_of_listing(listing: Sequence[Listed], number: int, tokens: int) -> Page[Listed]:
    def size(entry: Listed) -> int:
        item = entry.item
        labels = f"{item.name} {' '.join(item.details.values())}" if isinstance(item, Note) else item.id
        return min(EXCERPT_TOKENS, text.count_tokens(f"{labels} {words_of(item)[:2000]}"))

    return _page(listing, number, tokens, size)


@with_one_scan
def read(space: Workspace, wanted: str, number: int, tokens: int) -> Page[Part]:
    """One page of a note, a message or a conversation."""
    found = space.catalogue.resolve(wanted)
    if isinstance(found, Note) and found.status == "pending":
        raise ElroyError(f"{found.id} waits for review, and cannot be relied on yet.")
    items: Sequence[Note | Message]
    if isinstance(found, ConversationRow):
        messages = transcripts.read(space.vault, found.path).messages
        visible = space.catalogue.items(message.id for message in messages)
        items = [visible[each.id] for each in messages if each.role in ("user", "assistant") and each.id in visible]
    else:
        items = [found]
    parts = [Part(item, *numbered) for item in items for numbered in enumerate(pieces(words_of(item), tokens))]
    # A part that goes on from another opens a page, so that no page holds two of one item.
    return _page(parts, number, tokens, lambda part: tokens if part.number else text.count_tokens(part.text))


def words_of(item: Note | Message) -> str:
    return item.body if isinstance(item, Note) else item.text


def piece(words: str, number: int, tokens: int) -> str:
    """One of `pieces`, or an empty string if the text has become too short to have it."""
    found = pieces(words, tokens)
    return found[number] if number < len(found) else ""


@lru_cache(maxsize=8)
def pieces(words: str, tokens: int) -> Sequence[str]:
    """Split a text, at the ends of lines or words, into one or more pieces within the limit. Nothing is lost."""
    found, start = [], 0
    while start < len(words):
        piece = words[start : start + 4 * tokens]
        while len(piece) > 1 and (size := text.count_tokens(piece)) > tokens:
            piece = piece[: max(1, int(0.97 * len(piece) * tokens / size))]
        if start + len(piece) < len(words):
            ends = [end + 1 for mark in "\n " if (end := piece.rfind(mark)) > len(piece) // 2]
            piece = piece[: ends[0]] if ends else piece
        found.append(piece)
        start += len(piece)
    return found or [""]


def _page(entries: Sequence[T], number: int, tokens: int, size_of: Callable[[T], int]) -> Page[T]:
    pages: list[list[T]] = [[]]
    room = tokens
    for entry in entries:
        size = size_of(entry) + _LABEL_TOKENS
        if size > room and pages[-1]:
            pages.append([])
            room = tokens
        pages[-1].append(entry)
        room -= size
    require_page(number, len(pages))
    return Page(pages[number - 1], number, len(pages), len(entries))


def require_page(number: int, pages: int) -> None:
    if not 1 <= number <= pages:
        raise ElroyError(f"There is no page {number}. The pages go from 1 to {pages}.")


def _notes(space: Workspace, kind: str | None, entity: str, scope: Scope) -> list[Note]:
    """The notes that hold today. If the scope has a period, also those that have ended since."""
    today, notes = space.today(), space.catalogue.notes(kind, scope=scope)
    named = {entry.note.id for entry in overview.timeline(space, entity)} if entity.strip() else None

    def is_wanted(note: Note) -> bool:
        status = note.status_on(today)
        has_ended = status in ("superseded", "expired", "done") or note.get("archived_because") == "expired"
        return status in ("active", "open", "damaged") or bool(scope.days and has_ended)

    return [note for note in notes if (named is None or note.id in named) and is_wanted(note)]


def _listed(item: Note | Message, alternatives: Sequence[set[str]]) -> Listed | None:
    if not alternatives:
        return Listed(item, 0)
    labels = f"{item.name} {' '.join(item.details.values())}" if isinstance(item, Note) else item.speaker or ""
    folded = text.fold(f"{labels} {words_of(item)}")
    # A stem's last letter may be the stemmer's own. Looking for the rest first spares most texts the stemming.
    likely = [terms for terms in alternatives if all(term[:-1] in folded for term in terms)]
    present = set(text.terms(folded)) if likely else set()
    if not (wanted := next((terms for terms in likely if terms <= present), None)):
        return None
    counts = [len(wanted.intersection(text.terms(passage))) for _, passage in cut(words_of(item))]
    return Listed(item, counts.index(max(counts)))


def _by_conversation(messages: Sequence[Listed]) -> list[Listed]:
    counts = Counter(entry.item.path for entry in messages)
    # The assistant's greeting says less about a conversation than the user's first words do.
    in_order = sorted(messages, key=lambda entry: isinstance(entry.item, Message) and entry.item.role != "user")
    firsts = {entry.item.path: entry for entry in reversed(in_order)}
    return [Listed(first.item, first.passage, counts[path]) for path, first in firsts.items()]


def _time_of(space: Workspace, item: Note | Message) -> float:
    if isinstance(item, Note):
        return store.stated_at(space, item).timestamp()
    return dates.instant(item.at, space.settings.zone).timestamp() if item.at else 0
