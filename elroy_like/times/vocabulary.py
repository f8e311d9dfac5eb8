"""What each language's words mean, as tokens that the one grammar reads."""

import importlib.util
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from elroy_like import text
from elroy_like.times import holidays, numbers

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
LANGUAGES = ("en", "zh", "de", "es", "fr", "it", "pt", "nl")  # each has a file in languages/
OTHER_LANGUAGES = ("sv", "pl", "ru", "uk", "tr", "ja", "ko")  # these have only dateparser's words
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # each of these characters is a piece by itself
_PIECE = re.compile(rf"[~@&{UNSPACED}]|\d+|[^\W\d_{UNSPACED}]+")
_SIMPLIFIED = str.maketrans("點後週禮兩個鐘時號這頭過裡節聖誕現從於", "点后周礼两个钟时号这头过里节圣诞现从于")
_NEAR_DAYS = {-2: "2 day before today", -1: "yesterday", 0: "today", 1: "tomorrow", 2: "2 day after today"}
_STEP_TOKENS = {-1: "last", 0: "this", 1: "next"}

Spelling = tuple[str, ...]  # the folded pieces of a word or a fixed phrase


@dataclass(frozen=True)
class Vocabulary:
    """One language's words. The files in languages/ explain how an entry is written."""

    language: str
    meanings: dict[Spelling, list[str]]  # the likeliest meaning first
    prefixes: frozenset[Spelling]  # of all phrases, so that a search for the longest knows when to stop
    doubtful: frozenset[str]  # words that usually mean something else, such as "may"


@cache
def of(language: str, is_full: bool = False, with_english: bool = False) -> Vocabulary:
    """A language's vocabulary. `is_full` adds holidays and other languages' spelled numbers, which load slowly."""
    meanings: dict[Spelling, list[str]] = {}
    for words, meaning in _entries(language, is_full):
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


def _entries(language: str, is_full: bool) -> Iterator[tuple[str, str]]:
    """Pairs of words and their meaning, from all of a language's sources."""
    own = _language_file(language)
    entries = [(words, meaning) for meaning, listed in own.get("words", {}).items() for words in listed.split(", ")]
    if language == "en":
        entries += numbers.english()
    elif language == "zh":
        entries += _chinese_calendar()
    else:
        entries += _from_dateparser(language, has_own_words=bool(own))
    yield from entries
    if own.get("compounds"):
        yield from _compounds(entries)
    if is_full and own:
        if language not in ("en", "zh"):
            yield from numbers.spelled(language)
        for country in own["countries"]:
            yield from holidays.names(country)


def _compounds(entries: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Words made of a day and a part of the day, such as "Freitagabend". Abbreviated days make none."""
    days = [(day, token) for day, token in entries if token in (*WEEKDAYS, "tomorrow", "yesterday") and len(day) > 4]
    parts = [(part, token) for part, token in entries if token in PARTS_OF_DAY]
    for (day, day_token), (part, part_token), space in product(days, parts, ("", " ")):
        yield day + space + part, f"{day_token} {part_token}"


@cache
def _language_file(language: str) -> dict[str, Any]:
    if language not in LANGUAGES:
        return {}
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


def _from_dateparser(language: str, has_own_words: bool) -> Iterator[tuple[str, str]]:
    data = _dateparser_data(language)
    for token in (*MONTHS, *WEEKDAYS, *UNITS):
        yield from ((words, token) for words in data.get(token, ()))
    for meaning, listed in data["relative-type"].items():
        count, unit = meaning.removeprefix("in ").split()[:2]
        step = int(count) if meaning.startswith("in ") else -int(count)
        if unit == "day" and step in _NEAR_DAYS:
            yield from ((words, _NEAR_DAYS[step]) for words in listed)
        elif unit in ("week", "month", "year") and step in _STEP_TOKENS:
            yield from ((words, f"{_STEP_TOKENS[step]} {unit}") for words in listed)
        elif unit == "second" and not step:
            yield from ((words, "now") for words in listed)
    for simplification in data.get("simplifications", ()):
        for words, plain in simplification.items():
            if words.isalpha() and plain.isdecimal():
                yield words, f"#{plain}"
            elif words.isalpha() and not has_own_words and re.fullmatch(r"\d\d:\d\d", plain):
                yield words, plain
    if not has_own_words:
        tokens = {"in": ("in", "later"), "ago": ("ago",), "am": ("am",), "pm": ("pm",), "hour": ("military",)}
        for key, meanings in (tokens | {"skip": ("at",), "day": ("th",)}).items():
            yield from ((words, meaning) for words in data.get(key, ()) for meaning in meanings)


def _dateparser_data(language: str) -> dict[str, Any]:
    """Load one data file of dateparser's by itself. Importing the package would slow `agenda` too much."""
    package = importlib.util.find_spec("dateparser")
    assert package and package.origin
    path = Path(package.origin).parent / "data" / "date_translation_data" / f"{language}.py"
    spec = importlib.util.spec_from_file_location(language, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return dict(module.info)
