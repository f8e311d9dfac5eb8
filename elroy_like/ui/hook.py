"""The `hook` command's input and output. Whatever happens, it ends in time and prints a context or nothing."""

import json
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from elroy_like import debugging
from elroy_like.agents import faults, hook
from elroy_like.errors import ElroyError

_SECONDS = 8  # `connect` has the agent wait for ten.
_MAX_EVENT_BYTES = 100_000_000


class _OutOfTime(BaseException):
    """The hook ran out of time. It is a BaseException so that no `except Exception` swallows it."""


def run(arguments: Sequence[str], vault: Path | None = None) -> None:
    """Handle the event on stdin. Unknown flags are ignored, since an error status would block the user's prompt."""
    for previous, word in pairwise(["", *arguments]):
        if previous == "--vault" or word.startswith("--vault="):
            vault = Path(word.removeprefix("--vault="))
    if "--debug" in arguments:
        debugging.switch_on()
    try:
        with _deadline():
            event = hook.read_event(sys.stdin.buffer.read(_MAX_EVENT_BYTES))
            context = hook.handle(event, vault, logs="--recall-only" not in arguments, sees_all="--all" in arguments)
    except (_OutOfTime, KeyboardInterrupt):
        cause = f"It was stopped, or took over {_SECONDS} s. If that goes on, run: elroy-like reindex"
        faults.record(ElroyError(cause))
    except Exception as error:
        debugging.trace(error)
        faults.record(error)
    else:
        answer = {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}
        with suppress(OSError, ValueError, AttributeError):  # The agent has stopped listening.
            sys.stdout.write(json.dumps(answer) + "\n" if context else "")
            sys.stdout.flush()


@contextmanager
def _deadline() -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        raise _OutOfTime

    before = {number: signal.signal(number, stop) for number in (signal.SIGALRM, signal.SIGTERM)}
    signal.alarm(_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        for number, handler in before.items():
            signal.signal(number, handler)
