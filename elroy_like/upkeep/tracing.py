"""Following a fact to everything that holds it. The same rules serve the files of today and their past versions."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from elroy_like import text
from elroy_like.memory import echoes
from elroy_like.upkeep import lineage, trimming
from elroy_like.upkeep.trimming import Trim
from elroy_like.upkeep.wording import Facts, Wording, readable
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.transcripts import Record, Transcript, role_of, strings

_MAX_FACTS = 300  # sentences that are looked for in other messages
_SPOKEN = ("message", "summary")


@dataclass
class Wanted:
    """What the user named."""

    notes: set[tuple[str, str]] = field(default_factory=set)  # (path, id)
    messages: set[str] = field(default_factory=set)
    conversations: set[str] = field(default_factory=set)
    mentions: set[str] = field(default_factory=set)  # messages that go without the memories learned from them
    wording: Wording | None = None
    everything: bool = False


@dataclass
class Traces:
    going: list[Note] = field(default_factory=list)
    trims: list[Trim] = field(default_factory=list)  # notes that keep their other facts
    messages: set[str] = field(default_factory=set)
    conversations: set[str] = field(default_factory=set)
    related: list[Note] = field(default_factory=list)  # they stay, unless the user wants them gone too
    facts: Facts = field(default_factory=lambda: Facts(()))
    live: Sequence[Note] = ()  # every note that was in the vault


def trace(wanted: Wanted, notes: Sequence[Note], transcripts: Sequence[Transcript], live: Sequence[Note]) -> Traces:
    """`notes` may hold several versions of a note; `live` holds those that are in the vault now."""
    if wanted.everything:
        said = {message.id for transcript in transcripts for message in transcript.messages}
        return Traces(list(notes), [], said, {transcript.id for transcript in transcripts})
    conversations = set(wanted.conversations)
    named = wanted.messages | {m.id for each in transcripts if each.id in conversations for m in each.messages}
    merged = lineage.links(notes, "merged")
    chosen = [note for note in notes if (note.path, note.id) in wanted.notes or _came_from(note, named)]
    going = _with_kin(chosen, notes, live, merged)
    facts = _facts(going, live)
    gone = {note.id for note in going}
    heirs = lineage.reach(gone, [(older, newer) for newer, older in merged]) - gone
    # A merge joins notes that say much the same, so the other originals may hold the fact too.
    kin = lineage.reach(heirs, merged) - gone
    traces = Traces(list(going), conversations=conversations, facts=facts, live=live)
    taken = {id(note) for note in going}
    for note in (note for note in notes if id(note) not in taken):
        trim = trimming.trim(note, wanted.wording, "merged_from" in note.fields) if wanted.wording else None
        if not trim and note.id in kin:
            trim = trimming.trim(note, _Echo(facts, loosely=note.id in heirs), merged=True)
        if trim and trim.stays:
            traces.trims.append(trim)
        elif trim:
            traces.going.append(note)
    _keep_other_facts(traces, notes, merged, taken)
    _take_duplicates(traces, notes)
    stated = [trim.removed for trim in traces.trims] + [note.body for note in traces.going if id(note) not in taken]
    cut = Facts([part for words in stated for part in text.sentences(words)][:_MAX_FACTS] if wanted.wording else ())
    traces.messages = _messages(traces, named | wanted.mentions, wanted.wording, cut, transcripts)
    _find_related(traces, notes, live, transcripts)
    _relink(traces, notes)
    return traces


@dataclass(frozen=True)
class _Echo:
    """The facts as a merge may have reworded them."""

    facts: Facts
    loosely: bool

    def within(self, words: str) -> bool:
        terms = set(text.terms(words))
        halves = (2 * len(terms.intersection(own := text.terms(each))) >= len(own) > 0 for each in self.facts.sentences)
        return self.facts.within(words) or self.facts.hinted_at(words) or (self.loosely and any(halves))

    def names(self, path: str) -> bool:
        return self.facts.names(path)


def _came_from(note: Note, messages: Set[str]) -> bool:
    sources = note.get_list("sources") if messages else []
    return bool(sources) and all(source in messages for source in sources)


def _with_kin(
    chosen: Sequence[Note], notes: Sequence[Note], live: Sequence[Note], merged: Sequence[tuple[str, str]]
) -> list[Note]:
    """With their other versions, the originals that they were merged from, and memories of the very same words."""
    names = {(note.path, note.id) for note in chosen}
    ids = {note.id for note in chosen}
    bodies = {note.body_hash for note in chosen if note.kind == "memory" and note.body}
    sizes = {len(note.body.split()) for note in chosen}  # quicker to compare than hashes
    twins = {n.id for n in live if len(n.body.split()) in sizes and n.kind == "memory" and n.body_hash in bodies} - ids
    apart = {note.id for note in live if "merged_into" not in note.fields and note.status == "active"}  # again
    more = lineage.reach(ids | twins, [link for link in merged if link[1] not in apart]) - ids
    return [note for note in notes if (note.path, note.id) in names or note.id in more]


def _facts(going: Sequence[Note], live: Sequence[Note]) -> Facts:
    """Of memories and agenda items. A document's sentences are not things that the user said."""
    own = [note for note in going if note.kind != "document"]
    parts = [part for note in own for part in text.sentences(f"{note.body or note.name}\n{note.get('quote')}")]
    gone = {note.id for note in going}
    heirs = lineage.reach(gone, [(older, newer) for newer, older in lineage.links(live, "merged")]) if own else set()
    kept = "\n".join(note.body for note in live if note.id not in heirs) if own else ""
    return Facts(list(dict.fromkeys(parts))[:_MAX_FACTS], kept)


