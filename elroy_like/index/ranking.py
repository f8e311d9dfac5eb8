"""One ranking over memories, agenda items, documents and messages. docs/recall.md explains each signal."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from elroy_like import text
from elroy_like.index import candidates
from elroy_like.index.catalogue import Catalogue, item_of
from elroy_like.index.database import healing
from elroy_like.index.hits import Hit, hit_of
from elroy_like.index.matching import Match, Matcher
from elroy_like.index.query import Query
from elroy_like.index.vectors import VectorIndex
from elroy_like.models.encoders import Vectors
from elroy_like.models.roster import Roster
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message

_SEEDS = 30  # the best messages, whose neighbours become candidates
_RERANKED = 24
_HOP_SOURCES, _HOP_LIMIT = 3, 12
W = {
    "prev": 0.15,
    "ask": 0.4,
    "next": 0.15,
    "two": 0.1,
    "conv": 0.2,
    "date": 0.4,
    "speaker": 0.15,
    "user": 0.1,
    "rerank": 0.02,
}


def search(catalogue: Catalogue, index: VectorIndex, models: Roster, query: Query, count: int) -> list[Hit]:
    """The best `count` hits, after bringing the index up to date."""

    def gather() -> tuple[list[Match], dict[int, Note | Message], dict[int, str]]:
        index.refresh()
        with catalogue.database.open() as connection:
            if not connection.execute("SELECT 1 FROM passages").fetchone():
                return [], {}, {}
        vector = _embed(models, query)
        with catalogue.database.open() as connection:
            return _gather(connection, index, query, vector, count)

    matches, items, lead_ins = healing(gather)
    _rerank(models, query, matches[:_RERANKED], lead_ins)
    _put_sources_below(matches, items)
    return [_hit(match, items[match.row["item"]], query) for match in _in_order(matches)[:count]]


def _embed(models: Roster, query: Query) -> Vectors:
    texts = [query.text, f"{query.context}\n{query.text}"] if query.context else [query.text]
    vector = models.embedder.embed(texts, "query").T @ ([0.3, 0.7] if query.context else [1.0])
    return (vector / (vector @ vector) ** 0.5).astype("float32")


def _gather(
    connection: sqlite3.Connection, index: VectorIndex, query: Query, vector: Vectors, count: int
) -> tuple[list[Match], dict[int, Note | Message], dict[int, str]]:
    matcher = Matcher(connection, query, vector)
    found = matcher.match(candidates.direct(connection, index, query, matcher.probes, count))
    seeds = [match.row["item"] for match in _in_order(found.values()) if match.row["kind"] == "message"][:_SEEDS]
    found |= matcher.match(candidates.neighbours(connection, query, seeds, 2) - found.keys())
    lead_ins = _add_surroundings(found.values())
    _add_circumstances(found.values(), query)
    _follow_links(connection, matcher, query, found)
    matches = _in_order(found.values())[: max(count, _RERANKED) + _RERANKED]
    items = _items(connection, matches)
    for match in matches:
        if isinstance(note := items[match.row["item"]], Note):
            match.signals["standing"] = {"high": 0.01, "low": -0.01}.get(note.priority, 0) - 0.02 * (
                1 - note.confidence
            )
    return _in_order(matches), items, lead_ins


def _add_surroundings(matches: Iterable[Match]) -> dict[int, str]:
    """An answer often shares no word with its question, so a message borrows from those around it.

    Returns the end of the message before each one, which the reranker needs for the same reason.
    """
    places = {(match.row["path"], match.row["position"]): match for match in matches if match.row["kind"] == "message"}
    own = defaultdict(float, {place: max(0.0, match.score) for place, match in places.items()})
    best: dict[str, float] = defaultdict(float)
    for (path, _), score in own.items():
        best[path] = max(best[path], score)
    lead_ins = {}
    for (path, at), match in places.items():
        before = places[path, at - 1].row["text"] if (path, at - 1) in places else ""
        lead_ins[match.row["item"]] = before[-160:]
        asked = before.rstrip().endswith(("?", "？"))
        shares = {-2: W["two"], -1: W["ask"] if asked else W["prev"], 1: W["next"], 2: W["two"]}
        borrowed = sum(share * own[path, at + step] for step, share in shares.items()) + W["conv"] * best[path]
        # Scaled back, so that a message's score stays comparable with a note's.
        match.signals["surroundings"] = (match.score + borrowed) / 1.5 - match.score
    return lead_ins


def _add_circumstances(matches: Iterable[Match], query: Query) -> None:
    asked = set(text.words(query.text))
    for match in matches:
        row = match.row
        if row["day"]:
            day = date.fromisoformat(row["day"])
            match.signals["date"] = W["date"] * query.period.closeness(day) if query.period else 0
            match.signals["recency"] = 0.01 / (1 + abs((query.today - day).days) / 180)
        if row["speaker"] and asked.intersection(text.words(row["speaker"])):
            match.signals["speaker"] = W["speaker"]
        if row["kind"] == "document" or row["role"] == "assistant" or row["status"] in ("done", "cancelled"):
            match.signals["source"] = -W["user"]


def _follow_links(connection: sqlite3.Connection, matcher: Matcher, query: Query, found: dict[int, Match]) -> None:
    """One hop: notes that mention an entity of the best notes, where the question itself does not name it."""
    sources = [match for match in _in_order(found.values())[:_HOP_SOURCES] if match.row["kind"] != "message"]
    for source, score in [(source, source.score) for source in sources]:
        for (name,) in connection.execute("SELECT name FROM names WHERE item = ?", (source.row["item"],)).fetchall():
            terms = text.terms(name)
            reached = [] if set(terms) <= set(query.terms) else candidates.linked(connection, query, terms, _HOP_LIMIT)
            new = matcher.match(set(reached) - found.keys())
            _add_circumstances(new.values(), query)
            found |= new
            for match in (found[item] for item in reached if item in found and found[item] is not source):
                if (gain := 0.7 * (score - match.score)) > 0 and "link" not in match.signals:
                    match.signals["link"] = gain
                    match.measures["linked"] = source.measures["cosine"]


def _rerank(models: Roster, query: Query, matches: list[Match], lead_ins: dict[int, str]) -> None:
    """The cross-encoder knows English only, and scrambles other languages. It only adjusts the scores."""
    matches = [match for match in matches if text.looks_english(match.row["text"])]
    if not matches or not text.looks_english(query.text) or not (reranker := models.reranker):
        return
    texts = []
    for match in matches:
        speaker = f"{match.row['speaker']}: " if match.row["speaker"] else ""
        texts.append(f"{lead_ins.get(match.row['item'], '')} {speaker}{match.row['text']}".strip())
    logits = reranker.score(f"{query.context} {query.text}"[-300:].strip(), texts)
    for match, logit in zip(matches, logits, strict=True):
        match.measures["logit"] = logit
        match.signals["reranker"] = W["rerank"] * max(0.0, logit + 8)


def _put_sources_below(matches: list[Match], items: dict[int, Note | Message]) -> None:
    """A memory outranks the message that it came from."""
    by_id = {match.row["id"]: match for match in matches}
    for match in matches:
        if isinstance(note := items[match.row["item"]], Note):
            sources = [by_id[source].score for source in note.get_list("sources") if "#" in source and source in by_id]
            if sources and max(sources) >= match.score:
                match.signals["its message"] = max(sources) - match.score + 0.001


def _items(connection: sqlite3.Connection, matches: list[Match]) -> dict[int, Note | Message]:
    wanted = json.dumps([match.row["item"] for match in matches])
    rows = connection.execute("SELECT * FROM items WHERE n IN (SELECT value FROM json_each(?))", (wanted,))
    return {row["n"]: item_of(row) for row in rows}


def _in_order(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (-round(match.score, 5), match.row["id"]))


def _hit(match: Match, item: Note | Message, query: Query) -> Hit:
    """A document is given by its best passage; anything else whole."""
    hit = hit_of(item, query.today)
    return replace(
        hit,
        text=match.row["text"] if hit.kind == "document" or not hit.text else hit.text,
        score=round(match.score, 4),
        section=match.row["section"] if match.row["section"] not in ("", hit.title) else None,
        _passage=max(0, match.row["number"]),
        _signals={name: round(value, 3) for name, value in match.signals.items() if round(value, 3)},
        _measures=match.measures,
    )
