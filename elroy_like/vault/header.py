"""A note's YAML header: read leniently, and changed one field's lines at a time."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import pairwise
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

_TITLE = re.compile(r"# [^\n]*\n+")
_LOGSEQ = re.compile(r"(?:- )?\s*([^\W\d][\w -]{0,40}):: +(.*)")
_NOTION = re.compile(r"([^\W\d][\w -]{0,40})::? +(.*)")  # These stand under the title.
_READ_CHARACTERS = 4000
MAX_HEADER_CHARACTERS = 256_000
MAX_NESTING = 20
_handler = YAMLHandler(fm_boundary=re.compile(r"^-{3,}[ \t]*(?:\n|\Z)", re.MULTILINE))
# The base loader keeps every scalar a string: `12:30`, `no` and `01234` stay what was typed.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_ENTRY_START = re.compile(r"^(?=[^\s#\-\]}])", re.MULTILINE)
_UNSPACED_FIELD = re.compile(r"^[A-Za-z_]+:(?![\s/\\])", re.MULTILINE)


@dataclass(frozen=True)
class SplitNote:
    """A note's header and body, with `\\n` line ends. `source` is the header's YAML, or None if there is none."""

    source: str | None
    body: str
    fields: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None
    first_line: int = 2

    def line_of(self, key: str) -> int:
        match = re.search(rf"^\W?{re.escape(key)}\W?\s*:", self.source or "", re.MULTILINE | re.IGNORECASE)
        return self.first_line + ((self.source or "").count("\n", 0, match.start()) if match else 0)


def split(text: str) -> SplitNote:
    """Split a note into header and body. A faulty header raises nothing, and gives a `problem`."""
    start = text.lstrip("\n ")
    first_line = text.count("\n", 0, len(text) - len(start)) + 2
    if not _handler.detect(start):
        return SplitNote(None, text)
    try:
        source, body = _handler.split(start)
    except ValueError:
        unclosed = re.match(r"-+\s*\n\w+:\s", start)
        return SplitNote(
            None, text, problem=f"line {first_line - 1}: the header has no closing ---" if unclosed else None
        )
    if len(source) > MAX_HEADER_CHARACTERS:
        return SplitNote(source, body, problem=f"line 1: the header is over {MAX_HEADER_CHARACTERS:,} characters")
    try:
        loaded = _load(source)
    except yaml.YAMLError as error:
        fields, line = _salvage(source)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
        if cause == "found unhashable key":  # as in Obsidian's templates
            cause = "a value such as {{date}} needs quotation marks"
        return SplitNote(source, body, fields, f"line {first_line + line}: the header is not valid YAML ({cause})")
    if isinstance(loaded, str) and _UNSPACED_FIELD.match(loaded):  # YAML takes `due:2027-03-22` for one word.
        fields, _ = _salvage(_UNSPACED_FIELD.sub(r"\g<0> ", source))
        return SplitNote(source, body, fields, f"line {first_line}: a field needs a space after its colon", first_line)
    if loaded and not isinstance(loaded, dict):  # prose between two rules
        return SplitNote(None, text)
    return SplitNote(source, body, _lower_keys(loaded or {}), None, first_line)


def _load(source: str) -> Any:
    if "*" in source or sum(map(source.count, ("[", "{", "- ", "? ", ":\n"))) >= MAX_NESTING:
        _check_shape(source)
    return _handler.load(source, Loader=_Loader)


def _check_shape(source: str) -> None:
    """Refuse aliases, which can expand to gigabytes, and deep nesting, which overflows the parser's stack."""
    depth = 0
    for event in yaml.parse(source, Loader=_Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported")
        if depth > MAX_NESTING:
            raise yaml.MarkedYAMLError(problem=f"nested over {MAX_NESTING} deep")


def _salvage(source: str) -> tuple[dict[str, Any], int]:
    """Return the entries that are valid by themselves, and the line of the first that is not."""
    fields: dict[str, Any] = {}
    broken: list[int] = []
    line = 0
    for entry in _ENTRY_START.split(source):
        try:
            fields |= _lower_keys(_load(entry) or {})
        except (yaml.YAMLError, AttributeError):
            broken.append(line)
        line += entry.count("\n")
    return fields, min(broken, default=0)


def _lower_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in fields.items()}


