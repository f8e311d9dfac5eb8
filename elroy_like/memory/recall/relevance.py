"""The relevance filter: which hits are worth asking a model about, and which of them it keeps."""

from collections.abc import Sequence

from elroy_like import config, text
from elroy_like.errors import ModelError
from elroy_like.index.hits import Hit
from elroy_like.index.passages import cut
from elroy_like.models.interface import Question
from elroy_like.workspace import Workspace

_MOST_CANDIDATES = 12
_MOST_DOCUMENTS = 4  # among the candidates
_EXCERPT_CHARACTERS = 400
_MESSAGE_TOKENS = 200
_DOUBT_FOR_EACH_RANK = 0.3
_CUT, _MULTILINGUAL_CUT = 0.25, 0.31  # The multilingual models' scores run higher.
_LOGIT_WEIGHT, _USUAL_LOGIT, _BEHIND_THE_BEST = 0.015, -6.0, 0.3


def plausible(space: Workspace, hits: Sequence[Hit]) -> list[Hit]:
    """The hits worth asking a model about. The bar is low: a model can see a connection that no score shows."""
    passing = [hit for hit in hits if _is_plausible(hit.ranking.measures)]
    surplus = [hit for hit in passing if hit.kind == "document"][_MOST_DOCUMENTS:]
    return [hit for hit in passing if hit not in surplus][:_MOST_CANDIDATES]


def by_scores(space: Workspace, hits: Sequence[Hit]) -> list[Hit]:
    """The hits to inject where no model filters: those that pass the cut, unless a much better one has."""
    cut = _MULTILINGUAL_CUT if space.models.embedder_name == config.MULTILINGUAL_EMBEDDER else _CUT
    reranked = [hit for hit in hits if "logit" in hit.ranking.measures]
    best = max(map(_strength, reranked), default=0)
    if best < cut:  # The reranker vouches for none of them, or could not read them.
        return [hit for hit in hits if "exact" in hit.ranking.signals or (hit not in reranked and is_strong(hit))]
    least = max(cut, best - _BEHIND_THE_BEST)
    return [hit for hit in hits if _strength(hit) >= least or _is_literal(hit)]


def _strength(hit: Hit) -> float:
    return hit.ranking.measures["cosine"] + _LOGIT_WEIGHT * hit.ranking.measures.get("logit", _USUAL_LOGIT)


def is_strong(hit: Hit) -> bool:
    """Whether its scores leave little doubt that a hit is about the query."""
    measures = hit.ranking.measures
    if _is_literal(hit):
        return True
    if "logit" in measures:
        return measures["cosine"] + 0.03 * measures["logit"] >= 0.35
    return measures["cosine"] + 0.3 * measures["coverage"] >= 0.55


def keep(space: Workspace, message: str, recent: Sequence[str], hits: Sequence[Hit]) -> tuple[list[Hit], str]:
    """The relevant hits, and what decided: `model`, `score` if the model failed, or `none` if there was no need."""
    if not hits:
        return [], "none"
    earlier = [f"Earlier: {text.shorten(words, 200)}" for words in recent[-2:]]
    context = "\n".join([*earlier, f"Message: {text.clip_tokens(' '.join(message.split()), _MESSAGE_TOKENS)}"])
    questions = [
        Question(f"Note: {excerpt(hit, _EXCERPT_CHARACTERS)}", _prior(hit, rank)) for rank, hit in enumerate(hits, 1)
    ]
    try:
        chances = space.models.fast.judge("filter", questions, context, urgent=True)
        return [hit for hit, chance in zip(hits, chances, strict=True) if chance >= 0.5], "model"
    except ModelError as error:
        space.reporter.notice(f"The relevance filter failed, so only strong matches were recalled. {error}")
        return by_scores(space, hits), "score"


def _is_literal(hit: Hit) -> bool:
    return "exact" in hit.ranking.signals or hit.ranking.measures["coverage"] >= 0.9


def _is_plausible(measures: dict[str, float]) -> bool:
    nearness = max(measures["cosine"], 0.7 * measures.get("linked", 0)) + 0.3 * measures["coverage"]
    return nearness >= (0.2 if measures["cue"] else 0.27)


def _prior(hit: Hit, rank: int) -> float:
    """The log odds that a hit is relevant, by its scores and rank. The reranker's Yes is worth more than its No."""
    bonus = 1.0 if is_strong(hit) else 0.0
    return bonus + max(0.0, hit.ranking.measures.get("logit", 0.0)) - _DOUBT_FOR_EACH_RANK * rank


def excerpt(hit: Hit, width: int) -> str:
    parts = cut(hit.text) if len(hit.text) > width and hit.kind != "document" else [("", hit.text)]
    passage = parts[min(hit.ranking.passage, len(parts) - 1)][1]
    named = hit.kind != "message" and hit.title.rstrip("…") not in " ".join(passage.split())
    return text.shorten(f"{hit.title}: {passage}" if named else passage, width)
