"""What each language's words mean, as tokens that the one grammar reads: its file's words, numbers and holidays.

A number in words becomes the token `#12`, or `#12 th` for an ordinal.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from itertools import chain, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dateutil.easter import easter

from elroy_like import region, text

if TYPE_CHECKING:
    from holidays import HolidayBase

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SEASONS = ("spring", "summer", "autumn", "winter")
UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
PARTS_OF_DAY = ("morning", "noon", "afternoon", "evening", "night", "midnight")
STEPS = {"last": -1, "this": 0, "coming": 1, "next": 1, "afternext": 2}  # how many periods each is from the present
CONNECTIVES = ("on", "at", "the", "of", "in", "for", "by", "around")
LANGUAGES = ("en", "zh", "de", "es", "fr", "it", "pt", "nl")  # These are read in full. Each has a file in languages/,
OTHER_LANGUAGES = ("sv", "pl", "ru", "uk", "tr", "ja", "ko")  # and so have these, with plain dates and spans alone.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # each of these characters is a piece by itself
_PIECE = re.compile(rf"[~@&{UNSPACED}]|\d+|[^\W\d_{UNSPACED}]+")
_SIMPLIFIED = str.maketrans("點後週禮兩個鐘時號這頭過裡節聖誕現從於", "点后周礼两个钟时号这头过里节圣诞现从于")
_NEAR_DAYS = ("2 day before today", "yesterday", "today", "tomorrow", "2 day after today")
_CALENDAR = {"months": MONTHS, "weekdays": WEEKDAYS, "units": UNITS, "days": _NEAR_DAYS}

Spelling = tuple[str, ...]  # the folded pieces of a word or a fixed phrase
CHINESE_DIGITS = dict(zip("零〇一二两三四五六七八九", "001223456789", strict=True))
CHINESE_NUMERALS = frozenset([*CHINESE_DIGITS, "十", "百"])
_YEARS = range(2000, 2060)
_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth"}
_ORDINALS |= {"twelve": "twelfth", "twenty": "twentieth", "thirty": "thirtieth"}
_SAMPLE_YEAR = 2027  # any recent year gives the names
_OPTIONAL_ENDING = re.compile(r"(?:(?<=giving)|(?<=ne's)) Day$| National Independence Day$|^农历|(?<=[^春])节$")


@dataclass(frozen=True)
class Vocabulary:
    """One language's words. The files in languages/ explain how an entry is written."""

    language: str
    meanings: dict[Spelling, list[str]]  # the likeliest meaning first
    prefixes: frozenset[Spelling]  # of all phrases, so that a search for the longest knows when to stop
    doubtful: frozenset[str]  # words that usually mean something else, such as "may"


def of(language: str, is_full: bool = False, with_english: bool = False) -> Vocabulary:
    """A language's vocabulary. `is_full` adds holidays and other languages' spelled numbers, which load slowly."""
    return _vocabulary(language, is_full, with_english, region.country() if is_full else None)


@cache
def _vocabulary(language: str, is_full: bool, with_english: bool, country: str | None) -> Vocabulary:
    meanings: dict[Spelling, list[str]] = {}
    for words, meaning in _entries(language, is_full, country):
        known = meanings.setdefault(tuple(_PIECE.findall(fold(words))), [])
        if meaning not in known:
            known.append(meaning)
    meanings.pop((), None)
    for known in meanings.values():
        if "hour" in known:  # "2 horas" is a length before it is a time of day
            known.sort(key=lambda meaning: meaning != "hour")
    if with_english:  # people mix in its times of day: "morgen 9am"
        for phrase, english in of("en").meanings.items():
            if borrowed := [meaning for meaning in english if meaning in ("at", "am", "pm", "oclock", *PARTS_OF_DAY)]:
                meanings.setdefault(phrase, []).extend(borrowed)
    prefixes = frozenset(phrase[:length] for phrase in meanings for length in range(1, len(phrase) + 1))
    return Vocabulary(
        language, meanings, prefixes, frozenset(fold(_language_file(language).get("doubtful", "")).split(", "))
    )


def fold(words: str) -> str:
    """The form in which words are looked up: no case, accents or soft hyphens, and simplified Chinese."""
    return words.lower() if words.isascii() else text.fold(words).translate(_SIMPLIFIED).replace("\u00ad", "")


def _entries(language: str, is_full: bool, country: str | None) -> Iterator[tuple[str, str]]:
    """Pairs of words and their meaning, from all of a language's sources. Those of the user's country come first."""
    own = _language_file(language)
    local = [table.items() for codes, table in own.get("in", {}).items() if country in codes.split()]
    calendar = [zip(_CALENDAR[name], listed, strict=True) for name, listed in own.get("calendar", {}).items()]
    tables = chain(*local, own["words"].items(), *calendar)
    entries = [(words, meaning) for meaning, listed in tables for words in listed.split(", ")]
    entries += english_numbers() if language == "en" else _chinese_calendar() if language == "zh" else ()
    yield from entries
    if own.get("compounds"):
        yield from _compounds(entries)
    if is_full and language in LANGUAGES:
        if language not in ("en", "zh"):
            yield from spelled_numbers(language)
        at_home = [place for place in own["countries"] if place.partition("-")[0] == country] or [country]
        for place in filter(None, dict.fromkeys([*at_home, *own["countries"]])):
            yield from holiday_names(place, language)