def _keep_other_facts(
    traces: Traces, notes: Sequence[Note], merged: Sequence[tuple[str, str]], named: Set[int]
) -> None:
    """One sentence of a merged note may hold several facts. Those that stay come back in their originals' words."""
    gone = {id(note) for note in traces.going}
    trims = {id(trim.note): trim for trim in traces.trims}
    heirs = {newer for newer, _ in merged}
    originals = {n.id: n for n in notes if "merged_into" in n.fields and id(n) not in gone}
    bodies = {key: trims[id(note)].body if id(note) in trims else note.body for key, note in originals.items()}
    for note in (note for note in notes if note.id in heirs and "merged_from" in note.fields):
        if id(note) in named or (id(note) not in gone and id(note) not in trims):
            continue
        others = [bodies[older] for newer, older in merged if newer == note.id and older in bodies]
        trim = trims.get(id(note)) or Trim(note, "", {}, note.body)
        for body in others:
            if not set(text.terms(body)) <= set(text.terms(trim.body)):
                trim.body = f"{trim.body}\n{body}".strip()
        if trim.body and id(note) in gone:
            traces.going = [each for each in traces.going if each is not note]
            trim.fields = {key: None for key in ("title", "quote", "cues", "entities", "tags") if key in note.fields}
            traces.trims.append(trim)


def _take_duplicates(traces: Traces, notes: Sequence[Note]) -> None:
    """A note that was archived in favour of one that goes whole says nothing more than that did."""
    going = set(map(id, traces.going))
    archived = [note for note in notes if "merged_into" in note.fields and id(note) not in going]
    refs = lineage.reach({note.ref for note in traces.going}, [(n.get("merged_into"), n.ref) for n in archived])
    taken = {id(note): note for note in archived if note.get("merged_into") in refs}
    traces.going += taken.values()
    traces.trims = [trim for trim in traces.trims if id(trim.note) not in taken]


def _messages(
    traces: Traces, named: Set[str], wording: Wording | None, cut: Facts, transcripts: Sequence[Transcript]
) -> set[str]:
    """Those that state or repeat it, and then all that rests on those."""
    refs = {note.ref for note in traces.going}
    hashes = {note.body_hash for note in traces.going if note.body}
    ids = {note.id for note in traces.going} if not wording else set()
    trimmed = {trim.note.ref for trim in traces.trims if trim.removed}

    def fell(target: str) -> bool:
        key, _, digest = target.partition("@")
        return target in refs or key in ids or digest in hashes

    cited = [note for note in traces.going if not wording or note.get("quote") or wording.within(note.body)]
    seeds = {*named, *(source for note in cited for source in note.get_list("sources") if "#" in source)}
    edges = []
    for transcript in transcripts:
        seeds.update(message for message, _, target in transcript.marks if "#" not in target and fell(target))
        edges += [(target, message) for message, _, target in transcript.marks if "#" in target]
        used = {message for message, _, target in transcript.marks if target in trimmed}
        asked = ""
        for record in transcript.records:
            key = f"{transcript.id}#{record.get('id') if record['type'] in _SPOKEN else record.get('message')}"
            if role_of(record) == "user":
                asked = key
            elif record["type"] == "message":
                edges.append((asked, key))
            if _holds(record, traces.facts, wording, fell) or (
                key in used and record["type"] in _SPOKEN and _repeats(cut, traces.facts, record["text"])
            ):
                seeds.add(key)
    found = lineage.reach(seeds, edges)
    touched = {key.rpartition("#")[0] for key in found}
    later = [key for each in transcripts if each.id in touched for key in _later(each, found, traces.facts, cut)]
    existing = {f"{each.id}#{r['id']}" for each in transcripts for r in each.records if r["type"] in _SPOKEN}
    return lineage.reach([*found, *later], edges) & existing


