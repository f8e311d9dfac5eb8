"""How the embedded model learns from a conversation: a few sentences at a time, with one small question for each step.

It reads whether they hold anything, writes notes as lines, and checks each note against what was said.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from elroy_like import text
from elroy_like.models.embedded import state_maps
from elroy_like.models.embedded.protocol import Questions
from elroy_like.models.learning import Findings, KeepOut, Proposal, Said, Stretch
from elroy_like.times import finding

_PIECE_TOKENS = 70  # Given more at once, it passes over facts.
_CONTEXT_TOKENS = 45
_FEW_WORDS = 12  # A message of up to so many may mean nothing without the reply before it.
# Probabilities
_WORTH_WRITING, _SURELY_WORTH = 0.2, 0.8
_MAY_BE_PRIVATE = 0.02
_SURELY_ABOUT = 0.6
# The log odds of Yes from which a note is supported by the message, and surely so.
_SUPPORTED, SURELY_SUPPORTED = -1.0, 0.6
_MAY_BE_AN_INSTRUCTION = -1.0

_TYPES = {
    "taste": "preference",
    "fact": "fact",
    "vital": "fact",
    "past": "event",
    "due": "event",
    "until": "fact",
    "decision": "decision",
    "fix": "how-to",
    "instruction": "instruction",
}
_TERMINALS = f"KIND: {' | '.join(map(json.dumps, _TYPES))}\nTEXT: /[^|\\n]+/\nCUE: /[^|,\\n]{{2,30}}/"
NOTES_GRAMMAR = f'notes: note ("\\n" note){{0,11}}\nnote: TEXT "| " KIND " |" CUE ("," CUE){{0,3}}\n{_TERMINALS}'
_LINE = re.compile(r"^([^|\n]+)\| (\w+) \|(.+)$", re.MULTILINE)


def learn(model: Questions, stretch: Stretch) -> Findings:
    if stretch.is_one_note:
        return Findings(_described(model, stretch.said[0].text))
    first = [said.is_new for said in stretch.said].index(True)
    users = [position for position in range(first, len(stretch.said)) if stretch.said[position].role == "user"]
    keep_out, worth_writing = {}, []
    for position in users:
        said = stretch.said[position]
        pieces = _pieces(stretch.said[:position], said)
        for piece, asked, earlier in pieces if said.is_new else pieces[:1]:
            holds = model.chances(state_maps.WORTH, state_maps.worth_question(piece, asked))
            if holds["private"] >= _MAY_BE_PRIVATE and (what := model.keep_out(piece)) is not KeepOut.NOTHING:
                keep_out[said.id] = what
            elif said.is_new and (worth := 1 - holds["nothing"]) >= _WORTH_WRITING:
                worth_writing.append((piece, [*earlier, f"{said.speaker or 'User'}: {piece}"], worth >= _SURELY_WORTH))
    if keep_out:  # The stretch is read again without those messages.
        return Findings(keep_out=keep_out)
    proposals = [proposal for work in worth_writing for proposal in _notes(model, *work)]
    return Findings([_with_subject(model, each) for each in proposals] if stretch.is_in_project else proposals)


def _pieces(before: Sequence[Said], said: Said) -> list[tuple[str, str, list[str]]]:
    """Each piece of a message, with the assistant's question that it answers, and the lines that it may refer to."""
    user = next((each for each in reversed(before) if each.role == "user"), None)
    reply = before[-1].text if before and before[-1].role == "assistant" else ""
    if user and user.done:  # It would make notes of a request that was carried out, or of the receipt.
        user, reply = None, ""
    questions = [sentence for sentence in text.sentences(reply) if sentence.endswith(("?", "？"))]
    asked = text.clip_tokens(questions[-1], _CONTEXT_TOKENS) if questions else ""
    is_short = len(text.words(said.text)) <= _FEW_WORDS
    earlier = [_earlier("user", user.text)] if user and (is_short or not asked) else []
    if reply and (is_short or asked):
        earlier.append(_earlier("assistant", reply if is_short else asked))
    first, *later = text.in_pieces(said.text, _PIECE_TOKENS)
    # The opening tells whether what follows was pasted.
    opening = text.clip_tokens(text.sentences(first)[0], _CONTEXT_TOKENS // 2)
    pieces = [(first, asked, earlier)]
    for previous, piece in zip([first, *later], later, strict=False):
        pieces.append((piece, "", [f"Earlier, user: {opening}", _earlier("user", text.sentences(previous)[-1])]))
    return pieces


def _earlier(role: str, words: str) -> str:
    """A line with as many of the last sentences as fit."""
    kept = text.sentences(words)
    while len(kept) > 1 and text.count_tokens(" ".join(kept)) > _CONTEXT_TOKENS:
        del kept[0]
    return f"Earlier, {role}: {text.clip_tokens(' '.join(kept), _CONTEXT_TOKENS)}"


def _notes(model: Questions, piece: str, lines: Sequence[str], must_write: bool) -> Iterator[Proposal]:
    """The supported notes on a piece. A fact that follows small talk is often passed over, so one may be demanded."""
    conversation = "\n".join(lines)
    # Left to itself, it writes one note about the last thing that a message names.
    names = f"\nNames: {', '.join(found)}" if (found := text.names(piece)) else ""
    start = "notes" if must_write else '"none" | notes'
    for proposal in _proposals(model.complete("note", conversation + names, f"start: {start}\n{NOTES_GRAMMAR}")):
        terms = set(text.terms(proposal.text))
        quote = max(text.sentences(piece), key=lambda sentence: len(terms.intersection(text.terms(sentence))))
        if (odds := support(model, proposal.text, piece, conversation)) >= _SUPPORTED:
            words = quote if text.is_translation(proposal.text, conversation) else proposal.text
            yield _with_checked_type(
                model, replace(proposal, text=words, quote=quote, inferred=odds < SURELY_SUPPORTED)
            )


def support(model: Questions, note: str, message: str, conversation: str) -> float:
    """The log odds that the user said what a note says. A note that is their whole message needs no asking."""
    if text.words(note) == text.words(message):
        return SURELY_SUPPORTED
    return model.odds("support", f"{conversation}\nNote: {note}")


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
            priority="high" if kind == "vital" else "",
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
