"""The relevance filter: which hits are worth asking a model about, and which of them it keeps."""

import json
import re
import time
from collections.abc import Sequence

from elroy_like import text
from elroy_like.errors import ModelError
from elroy_like.index.hits import Hit
from elroy_like.index.passages import cut
from elroy_like.memory import slots
from elroy_like.memory.workspace import Workspace
from elroy_like.models import chat

_DEADLINE_SECONDS = 8
_CANDIDATES = 12
_JUDGED = 6  # the embedded model takes about half a second for each
_OUTSIDE = 4  # of the candidates, at most so many are documents
_YES = 1.0  # the embedded model leans to Yes
_WHERE_HOME = re.compile(r"(?i)\b(?:where|wh\w+ (?:city|town|country))\b.*\b(?:i|we) (?:\w+ )?liv(?:e|ing)\b")


def plausible(space: Workspace, hits: Sequence[Hit]) -> list[Hit]:
    """A low bar: a model can see a connection that no score shows."""
    passing = [hit for hit in hits if _is_plausible(hit._measures)]
    surplus = [hit for hit in passing if hit.kind == "document"][_OUTSIDE:]
    return [hit for hit in passing if hit not in surplus][:_CANDIDATES]


def is_strong(hit: Hit) -> bool:
    """Whether a hit may be injected on its scores alone."""
    measures = hit._measures
    if "exact" in hit._signals or measures["coverage"] >= 0.9:
        return True
    if "logit" in measures:
        return measures["cosine"] + 0.03 * measures["logit"] >= 0.35
    return measures["cosine"] + 0.3 * measures["coverage"] >= 0.55


def keep(space: Workspace, message: str, recent: Sequence[str], hits: Sequence[Hit]) -> tuple[list[Hit], str]:
    """The relevant hits, and what decided: `model`, `score` if the model failed, or `none` if there was no need."""
    if not hits:
        return [], "none"
    try:
        model = space.models.fast
        if isinstance(model, chat.Judge):
            return _judge_each(model, message, recent, hits), "model"
        return _ask_once(model, message, recent, hits), "model"
    except ModelError as error:
        space.reporter.notice(f"The relevance filter failed, so only strong matches were recalled. {error}")
        return [hit for hit in hits if is_strong(hit)], "score"


def _is_plausible(measures: dict[str, float]) -> bool:
    nearness = max(measures["cosine"], 0.7 * measures.get("linked", 0)) + 0.3 * measures["coverage"]
    return nearness >= (0.2 if measures["cue"] else 0.27)


def _ask_once(model: chat.ChatModel, message: str, recent: Sequence[str], hits: Sequence[Hit]) -> list[Hit]:
    material = {
        "earlier": [text.shorten(said, 300) for said in recent[-2:]],
        "message": text.clip_tokens(message, 500),
        "candidates": [{"n": n, "date": hit.date, "text": _excerpt(hit, 600)} for n, hit in enumerate(hits, 1)],
    }
    content = json.dumps(material, ensure_ascii=False)
    answer = chat.parse_json(
        model.complete(chat.request("filter", content, max_tokens=200, timeout=_DEADLINE_SECONDS, retries=0))
    )
    numbers = answer.get("relevant") if isinstance(answer, dict) else answer
    known = [str(n) for n in range(1, len(hits) + 1)]
    if not isinstance(numbers, list) or any(str(n) not in known for n in numbers):
        raise ModelError("The model's answer named no candidates that it was given.")
    return [hit for n, hit in zip(known, hits, strict=True) if n in map(str, numbers)]


def _judge_each(model: chat.Judge, message: str, recent: Sequence[str], hits: Sequence[Hit]) -> list[Hit]:
    asked = text.shorten(" ".join([*recent[-2:-1], message]) if len(text.terms(message)) <= 1 else message, 240)
    kept = []
    deadline = None
    for hit in hits[:_JUDGED]:
        if hit.kind == "memory" and _answers(hit, message):
            relevant = True
        elif deadline and time.monotonic() > deadline:
            relevant = is_strong(hit)
        else:
            question = f"Note: {_excerpt(hit, 240)}\nMessage: {asked}\nIs the note useful for this message?"
            relevant = model.judge("filter_one", question) + _credit(hit) > _YES
        deadline = deadline or time.monotonic() + _DEADLINE_SECONDS / 2  # the first call may have loaded the model
        if relevant:
            kept.append(hit)
    return kept


def _answers(hit: Hit, message: str) -> bool:
    """A small model does not see that a move says where one lives."""
    return bool(_WHERE_HOME.search(message)) and slots.names_own_home(_excerpt(hit, 240))


def _credit(hit: Hit) -> float:
    """A small model's No must be firm to outweigh a match that the scores are sure of."""
    return is_strong(hit) + min(4.0, max(0.0, hit._measures.get("logit", 0.0)))


def _excerpt(hit: Hit, width: int) -> str:
    parts = cut(hit.text) if len(hit.text) > width and hit.kind != "document" else [("", hit.text)]
    passage = parts[min(hit._passage, len(parts) - 1)][1]
    named = hit.kind != "message" and hit.title.rstrip("…") not in " ".join(passage.split())
    return text.shorten(f"{hit.title}: {passage}" if named else passage, width)
