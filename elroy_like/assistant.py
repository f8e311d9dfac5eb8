"""The public Python API."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

from elroy_like import config
from elroy_like.index.hits import Hit, hit_of
from elroy_like.journal import entries, recording, totals
from elroy_like.journal.totals import Grouping, Totals
from elroy_like.memory import growing, projects, store
from elroy_like.memory.recall import recalling
from elroy_like.times import dates
from elroy_like.workspace import Workspace, open_own


@dataclass(frozen=True)
class Answer:
    reply: str
    recalled: list[Hit]


@dataclass(frozen=True)
class AgendaItem:
    """One occurrence of an agenda item. `due` is a day, a time with its offset, or None if it has no date."""

    id: str
    title: str
    due: date | datetime | None
    path: str


@dataclass(frozen=True)
class LogEntry:
    """An entry of the journal. `at` is a time with its offset, or only a day."""

    id: str
    at: date | datetime
    text: str
    fields: dict[str, str]
    path: str


class Assistant:
    """An open vault. Its settings come from the settings file and the environment, as for the commands."""

    def __init__(self, vault: str | os.PathLike[str] | None = None) -> None:
        settings = config.load(vault=vault)
        is_users_own = os.path.realpath(settings.vault) == os.path.realpath(config.load().vault)
        self._space = open_own(settings) if is_users_own else Workspace(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._space.close()

    def remember(self, text: str, project: str | None = None, *, shared: bool = False, to: str | None = None) -> Hit:
        """Store these words as they are, in one commit: as a new memory, or added `to` the note with that title.

        If it is `shared`, every connected program may be given it.
        """
        fields = {**projects.fields_for(projects.named(self._space, project)), "shared": shared or None}
        saved = growing.remember(self._space, text, to, fields)
        return hit_of(saved.note, self._space.today())

    def recall(
        self,
        query: str,
        k: int = 10,
        kinds: Sequence[str] | None = None,
        as_of: date | None = None,
        project: str | None = None,
        *,
        folder: str | None = None,
        tag: str | None = None,
        period: str | None = None,
    ) -> list[Hit]:
        """The `k` best hits, by local ranking alone. With `as_of`, among what was true on that day.

        With a `project`, among that project's notes and the general ones.
        """
        scope = recalling.scope_of(self._space, folder, tag, period, project)
        wanted = [kinds] if isinstance(kinds, str) else kinds
        return recalling.search(self._space, query, k, wanted, as_of and dates.day_of(as_of), scope=scope)

    def update(self, id: str, text: str) -> Hit:
        """Replace a memory's text, in one commit. Its id and header stay."""
        note = self._space.catalogue.resolve_note(id, "memory")
        return hit_of(store.update(self._space, note, text, {}).note, self._space.today())

    def forget(self, id: str) -> None:
        """Forget a note, entry, message or conversation and what derives from it. `undo` reverses that."""
        from elroy_like.forget import plan

        with self._space.vault.lock():
            plan.apply(self._space, plan.for_request(self._space, plan.ForgetRequest([id])))

    def remind(
        self, text: str, *, at: str | date = "", every: str = "", when: str = "", alarms: Sequence[str] = ()
    ) -> AgendaItem:
        """Add an agenda item. `at`, `every` and `when` take the same words as the `remind` command."""
        from elroy_like.agenda import actions

        moment = at.replace(microsecond=0) if isinstance(at, datetime) else at
        added = actions.add(self._space, text, str(moment), every, when, alarms=alarms)
        return AgendaItem(added.item.id, added.item.title, added.due, added.item.note.path)

    def change(
        self,
        id: str,
        *,
        at: str | date = "",
        every: str = "",
        title: str = "",
        alarms: Sequence[str] = (),
        on: str | date = "",
    ) -> AgendaItem:
        """Change an agenda item, or with `on`, only that day's occurrence. The words are those of `change`."""
        from elroy_like.agenda import actions, items
        from elroy_like.agenda.schedule_fields import NewTime

        new_time = NewTime(str(at.replace(microsecond=0) if isinstance(at, datetime) else at), every)
        changed = actions.change(
            self._space, items.with_id(self._space, id), title, new_time, alarms=alarms, on=str(on)
        )
        return AgendaItem(changed.item.id, changed.item.title, changed.due, changed.item.note.path)

    def agenda(self, start: date | None = None, end: date | None = None, *, done: bool = False) -> list[AgendaItem]:
        """Open occurrences in order, both days included. With neither day: what is overdue, coming or undated.

        With `done`, what was finished instead.
        """
        from elroy_like.agenda import listing

        rows = (listing.finished if done else listing.agenda)(
            self._space, start and dates.day_of(start), end and dates.day_of(end)
        )
        return [AgendaItem(row.item.id, row.item.title, row.due, row.item.note.path) for row in rows]

    def done(self, id: str, *, on: str | date = "", cancel: bool = False, reopen: bool = False) -> None:
        """Finish, `cancel` or `reopen` an agenda item, or only its occurrence `on` a day. One that repeats moves on."""
        from elroy_like.agenda import actions, items

        if reopen:
            actions.reopen(self._space, items.with_id(self._space, id), str(on))
        else:
            actions.finish(self._space, items.with_id(self._space, id), cancel, on=str(on))

    def log(self, text: str, *, at: str | date = "", fields: Mapping[str, object] | None = None) -> LogEntry:
        """Add an entry to the journal. `at` takes the same words as the `log` command."""
        moment = at.replace(microsecond=0) if isinstance(at, datetime) else at
        assignments = [f"{name}={value}" for name, value in (fields or {}).items()]
        return self._public(recording.log(self._space, text, str(moment), assignments).entry)

    def journal(self, period: str = "") -> list[LogEntry]:
        """The entries of a period such as "last week", or of today, in order."""
        return list(map(self._public, entries.of_period(self._space, period)))

    def total(self, name: str, *, period: str = "", matching: str = "", by: Grouping | None = None) -> Totals:
        """Add up a field, as the `total` command does. The result has a row for each unit, and what was left out."""
        return totals.total(self._space, name, period, matching, by)

    def _public(self, entry: entries.JournalEntry) -> LogEntry:
        return LogEntry(entry.id, entry.at(self._space.settings.zone), entry.text, entry.values, entry.note.path)

    def ask(self, text: str) -> Answer:
        """Answer a message in a new conversation."""
        from elroy_like.chat import turn
        from elroy_like.chat.conversation import Conversation
        from elroy_like.chat.events import Recalled, reply_of

        with closing(Conversation(self._space)) as conversation:
            events = list(turn.take(conversation, text))
        recalled = [hit for event in events if isinstance(event, Recalled) for hit in event.hits]
        return Answer(reply_of(events), recalled)


def workspace_of(assistant: Assistant) -> Workspace:
    """The open vault behind an assistant, for the rest of this project. It is not part of the public API."""
    return assistant._space
