"""Repetitions as people type them, such as "every other Monday at 8am", turned into rules."""

import re
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta

from elroy_like import dates, text
from elroy_like.agenda import rules, times
from elroy_like.agenda.rules import WEEKDAYS, Rule
from elroy_like.agenda.schedule import Moment, Schedule
from elroy_like.agenda.times import DAY_NAMES, MONTH, WEEKDAY, NotATimeError
from elroy_like.errors import ElroyError

UNITS = {"minute": "MINUTELY", "hour": "HOURLY", "day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
_POSITIONS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4, "last": -1}
_POSITION = "|".join(_POSITIONS)
_SPELLINGS = {
    r"^(?:every|each|once (?:1|per)|on)\b ?": "",
    r"\b(?:fortnight(?:ly)?|bi-?weekly)\b": "2 weeks",
    r"\bquarter(?:ly)?\b": "3 months",
    r"\bannually\b": "year",
    r"\bdaily\b": "day",
    r"\b(hour|week|month|year)ly\b": r"\1",
    r"\bmins?\b": "minutes",
    r"^half hour\b": "30 minutes",
    r"^(?=morning|afternoon|evening|night\b)": "day ",
    r"^nightly\b": "day night",
    r"\b(?:(?:work(?:ing)?|week|business) ?days?|mon(?:day)? ?(?:to|through|-) ?fri(?:day)?)\b": "mon tue wed thu fri",
    r"\bweekends?\b": "sat sun",
    r"^other\b": "2",
    r"^(?:the )?(.+?) of (?:the|every|each|1) month\b": r"month on the \1",
    rf"^({_POSITION}) (?=day|week|month|year)": lambda match: f"{_POSITIONS[match[1]]} ",
}
_DAYS = rf"(?:{WEEKDAY}s?\b(?: and | ?[&/] ?| )?)+"
_DAYS_OF_MONTH = r"(?:(?:\d{1,2}(?:st|nd|rd|th)|last(?: day)?|first(?: day)?|end)\b(?: and (?:the )?| )?)+"
_REPEATING = re.compile(
    r"(?:every|each|daily|weekly|monthly|yearly|annually|hourly|weekdays)\b|\b(?:mon|tues|wednes|thurs|fri|satur|sun)days\b|\bevery\b"
)


def is_repeating(typed: str) -> bool:
    return rules.is_rule(typed) or bool(_REPEATING.search(times.normalise(typed)))


def resolve(every: str, at: str, now: datetime) -> tuple[Rule, Moment]:
    """A rule and its first occurrence, which is at `at` or the first time after it that fits."""
    try:
        rule, rest = (rules.parse(every), "") if rules.is_rule(every) else read(every, now)
        return anchored(rule, start_of(f"{at} {rest}".strip(), now), now)
    except ValueError as error:
        raise ElroyError(f'"{text.shorten(every)}" cannot repeat: {error}. Try "every other Monday".') from None


def read(typed: str, now: datetime) -> tuple[Rule, str]:
    """The rule, and the words left over, which say when it starts."""
    words = times.normalise(typed)
    before, _, after = words.partition(" every ")  # "at 8am every day"
    words = f"{after} {before}" if after and not before.endswith(" of") else words
    words, ending = _take_ending(words, now)
    for pattern, plain in _SPELLINGS.items():
        words = re.sub(pattern, plain, words)  # type: ignore[call-overload]
    if match := re.match(rf"(?:(\d+) ?)?({'|'.join(UNITS)})s?\b(?: on)?(?: the)? ?", words):
        rule, rest = Rule(UNITS[match[2]], int(match[1] or 1)), words[match.end() :]
    elif match := re.match(rf"(?:(\d+) )?(?={WEEKDAY}s?\b)", words):
        rule, rest = Rule("WEEKLY", int(match[1] or 1)), words[match.end() :]
    elif re.match(rf"\d+\w* (?:of )?{MONTH}\b|{MONTH} \d", words):
        rule, rest = Rule("YEARLY"), words
    elif re.match(rf"(?:{_POSITION}) (?:day|{WEEKDAY})|\d+(?:st|nd|rd|th)\b", words):
        rule, rest = Rule("MONTHLY"), words
        if re.match("second|2nd", words) and re.search(WEEKDAY, words):
            raise ElroyError(f'"{typed}" is ambiguous. Say "every other …", or "the second … of the month".')
    else:
        raise NotATimeError(f'"{text.shorten(typed)}" is not a repetition. Try "day", "other Monday" or "FREQ=WEEKLY".')
    if not rule.interval:
        raise ValueError("its INTERVAL cannot be 0")
    rule, rest = _take_days(rule, rest)
    return rules.parse(f"{rule};{ending}"), re.sub(r"\b(?:starting|beginning|from)\b", "", rest).strip()


