"""Counts, growth, which memories are recalled, and what the models were asked for."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from elroy_like.maintenance import last_run
from elroy_like.memory import review
from elroy_like.memory.tidy import ageing
from elroy_like.models.interface import Usage
from elroy_like.workspace import Workspace, with_one_scan

_MOST_RECALLED = 10


@dataclass(frozen=True)
class RecallCount:
    id: str
    title: str
    times: int
    good: int  # how many replies that used the memory were rated good
    bad: int


@dataclass
class ModelUsage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0  # in US dollars
    unpriced_calls: int = 0


@dataclass(frozen=True)
class Stats:
    memories: dict[str, int]  # by status
    agenda: dict[str, int]
    documents: int
    conversations: int
    messages: int
    growth: dict[str, int]  # memories made in each month
    most_recalled: list[RecallCount]
    uses: list[RecallCount]  # every memory that went into a reply, the most used first
    never_recalled: list[RecallCount]  # oldest first
    usage: dict[str, ModelUsage]  # by purpose
    last_nightly: datetime | None


@with_one_scan
def gather(space: Workspace) -> Stats:
    today = space.today()
    memories = space.catalogue.notes("memory")
    conversations = space.catalogue.conversations()
    times = Counter({note_id: len(days) for note_id, days in ageing.uses(space).items()})
    for note in memories:
        times[note.merged_into] += times[note.id]
    live = sorted((note for note in memories if note.status_on(today) == "active"), key=lambda note: note.day)
    rated = defaultdict(Counter, review.ratings_by_note(space))
    recalled = [
        RecallCount(note.id, note.title, times[note.id], rated[note.id]["good"], rated[note.id]["bad"]) for note in live
    ]
    used = sorted((row for row in recalled if row.times), key=lambda row: -row.times)
    months = Counter(f"{note.day.year:04}-{note.day.month:02}" for note in memories if not note.get("merged_into"))
    return Stats(
        memories={"active": 0, **Counter(note.status_on(today) for note in memories)},
        agenda={"open": 0, **Counter(note.status for note in space.catalogue.notes("agenda"))},
        documents=len(space.catalogue.notes("document")),
        conversations=len(conversations),
        messages=sum(row.messages for row in conversations),
        growth=dict(sorted(months.items())),
        most_recalled=used[:_MOST_RECALLED],
        uses=used,
        never_recalled=[row for row in recalled if not row.times],
        usage=_usage(space),
        last_nightly=last_run.read(space.vault).at,
    )


def _usage(space: Workspace) -> dict[str, ModelUsage]:
    ledger = space.vault.state / "usage.jsonl"
    reader = TypeAdapter(Usage)
    found: dict[str, ModelUsage] = {}
    for line in ledger.read_bytes().splitlines() if ledger.exists() else []:
        try:
            usage = reader.validate_json(line)
        except ValueError:  # a kill can leave half a line
            continue
        spent = found.setdefault(usage.purpose, ModelUsage())
        spent.calls += 1
        spent.input_tokens += usage.input_tokens
        spent.output_tokens += usage.output_tokens
        spent.cost = round(spent.cost + (usage.cost or 0), 9)
        if usage.cost is None:
            spent.unpriced_calls += 1
    return dict(sorted(found.items()))
