"""The model's tools for changing memories, and for notes that grow.

Whatever the model passes is checked against what the user said, and reconciled with the memories as in learning.
"""

from collections.abc import Sequence
from typing import Literal

from elroy_like import text as texts
from elroy_like.chat.tools.tool import Outcome, ToolContext
from elroy_like.errors import ElroyError, ModelError
from elroy_like.memory import growing, profile, store, summaries, superseding
from elroy_like.memory.checks import guard, names_and_numbers, privacy
from elroy_like.memory.checks.judges import NOTE_CHARACTERS, Judges, line
from elroy_like.memory.learn import excerpts, placing, requests, run
from elroy_like.memory.learn.evidence import Fact
from elroy_like.memory.learn.outcomes import Result
from elroy_like.memory.reconciling import reconcile
from elroy_like.models import interface
from elroy_like.models.learning import Proposal, Relation
from elroy_like.vault import changes
from elroy_like.vault.changes import Change
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.records import ToolRecord
from elroy_like.vault.transcripts import Message

_CHORES = ("log_entry", "change_entry", "total", "show_journal", "list_all", "show_agenda", "show_list", "add_to_note")
_WRITE_UP_TOKENS = 400
_OWN_TERMS = 0.75  # the share of a text's terms that must be the user's, for it to count as their words
_ARCHIVED = "Archived."
_RESULTS = {
    Result.KNOWN: "Already known, as {id}.",
    Result.PENDING: "Not active yet: {id} waits for the user's /review.",
    Result.REPLACED: "Saved as {id}, in place of the memory that it contradicts.",
    Result.ASKED: "Saved as {id}. The user's /review decides whether it replaces an older memory.",
}
_REPORTS = {
    Result.KNOWN: ("I already know that.", "我已经记得了。"),
    Result.PENDING: ("That waits for your /review before I rely on it.", "这条要等你用 /review 确认。"),
    Result.ASKED: (
        "I'll remember that. It may replace an older memory: /review asks you.",
        "我记住了。它可能取代一条旧的记忆，请用 /review 确认。",
    ),
}


def remember(
    context: ToolContext,
    text: str,
    priority: Literal["high", "medium", "low"] | None = None,
    cues: list[str] | None = None,
    replaces: str | None = None,
) -> Outcome:
    """Save one lasting fact, close to the user's words. High priority is for what matters in every conversation.
    cues: tasks in which it would matter. replaces: the id of a memory that stopped being true."""
    words = texts.printable(text).strip()
    if not words:
        raise ElroyError("There is nothing to remember. Give the words to keep.")
    named = replaces if replaces and replaces in context.in_context else ""
    proposal = Proposal(
        words, priority=priority or "", cues=tuple(cues or ()), entities=tuple(texts.names(words)), replaces=named
    )
    judges = Judges(context.space)
    known = [item for item in context.in_context.values() if isinstance(item, Note) and item.origin != "external"]
    return _store(context, judges, requests.check_remember(judges, proposal, context.messages_so_far(), known))


def update_memory(context: ToolContext, id: str, text: str) -> Outcome:
    """Replace a memory's whole text, when the user corrects it."""
    space, judges = context.space, Judges(context.space)
    note, words = _find_active(context, id), texts.printable(text).strip()
    if not words:
        raise ElroyError("The memory would be empty. Give its whole text.")
    if words == note.body:
        return Outcome("It already says that.", stated=[note], report="The memory already says that.")
    requests.check_rewrite(judges, note, words, context.messages_so_far())
    _require_consent(context, note, f"It would become “{line(words, 200)}”")
    own_words = excerpts.own_words(context.message)
    fields = store.entities_left(note, words) | {"sources": [*note.get_list("sources"), context.message.id]}
    if "entities" in fields:  # The new words may name someone in the place of whom they lost.
        kept = [name for name in note.entities if name not in note.body or name in words]
        fields["entities"] = store.as_links([*kept, *names_and_numbers.entities(words, [])]) or None
    quote = None if privacy.has_key(own_words) else texts.shorten(own_words, 200)
    is_one_fact = len(texts.sentences(note.body)) == 1 and len(words) <= NOTE_CHARACTERS
    draft = changes.create("memories", words, space.now()).note
    if is_one_fact and reconcile(judges, [(draft, note)])[0].relation is Relation.ENDS:
        return _supersede(context, note, words, fields | {"sources": [context.message.id], "quote": quote})
    if note.get("quote"):  # The old one would bring back what was corrected.
        fields["quote"] = quote
    saved = store.update(space, note, words, fields, context.author)
    return Outcome("Updated.", [saved.receipt], stated=[saved.note], report="I corrected that memory.")


