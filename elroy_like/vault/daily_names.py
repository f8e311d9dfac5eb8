"""Reads the date in a daily note's name, in the unambiguous forms that Obsidian and Logseq write."""

import re
from datetime import date
from functools import lru_cache

# These are not taken from `times.vocabulary`, because every command would then have to load that module to start.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _GAP = r"(?P<year>(?:19|20)\d\d)", r"[-_./, ]+"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAMED = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_WEEKDAY = rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:s|nes|rs|ur)?(?:day)?{_GAP})?"
_FORMS = (
    rf"{_YEAR}[-_./ 年](?P<month>\d\d?)[-_./ 月](?P<day>\d\d?)",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{4}}|\d{{6}})?",
    rf"{_YEAR}{_GAP}{_NAMED}{_GAP}{_DAY}",
    rf"{_NAMED}{_GAP}{_DAY}{_GAP}{_YEAR}",
    rf"{_DAY}{_GAP}{_NAMED}{_GAP}{_YEAR}",
    # With the year last, day and month can be told apart only if one is over twelve, or if they are equal.
    rf"(?P<day>1[3-9]|[23]\d)[-_.](?P<month>\d\d?)[-_.]{_YEAR}",
    rf"(?P<month>\d\d?)[-_.](?P<day>1[3-9]|[23]\d|(?P=month))[-_.]{_YEAR}",
)
_IN_FOLDERS = re.compile(rf"(?:^|/){_YEAR}/(?P<month>\d\d)(?:[-_ ]\w+)?/(?P<day>\d\d)\.\w+$")
_HAS_YEAR = re.compile(_YEAR)


def day_in(path: str) -> date | None:
    """Return the date with which a file's name begins. "Wedding on 2027-05-01" was not written on that day."""
    if not _HAS_YEAR.search(path):
        return None
    name = path.rpartition("/")[2]
    for match in filter(None, (*(form.match(name) for form in _forms()), _IN_FOLDERS.search(path))):
        month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"].lower()) + 1
        try:
            return date(int(match["year"]), month, int(match["day"]))
        except ValueError:
            continue
    return None


def day_ending(stem: str) -> date | None:
    """Return the date with which a file's name ends, as in "Meeting 2026-03-21"."""
    stem = stem.rstrip(")]")
    ends = (stem[gap.end() :] for gap in re.finditer(r"[-_ (\[]+", stem))
    return next((day for end in ends if not without_day(end) and (day := day_in(end))), None)


def without_day(name: str) -> str:
    matches = (form.match(name) for form in _forms()) if _HAS_YEAR.search(name) else ()
    return next((name[match.end() :] for match in matches if match), name)


@lru_cache(maxsize=1)
def _forms() -> list[re.Pattern[str]]:
    return [re.compile(rf"{_WEEKDAY}{form}(?!\d)", re.IGNORECASE | re.ASCII) for form in _FORMS]
