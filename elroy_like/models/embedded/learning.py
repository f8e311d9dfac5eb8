"""How the embedded model learns, and compares notes: a few sentences at a time, with one small question for each step.

It reads which sentences hold anything, writes notes on those, and checks each note against what was said. Where no note
passes, the user's own sentence is kept. In comparing, what would lose a true note needs far more than an even chance.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from elroy_like import text
from elroy_like.models.embedded import intents, mending, state_maps
from elroy_like.models.embedded.protocol import Questions
from elroy_like.models.learning import (
    ADDED_DATE,
    AGREED_TYPES,
    Comparison,
    Findings,
    Happening,
    KeepOut,
    Pair,
    Proposal,
    Relation,
    Said,
    Stretch,
)
from elroy_like.times import finding

# Probabilities
_MAY_END, _SURELY_ENDS = 0.5, 0.98
_SURELY_SAME = 0.95
_FEWEST_TERMS_FOR_TWO_FACTS = 3
_PIECE_TOKENS = 70  # Given more at once, it passes over facts.
_CONTEXT_TOKENS = 45
_FEW_WORDS = 8  # A message of up to so many may mean nothing without the reply before it.
_FREE_TERMS = 2  # that a note may add to what was said, as in "no longer like"
# Probabilities
_WORTH_WRITING, _SURELY_WORTH = 0.5, 0.95
_ALSO_LASTING = 0.3  # for a sentence that most likely tells only what happened
_MAY_BE_PRIVATE = 0.02
_SURELY_ABOUT = 0.6
# Log odds of Yes
_SUPPORTED, _SUPPORTED_BY_A_QUESTION = -0.25, 0.6
_MAY_BE_AN_INSTRUCTION = -1.0

_ALWAYS_NEEDED = ("name", "allergy", "diet", "illness")
_TYPES = {
    "taste": "preference",
    "fact": "fact",
    **dict.fromkeys(_ALWAYS_NEEDED, "fact"),
    "past": "event",
    "due": "event",
    "until": "fact",
    "decision": "decision",
    "fix": "how-to",
    "instruction": "instruction",
}
_TERMINALS = f"KIND: {' | '.join(map(json.dumps, _TYPES))}\nTEXT: /[^|\\n]+/\nCUE: /[^|,\\n]{{2,30}}/"
NOTES_GRAMMAR = f'notes: note ("\\n" note){{0,11}}\nnote: TEXT "| " KIND " |" CUE ("," CUE){{0,3}}\n{_TERMINALS}'
_Holds = Mapping[str, float]  # the chances that the `WORTH` map gives
_LINE = re.compile(r"^([^|\n]+)\| (\w+) \|(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class _Piece:
    """A few sentences of a message."""

    text: str
    asked: str = ""  # the assistant's sentence that they answer
    earlier: Sequence[str] = ()  # lines that they may refer to
    speaker: str = ""


def learn(model: Questions, stretch: Stretch) -> Findings:
    if stretch.is_one_note:
        return Findings(_described(model, stretch.said[0].text))
    first = [said.is_new for said in stretch.said].index(True)
    keep_out, worth_writing, happened = {}, [], []
    for position in (each for each in range(first, len(stretch.said)) if stretch.said[each].role == "user"):
        said = stretch.said[position]
        pieces = _pieces(stretch.said[:position], said)
        for piece in pieces if said.is_new else pieces[:1]:
            holds = model.chances(state_maps.WORTH, state_maps.worth_question(piece.text, piece.asked))
            if holds["private"] >= _MAY_BE_PRIVATE and (what := model.keep_out(piece.text)) is not KeepOut.NOTHING:
                keep_out[said.id] = what
            elif said.is_new and _worth(holds) >= _WORTH_WRITING:
                sentences = _sentences_to_keep(model, piece, holds)
                events = [
                    each for each in sentences if stretch.has_journal and sentences[each]["happened"] >= _WORTH_WRITING
                ]
                happened += [] if said.done else events
                lasting = {
                    each: _worth(its) - (its["happened"] if each in events else 0) for each, its in sentences.items()
                }
                least = _SURELY_WORTH if said.done else _ALSO_LASTING  # A request's reasons seldom outlast it.
                worth_writing.append((piece, {each: chance for each, chance in lasting.items() if chance >= least}))
    if keep_out:  # The stretch is read again without those messages.
        return Findings(keep_out=keep_out)
    proposals = [proposal for work in worth_writing for proposal in _notes(model, *work)]
    proposals = [_with_subject(model, each) for each in proposals] if stretch.is_in_project else proposals
    return Findings(proposals, happenings=[each for said in happened for each in _entries(model, said, stretch)])


def _entries(model: Questions, sentence: str, stretch: Stretch) -> Iterator[Happening]:
    """The journal's entries for a sentence, written as in the chat, so that their fields have the same names."""
    from elroy_like.models.embedded.grammar import json_rule

    words = {"type": "string"}
    schema = {
        "type": "object",
        "properties": {"text": words, "fields": intents.FIELDS, "at": words},
        "required": ["text"],
    }
    grammar = f'start: call ("\\n" call){{0,3}}\ncall: "log_entry " arguments\narguments: {json_rule(schema)}'
    question = "\n".join([*intents.fields_line(stretch.journal_fields), intents.question(sentence)])
    for line in dict.fromkeys(model.complete("act_log", question, grammar).splitlines()):
        with suppress(ValueError):  # The line was cut off.
            call = json.loads(line.removeprefix("log_entry "))
            at = call.get("at", "") if text.fold(call.get("at", "")) in text.fold(sentence) else ""
            yield Happening(
                call["text"], sentence, tuple(mending.as_said(call.get("fields", ()), call["text"], sentence)), at
            )


