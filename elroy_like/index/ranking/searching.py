"""One ranking over memories, agenda items, documents and messages. docs/recall.md explains each signal."""

import json
import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from elroy_like import text
from elroy_like.config import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from elroy_like.index.catalogue import Catalogue
from elroy_like.index.database import JSON_LIST, retry_if_damaged
from elroy_like.index.hits import KINDS, Hit, Ranking, hit_of
from elroy_like.index.ranking import matching
from elroy_like.index.ranking.matching import WEIGHTS, Match, Matcher
from elroy_like.index.ranking.query import Query
from elroy_like.index.storing import item_of
from elroy_like.index.vectors import VectorIndex
from elroy_like.models.encoders.loading import Vectors
from elroy_like.models.registry import ModelRegistry
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message

# Each public set shows only some of these three, so their proportions are set by hand and their sum is weighed.
_DATE, _SPEAKER, _ASSISTANT = 0.5, 0.25, -0.2
# No public set mixes kinds, so these are set by hand. A message borrows from others, and must not pass a note by that.
_BY_KIND = {"document": -0.1, "message": -0.1}
_SAME_DAY = 0.3  # Only LoCoMo has real days, so this is set by hand too.
_CLOSED, _RECENCY, _TEMPLATE = -0.1, 0.01, -0.8
_BARE_QUESTION = -0.6  # It matches the same question, asked again, better than any answer does.
_ONESELF = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b|我")
_SEEDS = 30  # the best messages, whose neighbours become candidates
# Reranking takes most of a search's time. It changes the order of the first hits, and for messages also which come up.
_RERANKED_NOTES, _RERANKED = 6, 20
_HOP_SOURCES, _HOP_LIMIT = 3, 12
_HOP_SHARE = 0.7  # A linked note gains this share of the distance to the score of the note that links it.
_FOLLOW_UP_SHARES = [0.3, 0.7]  # in a follow-up's vector: of its own words, and of those with the turns before
_SAME_TOPIC = 0.6  # A note with this share of its message's cosine matches for the same reason.
_LOWEST_LOGIT = -11


class _Gathered(NamedTuple):
    """All that is read under the index lock. The reranker runs after that is released."""

    matches: list[Match]
    items: dict[int, Note | Message]
    lead_ins: dict[int, str]
    sources: list[tuple[Match, Match]]


def search(
    catalogue: Catalogue, index: VectorIndex, models: ModelRegistry, query: Query, count: int, hurries: bool
) -> list[Hit]:
    """The best `count` hits, after bringing the index up to date.

    If much is still to be embedded, a search that `hurries` finds that part by its keywords alone.
    """
    query = replace(query, scope=replace(query.scope, admitted=catalogue.admitted or "1"))

    def gather() -> _Gathered:
        nonlocal query
        index.refresh(may_put_off=KINDS if hurries else ())
        with catalogue.database.open() as connection:
            if not connection.execute("SELECT 1 FROM passages").fetchone():
                return _Gathered([], {}, {}, [])
            has_dates = connection.execute("SELECT 1 FROM items WHERE kind = 'agenda' AND due IS NOT NULL").fetchone()
            wanted = matching.without_vectors(connection, query) if index.left_out else []
        index.embed(wanted)
        for period in query.periods_of_events if has_dates and "agenda" in query.kinds else ():
            happening = catalogue.happening(period.first, period.last, models.settings.zone)
            query = replace(query, happening=query.happening | happening)
        vector = _embed(models, query)
        with catalogue.database.open() as connection:
            matcher = Matcher(connection, query, vector, is_english_only=models.embedder_name == DEFAULT_EMBEDDER)
            return _gather(connection, index, matcher, query, count)

    matches, items, lead_ins, sources = retry_if_damaged(gather)
    _rerank(models, query, matches[:_RERANKED], lead_ins)
    _put_sources_below(sources)
    return [_hit(match, items[match.row["item"]], query) for match in _best_first(matches)[:count]]


def _embed(models: ModelRegistry, query: Query) -> Vectors:
    texts = [query.subject, f"{query.context}\n{query.text}"] if query.context else [query.subject]
    vector = models.embedder.embed(texts, "query").T @ (_FOLLOW_UP_SHARES if query.context else [1.0])
    return (vector / (vector @ vector) ** 0.5).astype("float32")


