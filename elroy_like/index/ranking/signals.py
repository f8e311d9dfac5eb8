"""The parts of a score that do not come from a match's own words: its surroundings, date, speaker and standing."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date

from elroy_like import text
from elroy_like.index.ranking.matching import WEIGHTS, Match
from elroy_like.index.ranking.query import Query
from elroy_like.vault.notes import Note

# Each public set shows only some of these three, so their proportions are set by hand and their sum is weighed.
_DATE, _SPEAKER, _ASSISTANT = 0.5, 0.25, -0.2
# No public set mixes kinds, so these are set by hand. A message borrows from others, and must not pass a note by that.
_BY_KIND = {"document": -0.1, "message": -0.1}
_SAME_DAY = 0.3  # Only LoCoMo has real days, so this is set by hand too.
_CLOSED, _RECENCY, _TEMPLATE = -0.1, 0.01, -0.8
_BARE_QUESTION = -0.6  # It matches the same question, asked again, better than any answer does.
_ONESELF = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b|我")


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