def _worth(holds: _Holds) -> float:
    """What only looks private is worth reading once `keep_out` has cleared it."""
    return 1 - holds["nothing"]


def _pieces(before: Sequence[Said], said: Said) -> list[_Piece]:
    """A message in pieces. The model gets little of what came before, since it would make notes of that."""
    user = next((each for each in reversed(before) if each.role == "user"), None)
    reply = before[-1].text if before and before[-1].role == "assistant" else ""
    if user and user.done:  # A request that was carried out, and its receipt, are left out.
        user, reply = None, ""
    questions = [sentence for sentence in text.sentences(reply) if text.is_question(sentence)]
    is_short = len(text.words(said.text)) <= _FEW_WORDS
    asked = "".join(questions[-1:] or (text.sentences(reply)[-1:] if is_short else ()))
    earlier = [_earlier("user", user.text)] if user and not questions else []
    if reply and is_short:  # It may pick an option, or confirm a fix.
        earlier = [_earlier(each.role, each.text) for each in before[-2 if questions else -4 :] if not each.done]
    asked = text.clip_tokens(asked, _CONTEXT_TOKENS) if asked else ""
    first, *later = text.in_pieces(said.text, _PIECE_TOKENS)
    # The opening tells whether what follows was pasted.
    opening = f"Earlier, user: {text.clip_tokens(text.sentences(first)[0], _CONTEXT_TOKENS // 2)}"
    pieces = [_Piece(first, asked, earlier, said.speaker)]
    for previous, piece in zip([first, *later], later, strict=False):
        pieces.append(_Piece(piece, "", [opening, _earlier("user", text.sentences(previous)[-1])], said.speaker))
    return pieces


def _earlier(role: str, words: str) -> str:
    """A line with as many of the last sentences as fit."""
    kept = text.sentences(words)
    while len(kept) > 1 and text.count_tokens(" ".join(kept)) > _CONTEXT_TOKENS:
        del kept[0]
    return f"Earlier, {role}: {text.clip_tokens(' '.join(kept), _CONTEXT_TOKENS)}"


