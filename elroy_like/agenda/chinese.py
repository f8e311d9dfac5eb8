"""Chinese times and repetitions, put into the English words that `times` and `repeats` read."""

import re
from collections.abc import Callable

_DIGITS = dict(zip("零〇一二两三四五六七八九", "001223456789", strict=True))
_NUMBER = r"[\d零〇一二两三四五六七八九十]+"
_WEEK = "(?:周|星期|礼拜)"
_WEEKDAY = "[一二三四五六日天1-7]"
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNITS = {
    "秒钟": "second",
    "秒": "second",
    "分钟": "minute",
    "分": "minute",
    "小时": "hour",
    "钟头": "hour",
    "天": "day",
}
_UNITS |= {"日": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_UNIT = "|".join(_UNITS)
_WORDS = {
    "大后天": "in 3 days' time",
    "后天": "day after tomorrow",
    "今晚|今夜": "tonight",
    "明晚": "tomorrow night",
    "明早": "tomorrow morning",
    "今早": "today morning",
    "今天|今日": "today",
    "明天|明日": "tomorrow",
    "昨天|前天": "yesterday",
    "每晚": "every day night",
    "每个?工作日": "every weekday",
    "每个?周末": "every weekend",
    "(?:这个?|本)?周末": "weekend",
    "(?:这个?|本)?月底": "end of the month",
    "早上|早晨|上午|清晨|凌晨": "morning",
    "中午": "midday",
    "下午": "afternoon",
    "傍晚": "evening",
    "晚上|夜里|半夜": "night",
}
_TRADITIONAL = str.maketrans("點後週禮兩個鐘時號這頭過裡", "点后周礼两个钟时号这头过里")


def _number(written: str) -> int:
    digits = "".join(_DIGITS.get(character, character) for character in written)
    tens, ten, ones = digits.partition("十")
    return int(tens or 1) * 10 + int(ones.replace("十", "") or 0) if ten else int(digits)


def _days(written: str) -> str:
    names = re.findall(_WEEKDAY, written)
    return " and ".join(_DAYS[6 if name in "日天" else _number(name) - 1] for name in names)


def _month(written: str) -> str:
    return _MONTHS[_number(written) - 1] if 1 <= _number(written) <= 12 else f"month {written}"


def _clock(match: re.Match[str]) -> str:
    minutes = {"半": 30, "一刻": 15, "三刻": 45}.get(match[2]) or _number(match[3] or "0")
    return f"at {_number(match[1])}:{minutes:02}" if minutes else f"at {_number(match[1])}"


def _later(match: re.Match[str]) -> str:
    parts = re.findall(rf"({_NUMBER})?个?(半)?个?({_UNIT})", match[1] or match[2])
    return "in " + " ".join(f"{_number(n or '0')}{'.5' if half else ''} {_UNITS[unit]}s" for n, half, unit in parts)


def _every(match: re.Match[str]) -> str:
    count = _number(match[2] or "1")
    # 每隔一天 leaves a day out, while 每隔两小时 is every two hours.
    count += bool(match[1]) and count == 1 and _UNITS[match[3]] not in ("hour", "minute")
    return f"every {count} {_UNITS[match[3]]}s"


_SPAN = rf"(?:(?:{_NUMBER}个?半?|半)个?(?:{_UNIT}))+"
# A weekday is one character: in 周三三点, the second 三 is the hour.
_LISTED = rf"{_WEEKDAY}(?:[、和]?{_WEEK}?{_WEEKDAY}(?!\d*[点时:]|十))*"
_FORMS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    ("每个?月的?(?:底|最后一天)", "every month on the last day"),
    (rf"每个?{_WEEK}一[到至]{_WEEK}?五", "every weekday"),
    (rf"(?:每?隔一?个?{_WEEK}|每[两2]个?{_WEEK})的?{_WEEK}?({_LISTED})", lambda m: f"every other {_days(m[1])}"),
    (rf"每个?(?:{_WEEK}的?)?{_WEEK}({_LISTED})", lambda m: f"every {_days(m[1])}"),
    ("每半个?小时", "every 30 minutes"),
    (rf"每(隔)?({_NUMBER})?个?({_UNIT})", _every),
    (rf"(下+|这|本)?个?{_WEEK}({_WEEKDAY})", lambda m: _days(m[2]) + (f" of week {m[1].count('下')}" if m[1] else "")),
    (rf"({_SPAN})[以之]?后|过({_SPAN})", _later),
    (
        rf"(?:({_NUMBER})年)?({_NUMBER})月({_NUMBER})[日号]",
        lambda m: f"{_number(m[3])} {_month(m[2])} {_number(m[1]) if m[1] else ''}",
    ),
    (rf"下个?月({_NUMBER})[日号]", lambda m: f"the {_number(m[1])}th of next month"),
    (rf"(?:这个?月|本月)?({_NUMBER})[日号]", lambda m: f"the {_number(m[1])}th"),
    (rf"({_NUMBER})[点时]钟?(?:(半|一刻|三刻)|({_NUMBER})分|整)?(?![\d十])", _clock),
    (rf"({_NUMBER})点()({_NUMBER})", _clock),
    *_WORDS.items(),
    (rf"下个?{_WEEK}", "next week"),
    ("下个?月", "next month"),
    (r"\d{1,2}:\d\d", r"\g<0>"),
]
_PHRASE = "(?:(?:" + "|".join(form for form, _ in _FORMS) + r")[的\s]?)+"  # slow to compile, so not at import
# 买一点水果 and 3号线 hold no time.
_BARE = re.compile(r"[一二两]点\s?|\S{1,3}[号时]\s?|每[月年]")


def translate(written: str) -> str:
    """What is not a Chinese time stays as it is."""

    def phrase(match: re.Match[str]) -> str:
        rest, words = match[0], []
        while rest := rest.lstrip("的 \t"):
            found = next(((m, to) for form, to in _FORMS if (m := re.match(form, rest))), None)
            if not found:
                return match[0]
            part, to = found
            words.append(part.expand(to) if isinstance(to, str) else to(part))
            rest = rest[part.end() :]
        return f" {' '.join(words)} "

    return " ".join(re.sub(_PHRASE, phrase, written.translate(_TRADITIONAL).removeprefix("在")).split())


def find_time(sentence: str) -> tuple[str, str]:
    """The words that open a sentence and name a time, and the rest."""
    start = sentence.lstrip("在于，, ")
    match = re.match(_PHRASE, start.translate(_TRADITIONAL))
    if not match or (_BARE.fullmatch(match[0]) and start[match.end() : match.end() + 1] in tuple("线楼门床点儿")):
        return "", sentence
    return start[: match.end()].rstrip("的 "), re.sub(r"^(?:的?时候)?[，,\s]*", "", start[match.end() :])
