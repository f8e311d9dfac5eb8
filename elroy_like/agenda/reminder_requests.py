"""Finding what to be reminded of, and when, in a sentence such as "remind me to call Ana tomorrow at 9"."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from elroy_like import text
from elroy_like.times import finding, moments, timing
from elroy_like.times.errors import TimeError
from elroy_like.times.evidence import Phrase
from elroy_like.times.vocabulary import MONTHS, WEEKDAYS

_ASKING = re.compile(r"(?:please,? )?remind me,? (?:(?P<time>.{1,80}?),? )??to (?P<what>.+)", re.IGNORECASE)
_ASKING_IN_CHINESE = re.compile(r"请?(?P<time>.{0,30}?)[，,]?请?提醒我(?:一下)?[：:，,]?(?P<what>.+)")
_ENDING = re.compile(r"(?:,? (?:please|thanks))?[.!。！\s]*$", re.IGNORECASE)
_CUE = r"(?:when(?:ever)?|(?:the )?next time|if) "
_CLOSING_CUE = re.compile(rf",? {_CUE}((?:I|we)\b.{{2,100}})$", re.IGNORECASE)
_OPENING_CUE = re.compile(rf"{_CUE}(.+?),? (?<!\bgo )(?<!going )(?<!talk )(?<!get )(?=to |that )", re.IGNORECASE)
# Words that point back into the conversation, set a condition, or start a second request.
_NEEDS_A_MODEL = re.compile(
    r"\b(?:it|that|this|these|those|them|they|he|she|him|her|there|then|same|again|so|one|when|whenever|if|unless|once"
    r"|while|during|soon|remind|but|actually)\b|(?:,|\band) (?:also|add|tell me|what|please|can you)\b|[?？;；:：，。]"
    r"|[这那它他她后前]|什么|哪|多少|是谁|吗|的时候|如果|提醒",
    re.IGNORECASE,
)
# After these, a time says what the task is about: "prepare for Monday", "buy the Sunday paper".
_OF_THE_TITLE = ("for", "about", "of", "from", "since", "the", "a", "last", "before", "after", "black", "good", "to")
_HAS_A_CAPITAL = (*MONTHS, *WEEKDAYS, "easter", "am", "pm")
_SEARCHED = 120  # characters at each end of a text in which a time is looked for
_MAX_PLAIN_LENGTH = 300


@dataclass(frozen=True)
class ReminderRequest:
    what: str
    at: str = ""  # may name a repetition too
    cue: str = ""  # a situation in place of a time, such as "I mention the bank"


def from_message(message: str, now: datetime) -> ReminderRequest | None:
    """The request in a plain "remind me to…" message. None whenever there is doubt, so that a model reads it."""
    sentence = message.strip()
    if len(sentence) > _MAX_PLAIN_LENGTH or "\n" in sentence:
        return None
    sentence = _ENDING.sub("", sentence)
    match = _ASKING.fullmatch(sentence) or _ASKING_IN_CHINESE.fullmatch(sentence)
    if not match:
        return None
    request = _split_off_time(match["what"], now)
    if match["time"]:
        is_all_time = finding.phrases(match["time"], now) == [(0, len(match["time"]))]
        if request.at or request.cue or not is_all_time:
            return None
        request = replace(request, at=match["time"])
    what = request.what.removeprefix("要")
    has_several_sentences = re.search(r"[.!] ", what)
    if not text.terms(what) or has_several_sentences or _NEEDS_A_MODEL.search(what):
        return None
    if finding.find(what) or finding.has_time_words(what) or re.search(r"\b(?:at|by|around|on|in) (?:the )?\d", what):
        return None
    if request.cue and not re.match(r"\w+ (?:mention|talk about) ", request.cue):
        return None  # "when I get home" is nothing that a chat can notice
    if request.at and not _is_a_time_to_ring(request.at, now):
        return None
    return replace(request, what=what[:1].upper() + what[1:])


def from_command(words: str, now: datetime) -> ReminderRequest:
    """Read the text of the `remind` command, which may continue the command's name: "me tomorrow to…"."""
    if not words.startswith("me "):
        return _split_command(words, now)
    rest = words.removeprefix("me ").lstrip(" ,:")
    at = cue = ""
    if (found := finding.find(rest[:_SEARCHED])) and found[0].start == 0:
        at, rest = rest[: found[0].end], rest[found[0].end :].lstrip(" ,.")
    elif opening := _OPENING_CUE.match(rest):
        cue, rest = opening[1].strip(", "), rest[opening.end() :]
    is_task = rest.lower().startswith(("to ", "that "))
    rest = rest[:-_SEARCHED] + _ENDING.sub("", rest[-_SEARCHED:].rstrip("?"))
    request = _split_command(re.sub(r"^(?:to|that|about|of)(?: |$)", "", rest, flags=re.IGNORECASE), now)
    at, cue = f"{at} {request.at}".strip(), cue or request.cue
    if not (is_task or at or cue):
        return _split_command(words, now)
    return ReminderRequest(request.what[:1].upper() + request.what[1:], at, cue)


