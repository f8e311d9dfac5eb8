"""How the embedded model compares two statements. What would lose a true note needs far more than an even chance."""

from dataclasses import replace

from elroy_like import text
from elroy_like.models.embedded import state_maps
from elroy_like.models.embedded.protocol import Questions
from elroy_like.models.learning import ADDED_DATE, Comparison, Pair, Relation

# Probabilities
_MAY_END, _SURELY_ENDS = 0.5, 0.98
_SURELY_SAME = 0.95
_FEWEST_TERMS_FOR_TWO_FACTS = 3


def compare(model: Questions, pair: Pair) -> Comparison:
    pair = replace(pair, newer=ADDED_DATE.sub("", pair.newer))  # The digits of a date unsettle it.
    chances = _chances(model, pair.newer, ADDED_DATE.sub("", pair.older))
    if chances["ends"] >= _MAY_END:
        is_sure = chances["ends"] >= _SURELY_ENDS
        if is_sure and pair.source:  # "Lives in Leeds" is not about the user if it stands in a note called "Ana".
            is_sure = _chances(model, pair.newer, f"{pair.source}: {pair.older}")["ends"] >= _MAY_END
        return Comparison(Relation.ENDS if is_sure else Relation.ASK, _rest(model, pair))
    if chances["known"] + chances["extends"] < _SURELY_SAME:
        return Comparison()
    if chances["known"] >= chances["extends"]:
        return Comparison(Relation.KNOWN if _has_most_words(pair.older, pair.newer) else Relation.NEW)
    is_covered = _has_most_words(pair.newer, pair.older) and _chances(model, pair.older, pair.newer)["known"] >= 0.5
    return Comparison(Relation.EXTENDS if is_covered else Relation.NEW)


def _has_most_words(whole: str, part: str) -> bool:
    """The model takes what is only related for a repeat, and misses accents. A repeat that stays loses nothing."""
    differs_in_accents = text.words(whole) == text.words(part) and _letters(whole) != _letters(part)
    return text.overlap(ADDED_DATE.sub("", part), whole) >= 0.5 and not differs_in_accents


def _letters(words: str) -> list[str]:
    return [letter for letter in words.casefold() if letter.isalpha()]


def _rest(model: Questions, pair: Pair) -> str:
    """What still holds of the older statement. It must have stood in that, and must not have ended too."""
    if len(text.terms(pair.older)) < _FEWEST_TERMS_FOR_TWO_FACTS or len(text.sentences(pair.older)) > 1:
        return ""
    rest = model.complete("rest", state_maps.compare_question(pair.newer, pair.older), "start: /[^\\n]+/").strip()
    if rest in ("none", pair.older) or _chances(model, rest, pair.older)["known"] < _MAY_END:
        return ""
    return rest if _chances(model, pair.newer, rest)["ends"] < _MAY_END else ""


def _chances(model: Questions, newer: str, older: str) -> dict[str, float]:
    return model.chances(state_maps.COMPARE, state_maps.compare_question(newer, older))