def start_of(words: str, now: datetime) -> Moment | None:
    # The rule names the days, so "at 9" is the morning's whatever the time is now.
    return times.resolve(re.sub(r"^(?:at )?([7-9]|1[01])$", r"\1:00", words), now) if words else None


def anchored(rule: Rule, start: Moment | None, now: datetime) -> tuple[Rule, Moment]:
    """The first occurrence counts as one whether it fits or not, so it is moved on to where the rule fits."""
    zone = (start.tzinfo if isinstance(start, datetime) else now.tzinfo) or UTC
    since = None
    if not isinstance(start, datetime) and (rule.is_within_days or rule.get("BYHOUR")):
        if start or rule.get("BYHOUR"):
            start, since = datetime.combine(start or now.date(), time(), zone), now
        else:
            start = now.replace(second=0) + timedelta(minutes=rule.interval * (60 if rule.frequency == "HOURLY" else 1))
    start = start or now.date()
    wall = dates.instant(start, zone).replace(tzinfo=None)
    # "Every other Monday" begins with the next Monday, in whichever week that is.
    first = next(replace(rule, interval=1).expand(wall, zone, since and max(wall, since.replace(tzinfo=None))), None)
    if not first:
        raise ValueError("it ends before it begins" if rule.until else "no date fits it")
    moment = first.replace(tzinfo=zone) if isinstance(start, datetime) else first.date()
    if not any(Schedule(moment, zone, (rule,)).starts()):
        raise ValueError("no date fits it")
    return rule, moment


def _take_ending(words: str, now: datetime) -> tuple[str, str]:
    if match := re.search(r" (?:for )?(\d+) times\b", words):
        return words.replace(match[0], ""), f"COUNT={match[1]}"
    if match := re.search(r" (until|till|for) (.+?)(?= at \d| starting | from |$)", words):
        end = dates.day_of(times.resolve(match[2], now)) - timedelta(match[1] == "for")
        return words.replace(match[0], ""), f"UNTIL={end:%Y%m%d}"
    return words, ""


def _take_days(rule: Rule, words: str) -> tuple[Rule, str]:
    if rule.frequency == "MONTHLY":
        if match := re.match(rf"({_POSITION}) ({_DAYS})", words):
            days, position = _codes(match[2]), _POSITIONS[match[1]]
            if len(days) > 1:  # "the last weekday"
                rule = rule.with_part("BYSETPOS", str(position))
            return rule.with_part("BYDAY", ",".join(days) if len(days) > 1 else f"{position}{days[0]}"), words[
                match.end() :
            ]
        if match := re.match(_DAYS_OF_MONTH, words):
            numbers = re.findall(r"-?\d+", re.sub("last|end", "-1", match[0]).replace("first", "1"))
            return rule.with_part("BYMONTHDAY", ",".join(numbers)), words[match.end() :]
    elif rule.frequency != "YEARLY" and (match := re.match(_DAYS, words)):
        return rule.with_part("BYDAY", ",".join(_codes(match[0]))), words[match.end() :]
    return rule, words


def _codes(names: str) -> list[str]:
    return [WEEKDAYS[DAY_NAMES.index(name[:3])] for name in re.findall(WEEKDAY, names)]
