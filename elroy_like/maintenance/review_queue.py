"""All that waits for the user's decision: pending and badly rated memories, offers, and programs' wishes."""

from elroy_like.agenda import actions, items, offers
from elroy_like.agenda.offers import Offer
from elroy_like.errors import ElroyError
from elroy_like.memory import review, store
from elroy_like.memory.review import Doubted, Pending, ProposedAction
from elroy_like.vault import changes
from elroy_like.vault.changes import Change
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

Entry = Pending | ProposedAction | Offer | Doubted


@with_one_scan
def waiting(space: Workspace) -> list[Entry]:
    return [*review.pending(space), *review.proposed_actions(space), *offers.waiting(space), *review.doubted(space)]


def still_waits(space: Workspace, entry: Entry) -> Entry | None:
    """The entry as it is now, or None if it is gone. Settling one entry can settle or change another."""
    return next((new for new in waiting(space) if type(new) is type(entry) and new.note.id == entry.note.id), None)


def entry_for(space: Workspace, note_id: str) -> Entry:
    """A note's entry, or the first if it has two."""
    for entry in waiting(space):
        if entry.note.id == note_id:
            return entry
    raise ElroyError(f"{note_id} is not pending. See what waits with: elroy-like review")


def accept(space: Workspace, entry: Entry, new_body: str | None = None) -> Receipt:
    """Take an offer, or keep a memory, reworded if `new_body` is given. It replaces those that it conflicts with."""
    if isinstance(entry, Offer):
        return offers.accept(space, entry)
    if isinstance(entry, ProposedAction):
        return _carry_out(space, entry)
    if isinstance(entry, Doubted):
        return review.keep_doubted(space, entry, new_body).receipt
    return review.accept(space, entry.note, new_body).receipt


def keep_both(space: Workspace, entry: Entry) -> Receipt:
    """Accept an entry, and leave the memories that it conflicts with as they are."""
    if isinstance(entry, ProposedAction):
        return reject(space, entry)
    return review.keep_both(space, entry.note).receipt if isinstance(entry, Pending) else accept(space, entry)


def reject(space: Workspace, entry: Entry) -> Receipt:
    if isinstance(entry, Offer):
        return offers.decline(space, entry)
    if isinstance(entry, ProposedAction):
        return _drop(space, entry, "Reject another program's request")
    return (store.archive if isinstance(entry, Doubted) else review.reject)(space, entry.note).receipt


def _carry_out(space: Workspace, entry: ProposedAction) -> Receipt:
    from elroy_like.forget import plan

    with space.vault.lock():
        if entry.action == "forget":
            forgetting = plan.for_request(space, plan.ForgetRequest([entry.item.id]))
            _drop(space, entry, "Accept another program's request")
            return plan.apply(space, forgetting)
        note = space.catalogue.resolve_note(entry.item.id, "agenda")
        _drop(space, entry, "Accept another program's request")
        return actions.finish(space, items.of(note, space.settings.zone)).receipt


def _drop(space: Workspace, entry: ProposedAction, subject: str) -> Receipt:
    return space.apply(Change("review", subject, (changes.remove(entry.note),)))
