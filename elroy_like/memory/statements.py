"""The statements in a message, in the user's own words. They stand in for a model's wording where that is in doubt."""

import regex

from elroy_like import text
from elroy_like.memory import clauses, lexicon, screening
from elroy_like.memory.clauses import Clause

_PREAMBLE = regex.compile(
    rf"""(?ix)^(?:[\s,:!.，：]+|{lexicon.LEAD_IN}|(?:thanks|(?:yes|yeah)(?=,?\ (?:i|we|my|our)\b)
    |just\ so\ you\ know|for\ the\ record|(?:good|big|great)\ news|as(?=\ i)
    |(?:(?:can|could|would|will)\ you\ )?(?:please\ )?(?:remember|note|don't\ forget|keep\ in\ mind)(?:\ that)?)\b
    |请?(?:帮我)?记住)+"""
)
_REQUEST = regex.compile(
    r"""(?ix)^(?:(?:and|so|now|also|please|just)\ )*(?:suggest|recommend|give|tell|show|write|make|help|find|list
    |explain|plan|pick|draft|translate|summari[sz]e|convert|calculate|remind|add|create|set|fix|check|describe|compare
    |forget|delete|remove|archive|update|change|search|look|book|schedule|mark(?=.*\b(?:as|done|off)\b)|snooze|cancel|save
    |(?:remember|note)(?!:)|try|let\ me
    |i(?:\ need|\ want|'d\ like|\ would\ like)\ (?:you|help|ideas|some|an?|to\ know))\b
      (?!-|\ (?:(?!wh|how|it\b|th|me\b)\w+\ )?(?:is|was|has)\b|\ and\b)
    |^(?:请|帮我|麻烦|给我|推荐|告诉我|提醒我|忘[记掉]|删)"""
)
_THANKS = regex.compile(r"(?i)(?:many )?(?:thanks?|thx|cheers)\b(?!.*\b(?:i|my|we|our)\b)|[多谢感]谢(?!.*我)")
_DISMISSAL = regex.compile(r"(?i)(?:please )?(?:forget|delete|remove|archive|write|draft)\b")
_REASON = regex.compile(r"(?i)(?:because|since|as|so|but|unless|if|when|while|al)\b|因为|所以|但是")
_NEW_SUBJECT = regex.compile(r"(?i)(?:i|we|my|our)\b|我")
_CONTINUED = regex.compile(r"(?:live|work|have|keep|own|speak|drive|like|love|hate|prefer|play|am)\b")
_FIRST_PERSON = regex.compile(r"(?i)(I|We)\b")


def of(own_words: str) -> list[str]:
    """Without questions, suppositions and requests. A sentence of two facts gives two, so each can change alone."""
    runs: list[list[Clause]] = []
    before: Clause | None = None
    refusing = None
    for clause in clauses.read(own_words):
        if not clause.asserts or _is_request(clause) or _THANKS.match(clause.text):
            before, refusing = None, clause.sentence if _DISMISSAL.match(clause.text) else None
            continue
        if clause.sentence == refusing:  # `Delete the note that I live in Ghent`
            continue
        goes_on = before and before.sentence == clause.sentence
        if goes_on and not _stands_alone(clause, runs[-1]):
            runs[-1].append(clause)
        elif runs and clause.subject and clause.subject <= runs[-1][-1].terms and _leans(clause):
            runs[-1].append(clause)  # `She is vegan` needs the sentence before it
        else:
            runs.append([clause])
        before = clause
    written = [_write(run, runs[position - 1] if position else []) for position, run in enumerate(runs)]
    return [statement for statement in dict.fromkeys(written) if lexicon.terms(statement)]


def is_self_contained(statement: str) -> bool:
    leans = regex.search(r"(?i)^(?:yes|no|that|this|those)\b|\b(?:it|that|this|them|those|one)\W*$|^[这那]", statement)
    return not leans and clauses.read(statement)[0].subject != clauses.UNKNOWN


def is_about_something(statement: str) -> bool:
    """As opposed to a search phrase or an order: `capital of Peru`. `Signed the lease` counts."""
    has_subject = screening.FIRST_PERSON.search(statement) or clauses.read(statement)[0].subject
    is_terse = regex.match(rf"(?i)(?:just |finally )?{lexicon.PAST_VERB} \w", statement)
    return bool(has_subject or is_terse or screening.is_instruction(statement))


def _is_request(clause: Clause) -> bool:
    return bool(_REQUEST.match(clause.text)) and not (
        _PREAMBLE.match(clause.text) and _NEW_SUBJECT.match(_PREAMBLE.sub("", clause.text))
    )


def _tidy(words: str) -> str:
    """Without what led up to it, and written as a sentence."""
    words = _PREAMBLE.sub("", words).rstrip(" ,;:?，；？")
    first = words.split(" ", 1)[0]
    words = words[:1].upper() + words[1:] if first.islower() and regex.fullmatch(r"[\p{L}',]+", first) else words
    if not words or regex.search(r"[.!。！…]\W?$", words):
        return words
    return words + ("。" if text.is_unspaced(words[-8:]) else ".")


def _leans(clause: Clause) -> bool:
    return bool(regex.match(r"(?i)(?:he|she|they|his|her|their|it)\b|[他她它]", clause.text))


def _stands_alone(clause: Clause, run: list[Clause]) -> bool:
    is_reported = regex.search(rf"(?i)\b{clauses.REPORTING}$", run[-1].text) or f"that {clause.text}" in clause.sentence
    if is_reported or _REASON.match(clause.text) or not clause.signs or not any(earlier.signs for earlier in run):
        return False
    return bool(_NEW_SUBJECT.match(clause.text) or (_CONTINUED.match(clause.text) and _FIRST_PERSON.match(run[0].text)))


def _write(run: list[Clause], before: list[Clause]) -> str:
    parts = []
    for sentence in dict.fromkeys(clause.sentence for clause in run):
        own = [clause for clause in run if clause.sentence == sentence]
        whole = lexicon.plain(sentence)
        start = whole.find(own[0].text)
        part = whole[start : whole.find(own[-1].text, start) + len(own[-1].text)]
        if start and _CONTINUED.match(part) and before and (who := _FIRST_PERSON.search(whole)):
            part = f"{who[1]} {part}"
        parts.append(_tidy(regex.sub(r"(?<=\p{Han}),", "，", part)))
    return " ".join(parts)
