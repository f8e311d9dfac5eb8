"""Turning `yesterday` and `next Friday` into dates, counted from when they were said."""

from dataclasses import replace
from datetime import date, datetime, tzinfo

import regex

from elroy_like import dates, text
from elroy_like.memory import lexicon
from elroy_like.times import days, finding, periods
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError
from elroy_like.times.parts import Parts
from elroy_like.times.phrases import Phrase
from elroy_like.times.vocabulary import MONTHS

_PAST = regex.compile(rf"(?i)\b{lexicon.PAST_VERB}\b|[了过]")
_FUTURE = regex.compile(r"(?i)\b(?:will|going|until|by|due|booked|scheduled|moved to \w+day|is|am|are)\b|'(?:ll|m|re)")
_HABIT = regex.compile(r"(?i)\b(?:every|each|usually|always|weekly|never|often)\b|每|都|通常")
_ONCE = regex.compile(r"(?i)\b(?:will|going|until|due|appointment|flight|interview|exam|\w+ing)\b|'ll|要|去|到")
_PREPOSITION = regex.compile(r"(?i)\b(?:until|till|by|since|from|before|after|for|of|to|on|in|than|is|was|starting) $")
_DETERMINER = regex.compile(r"(?i)\b(?:the|my|our|every|her|his|their|USA) $")  # "my last week there"
_AGE = regex.compile(r"[纪龄]|[\d一二三四五六七八九十]+岁")  # 今年五岁 is "five years old"
_RELATIVE_FIELDS = {"days", "weekdays", "step", "period", "month", "shift", "offset"}


def local(at: date | datetime, zone: tzinfo) -> datetime:
    """A time with an offset of its own was local where it was said. One in UTC is moved to the user's zone."""
    moment = dates.instant(at, zone)
    return moment if moment.utcoffset() else moment.astimezone(zone)


def absolute(words: str, today: date) -> str:
    """The text with its relative dates replaced."""
    for sentence in text.sentences(words):
        dated = sentence
        for whole in reversed(finding.find(sentence, is_full=False)):
            is_quoted = sum(map(sentence[: whole.start].count, '"“”《》')) % 2
            phrase = None if is_quoted else _relative_words(whole)
            if phrase and (period := _meant(phrase, sentence, today)):
                dated = dated[: phrase.start] + _write(period, phrase, sentence) + dated[phrase.end :]
        words = words.replace(sentence, dated, 1)
    return words


def last_day(words: str) -> date | None:
    """The end of the latest day, week or month that a text names with its year, as `absolute` writes them."""
    ends = []
    for phrase in finding.find(words, ["en", "zh"], is_full=False):
        dated = phrase.parts.end or phrase.parts
        if dated.year and dated.month and (period := _named(dated.only({"year", "month", "day"}), date.min, False)):
            is_week = "week of " in words[: phrase.end][-18:] or words.startswith("那周", phrase.end)
            ends.append(days.around(period.last, "week").last if is_week else period.last)
    return max(ends, default=None)


def _relative_words(whole: Phrase) -> Phrase | None:
    """The words that name the day, without a preposition or a time of day. "Tonight" is both, and is taken whole."""
    if whole.parts.repeats or (whole.parts.day and not whole.parts.period) or whole.parts.year:
        return None
    day_alone = whole.shorter(lambda phrase: _is_relative(phrase, _RELATIVE_FIELDS))
    return day_alone or whole.shorter(lambda phrase: _is_relative(phrase, _RELATIVE_FIELDS | {"part"}))


def _is_relative(phrase: Phrase, allowed: set[str]) -> bool:
    parts = phrase.parts
    if not (parts.names_day and parts.said.keys() <= allowed) or (parts.month and not parts.step):
        return False
    if parts.shift:
        used = {meaning for word in phrase.words for meaning in word.meanings}
        is_dated = used & {"in", "ago", "now"} or phrase.language == "zh"
        return bool(is_dated) and not parts.shift.seconds and (phrase.opening == "in" or not phrase.is_led)
    if phrase.language not in ("en", "zh"):  # "mañana" and "morgen" are also the morning
        return parts.days is not None and len(phrase.words) == 1 and len(phrase.words[0].meanings) == 1
    if parts.period and parts.period[0] == "quarter":
        return False
    if parts.period and not any(
        word.meanings[0].startswith(("this", "next", "last", "coming")) for word in phrase.words
    ):
        return False
    return not phrase.is_led or (phrase.opening == "the" and bool(parts.offset))


def _meant(phrase: Phrase, sentence: str, today: date) -> Period | None:
    parts, before = phrase.parts, sentence[: phrase.start]
    if _DETERMINER.search(before) or _AGE.match(sentence, phrase.end):
        return None
    is_past = bool(_PAST.search(sentence)) and not _FUTURE.search(sentence)
    is_to_come = bool(_FUTURE.search(sentence) or _ONCE.search(sentence))
    if phrase.opening == "in" and not is_to_come:
        return None  # `I wrote it in two weeks` names no date
    if parts.said.keys() == {"weekdays"}:
        is_pointed_at = before.lower().endswith((" on ", "until ", "till ", " by ")) or before.lower() == "on "
        is_listed = sentence.startswith(" and", phrase.end)
        if not is_pointed_at or is_listed or _HABIT.search(sentence) or not (is_past or _ONCE.search(sentence)):
            return None  # `I swim on Monday` may mean each of them
        parts = replace(parts, step="this" if is_past else "coming")
    period = _named(parts, today, looking_back=is_past and parts.step == "this" and bool(parts.weekdays))
    if period and parts.shift and not parts.weekdays:
        return days.around(period.first, parts.shift.unit)
    return period


def _named(parts: Parts, today: date, looking_back: bool) -> Period | None:
    try:
        return periods.of(parts, today, looking_back)
    except (TimeError, ValueError, OverflowError):
        return None


def _write(period: Period, phrase: Phrase, sentence: str) -> str:
    day, length = period.first, (period.last - period.first).days
    unit = "day" if length < 6 else "week" if length == 6 else "month" if length < 360 else "year"
    if phrase.language == "zh":
        forms = {"week": f"{day}那周", "month": f"{day.year}年{day.month}月", "year": f"{day.year}年"}
        return forms.get(unit, str(day))
    month = f"{MONTHS[day.month - 1].title()} {day.year}"
    written = {"week": f"the week of {day}", "month": month, "year": str(day.year)}.get(unit, str(day))
    before, after = sentence[: phrase.start], sentence[phrase.end :]
    is_noun = _PREPOSITION.search(before) or after.startswith(("'s", "’s", " is ", " was "))
    if is_noun or phrase.language != "en":
        return written
    preposition = "on" if unit == "day" else "in"
    return f"{preposition if before.strip() else preposition.title()} {written}"
