"""Turning `yesterday` and `next Friday` into dates, counted from when they were said."""

from collections.abc import Callable
from datetime import date, datetime, timedelta, tzinfo

import regex
from dateutil.relativedelta import relativedelta

from elroy_like import dates, text
from elroy_like.memory import lexicon

Span = tuple[date, str]  # a day within it, and its unit: day, week, month or year
_DAYS = {
    word: offset
    for offset, words in {
        -14: "a fortnight ago",
        -7: "a week ago today",
        -3: "大前天",
        -2: "the day before yesterday|前天",
        -1: "yesterday|last night|昨天|昨晚|gestern|ayer|ontem|ieri|вчера|昨日|어제",
        0: "earlier today|later today|today|tonight|this morning|this afternoon|this evening|今天|今晚|今早"
        "|heute|hoy|aujourd'hui|hoje|oggi|сегодня|今日|오늘",
        1: "tomorrow|tmrw|明天|明晚|demain|amanhã|domani|завтра|明日|내일",
        2: "the day after tomorrow|后天",
        3: "大后天",
    }.items()
    for word in words.split("|")
}
_STEPS = {"last": -1, "this": 0, "next": 1, "上": -1, "去": -1, "这": 0, "本": 0, "今": 0, "下": 1, "明": 1}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_WEEKDAY = "|".join(lexicon.WEEKDAYS)
_MONTH = "|".join(lexicon.MONTHS)
_COUNT = r"\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|twenty|thirty"
_PAST = regex.compile(rf"(?i)\b{lexicon.PAST_VERB}\b|[了过]")
_FUTURE = regex.compile(r"(?i)\b(?:will|going|until|by|due|booked|scheduled|moved to \w+day|is|am|are)\b|'(?:ll|m|re)")
_HABIT = regex.compile(r"(?i)\b(?:every|each|usually|always|weekly|never|often)\b|每|都|通常")
_ONCE = regex.compile(r"(?i)\b(?:will|going|until|due|appointment|flight|interview|exam|\w+ing)\b|'ll|要|去|到")
_ENGLISH = regex.compile(r"(?i)day|night|morrow|tmrw|week|month|year|this|last|next")
_PREPOSITION = regex.compile(r"(?i)\b(?:until|till|by|since|from|before|after|for|of|to|on|in|than|is|was|starting) $")
_WRITTEN = regex.compile(rf"(?i)(week of )?(\d{{4}})-(\d\d)-(\d\d)(那周)?|\b({_MONTH}) (\d{{4}})|(\d{{4}})年(\d\d?)月")


def local(at: date | datetime, zone: tzinfo) -> datetime:
    """A time with an offset of its own was local where it was said. One in UTC is moved to the user's zone."""
    moment = dates.instant(at, zone)
    return moment if moment.utcoffset() else moment.astimezone(zone)


def absolute(words: str, today: date) -> str:
    """The text with its relative dates replaced."""
    for sentence in text.sentences(words):
        dated = sentence
        for pattern, read in _RULES:
            for match in reversed(list(pattern.finditer(dated))):
                is_quoted = sum(map(dated[: match.start()].count, '"“”《》')) % 2
                if not is_quoted and (span := _within_the_calendar(read, match, today)):
                    dated = dated[: match.start()] + _write(span, match) + dated[match.end() :]
        words = words.replace(sentence, dated, 1)
    return words


def last_day(words: str) -> date | None:
    """The end of the latest day, week or month that a text names in the form that `absolute` writes."""
    ends = []
    for week, year, month, day, chinese_week, name, its_year, chinese_year, chinese_month in _WRITTEN.findall(words):
        try:
            if day:
                ends.append(date(int(year), int(month), int(day)) + timedelta(6 if week or chinese_week else 0))
            else:
                number = lexicon.MONTHS.index(name.lower()) + 1 if name else int(chinese_month)
                ends.append(date(int(its_year or chinese_year), number, 1) + relativedelta(day=31))
        except (ValueError, OverflowError):
            continue
    return max(ends, default=None)


def _within_the_calendar(read: "Rule", match: regex.Match[str], today: date) -> Span | None:
    try:
        return read(match, today)
    except (ValueError, OverflowError):
        return None


def _write(span: Span, match: regex.Match[str]) -> str:
    day, unit = span
    monday = day - timedelta(day.weekday())
    if text.is_unspaced(match[0]):
        forms = {"week": f"{monday}那周", "month": f"{day.year}年{day.month}月", "year": f"{day.year}年"}
        return forms.get(unit, str(day))
    month = f"{lexicon.MONTHS[day.month - 1].title()} {day.year}"
    written = {"week": f"the week of {monday}", "month": month, "year": str(day.year)}.get(unit, str(day))
    before, after = match.string[: match.start()], match.string[match.end() :]
    is_noun = _PREPOSITION.search(before) or after.startswith(("'s", "’s", " is ", " was "))
    if is_noun or not _ENGLISH.search(match[0]):
        return written
    preposition = "on" if unit == "day" else "in"
    return f"{preposition if before.strip() else preposition.title()} {written}"


