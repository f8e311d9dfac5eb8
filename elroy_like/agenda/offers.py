"""Commitments that were learned with a date, and are offered to the agenda in review."""

from dataclasses import dataclass
from datetime import date, datetime

from elroy_like import text
from elroy_like.agenda import actions, listing
from elroy_like.memory import store
from elroy_like.times import dates
from elroy_like.vault import changes
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

_FIELD = "agenda_offer"


@dataclass(frozen=True)
class Offer:
    note: Note
    due: date | datetime


@with_one_scan
def waiting(space: Workspace) -> list[Offer]:
    """The open offers, soonest first. One lapses after its day, or once the agenda has its like on that day."""
    found = [
        Offer(note, due) for note in space.catalogue.memories_with_header_word(_FIELD) if (due := note.get_date(_FIELD))
    ]
    coming = [offer for offer in found if dates.day_of(offer.due) >= space.today()]
    taken = {key for item in space.catalogue.notes("agenda") for key in item.get_list("sources")} if coming else set()
    left = [offer for offer in coming if offer.note.id not in taken and not _is_listed(space, offer)]
    return sorted(left, key=lambda offer: dates.instant(offer.due, space.settings.zone))


def accept(space: Workspace, offer: Offer) -> Receipt:
    """Add the offer to the agenda. The memory is untouched, so one undo removes the item and restores the offer."""
    note = offer.note
    return actions.add(space, note.body, offer.due.isoformat(), rests_on=[note.ref], sources=[note.id]).receipt


def decline(space: Workspace, offer: Offer) -> Receipt:
    plan = changes.revise(space.vault.root, offer.note, space.now(), {_FIELD: None})
    return store.save(space, "review", "Keep off the agenda", plan).receipt


def _is_listed(space: Workspace, offer: Offer) -> bool:
    """Whether the offer has most words of an item's title. One word is too few: "call Mum" is not "call the bank"."""
    day = dates.day_of(offer.due)
    return any(text.overlap(row.item.title, offer.note.body) > 0.5 for row in listing.agenda(space, day, day))