def _split_command(words: str, now: datetime) -> ReminderRequest:
    """Split a command's words. No model reads them, so all that may belong to the time goes to the reader of times.

    That reader then takes "Friday at 3pm or 4pm" whole or refuses it, and never rings for the last part alone.
    """
    request = _split_off_time(words, now)
    head, tail = request.what[:-_SEARCHED], request.what[-_SEARCHED:]
    found = finding.find(tail)
    if request.cue or not found or not (what := (head + tail[: found[-1].start]).rstrip(" ,")):
        return request
    last, between = found[-1], tail[found[-1].end :].split()
    if request.at:
        is_rule = bool(last.parts.repeats) and len(last.words) > 1  # "every weekday", not "weekly" as in a report
        belongs = len(between) == 1 and (is_rule or not text.terms(between[0])) and _says_when(last, tail)
    else:  # In other languages a day alone may be what the task is about, so only an hour or a rule counts.
        is_plain = len(found) == 1 and bool(last.parts.names_time or last.parts.repeats)
        belongs = last.language != "en" and not between and is_plain and _is_exact(last, now)
    if belongs and words.startswith(request.what):
        return ReminderRequest(what, words[len(head) + last.start :])
    return request


def _split_off_time(words: str, now: datetime) -> ReminderRequest:
    """Split an item's words from the time or situation that they end with, or in Chinese begin with."""
    if text.is_unspaced(words[:12]):
        opening = next(iter(finding.find(words[:_SEARCHED], ["zh"])), None)
        if opening and opening.start == 0 and _is_exact(opening, now):
            what = re.sub(r"^的?(?:时候)?[，,\s]*", "", words[opening.end :])
            if what:
                return ReminderRequest(what, words[: opening.end].removeprefix("在").removesuffix("时候").rstrip("的"))
    if match := _CLOSING_CUE.search(words):
        return ReminderRequest(words[: match.start()], cue=match[1])
    head, tail = words[:-_SEARCHED], words[-_SEARCHED:]
    end = len(tail.removesuffix(".") if tail.lower().endswith(".m.") else tail)
    found = [phrase for phrase in finding.find(tail, ["en"]) if phrase.end == end]
    closing = found[0].shorter(lambda phrase: _closes(phrase, found[0], tail)) if found else None
    if closing and _is_exact(closing, now) and (what := (head + tail[: closing.start]).rstrip(" ,")):
        return ReminderRequest(what, tail[closing.start :])
    return ReminderRequest(words)


def _closes(phrase: Phrase, whole: Phrase, sentence: str) -> bool:
    """Whether the phrase ends the sentence and says when."""
    if phrase.start != whole.start and phrase.opening not in ("at", "on", "in", "every", "tomorrow", "today"):
        return False
    return phrase.end == whole.end and _says_when(phrase, sentence)


def _says_when(phrase: Phrase, sentence: str) -> bool:
    """Whether the phrase says when to do a task, as opposed to what the task is about."""
    parts, before = phrase.parts, sentence[: phrase.start].lower().split()
    if not before or before[-1] in _OF_THE_TITLE or _is_doubtful(phrase, sentence):
        return False
    if phrase.opening == "from":
        return bool(parts.end or parts.repeats or parts.days)
    if phrase.opening == "the":
        return bool(parts.offset or parts.month or parts.repeats)
    return phrase.words[0].folded not in _OF_THE_TITLE or bool(parts.offset or parts.shift)


def _is_doubtful(phrase: Phrase, sentence: str) -> bool:
    """Whether the words may be a name: "flat 4a", "28 Days Later" or "USA Today". Then the title keeps them."""
    unnamed = [word for word in phrase.words if set(word.meaning.split()).isdisjoint(_HAS_A_CAPITAL)]
    is_a_title = phrase.language == "en" and any(
        sentence[word.start : word.end].istitle() and "holiday" not in word.meaning and " " not in word.meaning
        for word in unnamed
    )
    has_bare_letter = (
        len(phrase.words) == 2 and len(phrase.words[1].folded) == 1 and phrase.words[0].folded[0].isdigit()
    )
    return is_a_title or has_bare_letter or bool(phrase.parts.shift and phrase.parts.shift.is_later)


def _is_exact(phrase: Phrase, now: datetime) -> bool:
    """Whether a phrase gives a time to ring. A period ("in May") or a past time ("3 days ago") stays in the title."""
    parts = phrase.parts
    if parts.is_vague or (parts.shift and parts.shift.is_backwards) or (parts.period and parts.period[1] < 0):
        return False
    if parts.repeats or parts.names_time or parts.day or parts.either or parts.weekdays:
        return True
    try:
        return bool(moments.from_parts(parts, now))
    except (TimeError, ValueError, OverflowError):
        return False


def _is_a_time_to_ring(at: str, now: datetime) -> bool:
    """Whether the words name one coming time. A range is likelier part of the task: "book it Friday to Sunday"."""
    try:
        found = timing.resolve(at, "", now, guess=True)
    except TimeError:
        return False
    return not (found.ends or moments.is_past(found.first, now))