def archive_memory(context: ToolContext, id: str) -> Outcome:
    """Archive a memory that the user says no longer holds."""
    note = _find_active(context, id)
    # By the result, since a repeated call is logged as one that did not fail, though it archived nothing.
    calls = [call for call in context.conversation.transcript.of_type(ToolRecord) if call.result == _ARCHIVED]
    if sum(call.message == context.message.local_id for call in calls) >= placing.MOST_RETIRED_BY_A_MESSAGE:
        raise ElroyError("No more memories can be archived for one message. /forget removes any others.")
    if not context.asks_for(f"Remove “{line(note.body, 300)}”"):
        raise ElroyError("Nothing was archived, since the message does not clearly say that it no longer holds.")
    _require_consent(context, note, "It would be archived.")
    receipt = store.archive(context.space, note, context.author).receipt
    return Outcome(_ARCHIVED, [receipt], report="I archived that memory.")


def remember_as_dictated(context: ToolContext, words: str) -> Outcome:
    judges = Judges(context.space)
    return _store(context, judges, requests.as_dictated(judges, words, context.message))


def _store(context: ToolContext, judges: Judges, fact: Fact) -> Outcome:
    """Save a fact in its place among the memories. If the judges fail, the nightly run finds its place instead."""
    context.require_on_the_record()
    space, planner = context.space, placing.Planner(judges)
    try:
        placement = planner.place(fact, space.now())
    except ModelError:
        placement = planner.place(fact, space.now(), asks_model=False)
    subject = placement.subject("Remember")
    change = Change("remember", subject, placement.edits, context.author, trailers=placement.trailers)
    sources = [message for message in (fact.message, *fact.replies) if message.id in context.in_context]
    with context.conversation.guarded(guard.Basis(sources)):
        receipts = [space.apply(change)] if placement.edits else []
    # The turn marks its own message. The fact may also stand in earlier ones.
    if fact.message != context.message or fact.replies or placement.sentence:
        context.conversation.log(*run.marks(context.conversation.transcript, fact, placement.ref))
    result = _RESULTS.get(placement.result, "Saved as {id}.").format(id=placement.note.id)
    report = context.in_language(*_REPORTS.get(placement.result, ("I'll remember that.", "我记住了。")))
    return Outcome(result, receipts, stated=[placement.note], report=report)


def _supersede(context: ToolContext, old: Note, words: str, fields: dict[str, object]) -> Outcome:
    """Save the words as a new memory that ends the old one, which was true once and is kept with its dates."""
    space = context.space
    new = changes.create(
        "memories", words, space.now(), store.inherited_fields(old) | fields | {"supersedes": [old.id]}
    )
    edits = (*new.edits, *superseding.edits(space, superseding.Ending(old), new.note))
    receipt = space.apply(Change("update", store.subject("Supersede", new.note, was=old), edits, context.author))
    result = _RESULTS[Result.REPLACED].format(id=new.note.id)
    return Outcome(result, [receipt], stated=[new.note], report="I updated that memory.")


def _require_consent(context: ToolContext, note: Note, change: str) -> None:
    """Ask the user before a memory in the profile changes. No model's word is enough for that."""
    question = f"“{line(note.body, 200)}” is in your profile. {change}"
    if profile.belongs(context.space, note) and not context.confirm(question):
        raise ElroyError(f"That memory is in the profile, and the change was not confirmed. By hand: /edit {note.id}")