def _shifted(today: date, count: int, unit: str) -> Span:
    unit = _UNITS.get(unit, unit.lower())
    months = {"month": 1, "year": 12}.get(unit, 0)
    return today + relativedelta(months=count * months, days=count * {"day": 1, "week": 7}.get(unit, 0)), unit


def _is_past(sentence: str) -> bool:
    return bool(_PAST.search(sentence)) and not _FUTURE.search(sentence)


def _weekday(match: regex.Match[str], today: date) -> Span | None:
    which, wanted = match[1].lower(), lexicon.WEEKDAYS.index(match[2].lower().replace("weekend", "saturday"))
    which = {"this past": "last", "this coming": "next"}.get(which, which)
    is_bare = which not in _STEPS
    if is_bare and (_HABIT.search(match.string) or not (_is_past(match.string) or _ONCE.search(match.string))):
        return None  # `I swim on Monday` may mean each of them
    if which == "last" or (which != "next" and _is_past(match.string)):
        return today - timedelta((today.weekday() - wanted) % 7 or (7 if which == "last" else 0)), "day"
    return today + timedelta((wanted - today.weekday()) % 7 or (0 if which == "this" else 7)), "day"


def _chinese_weekday(match: regex.Match[str], today: date) -> Span:
    wanted = {"末": 5, "天": 6}.get(match[2]) or "一二三四五六日".index(match[2])
    return today + timedelta(7 * _STEPS[match[1]] + wanted - today.weekday()), "day"


def _named_month(match: regex.Match[str], today: date) -> Span:
    month, step = lexicon.MONTHS.index(match[2].lower()) + 1, _STEPS[match[1].lower()]
    years = step if (month - today.month) * step <= 0 else 0
    return date(today.year + years, month, 1), "month"


def _counted(match: regex.Match[str], today: date) -> Span | None:
    is_ago = match[0].lower().endswith(("ago", "back", "前"))
    count = lexicon.number(match[1])
    return _shifted(today, -count if is_ago else count, match[2]) if count else None


def _ahead(match: regex.Match[str], today: date) -> Span | None:
    """`I wrote it in two weeks` names no date."""
    return _counted(match, today) if _FUTURE.search(match.string) or _ONCE.search(match.string) else None


Rule = Callable[[regex.Match[str], date], Span | None]
_SPACED = "|".join(word for word in _DAYS if not text.is_unspaced(word))
_UNSPACED = "|".join(word for word in _DAYS if text.is_unspaced(word))
_NOT_A_SPAN = r"(?<!\b(?:the|my|our|every|her|his|their) )"
_PATTERNS: list[tuple[str, Rule]] = [
    (rf"\b({_COUNT}) (day|week|month|year)s? from (?:today|now)\b", _counted),
    (
        rf"(?<!USA )\b(?:{_SPACED})\b|(?<![以之然目如])(?:{_UNSPACED})",
        lambda m, day: _shifted(day, _DAYS[m[0].lower()], "day"),
    ),
    (rf"{_NOT_A_SPAN}\b(last|this(?: past| coming)?|next) ({_WEEKDAY}|weekend)\b", _weekday),
    (rf"(?<=\b(on|until|till|by) )({_WEEKDAY})\b(?!,? (?:\d|the \d|{_MONTH}|mornings|evenings|nights|and))", _weekday),
    (rf"{_NOT_A_SPAN}\b(last|this|next) ((?-i:\p{{Lu}})(?<=\b.)\w+)(?<=\b(?:{_MONTH}))\b", _named_month),
    (rf"{_NOT_A_SPAN}\b(last|this|next) (week|month|year)\b", lambda m, day: _shifted(day, _STEPS[m[1].lower()], m[2])),
    (rf"(?<!(?:half|\d|ty)[ .-])\b({_COUNT}) (day|week|month|year)s? (?:ago|back)\b", _counted),
    (rf"\bin ({_COUNT}) (day|week|month|year)s?(?:' time)?\b", _ahead),
    (r"(?<![晚早马线])([上这本下])个?(?:周|星期|礼拜)([一二三四五六日天末])", _chinese_weekday),
    (r"(?<![晚早马线一])([上这本下])个?(周|星期|礼拜|月)", lambda m, day: _shifted(day, _STEPS[m[1]], m[2])),
    (r"(?<!过)([去今明])(年)(?![纪龄]|[\d一二三四五六七八九十]+岁)", lambda m, day: _shifted(day, _STEPS[m[1]], m[2])),
    (r"(?<!\d)(\d{1,3}|[一二两三四五六七八九十]{1,3})个?(天|周|星期|月|年)[以之]?[前后]", _counted),
]
_RULES = [(regex.compile(pattern, regex.IGNORECASE), read) for pattern, read in _PATTERNS]
