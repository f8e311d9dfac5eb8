"""Proposals from a model too small for JSON: code picks the statements, and the model says Yes or No to each."""

from collections.abc import Iterator, Sequence

import regex

from elroy_like.memory import clauses, evidence, lexicon, screening, statements, traits
from elroy_like.memory.proposals import Exchange, Proposal
from elroy_like.models import chat

_YES = 1.0  # the embedded model leans to Yes
_MAX_STATEMENTS = 20  # of one message
_ANSWER_CHARACTERS = 80  # a longer message does more than pick an option
_CHATTER = regex.compile(
    r"(?i)\b(?:you|your|thanks?|thank|sorry|never mind|brb|lol|i see"
    r"|i(?: do not|'m not| don't) (?:know|sure|understand|get))\b"
    r"|谢|你|抱歉|不好意思|明白|知道了|不知道|不懂"
)
# Signs that a sentence is about this moment, this conversation or somebody's opinion. The model overlooks them.
_MOMENTARY = regex.compile(
    r"(?i)(?:'m|\bam|\bis|\bare|\bfeel\w*)\b.*\b(?:today|tonight|right now|at the moment|again)\b"
    r"|\bi(?:'m| am| was) just\b"
    r"|\b(?:that's|that \w+\W*$|(?:this|these|those) (?!morning|evening|days|week|month|year|summer|winter))"
    r"|\bi (?:think|guess|mean|suppose|wonder|agree|forgot)\b|\bshould\b|\bi'll be\b(?! in\b)"
    r"|\b(?:tired|bored|hungry|sleepy|confused|curious|wondering|kidding|joking|question|errors?|testing)\b"
)
# The model reads Chinese poorly, so there the words decide.
_LASTING = regex.compile(
    r"住在|搬|工作|上班|过敏|喜欢|讨厌|爱[吃喝看听]|不能?[吃喝]|吃素|素食|养了|有[一两二三四五]|叫|生日|每[天周年个月]|决定|岁|患有"
    r"|[是当]一?[名个位]|当\w{1,3}[师员生长]|[^不就但还也可]是[^不]|在学|怀孕|戒|结婚|毕业|出生|开一|预约|习惯|害怕|会说"
)
_FLEETING = regex.compile(r"现在有点|有点[累困饿]|好[累困饿]|刚才|马上|一会|真是|这个|那个|这是|那是")


def candidates(exchange: Exchange) -> list[str]:
    """The statements that could be about the user's life."""
    found = [statement for statement in exchange.statements if _is_personal(statement)]
    return found[:_MAX_STATEMENTS]


def ask(model: chat.Judge, exchanges: Sequence[Exchange]) -> Iterator[Proposal]:
    for exchange in exchanges:
        own, choice = exchange.own_words, exchange.choice
        if choice and choice.option and len(own) <= _ANSWER_CHARACTERS:
            yield Proposal(choice.words, own, exchange.message.local_id, type="decision")
            continue
        for statement in candidates(exchange):
            chat.check_turn()
            if _is_lasting(model, statement):
                yield Proposal(statement, exchange.nearest_sentence(statement), exchange.message.local_id)


def _is_personal(statement: str) -> bool:
    if len(statement) > evidence.MAX_CHARACTERS or screening.has_secret(statement):
        return False
    if screening.is_instruction(statement):
        return True
    stands = statements.is_self_contained(statement) and statements.is_about_something(statement)
    return stands and not _CHATTER.search(statement)


def _is_lasting(model: chat.Judge, statement: str) -> bool:
    if traits.is_vital(statement) or traits.type_of(statement) in ("instruction", "decision"):
        return True
    if regex.search(r"\p{Han}", statement):
        is_about_somebody = statement.startswith("我") and clauses.read(statement)[0].is_person
        return (is_about_somebody or bool(_LASTING.search(statement))) and not _FLEETING.search(statement)
    is_specific = bool(lexicon.names(statement)) or any(map(lexicon.is_number, lexicon.terms(statement)))
    prior = (1.0 * is_specific if screening.FIRST_PERSON.search(statement) else 0) - 2.0 * bool(
        _MOMENTARY.search(statement)
    )
    return model.judge("learn_one", f"Sentence: {statement}\nIs it worth remembering?") + prior > _YES
