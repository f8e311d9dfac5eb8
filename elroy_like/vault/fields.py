"""The header fields that this program gives a meaning. Any other field is the user's own, and is text."""

from enum import Enum, auto


class Role(Enum):
    LABEL = auto()  # the user's words, which are searched with the note like a field of their own
    TEXT = auto()  # the user's words, or words about them, that have a use of their own
    BOOKKEEPING = auto()  # It holds no words of the user's, so a match in it is by chance.
    LINK = auto()  # the ids of notes or messages


DATES = ("created_at", "updated_at", "expires", "valid_until")
AGENDA_DATES = ("due", "done_through", "snoozed_until", "done_at")
_BY_ROLE = {
    Role.LABEL: ("tags", "entities", "aliases", "project", "when", "location", "url"),
    Role.TEXT: ("title", "type", "quote", "cues", "review_because", "project_id", "uid", "source", "source_id"),
    Role.BOOKKEEPING: (
        *DATES,
        *AGENDA_DATES,
        *("priority", "origin", "confidence", "status", "shared", "archived_because", "asks_to", "agenda_offer"),
        *("alarm_minutes", "also", "ends", "repeat", "repeat_from", "except", "timezone", "recurrence_id", "sequence"),
        *("bad_ratings_seen", "tool_suffix", "source_hash", "done_on", "followed_from"),
    ),
    Role.LINK: (
        *("id", "sources", "superseded_by", "supersedes", "merged_into", "merged_from", "conflicts_with", "rests_on"),
        "adds_to",
    ),
}
ROLES = {name: role for role, names in _BY_ROLE.items() for name in names}
RESERVED = frozenset(name for name, role in ROLES.items() if role is not Role.LABEL)  # They are not searched as labels.
# Where two clones changed one of these, there is no conflict: the later value stays, or the one that was pushed first.
LATEST_WINS = ("done_through", "snoozed_until", "done_at")
PUBLISHED_WINS = ("merged_into", "archived_because", "superseded_by", "valid_until", "created_at")


def holds_words(name: str) -> bool:
    return ROLES.get(name, Role.LABEL) in (Role.LABEL, Role.TEXT)