def _sentences_to_keep(model: Questions, piece: _Piece, of_all: _Holds) -> dict[str, _Holds]:
    """The sentences that hold something, each with the chances of what. Some do so only together."""
    sentences = text.sentences(piece.text)
    if len(sentences) == 1:
        return {piece.text: of_all}
    chances = {
        each: model.chances(state_maps.WORTH, state_maps.worth_question(each, piece.asked)) for each in sentences
    }
    kept: dict[str, _Holds] = {each: holds for each, holds in chances.items() if _worth(holds) >= _WORTH_WRITING}
    together = {
        "nothing": 1 - _WORTH_WRITING,
        "happened": _WORTH_WRITING if of_all["happened"] >= _WORTH_WRITING else 0,
    }
    return kept or ({piece.text: together} if _worth(of_all) >= _SURELY_WORTH else {})


def _notes(model: Questions, piece: _Piece, sentences: Mapping[str, float]) -> list[Proposal]:
    """The notes on these sentences of a piece. The model must write one where there surely is a fact."""
    if not sentences:
        return []
    said = " ".join(" ".join(sentences).split())
    earlier = [*piece.earlier, *_left_out_before(piece, sentences)]
    conversation = "\n".join([*earlier, f"{piece.speaker or 'User'}: {said}"])
    # Left to itself, it writes one note about the last thing that a message names.
    names = f"\nNames: {', '.join(found)}" if (found := text.names(said)) else ""
    start = "notes" if max(sentences.values()) >= _SURELY_WORTH else '"none" | notes'
    written = list(_proposals(model.complete("note", conversation + names, f"start: {start}\n{NOTES_GRAMMAR}")))
    quoted = [replace(each, quote=max(sentences, key=partial(text.overlap, each.text))) for each in written]
    # Only an answer, a decision or a fix may take words from the assistant.
    users = earlier if text.is_question(piece.asked) else [row for row in earlier if row.startswith("Earlier, user")]
    kept = [
        each for each in quoted if is_supported(model, each.text, said, earlier if each.type in AGREED_TYPES else users)
    ]
    noted = " ".join(each.text for each in kept)
    for sentence in (each for each, chance in sentences.items() if chance >= _SURELY_WORTH):
        if not text.overlap(sentence, noted) and not text.is_question(sentence):
            is_on_it = len(sentences) == 1 and quoted and text.overlap(quoted[0].text, sentence)
            traits = quoted[0] if is_on_it else Proposal("")  # A note that was copied from an example lends none.
            kept.append(Proposal(sentence, sentence, priority=traits.priority, cues=traits.cues))
    return [_with_checked_type(model, each) for each in kept]


def _left_out_before(piece: _Piece, kept: Mapping[str, float]) -> list[str]:
    """The line for the sentences before the first that is kept, which may name its subject."""
    before = piece.text.partition(next(iter(kept)))[0].strip()
    return [_earlier("user", before)] if text.names(before) else []