def _holds(record: Record, facts: Facts, wording: Wording | None, fell: Callable[[str], bool]) -> bool:
    if record["type"] in _SPOKEN:
        said = [record["text"], str(record.get("speaker") or "")]
    elif record["type"] == "tool":
        said = [readable(str(record.get(key) or "")) for key in ("arguments", "result")]
        if any(map(fell, (*strings(record, "refs"), *(word for part in said for word in text.words(part))))):
            return True
    else:
        return False
    return any(words and (facts.within(words) or (wording and wording.within(words))) for words in said)


def _repeats(cut: Facts, facts: Facts, said: str) -> bool:
    return any(echoes.repeats(sentence, said) for sentence in (*cut.sentences, *facts.sentences))


def _later(transcript: Transcript, found: Set[str], facts: Facts, cut: Facts) -> Iterator[str]:
    """Once it has come up in a conversation, one telling word is enough for a reply or a call to be about it."""
    for call in transcript.of_type("tool"):
        if facts.hinted_at(readable(str(call.get("arguments") or ""))):
            yield f"{transcript.id}#{call.get('message')}"
    has_come_up = False
    asked: tuple[str, str] = ("", "")
    for record in (record for record in transcript.records if record["type"] in _SPOKEN):
        key, said = f"{transcript.id}#{record['id']}", record["text"]
        is_users = role_of(record) == "user"
        asked = (key, said) if is_users else asked
        if key in found or (has_come_up and (cut.within(said) or (not is_users and facts.hinted_at(said)))):
            has_come_up = True
            yield key
            if record["type"] == "message" and facts.hinted_at(asked[1]):
                yield asked[0]


def _find_related(
    traces: Traces, notes: Sequence[Note], live: Sequence[Note], transcripts: Sequence[Transcript]
) -> None:
    """Notes from the same messages or notes, or that say much the same. They stay, without a quote that tells it."""
    going = {id(note) for note in traces.going}
    gone = {note.id for note in live if id(note) in going}
    trims = {id(trim.note): trim for trim in traces.trims}
    marks = [mark for transcript in transcripts for mark in transcript.marks]
    linked = {target.partition("@")[0] for said, how, target in marks if how == "stated" and said in traces.messages}
    linked |= {older for newer, older in lineage.links(live, "superseded") if newer in gone}
    falling = traces.messages | gone
    present = set(map(id, live))
    for note in notes:
        is_linked = note.id in linked or not falling.isdisjoint(lineage.ids_in(note, "sources"))
        if id(note) in going or not (is_linked or (note.kind != "document" and traces.facts.within(note.body))):
            continue
        if fields := trimming.fields_without(note, _Echo(traces.facts, loosely=False), ("quote", "cues", "entities")):
            trim = trims.get(id(note)) or Trim(note, note.body, {}, "")
            trim.fields |= fields
            traces.trims += [trim] * (id(note) not in trims)
        if (
            id(note) in present
            and not (id(note) in trims and trims[id(note)].removed)
            and "merged_into" not in note.fields
        ):
            traces.related.append(note)


def _relink(traces: Traces, notes: Sequence[Note]) -> None:
    """The messages that stated a merged note's other facts stay visible only while its originals point to it."""
    moved = {trim.note.ref: f"{trim.note.id}@{body_hash(trim.body)}" for trim in traces.trims if trim.removed}
    going = set(map(id, traces.going))
    trims = {id(trim.note): trim for trim in traces.trims}
    for note in notes if moved else ():
        if (ref := moved.get(note.get("merged_into"))) and id(note) not in going:
            if id(note) not in trims:
                traces.trims.append(trims.setdefault(id(note), Trim(note, note.body, {}, "", is_relinked=True)))
            trims[id(note)].fields["merged_into"] = ref