def compose(fields: Mapping[str, Any], body: str) -> str:
    lines = "".join(_dump(key, value) for key, value in fields.items() if value not in (None, [], ()))
    return f"---\n{lines}---\n{body}"


def rewrite(text: str, changes: Mapping[str, Any], body: str | None = None) -> str:
    """Set fields (None removes one) and perhaps the body. Raises ValueError if other fields would be disturbed."""
    parts = split(text)
    if parts.source is None:
        return compose(changes, text if body is None else body)
    lines = re.findall(r".*\n", parts.source)
    unwritten = {key: value for key, value in changes.items() if value is not None}
    for start, end, spelling in reversed(_spans(parts.source)):
        if (key := spelling.lower()) in changes:  # Of a field that was typed twice, the last is kept.
            old = "".join(lines[start:end])
            lines[start:end] = [_dump(spelling, unwritten.pop(key), old)] if key in unwritten else []
    lines += [_dump(key, value) for key, value in unwritten.items()]
    opening = text.index("\n", text.index("---")) + 1
    closing = text[opening + len(parts.source) : len(text) - len(parts.body)].rstrip("\n") + "\n"
    result = text[:opening] + "".join(lines) + closing + (parts.body if body is None else body)
    after = split(result)
    if after.problem or any(after.fields.get(key) != parts.fields[key] for key in parts.fields.keys() - changes.keys()):
        raise ValueError("its header is indented, or is not written one field to a line")
    return result


def _spans(source: str) -> list[tuple[int, int, str]]:
    """Return each key's first line, the line after its value, and its spelling."""
    root = yaml.compose(source, Loader=_Loader)
    lines = source.split("\n")
    starts = [(source.count("\n", 0, key.start_mark.index), key.value) for key, _ in getattr(root, "value", None) or []]
    spans = []
    for (start, key), (end, _) in pairwise([*starts, (len(lines) - 1, "")]):
        while end - 1 > start and (not lines[end - 1].strip() or lines[end - 1].startswith("#")):
            end -= 1
        spans.append((start, end, key))
    return spans


def _dump(key: str, value: Any, old: str = "") -> str:
    """Write one entry as YAML. It is loaded from its `old` lines, if any, so that a comment on them stays."""
    plain = value.isoformat() if isinstance(value, date) else value
    if not old and re.fullmatch(r"[a-z_]{4,}|id|due", key) and _is_bare(value):
        return f"{key}: {plain}\n"  # most fields; an import writes many thousands of them

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    editor = YAML(typ="rt")
    editor.width, editor.preserve_quotes = 100_000, True
    try:
        entry = editor.load(old) or {}
    except (YAMLError, ValueError):  # the old value is one that only our lenient reading accepts
        entry = {}
    entry[key] = _styled(value)
    output = io.StringIO()
    editor.dump(entry, output)
    return output.getvalue()


def _is_bare(value: Any) -> bool:
    """Whether every YAML reader takes the value for what it is without quotes."""
    if isinstance(value, str):
        return bool(re.fullmatch(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z][\w/]*", value))
    return isinstance(value, date)


def _styled(value: Any) -> Any:
    from ruamel.yaml.comments import CommentedSeq, TaggedScalar
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString

    if isinstance(value, list | tuple):
        items = CommentedSeq(_styled(item) for item in value)
        items.fa.set_flow_style()
        return items
    if isinstance(value, datetime):  # Left to itself, ruamel would put a space in place of the T.
        return TaggedScalar(value.isoformat(), tag="tag:yaml.org,2002:timestamp")
    return DoubleQuotedScalarString(value) if isinstance(value, str) and not _is_bare(value) else value


def page_properties(body: str) -> dict[str, str]:
    """The properties with which Logseq and Notion open a page in place of a header, by their names in small letters."""
    opening = body[:_READ_CHARACTERS].lstrip()
    title = _TITLE.match(opening)
    form, found = _NOTION if title else _LOGSEQ, {}
    for line in opening[title.end() if title else 0 :].split("\n"):
        if not (match := form.fullmatch(line)):
            break
        found[match[1].lower()] = match[2].strip()
    return found