def _gather(
    connection: sqlite3.Connection, index: VectorIndex, matcher: Matcher, query: Query, count: int
) -> _Gathered:
    found = matcher.match(matching.direct(connection, index, query, matcher.probes, count))
    seeds = [match.row["item"] for match in _best_first(found.values()) if match.row["kind"] == "message"][:_SEEDS]
    found |= matcher.match(matching.neighbours(connection, query, seeds) - found.keys())
    lead_ins = add_surroundings(found.values())
    add_same_day(found.values())
    add_circumstances(found.values(), query)
    _follow_links(connection, matcher, query, found)
    matches = _best_first(found.values())[: max(count, _RERANKED) + _RERANKED]
    wanted = json.dumps([match.row["item"] for match in matches])
    rows = connection.execute(f"SELECT * FROM items WHERE n IN {JSON_LIST}", (wanted,))
    items = {row["n"]: item_of(row) for row in rows}
    for match in matches:
        if isinstance(note := items[match.row["item"]], Note):
            match.signals["standing"] = standing(note)
    return _Gathered(_best_first(matches), items, lead_ins, _sources(connection, matches, items))


def _follow_links(connection: sqlite3.Connection, matcher: Matcher, query: Query, found: dict[int, Match]) -> None:
    """Add and raise the notes that mention an entity of the best notes, if the query does not name it."""
    sources = [match for match in _best_first(found.values())[:_HOP_SOURCES] if match.row["kind"] != "message"]
    for source, score in [(source, source.score) for source in sources]:
        for (name,) in connection.execute("SELECT name FROM names WHERE item = ?", (source.row["item"],)).fetchall():
            terms = text.terms(name)
            reached = [] if set(terms) <= set(query.terms) else matching.linked(connection, query, terms, _HOP_LIMIT)
            new = matcher.match(set(reached) - found.keys())
            add_circumstances(new.values(), query)
            found |= new
            for match in (found[item] for item in reached if item in found and found[item] is not source):
                if (gain := _HOP_SHARE * (score - match.score)) > 0 and "link" not in match.signals:
                    match.signals["link"] = gain
                    match.measures["linked"] = source.measures["cosine"]


def _rerank(models: ModelRegistry, query: Query, matches: list[Match], lead_ins: dict[int, str]) -> None:
    """Add the reranker's signal to the scores. No match is dropped."""
    matches = [match for rank, match in enumerate(matches) if rank < _RERANKED_NOTES or match.row["kind"] == "message"]
    if models.reranker_name == DEFAULT_RERANKER:  # It would scramble the few texts in other languages.
        matches = [match for match in matches if text.looks_english(match.row["text"])]
    if not matches or not (reranker := models.reranker):
        return
    texts = []
    for match in matches:
        speaker = f"{match.row['speaker']}: " if match.row["speaker"] else ""
        texts.append(f"{lead_ins.get(match.row['item'], '')} {speaker}{match.row['text']}".strip())
    logits = reranker.score(f"{query.context} {query.subject}"[-300:].strip(), texts)
    for match, logit in zip(matches, logits, strict=True):
        match.measures["logit"] = logit
        match.weigh("reranker", {"reranker": max(0.0, 1 - logit / _LOWEST_LOGIT)})


def _sources(
    connection: sqlite3.Connection, matches: list[Match], items: dict[int, Note | Message]
) -> list[tuple[Match, Match]]:
    """Each note among the matches, paired with each message among them that stated or repeated it."""
    messages = {match.row["id"]: match for match in matches if match.row["kind"] == "message"}
    select = f"SELECT target, message FROM marks WHERE message IN {JSON_LIST}"
    marks = connection.execute(select, (json.dumps(list(messages)),)).fetchall()
    pairs = []
    for match in matches:
        if isinstance(note := items[match.row["item"]], Note):
            tied = {*note.get_list("sources"), *(message for target, message in marks if target == note.ref)}
            pairs += [(match, messages[key]) for key in sorted(tied & messages.keys())]
    return pairs


def _put_sources_below(pairs: list[tuple[Match, Match]]) -> None:
    """Raise each memory above its message, unless the query is about something else that the message says."""
    for note, message in pairs:
        lead = message.score - note.score
        if lead >= 0 and note.measures["cosine"] >= _SAME_TOPIC * message.measures["cosine"]:
            note.signals["its message"] = note.signals.get("its message", 0) + lead + 0.001


