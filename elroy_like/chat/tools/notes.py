"""The model's tools for notes that grow."""

from collections.abc import Sequence

from elroy_like import text as texts
from elroy_like.chat.tools.tool import Outcome, ToolContext
from elroy_like.errors import ElroyError, ModelError
from elroy_like.memory import growing, store, summaries
from elroy_like.memory.checks import guard
from elroy_like.models import interface
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import body_hash
from elroy_like.vault.records import ToolRecord
from elroy_like.vault.transcripts import Message

_CHORES = ("log_entry", "change_entry", "total", "show_journal", "list_all", "show_agenda", "show_list", "add_to_note")
_WRITE_UP_TOKENS = 400
_NEW_TERMS = 0.25  # the share of its terms that a text may add to the user's words, and still be theirs


def add_to_note(context: ToolContext, title: str, text: str = "") -> Outcome:
    """Add text to the user's note with that title, or start the note. With no text, your last reply is added."""
    said = context.messages_so_far()
    words = texts.printable(text).strip() or next((each.text for each in said[-2::-1] if each.role == "assistant"), "")
    if not words:
        raise ElroyError("There is nothing to add. Give the words.")
    terms, own = (
        set(texts.terms(words)),
        {term for each in said if each.role == "user" for term in texts.terms(each.text)},
    )
    is_users = bool(text.strip()) and len(terms - own) <= _NEW_TERMS * len(terms)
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
