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
from elroy_like.sources.bundles import Member, UnreadableError
from elroy_like.times import dates

MAX_ITEM_BYTES = 100_000_000
MAX_NESTING = 200
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_ESCAPES = re.compile(r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")


def items(member: Member, advance: Advance = lambda amount: None) -> Iterator[Any]:
    """The items of a list, or a lone object. What comes before a fault is yielded before the fault is raised."""
    waiting = 0  # bytes since the last whole item

    def chunks() -> Iterator[bytes]:
        nonlocal waiting
        for chunk in member.chunks():
            if (waiting := waiting + len(chunk)) > MAX_ITEM_BYTES:
                raise UnreadableError(f"one item in it is over {MAX_ITEM_BYTES // 10**6} MB, so the rest is not read")
            yield chunk
            advance(len(chunk))

    pieces = _mended(map(str, webencodings.iter_decode(chunks(), "utf-8")[0]))
    events = ijson.basic_parse(ijson.from_iter(piece.encode() for piece in pieces if piece))
    builder, depth, item_depth = ijson.ObjectBuilder(), 0, 0
    try:
        # Not ijson.items, which spells out each value's path, and so takes gigabytes for a few deeply nested bytes.
        for event, value in events:
            if depth == 0 and event == "start_array":
                depth = item_depth = 1
                continue
            depth += _STEPS.get(event, 0)
            if depth > MAX_NESTING:
                raise UnreadableError(f"it is nested over {MAX_NESTING} deep, so the rest is not read")
            if depth >= item_depth:
                builder.event(event, value)
            if depth == item_depth:
                yield builder.value
                builder, waiting = ijson.ObjectBuilder(), 0
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        cause = text.shorten(str(error).split("\n")[0].split("\\n")[0], 60).rstrip(".")
        raise UnreadableError(f"it is cut off or is not valid JSON ({cause}); download it again") from None


def _mended(pieces: Iterator[str]) -> Iterator[str]:
    """Chats hold emoji that were cut in half. JSON can spell half a surrogate pair, and the parser stops at one."""
    held: list[str] = []
    for piece in pieces:
        if whole := piece.rstrip("\\u" + string.hexdigits):  # it does not end within an escape
            yield _ESCAPES.sub(lambda escape: "\ufffd" if escape[1] else escape[0], "".join([*held, whole]))
            held = []
        held.append(piece[len(whole) :])
    yield "".join(held)


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def words(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def moment(value: Any) -> datetime | None:
    """From epoch seconds or milliseconds, or a written time, which is UTC unless it says otherwise."""
    try:
        if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
            value = Decimal(value)
        if isinstance(value, int | float | Decimal) and value > 0:
            value = datetime.fromtimestamp(int(value / 1000 if value > 10**11 else value), UTC).isoformat()
        return dates.instant(dates.parse(value), UTC).replace(microsecond=0) if words(value) else None
    except (ValueError, OverflowError, OSError):
        return None


def kept_branch(parents: Mapping[str, str], times: Mapping[str, datetime | None], current: str) -> list[str]:
    """Of a tree of messages, those that the user last saw, in order. With no current one, up to the newest leaf."""
    if current not in parents and parents:
        inner = set(parents.values())
        current = max(
            reversed(list(parents)), key=lambda key: (key not in inner, at.timestamp() if (at := times[key]) else 0)
        )
    branch: dict[str, None] = {}
    while current in parents and current not in branch:
        branch[current] = None
        current = parents[current]
    return list(reversed(branch))