def _best_first(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (-round(match.score, 5), match.row["id"]))


def _hit(match: Match, item: Note | Message, query: Query) -> Hit:
    """Make a match into a hit, whose text is a document's best passage, or the whole of anything else."""
    hit = hit_of(item, query.today)
    return replace(
        hit,
        text=match.row["text"] if hit.kind == "document" or not hit.text else hit.text,
        score=round(match.score, 4),
        section=match.row["section"] if match.row["section"] not in ("", hit.title) else None,
        ranking=Ranking(
            passage=max(0, match.row["number"]),
            signals={name: round(value, 3) for name, value in match.signals.items() if round(value, 3)},
            measures=match.measures,
        ),
    )


def add_surroundings(matches: Collection[Match]) -> dict[int, str]:
    """Let each message borrow score from those around it, since an answer often shares no word with its question.

    Returns the end of the message before each one, which the reranker needs for the same reason.
    """
    places = {(match.row["path"], match.row["position"]): match for match in matches if match.row["kind"] == "message"}
    own = defaultdict(float, {place: max(0.0, match.nearness) for place, match in places.items()})
    best: dict[str, float] = defaultdict(float)
    for path, at in places:
        best[path] = max(best[path], own[path, at])
    lead_ins = {}
    for (path, at), match in places.items():
        before = places[path, at - 1].row["text"][-200:] if (path, at - 1) in places else ""
        lead_ins[match.row["item"]] = before[-160:]
        question = own[path, at - 1] if "?" in before or "？" in before else 0.0
        borrowed = {"question": question, "reply": own[path, at + 1], "conversation": best[path] - own[path, at]}
        match.weigh("surroundings", borrowed)
    return lead_ins


def add_same_day(matches: Collection[Match]) -> None:
    """Raise memories towards the best of their day, as they often share a topic. A weak match gains little."""
    memories = [match for match in matches if match.row["kind"] == "memory" and match.nearness > 0]
    best: dict[str, float] = defaultdict(float)
    for match in memories:
        best[match.row["day"]] = max(best[match.row["day"]], match.nearness)
    for match in memories:
        match.signals["surroundings"] = _SAME_DAY * min(best[match.row["day"]] - match.nearness, match.nearness)


def add_circumstances(matches: Iterable[Match], query: Query) -> None:
    asked, weight = set(text.words(query.text)), WEIGHTS["circumstances"]
    for match in matches:
        row = match.row
        day = date.fromisoformat(row["day"]) if row["day"] else None
        dated = _DATE * query.period.closeness(day) if day and query.period and not row["due"] else 0.0
        if row["due"] and query.happening:
            dated = _DATE if row["id"] in query.happening else -_DATE
        named = _SPEAKER if row["speaker"] and asked.intersection(text.words(row["speaker"])) else 0.0
        spoken = _ASSISTANT if row["role"] == "assistant" else 0.0
        closed = _CLOSED if row["status"] in ("done", "cancelled") else 0.0
        match.measures["circumstances"] = dated + named + spoken
        match.signals |= {"date": weight * dated, "speaker": weight * named}
        match.signals["source"] = weight * spoken + _BY_KIND.get(row["kind"], closed)
        match.signals["recency"] = _RECENCY / (1 + abs((query.today - day).days) / 180) if day else 0.0
        if row["kind"] == "message":
            _add_substance(match)


def standing(note: Note) -> float:
    """Score a note's priority and confidence: enough to break a near-tie, and no more. A template says nothing."""
    if note.is_template:
        return _TEMPLATE
    return {"high": 0.01, "low": -0.01}.get(note.priority, 0) - 0.02 * (1 - note.confidence)


def _add_substance(match: Match) -> None:
    """Score how likely a message is to hold a fact. Short chatter seldom does, and talk of oneself often."""
    length = math.log(min(30, match.row["terms"].count(" ") + 2)) - 3
    match.weigh("substance", {"length": length, "about oneself": min(3, len(_ONESELF.findall(match.row["text"])))})
    if match.row["number"] == 0 and text.is_bare_question(match.row["text"]):
        match.signals["substance"] += _BARE_QUESTION