def is_supported(model: Questions, note: str, said: str, earlier: Sequence[str] = ()) -> bool:
    """Whether the user said what a note says. Code counts where its words come from, and the model reads its meaning.

    The count also turns away a note in another language than the user's.
    """
    if text.words(note) == text.words(said):
        return True
    terms, spoken, before = (set(text.terms(words)) for words in (note, said, " ".join(earlier)))
    own = {term for term in terms if text.is_like_one_of(term, spoken)}
    borrowed, added = (terms - own) & before, terms - own - before
    is_short = len(text.words(said)) <= _FEW_WORDS
    if not (own or (is_short and borrowed)) or len(added) > max(_FREE_TERMS, len(own | borrowed) // 2):
        return False
    if len(borrowed) > len(own) and not is_short:
        return False
    least = _SUPPORTED_BY_A_QUESTION if text.is_question(said) else _SUPPORTED
    return model.odds("support", "\n".join([*earlier, f"User: {said}", f"Note: {note}"])) >= least


def _described(model: Questions, words: str) -> list[Proposal]:
    """The traits of a note. The grammar puts the note's own words in the model's mouth."""
    one_line = text.shorten(words.replace("|", " "), 400)
    opening = json.dumps(f"{one_line} | ", ensure_ascii=False)
    grammar = f'start: {opening} KIND " |" CUE ("," CUE){{2,4}}\n{_TERMINALS}'
    return [
        _with_checked_type(model, each) for each in _proposals(model.complete("note", f"User: {one_line}", grammar))
    ]


def _proposals(written: str) -> Iterator[Proposal]:
    """The model says what kind of time a note has, and code finds the words for it."""
    for words, (kind, cues) in {words.strip(): traits for words, *traits in _LINE.findall(written)}.items():
        phrases = [words[found.start : found.end] for found in finding.find(words)] or [""]
        yield Proposal(
            words,
            type=_TYPES[kind],
            past=phrases[0] if kind == "past" else "",
            due=phrases[0] if kind == "due" else "",
            until=phrases[-1] if kind == "until" else "",
            priority="high" if kind in _ALWAYS_NEEDED else "",
            cues=tuple(cues.split(",")),
        )


def _with_checked_type(model: Questions, proposal: Proposal) -> Proposal:
    """Make a doubtful instruction a fact. Instructions enter the profile, and a small model sees too many."""
    is_mistyped = proposal.type == "instruction" and model.odds("instruction", proposal.text) < _MAY_BE_AN_INSTRUCTION
    return replace(proposal, type="fact") if is_mistyped else proposal


def _with_subject(model: Questions, proposal: Proposal) -> Proposal:
    """In doubt, a note stays with its project, and one that is surely not about the project stays private."""
    about = model.chances(state_maps.ABOUT, proposal.text)
    if 1 - about["project"] < _SURELY_ABOUT:
        return replace(proposal, about="project")
    return replace(proposal, about="style" if about["style"] >= _SURELY_ABOUT else "person")


def compare(model: Questions, pair: Pair) -> Comparison:
    pair = replace(pair, newer=ADDED_DATE.sub("", pair.newer))  # The digits of a date unsettle it.
    chances = _chances(model, pair.newer, ADDED_DATE.sub("", pair.older))
    if chances["ends"] >= _MAY_END:
        is_sure = chances["ends"] >= _SURELY_ENDS
        if is_sure and pair.source:  # "Lives in Leeds" is not about the user if it stands in a note called "Ana".
            is_sure = _chances(model, pair.newer, f"{pair.source}: {pair.older}")["ends"] >= _MAY_END
        return Comparison(Relation.ENDS if is_sure else Relation.ASK, _rest(model, pair))
    if chances["known"] + chances["extends"] < _SURELY_SAME:
        return Comparison()
    if chances["known"] >= chances["extends"]:
        return Comparison(Relation.KNOWN if _has_most_words(pair.older, pair.newer) else Relation.NEW)
    is_covered = _has_most_words(pair.newer, pair.older) and _chances(model, pair.older, pair.newer)["known"] >= 0.5
    return Comparison(Relation.EXTENDS if is_covered else Relation.NEW)


def _has_most_words(whole: str, part: str) -> bool:
    """The model takes what is only related for a repeat, and misses accents. A repeat that stays loses nothing."""
    differs_in_accents = text.words(whole) == text.words(part) and _letters(whole) != _letters(part)
    return text.overlap(ADDED_DATE.sub("", part), whole) >= 0.5 and not differs_in_accents


def _letters(words: str) -> list[str]:
    return [letter for letter in words.casefold() if letter.isalpha()]


def _rest(model: Questions, pair: Pair) -> str:
    """What still holds of the older statement. It must have stood in that, and must not have ended too."""
    if len(text.terms(pair.older)) < _FEWEST_TERMS_FOR_TWO_FACTS or len(text.sentences(pair.older)) > 1:
        return ""
    rest = model.complete("rest", state_maps.compare_question(pair.newer, pair.older), "start: /[^\\n]+/").strip()
    if rest in ("none", pair.older) or _chances(model, rest, pair.older)["known"] < _MAY_END:
        return ""
    return rest if _chances(model, pair.newer, rest)["ends"] < _MAY_END else ""


def _chances(model: Questions, newer: str, older: str) -> dict[str, float]:
    return model.chances(state_maps.COMPARE, state_maps.compare_question(newer, older))
