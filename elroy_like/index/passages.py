"""Cutting a note or a message into the passages that are embedded and matched."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from elroy_like import text
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message

PASSAGE_TOKENS = 200  # the default embedder reads 256
CUES = -1  # the number of the passage that holds a note's cues
_MAX_CUES = 12
_HEADING = re.compile(r"#{1,6}[^\S\n]+(.*\S)")
_TABLE_RULE = re.compile(r"(?=.*-)(?=.*\|)[-|:\s]+")


@dataclass(frozen=True)
class Passage:
    number: int
    section: str  # the heading that it stands under
    text: str  # as it is shown
    searched: str  # as it is embedded and matched: with its title, speaker or tags


def passages(item: Note | Message) -> list[Passage]:
    if isinstance(item, Message):
        speaker = f"{item.speaker}: " if item.speaker else ""
        return [Passage(number, "", part, speaker + part) for number, (_, part) in enumerate(cut(item.text))]
    details = "\n".join(f"{key}: {value}" for key, value in item.details.items())
    result = []
    for number, (section, part) in enumerate(cut(item.body)):
        labels: list[str] = []
        for label in (item.name, item.file_name if number == 0 else "", section):
            if label and not set(text.words(label)) <= set(text.words(" ".join([*labels, part]))):
                labels.append(label)
        extra = [text.clip_tokens(details, PASSAGE_TOKENS)] if details and number == 0 else []
        result.append(Passage(number, section, part or details, "\n".join([*labels, part, *extra]).strip()))
    # Cues get vectors of their own, singly and together: mixed into the note's, they would blur both.
    if cues := item.get_list("cues"):
        searched = dict.fromkeys([", ".join(cues), *cues[:_MAX_CUES]])
        result += [Passage(CUES, "", result[0].text, cue) for cue in searched]
    return result


@lru_cache(maxsize=16)  # A long note that is in context is rendered several times a turn.
def cut(body: str) -> Sequence[tuple[str, str]]:
    """Split a text into one or more (heading, text) pairs within the limit, at headings, lines or sentences."""
    is_paged = body.startswith("## Page ")  # however short it is, a PDF is cited by page
    if not is_paged and len(body) < 4 * PASSAGE_TOKENS * 2 and text.count_tokens(body) <= PASSAGE_TOKENS:
        heading = _HEADING.match(body)
        return [(heading[1] if heading else "", body)]
    parts: list[tuple[str, str]] = []
    section, current, size, fenced, only_headings = "", "", 0, False, True
    for piece, tokens, table_head in _pieces(body):
        if piece.startswith("```"):
            fenced = not fenced
        heading = None if fenced else _HEADING.match(piece)
        if current.strip() and (size + tokens > PASSAGE_TOKENS or (heading and not only_headings)):
            parts.append((section, current.strip()))
            current, size, only_headings = table_head, text.count_tokens(table_head), True
        if heading:
            section = heading[1]
        elif piece.strip():
            only_headings = False
        current, size = current + piece, size + tokens
    return [*parts, (section, current.strip())] if current.strip() or not parts else parts


def _pieces(body: str) -> Iterator[tuple[str, int, str]]:
    """Lines or parts of long ones, each with its tokens. A table's row also has the lines that name its columns."""
    table_head, before = "", ""
    for line in body.splitlines(keepends=True):
        table_head = table_head if "|" in line else ""
        if (tokens := text.count_tokens(line)) <= PASSAGE_TOKENS // 2:
            yield line, tokens, table_head
        else:
            for sentence in text.sentences(line):
                width = PASSAGE_TOKENS // 2 if text.is_unspaced(sentence) else PASSAGE_TOKENS * 2
                for piece in re.findall(rf"\S.{{0,{width}}}(?:\s|$)|.{{1,{width}}}", sentence + " "):
                    yield piece, text.count_tokens(piece), table_head
            yield "\n", 0, table_head
        if "|" in before and _TABLE_RULE.fullmatch(line):
            table_head = text.clip_tokens(before.strip(), PASSAGE_TOKENS // 2) + "\n"
        before = line
