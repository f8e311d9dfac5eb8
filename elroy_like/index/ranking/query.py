"""What is asked of the index, and which notes and messages may answer it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from elroy_like import text
from elroy_like.index.hits import KINDS
from elroy_like.index.scope import EVERYTHING, Scope
from elroy_like.times import finding
from elroy_like.times.days import Period

_MAX_TERMS = 48
_ASKS_WHAT_WAS_SAID = re.compile(
    r"\A\W*what (?:did|have) (?:we|i|you) (?:say|said|tell \w+|told \w+|"
    r"talk(?:ed)?|discuss(?:ed)?|mention(?:ed)?)(?: about)? ",
    re.IGNORECASE,
)
_ARCHIVED_BY_AGE = "json_extract(fields, '$.archived_because') = 'expired'"


@dataclass(frozen=True)
class Query:
    text: str
    today: date
    kinds: Sequence[str] = KINDS
    as_of: date | None = None
    context: str = ""  # recent turns, for a follow-up that does not name its subject
    without: frozenset[str] = frozenset()  # ids that are not wanted
    scope: Scope = EVERYTHING
    is_a_message: bool = False  # and not words that were typed to search
    happening: frozenset[str] = frozenset()  # the agenda items that occur when the text says

    @cached_property
    def subject(self) -> str:
        """The text without "what did we say about" and "last week", which would match any talk about talking."""
        if not _ASKS_WHAT_WAS_SAID.match(self.text):
            return self.text
        rest = _ASKS_WHAT_WAS_SAID.sub("", self.text)
        for phrase in reversed(finding.find(rest, ["en"], is_full=False)):
            if phrase.parts.days is not None or phrase.parts.period:  # a date or a month may be in the note itself
                rest = rest[: phrase.start].rstrip() + rest[phrase.end :]
        return rest if text.terms(rest) else self.text

    @cached_property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(text.terms(self.subject)))[:_MAX_TERMS]

    @cached_property
    def spellings(self) -> list[str]:
        """Other ways to write its words and numbers. They count only where the vault has them."""
        return [term for term in text.other_spellings(self.subject) if term not in self.terms][:_MAX_TERMS]

    @cached_property
    def context_terms(self) -> list[str]:
        return [term for term in dict.fromkeys(text.terms(self.context)) if term not in self.terms][:_MAX_TERMS]

    @cached_property
    def period(self) -> Period | None:
        return finding.asked_about(self.text, self.as_of or self.today)

    @cached_property
    def periods_of_events(self) -> set[Period]:
        """For an agenda item, "on Friday" may be the last one or the next. In a message it may be a new time."""
        if self.is_a_message:
            return set()
        ahead = finding.asked_about(self.text, self.as_of or self.today, looking_back=False)
        return set(filter(None, (self.period, ahead)))

    @cached_property
    def condition(self) -> str:
        """SQL that admits a row of `items`."""
        kinds = ", ".join(f"'{kind}'" for kind in KINDS if kind in self.kinds)
        wanted = f"+kind IN ({kinds}) AND NOT hidden AND {self.scope.condition}"
        current = f"(kind = 'agenda' OR status = 'active' AND coalesce(ends, '9') >= '{self.as_of or self.today}')"
        if self.as_of:
            return f"{wanted} AND coalesce(day, '') <= '{self.as_of}' AND ({current} OR {_was_valid_on(self.as_of)})"
        if self.period and self.period.last < self.today:
            return f"{wanted} AND ({current} OR day <= '{self.period.last}' AND {_was_valid_on(self.period.first)})"
        return f"{wanted} AND {current}"


def _was_valid_on(day: date) -> str:
    """SQL that admits a note which is no longer current, but was on that day."""
    expired = f"(status = 'active' OR status = 'archived' AND {_ARCHIVED_BY_AGE})"
    return f"(status = 'superseded' AND ends > '{day}' OR {expired} AND ends >= '{day}')"