def _compounds(entries: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Words made of a day and a part of the day, such as "Freitagabend". Abbreviated days make none."""
    days = [(day, token) for day, token in entries if token in (*WEEKDAYS, "tomorrow", "yesterday") and len(day) > 4]
    parts = [(part, token) for part, token in entries if token in PARTS_OF_DAY]
    for (day, day_token), (part, part_token), space in product(days, parts, ("", " ")):
        yield day + space + part, f"{day_token} {part_token}"


@cache
def _language_file(language: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "languages" / f"{language}.toml").read_text("utf-8"))


def _chinese_calendar() -> Iterator[tuple[str, str]]:
    """The Chinese months and weekdays, which are built from numerals."""
    for number, numeral in enumerate([*"一二三四五六七八九十", "十一", "十二"], 1):
        for written in (numeral, str(number), f"{number:02}"):
            yield f"{written}月", MONTHS[number - 1]
    weeks = {
        "": "",
        "这": "this week",
        "本": "this week",
        "下": "next week",
        "下下": "afternext week",
        "上": "last week",
    }
    weeks |= {f"{prefix}个": meaning for prefix, meaning in weeks.items() if prefix}
    for week in ("周", "星期", "礼拜"):
        for numerals, weekday in zip(("一1", "二2", "三3", "四4", "五5", "六6", "日天7"), WEEKDAYS, strict=True):
            for numeral in numerals:
                yield from ((prefix + week + numeral, f"{meaning} {weekday}") for prefix, meaning in weeks.items())


def english_numbers() -> Iterator[tuple[str, str]]:
    """English numbers, paired with their tokens. They are built here, since every search needs them quickly."""
    small = _SMALL.split()
    names = dict(enumerate(small, 1))
    for tens, name in enumerate(_TENS.split(), 2):
        names[tens * 10] = name
        names |= {tens * 10 + ones: f"{name} {word}" for ones, word in enumerate(small[:9], 1)}
    yield "two thousand", "#2000"
    for number, name in names.items():
        yield name, f"#{number}"
        if number <= 31:
            *head, last = name.split()
            yield " ".join([*head, _ORDINALS.get(last, f"{last}th")]), f"#{number} th"
        if 2000 + number in _YEARS:
            if number >= 10:
                yield from ((f"twenty {name}", meaning) for meaning in (f"#{2000 + number}", f"#20 #{number}"))
            yield f"two thousand {name}", f"#{2000 + number}"
            yield f"two thousand and {name}", f"#{2000 + number}"


def spelled_numbers(language: str) -> Iterator[tuple[str, str]]:
    """Another language's numbers, paired with their tokens, in every gender and case that Unicode's rules spell."""
    from unicode_rbnf import FormatPurpose, RbnfEngine

    engine = RbnfEngine.for_language(language)
    for number in (*range(100), *_YEARS):
        for words in engine.format_number(number).text_by_ruleset.values():
            yield words, f"#{number}"
    for number in range(1, 32):
        for words in engine.format_number(number, FormatPurpose.ORDINAL).text_by_ruleset.values():
            yield words, f"#{number} th"


def chinese_number(numerals: str) -> int | None:
    """The value of Chinese numerals, or None if they make no single number, as in 三五 ("three to five")."""
    if all(numeral in CHINESE_DIGITS for numeral in numerals):
        digits = "".join(CHINESE_DIGITS[numeral] for numeral in numerals)
        return int(digits) if len(digits) in (1, 4) or (len(digits) == 2 and digits[0] == "0") else None
    total = digit = 0
    for numeral in numerals:
        if numeral not in CHINESE_DIGITS:
            total, digit = total + (digit or 1) * (10 if numeral == "十" else 100), 0
        elif digit:
            return None
        else:
            digit = int(CHINESE_DIGITS[numeral])
    return total + digit


def holiday_names(country: str, language: str) -> Iterator[tuple[str, str]]:
    """Each holiday's spellings, paired with its token, for a country such as US or a region such as DE-BY."""
    for number, name in enumerate(_holidays(country, language, _SAMPLE_YEAR)):
        for words in {name, name.replace("'", ""), name.replace(" Jr.", ""), _OPTIONAL_ENDING.sub("", name)}:
            yield words, f"holiday:{country}:{language}:{number}"


def day_of_holiday(token: str, year: int) -> date | None:
    """The date of a holiday's token in a year, or None if that year does not have the holiday."""
    if token == "easter":
        return easter(year)
    _, country, language, number = token.split(":")
    return _holidays(country, language, year).get(list(_holidays(country, language, _SAMPLE_YEAR))[int(number)])


def days_off(country: str | None) -> "HolidayBase":
    """A country's public holidays and weekends. The `holidays` library is loaded only when it is needed."""
    from holidays import HolidayBase, country_holidays

    with suppress(NotImplementedError):  # Only England's list has Easter Monday and the summer's bank holiday.
        return country_holidays(country or "", "ENG" if country == "GB" else None)
    return HolidayBase()


@lru_cache(maxsize=64)
def _holidays(country: str, language: str, year: int) -> dict[str, date]:
    from holidays import country_holidays

    code, _, part = country.partition("-")
    known = days_off(code)
    tongues = [each for each in (known.default_language, *known.supported_languages) if each and each[:2] == language]
    if not tongues:
        return {}
    found = country_holidays(
        code, part or None, year, observed=False, language=tongues[0], categories=known.supported_categories
    )
    # Of a holiday that lasts several days, the first is kept. Names with brackets are days off in lieu.
    return {name: day for day in sorted(found, reverse=True) for name in found.get_list(day) if "（" not in name}