def _find_active(context: ToolContext, wanted: str) -> Note:
    """The one memory with that id or those words. It is an error if that memory is not active."""
    try:
        note = context.space.catalogue.resolve_note(wanted, "memory")
    except ElroyError:
        if close := texts.closest(wanted, store.live(context.space), lambda memory: memory.body[:2000]):
            return close
        raise ElroyError("No single memory has that id or those words.") from None
    if note.journal_day:
        raise ElroyError("That is a day of the journal, whose entries are changed one by one, with change_entry.")
    if note.status != "active":
        raise ElroyError(f"{note.id} is {note.status}, so it was left as it is.")
    return note


def add_to_note(context: ToolContext, title: str, text: str = "") -> Outcome:
    """Add text to the user's note with that title, or start the note. With no text, your last reply is added."""
    said = context.messages_so_far()
    words = texts.printable(text).strip() or next((each.text for each in said[-2::-1] if each.role == "assistant"), "")
    if not words:
        raise ElroyError("There is nothing to add. Give the words.")
    own = " ".join(each.text for each in said if each.role == "user")
    is_users = bool(text.strip()) and (not texts.terms(words) or texts.overlap(words, own) >= _OWN_TERMS)
    return _add(context, title, words, is_users)


def write_up(context: ToolContext, title: str) -> Outcome:
    """Have what this conversation decided written up, and added to the note with that title."""
    *said, asking = context.messages_so_far()
    if not said:
        raise ElroyError("Nothing has been said in this conversation yet, so there is nothing to write up.")
    request = f"Request: {texts.shorten(asking.text, 300)}\nWrite only about: {texts.shorten(title)}"
    content = "\n".join([*summaries.as_lines(context.space, _discussion(context, said) or said), request])
    written = context.space.models.chat.write(interface.request("write_up", content, max_tokens=_WRITE_UP_TOKENS))
    if not (words := texts.printable(written).strip()):
        raise ModelError("The model's write-up was empty. Ask again.")
    return _add(context, title, words, is_users=False)


def _discussion(context: ToolContext, said: Sequence[Message]) -> list[Message]:
    """The messages, without the turns that only logged or listed something."""
    calls = context.conversation.transcript.of_type(ToolRecord)
    chores = {call.message for call in calls if call.name in _CHORES}
    kept, is_chore = [], False
    for message in said:
        is_chore = message.local_id in chores if message.role == "user" else is_chore
        if not is_chore:
            kept.append(message)
    return kept


def _add(context: ToolContext, title: str, words: str, is_users: bool) -> Outcome:
    context.require_on_the_record()
    space = context.space
    added = words if is_users else growing.as_the_assistants(space, words)
    fields = {"origin": None if is_users else "inferred"}
    with context.conversation.guarded(guard.Basis(context.messages_so_far())):
        saved = growing.add(space, _title_in_use(context, title), added, fields, context.author)
    last = texts.sentences(saved.note.body)[-len(texts.sentences(added)) :]
    marked = "" if is_users else ", marked as my words"
    report = f'I added this to "{saved.note.title}"{marked}:\n{texts.shorten(words, 300) if is_users else words}'
    refs = [NoteRef.of(saved.note.id, body_hash(sentence)) for sentence in last]
    return Outcome(f"Added to {saved.note.id}.", [saved.receipt], report=report, written=refs)


def _title_in_use(context: ToolContext, title: str) -> str:
    """People name a note loosely: "the kitchen" for "Kitchen plans". A title that fits several notes is a new one."""
    if growing.titled(context.space, title):
        return title
    own = [note for note in store.live(context.space) if note.name and "\n" in note.body and not note.journal_day]
    fitting = [note for note in own if texts.overlap(title, note.name) == 1]
    return fitting[0].path if len(fitting) == 1 else texts.capitalised(title)
