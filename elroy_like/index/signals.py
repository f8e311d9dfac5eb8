"""What speaks for a match beside its own words: its surroundings, its date, who said it, and its standing."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date

from elroy_like import text
from elroy_like.index.matching import Match
from elroy_like.index.query import Query
from elroy_like.vault.notes import Note

# The shares of their scores that others lend.
_FROM_QUESTION, _FROM_REPLY, _FROM_CONVERSATION, _FROM_SAME_DAY = 0.3, 0.4, 0.4, 0.35
# What was borrowed is scaled back, so that kinds stay comparable. Of equals, the memory stays ahead.
_SCALES = {"message": 1.5, "memory": 1.25}
_DATE, _SPEAKER, _RECENCY = 0.5, 0.25, 0.01
_ASSISTANT, _DOCUMENT, _CLOSED = -0.2, -0.1, -0.1
_LENGTH, _FIRST_PERSON, _LATER_PASSAGE = 0.04, 0.02, -0.1
_BARE_QUESTION = -0.6  # it matches the same question, asked again, better than any answer does
_ONESELF = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b|我")


def add_surroundings(matches: Collection[Match]) -> dict[int, str]:
    """An answer often shares no word with its question, so a match borrows from what was said or noted with it.

    Returns the end of the message before each one, which the reranker needs for the same reason.
    """
    places = {(match.row["path"], match.row["position"]): match for match in matches}
    own = defaultdict(float, {place: max(0.0, match.score) for place, match in places.items()})
    best: dict[str, float] = defaultdict(float)
    for place, match in places.items():
        best[_occasion(match)] = max(best[_occasion(match)], own[place])
    lead_ins = {}
    for (path, at), match in places.items():
        if match.row["kind"] == "message":
            before = places[path, at - 1].row["text"][-200:] if (path, at - 1) in places else ""
            lead_ins[match.row["item"]] = before[-160:]
            borrowed = _FROM_REPLY * own[path, at + 1] + _FROM_CONVERSATION * best[path]
            borrowed += _FROM_QUESTION * own[path, at - 1] if "?" in before or "？" in before else 0
        else:
            borrowed = _FROM_SAME_DAY * best[_occasion(match)]
        scale = _SCALES.get(match.row["kind"], 1 + _FROM_SAME_DAY)
        match.signals["surroundings"] = (match.score + borrowed) / scale - match.score
    return lead_ins


def add_circumstances(matches: Iterable[Match], query: Query) -> None:
    asked = set(text.words(query.text))
    for match in matches:
        row = match.row
        if row["day"]:
            day = date.fromisoformat(row["day"])
            match.signals["date"] = _DATE * query.period.closeness(day) if query.period else 0
            match.signals["recency"] = _RECENCY / (1 + abs((query.today - day).days) / 180)
        if row["speaker"] and asked.intersection(text.words(row["speaker"])):
            match.signals["speaker"] = _SPEAKER
        closed = _CLOSED if row["status"] in ("done", "cancelled") else 0
        match.signals["source"] = {"assistant": _ASSISTANT, "document": _DOCUMENT}.get(
            row["role"] or row["kind"], closed
        )
        if row["kind"] == "message":
            match.signals["substance"] = _substance(match)


def standing(note: Note) -> float:
    """Enough to break a near-tie, and no more."""
    return {"high": 0.01, "low": -0.01}.get(note.priority, 0) - 0.02 * (1 - note.confidence)


def _occasion(match: Match) -> str:
    return str(match.row["day"] if match.row["kind"] == "memory" else match.row["path"])


def _substance(match: Match) -> float:
    """A few words of chatter hold no fact, and talk of oneself often does. A long reply has many chances to match."""
    if match.row["number"] == 0 and text.is_bare_question(match.row["text"]):
        return _BARE_QUESTION
    length = math.log(min(30, match.row["terms"].count(" ") + 1)) - 3
    about_oneself = min(3, len(_ONESELF.findall(match.row["text"])))
    return _LENGTH * length + _FIRST_PERSON * about_oneself + (_LATER_PASSAGE if match.row["number"] > 0 else 0)
