"""Reading a JSON list one item at a time, and reading its items leniently."""

import re
import string
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import ijson
import webencodings

from elroy_like import text
from elroy_like.report import Advance
from elroy_like.sources.file_sets import SourceError, SourceFile
from elroy_like.times import dates

MAX_ITEM_BYTES = 100_000_000
MAX_NESTING = 200
_DEPTH_CHANGES = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_ESCAPES = re.compile(r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")


def items(file: SourceFile, advance: Advance = lambda amount: None) -> Iterator[Any]:
    """The items of a list, or a lone object. What comes before a fault is yielded before the fault is raised."""
    waiting = 0  # bytes since the last whole item

    def chunks() -> Iterator[bytes]:
        nonlocal waiting
        for chunk in file.chunks():
            if (waiting := waiting + len(chunk)) > MAX_ITEM_BYTES:
                raise SourceError(f"one item in it is over {MAX_ITEM_BYTES // 10**6} MB, so the rest is not read")
            yield chunk
            advance(len(chunk))

    pieces = _without_half_pairs(map(str, webencodings.iter_decode(chunks(), "utf-8")[0]))
    events = ijson.basic_parse(ijson.from_iter(piece.encode() for piece in pieces if piece))
    builder, depth, item_depth = ijson.ObjectBuilder(), 0, 0
    try:
        # Not ijson.items, which spells out each value's path, and so takes gigabytes for a few deeply nested bytes.
        for event, value in events:
            if depth == 0 and event == "start_array":
                depth = item_depth = 1
                continue
            depth += _DEPTH_CHANGES.get(event, 0)
            if depth > MAX_NESTING:
                raise SourceError(f"it is nested over {MAX_NESTING} deep, so the rest is not read")
            if depth >= item_depth:
                builder.event(event, value)
            if depth == item_depth:
                yield builder.value
                builder, waiting = ijson.ObjectBuilder(), 0
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        cause = text.shorten(str(error).split("\n")[0].split("\\n")[0], 60).rstrip(".")
        raise SourceError(f"it is cut off or is not valid JSON ({cause}); download it again") from None


def _without_half_pairs(pieces: Iterator[str]) -> Iterator[str]:
    """Replace escapes of half a surrogate pair, at which the parser stops. Chats hold emoji cut in half."""
    unfinished: list[str] = []
    for piece in pieces:
        if whole := piece.rstrip("\\u" + string.hexdigits):  # it does not end within an escape
            yield _ESCAPES.sub(lambda escape: "\ufffd" if escape[1] else escape[0], "".join([*unfinished, whole]))
            unfinished = []
        unfinished.append(piece[len(whole) :])
    yield "".join(unfinished)


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_dicts(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_str(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def as_time(value: Any) -> datetime | None:
    """A time from epoch seconds or milliseconds, or from a written time, which is UTC unless it says otherwise."""
    try:
        if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
            value = Decimal(value)
        if isinstance(value, int | float | Decimal) and value > 0:
            value = datetime.fromtimestamp(int(value / 1000 if value > 10**11 else value), UTC).isoformat()
        return dates.instant(dates.parse(value), UTC).replace(microsecond=0) if as_str(value) else None
    except (ValueError, OverflowError, OSError):
        return None


def kept_branch(parents: Mapping[str, str], times: Mapping[str, datetime | None], current: str) -> list[str]:
    """The branch of a tree of messages that ends at `current`, or else at the newest leaf, in order."""
    if current not in parents and parents:
        inner = set(parents.values())
        seconds = {key: at.timestamp() for key, at in times.items() if at}
        current = max(reversed(list(parents)), key=lambda key: (key not in inner, seconds.get(key, 0)))
    branch: dict[str, None] = {}
    while current in parents and current not in branch:
        branch[current] = None
        current = parents[current]
    return list(reversed(branch))
