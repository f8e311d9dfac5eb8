"""Searching the vault, and choosing what a turn should be reminded of."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import regex

from elroy_like import debugging, text
from elroy_like.errors import ElroyError
from elroy_like.index.hits import KINDS, Hit, hit_of
from elroy_like.index.scope import EVERYTHING, Scope
from elroy_like.journal.entries import span_of
from elroy_like.memory.recall import relevance
from elroy_like.times.vocabulary import MONTHS, WEEKDAYS
from elroy_like.workspace import Workspace, with_one_scan

_CAPITALISED = regex.compile(r"\b\p{Lu}[\p{L}\p{M}]+")
_NO_NAMES = text.STOP_WORDS | {*MONTHS, *WEEKDAYS}
_SUBJECT_WORDS = 2  # at the start of a memory, among which it says whom it is about
_LEAST_SUBJECT_LETTERS = 3
_HITS_SEARCHED = 24
_MAX_QUERY_CHARACTERS = 2000
_PLEASANTRY = (
    r"hi|hello|hey|yo|there|again|good|morning|afternoon|evening|night|bye|goodbye|see you|later|thanks?|thank you|thx"
    r"|cheers|a lot|so much|very much|ok(?:ay)?|k|cool|great|nice|perfect|awesome|got it|i see|sounds|makes sense|sure"
    r"|yes|yeah|yep|no|nope|please|lol|ha(?:ha)+|hm+|oh|wow|fine|alright|all right|how are you|that s|you too"
    r"|你好|您好|早上好|早安|晚安|谢谢你?|多谢|好的?|嗯+|哈+|再见|拜拜|明白了?|知道了|收到|是的|对"
)
_REFERS_BACK = re.compile(
    r"^\W*(?:and|but|so|also|then|what about|how about|why)\b|\b(?:it|its|that|those|them|they|their|he|she|him|her|his"
    r"|there|ones?|other|same|else|instead)\b|[它他她]|那个|另一|呢",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Recollection:
    candidates: Sequence[Hit] = ()  # what was put to the filter
    kept: Sequence[Hit] = ()
    widened: bool = False  # whether the search used the turn before
    filtered_by: str = "none"  # model, or score if the model failed
    of_people: Sequence[Hit] = ()  # what else is known of those whom the message names


def scope_of(
    space: Workspace,
    folder: str | None = None,
    tag: str | None = None,
    period: str | None = None,
    project: str | None = None,
) -> Scope:
    """The scope for filters as the user typed them. A period is read as a past one."""
    inside = folder and os.path.expanduser(folder).removeprefix(f"{space.vault.root}/")
    span = span_of(space, period or "")
    happening = space.catalogue.happening(*span, space.settings.zone) if span else frozenset()
    return Scope(inside, tag, span, (project or "").strip() or None, happening)


@with_one_scan
def search(
    space: Workspace,
    words: str,
    count: int = 10,
    kinds: Sequence[str] | None = None,
    as_of: date | None = None,
    context: str = "",
    without: frozenset[str] = frozenset(),
    scope: Scope = EVERYTHING,
    hurries: bool = False,
    is_a_message: bool = False,
) -> list[Hit]:
    """The best `count` hits by local ranking, with no cut-off for relevance.

    A search that `hurries` does not wait for a large vault to be embedded, and says so if its hits are partial.
    """
    space.models.load_encoders_ahead()
    from elroy_like.index.ranking import searching
    from elroy_like.index.ranking.query import Query

    if unknown := set(kinds or ()) - set(KINDS):
        raise ElroyError(f"{unknown.pop()} is not a kind. The kinds are: {', '.join(KINDS)}.")
    if not words.strip():
        raise ElroyError("The query is empty. Give some words to search for.")
    if count < 1:
        raise ElroyError(f"Cannot give {count} hits. Ask for 1 or more.")
    half = _MAX_QUERY_CHARACTERS // 2  # what a long message asks stands at its start or its end
    words = text.printable(words if len(words) <= 2 * half else f"{words[-half:]}\n{words[:half]}")
    query = Query(words, space.today(), tuple(kinds or KINDS), as_of, context, without, scope, is_a_message)
    debugging.note("Searching.")
    hits = searching.search(space.catalogue, space.vectors, space.models, query, count, hurries)
    debugging.note(f"The search found {len(hits)}.")
    if hurries and (left_out := space.vectors.left_out):
        space.reporter.notice(
            f"These results are partial. Until {left_out:,} more passages are embedded, only keywords find those."
        )
    return hits


def recollect(
    space: Workspace, message: str, recent: Sequence[str], without: frozenset[str], most_of_a_person: int
) -> Recollection:
    """Find what bears on a message. `recent` has the messages before it, and `without` the ids to pass over."""
    found = _hits_for(space, message, recent, without, EVERYTHING)
    offered = relevance.plausible(space, found)
    is_follow_up = bool(recent) and _is_follow_up(message)
    kept, filtered_by = relevance.keep(space, message, recent if is_follow_up else (), offered)
    named = {hit.id: hit for hit in of_people_named_in(space, message[:_MAX_QUERY_CHARACTERS], found, most_of_a_person)}
    others = [hit for key, hit in named.items() if key not in {each.id for each in kept}]
    return Recollection(offered, kept, is_follow_up, filtered_by, others)


@with_one_scan
def candidates(
    space: Workspace,
    message: str,
    recent: Sequence[str] = (),
    without: frozenset[str] = frozenset(),
    scope: Scope = EVERYTHING,
) -> list[Hit]:
    """The hits to put to the relevance filter."""
    return relevance.plausible(space, _hits_for(space, message, recent, without, scope))


def _hits_for(
    space: Workspace, message: str, recent: Sequence[str], without: frozenset[str], scope: Scope
) -> list[Hit]:
    if is_pleasantry(message):
        return []
    context = " ".join(text.shorten(earlier, 240) for earlier in recent[-2:]) if _is_follow_up(message) else ""
    found = search(space, message, _HITS_SEARCHED, None, None, context, without, scope, hurries=True, is_a_message=True)
    return _distinct(space, found)


def is_pleasantry(message: str) -> bool:
    rest = re.sub(r"\W+", " ", text.fold(message)).strip()
    return len(rest) < 60 and not re.sub(rf"(?<![a-z])(?:{_PLEASANTRY})(?![a-z])", "", rest).strip()


def _is_follow_up(message: str) -> bool:
    size = len(text.terms(message)) / (2 if text.is_unspaced(message) else 1)
    return size <= 1 or (size <= 5 and bool(_REFERS_BACK.search(message)))


def _distinct(space: Workspace, hits: Sequence[Hit]) -> list[Hit]:
    """The hits without repeats, bare questions, and messages that only state or repeat a note."""
    covered_by_notes = space.catalogue.resting_on_notes([hit.id for hit in hits if hit.kind == "message"])
    seen: dict[str, Hit] = {}
    for hit in hits:
        only_repeats_note = hit.id in covered_by_notes and len(text.sentences(hit.text)) <= 2
        if hit.kind != "message" or not (only_repeats_note or text.is_bare_question(hit.text)):
            seen.setdefault(" ".join(text.words(hit.text)), hit)
    return list(seen.values())


def of_people_named_in(space: Workspace, message: str, found: Sequence[Hit], most: int) -> list[Hit]:
    """All the memories of each name in the message, unless it has over `most`, among which only a search can choose.

    People type names in small letters, so it is the memories that show which words are names. `found` has the
    message's hits, which suggest the words to try.
    """
    memories = [hit.text for hit in found if hit.kind == "memory"]
    likely = {text.fold(word) for memory in memories for word in (*_CAPITALISED.findall(memory), *_subject(memory))}
    hits = []
    for word in dict.fromkeys(text.words(message)):
        if word in likely and word not in _NO_NAMES:
            notes = space.catalogue.memories_with_term(text.stem(word), most + 1)
            notes = [note for note in notes if note.status_on(space.today()) == "active"]
            is_a_subject = sum(word in _subject(note.body) for note in notes) > 1
            if len(notes) <= most and (is_a_subject or _is_a_name(word, [message, *(note.body for note in notes)])):
                hits += [hit_of(note, space.today()) for note in notes]
    return hits


def _subject(memory: str) -> list[str]:
    """The words with which a memory opens. Where several open with "My mum", that is what someone is called."""
    return [word for word in text.words(memory[:100])[:_SUBJECT_WORDS] if len(word) >= _LEAST_SUBJECT_LETTERS]


def _is_a_name(word: str, passages: Sequence[str]) -> bool:
    """Whether a word has a capital within a sentence, or opens several sentences with one."""
    places = [
        match.start()
        for passage in passages
        for sentence in text.sentences(passage)
        for match in _CAPITALISED.finditer(sentence)
        if text.fold(match[0]) == word
    ]
    return any(places) or len(places) > 1
