"""Whether the user's message bears out a model's wish to rewrite or archive a memory."""

from collections.abc import Sequence

import regex

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.memory import claims, clauses, lexicon, rivalry, screening
from elroy_like.vault.notes import Note

_CORRECTING = regex.compile(
    r"(?i)\b(?:actually|wrong|incorrect|mistake|typo|meant|sorry|not|no|correct\w*|fix|change[ds]?|update|edit|replace"
    r"|rename|instead|should (?:be|say)|make (?:it|that)|now|swap|remove|drop|delete|take out)\b|n't\b"
    r"|不是|不对|错|改|换|其实|应该是|更新|删|去掉"
)
_DISMISSING = regex.compile(
    r"(?i)\b(?:archive|remove|delete|drop|forget|scrap|discard|get rid|no longer|any ?more|not true|isn't true|wrong"
    r"|outdated|out of date|obsolete|stopped|quit|sold|gave up|cancell?ed|fixed|died|over)\b"
    r"|不再|删|忘|归档|过时|不对|错|卖|戒"
)
_SPARING = regex.compile(
    r"(?i)(?:n't|\bnot|\bnever) (?:\w+ )?(?:archive|remove|delete|drop|forget|change)|[别不]要?[删忘改]"
)
_POINTING = regex.compile(r"(?i)\b(?:that|this|it)\b|[这那它]")
_UNCHANGED = regex.compile(r"(?i)\b(?:rest|remainder|same|unchanged|as (?:before|above)|etc)\b|\.\.\.|…|其余|同上")
_ABOUT_MEMORY = lexicon.terms("memory note archive remove delete drop forget true wrong outdated 删除 忘记 记忆")


def check_rewrite(note: Note, words: str, said: str) -> None:
    """Every word that a rewrite adds must be the user's, and it may drop only what the user spoke of."""
    screening.check(words, own=screening.is_instruction(said) or not _newly_instructs(note, words))
    old, new = text.sentences(note.body), text.sentences(words)
    dropped, added = [part for part in old if part not in new], [part for part in new if part not in old]
    stated = [clause for clause in clauses.read(said) if clause.asserts or _CORRECTING.search(clause.text)]
    heard = frozenset(term for clause in stated for term in clause.terms)
    gained = lexicon.terms("\n".join(added)) - lexicon.terms("\n".join(dropped))
    is_correction = bool(_CORRECTING.search(said)) and not _SPARING.search(said)
    if unsaid := gained - heard - lexicon.terms(note.body):
        excuse = "Give the memory's whole text" if _UNCHANGED.search("\n".join(added)) else "Use the user's own words"
        raise _refusal(f"the user did not say {text.shorten(', '.join(sorted(unsaid)), 80)}. {excuse}")
    whose = {clause.subject for clause in clauses.read(words)}
    for clause in stated:
        is_other = clause.is_person and clause.subject != clauses.UNKNOWN and not clause.subject <= lexicon.terms(words)
        if is_other and clause.subject not in whose and gained.intersection(clause.signs):
            raise _refusal("the user said that of somebody else")
    for part in added:
        if any(gap.kind == "negation" for gap in claims.gaps(part, [said, *dropped])):
            raise _refusal("that turns round what the user said")
    lost = [part for part in dropped if not claims.keeps(part, "\n".join(added))]
    unspoken = lexicon.terms("\n".join(lost)) - lexicon.terms("\n".join(added)) - heard
    # A correction need not repeat the wrong value, but it puts about as much back as it takes out.
    is_gutted = len(unspoken) > 2 * len(gained) + sum(bool(lexicon.terms(part) & heard) for part in lost[:1]) * 2
    is_elsewhere = any(not lexicon.terms(part) & (heard | lexicon.terms("\n".join(added))) for part in lost)
    if lost and (not is_correction or is_gutted or (is_elsewhere and len(old) > 1) or _is_unrelated(note, words, said)):
        raise _refusal("it would drop something that the user did not correct. Keep the rest, or call remember")


def check_archive(note: Note, said: str, live: Sequence[Note], recalled: Sequence[Note]) -> None:
    """The user must have said that something no longer holds, and this must be the memory that fits best."""
    asked = lexicon.terms(said) - _ABOUT_MEMORY
    is_statement = any(
        clause.asserts or regex.match(r"(?i)\W*(?:can|could|would|will) you", clause.text)
        for clause in clauses.read(said)
    )
    if rivalry.contradicts(said, note.body):
        return
    if not _DISMISSING.search(said) or _SPARING.search(said) or not is_statement:
        raise _refusal("the user did not say that it no longer holds")
    overlaps = {other.id: len(asked & lexicon.terms(other.body[:2000])) for other in [*live, note]}
    best = [key for key, overlap in overlaps.items() if overlap and overlap == max(overlaps.values())]
    is_pointed_at = not best and _POINTING.search(said) and [other.id for other in recalled] == [note.id]
    if not (note.id in said or best == [note.id] or is_pointed_at):
        raise _refusal("it is not clear that the user means this one. Ask, or point them to /forget")


def _is_unrelated(note: Note, words: str, said: str) -> bool:
    """`Actually, I like tea` corrects no note about peanuts, and a further allergy corrects none either."""
    is_further = rivalry.is_addition(said) and not lexicon.terms(note.body) - lexicon.terms(words) <= lexicon.terms(
        said
    )
    return is_further or not lexicon.terms(note.body) & (lexicon.terms(words) | lexicon.terms(said))


def _newly_instructs(note: Note, words: str) -> bool:
    return screening.is_instruction(words) and not screening.is_instruction(note.body)


def _refusal(reason: str) -> ElroyError:
    return ElroyError(f"The memory was left as it is: {reason}.")
