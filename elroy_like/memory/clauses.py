"""Cutting a text into clauses, and reading of each whom it is about, what it denies, and whether it asserts.

The grammar is English and Chinese. In other languages a sentence is one clause with no known subject.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex

from elroy_like import text
from elroy_like.memory import lexicon

UNKNOWN = frozenset("?")  # the subject of a `she` with nobody before it
_SENTENCE_CHARACTERS = 2000
_AUXILIARY = (
    r"(?:am|is|are|was|were|has|have|had|do|does|did|can|could|will|would|should|must|might|cannot|won)(?:n?'t)?"
)
_VERB = (
    rf"(?:{_AUXILIARY}|(?:live|work|like|love|hate|dislike|prefer|enjoy|keep|own|use|need|want|eat|drink|drive|play"
    r"|run|speak|take|make|get|give|plan|hope|avoid|wear|ride|swim|cook|train|say|think|know|move|start|owe)s?"
    rf"|go|goes|teach(?:es)?|stud(?:y|ies)|{lexicon.PAST_VERB})"
)
_ADVERB = r"(?:also|still|now|never|always|usually|often|just|only|really|currently|recently|no longer|finally)"
_OPENER = r"(?:i|we|my|our|he|she|they|his|her|it|the user|user|please|what|which|how|where|any)"
REPORTING = (
    r"(?:remember|note|forget|know|knew|says?|said|told\ \w+|heard|thinks?|guess|suspects?|hopes?|bet|glad|sure)"
)
_FRESH_SUBJECT = rf"(?:(?:i|we|he|she|they)\b|(?:(?:my|our)(?:\ [\w']+){{1,3}}|(?-i:\p{{Lu}}\w+))\ {_VERB}\b)"
_BREAK = regex.compile(
    rf"""(?ix) \s*[;；]\s* | ，| (?<=\p{{Han}}), | \s+[-—]+\s+ | — | (?<=\p{{Han}})(?=但是|因为|所以|而且)
    | (?<!\b(?:anything|everything)),?\s+(?=(?:but|because|although|though|whereas|while|unless|if)\b)
    | ,?\s+(?=(?:so|since|as|when|now\ that|given\ that)\ (?:{_OPENER}|{_AUXILIARY}|suggest|recommend|find)\b)
    | (?:,?\s+and|[,:])\s+(?=(?:{_ADVERB}\ )?(?:(?:{_OPENER}|{_VERB}|not)\b|(?-i:\p{{Lu}}\p{{Ll}}+)\ {_VERB}\b))
      (?!(?:i|my\ \w+)\ (?:are|were|both)\b)(?<!^(?:my\ \w+|\w+)\ and\ )
    | (?<=\b{REPORTING})\s+(?:that\s+)?(?={_FRESH_SUBJECT}) | \s+that\s+(?={_FRESH_SUBJECT})
    | (?<=\b(?:{lexicon.PEOPLE})s?|(?-i:\b\p{{Lu}}\p{{Ll}}+)),?\s+(?=(?-i:who|that\ (?:is|has))\b)"""
)
_LEAD = regex.compile(
    rf"""(?ix)^(?:\W+|{lexicon.LEAD_IN}|(?:as|when|while|although|though|if|yes|yeah|please|remember|note
    |that(?!\ is|\ has)|now|then|maybe|perhaps
    |today|yesterday|tomorrow|these\ days|(?:last|next|this|every)\ \w+|(?:on|in)\ [\d-]+|(?:on|in)\ \w+(?:\ \d+)?,)\b
    |所以|现在|目前|最近|[今昨明前后去][天年]|[上下这]个?[周月]|请?记住|如果)+"""
)
_USER = regex.compile(r"(?i)(?:i|im|ive|we|let's|(?:the )?user(?!'s)|(?:my \w+|\w+) and (?:i|the user))\b")
_PRONOUN = regex.compile(r"(?i)(?:he|she|they|his|her|their|it|its|who|that(?= is| has))\b|[他她它]")
_PHRASE = regex.compile(
    rf"(?i)((?:(?:the )?user's |my |our |the |an? )?+(?:[\w'.,-]+ ){{0,5}}?[\w.,-]+?)(?:'s(?= (?:an?|not|\w+ing)\b)"
    rf"|(?<! to) (?:{_ADVERB} )?{_VERB}\b)"
)
_NAME = r"(?!(?:The|My|Our|An?|User|This|That|Every\w+|People)\b)\p{Lu}"
_NOUN_AND_VERB = regex.compile(
    rf"((?:(?i:(?:the )?user's|my|our) \w+(?: \p{{Lu}}\w+)?|{_NAME}\w+))(?:'s| \p{{Ll}}+s)\b"
)
_OWNED = regex.compile(r"(?i)((?:(?:the )?user's|my|our) \w+)")
_STARTS_WITH_VERB = regex.compile(rf"(?i)(?:{_ADVERB} )?(?:{_VERB}|call|not|no)\b(?! (?:is|was|has)\b)")
_CHINESE_VERB = r"是|在|不|没|有|喜欢|爱|住|对|吃|喝|很|叫|会|要|养|搬|每|今年|已经|也|都|最|把|去|开|做|换|说"
_CHINESE_SUBJECT = regex.compile(
    rf"(?:我们?|用户)?[的家]?((?:(?:{lexicon.CHINESE_PEOPLE})的?)+(?:(?:(?!{_CHINESE_VERB})\w){{1,3}}(?={_CHINESE_VERB}))?)"
    rf"|(?:我们?|用户)的(\w{{1,8}}?)(?:{_CHINESE_VERB})|(?:我|用户)|((?:(?!{_CHINESE_VERB}|我)\w){{2,5}})(?:{_CHINESE_VERB})"
)
_PERSON = regex.compile(rf"(?i)\b(?:{lexicon.PEOPLE})s?\b|{lexicon.CHINESE_PEOPLE}")
_SOMEBODY = regex.compile(rf"(?i:(?:my|our|(?:the )?user's) (?:\w+ )?(?:{lexicon.PEOPLE}))(?:,? \p{{Lu}}\w+)?,?")
_ASKS = regex.compile(
    rf"""(?ix)^(?:(?:what|which|who|whom|whose|where|why|how)\b(?!\ an?\b)|when\ {_AUXILIARY}\b|any\ \w+.*\?
    |(?:{_AUXILIARY}|shall|may)\ (?:i|we|you|he|she|they|there)\b
    |(?:is|are|was|does|did|should|can|could|might)\ (?:my|it|our)\b
    |(?:i\ wonder|tell\ me|check|ask)\b.*\b(?:if|whether)\b|¿|(?:is|are|does|do|can|could|should|would)\ .*\?)
    |\b(?:ideas?|suggestions?|recommendations?|tips|thoughts|advice)\?|(?<![那这多])么\W*$
    |吗|嗎|难道|是不是|是否|有没有|会不会|能不能|要不要|(?<!没)什么(?!都)|怎么|哪|多少|谁|(?:ですか|ますか|까|나요)\W*$"""
)
_GIVEN = regex.compile(r"(?i)(?:because|since|as|now that|given that)\b|因为")
_MOODS = {
    name: regex.compile(pattern, regex.IGNORECASE)
    for name, pattern in {
        "supposed": r"\b(?:if|unless|suppose|supposing|imagine|pretend\w*|hypothetically|wish(?:es)?|whether|let's say"
        r"|role-?play\w*|just kidding|in (?:my|the) (?:novel|story|dream|game))\b"
        r"|^say$|\bnot true$|如果|假如|假设|要是|假装|万一",
        "hedged": r"\b(?:might|maybe|perhaps|possibly|probably|may (?:be|have)|(?:i|we) could(?!n)|not sure|unsure"
        r"|suspects?|guess|thinks?|thinking (?:of|about)|considering|wonder\w*|seems?)\b"
        r"|可能|也许|大概|好像|或许|考虑|不确定",
        "planned": r"\b(?:wants?|hop(?:e|es|ing)|plan(?:s|ning)?|intends?|going to|will|would like|should|needs? to"
        r"|ha(?:ve|s) to|must|trying to|moving|about to)\b|'ll\b|'d like|想|打算|计划|准备|希望|将|(?<![需重主不])要",
        "past": r"(?<!(?:'ve|have|has|'s|always) )\b(?:was(?! born| diagnosed)|were|lived|worked|owned|liked|loved"
        r"|smoked|played|had|used to|(?:years?|long|ages) ago)\b|以前|曾经|过去|小时候",
    }.items()
}
_PEOPLE_TERMS = lexicon.terms(" ".join([*lexicon.PEOPLE.split("|"), "neighbour neighbor fiance"])) | lexicon.terms(
    lexicon.CHINESE_PEOPLE
)


@dataclass(frozen=True)
class Clause:
    text: str
    sentence: str
    subject: frozenset[str]  # its terms; empty for the user
    is_person: bool  # whether the subject is somebody else, as opposed to a thing
    moods: frozenset[str]  # question, supposed, hedged, planned, past

    @cached_property
    def signs(self) -> dict[str, bool]:
        """What is said of the subject: each term, and whether it is denied."""
        return {term: negated for term, negated in lexicon.signed_terms(self.text) if term not in self.subject}

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(self.signs) | (self.subject - UNKNOWN)

    @property
    def asserts(self) -> bool:
        return not self.moods & {"question", "supposed"}

    def shares_subject(self, other: "Clause") -> bool:
        """`My sister Ana` is `Ana` and `my sister`, but not `my sister's husband`."""
        mine, theirs = self.subject & _PEOPLE_TERMS, other.subject & _PEOPLE_TERMS
        nested = self.subject <= other.subject or other.subject <= self.subject
        return self.subject == other.subject or bool(
            self.subject and other.subject and nested and (mine == theirs or not (mine and theirs))
        )


@lru_cache(maxsize=20_000)
def read(words: str) -> tuple[Clause, ...]:
    found: list[Clause] = []
    for sentence in text.sentences(words):
        parts = [
            part for part in _BREAK.split(lexicon.plain(sentence)[:_SENTENCE_CHARACTERS]) if part and part.strip(" ,")
        ]
        asking = _questions(parts)
        supposing = False
        for position, part in enumerate(parts):
            moods = {name for name, pattern in _MOODS.items() if pattern.search(part)}
            # What follows a leading `if` depends on it.
            supposing = supposing or ("supposed" in moods and position == 0)
            moods |= {name for name, holds in (("supposed", supposing), ("question", asking[position])) if holds}
            if position and regex.search(rf"(?i)\b{REPORTING}$", parts[position - 1]):
                moods |= found[-1].moods - {"past", "question"}  # `I think` makes a guess of what follows
            subject, is_person = _subject(_LEAD.sub("", part), found[-1] if found else None, position > 0)
            found.append(Clause(part, sentence, subject, is_person, frozenset(moods)))
    return tuple(found)


def is_known_language(words: str) -> bool:
    """Whether the grammar here can read it."""
    if regex.search(r"\p{Han}", words):
        return not regex.search(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]", words)
    english = rf"(?i)\b(?:the|i|my|we|our|and|to|of|for|with|at|on|it|please|always|never|not|{_VERB})\b"
    has_signs = text.looks_english(words) and (regex.search(english, words) or _NOUN_AND_VERB.match(words))
    return bool(has_signs or regex.match(rf"(?i)i {_VERB}\b", words))


def _questions(parts: list[str]) -> list[bool]:
    """`I'm vegan, what can I cook?` asserts its first half, and `What can I cook, since I'm vegan?` its second."""
    opens = [bool(_ASKS.search(part) or _ASKS.search(_LEAD.sub("", part))) for part in parts]
    is_asked = bool(parts and regex.search(r"[?؟]\W*$", parts[-1]))
    opens = [does and (is_asked or not (n and parts[n].startswith(("who ", "which ")))) for n, does in enumerate(opens)]
    if is_asked and not any(opens):
        return [position == len(parts) - 1 or not text.is_unspaced(part) for position, part in enumerate(parts)]
    asking, result = False, []
    for position, part in enumerate(parts):
        is_request = position > 0 and regex.search(r"(?i)\byou (?:please )?(?:remember|note)$", parts[position - 1])
        if _GIVEN.match(part) or (is_request and not regex.match(r"(?i)d(?:o|id)", parts[position - 1])):
            asking = False
        asking = asking or opens[position]
        result.append(asking)
    return result


def _subject(part: str, before: Clause | None, continues: bool) -> tuple[frozenset[str], bool]:
    inherited = (before.subject, before.is_person) if before and continues else (frozenset[str](), False)
    if _USER.match(part):
        return frozenset(), False
    if pronoun := _PRONOUN.match(part):
        return _antecedent(pronoun[0].lower(), before)
    if text.is_unspaced(part):
        match = _CHINESE_SUBJECT.match(part)
        phrase = next((group for group in match.groups() if group), "") if match else ""
        return (lexicon.terms(phrase), not (match and match[2]) and bool(phrase)) if match else inherited
    if _SOMEBODY.fullmatch(part) and (named := lexicon.terms(part)):  # `Ana, my sister, is a vet`
        return named | (inherited[0] if before and not before.signs else frozenset()), True
    match = None if _STARTS_WITH_VERB.match(part) else _NOUN_AND_VERB.match(part) or _PHRASE.match(part)
    if match and (longer := _PHRASE.match(part)) and regex.search(rf"(?i)(?:{_AUXILIARY})$", longer[0]):
        match = longer if not regex.search(r"(?i)\b(?:i|we|that|who|which|she|he)\b", longer[1]) else match
    match = match or _OWNED.match(part)  # whatever its verb, `my niece …` is not about the user
    if not match or not (subject := lexicon.terms(match[1])):
        return inherited
    return subject, bool(regex.match(_NAME, match[1]) or _PERSON.search(match[1]))


def _antecedent(pronoun: str, before: Clause | None) -> tuple[frozenset[str], bool]:
    is_person = pronoun not in ("it", "its", "它")
    is_about_user = before and regex.match(r"(?i)(?:the )?user\b", before.sentence)
    if before and is_about_user and not before.subject and pronoun in ("they", "their"):
        return frozenset(), False
    if before and before.subject and (before.is_person or not is_person):
        return before.subject, before.is_person
    if before and (
        others := before.terms & (_PEOPLE_TERMS | lexicon.names(before.text)) if is_person else before.terms
    ):
        return others, is_person
    return (frozenset(), False) if is_about_user else (UNKNOWN, is_person)
